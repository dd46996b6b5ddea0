//! The plan: one decision graph of the whole product, which answers a configurator exactly.

mod admitted;
mod compare;
mod compile;
mod conjoin;
mod count;
mod explain;
mod first;
mod fold;
mod graph;
mod inquiry;
mod lister;
mod network;
mod options;
mod outline;
mod planner;
mod prover;

mod relax;
mod repair;
mod segment;
mod usage;
mod variants;
mod witness;
mod workspace;

use std::sync::Arc;

use num_bigint::BigUint;

use self::admitted::Admitted;
pub use self::compile::OverBudget;
use self::fold::{Fitting, Wish};
use self::graph::Branch;
pub(crate) use self::inquiry::Implication;
pub use self::options::Options;
pub use self::planner::{Allowance, Planner, Trial};
pub(crate) use self::relax::Relaxer;
pub(crate) use self::usage::{Probe, Selection};
pub use self::variants::Walk;
pub(crate) use self::witness::Witness;
use crate::{Choices, Kb, TableChange};

/// Ask it with the kb that it was made for. A clone shares the whole graph.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The compiled product, then one branch for each weak update. No two share a variant.
    roots: imbl::Vector<Arc<Branch>>,
    /// The options of those alone.
    regular: Arc<Options>,
    admitted: Admitted,
    whole: Arc<Options>,
    gained: Arc<Options>,
    /// The branches at and below the roots.
    branches: usize,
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

    fn new(kb: &Kb, roots: impl IntoIterator<Item = Branch>, ids: u32, lineage: Arc<()>) -> Self {
        // A product without attributes has nothing to sell.
        let tops = roots.into_iter().filter(|_| !kb.questions().is_empty()).collect();
        let none = Arc::new(Options::none(kb));
        let roots = imbl::Vector::new();

        let empty = Self {
            roots,
            regular: none.clone(),
            admitted: Admitted::default(),
            whole: none.clone(),
            gained: none,
            branches: 0,
            built_size: 0,
            work: 0,
            ids,
            lineage,
        };
        empty.with_branches(kb, tops, None, ids).settled()
    }

    /// `new` is the number of the branches below them that the plan does not have yet, if it has some.
    fn with_branches(&self, kb: &Kb, branches: Vec<Branch>, new: Option<usize>, ids: u32) -> Self {
        let mut plan = Self { ids, gained: Arc::new(Options::none(kb)), ..self.clone() };
        if !branches.is_empty() {
            let (gained, all) = plan.options_of(kb, &branches);
            plan.gained = Arc::new(gained);
            plan.branches += new.map_or(all, |new| new + branches.len());
            plan.roots.extend(branches.into_iter().map(Arc::new));
            plan.regular = if self.roots.is_empty() {
                plan.gained.clone()
            } else {
                Arc::new(self.regular.plus(&plan.gained))
            };
            let has_admitted = !Arc::ptr_eq(&self.whole, &self.regular);
            plan.whole = if has_admitted {
                Arc::new(self.whole.plus(&plan.gained))
            } else {
                plan.regular.clone()
            };
        }
        plan
    }

    /// With these in place of its admitted variants.
    fn with_admitted(self, kb: &Kb, admitted: Admitted) -> Self {
        let (mut own, _) = self.options_of(kb, &admitted.branches);
        admitted.segments().for_each(|segment| own.add(segment));
        let whole = Arc::new(self.regular.plus(&own));
        Self { admitted, whole, gained: Arc::new(self.gained.plus(&own)), ..self }
    }

    /// With the admitted variants of `kb`, to which `change` has led from those of `before`.
    fn following_admitted(self, before: &Self, kb: &Kb, change: Option<&TableChange>) -> Self {
        let Some(change) = change else {
            let is_plain = before.admitted.listed() + before.admitted.branches.len() == 0;
            return if is_plain { self } else { self.with_admitted(kb, before.admitted.clone()) };
        };
        match change.shift().filter(|shift| shift.lost.is_empty() && shift.gained.rules.is_empty())
        {
            Some(shift) => self.with_admitted(
                kb,
                before.admitted.clone().with(&change.columns, &shift.gained.rows),
            ),
            None => self.with_admitted(kb, Admitted::of(kb.admitted())),
        }
    }

    /// `None` if they are too many to list.
    pub(crate) fn admitted_variants<'a>(
        &'a self,
        kb: &'a Kb,
    ) -> Option<impl Iterator<Item = Choices>> {
        self.admitted.branches.is_empty().then(|| self.admitted.variants(kb))
    }

    /// The plan of what the restrictions allow.
    pub(crate) fn without_exceptions(&self) -> Self {
        Self { admitted: Admitted::default(), whole: self.regular.clone(), ..self.clone() }
    }

    /// The branches at the root, but for those of the admitted variants that are listed.
    fn tops(&self) -> impl Iterator<Item = &Branch> + Clone {
        self.roots.iter().map(Arc::as_ref).chain(self.admitted.branches.iter())
    }

    /// The number of legal variants.
    pub fn count(&self) -> &BigUint {
        &self.whole.count
    }

    pub fn has_variant(&self) -> bool {
        self.count().bits() > 0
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
        self.branches + self.admitted.branches.len() + self.admitted.listed()
    }

    /// About how many looks at a branch one query takes at worst.
    pub fn steps(&self) -> usize {
        self.size() - self.admitted.listed() + self.admitted.listed() / 16
    }

    /// By what share weak updates have made it larger than it was built.
    pub fn growth(&self) -> f64 {
        (self.size() as f64 / self.built_size as f64 - 1.0).max(0.0)
    }

    /// The same plan, with its present size as the one against which growth is measured.
    pub fn settled(&self) -> Self {
        Self { built_size: self.size().max(1), ..self.clone() }
    }

    /// Whether some legal variant agrees with the choices.
    pub fn fits(&self, choices: &Choices) -> bool {
        self.fold(self.tops(), Fitting::<true>(Wish::of(choices)), |found, _| found.is_some())
            || self.admitted.agreeing(choices).next().is_some()
    }
}
