//! OpenDocument spreadsheets. calamine drops the text that a number is shown as, and with it leading
//! zeros, and it unfolds repeated cells in memory; so the XML is read here, row by row.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};
use revisor_rules::Fault;

use super::rows::Rows;
use super::{COLUMNS, Sheets, error_cell, number, unreadable};

struct Xml<R> {
    reader: quick_xml::Reader<R>,
    buffer: Vec<u8>,
}

pub fn read(content: impl BufRead, sheets: &mut Sheets) -> Result<(), Fault> {
    let mut xml = Xml { reader: quick_xml::Reader::from_reader(content), buffer: Vec::new() };
    xml.reader.config_mut().expand_empty_elements = true;
    let (mut style, mut hidden_styles) = (None, Vec::new());
    while let Some(tag) = xml.next_start(None)? {
        match tag.name().into_inner() {
            "style:style" => style = attribute(&tag, "style:name"),
            "style:table-properties"
                if attribute(&tag, "table:display").as_deref() == Some("false") =>
            {
                hidden_styles.push(style.clone());
            }
            "table:table" => {
                let is_visible = !hidden_styles.contains(&attribute(&tag, "table:style-name"));
                if let Some(rows) =
                    sheets.begin(&attribute(&tag, "table:name").unwrap_or_default(), is_visible)
                {
                    xml.table(rows)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let value = tag.try_get_attribute(name).ok()??.value;
    quick_xml::escape::unescape(&value).ok().map(Into::into)
}

fn count(tag: &BytesStart, name: &str) -> u32 {
    attribute(tag, name).and_then(|count| count.parse().ok()).unwrap_or(1)
}

impl<R: BufRead> Xml<R> {
    fn next(&mut self) -> Result<Event<'_>, Fault> {
        self.buffer.clear();
        self.reader.read_event_into(&mut self.buffer).map_err(unreadable)
    }

    /// The next opening tag before the end of the element `within`.
    fn next_start(&mut self, within: Option<&str>) -> Result<Option<BytesStart<'static>>, Fault> {
        loop {
            match self.next()? {
                Event::Start(tag) => return Ok(Some(tag.into_owned())),
                Event::End(tag) if Some(tag.name().into_inner()) == within => return Ok(None),
                Event::Eof if within.is_none() => return Ok(None),
                Event::Eof => return Err(unreadable("it ends too soon")),
                _ => {}
            }
        }
    }

    fn table(&mut self, rows: &mut Rows) -> Result<(), Fault> {
        let mut row = 1u32;
        while let Some(tag) = self.next_start(Some("table:table"))? {
            if tag.name().into_inner() == "table:table-row" {
                // A row that repeats says nothing new.
                let cells = self.row(row, rows)?;
                if !rows.push(row, cells)? {
                    break;
                }
                row = row.saturating_add(count(&tag, "table:number-rows-repeated"));
            }
        }
        Ok(())
    }

    fn row(&mut self, row: u32, rows: &mut Rows) -> Result<Vec<String>, Fault> {
        let (mut cells, mut column) = (Vec::new(), 0);
        while let Some(tag) = self.next_start(Some("table:table-row"))? {
            let shown = self.text()?;
            let types =
                ["office:value-type", "calcext:value-type"].map(|name| attribute(&tag, name));
            if types.iter().flatten().any(|kind| kind == "error") {
                return Err(error_cell(row, column));
            }
            let value = attribute(&tag, "office:value")
                .and_then(|value| Some(number(value.parse().ok()?, Some(&shown))));
            let other = || {
                ["office:date-value", "office:boolean-value"]
                    .iter()
                    .find_map(|name| attribute(&tag, name))
            };
            let text = value.or_else(other).unwrap_or(shown);
            let repeats = count(&tag, "table:number-columns-repeated") as usize;
            let (width, height) = (
                count(&tag, "table:number-columns-spanned"),
                count(&tag, "table:number-rows-spanned"),
            );
            if (width > 1 || height > 1) && column < COLUMNS {
                rows.merge(
                    column,
                    width as usize,
                    row.saturating_add(height.saturating_sub(1)),
                    &text,
                );
            }
            if !text.is_empty() && tag.name().into_inner() != "table:covered-table-cell" {
                if column + repeats > COLUMNS || repeats > 1 && repeats * text.len() > 1 << 18 {
                    return Err(
                        Fault::new("a cell is repeated over too many columns").row(row.into())
                    );
                }
                cells.resize(column, String::new());
                cells.resize(column + repeats, text);
            }
            column += repeats;
        }
        Ok(cells)
    }

    /// The paragraphs of the element just opened, without its comments and drawings.
    fn text(&mut self) -> Result<String, Fault> {
        let (mut text, mut depth, mut in_paragraph) = (String::new(), 0, false);
        loop {
            match self.next()? {
                Event::Start(tag) => {
                    in_paragraph |= depth == 0 && tag.name().into_inner() == "text:p";
                    depth += 1;
                    match tag.name().into_inner() {
                        _ if !in_paragraph => {}
                        "text:p" | "text:line-break" if !text.is_empty() => text.push('\n'),
                        "text:tab" => text.push('\t'),
                        "text:s" => text.extend(std::iter::repeat_n(
                            ' ',
                            count(&tag, "text:c").min(16) as usize,
                        )),
                        _ => {}
                    }
                }
                Event::End(_) if depth == 0 => return Ok(text),
                Event::End(_) => {
                    depth -= 1;
                    in_paragraph &= depth > 0;
                }
                Event::Text(part) if in_paragraph => text += &part.xml10_content(),
                Event::GeneralRef(name) if in_paragraph => {
                    text += &quick_xml::escape::unescape(&format!("&{};", &*name))
                        .map_err(unreadable)?;
                }
                Event::Eof => return Err(unreadable("it ends too soon")),
                _ => {}
            }
        }
    }
}
