//! The sizes past which a change is refused.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Of a table.
    pub columns: usize,
    /// Of a table, and of a file once `|` and `*` are expanded.
    pub rows: u64,
    /// Rows times columns, counted in the same way.
    pub cells: u64,
    /// Of an attribute.
    pub values: usize,
    /// Of a value, or of the name of an attribute.
    pub value_bytes: usize,
    /// Of a kb.
    pub tables: usize,
    /// Of a kb.
    pub attributes: usize,
    /// The nodes that compiling a plan may try, beyond a share that grows with the rules.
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
            attributes: 2_000,
            plan_nodes: 2_000_000,
        }
    }
}

impl Limits {
    /// The most rows that a table of this width may have.
    pub fn rows_of_width(&self, width: usize) -> u64 {
        self.rows.min(self.cells / width.max(1) as u64)
    }
}
