//! The formulas of a draft. They are lowered last, since the tables that come with them may bring their values.

use std::sync::Arc;

use super::Draft;
use crate::features::model_of;
use crate::quote::quoted;
use crate::spelling::{alike, fold, nearest, tidy};
use crate::{
    Amendments, Budget, ConstraintChange, Edit, Fault, Faults, Formula, Formulas, Kb, TableKind,
};

impl Draft {
    /// Replaces all constraints. The finished draft tells whether they fit the attributes.
    pub fn constrain(mut self, formulas: Formulas) -> Result<Self, Faults> {
        self.take_formulas(formulas)?;
        self.do_constraints_bind = true;
        Ok(self)
    }

    /// Sets or drops some constraints, and leaves the others.
    pub fn amend(mut self, given: Amendments) -> Result<Self, Faults> {
        let mut amendments = Amendments::new();
        let mut faults = Faults::default();
        for (name, formula) in given {
            let name = tidied(name);
            let known = self.kb.formulas().get_key_value(&name).map(|(own, _)| own);
            let known = known.or_else(|| {
                self.kb.formulas().keys().find(|own| model_of(own).is_none() && alike(own, &name))
            });
            match (known, &formula) {
                (None, None) => faults.push(self.no_constraint(&name)),
                (Some(known), Some(formula))
                    if model_of(known).is_some() && self.kb.formulas()[known] != *formula =>
                {
                    let fault = Fault::new("it is a model's, and its name tells what it says");
                    faults.push(formula.refusal(
                        known,
                        fault.hint("change the model, or drop it and add one of another name"),
                    ));
                }
                (_, Some(formula)) => {
                    faults.extend(self.check_formula(&name, formula).err().map(Faults::from))
                }
                (Some(_), None) => {}
            }
            amendments.insert(known.cloned().unwrap_or(name), formula);
        }
        faults.or(())?;
        amendments.retain(|name, formula| self.kb.formulas().get(name) != formula.as_ref());
        self.record_amendments(amendments);
        self.check_size("constraints", self.kb.formulas().len(), self.limits.constraints)?;
        self.do_constraints_bind = true;
        Ok(self)
    }

    fn no_constraint(&self, name: &str) -> Fault {
        let names = self.kb.formulas().keys().map(|own| &**own);
        Fault::new(format!("there is no constraint {}", quoted(name)))
            .did_you_mean(nearest(name, names))
    }

    pub(super) fn take_formulas(&mut self, mut given: Formulas) -> Result<(), Faults> {
        self.check_size("constraints", given.len(), self.limits.constraints)?;
        let mut folded = foldhash::HashSet::default();
        let mut faults = Faults::default();
        for (typed, formula) in &given.clone() {
            let name = tidied(typed.clone());
            let is_new = if model_of(&name).is_some() {
                name == *typed || !given.contains_key(&name)
            } else {
                folded.insert(fold(&name))
            };
            let twin =
                (!is_new).then(|| formula.refusal(&name, Fault::new("another has its name")));
            faults.extend(self.check_formula(&name, formula).err().or(twin).map(Faults::from));
            if name != *typed {
                given.remove(typed);
                given.insert(name, formula.clone());
            }
        }
        faults.or(())?;
        self.set_formulas(given);
        Ok(())
    }

    /// Its text is read later.
    fn check_formula(&self, name: &str, formula: &Formula) -> Result<(), Fault> {
        let cause = match self.check_text(name) {
            Err(fault) => Some(format!("its name: {}", fault.cause)),
            Ok(()) if TableKind::of_name(name).is_exceptional() => {
                Some("the exceptions have its name".into())
            }
            Ok(()) => formula.message.iter().find_map(|text| {
                Some(format!("its message: {}", self.check_text(text).err()?.cause))
            }),
        };
        cause.map_or(Ok(()), |cause| Err(formula.refusal(name, Fault::new(cause))))
    }

    pub(super) fn set_formulas(&mut self, formulas: Formulas) {
        let changes = ConstraintChange::between(self.kb.formulas(), &formulas);
        self.record_amendments(
            changes.into_iter().map(|change| (change.name, change.after)).collect(),
        );
    }

    fn record_amendments(&mut self, amendments: Amendments) {
        if !amendments.is_empty() {
            self.are_constraints_new = true;
            self.kb.amend(&amendments);
            self.edits.push(Edit::Constrain(amendments));
        }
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
        match self
            .kb
            .formulas()
            .iter()
            .take_while(|_| !tables.is_empty())
            .find(|(name, _)| tables.contains(&fold(name)))
        {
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

fn tidied(name: Arc<str>) -> Arc<str> {
    let own = tidy(&name);
    if *own == *name { name } else { own.into() }
}
