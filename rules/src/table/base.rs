//! The rows of a table's rules, which are listed only once that pays. Loading a table, printing it
//! or comparing it with another version needs only the rules.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Rows, Rule};

/// Listing a row takes about as long as trying this many rules.
const TRIES_PER_ROW: u64 = 16;

#[derive(Debug)]
pub struct Base {
    width: usize,
    rules: Vec<Rule>,
    len: usize,
    /// In the order of the first rule to match them.
    rows: OnceLock<Rows>,
    is_being_listed: AtomicBool,
    tries: AtomicU64,
}

impl Base {
    /// `len` is how many rows the rules allow.
    pub fn unlisted(width: usize, rules: Vec<Rule>, len: usize) -> Self {
        Self {
            width,
            rules,
            len,
            rows: OnceLock::new(),
            is_being_listed: false.into(),
            tries: 0.into(),
        }
    }

    /// Also gives how many rows each rule matches first.
    pub fn listed(width: usize, rules: Vec<Rule>) -> (Self, Vec<u32>) {
        let (rows, hits) = list(width, &rules);
        (Self { len: rows.len(), rows: rows.into(), ..Self::unlisted(width, rules, 0) }, hits)
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn len(&self) -> usize {
        self.rows.get().map_or(self.len, Rows::len)
    }

    #[inline]
    pub fn rows(&self) -> &Rows {
        self.rows.get_or_init(|| {
            self.is_being_listed.store(true, Relaxed);
            list(self.width, &self.rules).0
        })
    }

    /// Whether to try so many rules in place of a look at the rows. It says no once all tries
    /// together have cost what a listing does, unless that would mean waiting for another thread.
    #[inline]
    pub fn affords(&self, tries: u64) -> bool {
        let budget = TRIES_PER_ROW * self.len as u64;
        self.rows.get().is_none()
            && (self.tries.fetch_add(tries, Relaxed) + tries < budget
                || tries < budget && self.is_being_listed.load(Relaxed))
    }
}

fn list(width: usize, rules: &[Rule]) -> (Rows, Vec<u32>) {
    let volume = rules.iter().fold(0, |sum: u64, rule| sum.saturating_add(rule.volume()));
    let mut rows = Rows::with_capacity(width, volume.min(1 << 21) as usize);
    let hits = |rule: &Rule| {
        crate::interrupt::point();
        let before = rows.len();
        rows.extend(|cells| rule.append_rows(cells));
        (rows.len() - before) as u32
    };
    let hits = rules.iter().map(hits).collect();
    (rows, hits)
}
