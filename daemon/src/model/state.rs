//! All that one version of a kb holds.

use std::sync::Arc;

use revisor_rules::quality::Gold;
use revisor_rules::{Edit, Kb, Rename};

#[derive(Clone, Debug, Default)]
pub struct State {
    pub kb: Kb,
    pub gold: Arc<Gold>,
}

impl State {
    /// Makes those of some renames that fit it, and returns them.
    pub fn rename(&mut self, renames: impl IntoIterator<Item = Rename>) -> Vec<Rename> {
        let mut made = Vec::new();
        for rename in renames {
            let gold = self.gold.renamed(&self.kb, &rename);
            if self.kb.apply(&Edit::Rename(rename.clone())).is_ok() {
                self.gold = Arc::new(gold);
                made.push(rename);
            }
        }
        made
    }
}
