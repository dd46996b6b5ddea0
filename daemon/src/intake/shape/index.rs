//! The unnamed first column in which data frames number their rows.

use super::{Shaping, marks};

impl Shaping<'_> {
    pub(super) fn drop_index(&mut self) {
        let [first, others @ ..] = &self.sheet.columns[..] else { return };
        let is_renamed =
            self.reader.settings.rename.iter().flatten().any(|(name, _)| *name == first.name);
        let is_kept = self.reader.settings.kept().is_some();
        if !matches!(&*first.name, "" | "Unnamed: 0") || others.is_empty() || is_renamed || is_kept
        {
            return;
        }
        if self.reader.settings.is_cross_table() || marks::are_crosses(others) {
            return;
        }
        let numbers: Option<Vec<u64>> =
            first.texts.iter().map(|text| text.trim().parse().ok()).collect();
        let Some(numbers) = numbers.filter(|numbers| !numbers.is_empty()) else { return };
        // Files that were joined count again from the start.
        let is_count =
            numbers[0] <= 1 && numbers.iter().zip(numbers[0]..).all(|(own, next)| *own == next);
        if !is_count {
            if numbers.len() < self.sheet.len() {
                return;
            }
            let note = "the first column has no name, and was left out as an index; if it is an attribute, name it, or set `rename`";
            self.sheet.notes.push(note.into());
        }
        self.is_spent[0] = true;
    }
}
