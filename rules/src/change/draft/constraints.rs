//! The formulas of a draft. They are lowered last, since the tables that come with them may bring their values.

use super::Draft;
use crate::quote::quoted;
use crate::spelling::{fold, tidy};
use crate::{Budget, ConstraintChange, Edit, Fault, Faults, Formulas, Kb, TableKind};

impl Draft {
    /// Replaces all constraints. The finished draft tells whether they fit the attributes.
    pub fn constrain(mut self, formulas: Formulas) -> Result<Self, Faults> {
        self.take_formulas(formulas)?;
        self.do_constraints_bind = true;
        Ok(self)
    }

    pub(super) fn take_formulas(&mut self, given: Formulas) -> Result<(), Faults> {
        self.check_size("constraints", given.len(), self.limits.constraints)?;
        let mut formulas = Formulas::new();
        let mut folded = foldhash::HashSet::default();
        let mut faults = Faults::default();
        for (name, formula) in given {
            let name = tidy(&name).into_owned();
            let cause = match self.check_text(&name) {
                Err(fault) => Some(format!("its name: {}", fault.cause)),
                Ok(()) if !folded.insert(fold(&name)) => Some("another has its name".into()),
                Ok(()) if TableKind::of_name(&name).is_exceptional() => {
                    Some("the exceptions have its name".into())
                }
                Ok(()) => formula.message.iter().find_map(|text| {
                    Some(format!("its message: {}", self.check_text(text).err()?.cause))
                }),
            };
            faults.extend(cause.map(|cause| formula.refusal(&name, Fault::new(cause)).into()));
            formulas.insert(name, formula);
        }
        faults.or(())?;
        self.set_formulas(formulas);
        Ok(())
    }

    pub(super) fn set_formulas(&mut self, formulas: Formulas) {
        let changes = ConstraintChange::between(self.kb.formulas(), &formulas);
        if !changes.is_empty() {
            self.are_constraints_new = true;
            self.edits.push(Edit::Constrain(
                changes.into_iter().map(|change| (change.name, change.after)).collect(),
            ));
        }
        self.kb.constrain(formulas);
    }

    /// Call it before anything asks the kb for its restrictions.
    pub(super) fn lower(&mut self) -> Result<(), Faults> {
        // What has been served before must come back, whatever the limits are now.
        let mut budget =
            if self.budget.is_unlimited() { Budget::new(u64::MAX) } else { self.limits.budget() };
        self.kb.lower(&mut budget).map_err(|faults| {
            let mut told = Faults::default();
            for fault in faults.iter().cloned() {
                let is_bystander = fault.file.is_none() && budget.left() > 0 && self.kb.formulas() == self.before.formulas();
                told.push(if is_bystander { fault.hint("that is what this change would leave; change the constraint first, or send both by `apply` or `import`") } else { fault });
            }
            told
        })
    }

    /// `check` and `explain` tell the two by name alone.
    pub(super) fn check_constraint_names(&self) -> Result<(), Fault> {
        let are_tables_known =
            self.kb.tables().all(|table| self.before.table(table.name()).is_some());
        if self.kb.formulas().is_empty()
            || are_tables_known && self.kb.formulas() == self.before.formulas()
        {
            return Ok(());
        }
        let tables: foldhash::HashSet<String> =
            self.kb.tables().map(|table| fold(table.name())).collect();
        match self.kb.formulas().iter().find(|(name, _)| tables.contains(&fold(name))) {
            Some((name, formula)) => Err(formula
                .refusal(name, Fault::new("a table has its name too").hint("rename one of them"))),
            None => Ok(()),
        }
    }

    /// Undoes what turned the formulas of `old` into those of `new`.
    pub(super) fn revert_formulas(&mut self, old: &Kb, new: &Kb) -> Result<(), Fault> {
        let mut formulas = self.kb.formulas().clone();
        for ConstraintChange { name, before, after } in
            ConstraintChange::between(old.formulas(), new.formulas())
        {
            let now = formulas.remove(&name);
            if now != before && now != after {
                return Err(Fault::new(format!(
                    "constraint {} has changed again since",
                    quoted(&name)
                ))
                .hint(super::revert::HINT));
            }
            formulas.extend(before.map(|formula| (name, formula)));
        }
        self.set_formulas(formulas);
        Ok(())
    }
}
