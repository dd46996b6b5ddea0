//! From what a cell stores, and its style, to its text or the reason why it has no certain one.

use std::rc::Rc;

use revisor_rules::Fault;
use revisor_rules::files::{FileSettings, Numbers, Struck, Uncalculated};
use revisor_rules::quote::quoted;

use super::format::{Epoch, NumberFormat, Rendering};
use super::number::Number;
use super::rich_text::{RichText, StruckPart};

/// Any text that Excel allows. Many cells can share one text, and each may need its own copy.
const LONGEST_TEXT: usize = 1 << 17;

#[derive(Clone)]
pub enum CellContent {
    Empty,
    Text(RichText),
    /// With the day from which it counts, should its format make it a date.
    Number(Number, Epoch),
    Boolean(bool),
    Error,
    /// A formula, with the placeholder that the file may hold for its result.
    Uncalculated(Option<Box<CellContent>>),
}

#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub format: &'a NumberFormat,
    pub is_struck: bool,
    pub possible: Possible,
}

/// What may be done to a cell's look by rules that only a spreadsheet can apply.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Possible {
    pub strike: bool,
    pub other_format: bool,
}

impl Possible {
    pub fn or(self, other: Self) -> Self {
        Self {
            strike: self.strike || other.strike,
            other_format: self.other_format || other.other_format,
        }
    }
}

/// A cell that is not empty.
#[derive(Clone)]
pub struct SheetCell {
    pub text: Rc<str>,
    /// The number or date that the text stands for.
    pub number: Option<Rc<str>>,
    /// It counts only once the cell turns out to be part of the table, and not of a title.
    pub fault: Option<Rc<Fault>>,
    /// Whether all of it is struck through.
    pub is_struck: bool,
}

impl SheetCell {
    pub fn read(content: CellContent, style: Style, settings: &FileSettings) -> Option<Self> {
        let mut struck = if style.is_struck { StruckPart::All } else { StruckPart::Nothing };
        let cell = match content {
            CellContent::Empty => return None,
            CellContent::Text(text) if text.text.trim().is_empty() => return None,
            CellContent::Text(text) if text.text.len() > LONGEST_TEXT => {
                let cause = format!("the cell is over the limit of {LONGEST_TEXT} bytes");
                Self::new("…".into()).refused(Fault::new(cause))
            }
            CellContent::Text(text) => {
                struck = text.struck_part(style.is_struck);
                let text = match (&struck, settings.struck) {
                    (StruckPart::Some(rest), Some(Struck::Skip)) => rest.as_str().into(),
                    _ => text.text,
                };
                Self::of_text(text, style.format, settings.numbers)
            }
            CellContent::Number(number, epoch) => Self::of_number(&number, epoch, style, settings),
            CellContent::Boolean(value) => Self::new(value.to_string().into()),
            CellContent::Error => {
                Self::new("#".into()).refused(Fault::new("the formula has failed"))
            }
            CellContent::Uncalculated(result) => match (result, settings.formulas) {
                (_, Some(Uncalculated::Empty)) => return None,
                (Some(result), Some(Uncalculated::Stored)) => {
                    return Self::read(*result, style, settings);
                }
                (result, _) => Self::new("=".into()).refused(uncalculated(result.is_some())),
            },
        };
        if cell.text.is_empty() {
            return None;
        }
        Some(cell.with_strike(&struck, style.possible, settings.struck))
    }

    fn new(text: Rc<str>) -> Self {
        Self { text, number: None, fault: None, is_struck: false }
    }

    fn refused(self, fault: Fault) -> Self {
        Self { fault: Some(fault.into()), ..self }
    }

    fn of_text(text: Rc<str>, format: &NumberFormat, numbers: Option<Numbers>) -> Self {
        match format.render_text(&text) {
            Some(rendering) if numbers != Some(Numbers::Stored) => {
                Self::settle(rendering, text, format, numbers)
            }
            _ => Self::new(text),
        }
    }

    fn of_number(number: &Number, epoch: Epoch, style: Style, settings: &FileSettings) -> Self {
        let stored: Rc<str> = style.format.stored(number, epoch).into();
        let cell = if settings.numbers == Some(Numbers::Stored) {
            Self::new(stored.clone())
        } else if style.possible.other_format {
            let fault = Fault::new("how the number is shown depends on a condition or a locale");
            Self::new(stored.clone()).refused(fault.hint("set `numbers` to `stored`"))
        } else {
            let rendering = style.format.render(number, epoch);
            Self::settle(rendering, stored.clone(), style.format, settings.numbers)
        };
        Self { number: Some(stored), ..cell }
    }

    fn settle(
        rendering: Rendering,
        stored: Rc<str>,
        format: &NumberFormat,
        numbers: Option<Numbers>,
    ) -> Self {
        let fault = match (rendering, numbers) {
            (Rendering::AsStored, _) => return Self::new(stored),
            (Rendering::Exact(text), _)
            | (Rendering::Lossy { shown: Some(text), .. }, Some(Numbers::Shown))
            | (Rendering::Lossy { unrounded: text, .. }, Some(Numbers::Unrounded)) => {
                return Self::new(text.into());
            }
            (Rendering::Lossy { shown, unrounded }, _) => lossy(&stored, shown, &unrounded),
            (Rendering::Unknown, _) => {
                let code = quoted(format.code());
                Fault::new(format!("it is not certain how {code} shows {}", quoted(&stored)))
                    .hint("change the number format, or set `numbers` to `stored`")
            }
        };
        Self::new(stored).refused(fault)
    }

    fn with_strike(self, struck: &StruckPart, possible: Possible, setting: Option<Struck>) -> Self {
        let (cause, hint) = match (struck, setting) {
            (_, Some(Struck::Keep)) => return self,
            (StruckPart::All, None) => {
                ("it is struck through", "delete it, or set `struck` to `skip` or `keep`")
            }
            // This stands unless the row is skipped.
            (StruckPart::All, Some(Struck::Skip)) => (
                "it is struck through, but only a whole row below the header can be skipped",
                "strike the whole row, delete what no longer holds, or set `struck` to `keep`",
            ),
            (StruckPart::Some(_), None) => (
                "a part of it is struck through",
                "delete that part, or set `struck` to `skip` or `keep`",
            ),
            _ if possible.strike => (
                "a conditional format or the style of its row may strike it through",
                "remove that format, or set `struck` to `keep`",
            ),
            _ => return self,
        };
        let is_struck = matches!(struck, StruckPart::All);
        Self { is_struck, ..self.refused(Fault::new(cause).hint(hint)) }
    }
}

fn uncalculated(has_placeholder: bool) -> Fault {
    let values = if has_placeholder { "`stored` or `empty`" } else { "`empty`" };
    Fault::new("the formula was never calculated").hint(format!(
        "recalculate the workbook in a spreadsheet and save it, or set `formulas` to {values}"
    ))
}

fn lossy(stored: &str, shown: Option<String>, unrounded: &str) -> Fault {
    let stored = quoted(stored);
    let cause = match shown.as_deref() {
        None => format!("its format does not show all of {stored}"),
        Some("") => format!("its format hides {stored}"),
        Some(shown) => format!("{stored} is shown as {}", quoted(shown)),
    };
    let values = if shown.is_some() { "`shown`, `stored`" } else { "`stored`" };
    Fault::new(cause).hint(format!(
        "change the cell, or set `numbers` to {values} or `unrounded`, which reads {}",
        quoted(unrounded)
    ))
}
