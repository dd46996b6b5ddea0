//! Tables that forbid nothing that the others would allow.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Check, Finding, is_full, is_tied};
use crate::plan::{Implication, Planner};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Choices, Kb, Table, ValueSet};

/// So many legal variants are tried for a near miss, and so many values of each attribute.
const SAMPLES: usize = 8;

/// Why a table is, or is not, implied by the others.
enum Evidence {
    Witness(Choices),
    /// The tables of the proof, the implied one first, each with its stamp and its columns' domains.
    Proof(Vec<(Arc<str>, u64, Vec<ValueSet>)>),
}

/// The evidence by table. It is kept from one version to the next.
#[derive(Default)]
pub struct Dossier(HashMap<Arc<str>, Evidence>);

impl Dossier {
    /// Those of `tables` that are implied, and were not `before`.
    pub fn findings<'k>(
        &mut self,
        before: Option<&Kb>,
        after: Served,
        tables: impl Iterator<Item = &'k Table>,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let (kb, samples) = (after.kb, std::cell::LazyCell::new(|| samples(after)));
        self.0.retain(|name, _| kb.table(name).is_some());
        let finding = |table: &Table| {
            let old = before.and_then(|kb| Some((kb, kb.table(table.name())?)));
            let has_proof = matches!(self.0.get(table.name()), Some(Evidence::Proof(_)));
            if has_proof && old.is_some_and(|(kb, old)| self.holds(kb, old)) {
                return None;
            }
            if !self.holds(kb, table) {
                let evidence =
                    near_miss(kb, table, &samples).or_else(|| solved(kb, table, planner))?;
                self.0.insert(table.name().into(), evidence);
            }
            let Evidence::Proof(proof) = &self.0[table.name()] else { return None };
            let was_implied = |(kb, old)| {
                !is_full(kb, old) && matches!(planner.implication(kb, old), Implication::Proven(_))
            };
            (!old.is_some_and(was_implied)).then(|| {
                let by: Vec<&str> = proof[1..].iter().map(|(name, ..)| &**name).collect();
                let explanation = format!(
                    "table {} forbids nothing that {} would allow without it",
                    quoted(table.name()),
                    quoted_list(&by)
                );
                Finding::of_names(Check::ImpliedTable, Some(table.name()), &by, explanation)
            })
        };
        tables
            .filter(|table| !is_full(kb, table) && is_tied(kb, table))
            .filter_map(finding)
            .collect()
    }

    /// Whether there is evidence on the table that is true of this kb.
    fn holds(&self, kb: &Kb, table: &Table) -> bool {
        match self.0.get(table.name()) {
            None => false,
            Some(Evidence::Witness(variant)) => {
                let in_domain = |id: &AttributeId| {
                    variant.get(*id).is_some_and(|v| kb.attribute(*id).domain().contains(v))
                };
                kb.questions().iter().all(in_domain) && is_sole_breach(variant, table, kb.tables())
            }
            Some(Evidence::Proof(tables)) => tables.iter().all(|(name, stamp, then)| {
                kb.table(name).is_some_and(|now| now.stamp() == *stamp && domains(kb, now) == *then)
            }),
        }
    }
}

fn is_sole_breach<'k>(
    variant: &Choices,
    table: &Table,
    mut among: impl Iterator<Item = &'k Table>,
) -> bool {
    among.all(|other| variant.violate(other) == Some(other.name() == table.name()))
}

fn samples(served: Served) -> Vec<Choices> {
    let mut rng = fastrand::Rng::with_seed(0);
    (0..SAMPLES).filter_map(|_| served.plan.any_variant(served.kb, &mut rng)).collect()
}

/// Most tables are refuted by a legal variant with one value changed, which needs no solver.
fn near_miss(kb: &Kb, table: &Table, samples: &[Choices]) -> Option<Evidence> {
    for sample in samples {
        let mut variant = sample.clone();
        for id in table.columns() {
            for value in kb.attribute(*id).domain().iter().take(SAMPLES) {
                variant.set(*id, Some(value));
                let touched = kb.tables().filter(|other| other.columns().contains(id));
                if variant.violate(table) == Some(true) && is_sole_breach(&variant, table, touched)
                {
                    return Some(Evidence::Witness(variant));
                }
            }
            variant.set(*id, sample.get(*id));
        }
    }
    None
}

fn solved(kb: &Kb, table: &Table, planner: &mut Planner) -> Option<Evidence> {
    let record = |table: &Table| (table.name().into(), table.stamp(), domains(kb, table));
    match planner.implication(kb, table) {
        Implication::Undecided => None,
        Implication::Refuted(variant) => Some(Evidence::Witness(variant)),
        Implication::Proven(by) => {
            Some(Evidence::Proof([table].into_iter().chain(by).map(record).collect()))
        }
    }
}

fn domains(kb: &Kb, table: &Table) -> Vec<ValueSet> {
    table.columns().iter().map(|id| kb.attribute(*id).domain().clone()).collect()
}
