//! Changes of a kb, spelled out in text, so that they can be stored and applied again.

use std::sync::Arc;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use super::Listing;
use super::stored_program::StoredProgram;
use crate::model::{Clause, Exception};
use crate::quote::quoted;
use crate::{
    Amendments, AttributeId, Background, Baseline, Budget, Difference, Kb, Rename, RowSet, Rule,
    Schema, Table, TableKind, ValueId, ValueSet,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    /// Replaces the schema.
    Declare(Schema),
    Rename(Rename),
    /// Sets some constraints, and removes those that have no formula.
    Constrain(Amendments),
    /// Moves values of an attribute behind its others.
    Order {
        attribute: Arc<str>,
        values: Vec<Arc<str>>,
        /// Whether the others return to their natural order.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_whole: bool,
    },
    /// Sets a background relation, or removes it. The programs that call it go.
    Background {
        name: Arc<str>,
        relation: Option<Arc<Background>>,
    },
    /// Creates a table, or replaces one with its rules.
    Define(Definition),
    /// Gives a table other rules for the same rows.
    Induce(Definition),
    /// A weak update.
    Revise {
        table: Arc<str>,
        #[serde(default, skip_serializing_if = "Listing::is_empty")]
        added: Listing,
        #[serde(default, skip_serializing_if = "Listing::is_empty")]
        withdrawn: Listing,
    },
    /// A strong update has measured a table's cost afresh, and left its rules.
    Measure {
        table: Arc<str>,
        #[serde(with = "StoredBaseline")]
        baseline: Baseline,
    },
    Remove {
        table: Arc<str>,
    },
}

impl Edit {
    /// The table that it touches, if it touches one.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Declare(_)
            | Self::Rename(_)
            | Self::Constrain(_)
            | Self::Order { .. }
            | Self::Background { .. } => None,
            Self::Define(Definition { name: table, .. })
            | Self::Induce(Definition { name: table, .. })
            | Self::Revise { table, .. }
            | Self::Measure { table, .. }
            | Self::Remove { table } => Some(table),
        }
    }

    /// Whether it can change what is legal.
    pub fn changes_rows(&self) -> bool {
        !matches!(self, Self::Induce(_) | Self::Measure { .. })
    }
}

/// For each column, its values or, on a grid, its spans.
type StoredRule = Vec<Vec<Arc<str>>>;

/// The whole state of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub name: Arc<str>,
    #[serde(default, skip_serializing_if = "TableKind::is_legal")]
    pub kind: TableKind,
    pub columns: Vec<Arc<str>>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Listing::is_empty")]
    pub exceptions: Listing,
    /// For each rule among the exceptions, how many plain ones are older, and its hits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wide_exceptions: Vec<(usize, Hits)>,
    /// A list of values is empty if it is among `repeats`.
    pub rules: Vec<StoredRule>,
    /// For each empty list in turn, the earlier rule that has the same values in that column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<usize>,
    /// For each rule. They spare a load the counting.
    pub hits: Vec<Hits>,
    #[serde(with = "StoredBaseline")]
    pub baseline: Baseline,
    pub revised: bool,
    /// Of a table in the compact form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<Box<StoredProgram>>,
}

/// The API shows baselines too, and may add to them.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Baseline", deny_unknown_fields)]
struct StoredBaseline {
    rules: usize,
    lower_bound: usize,
    cost: f64,
}

/// How many rows a clause matches first: a number or, past 32 bits, its decimal digits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Hits {
    Few(u32),
    Many(String),
}

impl Hits {
    fn of(hits: &BigUint) -> Self {
        u32::try_from(hits).map_or_else(|_| Self::Many(hits.to_string()), Self::Few)
    }

    fn of_rule(&self, rule: Rule) -> Result<Clause, &'static str> {
        let hits = match self {
            Self::Few(hits) => Some(BigUint::from(*hits)),
            Self::Many(digits) => digits.parse().ok(),
        };
        let hits = hits.filter(|hits| *hits <= rule.size()).ok_or(MISCOUNTED)?;
        Ok(Clause { rule, hits })
    }
}

const MISCOUNTED: &str = "its rules and their counts of rows disagree";

/// An edit that cannot have been made for the kb to which it was applied.
#[derive(Debug, thiserror::Error)]
#[error("an edit of table {} does not fit: {cause}", quoted(.table))]
pub struct Misfit {
    table: Arc<str>,
    cause: &'static str,
}

impl Kb {
    pub fn apply(&mut self, edit: &Edit) -> Result<(), Misfit> {
        self.try_apply(edit)
            .map_err(|cause| Misfit { table: edit.table().unwrap_or_default().into(), cause })
    }

    fn try_apply(&mut self, edit: &Edit) -> Result<(), &'static str> {
        match edit {
            Edit::Declare(schema) => self.declare(schema),
            Edit::Rename(rename) => self.rename(rename)?,
            Edit::Constrain(amendments) => self.amend(amendments),
            Edit::Order { attribute, values, is_whole } => {
                let id = self.intern_attribute(attribute);
                if self.attribute(id).is_grid() {
                    return Err("the points of a grid ascend");
                }
                let values = Vec::from_iter(values.iter().map(|text| self.intern_value(id, text)));
                self.place(id, &values, *is_whole);
            }
            Edit::Background { name, relation } => {
                if relation.as_ref().is_some_and(|own| !own.is_sound()) {
                    return Err("the rows of a background relation have another width");
                }
                self.set_background(name, relation.clone());
            }
            Edit::Define(definition) | Edit::Induce(definition) => {
                let table = self.read_definition(definition)?;
                self.put(table);
            }
            Edit::Revise { table, added, withdrawn } => {
                let mut table = self.table(table).ok_or("no such table")?.clone();
                let change = Difference {
                    added: added.read(self, table.columns())?,
                    withdrawn: withdrawn.read(self, table.columns())?,
                    ..Difference::none(table.columns().len())
                };
                Budget::unlimited(|budget| table.revise(&change, budget));
                self.put(table);
            }
            Edit::Measure { table, baseline } => {
                let mut table = self.table(table).ok_or("no such table")?.clone();
                table.baseline = *baseline;
                self.put(table);
            }
            Edit::Remove { table } => self.remove(table),
        }
        Ok(())
    }

    /// The edit that makes `change` to a table.
    pub(crate) fn revision(&self, table: &Table, change: &Difference) -> Edit {
        Edit::Revise {
            table: table.name().into(),
            added: Listing::of(self, table.columns(), &change.added),
            withdrawn: Listing::of(self, table.columns(), &change.withdrawn),
        }
    }

    /// The edit that moves values of an attribute behind its others.
    pub(crate) fn placement(&self, id: AttributeId, values: &[ValueId], is_whole: bool) -> Edit {
        let attribute = self.attribute(id);
        let values = values.iter().map(|value| attribute.shared_text(*value)).collect();
        Edit::Order { attribute: attribute.name().into(), values, is_whole }
    }

    /// The same restrictions, with numbers that follow from the names and not from the order in which those came.
    pub(crate) fn canonical_copy(&self) -> Option<Self> {
        let mut copy = Self::default();
        copy.declare(self.schema());
        for attribute in self.questions().iter().map(|id| self.attribute(*id)) {
            let id = copy.intern_attribute(attribute.name());
            if !attribute.is_closed() {
                attribute
                    .canonical()
                    .iter()
                    .for_each(|value| _ = copy.intern_value(id, attribute.text(*value)));
            }
        }
        for table in self.tables() {
            let table = copy.translated(self, table)?;
            copy.put(table);
        }
        self.order_edits().iter().try_for_each(|edit| copy.apply(edit)).ok()?;
        copy.amend(
            &self.formulas().iter().map(|(name, own)| (name.clone(), Some(own.clone()))).collect(),
        );
        copy.check_formulas().ok().map(|()| copy)
    }

    /// The edits that give a new kb its order of values.
    pub fn order_edits(&self) -> Vec<Edit> {
        let all = (0..self.attribute_count() as u32).map(AttributeId);
        all.filter(|id| !self.attribute(*id).placed().is_empty() && self.successor(*id) == *id)
            .map(|id| self.placement(id, self.attribute(id).placed(), true))
            .collect()
    }

    /// The edits that give `before` the rules and baselines of this kb, which has the same rows.
    pub fn rule_edits(&self, before: &Self) -> Vec<Edit> {
        let edit = |(old, new): (&Table, &Table)| match old.is_same_as(new) {
            false => Some(Edit::Induce(self.definition(new))),
            true if old.baseline() == new.baseline() => None,
            true => Some(Edit::Measure { table: new.name().into(), baseline: new.baseline() }),
        };
        before.tables().zip(self.tables()).filter_map(edit).collect()
    }

    pub fn definition(&self, table: &Table) -> Definition {
        Definition {
            program: StoredProgram::of(self, table).map(Box::new),
            ..self.flat_definition(table)
        }
    }

    fn flat_definition(&self, table: &Table) -> Definition {
        let columns = table.columns();
        let (exceptions, rules) = table.parts();
        let mut listed = RowSet::new(columns.len());
        let mut wide_exceptions = Vec::new();
        for exception in exceptions {
            match exception {
                Exception::Row(row) => {
                    listed.rows.insert(row);
                }
                Exception::Wide(clause) => {
                    wide_exceptions.push((listed.rows.len(), Hits::of(&clause.hits)));
                    listed.rules.push(clause.rule.clone());
                }
            }
        }
        let (spelled, repeats) = self.spelled_once(table);
        Definition {
            name: table.name().into(),
            kind: table.kind(),
            columns: self.column_names(table).map(Arc::from).collect(),
            exceptions: Listing::of(self, columns, &listed),
            wide_exceptions,
            rules: spelled,
            repeats,
            hits: rules.iter().map(|clause| Hits::of(&clause.hits)).collect(),
            baseline: table.baseline(),
            revised: table.is_revised(),
            program: None,
        }
    }

    /// A table's rules and their repeats, as in a [`Definition`].
    fn spelled_once(&self, table: &Table) -> (Vec<StoredRule>, Vec<usize>) {
        let mut firsts: foldhash::HashMap<(AttributeId, &ValueSet), usize> = Default::default();
        let mut repeats = Vec::new();
        let mut rules = Vec::with_capacity(table.rules().len());
        for (place, rule) in table.rules().enumerate() {
            let mut sets = Vec::with_capacity(rule.len());
            for (set, id) in rule.iter().zip(table.columns()) {
                let first =
                    if set.is_large() { *firsts.entry((*id, set)).or_insert(place) } else { place };
                if first == place {
                    sets.push(self.attribute(*id).stored(set));
                } else {
                    sets.push(Vec::new());
                    repeats.push(first);
                }
            }
            rules.push(sets);
        }
        (rules, repeats)
    }

    /// A table of another kb, in the numbers of this one and in the flat form. It is not put into it. `None` if an attribute has another grid.
    pub(crate) fn translated(&mut self, other: &Self, table: &Table) -> Option<Table> {
        for theirs in table.columns().iter().map(|id| other.attribute(*id)) {
            let own = self.intern_attribute(theirs.name());
            self.attribute(own).is_stored_like(theirs).then_some(())?;
        }
        self.read_definition(&other.flat_definition(table)).ok()
    }

    /// The table that a definition describes, in the numbers of this kb. It is not put into it.
    pub(crate) fn read_definition(
        &mut self,
        definition: &Definition,
    ) -> Result<Table, &'static str> {
        let names = definition.columns.iter();
        let columns: Arc<[AttributeId]> = names.map(|name| self.intern_attribute(name)).collect();
        if columns.is_empty() || (1..columns.len()).any(|c| columns[..c].contains(&columns[c])) {
            return Err("its columns are missing or repeat");
        }
        if definition.hits.len() != definition.rules.len() {
            return Err(MISCOUNTED);
        }
        let mut rules: Vec<Clause> = Vec::with_capacity(definition.rules.len());
        let mut repeats = definition.repeats.iter();
        for (sets, hits) in definition.rules.iter().zip(&definition.hits) {
            let set = |(place, (id, texts)): (usize, (&AttributeId, &Vec<Arc<str>>))| {
                if texts.is_empty() {
                    let first = repeats.next().and_then(|first| rules.get(*first));
                    return first.map_or(ValueSet::EMPTY, |first| first.rule[place].clone());
                }
                if !self.attribute(*id).is_grid() {
                    return texts.iter().map(|text| self.intern_value(*id, text)).collect();
                }
                let spans: Option<Vec<_>> =
                    texts.iter().map(|text| self.intern_stored(*id, text)).collect();
                ValueSet::union_of(spans.iter().flatten())
            };
            let rule: Rule = columns.iter().zip(sets).enumerate().map(set).collect();
            if sets.len() != columns.len() || rule.volume() == 0 {
                return Err("a rule has another width, or no rows");
            }
            rules.push(hits.of_rule(rule)?);
        }
        let exceptions =
            exceptions(definition.exceptions.read(self, &columns)?, &definition.wide_exceptions)?;
        let mut table = Table::of_program(definition.name.clone(), columns, exceptions, rules);
        table.kind = definition.kind;
        table.baseline = definition.baseline;
        table.revised = definition.revised;
        if let Some(stored) = &definition.program {
            let (program, holes) = stored.read(self, table.columns())?;
            table.set_compact(program, holes);
        }
        Ok(table)
    }
}

/// Puts the wide exceptions back among the plain ones.
fn exceptions(listed: RowSet, wide: &[(usize, Hits)]) -> Result<Vec<Exception>, &'static str> {
    if listed.rules.len() != wide.len() {
        return Err(MISCOUNTED);
    }
    let mut exceptions = Vec::with_capacity(listed.lines());
    let mut rows = listed.rows.iter().map(|row| Exception::Row(row.into()));
    for (count, (rule, (older, hits))) in listed.rules.into_iter().zip(wide).enumerate() {
        let taken = exceptions.len() - count;
        exceptions.extend(rows.by_ref().take(older.saturating_sub(taken)));
        exceptions.push(Exception::Wide(hits.of_rule(rule)?.into()));
    }
    exceptions.extend(rows);
    Ok(exceptions)
}
