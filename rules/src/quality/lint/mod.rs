//! Structural faults: things that are legal to say, but that nobody means.

mod finding;
mod implied;
mod neighbourhood;
mod shape;
mod unused;
mod values;

use foldhash::HashSet;

pub use self::finding::{Check, Finding};
use self::implied::Implications;
use super::Served;
use crate::plan::{Plan, Planner};
use crate::quote::{quoted, quoted_list};
use crate::{Choices, Delta, Kb, Restriction, Table, TableKind};

/// What is known of one version, so that a small change of it is linted quickly. A new one knows
/// nothing, and fits any version. A clone is cheap.
#[derive(Clone, Default)]
pub struct Linter {
    implications: Implications,
}

impl Linter {
    pub fn findings(served: Served) -> Vec<Finding> {
        let kb = Kb::default();
        let plan = Plan::of(&kb).expect("nothing is within any budget");
        Self::default().introduced(
            Served { kb: &kb, plan: &plan },
            served,
            &Delta::between(&kb, served.kb),
            &mut Planner::new(u64::MAX),
        )
    }

    /// The findings of `after` that its ancestor `before` did not have. The linter is then one of `after`.
    pub fn introduced(
        &mut self,
        before: Served,
        after: Served,
        delta: &Delta,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let differences = delta.rows_alone();
        let was_full = |table: &Table| {
            before.kb.table(table.name()).is_some_and(|old| is_full(before.kb, old))
        };
        // Only a table that has changed, or one of whose domains has, can have become full or less so.
        let changed: HashSet<&str> = delta.tables.iter().map(|change| &*change.table).collect();
        let is_touched = |table: &Table| {
            changed.contains(table.name())
                || table.columns().iter().any(|id| delta.domains.binary_search(id).is_ok())
        };
        let newly_full = after
            .kb
            .legal_tables()
            .filter(|table| is_touched(table) && is_full(after.kb, table) && !was_full(table));
        let mut findings: Vec<Finding> = newly_full.map(full_table).collect();
        findings.extend(values::unknown_in_prohibitions(before.kb, after.kb));
        if differences.is_none() {
            let old = std::cell::LazyCell::new(|| shape::findings(before.kb));
            findings.extend(shape::findings(after.kb).into_iter().filter(|new| !old.contains(new)));
        }
        if after.plan.has_variant() {
            // Without a legal variant every value is dead, which is not what lint had said.
            let before = Some(before).filter(|before| before.plan.has_variant());
            let differences = differences.as_deref().filter(|_| before.is_some());
            after
                .kb
                .questions()
                .iter()
                .for_each(|id| values::find(before, after, *id, &mut findings));
            findings.extend(unused::findings(before, after, differences));
            // Added rows can make only their own table implied, or one that a new value has made
            // less than full.
            let has_shrunk = differences.is_none_or(|all| {
                all.iter()
                    .any(|shift| !shift.lost.is_empty() && shift.change.kind != TableKind::Admitted)
            });
            let may_turn = |table: &&Table| {
                has_shrunk || changed.contains(table.name()) || is_touched(table) && was_full(table)
            };
            let tables = after
                .kb
                .legal_tables()
                .filter(may_turn)
                .filter(|table| is_tied(after.kb, table) && !is_full(after.kb, table));
            findings.extend(self.implications.findings(
                before,
                after,
                delta,
                tables.map(Table::name),
                has_shrunk,
                planner,
            ));
        } else {
            self.implications = Implications::default();
            if !after.kb.is_retired() && (before.plan.has_variant() || before.kb.is_retired()) {
                findings.push(no_variant(after, planner));
            }
        }
        findings.sort_by_key(|finding| finding.code);
        findings
    }
}

fn no_variant(Served { kb, plan }: Served, planner: &mut Planner) -> Finding {
    let tables: Vec<&str> =
        planner.blame(kb, plan, &Choices::none(kb)).into_iter().map(Restriction::name).collect();
    let explanation =
        format!("the product has no legal variant, because of {}", quoted_list(&tables));
    Finding::of_names(Check::NoVariant, None, &tables, explanation)
}

fn full_table(table: &Table) -> Finding {
    let name = table.name();
    let explanation = format!(
        "table {} lists every combination of its attributes, so it restricts nothing",
        quoted(name)
    );
    Finding::of_names(Check::FullTable, Some(name), &[name], explanation)
}

fn is_full(kb: &Kb, table: &Table) -> bool {
    !table.is_empty() && *table.row_count() == kb.combinations(table.columns())
}

/// Whether another table, or a constraint, has one of its attributes.
fn is_tied(kb: &Kb, table: &Table) -> bool {
    table.columns().iter().any(|id| kb.degree(*id) > 1)
}
