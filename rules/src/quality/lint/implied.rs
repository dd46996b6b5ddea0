//! Tables that forbid nothing that the others would allow.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Check, Finding, is_full, is_tied};
use crate::plan::{Implication, Planner};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Choices, Delta, Kb, Restriction, Table};

/// So many legal variants are tried for a near miss, and so many values of each attribute.
const SAMPLES: usize = 32;
const VALUES: usize = 8;
/// Among more tables than this, a proof is first sought among so many that are near.
const NEAR_TABLES: usize = 16;

/// Why a table is, or is not, implied by the others.
enum Evidence {
    /// A variant that only this table forbids.
    Witness(Choices),
    /// The tables of the proof, the implied one first.
    Proof(Vec<Arc<str>>),
}

/// The evidence by table, which is true of one version.
#[derive(Clone, Default)]
pub struct Implications {
    evidence: imbl::HashMap<Arc<str>, Arc<Evidence>>,
}

impl Implications {
    /// Those of `tables` that are implied, and were not `before`.
    pub fn findings<'k>(
        &mut self,
        before: Option<&Kb>,
        after: Served,
        delta: &Delta,
        tables: impl Iterator<Item = &'k Table>,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let kb = after.kb;
        let is_proven = |table: &Table| {
            self.evidence.get(table.name()).is_some_and(|own| matches!(**own, Evidence::Proof(_)))
        };
        let tables: Vec<&Table> = tables
            .filter(|table| is_tied(kb, table) && !is_proven(table) && !is_full(kb, table))
            .collect();
        self.follow(kb, delta);

        let neighbourhood = LazyCell::new(|| Neighbourhood::of(after));
        let mut findings = Vec::new();
        for table in tables {
            crate::interrupt::point();
            let restriction = Restriction::Table(table);
            if !self.evidence.contains_key(table.name()) {
                let witness = neighbourhood.near_miss(restriction).map(Evidence::Witness);
                let Some(evidence) = witness.or_else(|| neighbourhood.solve(restriction, planner))
                else {
                    continue;
                };
                self.evidence.insert(table.name().into(), evidence.into());
            }
            if let Evidence::Proof(proof) = &*self.evidence[table.name()]
                && !before.is_some_and(|before| was_implied(before, proof, planner))
            {
                findings.push(finding(proof));
            }
        }
        findings
    }

    /// Keeps the evidence that is true of the next version too. Only what has changed can have spoiled any.
    fn follow(&mut self, kb: &Kb, delta: &Delta) {
        if delta.is_schema_changed {
            return self.evidence.clear();
        }
        let names: HashSet<&str> = delta.tables.iter().map(|change| &*change.table).collect();
        let changed: Vec<Restriction> =
            names.iter().filter_map(|name| kb.restriction(name)).collect();
        let is_as_it_was = |name: &Arc<str>| {
            let keeps_domains = |own: Restriction| {
                own.scope().iter().all(|id| delta.domains.binary_search(id).is_err())
            };
            !names.contains(&**name)
                && (delta.domains.is_empty() || kb.restriction(name).is_some_and(keeps_domains))
        };
        let has_value = |variant: &Choices, id: AttributeId| {
            !kb.is_asked(id)
                || variant.get(id).is_some_and(|value| kb.attribute(id).domain().contains(value))
        };
        let holds = |name: &str, evidence: &Evidence| match evidence {
            Evidence::Proof(proof) => proof.iter().all(is_as_it_was),
            Evidence::Witness(variant) => {
                delta.domains.iter().all(|id| has_value(variant, *id))
                    && is_sole_breach(variant, name, &changed)
                    && (!names.contains(name) || kb.restriction(name).is_some())
            }
        };
        let spoiled = self.evidence.iter().filter(|(name, evidence)| !holds(name, evidence));
        for name in spoiled.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.evidence.remove(&name);
        }
    }
}

/// Whether the table of a new proof was implied in an older kb.
fn was_implied(kb: &Kb, proof: &[Arc<str>], planner: &mut Planner) -> bool {
    let Some(old) = kb
        .table(&proof[0])
        .filter(|old| old.kind().is_legal() && !is_full(kb, old))
        .map(Restriction::Table)
    else {
        return false;
    };
    // The tables of the new proof are the likeliest to have made an old one.
    let likely = proof.iter().filter_map(|name| kb.restriction(name));
    matches!(planner.implication(kb, old, likely), Implication::Proven(_))
        || matches!(planner.implication(kb, old, kb.restrictions()), Implication::Proven(_))
}

fn finding(proof: &[Arc<str>]) -> Finding {
    let name = &*proof[0];
    let by: Vec<&str> = proof[1..].iter().map(Arc::as_ref).collect();
    let explanation = format!(
        "table {} forbids nothing that {} would allow without it",
        quoted(name),
        quoted_list(&by)
    );
    Finding::of_names(Check::ImpliedTable, Some(name), &by, explanation)
}

fn is_sole_breach(variant: &Choices, name: &str, among: &[Restriction]) -> bool {
    among.iter().all(|other| other.is_violated_by(variant) == Some(other.name() == name))
}

/// Most tables are refuted by a legal variant with one value changed, which needs no solver.
struct Neighbourhood<'k> {
    kb: &'k Kb,
    samples: Vec<Choices>,
    tables_with: Vec<Vec<Restriction<'k>>>,
    /// By their sorted columns.
    twins: HashMap<Vec<AttributeId>, Vec<Restriction<'k>>>,
}

impl<'k> Neighbourhood<'k> {
    fn of(Served { kb, plan }: Served<'k>) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut tables_with = vec![Vec::new(); kb.attribute_count()];
        let mut twins: HashMap<_, Vec<_>> = HashMap::default();
        for table in kb.restrictions() {
            twins.entry(sorted_columns(table)).or_default().push(table);
            table.scope().iter().for_each(|id| tables_with[id.index()].push(table));
        }
        Self {
            kb,
            samples: (0..SAMPLES).filter_map(|_| plan.any_variant(kb, &mut rng)).collect(),
            tables_with,
            twins,
        }
    }

    fn solve(&self, table: Restriction, planner: &mut Planner) -> Option<Evidence> {
        let kb = self.kb;
        let mut implication = Implication::Undecided;
        if kb.tables().len() > NEAR_TABLES {
            implication = planner.implication(kb, table, self.near(table).into_iter());
        }
        if !matches!(implication, Implication::Proven(_)) {
            implication = planner.implication(kb, table, kb.restrictions());
        }
        match implication {
            Implication::Undecided => None,
            Implication::Refuted(variant) => Some(Evidence::Witness(variant)),
            Implication::Proven(by) => Some(Evidence::Proof(
                [table].into_iter().chain(by).map(|t| t.name().into()).collect(),
            )),
        }
    }

    /// Some tables with its columns, and some with the one that is in the fewest.
    fn near(&self, table: Restriction) -> Vec<Restriction<'k>> {
        let lists = table.scope().iter().map(|id| &self.tables_with[id.index()]);
        let sharing = lists.filter(|tables| tables.len() > 1).min_by_key(|tables| tables.len());
        let mut near: Vec<Restriction> =
            self.twins[&sorted_columns(table)].iter().copied().take(NEAR_TABLES / 2).collect();
        near.extend(sharing.into_iter().flatten().take(NEAR_TABLES / 2));
        near.sort_by_key(|table| table.name());
        near.dedup_by_key(|table| table.name());
        near
    }

    fn near_miss(&self, table: Restriction) -> Option<Choices> {
        for sample in &self.samples {
            let mut variant = sample.clone();
            for id in table.scope() {
                for value in self.kb.attribute(*id).domain().iter().take(VALUES) {
                    variant.set(*id, Some(value));
                    if table.is_violated_by(&variant) == Some(true)
                        && is_sole_breach(&variant, table.name(), &self.tables_with[id.index()])
                    {
                        return Some(variant);
                    }
                }
                variant.set(*id, sample.get(*id));
            }
        }
        None
    }
}

fn sorted_columns(table: Restriction) -> Vec<AttributeId> {
    let mut columns = table.scope().to_vec();
    columns.sort_unstable();
    columns
}
