//! One version of a kb, as it is served. It never changes, so a query takes no lock.

mod answers;
mod pace;
mod quality;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use axum::body::Bytes;
use revisor_policies::{Figures, Trigger};
use revisor_rules::export::{Export, Format};
use revisor_rules::plan::{OverBudget, Plan, Planner};
use revisor_rules::quality::{Gold, Served, Verdicts};
use revisor_rules::{AttributeId, Delta, Fate, Fault, Kb, ValueSet};

pub use self::answers::USUAL_VARIANTS;
pub use self::pace::Pace;
use crate::api::{Held, VersionRecord};
use crate::model::{State, Version};

pub struct Snapshot {
    pub version: Version,
    pub kb: Kb,
    pub plan: Plan,
    /// If it has a gold standard.
    pub verdicts: Option<Verdicts>,
    pub weak: u64,
    pub strong: BTreeMap<Trigger, u64>,
    /// The versions so far that have renamed something.
    pub renaming: Vec<Version>,
    /// The values of all domains together.
    values: usize,
    /// What each held change would do to it, once somebody has asked.
    pub(super) previews: Mutex<BTreeMap<u64, Held>>,
    /// The whole program in each format, once somebody has asked for it.
    printed: [OnceLock<Result<Printed, Fault>>; 3],
}

#[derive(Clone)]
pub struct Printed {
    pub bytes: Bytes,
    pub etag: String,
}

impl Printed {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { etag: format!("\"{}\"", &blake3::hash(&bytes).to_hex()[..32]), bytes: bytes.into() }
    }
}

impl Snapshot {
    pub fn new(version: Version, state: State, planner: &mut Planner) -> Result<Self, OverBudget> {
        let plan = planner.compile(&state.kb)?;
        Ok(Self::judged(version, state, plan))
    }

    /// For a state that has been served before, which no budget may stop.
    pub fn of_accepted(version: Version, state: State, planner: &mut Planner) -> Self {
        let plan = planner.compile_accepted(&state.kb);
        Self::judged(version, state, plan)
    }

    fn judged(version: Version, State { kb, gold }: State, plan: Plan) -> Self {
        let verdicts = judge(gold, Served { kb: &kb, plan: &plan });
        Self::of(version, kb, plan, verdicts)
    }

    fn of(version: Version, kb: Kb, plan: Plan, verdicts: Option<Verdicts>) -> Self {
        Self {
            version,
            values: kb.questions().iter().map(|id| kb.attribute(*id).domain().weight()).sum(),
            kb,
            plan,
            verdicts,
            weak: 0,
            strong: BTreeMap::new(),
            renaming: Vec::new(),
            previews: Mutex::default(),
            printed: Default::default(),
        }
    }

    /// The next version, with the same counts of updates.
    pub fn followed_by(&self, kb: Kb, plan: Plan, verdicts: Option<Verdicts>) -> Self {
        let next = Self::of(self.version.next(), kb, plan, verdicts);
        Self {
            weak: self.weak,
            strong: self.strong.clone(),
            renaming: self.renaming.clone(),
            ..next
        }
    }

    /// Counts the update, weak or strong, that made this version.
    pub(super) fn count_update(&mut self, record: &VersionRecord) {
        if !record.renamed.is_empty() {
            self.renaming.push(record.version);
        }
        match record.trigger {
            Some(trigger) => *self.strong.entry(trigger).or_default() += 1,
            None => {
                self.weak +=
                    u64::from(record.tables.iter().any(|table| table.fate == Fate::Revised))
            }
        }
    }

    /// The verdicts of the version after it, which may bring another gold standard.
    pub(super) fn next_verdicts(
        &self,
        gold: Option<&Arc<Gold>>,
        delta: &Delta,
        next: Served,
    ) -> Option<Verdicts> {
        match gold {
            Some(gold) => judge(gold.clone(), next),
            None => self.verdicts.as_ref().map(|verdicts| verdicts.revised(delta, next)),
        }
    }

    /// For the attributes of both, the values that could be chosen `before` and no longer can.
    pub(super) fn lost_values<'a>(
        &'a self,
        before: &'a Self,
    ) -> impl Iterator<Item = (AttributeId, ValueSet)> {
        let shared = self.kb.questions().iter().copied().filter(|id| before.kb.is_asked(*id));
        let changed = shared
            .filter(|id| !before.plan.whole().values(*id).is_subset(self.plan.whole().values(*id)));
        changed
            .map(|id| (id, before.plan.whole().values(id).difference(self.plan.whole().values(id))))
    }

    pub fn served(&self) -> Served<'_> {
        Served { kb: &self.kb, plan: &self.plan }
    }

    pub fn state(&self) -> State {
        State { kb: self.kb.clone(), gold: self.gold() }
    }

    pub fn gold(&self) -> Arc<Gold> {
        self.verdicts.as_ref().map(Verdicts::gold).cloned().unwrap_or_default()
    }

    /// A kb without tables and constraints has been retired, or has only a schema so far.
    pub fn is_retired(&self) -> bool {
        self.kb.is_retired()
    }

    pub fn figures(&self) -> Figures {
        figures(&self.kb, &self.plan)
    }

    pub fn printed(&self, format: Format) -> Result<Printed, Fault> {
        let print = || Export::new(&self.kb, None)?.to_bytes(format).map(Printed::new);
        self.printed[format as usize].get_or_init(print).clone()
    }

    pub fn printed_already(&self, format: Format) -> Option<Printed> {
        self.printed[format as usize].get()?.clone().ok()
    }
}

fn judge(gold: Arc<Gold>, served: Served) -> Option<Verdicts> {
    (!gold.is_empty()).then(|| Verdicts::new(gold, served))
}

pub fn figures(kb: &Kb, plan: &Plan) -> Figures {
    let mut figures = Figures { plan_growth: plan.growth(), ..Figures::default() };
    for table in kb.tables() {
        let cost = kb.cost(table);
        figures.degradation = figures.degradation.max(cost.degradation);
        figures.exceptions = figures.exceptions.max(table.exceptions().len() as u64);
        figures.excess += (cost.current - cost.baseline).max(0.0);
    }
    figures
}
