//! A product as a folder: a table for each file, and perhaps `schema.toml`, `constraints.toml`, feature models, taxonomies,
//! background relations and a gold standard.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use revisor_rules::cell::parse_name;
use revisor_rules::features::FeatureModel;
use revisor_rules::induce::Watch;
use revisor_rules::quality::Gold;
use revisor_rules::quote::quoted;
use revisor_rules::{
    Action, BACKGROUND, Draft, FORBIDDEN_ENDING, Fault, Faults, Inducer, Kb, Schema, Sheet,
    TableKind, spelling,
};

use super::advice::{self, Advice};
use super::archive::{self, Files, content, file_name};
use super::order::read_order;
use super::reader::Found;
use super::{
    CONSTRAINTS, ORDER, Reader, SCHEMA, is_scratch_file, is_table_file, is_taxonomy,
    read_constraints, read_file, read_schema, shape,
};
use crate::api::{Dialect, Problem};
use crate::config::Limits;
use crate::intake::intent;
use crate::model::{Name, Product, State, in_background};

/// The files of a folder that matter, by name.
#[derive(Clone)]
pub struct Folder(pub(super) Files);

/// A spreadsheet that cannot be read matters too, since passing over it would drop a table in silence.
pub(super) fn matters(name: &str) -> bool {
    let is_read = is_table_file(name) || is_of_product(name) || meant_name(name).is_some();
    !is_scratch_file(name)
        && !name.eq_ignore_ascii_case("readme.txt")
        && (is_read || is_unreadable_table(name))
}

/// Whether it says something of the whole product, and is no table.
pub(super) fn is_of_product(name: &str) -> bool {
    [SCHEMA, CONSTRAINTS, ORDER].iter().any(|own| name.eq_ignore_ascii_case(own))
        || is_taxonomy(name)
        || FeatureModel::is_file(name)
        || in_background(name).is_some()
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
    const ENDINGS: [&str; 6] = [".xlsb", ".numbers", ".fods", ".cvs", ".scv", ".xslx"];
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn check_table_file(file: &str) -> Result<(), Fault> {
    check_name(file)?;
    if is_unreadable_table(file) {
        let fault = Fault::new("it looks like a table, but files with this ending cannot be read");
        return Err(fault.hint("save it as .xlsx, .ods or .csv, or take it out of the folder"));
    }
    Ok(())
}

/// The name of its file or its sheet tells a table's kind, whatever `table` says.
fn kind_of(found: &Found) -> TableKind {
    let own = intent::kind_of(file_of(found));
    let tab = found.tab.as_deref().filter(|_| own.is_legal());
    tab.map_or(own, TableKind::of_name)
}

fn file_of(found: &Found) -> &str {
    let label = found.sheet.file.as_deref().unwrap_or_default();
    &label[..label.len() - found.tab.as_ref().map_or(0, |tab| tab.len() + 1)]
}

/// The table that a file or a sheet is, or is a part of. `files` are all those of the folder.
pub(super) fn table_of(found: &Found, files: &[&str]) -> Result<Name, Fault> {
    let file = file_of(found);
    // A copy of a part of a table does no harm.
    let own = intent::table_of(file, if found.settings.table.is_some() { &[] } else { files })?;
    let Some(name) = found.settings.table.clone().or(found.tab.as_deref().map(Name::like)) else {
        return Name::new(own);
    };
    let lacks_ending =
        kind_of(found) == TableKind::Forbidden && TableKind::of_name(&name).is_legal();
    let name = Name::new(&format!("{name}{}", if lacks_ending { FORBIDDEN_ENDING } else { "" }));
    name.map_err(|fault| Fault {
        hint: fault.hint.map(|hint| hint + "; set `table` to such a name"),
        ..fault
    })
}

/// The name of a table tells its kind, unless its file is marked as one of legal rows.
pub fn with_kinds(tables: Vec<(String, Sheet)>) -> Vec<(TableKind, String, Sheet)> {
    let with_kind = |(name, sheet): (String, Sheet)| {
        let is_marked = sheet.file.as_deref().and_then(intent::marked_table).is_some();
        (if is_marked { TableKind::Legal } else { TableKind::of_name(&name) }, name, sheet)
    };
    tables.into_iter().map(with_kind).collect()
}

/// What the table files of a folder hold.
#[derive(Default)]
pub(super) struct Contents {
    pub tables: Vec<Found>,
    /// The gold standard and the exceptions.
    variants: Vec<Found>,
    pub faults: Faults,
}

impl Contents {
    /// The parts of one table need not all name the same attributes in their pairs.
    fn align_pairs(&mut self, schema: &Schema) {
        let table_of = |found: &Found| {
            found
                .settings
                .table
                .as_deref()
                .filter(|_| found.settings.has_pairs())
                .map(spelling::fold)
        };
        let mut names = foldhash::HashMap::<String, indexmap::IndexSet<String>>::default();
        for (table, found) in self.tables.iter().filter_map(|found| Some((table_of(found)?, found)))
        {
            names
                .entry(table)
                .or_default()
                .extend(found.sheet.columns.iter().map(|column| parse_name(&column.name)));
        }
        for found in &mut self.tables {
            let all = table_of(found).into_iter().flat_map(|table| &names[&table]);
            shape::add_absent(&mut found.sheet, all.map(String::as_str), schema);
        }
    }

    pub fn advice(&self, reader: Reader) -> Vec<Advice> {
        let mut all = advice::on_twins(&self.tables, |found| kind_of(found).is_legal());
        all.extend(advice::on_each(reader, &self.tables));
        all
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.sort();
    Ok(paths)
}

fn is_relation_file(name: &str) -> bool {
    matters(name) && !is_of_product(name)
}

impl Folder {
    /// A folder, a zip of one, or one file as a folder of its own.
    pub fn open(path: &Path, limits: &Limits) -> io::Result<Self> {
        if !path.is_dir() {
            let (name, bytes) = read_file(path, limits)?;
            if name.to_ascii_lowercase().ends_with(".zip") {
                return Self::from_zip(&bytes, limits)
                    .map_err(|fault| io::Error::other(fault.to_string()));
            }
            return Ok(Self(vec![(name, bytes)]));
        }
        let mut files = Files::new();
        for entry in entries(path)? {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            if !entry.is_dir() {
                files.extend(matters(&name).then(|| read_file(&entry, limits)).transpose()?);
            } else if name.eq_ignore_ascii_case(BACKGROUND) {
                for inner in entries(&entry)?.iter().filter(|inner| !inner.is_dir()) {
                    let name = inner.file_name().unwrap_or_default().to_string_lossy();
                    if is_relation_file(&name) {
                        files.push((format!("{BACKGROUND}/{name}"), read_file(inner, limits)?.1));
                    }
                }
            }
        }
        Ok(Self(files))
    }

    pub fn of_files(files: Files) -> Self {
        Self(files)
    }

    pub fn to_zip(&self) -> io::Result<Vec<u8>> {
        archive::pack(&self.0)
    }

    /// The zip may hold the product's folder or its files. As on a disk, of the folders below that only `background` counts.
    pub fn from_zip(bytes: &[u8], limits: &Limits) -> Result<Self, Fault> {
        let files = archive::unpack(bytes, limits, |path| matters(file_name(path)))?;
        let depth = |path: &str| path.matches('/').count();
        let top = files.iter().map(|(path, _)| depth(path)).min();
        let own_name = |path: &str| {
            let rest = path.splitn(top? + 1, '/').last()?;
            match in_background(rest) {
                Some(name) => (!name.contains('/') && is_relation_file(name))
                    .then(|| format!("{BACKGROUND}/{name}")),
                None => (!rest.contains('/')).then(|| rest.to_owned()),
            }
        };
        Ok(Self(
            files.into_iter().filter_map(|(path, bytes)| Some((own_name(&path)?, bytes))).collect(),
        ))
    }

    /// The folder as a kb of its own, with induced rules, apart from any daemon, and the notes
    /// on how it was read.
    pub fn state(
        &self,
        dialect: &Dialect,
        limits: &Limits,
        inducer: Inducer,
        watch: &Watch,
    ) -> Result<(State, Vec<String>), Problem> {
        let Product { schema, constraints, tables, gold, order } = self.read(dialect, limits)?;
        let draft = Draft::new(&Kb::default(), limits.kb)
            .import_kinds(schema, constraints, with_kinds(tables))?
            .order(&order)?;
        let notes = draft.notes().map(str::to_owned).collect();
        let kb = draft.induced(inducer, watch)?;
        let gold = gold.map(|sheet| Gold::read(sheet, &kb, None)).transpose()?.unwrap_or_default();
        Ok((State { kb, gold: gold.into() }, notes))
    }

    pub(super) fn schema(&self) -> Result<Schema, Faults> {
        let read = |bytes| read_schema(bytes, |name| content(&self.0, name));
        content(&self.0, SCHEMA).map_or(Ok(Schema::default()), read)
    }

    pub(super) fn table_files(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).filter(|name| !is_of_product(name)).collect()
    }

    pub(super) fn contents(&self, reader: Reader) -> Contents {
        let files: Vec<_> = self.0.iter().filter(|(name, _)| !is_of_product(name)).collect();
        let mut contents = Contents::default();
        let most = reader.limits.kb.tables;
        if files.len() > most + 1 {
            contents
                .faults
                .push(Fault::new(format!("it has more than the limit of {most} tables")));
            return contents;
        }
        // A folder's only file is its table, whatever it is called.
        let has_gold = self
            .0
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case(SCHEMA) && in_background(name).is_none())
            .count()
            > 1;
        let for_variants = reader.limits.for_whole_variants();
        let read = |(name, bytes): &&(String, Vec<u8>)| {
            check_table_file(name).map_err(|fault| Faults::from(fault).in_file(Some(name)))?;
            let has_variants =
                intent::kind_of(name).is_exceptional() || has_gold && intent::is_gold(name);
            let reader = if has_variants {
                reader.for_variants().with_limits(&for_variants)
            } else {
                reader
            };
            Ok((has_variants, reader.unjudged(Some(name), bytes)?))
        };
        let read: Vec<Result<_, Faults>> = match &files[..] {
            [only] => vec![read(only)],
            several => several.par_iter().map(read).collect(),
        };
        for file in read {
            match file {
                Ok((true, found)) => contents.variants.extend(found),
                Ok((false, found)) => {
                    let (gold, tables) = found.into_iter().partition::<Vec<_>, _>(|own| {
                        own.tab.as_deref().is_some_and(intent::is_gold)
                    });
                    contents.variants.extend(gold);
                    contents.tables.extend(tables);
                }
                Err(more) => contents.faults.extend([more]),
            }
        }
        contents.align_pairs(reader.schema);
        contents
    }

    /// Whether its tables would be read as they stand, with no word said.
    pub fn is_literal(&self, limits: &Limits) -> bool {
        let Ok(schema) = self.schema() else { return false };
        let (dialect, kb) = (Dialect::default(), Kb::default());
        let reader = Reader::new(&dialect, limits, &kb).with_schema(&schema);
        !self.0.iter().any(|(name, _)| is_table_file(name) && reader.has_settings_for(name))
            && self.contents(reader).advice(reader).is_empty()
    }

    /// No kb has a say in it, so that a folder always gives the same product.
    pub fn read(&self, dialect: &Dialect, limits: &Limits) -> Result<Product, Faults> {
        // Without its settings, nothing can be said of the other files.
        let schema = self.schema()?;
        let kb = Kb::default();
        let reader = Reader::new(dialect, limits, &kb).with_schema(&schema);
        let mut contents = self.contents(reader);
        let mut faults = std::mem::take(&mut contents.faults);
        faults.extend(advice::heed(contents.advice(reader), &mut contents.tables).err());
        let models = self.0.iter().filter(|(name, _)| FeatureModel::is_file(name));
        let models = Vec::from_iter(models.map(|(name, bytes)| reader.model(name, bytes, &self.0)));
        let mut background = Vec::new();
        faults.extend(self.read_background(reader, &mut background).err());
        let mut product = Product { schema, ..Product::default() };
        match content(&self.0, CONSTRAINTS).map(read_constraints).transpose() {
            Ok(constraints) => product.constraints = constraints.unwrap_or_default(),
            Err(more) => faults.extend([more]),
        }
        match content(&self.0, ORDER).map(read_order).transpose() {
            Ok(order) => product.order = order.unwrap_or_default(),
            Err(more) => faults.extend([more]),
        }
        for model in models {
            let put = model
                .and_then(|model| model.put_into(&mut product.schema, &mut product.constraints));
            faults.extend(put.err());
        }
        faults.extend(self.put_tables(contents, &mut product).err());
        if product.tables.is_empty() && product.constraints.is_empty() && faults.is_empty() {
            faults.push(
                Fault::new("there is no table file, no feature model and no constraint")
                    .hint("tables are CSV, TSV, xlsx, xls, ods, JSON or JSON Lines"),
            );
        }
        product.tables.extend(background);
        faults.or(product)
    }

    fn read_background(
        &self,
        reader: Reader,
        relations: &mut Vec<(String, Sheet)>,
    ) -> Result<(), Faults> {
        let files = Vec::from_iter(self.0.iter().filter_map(|(path, _)| in_background(path)));
        let mut seen = foldhash::HashSet::default();
        let mut put = |path: &str, name: &str, bytes: &[u8]| -> Result<(), Faults> {
            check_table_file(name)?;
            if intent::is_change(name) {
                return Err(Fault::new(
                    "its name is that of a change for the inbox, and not of a relation",
                )
                .into());
            }
            let relation = intent::relation_of(name, &files)?;
            if !seen.insert(spelling::fold(&relation)) {
                return Err(Fault::new(format!("another file is {} too", quoted(&relation))).into());
            }
            relations.push((relation.to_string(), reader.relation(Some(path), bytes)?));
            Ok(())
        };
        let mut faults = Faults::default();
        for (path, bytes) in &self.0 {
            let Some(name) = in_background(path) else { continue };
            faults.extend(put(path, name, bytes).err().map(|more| more.in_file(Some(path))));
        }
        faults.or(())
    }

    fn put_tables(&self, contents: Contents, product: &mut Product) -> Result<(), Faults> {
        let files = self.table_files();
        // For each table, whether its settings have named it.
        let mut seen = foldhash::HashMap::default();
        let mut put = |found: Found, has_variants: bool| {
            let kind = kind_of(&found);
            if has_variants && !kind.is_exceptional() {
                let is_first = product.gold.replace(found.sheet).is_none();
                return is_first
                    .then_some(())
                    .ok_or(Fault::new("another file is the gold standard too").into());
            }
            let table = table_of(&found, &files)?;
            let is_named = found.settings.table.is_some();
            if seen
                .insert(spelling::fold(&table), is_named)
                .is_some_and(|was_named| !was_named && !is_named)
            {
                let fault = Fault::new(format!("another file is table {} too", quoted(&table)));
                return Err(fault.hint("take one out or, to unite them, set `table`").into());
            }
            if kind.is_legal() {
                intent::check_captions(&found.sheet, Some(file_of(&found)), Action::Replace)?;
            }
            product.tables.push((table.to_string(), found.sheet));
            Ok(())
        };
        let mut faults = Faults::default();
        for (all, has_variants) in [(contents.tables, false), (contents.variants, true)] {
            for found in all {
                let file = found.sheet.file.clone();
                faults.extend(
                    put(found, has_variants)
                        .err()
                        .map(|more: Faults| more.in_file(file.as_deref())),
                );
            }
        }
        faults.or(())
    }
}
