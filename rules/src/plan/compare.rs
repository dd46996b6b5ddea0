//! How many variants one version has that another lacks.

use num_bigint::BigUint;

use super::compile::Memory;
use super::compile::{Compiler, Goal};
use super::planner::{Allowance, share};
use super::workspace::domains;
use super::{Plan, Planner};
use crate::{AttributeId, Choices, Delta, Fate, Kb, ValueId};

/// One of the two versions.
#[derive(Clone, Copy)]
struct Version<'a> {
    kb: &'a Kb,
    plan: &'a Plan,
}

impl Planner {
    /// The variants of a kb that agree with none of its ancestor in the attributes of both, and the other
    /// way round. Two products that are easy apart can be too hard together, and then it is `None`.
    pub fn gained_and_lost(
        &mut self,
        kbs: [&Kb; 2],
        plans: [&Plan; 2],
        delta: &Delta,
    ) -> Option<(BigUint, BigUint)> {
        let [before, after] = [0, 1].map(|side| Version { kb: kbs[side], plan: plans[side] });
        let shifts = delta.rows_alone();
        let is_one_way = shifts.is_some_and(|shifts| {
            shifts.iter().all(|shift| shift.gained.is_empty())
                || shifts.iter().all(|shift| shift.lost.is_empty())
        });
        let is_one_way = is_one_way || only_constraints_go_one_way(delta);
        let shared = Vec::from_iter(
            after.kb.questions().iter().copied().filter(|id| before.kb.is_asked(*id)),
        );
        let has_same_attributes = kbs.iter().all(|kb| kb.questions().len() == shared.len());
        let (new_kept, old_kept) = if is_one_way {
            let common = before.plan.count().min(after.plan.count());
            (common.clone(), common.clone())
        } else if shared.is_empty() {
            (BigUint::ZERO, BigUint::ZERO)
        } else {
            let new_kept = self.kept([before, after], 1, &shared, delta)?;
            let old_kept = if has_same_attributes {
                new_kept.clone()
            } else {
                self.kept([before, after], 0, &shared, delta)?
            };
            (new_kept, old_kept)
        };
        Some((after.plan.count() - new_kept, before.plan.count() - old_kept))
    }

    /// The variants of one side that agree with some variant of the other in the `shared` attributes.
    fn kept(
        &mut self,
        versions: [Version; 2],
        side: usize,
        shared: &[AttributeId],
        delta: &Delta,
    ) -> Option<BigUint> {
        let own = versions[side];
        let other = versions[1 - side];
        let kb = versions[1].kb;
        if versions.iter().any(|version| !version.plan.admitted.branches.is_empty()) {
            return None;
        }
        let in_shared =
            |variant: Choices| -> Vec<ValueId> { variant.row(shared).expect("it is whole") };
        let choices = |row: &[ValueId]| Choices::of_row(kb, shared, row);

        // 1. Those that the restrictions of both allow.
        let mut count = self.kept_by_restrictions(versions, side, delta)?;

        // 2. Its own exceptions.
        let admitted = own.plan.admitted.variants(kb).map(in_shared);
        count += admitted.filter(|row| other.plan.fits(&choices(row))).count();

        // 3. Those that only an exception of the other agrees with.
        let [own_regular, other_regular] =
            [own, other].map(|version| version.plan.without_exceptions());
        let theirs: foldhash::HashSet<_> =
            other.plan.admitted.variants(kb).map(in_shared).collect();
        for choices in theirs.iter().map(|row| choices(row)) {
            if own_regular.fits(&choices) && !other_regular.fits(&choices) {
                count += own_regular.options(kb, &choices).count;
            }
        }
        Some(count)
    }

    fn kept_by_restrictions(
        &mut self,
        versions: [Version; 2],
        side: usize,
        delta: &Delta,
    ) -> Option<BigUint> {
        let [before, after] = versions.map(|version| version.kb);
        let mut trial = self.trial();
        let gone = delta.tables.iter().filter_map(|change| before.restriction(&change.table));
        let is_gone = |old: &&crate::Constraint| {
            !after.constraint(old.name()).is_some_and(|new| std::ptr::eq(*old, new))
        };
        let gone = gone
            .chain(before.constraints().filter(is_gone).flat_map(crate::Constraint::restrictions));
        let constraints = trial.workspace.constraints(after.restrictions().chain(gone));
        let mut domains = domains(after);
        let mut attributes = after.questions().to_vec();
        for id in before.questions() {
            let old = before.attribute(*id).domain();
            domains[id.index()] = if after.is_asked(*id) {
                domains[id.index()].intersection(old)
            } else {
                old.clone()
            };
            attributes.extend((!after.is_asked(*id)).then_some(id));
        }
        let work = versions.iter().map(|version| version.plan.work).sum::<u64>() + share(before);
        let limit = trial.limit(after, work, Allowance::Correction);
        let own = versions[side].kb;
        let mut apart = Memory::default();
        let root = if attributes.len() == own.questions().len() {
            trial.workspace.compiler(&constraints, &attributes, domains, limit).compile()
        } else {
            let is_hidden =
                Vec::from_iter((0..domains.len() as u32).map(|id| !own.is_asked(AttributeId(id))));
            let network = trial.workspace.network(&constraints, domains);
            let goal = Goal { is_hidden: &is_hidden, ..Goal::default() };
            Compiler::new(network, &attributes, &mut apart, limit, goal).compile()
        };
        Some(root.ok()?.map_or(BigUint::ZERO, |root| root.count().into()))
    }
}

/// Whether constraints have only come, or only gone, and nothing else has changed.
fn only_constraints_go_one_way(delta: &Delta) -> bool {
    let all = |fate| delta.constraints.iter().all(|change| change.fate() == fate);
    !delta.is_schema_changed
        && delta.tables.is_empty()
        && (all(Fate::Created) || all(Fate::Removed))
}

impl Plan {
    /// How many of its admitted variants the plan of a later kb does not allow. Rules that are too large
    /// to list count as one each.
    pub fn exceptions_lost_in(&self, kb: &Kb, plan: &Self) -> usize {
        self.admitted.branches.len()
            + self.admitted.variants(kb).filter(|variant| !plan.fits(variant)).count()
    }
}
