//! The programs of compact tables, and the relations that they call.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::{atom, define_if, list, test, variables};
use crate::model::program::{Comparison, Condition, Conditions, Program, ProgramClause, Test};
use crate::{Attribute, Background, Invented, Kb, Table, ValueSet};

const COMPACT: &str = include_str!("compact.pl");
const NONE: &str = "revisor_derived(_, _, _) :- fail.\n";

/// The clauses of each predicate must stand together, so they are gathered for all tables first.
#[derive(Default)]
pub struct Programs {
    facts: Vec<u8>,
    excludes: Vec<u8>,
    derives: Vec<u8>,
    relations: Vec<u8>,
    pub sets: Vec<u8>,
    /// How to find a first row of the last table, if that is a join.
    pub steps: Option<String>,
    /// The number of the next set that gets a name.
    next_set: usize,
}

struct ProgramPrinter<'a> {
    kb: &'a Kb,
    table: &'a Table,
    program: &'a Program,
    conditions: Conditions<'a>,
    variables: Vec<String>,
    invented: &'a [Invented],
    shared: foldhash::HashMap<(usize, &'a ValueSet), usize>,
}

impl Programs {
    /// `first_set` is the number of the sets that flat rules share.
    pub fn of<'a>(
        kb: &Kb,
        tables: impl Iterator<Item = &'a Table>,
        first_set: usize,
    ) -> io::Result<Self> {
        let mut programs = Self { next_set: first_set, ..Self::default() };
        let invented = kb.invented();
        let mut called = BTreeMap::new();
        for table in tables {
            let program = table.compact().expect("it is compact");
            programs.add(kb, table, program, &invented[table.name()])?;
            called.extend(program.background().map(|name| (name, &kb.background()[name])));
        }
        for (name, relation) in called {
            write_background(name, relation, &mut programs.relations)?;
        }
        Ok(programs)
    }

    fn add(
        &mut self,
        kb: &Kb,
        table: &Table,
        program: &Program,
        invented: &[Invented],
    ) -> io::Result<()> {
        let conditions = Conditions::new(kb, table, &program.scope);
        let (shared, _) = conditions.shared(program.sets());
        let variables = variables(kb.column_names(table));
        let mut printer = ProgramPrinter {
            kb,
            table,
            program,
            conditions,
            variables,
            invented,
            shared: Default::default(),
        };
        for (column, set) in shared {
            let goal = printer.goal(column, set, "Value").expect("a shared set is a condition");
            writeln!(self.sets, "\nrevisor_set({}, Value) :-\n    {goal}.", self.next_set)?;
            printer.shared.insert((column, set), self.next_set);
            self.next_set += 1;
        }
        printer.write_fact(&mut self.facts)?;
        printer.write_excluded(&mut self.excludes)?;
        let name = atom(table.name());
        writeln!(self.derives, "\n% Program of {name}: {}.", printer.variables.join(", "))?;
        printer.write_relation(0, |row| format!("derives({name}, [{row}])"), &mut self.derives)?;
        for (place, relation) in (1..).zip(invented) {
            let functor = functor(&relation.name);
            writeln!(
                self.relations,
                "\n% Invented for {name}: {functor}({}).",
                printer.arguments(place)
            )?;
            printer.write_relation(
                place,
                |row| format!("relation({functor}({row}))"),
                &mut self.relations,
            )?;
        }
        self.steps = printer.steps();
        Ok(())
    }

    pub fn write_library(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", if self.facts.is_empty() { NONE } else { COMPACT })
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.facts.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        [&self.facts, &self.excludes, &self.derives, &self.relations]
            .into_iter()
            .try_for_each(|text| out.write_all(text))?;
        define_if(self.excludes.is_empty(), "excludes(_, _)", out)?;
        define_if(self.relations.is_empty(), "relation(_)", out)
    }
}

/// A name that is plainly an atom needs no quotes. Any other is only ever the name of a term.
fn functor(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain { name.to_owned() } else { atom(name) }
}

fn write_clause(head: &str, goals: &[String], out: &mut impl Write) -> io::Result<()> {
    let neck = if goals.is_empty() { "" } else { " :-\n    " };
    writeln!(out, "{head}{neck}{}.", goals.join(",\n    "))
}

fn write_background(name: &str, relation: &Background, out: &mut impl Write) -> io::Result<()> {
    let numbered = relation.numbered();
    let variables = variables(relation.columns.iter().map(String::as_str));
    let functor = functor(name);
    writeln!(out, "\n% Background: {functor}({}).", variables.join(", "))?;
    for rule in &numbered.rules {
        let mut goals = Vec::new();
        let mut row = Vec::new();
        for ((set, texts), variable) in rule.iter().zip(&numbered.values).zip(&variables) {
            let mut texts = set.iter().map(|value| &*texts[value.index()]);
            if set.len() == 1 {
                row.extend(texts.next().map(atom));
            } else {
                goals.push(format!("member({variable}, {})", list(texts)));
                row.push(variable.clone());
            }
        }
        write_clause(&format!("relation({functor}({}))", row.join(", ")), &goals, out)?;
    }
    Ok(())
}

impl ProgramPrinter<'_> {
    fn attribute(&self, column: usize) -> &Attribute {
        self.kb.attribute(self.table.columns()[column])
    }

    fn arguments(&self, relation: usize) -> String {
        Vec::from_iter(
            self.program.relations[relation].columns.iter().map(|column| &*self.variables[*column]),
        )
        .join(", ")
    }

    fn call(&self, relation: usize) -> String {
        format!("{}({})", functor(&self.invented[relation - 1].name), self.arguments(relation))
    }

    /// A row with a variable in some columns.
    fn row_with(&self, is_named: impl Fn(usize) -> bool) -> String {
        let cell = |(column, variable): (usize, &String)| {
            if is_named(column) { variable.clone() } else { "_".to_owned() }
        };
        Vec::from_iter(self.variables.iter().enumerate().map(cell)).join(", ")
    }

    /// With the goals that give values to the open columns: before the program, for its tests, and after it, to spare a walk
    /// through a domain of which the table has little.
    fn write_fact(&self, out: &mut impl Write) -> io::Result<()> {
        let tested = self.program.tested_columns();
        let is_given =
            |column: usize| tested.contains(&column) || self.conditions.is_sparse(column);
        let goal = |column: usize| {
            let (attribute, variable) = (self.attribute(column), &self.variables[column]);
            match self.conditions.is_sparse(column) {
                true => test(attribute, variable, &self.program.scope[column]),
                false => format!("values([{}], [{variable}])", atom(attribute.name())),
            }
        };
        let given = Vec::from_iter((0..self.variables.len()).filter(|column| is_given(*column)));
        let row = if given.is_empty() {
            "_".to_owned()
        } else {
            format!("[{}]", self.row_with(is_given))
        };
        let [before, after] = [true, false].map(|is_tested| {
            let columns = given.iter().filter(|column| tested.contains(column) == is_tested);
            Vec::from_iter(columns.map(|column| goal(*column))).join(", ")
        });
        writeln!(out, "revisor_compact({}, {row}, [{before}], [{after}]).", atom(self.table.name()))
    }

    /// The lines that have been withdrawn, and then the values that the program never saw.
    fn write_excluded(&self, out: &mut impl Write) -> io::Result<()> {
        let name = atom(self.table.name());
        let none = super::SharedSets::default();
        let printer = super::Printer::new(self.kb, self.table.columns(), &none);
        for hole in self.table.holes() {
            printer.write_clause(&format!("excludes({name}, "), hole.iter(), out)?;
        }
        for (column, variable) in self.variables.iter().enumerate() {
            let Some(beyond) = self.conditions.beyond_scope(column) else { continue };
            let goal = match self.conditions.is_scope_shorter(column, &beyond) {
                true => format!(
                    "\\+ {}",
                    test(self.attribute(column), variable, &self.program.scope[column])
                ),
                false => test(self.attribute(column), variable, &beyond),
            };
            write_clause(
                &format!("excludes({name}, [{}])", self.row_with(|own| own == column)),
                &[goal],
                out,
            )?;
        }
        Ok(())
    }

    /// `None` for a set that needs none.
    fn goal(&self, column: usize, set: &ValueSet, variable: &str) -> Option<String> {
        let attribute = self.attribute(column);
        let name = || atom(attribute.name());
        Some(match self.conditions.of(column, set) {
            Condition::Any | Condition::One(_) => return None,
            _ if let Some(number) = self.shared.get(&(column, set)) => {
                format!("revisor_set({number}, {variable})")
            }
            Condition::Group(group) => format!("group({}, {}, {variable})", name(), atom(group)),
            Condition::Among => test(attribute, variable, set),
            Condition::Except(others) => {
                format!(
                    "except({}, {variable}, {})",
                    name(),
                    list(attribute.canonical_spans(&others).iter().map(|text| &**text))
                )
            }
            Condition::Intervals(intervals) => {
                let ranges = intervals
                    .iter()
                    .map(|ends| ends.map(|end| atom(attribute.text(end))).join("-"));
                format!("from_to({}, {variable}, [{}])", name(), Vec::from_iter(ranges).join(", "))
            }
        })
    }

    fn write_relation(
        &self,
        place: usize,
        head: impl Fn(String) -> String,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let relation = &self.program.relations[place];
        for clause in &relation.clauses {
            let (row, goals) = self.clause(&relation.columns, clause);
            write_clause(&head(row.join(", ")), &goals, out)?;
        }
        Ok(())
    }

    fn clause(
        &self,
        columns: &[usize],
        ProgramClause { rule, tests, calls }: &ProgramClause,
    ) -> (Vec<String>, Vec<String>) {
        let called = calls.iter().flat_map(|callee| &self.program.relations[*callee].columns);
        let used = BTreeSet::from_iter(tests.iter().flat_map(Test::columns).chain(called));
        let mut terms = BTreeMap::new();
        let mut goals = Vec::new();
        for (column, set) in columns.iter().zip(rule.iter()) {
            let variable = &self.variables[*column];
            let goal = self.goal(*column, set, variable);
            let term = match self.conditions.of(*column, set) {
                Condition::One(only) => atom(self.attribute(*column).text(only)),
                _ if goal.is_some() || used.contains(column) => variable.clone(),
                _ => "_".to_owned(),
            };
            terms.insert(column, term);
            goals.extend(goal);
        }
        for test in tests {
            let arguments = Vec::from_iter(test.columns().iter().map(|column| &*terms[column]));
            goals.push(match test {
                Test::Compare(Comparison::Equal, _) => arguments.join(" = "),
                Test::Compare(Comparison::Unequal, _) => arguments.join(" \\= "),
                Test::Compare(Comparison::Less, _) => format!("less({})", arguments.join(", ")),
                Test::Compare(Comparison::AtMost, _) => {
                    format!("at_most({})", arguments.join(", "))
                }
                Test::Call { name, is_negated, .. } => {
                    format!(
                        "{}holds({}({}))",
                        if *is_negated { "\\+ " } else { "" },
                        functor(name),
                        arguments.join(", ")
                    )
                }
            });
        }
        goals.extend(calls.iter().map(|callee| format!("holds({})", self.call(*callee))));
        (columns.iter().map(|column| terms[column].clone()).collect(), goals)
    }

    /// For each column in the order of the calls, the relations that have it. Tests that need values rule this out.
    fn steps(&self) -> Option<String> {
        let [ProgramClause { calls, .. }] = &self.program.relations[0].clauses[..] else {
            return None;
        };
        let columns_of = |callee: &usize| &self.program.relations[*callee].columns;
        let tested = self.program.tested_columns();
        let order = indexmap::IndexSet::<_>::from_iter(calls.iter().flat_map(columns_of));
        let step = |column: &&usize| {
            let is_due = |callee: &&usize| columns_of(callee).contains(column);
            let relations =
                Vec::from_iter(calls.iter().filter(is_due).map(|callee| self.call(*callee)));
            format!(
                "step({}, {}, [{}])",
                atom(self.attribute(**column).name()),
                self.variables[**column],
                relations.join(", ")
            )
        };
        let steps = Vec::from_iter(order.iter().map(step)).join(",\n    ");
        let row = self.row_with(|column| order.contains(&column));
        (calls.len() > 1 && tested.is_empty())
            .then(|| format!("revisor_steps([{row}], [\n    {steps}]).\n"))
    }
}
