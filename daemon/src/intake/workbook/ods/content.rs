//! What a cell stores. The text beside a value follows its writer's locale, so values are
//! rendered from their formats, as those of an xlsx file are.

use std::rc::Rc;
use std::sync::LazyLock;

use jiff::{Span, SpanRelativeTo, Unit};
use quick_xml::escape::unescape;
use revisor_rules::Fault;
use revisor_rules::files::FileSettings;
use revisor_rules::quote::quoted;

use super::data_style::code_like;
use super::styles::{OdsCellStyle, OdsStyles};
use crate::intake::workbook::cell::{CellContent, SheetCell, Style};
use crate::intake::workbook::format::{Epoch, NumberFormat};
use crate::intake::workbook::number::Number;
use crate::intake::workbook::rich_text::{Builder, RichText};
use crate::intake::workbook::unreadable;
use crate::intake::workbook::xml::{Xml, XmlStep, is_true};

static GENERAL: LazyLock<NumberFormat> = LazyLock::new(NumberFormat::default);
static DATE: LazyLock<NumberFormat> = LazyLock::new(|| NumberFormat::parse("y-m-d h:m:s.000"));
static DURATION: LazyLock<NumberFormat> = LazyLock::new(|| NumberFormat::parse("[h]:m:s.000"));

#[derive(Clone)]
enum OdsValue {
    Number(Number),
    /// In days, as is a time.
    Date(Number),
    Time(Number),
    Boolean(bool),
    Text(RichText),
    Error,
    /// The cell has the type of a number or a date, but none is given.
    Missing,
    Malformed(String),
}

/// The attributes of a cell.
pub struct OdsTag {
    pub style: Option<Rc<OdsCellStyle>>,
    pub repeats: usize,
    pub width: usize,
    pub height: u32,
    value: Option<OdsValue>,
    has_formula: bool,
}

pub struct OdsCell {
    value: Option<OdsValue>,
    /// None if the cell has no paragraph.
    shown: Option<RichText>,
    has_formula: bool,
}

impl OdsTag {
    pub fn read(xml: &Xml, styles: &mut OdsStyles) -> Self {
        let mut tag =
            Self { style: None, repeats: 1, width: 1, height: 1, value: None, has_formula: false };
        let mut number = None;
        let mut is_error = false;
        let mut needs_value = false;
        for (name, text) in xml.attributes() {
            let count = || text.parse().unwrap_or(1u32).max(1);
            let malformed = || OdsValue::Malformed(text.to_string());
            match name {
                "office:value-type" | "calcext:value-type" => {
                    is_error |= text == "error";
                    needs_value |= !matches!(&*text, "string" | "void");
                }
                "table:style-name" => {
                    tag.style = Some(styles.cell(&unescape(&text).unwrap_or_default()))
                }
                "table:number-columns-repeated" => tag.repeats = count() as usize,
                "table:number-columns-spanned" => tag.width = count() as usize,
                "table:number-rows-spanned" => tag.height = count(),
                "table:formula" => {
                    tag.has_formula = true;
                    // LibreOffice keeps the booleans of an xlsx file in this form.
                    if matches!(&*text, "of:=TRUE()" | "of:=FALSE()") {
                        tag.value = Some(OdsValue::Boolean(text.contains("TRUE")));
                    }
                }
                "office:value" => number = Some(text),
                "office:boolean-value" => match &*text {
                    "true" | "false" | "1" | "0" => {
                        tag.value = Some(OdsValue::Boolean(is_true(&text)))
                    }
                    // LibreOffice writes any number here whose format is that of a boolean.
                    _ => number = Some(text),
                },
                "office:date-value" => {
                    let days = Epoch::days_at(&text).map(|days| Number::new(days, false));
                    tag.value = Some(days.map_or_else(malformed, OdsValue::Date));
                }
                "office:time-value" => {
                    let days = days_in(&text).map(|days| Number::new(days, false));
                    tag.value = Some(days.map_or_else(malformed, OdsValue::Time));
                }
                "office:string-value" => {
                    let plain = unescape(&text).map(|text| OdsValue::Text(RichText::plain(&text)));
                    tag.value = Some(plain.unwrap_or_else(|_| malformed()));
                }
                _ => {}
            }
        }
        if is_error {
            tag.value = Some(OdsValue::Error);
        } else if let Some(text) = number.filter(|text| tag.value.is_none() && !text.is_empty()) {
            let number = Number::parse(&text, tag.has_formula);
            tag.value =
                Some(number.map_or_else(|| OdsValue::Malformed(text.into()), OdsValue::Number));
        } else if needs_value && tag.has_formula && tag.value.is_none() {
            tag.value = Some(OdsValue::Missing);
        }
        tag
    }

    /// Reads to the end of the cell, past its comments and drawings.
    pub fn read_content(
        &self,
        xml: &mut Xml,
        styles: &OdsStyles,
        builder: &mut Builder,
    ) -> Result<OdsCell, Fault> {
        if let Some(OdsValue::Malformed(text)) = &self.value {
            return Err(unreadable(format!("{} is no value of its type", quoted(text))));
        }
        let element = xml.element();
        let mut has_paragraph = false;
        while xml.advance(element)? {
            if !matches!(xml.name(), "text:p" | "text:h") {
                xml.skip()?;
                continue;
            }
            if has_paragraph {
                builder.text.push('\n');
            }
            has_paragraph = true;
            read_span(xml, styles, None, builder)?;
        }
        let shown = has_paragraph.then(|| builder.take());
        Ok(OdsCell { value: self.value.clone(), shown, has_formula: self.has_formula })
    }
}

fn days_in(duration: &str) -> Option<f64> {
    let span: Span = duration.parse().ok()?;
    span.total((Unit::Day, SpanRelativeTo::days_are_24_hours())).ok()
}

/// Adds the text of a paragraph, or of an element inside one.
fn read_span(
    xml: &mut Xml,
    styles: &OdsStyles,
    outer_strike: Option<bool>,
    builder: &mut Builder,
) -> Result<(), Fault> {
    let element = xml.element();
    let is_struck = xml.attribute("style-name").and_then(|name| styles.strikes_text(&name));
    let is_struck = is_struck.or(outer_strike);
    loop {
        let step = xml.step(element, Some(&mut builder.text))?;
        builder.end_run(is_struck);
        match step {
            XmlStep::Done => return Ok(()),
            XmlStep::Closed | XmlStep::Other => {}
            XmlStep::Opened => match xml.name() {
                "text:line-break" => builder.text.push('\n'),
                "text:tab" => builder.text.push('\t'),
                "text:s" => {
                    builder.text.push_str(&" ".repeat(xml.parsed("c").unwrap_or(1).min(16)))
                }
                name if name.starts_with("text:") => read_span(xml, styles, is_struck, builder)?,
                _ => xml.skip()?,
            },
        }
    }
}

impl OdsCell {
    pub fn is_empty(&self) -> bool {
        self.value.is_none() && !self.has_formula && self.shown_text().is_empty()
    }

    fn shown_text(&self) -> &str {
        self.shown.as_ref().map_or("", |shown| shown.text.trim())
    }

    pub fn cell(&self, style: &OdsCellStyle, settings: &FileSettings) -> Option<SheetCell> {
        let own = style.format.as_deref();
        let for_dates = own.filter(|format| format.is_for_dates());
        let implied;
        let format = match (&self.value, own) {
            (Some(OdsValue::Date(_)), _) => for_dates.unwrap_or(&DATE),
            (Some(OdsValue::Time(_)), _) => for_dates.unwrap_or(&DURATION),
            (Some(OdsValue::Number(_)), None) => {
                implied = code_like(self.shown_text()).map(|code| NumberFormat::parse(&code));
                implied.as_ref().unwrap_or(&GENERAL)
            }
            (Some(_), Some(own)) => own,
            // A paragraph with no value beside it has been through its format already.
            _ => &GENERAL,
        };
        let mut possible = style.possible;
        possible.other_format |= style.assumes_dollar && !self.shown_text().contains('$');
        SheetCell::read(
            self.content(),
            Style { format, is_struck: style.is_struck, possible },
            settings,
        )
    }

    fn content(&self) -> CellContent {
        let content = match (self.value.clone(), &self.shown) {
            (
                Some(OdsValue::Number(number) | OdsValue::Date(number) | OdsValue::Time(number)),
                _,
            ) => CellContent::Number(number, Epoch::Calendar),
            (Some(OdsValue::Boolean(value)), _) => CellContent::Boolean(value),
            (Some(OdsValue::Error | OdsValue::Malformed(_)), _) => CellContent::Error,
            (Some(OdsValue::Missing), _) => CellContent::Uncalculated(None),
            // Only the paragraphs tell which runs are struck.
            (Some(OdsValue::Text(text)), Some(shown)) if text.text == shown.text => {
                CellContent::Text(shown.clone())
            }
            (Some(OdsValue::Text(text)), _) => CellContent::Text(text),
            (None, Some(shown)) => CellContent::Text(shown.clone()),
            (None, None) => CellContent::Empty,
        };
        // A spreadsheet writes a paragraph for each result, also for an empty one.
        if !self.has_formula || self.shown.is_some() {
            return content;
        }
        match &content {
            CellContent::Empty => CellContent::Uncalculated(None),
            CellContent::Number(number, _) if number.magnitude.is_zero() => {
                CellContent::Uncalculated(Some(content.into()))
            }
            _ => content,
        }
    }
}
