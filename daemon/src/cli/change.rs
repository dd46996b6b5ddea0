//! The commands that change a kb.

use std::path::Path;
use std::time::Duration;

use revisor_rules::Action;
use revisor_rules::induce::Effort;
use serde::{Deserialize, Serialize};

use super::Done;
use super::args::{Caution, Common, Examples};
use super::client::Route;
use super::print::{self, Show};
use crate::api::{
    ChangeParams, Evaluation, LogParams, Outcome, Stage, Status, StrongParams, Versions,
};
use crate::config::Limits;
use crate::intake::Dialect;
use crate::intake::folder::{Folder, read_file};
use crate::name::Name;

/// A file is sent as it is, and the daemon's own limits decide.
pub fn sending_limits() -> Limits {
    Limits { file: bytesize::ByteSize::gib(4), ..Limits::default() }
}

/// A file's name and content. `-` is the standard input.
pub fn upload(path: &Path) -> std::io::Result<(Option<String>, Vec<u8>)> {
    let is_piped = path == Path::new("-");
    let (name, bytes) =
        read_file(if is_piped { Path::new("/dev/stdin") } else { path }, &sending_limits())?;
    Ok(((!is_piped).then_some(name), bytes))
}

impl Caution {
    fn params(&self, file: Option<String>) -> ChangeParams {
        ChangeParams { dry_run: self.dry_run, force: self.force, file, ..ChangeParams::default() }
    }
}

fn send(common: &Common, method: &str, route: Route, body: &[u8]) -> Done {
    common.show(&common.client()?.call::<Outcome>(method, route, body)?)
}

pub fn examples(
    common: &Common,
    action: Action,
    Examples { kb, file, table, caution, dialect }: Examples,
) -> Done {
    let (name, bytes) = upload(&file)?;
    let params = ChangeParams { table, action: Some(action), ..caution.params(name) };
    send(common, "POST", Route::of(&kb, "examples").with(&params).with(&dialect), &bytes)
}

pub fn import(common: &Common, kb: &str, dir: &Path, caution: &Caution, dialect: &Dialect) -> Done {
    let zip = Folder::open(dir, &sending_limits())?.to_zip()?;
    let name = dir.canonicalize()?.file_name().map(|name| name.to_string_lossy().into_owned());
    send(common, "POST", Route::of(kb, "import").with(&caution.params(name)).with(dialect), &zip)
}

pub fn schema(common: &Common, kb: &str, file: Option<&Path>, caution: &Caution) -> Done {
    let Some((name, bytes)) = file.map(upload).transpose()? else {
        return print::bytes(&common.client()?.bytes("GET", Route::of(kb, "schema"), &[])?);
    };
    send(common, "PUT", Route::of(kb, "schema").with(&caution.params(name)), &bytes)
}

pub fn remove(common: &Common, kb: &str, table: Option<Name>, caution: &Caution) -> Done {
    send(
        common,
        "DELETE",
        Route::of(kb, "").with(&ChangeParams { table, ..caution.params(None) }),
        &[],
    )
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum GoldAnswer {
    Scored(Box<Evaluation>),
    Other(Outcome),
}

pub fn gold(common: &Common, kb: &str, file: &Path, dialect: &Dialect) -> Done {
    let (file, bytes) = upload(file)?;
    let route =
        Route::of(kb, "gold").with(&ChangeParams { file, ..ChangeParams::default() }).with(dialect);
    // The standard is stored whether or not the kb meets it.
    match common.client()?.call("PUT", route, &bytes)? {
        GoldAnswer::Scored(mut evaluation) => {
            evaluation.report.wrong.truncate(if common.json { usize::MAX } else { 20 });
            common.show(&*evaluation).map(|_| true)
        }
        GoldAnswer::Other(outcome) => common.show(&outcome),
    }
}

pub fn strong_update(common: &Common, kb: &str, wait: bool, effort: Option<Effort>) -> Done {
    let client = common.client()?;
    let route = Route::of(kb, "strong-update").with(&StrongParams { wait: Some(wait), effort });
    let progress = || {
        let running = client.get::<Status>(Route::of(kb, "")).ok()?.running?;
        let stage = match running.stage {
            Stage::Inducing => "inducing",
            Stage::Checking => "checking in Scryer",
            Stage::Compiling => "compiling the plan",
        };
        Some((stage, running.progress))
    };
    let status: Status = with_progress(|| client.call("POST", route, &[]), progress)?;
    if wait && !common.json {
        let params = LogParams { before: Some(status.version.0 + 1), limit: Some(1) };
        let mut text = String::new();
        let last: Versions = client.get(Route::of(kb, "versions").with(&params))?;
        last.versions
            .iter()
            .filter(|record| record.trigger.is_some())
            .try_for_each(|record| record.show(&mut text))?;
        print::bytes(text.as_bytes())?;
    }
    common.show(&print::Brief(status))
}

/// Runs `work`, and meanwhile shows its progress if somebody is watching the terminal.
pub fn with_progress<T>(
    work: impl FnOnce() -> T,
    progress: impl Fn() -> Option<(&'static str, f64)> + Send,
) -> T {
    if !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        return work();
    }
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style =
                indicatif::ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed} {msg}")
                    .expect("it is valid");
            let bar = indicatif::ProgressBar::new(1000).with_style(style);
            while is_done.recv_timeout(Duration::from_millis(100))
                == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                let (stage, share) = progress().unwrap_or(("waiting", 0.0));
                bar.set_message(stage);
                bar.set_position((share * 1000.0) as u64);
            }
            bar.finish_and_clear();
        });
        (work(), done).0
    })
}
