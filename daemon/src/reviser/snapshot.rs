//! One version of a kb, as it is served. It never changes, so a query takes no lock.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use axum::body::Bytes;
use revisor_policies::{Figures, Trigger};
use revisor_rules::export::{Export, Format};
use revisor_rules::plan::{OverBudget, Plan, Planner};
use revisor_rules::quality::{Gold, Served, Verdicts};
use revisor_rules::{Fault, Kb};

use crate::api::Version;
use crate::store::State;

pub struct Snapshot {
    pub version: Version,
    pub kb: Kb,
    pub plan: Plan,
    /// If it has a gold standard.
    pub verdicts: Option<Verdicts>,
    pub weak: u64,
    pub strong: BTreeMap<Trigger, u64>,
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
    pub fn new(
        version: Version,
        State { kb, gold }: State,
        planner: &mut Planner,
    ) -> Result<Self, OverBudget> {
        let plan = planner.compile(&kb)?;
        let verdicts = judge(gold, Served { kb: &kb, plan: &plan });
        Ok(Self {
            version,
            kb,
            plan,
            verdicts,
            weak: 0,
            strong: BTreeMap::new(),
            printed: Default::default(),
        })
    }

    /// The next version, with the same counts of updates.
    pub fn followed_by(&self, kb: Kb, plan: Plan, verdicts: Option<Verdicts>) -> Self {
        let (version, strong) = (self.version.next(), self.strong.clone());
        Self { version, kb, plan, verdicts, weak: self.weak, strong, printed: Default::default() }
    }

    pub fn served(&self) -> Served<'_> {
        Served { kb: &self.kb, plan: &self.plan }
    }

    pub fn state(&self) -> State {
        State {
            kb: self.kb.clone(),
            gold: self.verdicts.as_ref().map(Verdicts::gold).cloned().unwrap_or_default(),
        }
    }

    /// A kb without tables has been retired, or has only a schema so far.
    pub fn is_retired(&self) -> bool {
        self.kb.tables().len() == 0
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

pub fn judge(gold: Arc<Gold>, served: Served) -> Option<Verdicts> {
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
