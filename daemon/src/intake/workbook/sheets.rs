//! Picks the sheet that the dialect names or, without a name, the only visible one with content.

use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::alike;
use revisor_rules::{Fault, Faults, Sheet};

use super::check_count;
use super::rows::SheetRows;
use crate::intake::Reader;

pub const MOST_SHEETS: usize = 10_000;

pub struct Sheets<'a> {
    reader: Reader<'a>,
    names: Vec<String>,
    filled: Vec<(String, SheetRows<'a>)>,
}

impl<'a> Sheets<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self { reader, names: Vec::new(), filled: Vec::new() }
    }

    /// Where to put the rows of a sheet, unless it is to be passed over.
    pub fn begin(
        &mut self,
        name: &str,
        is_visible: bool,
    ) -> Result<Option<&mut SheetRows<'a>>, Fault> {
        self.filled.retain(|(_, rows)| !rows.is_empty());
        self.names.push(name.to_owned());
        check_count(self.names.len(), MOST_SHEETS, "sheets")?;
        let wanted = self.reader.dialect.sheet.as_ref();
        let is_wanted = wanted.map_or(is_visible, |wanted| alike(wanted, name));
        if !is_wanted || self.filled.len() > 1 {
            return Ok(None);
        }
        let (_, rows) = self.filled.push_mut((name.to_owned(), SheetRows::new(self.reader)));
        Ok(Some(rows))
    }

    pub fn finish(mut self) -> Result<Sheet, Faults> {
        self.filled.retain(|(_, rows)| !rows.is_empty());
        let cause = match (self.filled.len(), &self.reader.dialect.sheet) {
            (0, None) => return Err(Fault::new("it is empty").into()),
            (0, Some(wanted)) => format!("no sheet {} has content", quoted(wanted)),
            (1, _) => {
                let (name, rows) = self.filled.remove(0);
                let mut sheet = rows.finish()?;
                sheet.captions.push(name);
                return Ok(sheet);
            }
            _ => "several sheets have content".to_owned(),
        };
        let hint = format!("set `sheet` to one of {}", quoted_list(&self.names));
        Err(Fault::new(cause).hint(hint).into())
    }
}
