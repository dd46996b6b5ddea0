//! Whether the others imply a table, or a constraint that has rules.

use std::sync::Arc;

use foldhash::HashMap;

use crate::plan::{Implication, Planner, Witness};
use crate::quality::Served;
use crate::{AttributeId, Choices, Kb, Restriction, Rule};

/// So many legal variants are tried for a near miss, and so many values of each attribute.
const SAMPLES: usize = 32;
const VALUES: usize = 8;
/// Among more tables than this, a proof is first sought among so many that are near.
const NEAR_TABLES: usize = 16;

/// Whether all but those of one name allow a variant.
pub fn allow(variant: &Witness, but: &str, among: &[Restriction]) -> bool {
    among.iter().all(|other| other.name() == but || variant.violates(*other) == Some(false))
}

/// Most tables are refuted by a legal variant with one value changed, which needs no solver.
pub struct Neighbourhood<'k> {
    kb: &'k Kb,
    samples: Vec<Arc<Choices>>,
    tables_with: Vec<Vec<Restriction<'k>>>,
    /// By their sorted columns.
    twins: HashMap<Vec<AttributeId>, Vec<Restriction<'k>>>,
}

impl<'k> Neighbourhood<'k> {
    pub fn of(Served { kb, plan }: Served<'k>) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut tables_with = vec![Vec::new(); kb.attribute_count()];
        let mut twins: HashMap<_, Vec<_>> = HashMap::default();
        for table in kb.restrictions() {
            twins.entry(sorted_columns(table)).or_default().push(table);
            table.scope().iter().for_each(|id| tables_with[id.index()].push(table));
        }
        Self {
            kb,
            samples: (0..SAMPLES)
                .filter_map(|_| plan.any_variant(kb, &mut rng))
                .map(Arc::new)
                .collect(),
            tables_with,
            twins,
        }
    }

    /// A constraint is implied if each of its pieces is.
    pub fn implication(&self, name: &str, planner: &mut Planner) -> Implication<'k> {
        if let Some(witness) = self.kb.restrictions_named(name).find_map(|own| self.near_miss(own))
        {
            return Implication::Refuted(witness);
        }
        let mut proof = Vec::new();
        for restriction in self.kb.restrictions_named(name) {
            match self.solve(restriction, planner) {
                Implication::Proven(by) => proof.extend(by),
                other => return other,
            }
        }
        Implication::Proven(proof)
    }

    fn solve(&self, table: Restriction, planner: &mut Planner) -> Implication<'k> {
        let kb = self.kb;
        if kb.tables().len() + kb.formulas().len() > NEAR_TABLES
            && let proven @ Implication::Proven(_) =
                planner.implication(kb, table, self.near(table).into_iter())
        {
            return proven;
        }
        planner.implication(kb, table, kb.restrictions())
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

    fn near_miss(&self, table: Restriction) -> Option<Witness> {
        if table.forbids() && table.count().is_none() {
            let rules = table.rules(self.kb).iter().step_by(table.size() / VALUES + 1);
            return self.samples.iter().find_map(|sample| {
                rules.clone().find_map(|rule| self.moved_into(sample, table, rule))
            });
        }
        for sample in &self.samples {
            for id in table.scope() {
                let domain = self.kb.attribute(*id).domain();
                let stride =
                    if domain.is_on_grid() { (domain.len() / (VALUES - 1)).max(1) } else { 1 };
                for value in (0..VALUES)
                    .filter_map(|place| domain.nth((place * stride).min(domain.len() - 1)))
                {
                    let variant = Witness::near(sample.clone(), vec![(*id, value)]);
                    if variant.violates(table) == Some(true)
                        && allow(&variant, table.name(), &self.tables_with[id.index()])
                    {
                        return Some(variant);
                    }
                }
            }
        }
        None
    }

    /// A sample with as few values changed as a forbidding rule needs, unless another restriction minds that.
    fn moved_into(&self, sample: &Arc<Choices>, own: Restriction, rule: &Rule) -> Option<Witness> {
        let moved =
            || own.scope().iter().zip(rule.iter()).filter(|(id, set)| !sample.accepts(**id, set));
        let variant = Witness::near(
            sample.clone(),
            moved().map(|(id, set)| Some((*id, set.first()?))).collect::<Option<_>>()?,
        );
        moved()
            .all(|(id, _)| allow(&variant, own.name(), &self.tables_with[id.index()]))
            .then_some(variant)
    }
}

fn sorted_columns(table: Restriction) -> Vec<AttributeId> {
    let mut columns = table.scope().to_vec();
    columns.sort_unstable();
    columns
}
