//! Tables and products from files, as plain rows or as a kb.

use std::path::Path;

use revisor::api::Dialect;
use revisor::config::Limits;
use revisor::intake::Reader;
use revisor::intake::folder::Folder;
use revisor::model::Product;
use revisor_harness::Row;
use revisor_rules::induce::{Effort, Watch};
use revisor_rules::{Action, Draft, Kb, Sheet};

pub fn name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A plain CSV file: its header, and its distinct rows in their order.
pub fn read_table(path: &Path) -> anyhow::Result<(Row, Vec<Row>)> {
    let mut reader = csv::Reader::from_path(path)?;
    let header = reader.headers()?.iter().map(str::to_owned).collect();
    let (mut rows, mut seen): (Vec<Row>, _) =
        (reader.deserialize().collect::<Result<_, _>>()?, std::collections::HashSet::new());
    rows.retain(|row| seen.insert(row.clone()));
    Ok((header, rows))
}

pub fn with_reader<T>(read: impl FnOnce(Reader) -> T) -> T {
    read(Reader::new(&Dialect::default(), &Limits::default(), &Kb::default()))
}

pub fn read_product(path: &Path) -> anyhow::Result<Product> {
    let folder = Folder::open(path, &Limits::default())?;
    Ok(folder.read(&Dialect::default(), &Limits::default())?)
}

pub fn induced(product: Product, effort: Effort) -> anyhow::Result<Kb> {
    let draft =
        Draft::new(&Kb::default(), Default::default()).import(product.schema, product.tables)?;
    Ok(draft.induced(effort.into(), &Watch::default())?)
}

/// The kb with some rows added to a table, which this creates if there is none.
pub fn with_rows(kb: &Kb, table: &str, header: &[String], rows: &[Row]) -> anyhow::Result<Kb> {
    let draft = Draft::new(kb, Default::default()).change(
        Some(table),
        Action::Add,
        Sheet::of(header, rows),
    )?;
    Ok(draft.induced(Effort::Default.into(), &Watch::default())?)
}

/// A folder or a file as a kb.
pub fn load(path: &Path) -> anyhow::Result<Kb> {
    let limits = Default::default();
    let (state, _) = Folder::open(path, &limits)?.state(
        &Default::default(),
        &limits,
        Effort::Default.into(),
        &Watch::default(),
    )?;
    Ok(state.kb)
}
