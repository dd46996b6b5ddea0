//! The rules as Prolog, JSON or CSV. The same rules always print the same bytes.

mod json;
mod prolog;
mod speller;
mod variants;

use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Serialize};

pub use self::prolog::atom;
pub(crate) use self::speller::Speller;
pub use self::variants::VariantsCsv;
use crate::cell::{Cell, CsvLayout, FORBIDDEN_MARK};
use crate::induce::{self, Effort, Examples, Induced, Task, TooManyRules};
use crate::quote::{quoted, quoted_list};
use crate::{Constraint, Fault, Kb, Rule, Table, ValueId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Prolog,
    Csv,
    Json,
}

/// Whether the rules describe the legal combinations, or all the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[default]
    /// In Prolog, a compact table has its program.
    Legal,
    /// The same, with flat rules for every table.
    Flat,
    Forbidden,
}

crate::parse_by_name!(Format, Form);

/// Some tables of a kb, ready to print.
#[derive(Clone)]
pub struct Export<'a> {
    kb: &'a Kb,
    form: Form,
    programs: Vec<Clauses<'a>>,
    constraints: Vec<&'a Constraint>,
    /// Whether it is the whole product, so that Prolog can have its plan.
    has_plan: bool,
}

/// What is printed of one table.
#[derive(Clone)]
struct Clauses<'a> {
    table: &'a Table,
    /// Whether its rules say what is not legal.
    forbids: bool,
    exceptions: Vec<Rule>,
    rules: Vec<Rule>,
    lower_bound: usize,
    /// Whether Prolog has its program in place of its rules.
    is_compact: bool,
}

impl<'a> Export<'a> {
    /// One table, or all of them and the constraints.
    pub fn new(kb: &'a Kb, table: Option<&str>) -> Result<Self, Fault> {
        let of_table = |table: &'a Table| Clauses {
            table,
            forbids: table.kind().forbids(),
            exceptions: table.exceptions().collect(),
            rules: table.rules().cloned().collect(),
            lower_bound: table.lower_bound(),
            is_compact: table.is_compact(),
        };
        let mut programs = match table {
            Some(name) => vec![of_table(kb.find_table(name)?)],
            None => kb.tables().map(of_table).collect(),
        };
        // A prohibition is quickest to test once the tables have given its attributes their values.
        programs.sort_by_key(|program| program.table.kind());
        let constraints = kb.constraints().filter(|_| table.is_none()).collect();
        Ok(Self { kb, form: Form::Legal, programs, constraints, has_plan: table.is_none() })
    }

    pub fn without_constraints(self) -> Self {
        Self { constraints: Vec::new(), has_plan: false, ..self }
    }

    pub fn flat(mut self) -> Self {
        self.programs.iter_mut().for_each(|own| own.is_compact = false);
        self
    }

    /// Turns to the forbidden form, in which each table may take `budget` rules.
    pub fn inverted(mut self, effort: Effort, budget: usize) -> Result<Self, Fault> {
        for program in self.programs.iter_mut().filter(|program| program.table.kind().is_legal()) {
            crate::interrupt::point();
            let table = program.table;
            let legal: Vec<Rule> = table.program().collect();
            let domains: Vec<_> =
                table.columns().iter().map(|id| self.kb.attribute(*id).domain().clone()).collect();
            let task = Task {
                kb: self.kb,
                columns: table.columns(),
                examples: Examples::Rules(&legal),
                values: &domains,
                start: &legal,
            };
            let refusal = |error: TooManyRules| {
                Fault::new(format!("table {}: {error}", quoted(table.name())))
                    .hint("a sparse table is shorter in the legal form; or raise the budget")
            };
            let Induced { rules, lower_bound } = task
                .solve(|instance| induce::forbidden(instance, effort, budget))
                .map_err(refusal)?;
            *program = Clauses {
                table,
                forbids: true,
                exceptions: Vec::new(),
                rules,
                lower_bound,
                is_compact: false,
            };
        }
        Ok(Self { form: Form::Forbidden, ..self })
    }

    pub fn to_bytes(&self, format: Format) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        let written: io::Result<()> = match (format, &self.programs[..]) {
            (Format::Prolog, _) => {
                let mut export = self.clone();
                export
                    .programs
                    .iter_mut()
                    .filter(|own| own.is_compact)
                    .for_each(|own| own.rules.clear());
                prolog::write(&export, &mut bytes)
            }
            (Format::Json, _) => json::write(self, &mut bytes),
            (Format::Csv, [Clauses { table, forbids, exceptions, rules, .. }]) => {
                let speller = Speller::new(self.kb, table.columns());
                let cell = |texts: Vec<Cow<str>>| Cell::write(texts.iter().map(|text| &**text));
                let cells = |rule| speller.cells(rule).map(cell).collect();
                let mut rows: Vec<Vec<String>> =
                    exceptions.iter().chain(rules).map(cells).collect();
                let texts = rows.iter().flatten().map(String::as_str);
                let mut layout = CsvLayout::new(self.kb.column_names(table), texts);
                if *forbids {
                    layout.header.push(FORBIDDEN_MARK.into());
                    rows.iter_mut().for_each(|row| row.push("yes".into()));
                }
                return Ok(layout.file(&rows));
            }
            (Format::Csv, programs) => {
                let names = quoted_list(programs.iter().map(|program| program.table.name()));
                let fault = Fault::new(format!(
                    "a CSV file holds one table, and there are {}",
                    programs.len()
                ));
                return Err(fault.hint(format!("name one of {names}, or export to a folder")));
            }
        };
        written.expect("memory takes every write");
        Ok(bytes)
    }
}

impl Kb {
    pub fn row_texts<'a>(&'a self, table: &Table, row: &[ValueId]) -> Vec<&'a str> {
        table
            .columns()
            .iter()
            .zip(row)
            .map(|(id, value)| self.attribute(*id).text(*value))
            .collect()
    }

    /// A rule of a table with its values spelled out in their declared or natural order, and ranges on a grid.
    pub fn spelled<'a>(&'a self, table: &Table, rule: &Rule) -> Vec<Vec<Cow<'a, str>>> {
        table
            .columns()
            .iter()
            .zip(rule.iter())
            .map(|(id, set)| self.attribute(*id).canonical_spans(set))
            .collect()
    }
}
