//! A Prolog program that Scryer and SWI-Prolog load without a warning.

use std::fmt::Write as _;
use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Export, Program};
use crate::{AttributeId, Kb, TableKind, ValueSet, filter};

const HEAD: &str = include_str!("head.pl");

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let Export { kb, programs, .. } = export;
    writeln!(out, "{HEAD}")?;
    let is_whole = programs.len() == kb.tables().len();
    let is_used = |id: &&AttributeId| {
        is_whole || programs.iter().any(|program| program.table.columns().contains(id))
    };
    let attributes: Vec<_> =
        kb.questions().iter().filter(is_used).map(|id| kb.attribute(*id)).collect();
    writeln!(out, "attributes({}).\n", list(attributes.iter().map(|attribute| attribute.name())))?;
    let (admitted, tables): (Vec<_>, Vec<_>) =
        programs.iter().partition(|program| program.table.kind() == TableKind::Admitted);
    for program in &tables {
        writeln!(
            out,
            "columns({}, {}).",
            atom(program.table.name()),
            list(kb.column_names(program.table))
        )?;
    }
    define_if(tables.is_empty(), "columns(_, _)", out)?;
    let (forbidding, allowing): (Vec<&Program>, Vec<&Program>) =
        tables.iter().partition(|program| program.forbids);
    for program in &forbidding {
        writeln!(out, "revisor_forbids({}).", atom(program.table.name()))?;
    }
    define_if(forbidding.is_empty(), "revisor_forbids(_)", out)?;
    writeln!(out)?;
    for attribute in &attributes {
        let name = atom(attribute.name());
        for value in attribute.ordered() {
            writeln!(out, "value({name}, {}).", atom(attribute.text(*value)))?;
        }
    }
    define_if(
        attributes.iter().all(|attribute| attribute.domain().is_empty()),
        "value(_, _)",
        out,
    )?;
    let shared = shared_sets(kb, programs);
    for (number, (id, set)) in shared.iter().enumerate() {
        let values = list(kb.attribute(*id).texts(set).into_iter());
        writeln!(out, "\nrevisor_set({number}, Value) :-\n    member(Value, {values}).")?;
    }
    for (programs, head) in
        [(admitted, "admits(_)"), (allowing, "allows(_, _)"), (forbidding, "forbids(_, _)")]
    {
        programs.iter().try_for_each(|program| write_table(kb, program, &shared, out))?;
        define_if(
            programs.iter().all(|program| program.rules.len() + program.exceptions.len() == 0),
            head,
            out,
        )?;
    }
    Ok(())
}

type SharedSets<'a> = IndexSet<(AttributeId, &'a ValueSet), RandomState>;

/// The large sets that several clauses test, such as a `*` of the time before the latest value.
fn shared_sets<'a>(kb: &Kb, programs: &'a [Program]) -> SharedSets<'a> {
    let mut seen = foldhash::HashSet::default();
    let mut shared = SharedSets::default();
    for program in programs {
        let rules = program.exceptions.iter().chain(&program.rules);
        let sets = rules.flat_map(|rule| program.table.columns().iter().copied().zip(rule.iter()));
        for (id, set) in sets.filter(|(_, set)| set.is_large()) {
            if filter::frame(set, kb.attribute(id).domain()).is_some() && !seen.insert((id, set)) {
                shared.insert((id, set));
            }
        }
    }
    shared
}

/// Calling a predicate that has no clause is an error, where it should only fail.
fn define_if(is_missing: bool, head: &str, out: &mut impl Write) -> io::Result<()> {
    if is_missing { writeln!(out, "{head} :- fail.") } else { Ok(()) }
}

fn write_table(
    kb: &Kb,
    program: &Program,
    shared: &SharedSets,
    out: &mut impl Write,
) -> io::Result<()> {
    let table = atom(program.table.name());
    // A variant has its values in the order of the questions.
    let (start, columns) = match program.table.kind() {
        TableKind::Admitted => ("admits(".to_owned(), kb.questions()),
        _ if program.forbids => (format!("forbids({table}, "), program.table.columns()),
        _ => (format!("allows({table}, "), program.table.columns()),
    };
    let places = crate::model::sieve::places(columns, program.table.columns());
    let variables = variables(columns.iter().map(|id| kb.attribute(*id).name()));
    for (kind, rules) in [("Exceptions", &program.exceptions), ("Rules", &program.rules)] {
        if !rules.is_empty() {
            writeln!(out, "\n% {kind} of {table}: {}.", variables.join(", "))?;
        }
        for rule in rules {
            let (row, body) =
                clause(kb, columns, &variables, shared, places.iter().map(|place| &rule[*place]));
            writeln!(out, "{start}[{row}]){body}.")?;
        }
    }
    Ok(())
}

fn clause<'r>(
    kb: &Kb,
    columns: &[AttributeId],
    variables: &[String],
    shared: &SharedSets,
    sets: impl Iterator<Item = &'r ValueSet>,
) -> (String, String) {
    let mut row = Vec::new();
    let mut goals = Vec::new();
    for ((id, variable), set) in columns.iter().zip(variables).zip(sets) {
        let attribute = kb.attribute(*id);
        if set.len() == 1 {
            row.extend(set.iter().map(|only| atom(attribute.text(only))));
        } else if filter::frame(set, attribute.domain()).is_none() {
            row.push("_".to_owned());
        } else {
            row.push(variable.clone());
            goals.push(match shared.get_index_of(&(*id, set)) {
                Some(number) => format!("revisor_set({number}, {variable})"),
                None => format!("member({variable}, {})", list(attribute.texts(set).into_iter())),
            });
        }
    }
    let body = if goals.is_empty() {
        String::new()
    } else {
        format!(" :-\n    {}", goals.join(",\n    "))
    };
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
