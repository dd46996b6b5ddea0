//! Picks the sheet that the settings name or, without a name, every visible one that holds a table.

use revisor_rules::files::FileSettings;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::{alike, fold};
use revisor_rules::{Fault, Faults};

use super::check_count;
use super::rows::SheetRows;
use crate::intake::file::Columns;
use crate::intake::reader::{Found, Reader, label};

pub const MOST_SHEETS: usize = 10_000;

/// Sheets that are about the workbook, by their names without spaces.
const ABOUT: [&str; 20] = [
    "readme",
    "notes",
    "about",
    "info",
    "instructions",
    "help",
    "legend",
    "contents",
    "toc",
    "coversheet",
    "changelog",
    "changes",
    "history",
    "revisions",
    "revisionhistory",
    "versionhistory",
    "hinweise",
    "legende",
    "änderungen",
    "deckblatt",
];

/// A sheet with content.
struct Filled {
    name: String,
    settings: FileSettings,
    /// Whether its name or its text says that it is meant for people alone.
    is_about: bool,
    columns: Result<Columns, Faults>,
}

pub struct Sheets<'a> {
    reader: Reader<'a>,
    file: Option<&'a str>,
    wanted: Option<String>,
    names: Vec<String>,
    /// How many sheets the settings skip.
    skipped: usize,
    filled: Vec<Filled>,
    /// Whether the reading of the last sheet has broken off.
    is_broken: bool,
    cells: u64,
}

impl<'a> Sheets<'a> {
    pub fn new(reader: Reader<'a>, file: Option<&'a str>) -> Self {
        let wanted = reader.settings(file, None).sheet;
        Self {
            reader,
            file,
            wanted,
            names: Vec::new(),
            skipped: 0,
            filled: Vec::new(),
            is_broken: false,
            cells: 0,
        }
    }

    /// Lets `read` give the rows of a sheet, unless that is to be passed over. Returns whether it has.
    pub fn take(
        &mut self,
        name: &str,
        is_visible: bool,
        read: impl FnOnce(&mut SheetRows) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        self.names.push(name.to_owned());
        check_count(self.names.len(), MOST_SHEETS, "sheets")?;
        let settings = self.reader.settings(self.file, Some(name));
        let is_asked_for = self.wanted.is_some() || settings.skip == Some(false);
        if !self.wanted.as_ref().map_or(is_visible || is_asked_for, |wanted| alike(wanted, name)) {
            return Ok(false);
        }
        if settings.skip == Some(true) {
            self.skipped += 1;
            return Ok(false);
        }
        let mut rows = SheetRows::new(self.reader.under(&settings));
        self.is_broken = true;
        read(&mut rows)?;
        self.is_broken = false;
        if rows.is_empty() {
            return Ok(true);
        }
        let bare = fold(name).replace(|c: char| !c.is_alphabetic(), "");
        let is_about = !is_asked_for && (ABOUT.contains(&&*bare) || rows.is_prose());
        let columns = rows.finish();
        self.cells += columns.as_ref().map_or(0, |own| own.sheet.cells.len() as u64);
        check_count(self.cells as usize, self.reader.limits.kb.cells as usize, "cells")?;
        self.filled.push(Filled { name: name.to_owned(), settings, is_about, columns });
        Ok(true)
    }

    /// Names the sheet in which the reading has broken off, if there are others.
    pub fn located(&self, fault: Fault) -> Faults {
        let tab = self.names.last().filter(|_| self.is_broken && !self.filled.is_empty());
        Faults::from(fault).in_file(tab.map(|tab| label(self.file, tab)).as_deref())
    }

    pub fn finish(mut self) -> Result<Vec<Found>, Faults> {
        let are_several = self.filled.len() + self.skipped > 1;
        let about = self.filled.extract_if(.., |own| are_several && own.is_about);
        let about = Vec::from_iter(about.map(|own| own.name));
        if self.filled.is_empty() && self.skipped == 0 {
            return Err(self.no_table(are_several).into());
        }
        let mut tables = Vec::new();
        let mut faults = Faults::default();
        for Filled { name, settings, columns, .. } in self.filled {
            let tab = are_several.then_some(name.as_str());
            let place = tab.map(|tab| label(self.file, tab));
            let columns = columns.map_err(|mut faults| {
                let fault = Fault::new("it was read as a table")
                    .hint("if it holds none, set `skip` for it in schema.toml");
                faults.extend(tab.map(|_| fault.into()));
                faults.in_file(place.as_deref())
            });
            match columns.and_then(|columns| self.reader.shaped(columns, settings, self.file, tab))
            {
                Ok(mut found) => {
                    found.sheet.captions.push(name);
                    tables.push(found);
                }
                Err(more) => faults.extend([more]),
            }
        }
        if let Some(first) = tables.first_mut().filter(|_| !about.is_empty()) {
            first.sheet.notes.push(format!(
                "the workbook's sheets that seem to hold no table were passed over, as `skip` can settle: {}",
                quoted_list(about)
            ));
        }
        faults.or(tables)
    }

    fn no_table(&self, has_content: bool) -> Fault {
        let cause = match &self.wanted {
            Some(wanted) => format!("no sheet {} has content", quoted(wanted)),
            None if has_content => "no sheet seems to hold a table".to_owned(),
            None => return Fault::new("it is empty"),
        };
        Fault::new(cause).hint(format!("set `sheet` to one of {}", quoted_list(&self.names)))
    }
}
