//! The styles of cells, text and sheets, with what they inherit.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use revisor_rules::Fault;

use super::data_style::DataStyles;
use crate::intake::workbook::cell::Possible;
use crate::intake::workbook::format::NumberFormat;
use crate::intake::workbook::xml::Xml;
use crate::intake::workbook::{MOST_STYLES, check_count};

pub const DEFAULT: &str = "Default";
/// Ends a chain of parents that runs in a circle.
const MOST_PARENTS: usize = 32;

/// A style as the file gives it.
#[derive(Default)]
struct Declared {
    parent: Option<String>,
    data_style: Option<String>,
    is_struck: Option<bool>,
    /// The styles that take over under some condition.
    conditional: Vec<String>,
    is_hidden: bool,
}

#[derive(Default)]
pub struct OdsCellStyle {
    pub format: Option<Rc<NumberFormat>>,
    /// The format has the currency of its writer's locale, which only a cell's text can confirm.
    pub assumes_dollar: bool,
    pub is_struck: bool,
    pub possible: Possible,
}

#[derive(Default)]
pub struct OdsStyles {
    cells: HashMap<String, Declared>,
    texts: HashMap<String, Declared>,
    hidden_sheets: HashSet<String>,
    data: DataStyles,
    resolved: HashMap<String, Rc<OdsCellStyle>>,
    plain: Rc<OdsCellStyle>,
}

impl OdsStyles {
    /// Adds the styles inside the current element.
    pub fn read(&mut self, xml: &mut Xml) -> Result<(), Fault> {
        let element = xml.element();
        while xml.advance(element)? {
            match xml.name() {
                "style:style" => self.read_style(xml)?,
                name if name.starts_with("number:") => self.data.read(xml)?,
                _ => xml.skip()?,
            }
            let count = self.cells.len() + self.texts.len() + self.hidden_sheets.len();
            check_count(count + self.data.count(), MOST_STYLES, "styles")?;
        }
        Ok(())
    }

    fn read_style(&mut self, xml: &mut Xml) -> Result<(), Fault> {
        let name = xml.attribute("name").unwrap_or_default();
        let family = xml.attribute("family").unwrap_or_default();
        let style = Declared::read(xml)?;
        if style.is_hidden {
            self.hidden_sheets.insert(name);
        } else if family == "table-cell" {
            self.cells.insert(name, style);
        } else if family == "text" || family == "paragraph" {
            self.texts.insert(name, style);
        }
        Ok(())
    }

    pub fn hides(&self, sheet_style: &str) -> bool {
        self.hidden_sheets.contains(sheet_style)
    }

    /// None if the style leaves it to the text around.
    pub fn strikes_text(&self, name: &str) -> Option<bool> {
        lineage(&self.texts, name).find_map(|style| style.is_struck)
    }

    pub fn cell(&mut self, name: &str) -> Rc<OdsCellStyle> {
        if let Some(style) = self.resolved.get(name) {
            return style.clone();
        }
        if !self.cells.contains_key(name) {
            return self.plain.clone();
        }
        let style = Rc::new(self.resolve(name));
        self.resolved.insert(name.to_owned(), style.clone());
        style
    }

    fn resolve(&self, name: &str) -> OdsCellStyle {
        let is_struck = |name: &str| {
            lineage(&self.cells, name).find_map(|style| style.is_struck).unwrap_or(false)
        };
        let code = |name: &str| {
            let data_style = lineage(&self.cells, name).find_map(|style| style.data_style.as_ref());
            self.data.code(data_style?).filter(|code| code.text != "General")
        };
        let own = code(name);
        let mut possible = Possible::default();
        for other in lineage(&self.cells, name).flat_map(|style| &style.conditional) {
            possible.strike |= is_struck(other);
            possible.other_format |= code(other).is_some_and(|code| Some(&code) != own.as_ref());
        }
        OdsCellStyle {
            format: own.as_ref().map(|code| NumberFormat::parse(&code.text).into()),
            assumes_dollar: own.is_some_and(|code| code.assumes_dollar),
            is_struck: is_struck(name),
            possible,
        }
    }
}

/// A style and its parents.
fn lineage<'a>(
    styles: &'a HashMap<String, Declared>,
    name: &str,
) -> impl Iterator<Item = &'a Declared> {
    let parent = |style: &&Declared| styles.get(style.parent.as_ref()?);
    std::iter::successors(styles.get(name), parent).take(MOST_PARENTS)
}

impl Declared {
    fn read(xml: &mut Xml) -> Result<Self, Fault> {
        let mut style = Self {
            parent: xml.attribute("parent-style-name"),
            data_style: xml.attribute("data-style-name"),
            ..Self::default()
        };
        let element = xml.element();
        while xml.advance(element)? {
            match xml.name() {
                "style:table-properties" => style.is_hidden = xml.flag("display") == Some(false),
                "style:text-properties" => style.is_struck = is_struck(xml),
                "style:map" => {
                    style.conditional.extend(xml.attribute("apply-style-name"));
                    check_count(style.conditional.len(), 1024, "conditions in one style")?;
                }
                _ => {}
            }
        }
        Ok(style)
    }
}

/// A line has a style and a type, and LibreOffice may write either alone.
fn is_struck(xml: &Xml) -> Option<bool> {
    let names = ["text-line-through-style", "text-line-through-type"];
    let values = names.into_iter().filter_map(|name| xml.attribute(name));
    values.map(|value| value != "none").reduce(|first, second| first && second)
}
