//! Tables that forbid nothing that the others would allow.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Check, Finding, is_full, is_tied};
use crate::plan::{Implication, Planner};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Choices, Kb, Table, ValueSet};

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

/// The evidence by table, with the stamps and the domains of the kb of which it is true.
#[derive(Default)]
pub struct Dossier {
    evidence: HashMap<Arc<str>, Evidence>,
    stamps: HashSet<u64>,
    domains: HashMap<AttributeId, ValueSet>,
}

impl Dossier {
    /// Those of `tables` that are implied, and were not `before`.
    pub fn findings<'k>(
        &mut self,
        before: Option<&Kb>,
        after: Served,
        tables: impl Iterator<Item = &'k Table>,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let (kb, neighbourhood) = (after.kb, LazyCell::new(|| Neighbourhood::of(after)));
        let mut tables: Vec<&Table> =
            tables.filter(|table| !is_full(kb, table) && is_tied(kb, table)).collect();
        if let Some(before) = before {
            self.carry_to(before);
            tables.retain(|table| {
                !matches!(self.evidence.get(table.name()), Some(Evidence::Proof(_)))
            });
        }
        self.carry_to(kb);
        let finding = |table: &Table| {
            crate::interrupt::point();
            if !self.evidence.contains_key(table.name()) {
                let witness = neighbourhood.near_miss(table).map(Evidence::Witness);
                self.evidence.insert(
                    table.name().into(),
                    witness.or_else(|| neighbourhood.solve(table, planner))?,
                );
            }
            let Evidence::Proof(proof) = &self.evidence[table.name()] else { return None };
            let old = before.and_then(|kb| Some((kb, kb.table(table.name())?)));
            let was_implied = |(kb, old): (&Kb, &Table)| {
                // The tables of the new proof are the likeliest to have made an old one.
                let likely = proof.iter().filter_map(|name| kb.table(name));
                !is_full(kb, old)
                    && (matches!(planner.implication(kb, old, likely), Implication::Proven(_))
                        || matches!(
                            planner.implication(kb, old, kb.tables()),
                            Implication::Proven(_)
                        ))
            };
            (!old.is_some_and(was_implied)).then(|| {
                let (name, by) = (table.name(), Vec::from_iter(proof[1..].iter().map(Arc::as_ref)));
                let explanation = format!(
                    "table {} forbids nothing that {} would allow without it",
                    quoted(name),
                    quoted_list(&by)
                );
                Finding::of_names(Check::ImpliedTable, Some(name), &by, explanation)
            })
        };
        tables.into_iter().filter_map(finding).collect()
    }

    /// Keeps the evidence that is true of `kb` too. Only what has changed can have spoiled any.
    fn carry_to(&mut self, kb: &Kb) {
        let domain = |id: &AttributeId| kb.attribute(*id).domain();
        let tables: Vec<&Table> =
            kb.tables().filter(|table| !self.stamps.contains(&table.stamp())).collect();
        let attributes: Vec<&AttributeId> =
            kb.questions().iter().filter(|id| self.domains.get(id) != Some(domain(id))).collect();
        let is_as_it_was = |name: &Arc<str>| {
            kb.table(name).is_some_and(|table| {
                self.stamps.contains(&table.stamp())
                    && table.columns().iter().all(|id| !attributes.contains(&id))
            })
        };
        self.evidence.retain(|name, evidence| match evidence {
            Evidence::Proof(proof) => proof.iter().all(is_as_it_was),
            Evidence::Witness(variant) => {
                attributes
                    .iter()
                    .all(|id| variant.get(**id).is_some_and(|value| domain(id).contains(value)))
                    && is_sole_breach(variant, name, &tables)
                    && kb.table(name).is_some()
            }
        });
        self.stamps = kb.tables().map(Table::stamp).collect();
        self.domains = kb.questions().iter().map(|id| (*id, domain(id).clone())).collect();
    }
}

fn is_sole_breach(variant: &Choices, name: &str, among: &[&Table]) -> bool {
    among.iter().all(|table| variant.violate(table) == Some(table.name() == name))
}

/// Most tables are refuted by a legal variant with one value changed, which needs no solver.
struct Neighbourhood<'k> {
    kb: &'k Kb,
    samples: Vec<Choices>,
    tables_with: Vec<Vec<&'k Table>>,
    /// By their sorted columns.
    twins: HashMap<Vec<AttributeId>, Vec<&'k Table>>,
}

impl<'k> Neighbourhood<'k> {
    fn of(Served { kb, plan }: Served<'k>) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut tables_with = vec![Vec::new(); kb.attribute_count()];
        let mut twins: HashMap<_, Vec<_>> = HashMap::default();
        for table in kb.tables() {
            twins.entry(sorted_columns(table)).or_default().push(table);
            table.columns().iter().for_each(|id| tables_with[id.index()].push(table));
        }
        Self {
            kb,
            samples: (0..SAMPLES).filter_map(|_| plan.any_variant(kb, &mut rng)).collect(),
            tables_with,
            twins,
        }
    }

    fn solve(&self, table: &Table, planner: &mut Planner) -> Option<Evidence> {
        let kb = self.kb;
        let mut implication = Implication::Undecided;
        if kb.tables().len() > NEAR_TABLES {
            implication = planner.implication(kb, table, self.near(table).into_iter());
        }
        if !matches!(implication, Implication::Proven(_)) {
            implication = planner.implication(kb, table, kb.tables());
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
    fn near(&self, table: &Table) -> Vec<&'k Table> {
        let lists = table.columns().iter().map(|id| &self.tables_with[id.index()]);
        let sharing = lists.filter(|tables| tables.len() > 1).min_by_key(|tables| tables.len());
        let mut near: Vec<&Table> =
            self.twins[&sorted_columns(table)].iter().copied().take(NEAR_TABLES / 2).collect();
        near.extend(sharing.into_iter().flatten().take(NEAR_TABLES / 2));
        near.sort_by_key(|table| table.name());
        near.dedup_by_key(|table| table.name());
        near
    }

    fn near_miss(&self, table: &Table) -> Option<Choices> {
        for sample in &self.samples {
            let mut variant = sample.clone();
            for id in table.columns() {
                for value in self.kb.attribute(*id).domain().iter().take(VALUES) {
                    variant.set(*id, Some(value));
                    if variant.violate(table) == Some(true)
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

fn sorted_columns(table: &Table) -> Vec<AttributeId> {
    let mut columns = table.columns().to_vec();
    columns.sort_unstable();
    columns
}
