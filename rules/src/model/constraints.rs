//! The constraints of a kb. They are lowered at their first use, so that many edits can come before that.

use std::sync::{Arc, OnceLock};

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use crate::{Budget, Constraint, Faults, Formula, Formulas, Kb, Rename};

#[derive(Clone, Debug, Default)]
pub(super) struct Constraints {
    pub formulas: Formulas,
    /// Whether some of them may still know their place in a file.
    has_places: bool,
    lowered: Arc<OnceLock<Lowered>>,
    /// The last that were lowered before something changed. Most are still good.
    earlier: Arc<OnceLock<Lowered>>,
    /// Whether only formulas have changed since, and no attribute.
    has_same_attributes: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lowered {
    formulas: Formulas,
    pub by_name: OrdMap<Arc<str>, Arc<Constraint>>,
    /// By attribute, how many of them name it.
    pub degrees: Vec<usize>,
}

impl Lowered {
    fn set(&mut self, name: &Arc<str>, constraint: Option<Arc<Constraint>>) {
        let new = constraint.iter().flat_map(|own| own.attributes());
        new.for_each(|id| self.degrees[id.index()] += 1);
        let old = match constraint {
            Some(constraint) => self.by_name.insert(name.clone(), constraint),
            None => self.by_name.remove(name),
        };
        old.iter().flat_map(|own| own.attributes()).for_each(|id| self.degrees[id.index()] -= 1);
    }
}

impl Constraints {
    pub fn set(&mut self, name: Arc<str>, formula: Option<Formula>) {
        self.has_places |= formula.as_ref().is_some_and(|own| own.place.is_some());
        match formula {
            Some(formula) => self.formulas.insert(name, formula),
            None => self.formulas.remove(&name),
        };
        self.forget();
    }

    /// The file that they came from may have changed by the time that one is at fault.
    pub fn forget_places(&mut self) {
        if std::mem::take(&mut self.has_places) {
            for (name, formula) in
                self.formulas.clone().iter().filter(|(_, own)| own.place.is_some())
            {
                self.formulas.insert(name.clone(), Formula { place: None, ..formula.clone() });
            }
        }
    }

    /// Call it when an attribute comes, goes or changes.
    pub fn invalidate(&mut self) {
        if !self.formulas.is_empty() {
            self.forget();
        }
        self.has_same_attributes = false;
    }

    fn forget(&mut self) {
        if self.lowered.get().is_some() {
            self.has_same_attributes =
                !self.lowered.get().is_some_and(|old| old.formulas.is_empty());
            self.earlier = std::mem::take(&mut self.lowered);
        } else if Arc::strong_count(&self.lowered) > 1 {
            self.lowered = Arc::default();
        }
    }

    /// Call it before [`lowered`](Self::lowered), for a kb that has not been accepted yet.
    pub fn lower(&self, kb: &Kb, budget: &mut Budget) -> Result<(), Faults> {
        if self.lowered.get().is_none() {
            let lowered = self.work_out(kb, budget)?;
            self.lowered.get_or_init(|| lowered);
        }
        Ok(())
    }

    pub fn lowered(&self, kb: &Kb) -> &Lowered {
        self.lowered.get_or_init(|| {
            self.work_out(kb, &mut Budget::new(u64::MAX)).expect("they were lowered when they came")
        })
    }

    /// Those whose formula gets another text.
    pub fn renamed(&self, kb: &Kb, rename: &Rename) -> Vec<(Arc<str>, Formula)> {
        let all = self
            .lowered(kb)
            .by_name
            .iter()
            .map(|(name, own)| (name.clone(), own.renamed(kb, rename)));
        all.filter(|(name, formula)| self.formulas[name] != *formula).collect()
    }

    fn work_out(&self, kb: &Kb, budget: &mut Budget) -> Result<Lowered, Faults> {
        let earlier = self.earlier.get().cloned().unwrap_or_default();
        let mut lowered = Lowered { formulas: self.formulas.clone(), ..earlier.clone() };
        lowered.degrees.resize(kb.attribute_count(), 0);
        let mut stale = Vec::new();
        for difference in earlier.formulas.diff(&self.formulas) {
            match difference {
                DiffItem::Add(name, _) | DiffItem::Update { new: (name, _), .. } => {
                    stale.push(name)
                }
                DiffItem::Remove(name, _) => lowered.set(name, None),
            }
        }
        if !self.has_same_attributes {
            let is_stale = |(name, own): &(&Arc<str>, &Arc<Constraint>)| {
                self.formulas.get(*name) == Some(own.formula()) && !own.is_current(kb)
            };
            stale.extend(earlier.by_name.iter().filter(is_stale).map(|(name, _)| name));
        }
        let mut faults = Faults::default();
        for name in stale {
            match Constraint::lowered(kb, name, &self.formulas[name], budget) {
                Ok(constraint) => lowered.set(name, Some(constraint.into())),
                Err(fault) => faults.push(fault),
            }
            if !faults.is_empty() && (budget.left() == 0 || faults.is_full()) {
                break;
            }
        }
        faults.or(lowered)
    }
}
