//! A product as a folder: a table for each file, and perhaps `schema.toml`, `constraints.toml`, feature models, taxonomies and a gold standard.

use std::fs;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use revisor_rules::features::FeatureModel;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::quality::Gold;
use revisor_rules::{Action, Draft, Fault, Faults, Kb, Sheet, TableKind, spelling};

use super::archive::{self, Files, content, file_name};
use super::{
    CONSTRAINTS, Reader, SCHEMA, is_scratch_file, is_table_file, is_taxonomy, read_constraints,
    read_file, read_schema,
};
use crate::api::{Dialect, Problem};
use crate::config::Limits;
use crate::intake::intent;
use crate::model::{Name, Product, State};

/// The files of a folder that matter, by name.
pub struct Folder(Files);

/// A spreadsheet that cannot be read matters too, since passing over it would drop a table in silence.
pub(super) fn matters(name: &str) -> bool {
    let is_read = is_table_file(name) || is_of_product(name) || meant_name(name).is_some();
    !is_scratch_file(name)
        && !name.eq_ignore_ascii_case("readme.txt")
        && (is_read || is_unreadable_table(name))
}

/// Whether it says something of the whole product, and is no table.
pub(super) fn is_of_product(name: &str) -> bool {
    [SCHEMA, CONSTRAINTS].iter().any(|own| name.eq_ignore_ascii_case(own))
        || is_taxonomy(name)
        || FeatureModel::is_file(name)
}

/// A slip in one of these names must not drop all constraints in silence.
fn meant_name(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    let stem = name.strip_suffix(".toml").or(name.strip_suffix(".toml.txt"))?;
    let is_meant = |own: &&str| {
        stem.contains(intent::stem(own)) || spelling::nearest(stem, [intent::stem(own)]).is_some()
    };
    [SCHEMA, CONSTRAINTS].into_iter().find(is_meant)
}

pub(super) fn check_name(name: &str) -> Result<(), Fault> {
    let Some(meant) = meant_name(name) else { return Ok(()) };
    Err(Fault::new("no file of a product has this name")
        .hint(format!("name it `{meant}`, or take it out")))
}

fn is_unreadable_table(name: &str) -> bool {
    const ENDINGS: [&str; 7] = [".xls", ".xlsb", ".numbers", ".fods", ".cvs", ".scv", ".xslx"];
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn table_of(file: &str, files: &[&str]) -> Result<Name, Fault> {
    check_name(file)?;
    if is_unreadable_table(file) {
        let fault = Fault::new("it looks like a table, but files with this ending cannot be read");
        return Err(fault.hint("save it as .xlsx, .ods or .csv, or take it out of the folder"));
    }
    Name::new(intent::table_of(file, files)?)
}

/// The name of a table's file tells its kind.
pub fn with_kinds(tables: Vec<(String, Sheet)>) -> Vec<(TableKind, String, Sheet)> {
    let kind = |sheet: &Sheet| sheet.file.as_deref().map(intent::kind_of).unwrap_or_default();
    tables.into_iter().map(|(name, sheet)| (kind(&sheet), name, sheet)).collect()
}

impl Folder {
    /// A folder, or one file as a folder of its own.
    pub fn open(path: &Path, limits: &Limits) -> io::Result<Self> {
        if !path.is_dir() {
            return Ok(Self(vec![read_file(path, limits)?]));
        }
        let mut paths: Vec<_> =
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        paths.retain(|path| {
            !path.is_dir() && path.file_name().is_some_and(|name| matters(&name.to_string_lossy()))
        });
        paths.sort();
        Ok(Self(paths.iter().map(|path| read_file(path, limits)).collect::<io::Result<_>>()?))
    }

    pub fn to_zip(&self) -> io::Result<Vec<u8>> {
        archive::pack(&self.0)
    }

    /// The zip may hold the product's folder or its files. As on a disk, folders below that do not count.
    pub fn from_zip(bytes: &[u8], limits: &Limits) -> Result<Self, Fault> {
        let files = archive::unpack(bytes, limits, |path| matters(file_name(path)))?;
        let depth = |path: &str| path.matches('/').count();
        let top = files.iter().map(|(path, _)| depth(path)).min();
        let files = files.into_iter().filter(|(path, _)| Some(depth(path)) == top);
        Ok(Self(files.map(|(path, bytes)| (file_name(&path).to_owned(), bytes)).collect()))
    }

    /// The folder as a kb of its own, with induced rules, apart from any daemon, and the notes
    /// on how it was read.
    pub fn state(
        &self,
        dialect: &Dialect,
        limits: &Limits,
        effort: Effort,
        watch: &Watch,
    ) -> Result<(State, Vec<String>), Problem> {
        let Product { schema, constraints, tables, gold } = self.read(dialect, limits)?;
        let draft = Draft::new(&Kb::default(), limits.kb).import_kinds(
            schema,
            constraints,
            with_kinds(tables),
        )?;
        let notes = draft.notes().map(str::to_owned).collect();
        let kb = draft.induced(effort.into(), watch)?;
        let gold = gold.map(|sheet| Gold::read(sheet, &kb, None)).transpose()?.unwrap_or_default();
        Ok((State { kb, gold: gold.into() }, notes))
    }

    /// No kb has a say in it, so that a folder always gives the same product.
    pub fn read(&self, dialect: &Dialect, limits: &Limits) -> Result<Product, Faults> {
        let reader = Reader { dialect, limits, kb: &Kb::default() };
        let files: Vec<_> = self.0.iter().filter(|(name, _)| !is_of_product(name)).collect();
        if files.len() > reader.limits.kb.tables + 1 {
            return Err(Fault::new(format!(
                "it has more than the limit of {} tables",
                reader.limits.kb.tables
            ))
            .into());
        }
        let names: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
        let for_variants = limits.for_whole_variants();
        let read = |(name, bytes): &&(String, Vec<u8>)| {
            let table =
                table_of(name, &names).map_err(|fault| Faults::from(fault).in_file(Some(name)))?;
            let kind = intent::kind_of(name);
            let reader = if kind.is_exceptional() {
                Reader { limits: &for_variants, ..reader }
            } else {
                reader
            };
            let sheet = reader.read(Some(name), bytes)?;
            if kind.is_legal() && !intent::is_gold(name) {
                intent::check_captions(&sheet, Action::Replace)?;
            }
            Ok((table.to_string(), sheet))
        };
        let sheets: Vec<Result<_, Faults>> = match &files[..] {
            [only] => vec![read(only)],
            several => several.par_iter().map(read).collect(),
        };
        let mut product = Product::default();
        let mut faults = Faults::default();
        match content(&self.0, CONSTRAINTS).map(read_constraints).transpose() {
            Ok(constraints) => product.constraints = constraints.unwrap_or_default(),
            Err(more) => faults.extend([more]),
        }
        match content(&self.0, SCHEMA)
            .map(|bytes| read_schema(bytes, |name| content(&self.0, name)))
            .transpose()
        {
            Ok(schema) => product.schema = schema.unwrap_or_default(),
            Err(more) => faults.extend([more]),
        }
        for (name, bytes) in self.0.iter().filter(|(name, _)| FeatureModel::is_file(name)) {
            let model = reader.model(name, bytes, &self.0);
            faults.extend(
                model
                    .and_then(|model| model.put_into(&mut product.schema, &mut product.constraints))
                    .err(),
            );
        }
        for sheet in sheets {
            match sheet {
                Ok((_, sheet))
                    if (files.len() > 1 || !product.constraints.is_empty())
                        && sheet.file.as_deref().is_some_and(intent::is_gold) =>
                {
                    if let Some(other) = product.gold.replace(sheet) {
                        let fault = Fault::new("another file is the gold standard too");
                        faults.extend([Faults::from(fault).in_file(other.file.as_deref())]);
                    }
                }
                Ok(table) => product.tables.push(table),
                Err(more) => faults.extend([more]),
            }
        }
        if product.tables.is_empty() && product.constraints.is_empty() && faults.is_empty() {
            faults.push(
                Fault::new("there is no table file, no feature model and no constraint")
                    .hint("tables are CSV, TSV, xlsx, ods, JSON or JSON Lines"),
            );
        }
        faults.or(product)
    }
}
