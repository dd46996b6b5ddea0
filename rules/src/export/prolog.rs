//! A Prolog program that Scryer and SWI-Prolog load without a warning.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::{Export, Form, Program};
use crate::{AttributeId, Kb, Rule, filter};

const HEAD: &str = include_str!("head.pl");

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let Export { kb, form, programs } = export;
    let (predicate, matches) = match form {
        Form::Legal => ("allows", "allows(Table, Row), values(Names, Row)"),
        Form::Forbidden => ("forbids", r"values(Names, Row), \+ forbids(Table, Row)"),
    };
    writeln!(out, "{HEAD}matches(Table, Names, Row) :- {matches}.\n")?;
    let is_whole = programs.len() == kb.tables().len();
    let is_used = |id: &&AttributeId| {
        is_whole || programs.iter().any(|program| program.table.columns().contains(id))
    };
    let attributes: Vec<_> =
        kb.questions().iter().filter(is_used).map(|id| kb.attribute(*id)).collect();
    writeln!(out, "attributes({}).\n", list(attributes.iter().map(|attribute| attribute.name())))?;
    for program in programs {
        writeln!(
            out,
            "columns({}, {}).",
            atom(program.table.name()),
            list(kb.column_names(program.table))
        )?;
    }
    define_if(programs.is_empty(), "columns", out)?;
    writeln!(out)?;
    for attribute in &attributes {
        let name = atom(attribute.name());
        for value in attribute.ordered() {
            writeln!(out, "value({name}, {}).", atom(attribute.text(*value)))?;
        }
    }
    define_if(attributes.iter().all(|attribute| attribute.domain().is_empty()), "value", out)?;
    programs.iter().try_for_each(|program| write_table(kb, program, predicate, out))?;
    define_if(
        programs.iter().all(|program| program.rules.len() + program.exceptions.len() == 0),
        predicate,
        out,
    )
}

/// Calling a predicate that has no clause is an error, where it should only fail.
fn define_if(is_missing: bool, predicate: &str, out: &mut impl Write) -> io::Result<()> {
    if is_missing { writeln!(out, "{predicate}(_, _) :- fail.") } else { Ok(()) }
}

fn write_table(
    kb: &Kb,
    program: &Program,
    predicate: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    let (table, variables) =
        (atom(program.table.name()), variables(kb.column_names(program.table)));
    for (kind, rules) in [("Exceptions", &program.exceptions), ("Rules", &program.rules)] {
        if !rules.is_empty() {
            writeln!(out, "\n% {kind} of {table}: {}.", variables.join(", "))?;
        }
        for rule in rules {
            let (row, body) = clause(kb, program.table.columns(), &variables, rule);
            writeln!(out, "{predicate}({table}, [{row}]){body}.")?;
        }
    }
    Ok(())
}

fn clause(kb: &Kb, columns: &[AttributeId], variables: &[String], rule: &Rule) -> (String, String) {
    let (mut row, mut body) = (Vec::new(), String::new());
    for ((id, variable), set) in columns.iter().zip(variables).zip(rule.iter()) {
        let attribute = kb.attribute(*id);
        let condition =
            if set.len() == 1 { Some(set) } else { filter::frame(set, attribute.domain()) };
        row.push(match condition.map(|set| attribute.texts(set)).as_deref() {
            None => "_".to_owned(),
            Some([only]) => atom(only),
            Some(values) => {
                body += if body.is_empty() { " :-" } else { "," };
                _ = write!(body, "\n    member({variable}, {})", list(values.iter().copied()));
                variable.clone()
            }
        });
    }
    (row.join(", "), body)
}

/// Variables that read like the names, and differ from each other.
fn variables<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut variables: Vec<String> = Vec::new();
    for (place, name) in names.enumerate() {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut variable: String =
            words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
        if !variable.starts_with(|c: char| c.is_ascii_uppercase()) || variables.contains(&variable)
        {
            variable = format!("Column_{}", place + 1);
        }
        variables.push(variable);
    }
    variables
}

fn list<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", texts.map(atom).collect::<Vec<_>>().join(", "))
}

/// The text as a quoted atom in plain ASCII. Scryer refuses some raw characters, and SWI-Prolog
/// reads the others by the locale.
pub fn atom(text: &str) -> String {
    let mut atom = String::with_capacity(text.len() + 2);
    atom.push('\'');
    for c in text.chars() {
        match c {
            '\'' | '\\' => atom.extend(['\\', c]),
            ' '..='~' => atom.push(c),
            _ => _ = write!(atom, "\\x{:X}\\", c as u32),
        }
    }
    atom + "'"
}
