//! Files that are laid out as in a kb's inbox: each alone, or several as one change.

use std::fs;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use revisor_rules::features::FeatureModel;
use revisor_rules::{Fault, Faults, Formulas, Schema, Step, TableKind};

use super::archive::{self, Files};
use super::{
    CONSTRAINTS, ORDER, Reader, SCHEMA, folder, intent, is_scratch_file, is_table_file,
    is_taxonomy, parse_schema, read_constraints, read_file, read_schema,
};
use crate::config::Limits;
use crate::model::{Change, Target, in_background};

pub struct Bundle(pub Files);

enum Item {
    Schema(Schema),
    Constraints(Formulas),
    Model(FeatureModel),
    Rows(Vec<Step>),
}

/// What one file asks for. `path` is within the folder of its kb.
pub fn change(reader: Reader, path: &str, bytes: &[u8]) -> Result<Change, Faults> {
    if !path.contains('/') && path.to_ascii_lowercase().ends_with(".zip") {
        return Bundle::from_zip(bytes, Some(path), reader)?.read(reader);
    }
    Ok(match item(reader, path, bytes, &Files::new())? {
        Item::Constraints(formulas) => Change::Constraints(formulas),
        Item::Schema(schema) => Change::Schema(schema),
        Item::Model(model) => Change::Apply {
            schema: None,
            constraints: None,
            models: vec![model],
            steps: Vec::new(),
        },
        Item::Rows(steps) => reader.change_of(steps),
    })
}

/// `others` are the files that came with it.
fn item(reader: Reader, path: &str, bytes: &[u8], others: &Files) -> Result<Item, Faults> {
    let (table, name) =
        path.split_once('/').map_or((None, path), |(table, name)| (Some(table), name));
    if table.is_none() && name.eq_ignore_ascii_case(SCHEMA) {
        return read_schema(bytes, |name| archive::content(others, name)).map(Item::Schema);
    }
    if table.is_none() && name.eq_ignore_ascii_case(CONSTRAINTS) {
        return read_constraints(bytes).map(Item::Constraints);
    }
    if table.is_none() && FeatureModel::is_file(name) {
        return reader.model(name, bytes, others).map(Item::Model);
    }
    if name.eq_ignore_ascii_case(ORDER) {
        return Err(Fault::new("an order of values goes in by `import`").into());
    }
    if is_taxonomy(name) {
        return Err(Fault::new("no schema that names this taxonomy came with it")
            .hint("send both files in one zip, or by `apply`")
            .into());
    }
    folder::check_name(name)?;
    if name.contains('/') {
        return Err(Fault::new("it lies in a folder inside the folder of a table").into());
    }
    if !is_table_file(name) {
        let fault = Fault::new("its name does not end as that of a table file does");
        return Err(fault.hint("use .csv, .tsv, .txt, .xlsx, .xls, .ods, .json or .jsonl or, for a feature model, .uvl or .dimacs").into());
    }
    // `colour.forbidden.withdraw.csv` names its table.
    let named = intent::stem(name).rsplit_once('.').map(|(table, _)| table);
    let named = named
        .filter(|table| reader.kb.find_table(table).is_ok() && reader.is_forbidden(Some(table)));
    let table = match table {
        Some(folder) if in_background(path).is_some() && reader.kb.find_table(folder).is_err() => {
            let known =
                Vec::from_iter(reader.kb.background().keys().map(|own| format!("{own}.csv")));
            Some(intent::relation_of(name, &Vec::from_iter(known.iter().map(String::as_str)))?)
        }
        _ => table.or(named).map(Target::new).transpose()?,
    };
    let action = intent::action(name)?;
    reader.steps(table.as_ref(), action, Some(path), bytes).map(Item::Rows)
}

/// Such as `_done`. A file for a table of exceptions is refused, and not passed over.
pub fn is_set_aside(folder: &str) -> bool {
    folder.starts_with('_') && !TableKind::of_name(folder).is_exceptional()
}

fn matters(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    parts.next().is_some_and(folder::matters)
        && parts.all(|part| !is_set_aside(part) && !is_scratch_file(part))
}

impl Bundle {
    pub fn open(folder: &Path, limits: &Limits) -> io::Result<Self> {
        let mut files = Files::new();
        let mut waiting = vec![String::new()];
        while let Some(within) = waiting.pop() {
            let entries = fs::read_dir(folder.join(&within));
            let located = |error: io::Error| {
                io::Error::new(
                    error.kind(),
                    format!("cannot list {}: {error}", folder.join(&within).display()),
                )
            };
            for entry in entries.map_err(located)? {
                let path = format!("{within}{}", entry?.file_name().to_string_lossy());
                if !folder.join(&path).is_dir() && matters(&path) {
                    files.push((path.clone(), read_file(&folder.join(&path), limits)?.1));
                } else if folder.join(&path).is_dir() && path.matches('/').count() < 2 {
                    waiting.push(path + "/");
                }
            }
        }
        files.sort();
        Ok(Self(files))
    }

    pub fn to_zip(&self) -> io::Result<Vec<u8>> {
        archive::pack(&self.0)
    }

    /// The zip may hold the files, or one folder with them. That is the folder of a table, unless it has
    /// folders itself, a schema, or the name of the zip.
    pub fn from_zip(bytes: &[u8], name: Option<&str>, reader: Reader) -> Result<Self, Fault> {
        let mut files = archive::unpack(bytes, reader.limits, matters)?;
        let top = files
            .first()
            .and_then(|(path, _)| Some(path.split_once('/')?.0.to_owned()))
            .unwrap_or_default();
        let inner: Option<Vec<&str>> =
            files.iter().map(|(path, _)| path.strip_prefix(&top)?.strip_prefix('/')).collect();
        let is_wrapped = inner.is_some_and(|inner| {
            inner.iter().any(|path| path.contains('/') || folder::is_of_product(path))
                || name.map(intent::stem) == Some(&top) && reader.kb.find_table(&top).is_err()
        });
        for (path, _) in files.iter_mut().filter(|_| is_wrapped) {
            path.drain(..=top.len());
        }
        Ok(Self(files))
    }

    pub fn read(&self, reader: Reader) -> Result<Change, Faults> {
        let declared = archive::content(&self.0, SCHEMA).map(parse_schema).transpose()?;
        let reader = reader.with_schema(declared.as_ref().unwrap_or(reader.schema));
        let read = |(path, bytes): &(String, Vec<u8>)| {
            item(reader, path, bytes, &self.0).map_err(|faults| faults.in_file(Some(path)))
        };
        let taxonomies = || {
            declared
                .iter()
                .flat_map(|schema| schema.attributes.values())
                .filter_map(|declaration| declaration.taxonomy.as_deref())
        };
        let files = self
            .0
            .par_iter()
            .filter(|(path, _)| !taxonomies().any(|name| name.eq_ignore_ascii_case(path)));
        let mut schema = None;
        let mut constraints = None;
        let mut models = Vec::new();
        let mut steps = Vec::new();
        let mut faults = Faults::default();
        for item in files.map(read).collect::<Vec<_>>() {
            match item {
                Ok(Item::Schema(own)) => schema = Some(own),
                Ok(Item::Constraints(own)) => constraints = Some(own),
                Ok(Item::Model(own)) => models.push(own),
                Ok(Item::Rows(own)) => steps.extend(own),
                Err(more) => faults.extend([more]),
            }
        }
        if let Some((path, _)) = self.0.iter().find(|(path, _)| intent::is_gold(path)) {
            let fault = Fault::new("a gold standard goes in by `revisor gold` or `import`");
            return Err(Faults::from(fault).in_file(Some(path)));
        }
        if self.0.is_empty() {
            faults.push(Fault::new(
                "there is no table file, feature model, schema.toml or constraints.toml",
            ));
        }
        let steps = reader.in_turn(steps);
        faults.or(Change::Apply { schema, constraints, models, steps })
    }
}
