//! Completes choices that do not fit to whole variants that break few tables.

use super::Plan;
use super::compile::Memory;
use super::compile::{Compiler, Goal};
use super::inquiry::Inquiry;
use super::network::Constraint;
use super::workspace::{Workspace, domains_under};
use crate::{AttributeId, Choices, Kb, Restriction};

/// So many completions are tried for each set of tables. The more, the likelier two cases share a row.
const COMPLETIONS: usize = 16;
/// Where no single table is enough, so many sets of several are sought.
const ATTEMPTS: usize = 4;

pub(crate) struct Relaxer<'k> {
    kb: &'k Kb,
    restrictions: Vec<Restriction<'k>>,
    constraints: Vec<Constraint<'k>>,
    workspace: Workspace,
    budget: u64,
}

impl<'k> Relaxer<'k> {
    pub fn new(kb: &'k Kb, budget: u64) -> Self {
        let mut workspace = Workspace::default();
        let constraints = workspace.constraints(kb.restrictions());
        Self { kb, restrictions: kb.restrictions().collect(), constraints, workspace, budget }
    }

    /// Whole variants that agree with the choices, and differ in the rows that the tables lack for them.
    /// None breaks a prohibition or a constraint, so there may be none.
    pub fn completions(&self, choices: &Choices) -> Vec<Choices> {
        // 1. A restriction whose attributes are all chosen is broken or not, whatever the others become.
        let verdicts =
            self.restrictions.iter().map(|own| (own.is_violated_by(choices), !own.is_table()));
        let verdicts: Vec<_> = verdicts.collect();
        if verdicts.contains(&(Some(true), true)) {
            return Vec::new();
        }
        if choices.iter(self.kb).count() == self.kb.questions().len() {
            return vec![choices.clone()];
        }
        let open: Vec<usize> =
            (0..verdicts.len()).filter(|place| verdicts[*place].0.is_none()).collect();

        // 2. Find few of the others without which the rest allow something, and complete the choices under those.
        let inquiry = Inquiry {
            kb: self.kb,
            workspace: &self.workspace,
            constraints: &self.constraints,
            domains: domains_under(self.kb, choices),
            budget: self.budget,
        };
        let (forced, open): (Vec<usize>, Vec<usize>) =
            open.into_iter().partition(|place| self.lacks_row(&inquiry, *place));
        let complete = |dropped: &Vec<usize>| {
            self.complete(&inquiry, &without(&open, dropped), &[&forced[..], dropped].concat())
        };
        self.relaxations(&inquiry, &open).iter().flat_map(complete).collect()
    }

    /// Whether a table has no row for the choices, whatever the others say.
    fn lacks_row(&self, inquiry: &Inquiry, place: usize) -> bool {
        let restriction = self.restrictions[place];
        let domains: crate::Rule =
            restriction.scope().iter().map(|id| inquiry.domains[id.index()].clone()).collect();
        restriction.is_table()
            && !restriction.rules(self.kb).iter().any(|rule| rule.meets(&domains))
    }

    fn relaxations(&self, inquiry: &Inquiry, open: &[usize]) -> Vec<Vec<usize>> {
        let Some(suspects) = inquiry.refutation(open) else { return vec![Vec::new()] };
        // Any relaxation has a table of each conflict.
        let conflict = self.tables_among(inquiry.minimal(suspects));
        let is_enough = |table: &&usize| inquiry.refutation(&without(open, &[**table])).is_none();
        let single: Vec<Vec<usize>> =
            conflict.iter().filter(is_enough).map(|table| vec![*table]).collect();
        if !single.is_empty() {
            return single;
        }
        let mut several: Vec<Vec<usize>> = conflict
            .iter()
            .take(ATTEMPTS)
            .filter_map(|first| self.relaxation_from(inquiry, open, *first))
            .collect();
        several.sort();
        several.dedup();
        several
    }

    /// Drops the tables of each conflict that is left, and then takes back all that it can, `first` last.
    fn relaxation_from(
        &self,
        inquiry: &Inquiry,
        open: &[usize],
        first: usize,
    ) -> Option<Vec<usize>> {
        let mut dropped = vec![first];
        while let Some(suspects) = inquiry.refutation(&without(open, &dropped)) {
            let conflict = self.tables_among(inquiry.minimal(suspects));
            if conflict.is_empty() {
                return None;
            }
            dropped.extend(conflict);
        }
        for place in (0..dropped.len()).rev() {
            let fewer = without(&dropped, &dropped[place..=place]);
            if inquiry.refutation(&without(open, &fewer)).is_none() {
                dropped = fewer;
            }
        }
        dropped.sort_unstable();
        Some(dropped)
    }

    fn tables_among(&self, mut places: Vec<usize>) -> Vec<usize> {
        places.retain(|place| self.restrictions[*place].is_table());
        places
    }

    /// Variants that the `kept` restrictions allow, and that differ in the columns of the `dropped` ones.
    fn complete(&self, inquiry: &Inquiry, kept: &[usize], dropped: &[usize]) -> Vec<Choices> {
        let kb = self.kb;
        let constraints = inquiry.selected(kept);
        let mut memory = Memory::default();
        let network = self.workspace.network(&constraints, inquiry.domains.clone());
        let Ok(root) =
            Compiler::new(network, kb.questions(), &mut memory, self.budget, Goal::default())
                .compile()
        else {
            return Vec::new();
        };
        let plan = Plan::new(kb, root, memory.ids, Default::default());
        let columns: Vec<AttributeId> =
            dropped.iter().flat_map(|place| self.restrictions[*place].scope()).copied().collect();
        let mut variants = Vec::new();
        let mut waiting = vec![Choices::none(kb)];
        while let Some(choices) = waiting.pop().filter(|_| variants.len() < COMPLETIONS) {
            let possible = plan.possible(kb, &choices);
            let Some(id) = columns.iter().find(|id| possible[id.index()].len() > 1) else {
                variants.extend(plan.complete(kb, &choices));
                continue;
            };
            let attribute = kb.attribute(*id);
            for value in attribute
                .sorted(&attribute.first_of(&possible[id.index()], COMPLETIONS))
                .into_iter()
                .rev()
            {
                let mut narrower = choices.clone();
                narrower.set(*id, Some(value));
                waiting.push(narrower);
            }
        }
        variants
    }
}

fn without(all: &[usize], dropped: &[usize]) -> Vec<usize> {
    all.iter().copied().filter(|place| !dropped.contains(place)).collect()
}
