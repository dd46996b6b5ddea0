//! The commands. Each calls the daemon or the library, and prints the answer.

mod args;
mod ask;
mod change;
mod client;
mod connect;
mod demo;
mod export;
mod input;
mod print;
mod progress;
mod quality;
mod simulate;
mod store;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use revisor_rules::{Action, Rename};

use self::args::{Cli, Command, Common};
use self::client::Route;
use self::print::Show;
use crate::api::{
    Diff, DiffParams, HeldList, LogParams, NewValue, Overview, Problem, Rollback, Status, Versions,
};
use crate::config::Sources;
use crate::model::Version;
use crate::serve;

/// Whether the answer is "yes".
type Done = anyhow::Result<bool>;

pub fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let error = match run(command, &common) {
        Ok(is_yes) => return ExitCode::from(u8::from(!is_yes)),
        Err(error) => error,
    };
    let problem = error.downcast_ref::<Problem>();
    if let Some(problem) = problem.filter(|_| common.json) {
        _ = print::json(problem);
    }
    for line in format!("{error:#}").lines() {
        print::remark(format_args!("error: {line}"));
    }
    ExitCode::from(if problem.is_some_and(|problem| problem.code.is_refusal()) { 1 } else { 2 })
}

fn run(command: Command, common: &Common) -> Done {
    if !matches!(command, Command::Induce { .. } | Command::ScryerCheck { .. }) {
        crate::host::threads::size_shared_threads();
    }
    let client = || common.client();
    let act = |kb: &str, path: &str| {
        common.show(&print::Brief(client()?.call("POST", Route::of(kb, path), &[])?))
    };
    match command {
        Command::Demo { keep, listen } => demo::run(common, keep, listen),
        Command::Serve { sources, check } => {
            run_daemon(Sources { data: common.data.clone(), ..sources }, check)
        }
        Command::Induce { path, effort, factor, output, dialect } => {
            export::induce(common, &path, effort, factor, output, &dialect)
        }
        Command::Inspect { path, dialect } => common.show(&input::inspect(&path, &dialect)?),
        Command::Export { kb, version, output } => export::export(common, &kb, version, output),
        Command::Import { kb, dir, terms, dialect } => {
            change::import(common, &kb, &dir, &terms, &dialect)
        }
        Command::Add(examples) => change::examples(common, Action::Add, examples),
        Command::Withdraw(examples) => change::examples(common, Action::Withdraw, examples),
        Command::Replace(examples) => change::examples(common, Action::Replace, examples),
        Command::Forbid { kb, rows, table, terms, dialect } => {
            change::forbid(common, kb, &rows, table, terms, dialect)
        }
        Command::Apply { kb, dir, terms, dialect } => {
            change::apply(common, &kb, &dir, &terms, &dialect)
        }
        Command::AddValue { kb, new: (attribute, value), like, terms } => {
            terms.post(common, &kb, "add-value", &NewValue { attribute, value, like })
        }
        Command::Rename { kb, old, new, terms } => {
            let (attribute, value) =
                args::choice(&old).map_or((old, None), |(name, value)| (name, Some(value)));
            terms.post(common, &kb, "rename", &Rename { attribute, value, to: new })
        }
        Command::Revert { kb, version, terms } => {
            terms.post(common, &kb, "revert", &Rollback { version: Version(version) })
        }
        Command::Generalize { kb, cases, top, terms, dialect } => {
            change::generalize(common, &kb, cases.as_deref(), top, &terms, &dialect)
        }
        Command::Schema { kb, file, terms } => change::schema(common, &kb, file.as_deref(), &terms),
        Command::Constraints { kb, file, terms } => {
            change::constraints(common, &kb, file.as_deref(), &terms)
        }
        Command::Constrain { kb, name, formula, says, terms, .. } => {
            change::constrain(common, &kb, name, formula, says, &terms)
        }
        Command::Gold { kb, file, terms, dialect } => {
            change::gold(common, &kb, file.as_deref(), &terms, &dialect)
        }
        Command::Remove { kb, table, terms } => change::remove(common, &kb, table, &terms),
        Command::StrongUpdate { kb, cancel: true, .. } => common
            .show(&print::Brief(client()?.call("DELETE", Route::of(&kb, "strong-update"), &[])?)),
        Command::StrongUpdate { kb, no_wait, effort, .. } => {
            change::strong_update(common, &kb, !no_wait, effort)
        }
        Command::Held { kb } => common.show(&client()?.get::<HeldList>(Route::of(&kb, "held"))?),
        Command::Approve { kb, id, if_version } => change::approve(common, &kb, id, if_version),
        Command::Reject { kb, id } => act(&kb, &format!("held/{id}/reject")),
        Command::Pause { kb } => act(&kb, "pause"),
        Command::Resume { kb } => act(&kb, "resume"),
        Command::Rollback { kb, version, terms } => {
            change::rollback(common, &kb, Version(version), &terms)
        }
        Command::Status { kb: None } => {
            common.show(&client()?.get::<Overview>(Route::root("kbs"))?)
        }
        Command::Status { kb: Some(kb) } => {
            common.show(&client()?.get::<Status>(Route::of(&kb, ""))?)
        }
        Command::Log { kb, limit, before } => common.show(&client()?.get::<Versions>(
            Route::of(&kb, "versions").with(&LogParams { before, limit: Some(limit) }),
        )?),
        Command::Diff { kb, from, to, held } => {
            common.show(&client()?.get::<Diff>(Route::of(&kb, "diff").with(&DiffParams {
                from,
                to,
                held,
            }))?)
        }
        Command::Origin(question) => ask::origin(common, &question),
        Command::Check { question, file, dialect } => {
            ask::check(common, &question, file.as_deref(), &dialect)
        }
        Command::Options { question, alternatives, attributes } => {
            ask::options(common, &question, attributes, alternatives)
        }
        Command::Explain { question, keep } => ask::explain(common, &question, &keep),
        Command::Complete(question) => ask::complete(common, &question),
        Command::Variants { question, limit } => ask::variants(common, &question, limit),
        Command::Query { kb, goal, limit } => ask::query(common, &kb, &goal, limit),
        Command::Evaluate(args) => quality::evaluate(common, &args),
        Command::Lint { subject, allow } => quality::lint(common, &subject, &allow),
        Command::Review { subject, table, limit, out } => {
            quality::review(common, &subject, table, limit, out.as_deref())
        }
        Command::Simulate(args) => simulate::run(common, &args),
        Command::Backup { file } => store::backup(common, &file),
        Command::Restore { file } => store::restore(common, &file),
        Command::Verify { backup } => store::verify(common, backup.as_deref()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "revisor", &mut script);
            print::bytes(&script)
        }
        Command::ScryerCheck { parent, memory } => {
            let checked = crate::prolog::child(parent, memory);
            if let Err(error) = &checked {
                // The daemon quotes this in its status, where a second "error:" would only be noise.
                print::remark(format_args!("{error:#}"));
            }
            Ok(checked.is_ok())
        }
    }
}

fn run_daemon(sources: Sources, only_check: bool) -> Done {
    let config = serve::check(&sources)?;
    if only_check {
        return print::bytes(b"The configuration and the policies are valid.\n");
    }
    crate::telemetry::logging::start(&config.log)?;
    let runtime = crate::host::threads::runtime()?;
    let served = runtime.block_on(async {
        let mut daemon = serve::Daemon::start(sources, config).await?;
        daemon.signalled().await;
        daemon.stop().await;
        Ok(true)
    });
    runtime.shutdown_background();
    served
}

impl Common {
    fn show(&self, answer: &impl Show) -> Done {
        if self.json {
            print::json(answer)?;
        } else {
            let mut text = String::new();
            answer.show(&mut text)?;
            print::bytes(text.as_bytes())?;
        }
        Ok(answer.is_yes())
    }
}
