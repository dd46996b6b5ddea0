//! The native proof of a program. It lists what the clauses allow, and shares no code with the search.

use rayon::prelude::*;

use super::{Judge, Program, ProgramClause, Relation};
use crate::sets::Lists;
use crate::{Kb, Rows, Table, ValueId};

/// Rows that are being joined: for each column of the table that has been reached, its values.
struct Partial {
    columns: Vec<Option<Vec<ValueId>>>,
    len: usize,
}

struct Lowering<'k> {
    program: &'k Program,
    kb: &'k Kb,
    table: &'k Table,
    /// No step of an exact program makes more rows.
    most: usize,
}

impl Program {
    /// Whether it allows exactly the rows of a table, which must be few enough to list.
    pub fn is_exact(&self, kb: &Kb, table: &Table) -> bool {
        let Ok(count) = usize::try_from(table.row_count()) else { return false };
        let lowering = Lowering {
            program: self,
            kb,
            table,
            most: count.saturating_mul(64).min(1 << 22).max(count),
        };
        let Some(rows) = lowering.rows(&self.relations[0]) else { return false };
        rows.len() == count
            && rows
                .cells()
                .par_chunks(rows.width())
                .with_min_len(1 << 12)
                .all(|row| table.contains(row))
    }
}

impl Lowering<'_> {
    fn rows(&self, relation: &Relation) -> Option<Rows> {
        let mut cells = Vec::new();
        for clause in &relation.clauses {
            crate::interrupt::point();
            if clause.calls.is_empty() {
                self.list(relation, clause, &mut cells)?;
            } else {
                self.join(relation, clause, &mut cells)?;
            }
        }
        Some(Rows::of_cells(relation.columns.len(), cells))
    }

    fn list(
        &self,
        relation: &Relation,
        clause: &ProgramClause,
        cells: &mut Vec<ValueId>,
    ) -> Option<()> {
        (clause.rule.volume() <= self.most.max(1 << 22) as u64).then_some(())?;
        let judges = Vec::from_iter(
            clause
                .tests
                .iter()
                .map(|test| Judge::new(self.kb, self.table, &self.program.scope, test)),
        );
        let mut places = vec![0; self.program.scope.len()];
        relation.columns.iter().enumerate().for_each(|(place, column)| places[*column] = place);
        clause.rule.for_each_row(|row| {
            if judges.iter().all(|judge| judge.judge(|column| row[places[column]]).0) {
                cells.extend_from_slice(row);
            }
        });
        Some(())
    }

    /// A clause with calls has no other condition.
    fn join(
        &self,
        relation: &Relation,
        clause: &ProgramClause,
        cells: &mut Vec<ValueId>,
    ) -> Option<()> {
        let scope = &self.program.scope;
        (clause.tests.is_empty() && clause.rule == scope.select(&relation.columns)).then_some(())?;
        let mut partial = Partial { columns: vec![None; scope.len()], len: 1 };
        for callee in clause.calls.iter().map(|place| &self.program.relations[*place]) {
            partial.join(&callee.columns, &self.rows(callee)?, self.most)?;
        }
        for column in &relation.columns {
            if partial.columns[*column].is_none() {
                partial.join(
                    &[*column],
                    &Rows::of_cells(1, scope[*column].iter().collect()),
                    self.most,
                )?;
            }
        }
        let columns = Vec::from_iter(
            relation.columns.iter().filter_map(|column| partial.columns[*column].as_ref()),
        );
        cells.reserve(partial.len * columns.len());
        for row in 0..partial.len {
            cells.extend(columns.iter().map(|values| values[row]));
        }
        Some(())
    }
}

impl Partial {
    /// A hash join on the columns that both have. `None` if it would make over `most` rows.
    fn join(&mut self, columns: &[usize], rows: &Rows, most: usize) -> Option<()> {
        let (shared, new): (Vec<usize>, Vec<usize>) =
            (0..columns.len()).partition(|place| self.columns[columns[*place]].is_some());

        // 1. Group the other's rows by their values in the shared columns. A key has one cell more, so it is never empty.
        let key_of = |row: &[ValueId]| {
            Vec::from_iter(shared.iter().map(|place| row[*place]).chain([ValueId(0)]))
        };
        let keys = Rows::collect(shared.len() + 1, rows.iter().map(key_of));
        let numbers = Vec::from_iter(rows.iter().filter_map(|row| keys.number(&key_of(row))));
        let groups = Lists::of(keys.len(), numbers.iter().copied().zip(0u32..));

        // 2. Pair each own row with those of its group.
        let own = Vec::from_iter(
            shared.iter().filter_map(|place| self.columns[columns[*place]].as_ref()),
        );
        let mut wanted = Vec::with_capacity(self.len * keys.width());
        for row in 0..self.len {
            wanted.extend(own.iter().map(|values| values[row]));
            wanted.push(ValueId(0));
        }
        let mut left = Vec::with_capacity(self.len);
        let mut right = Vec::with_capacity(self.len);
        for (row, key) in (0u32..).zip(keys.numbers(&wanted)) {
            right.extend_from_slice(key.map_or(&[], |key| &groups[key]));
            left.resize(right.len(), row);
            (right.len() <= most).then_some(())?;
        }

        // 3. A look-up leaves the rows as they are, and only adds a column.
        if !left.iter().copied().eq(0..self.len as u32) {
            for values in self.columns.iter_mut().flatten() {
                *values = left.iter().map(|row| values[*row as usize]).collect();
            }
        }
        for place in new {
            self.columns[columns[place]] =
                Some(right.iter().map(|row| rows.get(*row as usize)[place]).collect());
        }
        self.len = left.len();
        Some(())
    }
}
