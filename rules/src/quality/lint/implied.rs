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
                self.evidence
                    .insert(table.name().into(), witness.or_else(|| solved(kb, table, planner))?);
            }
            let Evidence::Proof(proof) = &self.evidence[table.name()] else { return None };
            let old = before.and_then(|kb| Some((kb, kb.table(table.name())?)));
            let was_implied = |(kb, old)| {
                !is_full(kb, old) && matches!(planner.implication(kb, old), Implication::Proven(_))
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
}

impl<'k> Neighbourhood<'k> {
    fn of(Served { kb, plan }: Served<'k>) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut tables_with = vec![Vec::new(); kb.attribute_count()];
        for table in kb.tables() {
            table.columns().iter().for_each(|id| tables_with[id.index()].push(table));
        }
        Self {
            kb,
            samples: (0..SAMPLES).filter_map(|_| plan.any_variant(kb, &mut rng)).collect(),
            tables_with,
        }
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

fn solved(kb: &Kb, table: &Table, planner: &mut Planner) -> Option<Evidence> {
    match planner.implication(kb, table) {
        Implication::Undecided => None,
        Implication::Refuted(variant) => Some(Evidence::Witness(variant)),
        Implication::Proven(by) => {
            Some(Evidence::Proof([table].into_iter().chain(by).map(|t| t.name().into()).collect()))
        }
    }
}
