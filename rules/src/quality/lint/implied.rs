//! Tables and constraints that forbid nothing that the others would allow.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Check, Finding, is_full};
use crate::plan::{Implication, Planner};
use crate::quality::Served;
use crate::quote::{quoted, quoted_list};
use crate::{AttributeId, Choices, Constraint, Delta, Kb, Limits, Restriction, Rule};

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
    /// Those of the named ones that are implied, and were not `before`.
    pub fn findings<'k>(
        &mut self,
        before: Option<&Kb>,
        after: Served,
        delta: &Delta,
        names: impl Iterator<Item = &'k str>,
        planner: &mut Planner,
    ) -> Vec<Finding> {
        let kb = after.kb;
        let is_proven = |name: &str| {
            self.evidence.get(name).is_some_and(|own| matches!(**own, Evidence::Proof(_)))
        };
        let is_new = |name: &str| {
            delta.constraints.binary_search_by_key(&name, |change| &change.name).is_ok()
        };
        let names: Vec<&str> = names.filter(|name| !is_proven(name) || is_new(name)).collect();
        self.follow(kb, delta);
        let neighbourhood = LazyCell::new(|| Neighbourhood::of(after));
        let mut findings = Vec::new();
        for name in names {
            crate::interrupt::point();
            if !self.evidence.contains_key(name) {
                let witness = kb
                    .restrictions_named(name)
                    .find_map(|own| neighbourhood.near_miss(own))
                    .map(Evidence::Witness);
                let Some(evidence) = witness.or_else(|| neighbourhood.solve_all(name, planner))
                else {
                    continue;
                };
                self.evidence.insert(name.into(), evidence.into());
            }
            if let Evidence::Proof(proof) = &*self.evidence[name]
                && (is_new(name)
                    || !before.is_some_and(|before| was_implied(before, proof, planner)))
            {
                findings.push(finding(after, proof));
            }
        }
        findings
    }

    /// Keeps the evidence that is true of the next version too. Only what has changed can have spoiled any.
    fn follow(&mut self, kb: &Kb, delta: &Delta) {
        if delta.is_schema_changed {
            return self.evidence.clear();
        }
        let tables = delta.tables.iter().map(|change| &*change.table);
        // A formula is lowered anew with each new value of its attributes.
        let has_new_domain = |id: AttributeId| delta.domains.binary_search(&id).is_ok();
        let lowered = kb
            .constraints()
            .filter(|own| !delta.domains.is_empty() && own.attributes().any(has_new_domain));
        let names: HashSet<&str> = tables
            .chain(delta.constraints.iter().map(|change| &*change.name))
            .chain(lowered.map(Constraint::name))
            .collect();
        let changed: Vec<Restriction> =
            names.iter().flat_map(|name| kb.restrictions_named(name)).collect();
        let is_as_it_was = |name: &Arc<str>| {
            let keeps_domains = |own: Restriction| !own.scope().iter().copied().any(has_new_domain);
            !names.contains(&**name)
                && (delta.domains.is_empty() || kb.restrictions_named(name).all(keeps_domains))
        };
        let has_value = |variant: &Choices, id: AttributeId| {
            !kb.is_asked(id)
                || variant.get(id).is_some_and(|value| kb.attribute(id).domain().contains(value))
        };
        let holds = |name: &str, evidence: &Evidence| match evidence {
            Evidence::Proof(proof) => proof.iter().all(is_as_it_was),
            Evidence::Witness(variant) => {
                delta.domains.iter().all(|id| has_value(variant, *id))
                    && allow(variant, name, &changed)
                    && (!names.contains(name)
                        || kb
                            .restrictions_named(name)
                            .any(|own| own.is_violated_by(variant) == Some(true)))
            }
        };
        let spoiled = self.evidence.iter().filter(|(name, evidence)| !holds(name, evidence));
        for name in spoiled.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.evidence.remove(&name);
        }
    }
}

/// Whether the subject of a new proof was implied in an older kb.
fn was_implied(kb: &Kb, proof: &[Arc<str>], planner: &mut Planner) -> bool {
    let was_table =
        kb.table(&proof[0]).is_some_and(|old| old.kind().is_legal() && !is_full(kb, old));
    // Those of the new proof are the likeliest to have made an old one.
    let likely = proof.iter().flat_map(|name| kb.restrictions_named(name));
    let was_implied = |old| {
        matches!(planner.implication(kb, old, likely.clone()), Implication::Proven(_))
            || matches!(planner.implication(kb, old, kb.restrictions()), Implication::Proven(_))
    };
    (was_table || kb.constraint(&proof[0]).is_some())
        && kb.restrictions_named(&proof[0]).all(was_implied)
}

fn finding(served: Served, proof: &[Arc<str>]) -> Finding {
    let name = &*proof[0];
    let by = &proof[1..];
    let shown = quoted(name);
    let others = quoted_list(by);
    let (code, explanation) = match served.kb.constraint(name) {
        None => (
            Check::ImpliedTable,
            format!("table {shown} forbids nothing that {others} would allow without it"),
        ),
        Some(own) if never_applies(served, own) => (
            Check::NeverApplies,
            format!("constraint {shown} never applies, since no legal variant meets its condition"),
        ),
        Some(_) if by.is_empty() => (
            Check::ImpliedConstraint,
            format!(
                "constraint {shown} holds for all values of its attributes, so it restricts nothing"
            ),
        ),
        Some(_) => (
            Check::ImpliedConstraint,
            format!("constraint {shown} forbids nothing that {others} would allow without it"),
        ),
    };
    Finding::of_names(code, Some(name), if by.is_empty() { proof } else { by }, explanation)
}

fn never_applies(Served { kb, plan }: Served, constraint: &Constraint) -> bool {
    let Some(premise) = constraint.premise(kb, &mut Limits::default().budget()) else {
        return false;
    };
    !premise.rules.iter().any(|rule| plan.fits(&Choices::of_rule(kb, &premise.scope, rule)))
}

/// Whether all but those of one name allow a variant.
fn allow(variant: &Choices, but: &str, among: &[Restriction]) -> bool {
    among.iter().all(|other| other.name() == but || other.is_violated_by(variant) == Some(false))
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

    /// A constraint is implied if each of its pieces is.
    fn solve_all(&self, name: &str, planner: &mut Planner) -> Option<Evidence> {
        let mut proof = indexmap::IndexSet::from([Arc::from(name)]);
        for restriction in self.kb.restrictions_named(name) {
            match self.solve(restriction, planner)? {
                Evidence::Proof(by) => proof.extend(by),
                witness => return Some(witness),
            }
        }
        Some(Evidence::Proof(proof.into_iter().collect()))
    }

    fn solve(&self, table: Restriction, planner: &mut Planner) -> Option<Evidence> {
        let kb = self.kb;
        let mut implication = Implication::Undecided;
        if kb.tables().len() + kb.formulas().len() > NEAR_TABLES {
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
        if table.forbids() {
            let rules = table.rules().iter().step_by(table.size() / VALUES + 1);
            return self.samples.iter().find_map(|sample| {
                rules.clone().find_map(|rule| self.moved_into(sample, table, rule))
            });
        }
        for sample in &self.samples {
            let mut variant = sample.clone();
            for id in table.scope() {
                let domain = self.kb.attribute(*id).domain();
                let stride =
                    if domain.is_on_grid() { (domain.len() / (VALUES - 1)).max(1) } else { 1 };
                for value in (0..VALUES)
                    .filter_map(|place| domain.nth((place * stride).min(domain.len() - 1)))
                {
                    variant.set(*id, Some(value));
                    if table.is_violated_by(&variant) == Some(true)
                        && allow(&variant, table.name(), &self.tables_with[id.index()])
                    {
                        return Some(variant);
                    }
                }
                variant.set(*id, sample.get(*id));
            }
        }
        None
    }

    /// A sample with as few values changed as a forbidding rule needs, unless another restriction minds that.
    fn moved_into(&self, sample: &Choices, own: Restriction, rule: &Rule) -> Option<Choices> {
        let moved =
            || own.scope().iter().zip(rule.iter()).filter(|(id, set)| !sample.accepts(**id, set));
        let mut variant = sample.clone();
        moved().for_each(|(id, set)| variant.set(*id, set.first()));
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
