//! What sets two versions apart, told in rules.

use std::sync::Arc;

use indexmap::IndexMap;
use num_bigint::BigUint;

use crate::export::Speller;
use crate::induce::{Effort, Examples, Task, Watch};
use crate::plan::Planner;
use crate::{
    ConstraintChange, Difference, Draft, Effect, Fate, Kb, Limits, Revision, RowSet, Rule, Table,
    TableChange, TableKind, interrupt,
};

pub struct Diff {
    pub tables: Vec<TableDiff>,
    pub constraints: Vec<ConstraintChange>,
    pub background: Vec<BackgroundDiff>,
    pub schema_changed: bool,
    pub attributes_added: Vec<String>,
    pub attributes_removed: Vec<String>,
    pub settings_changed: IndexMap<String, Vec<String>>,
    /// The patterns of file names whose settings differ.
    pub files_changed: Vec<String>,
    /// The attributes whose values are in another order.
    pub reordered: Vec<String>,
    /// Variants of the later kb that agree with none of the earlier in the attributes of both. `None` if
    /// the two are too hard to compile together.
    pub gained: Option<BigUint>,
    pub lost: Option<BigUint>,
}

pub struct TableDiff {
    pub name: Arc<str>,
    pub kind: TableKind,
    pub fate: Fate,
    pub added: Side,
    pub withdrawn: Side,
}

/// For each column, its values, its ranges or the name of its group.
pub type SpelledRule = Vec<Vec<String>>;

/// Some rows of a table: those that `rules` allow, and `except` does not.
#[derive(Default)]
pub struct Side {
    pub columns: Vec<String>,
    /// For each column, how many values its attribute has.
    pub domain_sizes: Vec<usize>,
    pub rows: BigUint,
    pub rules: Vec<SpelledRule>,
    /// It has rules only where the rows would otherwise take very many.
    pub except: Vec<SpelledRule>,
}

impl Diff {
    /// Both kbs must have been compiled before. They need not share their numbers.
    pub fn between(from: &Kb, to: &Kb, limits: Limits) -> Self {
        let draft = Draft::new(from, limits).restore(to);
        let revision = draft
            .finish(Effort::Fast.into(), &Watch::default())
            .expect("restoring induces nothing");
        let to = &revision.kb;
        let mut planner = Planner::new(limits.plan_nodes);
        let before = planner.compile_accepted(from);
        let after = planner.compile_accepted(to);
        let (gained, lost) =
            planner.gained_and_lost([from, to], [&before, &after], &revision.delta).unzip();
        Self {
            tables: revision.table_diffs(from),
            constraints: revision.delta.constraints.clone(),
            background: revision.background_diffs(from),
            schema_changed: revision.delta.is_schema_changed,
            attributes_added: to.attributes_beyond(from),
            attributes_removed: from.attributes_beyond(to),
            settings_changed: to.settings_changed_since(from),
            files_changed: to.schema().files_changed_since(from.schema()),
            reordered: to.reordered_since(from),
            gained,
            lost,
        }
    }
}

impl Kb {
    /// For the attributes of both kbs, the settings of the schema that differ.
    pub fn settings_changed_since(&self, other: &Self) -> IndexMap<String, Vec<String>> {
        if self.has_schema_of(other) {
            return IndexMap::new();
        }
        let changed = |id: &crate::AttributeId| {
            let name = self.attribute(*id).name();
            let declarations = [other.attribute(other.attribute_id(name)?), self.attribute(*id)]
                .map(|own| own.declaration());
            if declarations[0] == declarations[1] {
                return None;
            }
            let [old, new] = declarations.map(|own| {
                serde_json::to_value(own.cloned().unwrap_or_default()).unwrap_or_default()
            });
            let keys: indexmap::IndexSet<&String> = [&old, &new]
                .into_iter()
                .filter_map(|own| own.as_object())
                .flat_map(|own| own.keys())
                .collect();
            Some((
                name.to_owned(),
                keys.into_iter().filter(|key| old.get(key) != new.get(key)).cloned().collect(),
            ))
        };
        self.questions().iter().filter_map(changed).collect()
    }

    /// The names of its attributes that an ancestor or a descendant lacks.
    pub fn attributes_beyond(&self, other: &Self) -> Vec<String> {
        let own = self.questions().iter().filter(|id| !other.is_asked(**id));
        own.map(|id| self.attribute(*id).name().to_owned()).collect()
    }
}

/// The rows that came to a background relation and went from it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BackgroundDiff {
    pub name: String,
    pub fate: Fate,
    pub added: Vec<Vec<Arc<str>>>,
    pub withdrawn: Vec<Vec<Arc<str>>>,
}

impl Revision {
    pub fn background_diffs(&self, before: &Kb) -> Vec<BackgroundDiff> {
        let diff = |change: &crate::BackgroundChange| {
            let [added, withdrawn] = change.rows(before, &self.kb);
            BackgroundDiff { name: change.name.to_string(), fate: change.fate, added, withdrawn }
        };
        self.delta.background.iter().map(diff).collect()
    }

    /// The rows that it brings to, and takes from, each table of the kb that it began with.
    pub fn table_diffs(&self, from: &Kb) -> Vec<TableDiff> {
        let to = &self.kb;
        let table_diff = |TableChange { table: name, kind, effect, .. }: &TableChange| {
            interrupt::point();
            let old = from.table(name);
            let new = to.table(name);
            let sides = |table: &Table, rows: &Difference| {
                [
                    Side::of(to, table, &rows.added, &rows.added_count),
                    Side::of(from, table, &rows.withdrawn, &rows.withdrawn_count),
                ]
            };
            let [added, withdrawn] = match (effect, old.zip(new)) {
                // A withdrawal's own rules may allow more than it took.
                (Effect::Revised(rows), Some((old, new)))
                    if !rows.withdrawn.rules.is_empty() || !rows.added.except.is_empty() =>
                {
                    sides(new, &old.difference(new))
                }
                (
                    Effect::Revised(rows) | Effect::Redefined(rows) | Effect::Reordered(rows),
                    Some((_, new)),
                ) => sides(new, rows),
                _ => [Side::whole(to, new), Side::whole(from, old)],
            };
            TableDiff { name: name.clone(), kind: *kind, fate: effect.fate(), added, withdrawn }
        };
        self.delta.tables.iter().map(table_diff).collect()
    }
}

impl Side {
    fn whole(kb: &Kb, table: Option<&Table>) -> Self {
        let Some(table) = table else { return Self::default() };
        let set = RowSet { rules: table.program().collect(), ..RowSet::new(table.columns().len()) };
        Self::of(kb, table, &set, table.row_count())
    }

    fn of(kb: &Kb, table: &Table, set: &RowSet, count: &BigUint) -> Self {
        let lines;
        let examples = if set.rules.is_empty() {
            Examples::Rows(&set.rows)
        } else {
            lines = set.to_rules();
            Examples::Rules(&lines)
        };
        let rules =
            Task { kb, columns: table.columns(), examples, values: &set.listed(), start: &[] }
                .rules();
        let speller = Speller::new(kb, table.columns());
        let owned =
            |texts: Vec<std::borrow::Cow<str>>| texts.into_iter().map(String::from).collect();
        let spelled = |rule: &Rule| speller.cells(rule).map(owned).collect();
        // An exception matters only where it meets the rules, whose values this kb is sure to know.
        let listed: Rule = set.listed().into_iter().collect();
        Self {
            columns: kb.column_names(table).map(str::to_owned).collect(),
            domain_sizes: table
                .columns()
                .iter()
                .map(|id| kb.attribute(*id).domain().len())
                .collect(),
            rows: count.clone(),
            rules: rules.iter().map(spelled).collect(),
            except: set.except.iter().map(|rule| spelled(&rule.intersection(&listed))).collect(),
        }
    }
}
