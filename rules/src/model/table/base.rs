//! Tells whether some rules allow a row. It makes an index only once that pays: loading a table,
//! printing it or comparing it with another version needs none.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sets::{RuleIndex, is_listable, total_volume};
use crate::{Rows, Rule, ValueId, interrupt};

/// Indexing the rules takes about as long as trying them all this often.
const SCANS: u64 = 64;
/// Up to this many rules, trying them all is as quick as an index.
const FEW_RULES: usize = 24;

#[derive(Debug)]
pub struct Base {
    width: usize,
    rules: Vec<Rule>,
    /// All rows, in the order of the first rule to match them. It is the fast path for plain tables.
    rows: OnceLock<Rows>,
    index: OnceLock<RuleIndex>,
    scans: AtomicU64,
}

impl Base {
    pub fn new(width: usize, rules: Vec<Rule>) -> Self {
        Self { width, rules, rows: OnceLock::new(), index: OnceLock::new(), scans: 0.into() }
    }

    /// Also gives how many rows each rule matches first.
    pub fn listed(width: usize, rules: Vec<Rule>) -> (Self, Vec<usize>) {
        let (rows, hits) = list(width, &rules);
        (Self { rows: rows.into(), ..Self::new(width, rules) }, hits)
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn is_listable(&self) -> bool {
        is_listable(&self.rules)
    }

    /// Whether its rows are listed, or listing them would take no longer than so many look-ups.
    pub fn is_worth_listing(&self, look_ups: usize) -> bool {
        self.rows.get().is_some() || total_volume(&self.rules) <= 16 * look_ups as u64
    }

    /// Lists them, however many they are.
    pub fn rows(&self) -> &Rows {
        self.rows.get_or_init(|| list(self.width, &self.rules).0)
    }

    /// Builds the best index now.
    pub fn index(&self) {
        if self.is_listable() {
            self.rows();
        } else if self.rules.len() > FEW_RULES {
            self.index.get_or_init(|| RuleIndex::of(&self.rules));
        }
    }

    #[inline]
    pub fn allows(&self, row: &[ValueId]) -> bool {
        if let Some(rows) = self.rows.get() {
            return rows.contains(row);
        }
        if let Some(index) = self.index.get() {
            return index.allows(&self.rules, row);
        }
        // Only one caller makes the index, so no other waits for it.
        if self.rules.len() > FEW_RULES && self.scans.fetch_add(1, Relaxed) == SCANS {
            self.index.get_or_init(|| RuleIndex::of(&self.rules));
        }
        self.rules.iter().any(|rule| rule.allows(row))
    }
}

fn list(width: usize, rules: &[Rule]) -> (Rows, Vec<usize>) {
    let mut rows = Rows::with_capacity(width, total_volume(rules).min(1 << 21) as usize);
    let mut hits = Vec::with_capacity(rules.len());
    for rule in rules {
        interrupt::point();
        let before = rows.len();
        rows.extend(|cells| rule.append_rows(cells));
        hits.push(rows.len() - before);
    }
    (rows, hits)
}
