//! The real daemon on a scratch folder, fed through its inbox, with a line for each version.

mod range;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use revisor_rules::quality::Gold;

use super::args::Common;
use super::{Done, print};
use crate::api::{Cause, Origin, Source, TableFigures, VersionRecord};
use crate::config::{Config, Sources};
use crate::intake::bundle::Bundle;
use crate::model::{Change, Version};
use crate::reviser::Kbs;
use crate::serve::Daemon;

const KB: &str = "transmitters";
/// The default policy, made patient enough for a few launches to pile up, and quicker on the clock.
const POLICY: &str = "degradation = 1.0\nnew_value = true\nquiet = \"500ms\"\n";
const PACE: Duration = Duration::from_millis(700);

pub fn run(common: &Common, keep: bool, listen: Option<String>) -> Done {
    // It never touches a folder that was not made for it, whatever `REVISOR_DATA` says.
    let scratch = tempfile::Builder::new().prefix("revisor-demo-").tempdir()?;
    let policy = scratch.path().join("policy.toml");
    std::fs::write(&policy, POLICY)?;
    let mut config = Config {
        data: scratch.path().into(),
        policy: policy.to_string_lossy().into_owned(),
        ..Config::default()
    };
    match listen {
        Some(address) => {
            config.listen = address.parse().context("--listen is not an address and a port")?
        }
        None if std::net::TcpListener::bind(config.listen).is_err() => config.listen.set_port(0),
        None => {}
    }
    let sources = Sources { policy: Some(config.policy.clone()), ..Sources::default() };
    let runtime = crate::host::threads::runtime()?;
    let shown = runtime.block_on(async {
        let mut daemon = Daemon::start(sources, config).await?;
        let kbs = daemon.kbs.clone();
let url = daemon.address.url.clone();
        let show = async {
            Demo { kbs: &kbs, shown: Version(0), tables: BTreeMap::new(), is_json: common.json }.play(&url).await?;
            if keep {
                print::remark(format_args!("\nThe daemon goes on until Ctrl-C. Open {url}/ or try:\n  revisor options {KB} band=III power=10kW --data {}", scratch.path().display()));
                std::future::pending::<()>().await;
            }
            Ok(true)
        };
        let shown = tokio::select! {
            shown = show => shown,
            () = daemon.signalled() => Ok(true),
        };
        daemon.stop().await;
        shown
    });
    runtime.shutdown_background();
    shown
}

struct Demo<'k> {
    kbs: &'k Kbs,
    shown: Version,
    /// Of each table, at that version.
    tables: BTreeMap<Arc<str>, TableFigures>,
    is_json: bool,
}

impl Demo<'_> {
    fn say(&self, line: std::fmt::Arguments) -> std::io::Result<()> {
        if self.is_json { Ok(()) } else { print::piece(format!("{line}\n").as_bytes()).map(drop) }
    }

    async fn play(mut self, url: &str) -> anyhow::Result<()> {
        self.say(format_args!(
            "A daemon runs at {url}/ on a made-up range of TV transmitters, in three tables."
        ))?;
        self.say(format_args!("New rows and sold variants drop into its inbox and are served at once, as exceptions. Its policy"))?;
        self.say(format_args!("induces the rules afresh when a table costs twice its baseline, or when a new value has come.\n"))?;
        self.say(format_args!("version  {:34}  variants  rules  exceptions   cost", "event"))?;
        let range = ("range", format!("{}\n{}", range::HEADER, range::START));
        let tables =
            range::OTHERS.map(|(name, text)| (name, text.to_owned())).into_iter().chain([range]);
        let files = tables.map(|(name, text)| (format!("{name}/start.csv"), text.into_bytes()));
        self.drop_file("product.zip", &Bundle(files.collect()).to_zip()?).await?;
        let launches = range::LAUNCHES.map(|(name, cluster)| (name, "", cluster));
        let sales = range::SOLD.map(|(name, cluster)| (name, ",filter,remote", cluster));
        for (name, more, cluster) in launches.into_iter().chain(sales) {
            let text = format!("{}{more}\n{}\n", range::HEADER, range::one_by_one(cluster));
            self.drop_file(&format!("{name}.csv"), text.as_bytes()).await?;
        }
        self.generalize().await?;
        let reviser = self.kbs.get(KB)?;
        reviser.scheduler.force(Source::Cli, None).await?;
        self.catch_up()?;
        self.say(format_args!("\n`revisor demo --keep` leaves the daemon running, so that its console can be explored."))?;
        Ok(())
    }

    async fn drop_file(&mut self, name: &str, content: &[u8]) -> anyhow::Result<()> {
        let folder = self.kbs.services.config.inbox_path().join(KB);
        std::fs::create_dir_all(&folder)?;
        crate::host::files::replace(&folder.join(name), 0o644, |file| file.write_all(content))?;
        tokio::time::timeout(Duration::from_secs(120), self.follow())
            .await
            .context("the daemon did not take the file")?
    }

    /// Takes the one row that explains most of the sold variants, as an engineer might.
    async fn generalize(&mut self) -> anyhow::Result<()> {
        let reviser = self.kbs.get(KB)?;
        let (found, steps) = reviser.read.snapshot().generalize(
            &Gold::default(),
            1,
            self.kbs.services.config.limits.kb,
        )?;
        let Some(best) = found.rows.first() else { return Ok(()) };
        self.say(format_args!(
        "\nThe row {} of `{}` explains {} of the {} exceptions that were sold, and brings {} other variants.\n",
        print::pairs(&best.row), best.table, best.explains, found.exceptions, best.gained
    ))?;
        reviser.writer().submit(Change::Generalize(steps), &Origin::from(Source::Cli).into())?;
        self.follow().await
    }

    /// Shows the version that a file makes, and the strong update that may follow it.
    async fn follow(&mut self) -> anyhow::Result<()> {
        let known = self.shown;
        loop {
            self.catch_up()?;
            let status = self.kbs.get(KB).ok().map(|reviser| reviser.status());
            if let Some(failure) = status.as_ref().and_then(|status| status.failure.as_ref()) {
                anyhow::bail!("{}", failure.detail);
            }
            let is_due = |status: &crate::api::Status| {
                status.policy.triggers.iter().any(|trigger| trigger.now >= trigger.threshold)
            };
            if status.is_some_and(|status| {
                status.version > known && status.version == self.shown && !is_due(&status)
            }) {
                tokio::time::sleep(PACE).await;
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    fn catch_up(&mut self) -> anyhow::Result<()> {
        let Ok(reviser) = self.kbs.get(KB) else { return Ok(()) };
        let history = reviser.read.history();
        let last = history.latest.version;
        let unseen = history.versions(last, (last.0 - self.shown.0) as usize);
        for record in unseen.collect::<Result<Vec<_>, _>>()?.iter().rev() {
            self.line(record)?;
        }
        self.shown = last;
        Ok(())
    }

    fn line(&mut self, record: &VersionRecord) -> anyhow::Result<()> {
        if self.is_json {
            return print::bytes((serde_json::to_string(record)? + "\n").as_bytes()).map(drop);
        }
        let file = record.origin.file.as_deref().unwrap_or_default();
        let event = match record.trigger {
            Some(trigger) => format!("STRONG update, by {trigger}"),
            None if record.version.0 == 1 => format!("first rules from {file}"),
            None if record.cause == Cause::Generalize => "weak update, generalized".to_owned(),
            None => format!("weak update, {file}"),
        };
        for table in &record.tables {
            match &table.after {
                Some(figures) => self.tables.insert(table.name.clone(), figures.clone()),
                None => self.tables.remove(&table.name),
            };
        }
        let rules: usize = self.tables.values().map(|table| table.rules).sum();
        let exceptions: usize = self.tables.values().map(|table| table.exceptions).sum();
        let cost: f64 = self.tables.values().map(|table| table.cost).sum();
        let bar = "#".repeat((cost / 2.0) as usize);
        Ok(self.say(format_args!(
            "{:>7}  {event:34}  {:>8}  {rules:>5}  {exceptions:>10}  {cost:5.1}  {bar}",
            record.version.0, record.variants
        ))?)
    }
}
