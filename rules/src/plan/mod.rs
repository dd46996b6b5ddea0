//! The plan: one decision graph of the whole product, which answers a configurator exactly.

mod compile;
mod explain;
mod fold;
mod graph;
mod inquiry;
mod lister;
mod memory;
mod network;
mod options;
mod planner;
mod question;
mod repair;
mod usage;
mod variants;
mod workspace;

use std::sync::Arc;

use num_bigint::BigUint;

pub use self::compile::OverBudget;
use self::fold::Fitting;
use self::graph::Branch;
pub(crate) use self::inquiry::Implication;
pub use self::options::Options;
pub use self::planner::{Allowance, Planner, Trial};
pub(crate) use self::usage::{Probe, Selection};
pub use self::variants::Walk;
use crate::{Choices, Kb};

/// Ask it with the kb that it was made for. A clone shares the whole graph.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The compiled product, then one branch for each weak update. No two share a variant.
    roots: imbl::Vector<Arc<Branch>>,
    whole: Arc<Options>,
    gained: Arc<Options>,
    size: usize,
    built_size: usize,
    /// What compiling it would take with no memory, in nodes. Branches add their own.
    work: u64,
    /// One more than the highest node number.
    ids: u32,
    lineage: Arc<()>,
}

impl Plan {
    /// The plan of a kb, under the default budget.
    pub fn of(kb: &Kb) -> Result<Self, OverBudget> {
        Planner::new(crate::Limits::default().plan_nodes).compile(kb)
    }

    fn new(kb: &Kb, root: Option<Branch>, ids: u32, lineage: Arc<()>) -> Self {
        // A product without attributes has nothing to sell.
        let root = root.filter(|_| !kb.questions().is_empty());
        let size =
            root.as_ref().map_or(0, |root| branches_below(root, &mut vec![false; ids as usize]));
        let none = Arc::new(Options::none(kb));
        let (roots, built_size) = (imbl::Vector::new(), size + 1);
        let empty = Self {
            roots,
            whole: none.clone(),
            gained: none,
            size: 0,
            built_size,
            work: 0,
            ids,
            lineage,
        };
        empty.with_branch(kb, root, size, ids)
    }

    fn with_branch(&self, kb: &Kb, branch: Option<Branch>, size: usize, ids: u32) -> Self {
        let mut plan = Self { ids, gained: Arc::new(Options::none(kb)), ..self.clone() };
        if let Some(branch) = branch {
            plan.roots.push_back(Arc::new(branch));
            plan.size += size + 1;
            plan.gained = Arc::new(plan.options_of_last_root(kb));
            plan.whole = Arc::new(self.whole.plus(&plan.gained));
        }
        plan
    }

    /// The number of legal variants.
    pub fn count(&self) -> &BigUint {
        &self.whole.count
    }

    pub fn has_variant(&self) -> bool {
        !self.roots.is_empty()
    }

    /// The options when nothing is chosen.
    pub fn whole(&self) -> &Options {
        &self.whole
    }

    /// Options that cover at least the variants which the last update brought.
    pub(crate) fn gained(&self) -> &Options {
        &self.gained
    }

    /// The number of its branches.
    pub fn size(&self) -> usize {
        self.size
    }

    /// By what share weak updates have made it larger than it was built.
    pub fn growth(&self) -> f64 {
        (self.size as f64 / self.built_size as f64 - 1.0).max(0.0)
    }

    /// The same plan, with its present size as the one against which growth is measured.
    pub fn settled(&self) -> Self {
        Self { built_size: self.size.max(1), ..self.clone() }
    }

    /// Whether some legal variant agrees with the choices.
    pub fn fits(&self, choices: &Choices) -> bool {
        self.fold(0, Fitting::<true>(choices), |found, _| found.is_some())
    }
}

fn branches_below(branch: &Branch, is_seen: &mut [bool]) -> usize {
    let mut total = 0;
    for node in branch.parts.iter().map(|part| &part.0) {
        if !std::mem::replace(&mut is_seen[node.id as usize], true) {
            total += node
                .branches
                .iter()
                .map(|branch| 1 + branches_below(branch, is_seen))
                .sum::<usize>();
        }
    }
    total
}
