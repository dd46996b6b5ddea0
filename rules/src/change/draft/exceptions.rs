//! Keeps the product's exceptions in step with its tables.
//!
//! Both tables of exceptions have every attribute, and no admitted variant is one that the restrictions
//! allow. So an exception waives just what it breaks, and counts of variants simply add up.

use std::sync::Arc;

use super::{Action, Draft};
use crate::change::job::share;
use crate::model::sieve::{self, places};

use crate::sets::Given;
use crate::{
    ADMITTED, AttributeId, Edit, Fault, Faults, Kb, Restriction, Rows, Rule, Table, TableChange,
    TableKind, TooIntricate, ValueSet, WITHDRAWN,
};

/// Lines that stand for at most so many cells are spelled out, since rows are quicker to check.
const LISTED_CELLS: u64 = 1 << 22;
const TAKEN_BACK: &str = "exceptions that it takes back";

impl Draft {
    /// Every attribute, in the order that the admitted variants have.
    pub(super) fn exception_columns(&self) -> Arc<[AttributeId]> {
        self.column_order(ADMITTED, self.kb.questions())
    }

    /// Adds or withdraws whole variants, whose cells are in the order of `columns`.
    pub(super) fn revise_exceptions(
        &mut self,
        kind: TableKind,
        action: Action,
        columns: &[AttributeId],
        lines: &Given,
    ) -> Result<(), Fault> {
        let name = if kind == TableKind::Admitted { ADMITTED } else { WITHDRAWN };
        if lines.lines() == 0 || action == Action::Withdraw && self.kb.table(name).is_none() {
            return Ok(());
        }
        let own = self.column_order(name, columns);
        self.revise(name.into(), kind, own.clone(), action, &lines.select(&places(&own, columns)))
    }

    /// Takes back the admitted variants that have one of these rows.
    pub(super) fn take_back(&mut self, scope: &[AttributeId], rows: &Given) -> Result<(), Fault> {
        let Some(admitted) = self.kb.admitted().cloned() else { return Ok(()) };
        if !scope.iter().all(|id| admitted.columns().contains(id)) {
            return Ok(());
        }
        let set = crate::RowSet {
            rules: rows.rules.clone(),
            ..Rows::of_cells(rows.width, rows.cells.clone()).into()
        };
        let near = listed_lines(&admitted, scope, set.listed());
        let finder = crate::sets::Finder::new(&set.rules, near.lines());
        let has = |row: &[_]| set.rows.contains(row) || finder.allows(row);
        let places = places(scope, admitted.columns());
        let [matched, _] = near.divide(&places, has, || set.to_rules().into(), &mut self.budget)?;
        self.drop_admitted(&matched, TAKEN_BACK)
    }

    /// Gives the changes since the last call their effect on the exceptions. Their jobs must be done.
    pub(super) fn follow_with_exceptions(&mut self) -> Result<(), Faults> {
        if self.kb.has_exceptions()
            && self.kb.scopes().next().is_none()
            && self.kb.formulas().is_empty()
        {
            self.remove_where(|_| true);
        }
        if self.kb.has_exceptions() {
            self.fit_withdrawn()?;
            let widened = self.reshape(ADMITTED)?;
            self.lower()?;
            self.bind_all(&widened)?;
            self.drop_needless()?;
        }
        self.binding.clear();
        self.are_constraints_new = false;
        self.do_constraints_bind = false;
        self.followed = self.changes.len();
        Ok(())
    }

    /// Lets the new tables and constraints apply to the admitted variants, and those that have a new attribute.
    fn bind_all(&mut self, widened: &[AttributeId]) -> Result<(), Fault> {
        let kb = self.kb.clone();
        let before = self.before.clone();
        for (name, old) in std::mem::take(&mut self.binding) {
            self.bind(kb.restriction(&name), old.as_ref().and_then(Restriction::of))?;
        }
        let binds = self.do_constraints_bind;
        for constraint in kb.constraints().filter(|_| binds) {
            let old = before.constraint(constraint.name());
            // One whose attribute has another grid cannot be asked. It still says what it did.
            let is_askable = |old: &&crate::Constraint| old.attributes().all(|id| kb.is_asked(id));
            let is_same = |old: &crate::Constraint| {
                std::ptr::eq(old, constraint)
                    || !is_askable(&old) && old.formula().formula == constraint.formula().formula
            };
            if !old.is_some_and(is_same) {
                self.bind(
                    constraint.restrictions(),
                    old.filter(is_askable).into_iter().flat_map(|old| old.restrictions()),
                )?;
            }
        }
        self.bind(
            kb.restrictions().filter(|own| own.scope().iter().any(|id| widened.contains(id))),
            None,
        )?;
        // What a new attribute's tables have ruled out was never legal.
        if !widened.is_empty() {
            self.dropped.shift_remove(TAKEN_BACK);
        }
        Ok(())
    }

    /// Takes back the admitted variants that some restrictions rule out, unless the `old` ones did so.
    fn bind<'k>(
        &mut self,
        new: impl IntoIterator<Item = Restriction<'k>>,
        old: impl IntoIterator<Item = Restriction<'k>> + Clone,
    ) -> Result<(), Fault> {
        for restriction in new {
            let Some(admitted) = self.kb.admitted().cloned() else { break };
            let columns = admitted.columns();
            let [_, mut broken] =
                self.judge(columns, &listed_lines(&admitted, &[], Vec::new()), restriction)?;
            for old in old.clone() {
                [broken, _] = self.judge(columns, &broken, old)?;
            }
            self.drop_admitted(&broken, TAKEN_BACK)?;
        }
        Ok(())
    }

    /// Drops the admitted variants that the restrictions have come to allow.
    fn drop_needless(&mut self) -> Result<(), Fault> {
        let Some(admitted) = self.kb.admitted().cloned() else { return Ok(()) };
        let columns = admitted.columns();
        let mut doubtful = Given::none(columns.len());
        for change in &self.changes[self.followed..] {
            match change.shift() {
                Some(shift) if shift.gained.is_empty() => {}
                Some(shift) if change.columns.iter().all(|id| columns.contains(id)) => {
                    doubtful.append(listed_lines(
                        &admitted,
                        &change.columns,
                        shift.gained.listed(),
                    ));
                }
                _ => {
                    doubtful = listed_lines(&admitted, &[], Vec::new());
                    break;
                }
            }
        }
        if self.are_constraints_new {
            doubtful = listed_lines(&admitted, &[], Vec::new());
        }
        let [allowed, _] = self.sift(columns, doubtful)?;
        self.drop_admitted(
            &allowed,
            "exceptions that are no longer needed, since the tables allow them",
        )
    }

    pub(super) fn drop_admitted(&mut self, lines: &Given, what: &'static str) -> Result<(), Fault> {
        let Some(old) = self.kb.admitted().cloned().filter(|_| lines.lines() > 0) else {
            return Ok(());
        };
        self.revise_exceptions(TableKind::Admitted, Action::Withdraw, old.columns(), lines)?;
        let left = self.kb.admitted().map(Table::row_count).cloned().unwrap_or_default();
        *self.dropped.entry(what).or_default() += old.row_count() - left;
        Ok(())
    }

    /// A withdrawn variant whose value the schema has dropped could not be read back.
    fn fit_withdrawn(&mut self) -> Result<(), Fault> {
        self.reshape(WITHDRAWN)?;
        let Some(withdrawn) = self.kb.table(WITHDRAWN).cloned() else { return Ok(()) };
        for (id, listed) in withdrawn.listed_by_attribute() {
            let attribute = self.kb.attribute(id);
            let strays = listed.difference(attribute.domain());
            if attribute.is_closed() && !strays.is_empty() {
                let lines = listed_lines(&withdrawn, &[id], vec![strays]);
                self.revise_exceptions(
                    TableKind::Withdrawn,
                    Action::Withdraw,
                    withdrawn.columns(),
                    &lines,
                )?;
            }
        }
        Ok(())
    }

    /// Gives a table of exceptions the attributes that the product has now, and returns the new ones.
    fn reshape(&mut self, name: &str) -> Result<Vec<AttributeId>, Fault> {
        let columns: Arc<[AttributeId]> = self.kb.questions().into();
        let Some(old) = self.kb.table(name).filter(|old| !old.has_columns(&columns)).cloned()
        else {
            return Ok(Vec::new());
        };
        let lines = self.with_columns(old.columns(), &old.lines_within(&[]), &columns);
        let empty = Table::empty(name.into(), old.kind(), columns.clone());
        self.record_definition(Some(&old), empty);
        self.revise(name.into(), old.kind(), columns.clone(), Action::Add, &lines)?;
        Ok(columns.iter().copied().filter(|id| !old.columns().contains(id)).collect())
    }

    /// Whole variants over other attributes. They have every value of one that they did not have.
    pub(super) fn with_columns(
        &self,
        old: &[AttributeId],
        lines: &Given,
        new: &[AttributeId],
    ) -> Given {
        let sources: Vec<Option<usize>> =
            new.iter().map(|id| old.iter().position(|own| own == id)).collect();
        let reshaped = |rule: Rule| {
            let set = |(id, source): (&AttributeId, &Option<usize>)| match source {
                Some(column) => rule[*column].clone(),
                None => self.kb.attribute(*id).domain().clone(),
            };
            new.iter().zip(&sources).map(set).collect()
        };
        Given::of_rules(new.len(), lines.to_rules().into_iter().map(reshaped))
    }

    /// Notes the forbidden tables and the constraints that the variants which an import or a revert admits would break.
    pub(super) fn note_defied(&mut self, change: &TableChange) -> Result<(), Fault> {
        let kb = self.kb.clone();
        let Some((admitted, shift)) = kb.admitted().zip(change.shift()) else { return Ok(()) };
        let lines = shift.gained.to_lines(&mut self.budget)?;
        let broken = self.broken_by(&kb, admitted.columns(), &lines)?;
        let forbidden = broken.iter().filter(|own| own.is_stated());
        self.defied.extend(forbidden.map(|own| own.name().into()));
        Ok(())
    }

    /// The restrictions that some of these variants violate.
    pub(super) fn broken_by<'k>(
        &mut self,
        kb: &'k Kb,
        columns: &[AttributeId],
        lines: &Given,
    ) -> Result<Vec<Restriction<'k>>, TooIntricate> {
        let mut broken = Vec::new();
        for restriction in kb.restrictions() {
            let [_, violating] = self.judge(columns, lines, restriction)?;
            broken.extend((violating.lines() > 0).then_some(restriction));
        }
        Ok(Restriction::one_of_each(broken.into_iter()))
    }

    /// The variants that all restrictions allow, and the others.
    pub(super) fn sift(
        &mut self,
        columns: &[AttributeId],
        mut lines: Given,
    ) -> Result<[Given; 2], TooIntricate> {
        let mut allowed =
            Given { rules: std::mem::take(&mut lines.rules), ..Given::none(lines.width) };
        let mut others = Given::none(lines.width);
        if lines.lines() + allowed.lines() == 0 {
            return Ok([allowed, others]);
        }
        let kb = self.kb.clone();
        let restrictions: Vec<Restriction> = kb.restrictions().collect();
        for restriction in &restrictions {
            if allowed.lines() > 0 {
                let violating;
                [allowed, violating] = self.judge(columns, &allowed, *restriction)?;
                others.append(violating);
            }
        }
        let mut is_violating = vec![false; lines.lines()];
        for (place, _) in sieve::violations(&kb, &restrictions, columns, &lines.cells) {
            is_violating[place as usize] = true;
        }
        for (row, is_violating) in lines.rows().zip(is_violating) {
            let side = if is_violating { &mut others } else { &mut allowed };
            side.cells.extend_from_slice(row);
        }
        Ok([allowed, others])
    }

    /// The variants that one restriction allows, and the others.
    pub(super) fn judge(
        &mut self,
        columns: &[AttributeId],
        lines: &Given,
        restriction: Restriction,
    ) -> Result<[Given; 2], TooIntricate> {
        self.budget.grant(share(lines.rules.len().min(1 << 10), restriction.scope().len()));
        if !lines.rules.is_empty() && restriction.constraint().is_some() {
            self.budget.spend(restriction.size().saturating_mul(restriction.scope().len()))?;
        }
        let is_matched = |row: &[_]| restriction.allows(row) != restriction.forbids();
        let mut sides = lines.divide(
            &places(restriction.scope(), columns),
            is_matched,
            || restriction.rules(&self.kb).clone(),
            &mut self.budget,
        )?;
        if restriction.forbids() {
            sides.reverse();
        }
        Ok(sides)
    }

    /// The variants that have a row of a table, and the others.
    pub(super) fn divide(
        &mut self,
        columns: &[AttributeId],
        lines: &Given,
        table: &Table,
    ) -> Result<[Given; 2], TooIntricate> {
        self.budget.grant(share(lines.rules.len().min(1 << 10), table.columns().len()));
        let rules = || table.joined_rules().clone();
        lines.divide(
            &places(table.columns(), columns),
            |row| table.contains(row),
            rules,
            &mut self.budget,
        )
    }

    pub(super) fn record_definition(&mut self, old: Option<&Table>, table: Table) {
        self.changes.extend(TableChange::between(old, Some(&table)));
        self.edits.push(Edit::Define(self.kb.definition(&table)));
        self.kb.put(table);
    }
}

/// The variants of a table of exceptions that have these values of some attributes.
fn listed_lines(table: &Table, scope: &[AttributeId], sets: Vec<ValueSet>) -> Given {
    let sets: Vec<_> = places(scope, table.columns()).into_iter().zip(sets).collect();
    let mut lines = table.lines_within(&sets);
    lines.spell_out(LISTED_CELLS / lines.width as u64);
    lines
}
