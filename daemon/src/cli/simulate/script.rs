//! The changes to replay: from a kb's log, a folder of files, or a table cut into batches.

use std::path::Path;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::quote::quoted;
use revisor_rules::spelling::{alike, natural_order};
use revisor_rules::{Action, Draft, Kb, Sheet};

use crate::api::{LogParams, Problem};
use crate::cli::args::{Common, SimulateArgs};
use crate::cli::client::Route;
use crate::config::{Limits, Sources};
use crate::intake::{Reader, is_scratch_file, is_table_file, read_file};
use crate::store::format::{ChangeEntry, Content};

/// The work grows with the square of this.
const MOST_STEPS: usize = 1000;
/// A Monday morning, for histories that have no times of their own.
const START: Timestamp = Timestamp::constant(1_799_049_600, 0);

/// The edits of each step, with its time. The first step makes the kb that is there at the start.
pub type Script = Vec<(Timestamp, Content)>;

pub fn read(common: &Common, args: &SimulateArgs) -> anyhow::Result<Script> {
    let script = match args.subject.path(common) {
        None => from_log(common, args)?,
        Some(path) => {
            let limits = Sources::limits()?;
            let sheets = if path.is_dir() {
                files(path, args, &limits)?
            } else {
                batches(path, args, &limits)?
            };
            ensure!(
                sheets.len() <= MOST_STEPS,
                "it has {} steps, and the limit is {MOST_STEPS}; use larger batches",
                sheets.len()
            );
            from_sheets(sheets, args, &limits)?
        }
    };
    ensure!(
        script.len() > 1,
        "there is no change to replay after the first rows; a file needs more rows, or a smaller `--batch`"
    );
    Ok(script)
}

/// The last `--steps` changes of rows. All earlier ones make up the first step.
fn from_log(common: &Common, args: &SimulateArgs) -> anyhow::Result<Script> {
    let client = common.client()?;
    // The strong updates that did take place are left out, since the policies choose their own.
    let mut entries: Vec<ChangeEntry> = Vec::new();
    while entries.last().is_none_or(|oldest| oldest.record.version.0 > 1) {
        let params =
            LogParams { before: entries.last().map(|oldest| oldest.record.version.0), limit: None };
        entries.extend(
            client.get::<Vec<ChangeEntry>>(Route::of(&args.subject.kb, "log").with(&params))?,
        );
    }
    let changes = entries.into_iter().rev().filter(|entry| !entry.content.edits.is_empty());
    let mut steps: Script =
        changes.map(|entry| (entry.record.time, Content::of_edits(entry.content.edits))).collect();
    let first = steps.len().saturating_sub(args.steps.min(MOST_STEPS)).max(1).min(steps.len());
    let later = steps.split_off(first);
    let start = steps.into_iter().reduce(|(_, mut content), (time, more)| {
        content.edits.extend(more.edits);
        (time, content)
    });
    Ok(start.into_iter().chain(later).collect())
}

fn sheet(path: &Path, args: &SimulateArgs, limits: &Limits) -> anyhow::Result<Sheet> {
    let (name, bytes) = read_file(path, limits)?;
    Ok(Reader::new(&args.subject.dialect, limits, &Kb::default())
        .read(Some(&name), &bytes)
        .map_err(Problem::from)?)
}

/// In the order of their names, and with the actions that those have in the inbox.
fn files(
    folder: &Path,
    args: &SimulateArgs,
    limits: &Limits,
) -> anyhow::Result<Vec<(Action, Sheet)>> {
    let mut names: Vec<String> = std::fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.retain(|name| {
        is_table_file(name) && !is_scratch_file(name) && !name.ends_with(".receipt.json")
    });
    names.sort_by(|a, b| natural_order(a, b));
    let read = |name: &String| {
        let action = crate::intake::intent::action(name).map_err(|fault| {
            Problem::from(revisor_rules::Faults::from(fault).in_file(Some(name)))
        })?;
        Ok((action, sheet(&folder.join(name), args, limits)?))
    };
    names.iter().map(read).collect()
}

fn batches(
    path: &Path,
    args: &SimulateArgs,
    limits: &Limits,
) -> anyhow::Result<Vec<(Action, Sheet)>> {
    let whole = sheet(path, args, limits)?;
    let mut rows: Vec<(u32, &[u32])> = whole.rows().collect();
    if let Some(seed) = args.shuffle {
        fastrand::Rng::with_seed(seed).shuffle(&mut rows);
    }
    let groups: Vec<&[(u32, &[u32])]> = match &args.by {
        Some(name) => {
            let column = whole.columns.iter().position(|column| alike(&column.name, name));
            let column =
                column.with_context(|| format!("the table has no column {}", quoted(name)))?;
            let text = |cells: &[u32]| whole.columns[column].texts[cells[column] as usize].trim();
            rows.sort_by(|a, b| natural_order(text(a.1), text(b.1)));
            rows.chunk_by(|a, b| text(a.1) == text(b.1)).collect()
        }
        None => {
            let batch = args.batch.max(1);
            let (first, later) = rows.split_at(
                rows.len()
                    .saturating_sub(args.steps.saturating_mul(batch))
                    .max(batch.min(rows.len())),
            );
            [first].into_iter().chain(later.chunks(batch)).collect()
        }
    };
    let part = |group: &[(u32, &[u32])]| {
        let mut part = Sheet {
            file: whole.file.clone(),
            ..Sheet::new(whole.columns.iter().map(|column| &column.name))
        };
        for (number, cells) in group {
            part.push(
                *number,
                whole
                    .columns
                    .iter()
                    .zip(*cells)
                    .map(|(column, text)| column.texts[*text as usize].as_bytes()),
            );
        }
        (Action::Add, part)
    };
    Ok(groups.into_iter().map(part).collect())
}

fn from_sheets(
    sheets: Vec<(Action, Sheet)>,
    args: &SimulateArgs,
    limits: &Limits,
) -> anyhow::Result<Script> {
    let mut kb = Kb::default();
    let mut script = Script::new();
    let mut time = START;
    for (action, sheet) in sheets {
        let draft =
            Draft::new(&kb, limits.kb).change(None, action, sheet).map_err(Problem::from)?;
        let revision = draft.finish(Effort::Default.into(), &Watch::default())?;
        if !revision.edits.is_empty() {
            script.push((time, Content::of_edits(revision.edits)));
        }
        kb = revision.kb.compacted();
        time = time.checked_add(args.every).context("--every is too long")?;
    }
    Ok(script)
}
