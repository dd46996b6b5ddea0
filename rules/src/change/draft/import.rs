//! Makes a kb equal to a folder.

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::background::relation_of;
use super::read::Reading;
use super::{Action, Draft, Spellings, no_rows};
use crate::quote::quoted;
use crate::spelling::fold;
use crate::{AttributeId, Fault, Faults, Formulas, Schema, Sheet, TableKind};

struct Source {
    name: Arc<str>,
    kind: TableKind,
    /// One for each of its files.
    readings: Vec<Reading>,
}

impl Draft {
    /// Makes the kb equal to a schema and some named sheets, whatever it held before. A table's kind
    /// follows from its name, and sheets of one name are united. `background/NAME` is a background relation.
    pub fn import(self, schema: Schema, sheets: Vec<(String, Sheet)>) -> Result<Self, Faults> {
        let with_kind = |(name, sheet): (String, Sheet)| (TableKind::of_name(&name), name, sheet);
        self.import_kinds(schema, Formulas::new(), sheets.into_iter().map(with_kind).collect())
    }

    /// The same with constraints, for a caller who knows the kinds.
    pub fn import_kinds(
        mut self,
        schema: Schema,
        formulas: Formulas,
        sheets: Vec<(TableKind, String, Sheet)>,
    ) -> Result<Self, Faults> {
        self.spellings = Spellings::Afresh;
        self.judges_admitted = true;
        self.take_schema(schema).map_err(|faults| faults.in_file(Some("schema.toml")))?;
        self.take_formulas(formulas)?;
        let (background, sheets): (Vec<_>, Vec<_>) =
            sheets.into_iter().partition(|(_, name, _)| relation_of(name).is_some());
        self.import_background(&Vec::from_iter(
            background.iter().filter_map(|(_, name, sheet)| Some((relation_of(name)?, sheet))),
        ))?;
        let sources = self.read_sources(sheets)?;
        self.check_exceptions(&sources)?;
        let names: HashSet<Arc<str>> = sources.iter().map(|source| source.name.clone()).collect();
        self.remove_where(|table| !names.contains(table.name()));
        for Source { name, kind, readings } in sources {
            let file = readings[0].sheet.file.clone();
            let columns: Arc<[AttributeId]> = readings[0].columns.as_slice().into();
            // `*` leaves out what only the old tables listed, so the result depends on the folder alone.
            let any = |id| match self.kb.attribute(id) {
                closed if closed.is_closed() => closed.domain().clone(),
                _ => self.spelled(id),
            };
            let mut parts = readings.into_iter().map(|reading| self.lines(reading, &columns, any));
            let mut given = parts.next().expect("a table has a file")?.given;
            for part in parts {
                given.append(part?.given);
            }
            let most = self.limits.rows_of_width(columns.len()) as usize;
            self.check_size(&format!("lines in table {}", quoted(&name)), given.lines(), most)?;
            let put = self.put(name, kind, columns, Action::Replace, given);
            put.map_err(|fault| Faults::from(fault).in_file(file.as_deref()))?;
        }
        // A folder may prohibit a value that it does not have. Lint tells of it.
        self.unknown.clear();
        self.checked()
    }

    fn read_sources(
        &mut self,
        mut sheets: Vec<(TableKind, String, Sheet)>,
    ) -> Result<Vec<Source>, Faults> {
        // A prohibition only names the values that the others bring.
        sheets.sort_by_key(|(kind, ..)| kind.forbids());
        let mut sources: IndexMap<String, Source> = IndexMap::new();
        let mut faults = Faults::default();
        for (kind, name, mut sheet) in sheets {
            let file = sheet.file.clone();
            let action = if kind.forbids() { Action::Forbid } else { Action::Replace };
            let columns = if sheet.is_empty() && kind.is_legal() {
                Err(no_rows().into())
            } else {
                self.read_header(&mut sheet, kind.forbids())
            };
            match columns.and_then(|columns| self.read_cells(sheet, columns, action)) {
                Ok(reading) if reading.sheet.is_empty() => {}
                Ok(reading) => {
                    let new = Source { name: name.as_str().into(), kind, readings: Vec::new() };
                    let source = sources.entry(fold(&name)).or_insert(new);
                    faults.extend(self.check_part(source, &reading).err());
                    source.readings.push(reading);
                }
                Err(more) => faults.extend([more.in_file(file.as_deref())]),
            }
        }
        faults.or(sources.into_values().collect())
    }

    /// The files of one table have the same columns, in any order.
    fn check_part(&self, source: &Source, part: &Reading) -> Result<(), Faults> {
        let Some(first) = source.readings.first() else { return Ok(()) };
        let differences = self.differences(&part.columns, &first.columns, ["also has", "lacks"]);
        if differences.is_empty() {
            return Ok(());
        }
        let cause =
            format!("beside the first file of table {}, it {differences}", quoted(&source.name));
        Err(part.sheet.refusal(
            Fault::new(cause)
                .hint("give them the same columns, or set `ignore`, `rename` or another `table`"),
        ))
    }

    /// A column that is no attribute would be dropped, and the exceptions would then say more.
    fn check_exceptions(&self, sources: &[Source]) -> Result<(), Faults> {
        let (exceptions, tables): (Vec<_>, Vec<_>) =
            sources.iter().partition(|source| source.kind.is_exceptional());
        let is_asked = |id: &AttributeId| {
            self.kb.attribute(*id).is_closed()
                || tables.iter().any(|table| table.readings[0].columns.contains(id))
        };
        for reading in exceptions.iter().flat_map(|source| &source.readings) {
            if let Some(id) = reading.columns.iter().find(|id| !is_asked(id)) {
                let fault =
                    Fault::new("no table has this attribute").hint("rename or delete the column");
                return Err(reading.sheet.refusal(fault.column(self.kb.attribute(*id).name())));
            }
        }
        Ok(())
    }
}
