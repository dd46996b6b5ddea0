//! The commands for the store as a whole. They use the daemon if one runs, and the folder if not.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::Path;

use anyhow::{Context, ensure};
use bytesize::ByteSize;

use super::args::Common;
use super::client::Route;
use super::{Done, print};
use crate::api::Verdict;
use crate::config::store_path;
use crate::store::{self, Store, StoreError, backup};

/// The store itself, unless a daemon has it.
fn open(common: &Common) -> anyhow::Result<Option<Result<Store, StoreError>>> {
    let folder = store_path(&common.data());
    ensure!(
        common.url.is_some() || folder.exists(),
        "there is no store in {}",
        common.data().display()
    );
    Ok((common.url.is_none() && store::is_idle(&folder)).then(|| Store::inspect(&folder)))
}

fn read(file: &Path) -> anyhow::Result<BufReader<File>> {
    Ok(BufReader::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?))
}

pub fn backup(common: &Common, path: &Path) -> Done {
    let store = open(common)?.transpose()?;
    let mut records = 0u64;
    // An older backup of this name stays until the new one has been read back whole.
    let written = crate::host::files::replace(path, 0o600, |file| {
        match store {
            Some(store) => store.backup(BufWriter::new(&*file))?,
            None => {
                let mut stream = common.client()?.stream("GET", Route::root("backup"), &[])?;
                io::copy(&mut stream, file)
                    .context("the daemon broke off; `revisor verify` may tell why")?;
            }
        }
        file.rewind()?;
        backup::read(BufReader::new(file), |_, _, _| {
            records += 1;
            Ok(())
        })
    });
    written.with_context(|| format!("cannot back up to {}", path.display()))?;
    let size = ByteSize(path.metadata()?.len());
    if common.json {
        return print::json(&serde_json::json!({ "records": records, "bytes": size.0 }));
    }
    print::bytes(
        format!("Wrote {} to {} ({size}).\n", print::counted(records, "record"), path.display())
            .as_bytes(),
    )
}

pub fn restore(common: &Common, file: &Path) -> Done {
    let audit = backup::restore(read(file)?, &store_path(&common.data()))?;
    common.show(&Verdict::from(audit))
}

pub fn verify(common: &Common, file: Option<&Path>) -> Done {
    let damaged = |what: String| Verdict { damage: vec![what], ..Verdict::default() };
    let verdict = match file {
        Some(file) => backup::verify(read(file)?)
            .map_or_else(|error| damaged(format!("{error:#}")), Verdict::from),
        None => match open(common)?.map(|store| store?.verify()) {
            None => common.client()?.get(Route::root("verify"))?,
            Some(Err(StoreError::Damaged(what))) => damaged(what),
            Some(audit) => audit?.into(),
        },
    };
    let is_sound = common.show(&verdict)?;
    if !is_sound && file.is_none() && !common.json {
        print::bytes(b"Restore a backup into an empty data folder.\n")?;
    }
    Ok(is_sound)
}
