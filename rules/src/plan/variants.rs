//! The variants that agree with some choices, in the order of the questions and of their values.

use super::Plan;
use super::options::first_open;
use crate::{AttributeId, Choices, Kb, ValueId};

impl Plan {
    /// Each variant once. With `after`, a whole variant, it starts behind that one, so a page can
    /// follow the last even if the kb has changed in between.
    pub fn variants<'a>(
        &'a self,
        kb: &'a Kb,
        choices: &Choices,
        after: Option<&Choices>,
    ) -> impl Iterator<Item = Choices> + 'a {
        let mut walk = Walk {
            plan: self,
            kb,
            given: choices.clone(),
            choices: choices.clone(),
            forks: Vec::new(),
        };
        let mut is_at_start = after.is_none();
        after.inspect(|after| walk.seek(after));
        std::iter::from_fn(move || {
            (std::mem::take(&mut is_at_start) || walk.turn()).then(|| walk.descend()).flatten()
        })
    }

    /// Some legal variant. They are not equally likely.
    pub(crate) fn any_variant(&self, kb: &Kb, rng: &mut fastrand::Rng) -> Option<Choices> {
        let mut variant = Choices::none(kb);
        self.roots.front()?.choose(&mut variant, &mut |count| rng.usize(..count));
        Some(variant)
    }

    /// The first legal variant that agrees with the choices.
    pub fn complete(&self, kb: &Kb, choices: &Choices) -> Option<Choices> {
        self.variants(kb, choices, None).next()
    }
}

struct Walk<'a> {
    plan: &'a Plan,
    kb: &'a Kb,
    given: Choices,
    choices: Choices,
    /// The questions answered on the way here, each with the values yet to try, the next one last.
    forks: Vec<(AttributeId, Vec<ValueId>)>,
}

impl Walk<'_> {
    fn descend(&mut self) -> Option<Choices> {
        loop {
            let possible = self.plan.possible(self.kb, &self.choices);
            let Some(attribute) = first_open(self.kb, &possible) else {
                let mut variant = self.choices.clone();
                for id in self.kb.questions() {
                    variant.set(*id, Some(possible[id.index()].iter().next()?));
                }
                return self.plan.has_variant().then_some(variant);
            };
            let mut values = self.kb.attribute(attribute).sorted(&possible[attribute.index()]);
            values.reverse();
            self.choices.set(attribute, values.pop());
            self.forks.push((attribute, values));
        }
    }

    /// Takes the next value at the last fork that has one.
    fn turn(&mut self) -> bool {
        while let Some((attribute, values)) = self.forks.last_mut() {
            let value = values.pop();
            self.choices.set(*attribute, value.or(self.given.get(*attribute)));
            if value.is_some() {
                return true;
            }
            self.forks.pop();
        }
        false
    }

    /// Follows `after` for as long as it is legal, leaving only later values at each fork.
    fn seek(&mut self, after: &Choices) {
        for (id, last) in after.iter(self.kb) {
            let possible = self.plan.possible(self.kb, &self.choices).swap_remove(id.index());
            let later = self
                .kb
                .attribute(id)
                .ordered()
                .iter()
                .copied()
                .rev()
                .take_while(|value| *value != last);
            self.forks.push((id, later.filter(|value| possible.contains(*value)).collect()));
            if !possible.contains(last) {
                return;
            }
            self.choices.set(id, Some(last));
        }
    }
}
