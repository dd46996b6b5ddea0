//! A Prolog program that Scryer and SWI-Prolog load without a warning.

mod compact;
mod plan;

use std::fmt::Write as _;
use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use self::compact::Programs;
use super::{Clauses, Export, Speller};
use crate::model::Term;
use crate::{
    Attribute, AttributeId, Constraint, Kb, Quota, Restriction, TableKind, ValueSet, filter,
};

const HEAD: &str = include_str!("head.pl");
const CONSTRAINTS: &str = include_str!("constraints.pl");
const NO_CONSTRAINTS: &str =
    "revisor_constraint(_) :- fail.\nrevisor_settle(Names, Values) :- values(Names, Values).\n";
/// A clause of a constraint with more attributes than this names its few by their places.
const WIDE: usize = 32;
const COUNT: &str = include_str!("count.pl");
const SEARCH: &str = include_str!("search.pl");
const SINGLE: &str = include_str!("single.pl");
const BY_JOINING: &str = "revisor_complete(Names, Values) :- revisor_join(Names, Values).\n";
const NO_GRID: &str = "revisor_union(Name, Sets, Values) :- revisor_listed(Name, Sets, Values).";
const GRID: &str = include_str!("grid.pl");

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    let Export { kb, programs, constraints, .. } = export;
    writeln!(out, "{HEAD}{}", if constraints.is_empty() { NO_CONSTRAINTS } else { CONSTRAINTS })?;
    let shared = shared_sets(kb, programs);
    let compact = programs.iter().filter(|own| own.is_compact).map(|own| own.table);
    let compact = Programs::of(kb, compact, shared.len())?;
    compact.write_library(out)?;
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
    for constraint in constraints {
        let names = scope(kb, constraint).into_iter().map(|id| kb.attribute(id).name());
        writeln!(out, "columns({}, {}).", atom(constraint.name()), list(names))?;
    }
    define_if(tables.is_empty() && constraints.is_empty(), "columns(_, _)", out)?;
    let (forbidding, allowing): (Vec<&Clauses>, Vec<&Clauses>) =
        tables.iter().partition(|program| program.forbids);
    let names = forbidding.iter().map(|program| program.table.name());
    for name in names.chain(constraints.iter().map(|constraint| constraint.name())) {
        writeln!(out, "revisor_forbids({}).", atom(name))?;
    }
    define_if(forbidding.is_empty() && constraints.is_empty(), "revisor_forbids(_)", out)?;
    writeln!(out)?;
    write_domains(&attributes, out)?;

    for (number, (id, set)) in shared.iter().enumerate() {
        let test = test(kb.attribute(*id), "Value", set);
        writeln!(out, "\nrevisor_set({number}, Value) :-\n    {test}.")?;
    }
    out.write_all(&compact.sets)?;
    for (programs, head) in
        [(admitted, "admits(_)"), (allowing, "allows(_, _)"), (forbidding, "forbids(_, _)")]
    {
        programs.iter().try_for_each(|program| write_table(kb, program, &shared, out))?;
        let has_constraints = head.starts_with("forbids") && !constraints.is_empty();
        let is_empty =
            programs.iter().all(|program| program.rules.len() + program.exceptions.len() == 0);
        define_if(is_empty && !has_constraints, head, out)?;
    }
    compact.write(out)?;
    write_constraints(kb, constraints, out)?;
    write_completion(export, &compact, out)
}

/// One table completes its rows by itself, and a plan would only repeat it.
fn write_completion(export: &Export, compact: &Programs, out: &mut impl Write) -> io::Result<()> {
    let Export { kb, programs, constraints, has_plan, .. } = export;
    let mut tables = programs.iter().filter(|own| own.table.kind() != TableKind::Admitted);
    let is_single = constraints.is_empty()
        && tables.next().is_some_and(|own| !own.forbids)
        && tables.next().is_none();
    let has_grid = kb.questions().iter().any(|id| kb.attribute(*id).is_grid());
    if let Some(plan) = (*has_plan && (!is_single || has_grid)).then(|| plan::printed(kb)).flatten()
    {
        return out.write_all(plan.as_bytes());
    }
    if !is_single {
        return writeln!(out, "\n{SEARCH}\n{BY_JOINING}");
    }
    write!(
        out,
        "\n{SEARCH}\n{SINGLE}\n{}",
        compact.steps.as_deref().unwrap_or("revisor_steps(_, _) :- fail.\n")
    )
}

fn write_domains(attributes: &[&Attribute], out: &mut impl Write) -> io::Result<()> {
    for attribute in attributes {
        let name = atom(attribute.name());
        if attribute.is_grid() {
            writeln!(
                out,
                "value({name}, Value) :- {}.",
                test(attribute, "Value", attribute.domain())
            )?;
            continue;
        }
        for value in attribute.ordered() {
            writeln!(out, "value({name}, {}).", atom(attribute.text(*value)))?;
        }
    }
    define_if(
        attributes.iter().all(|attribute| attribute.domain().is_empty()),
        "value(_, _)",
        out,
    )?;

    for attribute in attributes {
        for (group, set) in attribute.groups() {
            let [name, group] = [attribute.name(), group].map(atom);
            writeln!(
                out,
                "\ngroup({name}, {group}, Value) :-\n    {}.",
                test(attribute, "Value", &set)
            )?;
        }
    }

    let grids: Vec<_> = attributes
        .iter()
        .filter_map(|attribute| Some((attribute, attribute.scale()?, attribute.grid()?)))
        .collect();
    writeln!(out, "\n{}", if grids.is_empty() { NO_GRID } else { GRID })?;
    for (attribute, scale, grid) in grids {
        let places = grid.min.decimals().max(grid.step.decimals());
        let value_type =
            if scale.is_date { "date".to_owned() } else { format!("decimals({places})") };
        writeln!(
            out,
            "revisor_grid({}, {value_type}, {}).",
            atom(attribute.name()),
            grid.step.shifted(places)
        )?;
    }
    Ok(())
}

/// Its attributes, in the order of the questions.
fn scope(kb: &Kb, constraint: &Constraint) -> Vec<AttributeId> {
    let mut scope: Vec<AttributeId> = constraint.attributes().collect();
    scope.sort_by_key(|id| kb.question_number(*id));
    scope
}

/// Each is a forbidden table, whose clauses are its rules. Its own text is only ever an atom.
fn write_constraints(kb: &Kb, constraints: &[&Constraint], out: &mut impl Write) -> io::Result<()> {
    let mut parts = Vec::new();
    let none = SharedSets::default();
    for constraint in constraints {
        let name = atom(constraint.name());
        let columns = scope(kb, constraint);
        let printer = Printer::new(kb, &columns, &none);
        writeln!(out, "\n% Rules of the constraint {name}: {}.", printer.variables.join(", "))?;
        define_if(constraint.rule_count() == 0, &format!("forbids({name}, _)"), out)?;
        for (number, piece) in constraint.restrictions().enumerate() {
            if let Some(count) = piece.count() {
                printer.write_count(&format!("forbids({name}, "), count, out)?;
                continue;
            }
            if let Some(clause) =
                piece.quota().filter(|clause| columns.len() > WIDE.max(4 * clause.terms.len()))
            {
                printer.write_sparse(&format!("forbids({name}, "), clause, out)?;
                continue;
            }
            if piece.forbids() {
                printer.write_piece(&format!("forbids({name}, "), piece, out)?;
                continue;
            }
            writeln!(
                out,
                "forbids({name}, Row) :- revisor_whole(Row), \\+ revisor_part({name}, {number}, Row)."
            )?;
            printer.write_piece(&format!("revisor_part({name}, {number}, "), piece, &mut parts)?;
            define_if(
                piece.size() == 0,
                &format!("revisor_part({name}, {number}, _)"),
                &mut parts,
            )?;
        }
    }
    if !constraints.is_empty() {
        writeln!(out, "\n{}", String::from_utf8_lossy(&parts))?;
    }
    if constraints.iter().flat_map(|own| own.restrictions()).any(|piece| piece.count().is_some()) {
        writeln!(out, "{COUNT}")?;
    }
    let mut naming: Vec<_> = constraints
        .iter()
        .flat_map(|own| own.attributes().map(|id| (kb.question_number(id), id, own.name())))
        .collect();
    naming.sort_by_key(|(number, ..)| *number);
    for (_, id, name) in naming {
        writeln!(out, "revisor_names({}, {}).", atom(kb.attribute(id).name()), atom(name))?;
    }
    for constraint in constraints {
        let crate::Formula { formula, message, .. } = constraint.formula();
        let texts = [constraint.name(), formula, message.as_deref().unwrap_or_default()];
        writeln!(out, "constraint({}).", texts.map(atom).join(", "))?;
    }
    Ok(())
}

type SharedSets<'a> = IndexSet<(AttributeId, &'a ValueSet), RandomState>;

/// The large sets that several clauses test, such as a `*` of the time before the latest value.
fn shared_sets<'a>(kb: &Kb, programs: &'a [Clauses]) -> SharedSets<'a> {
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
    program: &Clauses,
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
    let printer = Printer::new(kb, columns, shared);
    for (kind, rules) in [("Exceptions", &program.exceptions), ("Rules", &program.rules)] {
        if !rules.is_empty() {
            writeln!(out, "\n% {kind} of {table}: {}.", printer.variables.join(", "))?;
        }
        for rule in rules {
            printer.write_clause(&start, places.iter().map(|place| &rule[*place]), out)?;
        }
    }
    Ok(())
}

/// Prints clauses over some columns.
struct Printer<'a> {
    kb: &'a Kb,
    columns: &'a [AttributeId],
    variables: Vec<String>,
    speller: Speller<'a>,
    shared: &'a SharedSets<'a>,
}

impl<'a> Printer<'a> {
    fn new(kb: &'a Kb, columns: &'a [AttributeId], shared: &'a SharedSets<'a>) -> Self {
        let variables = variables(columns.iter().map(|id| kb.attribute(*id).name()));
        Self { kb, columns, variables, speller: Speller::new(kb, columns), shared }
    }

    /// The columns must be in the order of the questions.
    fn column(&self, id: AttributeId) -> usize {
        self.columns
            .partition_point(|own| self.kb.question_number(*own) < self.kb.question_number(id))
    }

    fn write_sparse(&self, start: &str, clause: &Quota, out: &mut impl Write) -> io::Result<()> {
        let goal = |term: &Term| {
            let column = self.column(term.attribute);
            let variable = format!("Value_{}", column + 1);
            format!(
                "nth1({}, Row, {variable}), {}",
                column + 1,
                test(self.kb.attribute(term.attribute), &variable, &term.values)
            )
        };
        writeln!(
            out,
            "{start}Row) :-\n    {}.",
            Vec::from_iter(clause.terms.iter().map(goal)).join(",\n    ")
        )
    }

    fn write_count(&self, start: &str, count: &Quota, out: &mut impl Write) -> io::Result<()> {
        let mut row = vec!["_"; self.columns.len()];
        let mut terms = Vec::new();
        for term in &count.terms {
            let column = self.column(term.attribute);
            row[column] = &self.variables[column];
            let test = test(self.kb.attribute(term.attribute), row[column], &term.values);
            terms.push(format!("{}-{test}", term.weight));
        }
        writeln!(
            out,
            "{start}[{}]) :-\n    revisor_over({}, [{}]).",
            row.join(", "),
            count.most,
            terms.join(", ")
        )
    }

    fn write_piece(&self, start: &str, piece: Restriction, out: &mut impl Write) -> io::Result<()> {
        let mut places = vec![None; self.columns.len()];
        piece
            .scope()
            .iter()
            .enumerate()
            .for_each(|(place, id)| places[self.column(*id)] = Some(place));
        for rule in piece.rules(self.kb).iter() {
            let set = |(id, place): (&AttributeId, &Option<usize>)| {
                place.map_or(self.kb.attribute(*id).domain(), |place| &rule[place])
            };
            self.write_clause(start, self.columns.iter().zip(&places).map(set), out)?;
        }
        Ok(())
    }

    fn write_clause<'r>(
        &self,
        start: &str,
        sets: impl Iterator<Item = &'r ValueSet>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let mut row = Vec::new();
        let mut goals = Vec::new();
        for (column, set) in sets.enumerate() {
            let id = self.columns[column];
            let attribute = self.kb.attribute(id);
            let variable = &self.variables[column];
            if set.len() == 1 {
                row.extend(set.iter().map(|only| atom(attribute.text(only))));
            } else if filter::frame(set, attribute.domain()).is_none() {
                row.push("_".to_owned());
            } else {
                row.push(variable.clone());
                goals.push(
                    match (self.speller.group(column, set), self.shared.get_index_of(&(id, set))) {
                        (Some(group), _) => format!(
                            "group({}, {}, {variable})",
                            atom(attribute.name()),
                            atom(group)
                        ),
                        (None, Some(number)) => format!("revisor_set({number}, {variable})"),
                        (None, None) => test(attribute, variable, set),
                    },
                );
            }
        }
        let neck = if goals.is_empty() { "" } else { " :-\n    " };
        writeln!(out, "{start}[{}]){neck}{}.", row.join(", "), goals.join(",\n    "))
    }
}

/// The goal that a variable is one of some values.
fn test(attribute: &Attribute, variable: &str, set: &ValueSet) -> String {
    if !attribute.is_grid() {
        return format!(
            "member({variable}, {})",
            list(attribute.canonical_spans(set).iter().map(|text| &**text))
        );
    }
    format!("within({}, {variable}, {})", atom(attribute.name()), ranges(attribute, set))
}

/// Of a set on a grid.
fn ranges(attribute: &Attribute, set: &ValueSet) -> String {
    let range = |span: &std::borrow::Cow<str>| {
        let (first, last) = span.split_once("..").unwrap_or((span, span));
        format!("{}-{}", atom(first), atom(last))
    };
    format!("[{}]", Vec::from_iter(attribute.spans(set).iter().map(range)).join(", "))
}

/// Variables that read like the names, and differ from each other.
fn variables<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut variables: IndexSet<String, RandomState> = IndexSet::default();
    for (place, name) in names.enumerate() {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut variable: String =
            words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
        if !variable.starts_with(|c: char| c.is_ascii_uppercase()) || variables.contains(&variable)
        {
            variable = format!("Column_{}", place + 1);
        }
        variables.insert(variable);
    }
    variables.into_iter().collect()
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
