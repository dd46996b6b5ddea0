//! Of each cell style, the number format and whether its font is struck through.

use std::rc::Rc;

use foldhash::HashMap;
use revisor_rules::Fault;

use crate::intake::workbook::cell::{Possible, Style};
use crate::intake::workbook::format::NumberFormat;
use crate::intake::workbook::xml::{DOCUMENT, Xml};
use crate::intake::workbook::{MOST_STYLES, check_count};

struct XlsxCellStyle {
    format: Rc<NumberFormat>,
    is_struck: bool,
}

#[derive(Default)]
pub struct XlsxStyles {
    general: NumberFormat,
    cells: Vec<XlsxCellStyle>,
    /// What each conditional format does where its condition holds.
    conditional: Vec<Possible>,
}

impl XlsxStyles {
    pub fn read(xml: &mut Xml) -> Result<Self, Fault> {
        let mut codes = Vec::new();
        let mut fonts = Vec::new();
        let mut cells = Vec::new();
        let mut conditional = Vec::new();
        while xml.advance(DOCUMENT)? {
            match xml.local_name() {
                "numFmts" => codes = list(xml, "numFmt", code)?,
                "fonts" => fonts = list(xml, "font", effects)?,
                "cellXfs" => cells = list(xml, "xf", format_and_font)?,
                "dxfs" => conditional = list(xml, "dxf", effects)?,
                "extLst" => xml.skip()?,
                _ => {}
            }
        }
        let codes = codes.into_iter().flatten().collect();
        let are_struck = Vec::from_iter(fonts.iter().map(|font| font.strike));
        Ok(Self { conditional, ..Self::new(&codes, &are_struck, cells) })
    }

    /// From the codes by number, whether each font is struck through, and the format and the font of each style.
    pub fn new(
        codes: &HashMap<u32, String>,
        are_struck: &[bool],
        cells: Vec<(u32, usize)>,
    ) -> Self {
        let mut formats: HashMap<u32, Rc<NumberFormat>> = HashMap::default();
        let mut styles = Self::default();
        for (id, font) in cells {
            let format = formats.entry(id).or_insert_with(|| Rc::new(format(id, codes)));
            let is_struck = are_struck.get(font) == Some(&true);
            styles.cells.push(XlsxCellStyle { format: format.clone(), is_struck });
        }
        styles
    }

    pub fn cell(&self, id: usize) -> Style<'_> {
        let style = self.cells.get(id);
        Style {
            format: style.map_or(&self.general, |style| &style.format),
            is_struck: style.is_some_and(|style| style.is_struck),
            possible: Possible::default(),
        }
    }

    pub fn conditional(&self, id: usize) -> Possible {
        self.conditional.get(id).copied().unwrap_or_default()
    }
}

/// Reads each element of this name inside the current one.
fn list<T>(
    xml: &mut Xml,
    name: &str,
    read: fn(&mut Xml) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    let element = xml.element();
    let mut items = Vec::new();
    while xml.advance(element)? {
        if xml.local_name() == name {
            items.push(read(xml)?);
            check_count(items.len(), MOST_STYLES, "styles")?;
        }
    }
    Ok(items)
}

fn code(xml: &mut Xml) -> Result<Option<(u32, String)>, Fault> {
    Ok(xml.parsed("numFmtId").zip(xml.attribute("formatCode")))
}

fn format_and_font(xml: &mut Xml) -> Result<(u32, usize), Fault> {
    Ok((xml.parsed("numFmtId").unwrap_or(0), xml.parsed("fontId").unwrap_or(0)))
}

/// What the current font or conditional format does to a cell.
pub fn effects(xml: &mut Xml) -> Result<Possible, Fault> {
    let element = xml.element();
    let mut effects = Possible::default();
    while xml.advance(element)? {
        match xml.local_name() {
            "strike" => effects.strike = is_strike(xml),
            "numFmt" => effects.other_format = xml.parsed("numFmtId") != Some(0),
            _ => {}
        }
    }
    Ok(effects)
}

/// At a `strike` element, which can also switch the line off.
pub fn is_strike(xml: &Xml) -> bool {
    xml.flag("val").unwrap_or(true)
}

fn format(id: u32, codes: &HashMap<u32, String>) -> NumberFormat {
    match codes.get(&id).map(String::as_str).or_else(|| built_in(id)) {
        Some(code) => NumberFormat::parse(code),
        None => NumberFormat::unknown(&format!("format {id}")),
    }
}

/// The formats that a file names by number alone (18.8.30), as far as they matter to a value.
/// Those of currencies are missing, since the symbol is that of the reader's locale.
fn built_in(id: u32) -> Option<&'static str> {
    Some(match id {
        0 => "General",
        1 => "0",
        2 => "0.00",
        3 | 37 | 38 | 41 => "#,##0",
        4 | 39 | 40 | 43 => "#,##0.00",
        9 => "0%",
        10 => "0.00%",
        11 => "0.00E+00",
        12 => "# ?/?",
        13 => "# ??/??",
        14 | 15 => "y-m-d",
        16 => "m-d",
        17 => "y-m",
        18 | 20 => "h:m",
        19 | 21 => "h:m:s",
        22 => "y-m-d h:m",
        // The parts that these East Asian dates and times show vary with the locale.
        27..=36 | 50..=58 => "y-m-d h:m:s",
        45 => "m:s",
        46 => "[h]:m:s",
        47 => "m:s.0",
        48 => "##0.0E+0",
        49 => "@",
        _ => return None,
    })
}
