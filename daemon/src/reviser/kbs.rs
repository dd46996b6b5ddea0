//! The kbs of a daemon, by name. One is created by its first change that succeeds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use arc_swap::ArcSwap;
use foldhash::HashMap;
use rayon::prelude::*;
use revisor_rules::quote::quoted;
use revisor_rules::spelling::{self, fold};
use revisor_rules::{Fault, Faults};
use tokio::runtime::Handle;

use super::kb::Reviser;
use super::services::Services;
use super::write::Request;
use crate::api::{Code, Dialect, Outcome, Overview, Problem, Source};
use crate::host::sync::Unpoisoned;
use crate::intake::Reader;
use crate::model::{Change, Name, Version};
use crate::store::StoreError;
use crate::store::format::Head;

const NEW_KB_HINT: &str = "move the file there or, if the name is right, make the kb with `revisor add` or `revisor import`";

pub struct Kbs {
    pub services: Arc<Services>,
    runtime: Handle,
    live: ArcSwap<HashMap<Name, Arc<Reviser>>>,
    /// Those whose first change is under way, by folded name.
    pending: Mutex<HashMap<String, Weak<Reviser>>>,
    /// Those that could not be loaded, by folded name. It is set when loading ends.
    damaged: OnceLock<BTreeMap<String, Problem>>,
}

impl Kbs {
    pub fn new(services: Services, runtime: Handle) -> Self {
        Self {
            services: Arc::new(services),
            runtime,
            live: ArcSwap::default(),
            pending: Mutex::default(),
            damaged: OnceLock::new(),
        }
    }

    /// One kb's damage leaves the others serving.
    pub fn load(&self) -> Result<(), Problem> {
        let heads = self.services.store.heads()?;
        let damaged = heads.into_par_iter().filter_map(|(name, head)| {
            let problem = self.load_one(&name, head).err()?;
            tracing::error!(kb = name, error = problem.detail, "the kb cannot be served");
            Some((fold(&name), problem))
        });
        _ = self.damaged.set(damaged.collect());
        Ok(())
    }

    fn load_one(&self, name: &str, head: Result<Head, StoreError>) -> Result<(), Problem> {
        let reviser = Reviser::load(self.services.clone(), Name::new(name)?, &head?)?;
        self.admit(&Arc::new(reviser));
        Ok(())
    }

    /// By name.
    pub fn all(&self) -> Vec<Arc<Reviser>> {
        let mut all: Vec<_> = self.live.load().values().cloned().collect();
        all.sort_by(|a, b| a.read.name.cmp(&b.read.name));
        all
    }

    pub fn damage(&self) -> Result<&BTreeMap<String, Problem>, Problem> {
        self.damaged
            .get()
            .ok_or_else(|| Code::NotReady.because("the daemon is still loading its store"))
    }

    pub fn overview(&self) -> Result<Overview, Problem> {
        Ok(Overview {
            damaged: self.damage()?.values().map(Problem::to_string).collect(),
            kbs: self.all().iter().map(|reviser| reviser.status()).collect(),
            store_error: self.services.store.trouble(),
        })
    }

    /// In any letter case.
    pub fn get(&self, name: &str) -> Result<Arc<Reviser>, Problem> {
        let live = self.live.load();
        if let Some(reviser) = live.get(name) {
            return Ok(reviser.clone());
        }
        let folded = fold(&spelling::tidy(name));
        if let Some(problem) = self.damage()?.get(&folded) {
            return Err(problem.clone());
        }
        live.values().find(|reviser| fold(&reviser.read.name) == folded).cloned().ok_or_else(|| {
            let fault = Fault::new(format!("there is no kb {}", quoted(name)));
            Code::UnknownKb.because(fault.did_you_mean(self.nearest(name).as_deref()))
        })
    }

    fn nearest(&self, name: &str) -> Option<String> {
        spelling::nearest(name, self.live.load().keys().map(|name| &**name)).map(str::to_owned)
    }

    /// The way in for everything that arrives as a file. `read` turns it into a change.
    pub fn submit(
        &self,
        name: &Name,
        dialect: &Dialect,
        mut request: Request,
        read: impl FnOnce(Reader) -> Result<Change, Faults>,
    ) -> Result<Outcome, Problem> {
        let reviser = self.get_or_create(name)?;
        let is_new = reviser.read.snapshot().version == Version(0);
        let nearest =
            is_new.then(|| self.nearest(name)).flatten().filter(|other| **other != **name);
        let slip = nearest
            .map(|other| format!("{} is a new kb; did you mean {}?", quoted(name), quoted(&other)));
        let change = match slip {
            // Nobody reads a receipt in the inbox, so a note would not be enough.
            Some(slip) if request.origin.source == Source::Inbox => {
                Err(Fault::new(slip).hint(NEW_KB_HINT).into())
            }
            _ => {
                request.note = slip;
                let limits = &self.services.config.limits;
                read(Reader::new(dialect, limits, &reviser.read.snapshot().kb))
            }
        };
        let outcome = change
            .map_err(Problem::from)
            .and_then(|change| reviser.writer().submit(change, &request));
        match &outcome {
            Ok(_)
                if reviser.read.snapshot().version > Version(0)
                    || reviser.read.held_count() > 0 =>
            {
                self.admit(&reviser)
            }
            Err(problem)
                if (problem.code.is_refusal() || problem.code == Code::CheckFailed)
                    && !request.caution.dry_run =>
            {
                reviser.note_rejection(&request.origin, problem);
                // A name that is no kb must not make a series, or typos would grow the metrics.
                let label = if is_new { "" } else { &*reviser.read.name };
                crate::telemetry::rejection(label, request.origin.source);
                tracing::warn!(kb = %name, source = %request.origin.source, file = request.origin.file, error = problem.detail, "change rejected");
            }
            _ => {}
        }
        outcome
    }

    fn get_or_create(&self, name: &Name) -> Result<Arc<Reviser>, Problem> {
        let mut pending = self.pending.lock().unpoisoned();
        match self.get(name) {
            Err(problem) if problem.code == Code::UnknownKb => {}
            found => return found,
        }
        pending.retain(|_, reviser| reviser.strong_count() > 0);
        if let Some(reviser) = pending.get(&fold(name)).and_then(Weak::upgrade) {
            return Ok(reviser);
        }
        if !name.starts_with(char::is_alphanumeric) {
            return Err(Code::BadRequest.because(format!("{} cannot name a kb", quoted(name))));
        }
        let most = self.services.config.limits.kbs;
        if self.live.load().len() + pending.len() >= most {
            return Err(Code::TooLarge.because(format!("the daemon holds its limit of {most} kbs")));
        }
        let reviser =
            Arc::new(Reviser::load(self.services.clone(), name.clone(), &Head::default())?);
        pending.insert(fold(name), Arc::downgrade(&reviser));
        Ok(reviser)
    }

    fn admit(&self, reviser: &Arc<Reviser>) {
        let mut pending = self.pending.lock().unpoisoned();
        if !self.live.load().contains_key(&reviser.read.name) {
            let mut live = HashMap::clone(&self.live.load());
            live.insert(reviser.read.name.clone(), reviser.clone());
            self.live.store(Arc::new(live));
            pending.remove(&fold(&reviser.read.name));
            crate::telemetry::introduce(&reviser.read.name);
            reviser.start(&self.runtime);
        }
    }
}
