//! The sizes past which a change is refused.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Of a table.
    pub columns: usize,
    /// Of a file, and the clauses of a table. A row with `|` or `*` counts once.
    pub rows: u64,
    /// Rows times columns, counted in the same way.
    pub cells: u64,
    /// Of an attribute that is on no grid.
    pub values: usize,
    /// Of a value, or of the name of an attribute.
    pub value_bytes: usize,
    /// Of a kb.
    pub tables: usize,
    /// Of a kb.
    pub constraints: usize,
    /// Of a kb.
    pub attributes: usize,
    /// The nodes that compiling a plan may try, beyond a share that grows with the rules. Counting
    /// rows that overlap may take as much work.
    pub plan_nodes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            columns: 250,
            rows: 10_000_000,
            cells: 150_000_000,
            values: 500_000,
            value_bytes: 1024,
            tables: 5_000,
            constraints: 1_000_000,
            attributes: 100_000,
            plan_nodes: 2_000_000,
        }
    }
}

impl Limits {
    /// For the arithmetic on rules of one change, beyond a share that grows with the rules.
    pub(crate) fn budget(&self) -> crate::Budget {
        crate::Budget::new(self.plan_nodes.saturating_mul(64))
    }

    /// The most clauses of a table of this kind and width. The plan keeps every exception of the product.
    pub(crate) fn clauses(&self, kind: crate::TableKind, width: usize) -> usize {
        let share = if kind.is_exceptional() { 10 } else { 1 };
        self.rows_of_width(share * width) as usize
    }

    /// The most rows that a file of this width may have.
    pub fn rows_of_width(&self, width: usize) -> u64 {
        self.rows.min(self.cells / width.max(1) as u64)
    }
}
