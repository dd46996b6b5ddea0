//! One sheet of texts, written both as xlsx and as ods. Reading it checks that the two agree.

use revisor_harness::RowSet;
use rust_xlsxwriter::{Format, Workbook};

use super::read_as;
use crate::samples::zip;

pub const STRUCK_STYLES: &str = r#"
    <style:style style:name="gone" style:family="table-cell"><style:text-properties style:text-line-through-style="solid"/></style:style>
    <style:style style:name="struck" style:family="table-cell" style:parent-style-name="gone"/>
    <style:style style:name="run" style:family="text"><style:text-properties style:text-line-through-type="single"/></style:style>"#;

struct Merge {
    rows: std::ops::RangeInclusive<u32>,
    columns: std::ops::RangeInclusive<u16>,
}

pub struct Twins {
    rows: Vec<Vec<String>>,
    merges: Vec<Merge>,
}

impl Twins {
    /// Commas separate cells. `~x` is a struck cell, and `a{b}c` has a struck run.
    pub fn new(rows: &[&str]) -> Self {
        let cells = |row: &&str| row.split(',').map(str::to_owned).collect();
        Self { rows: rows.iter().map(cells).collect(), merges: Vec::new() }
    }

    /// From `A1:B2`. The cells keep their texts.
    pub fn merge(mut self, range: &str) -> Self {
        let &[left, top, b':', right, bottom] = range.as_bytes() else { panic!("{range}") };
        self.merges.push(Merge {
            rows: u32::from(top - b'1')..=u32::from(bottom - b'1'),
            columns: u16::from(left - b'A')..=u16::from(right - b'A'),
        });
        self
    }

    #[track_caller]
    pub fn read(&self, settings: &str) -> Result<(String, RowSet), String> {
        let result = read_as(settings, self.xlsx());
        assert_eq!(result, read_as(settings, self.ods()), "xlsx and ods differ");
        result
    }

    #[track_caller]
    pub fn refusal(&self, settings: &str) -> String {
        self.read(settings).unwrap_err()
    }

    fn xlsx(&self) -> Vec<u8> {
        let plain = Format::new();
        let struck = Format::new().set_font_strikethrough();
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet();
        for Merge { rows, columns } in &self.merges {
            sheet
                .merge_range(
                    *rows.start(),
                    *columns.start(),
                    *rows.end(),
                    *columns.end(),
                    "",
                    &plain,
                )
                .unwrap();
        }
        for (row, cells) in (0..).zip(&self.rows) {
            for (column, text) in (0..).zip(cells) {
                let formats = [&plain, &struck].into_iter().cycle();
                let runs = formats.zip(text.split(['{', '}'])).filter(|(_, run)| !run.is_empty());
                let runs: Vec<_> = runs.collect();
                match text.strip_prefix('~') {
                    Some(text) => sheet.write_with_format(row, column, text, &struck),
                    None if runs.len() > 1 => sheet.write_rich_string(row, column, &runs),
                    None => sheet.write(row, column, text),
                }
                .unwrap();
            }
        }
        workbook.save_to_buffer().unwrap()
    }

    fn ods(&self) -> Vec<u8> {
        let mut xml = format!("<office:automatic-styles>{STRUCK_STYLES}</office:automatic-styles>");
        xml += "<table:table>";
        for (row, cells) in (0..).zip(&self.rows) {
            xml += "<table:table-row>";
            for (column, text) in (0..).zip(cells) {
                xml += &self.ods_cell(row, column, text);
            }
            xml += "</table:table-row>";
        }
        xml += "</table:table>";
        zip(&[("content.xml", format!("<document>{xml}</document>").as_bytes())])
    }

    fn ods_cell(&self, row: u32, column: u16, text: &str) -> String {
        let mut name = "table:table-cell";
        let mut attributes = String::new();
        for Merge { rows, columns } in &self.merges {
            if (row, column) == (*rows.start(), *columns.start()) {
                attributes += &format!(
                    r#" table:number-rows-spanned="{}" table:number-columns-spanned="{}""#,
                    rows.clone().count(),
                    columns.len()
                );
            } else if rows.contains(&row) && columns.contains(&column) {
                name = "table:covered-table-cell";
            }
        }
        if text.starts_with('~') {
            attributes += r#" table:style-name="struck""#;
        }
        let text = text.trim_start_matches('~').replace('}', "</text:span>");
        let text = text.replace('{', r#"<text:span text:style-name="run">"#);
        format!("<{name}{attributes}><text:p>{text}</text:p></{name}>")
    }
}
