//! Turns OpenDocument's number formats into Excel's codes, so that one renderer serves both.

use foldhash::HashMap;
use revisor_rules::Fault;

use crate::intake::workbook::check_count;
use crate::intake::workbook::xml::Xml;

/// A code that no number is rendered by.
const UNKNOWN: &str = "[unknown]";
const MOST_DIGITS: usize = 64;
/// A longer code is not rendered, so no more of it is kept.
const LONGEST_SECTION: usize = 2048;

#[derive(Default, PartialEq)]
pub struct FormatCode {
    pub text: String,
    pub assumes_dollar: bool,
}

#[derive(Default)]
struct DataStyle {
    section: FormatCode,
    /// Conditions, each with the style that takes over where it holds.
    maps: Vec<(String, String)>,
}

#[derive(Default)]
pub struct DataStyles(HashMap<String, DataStyle>);

impl DataStyles {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Adds the style that is the current element.
    pub fn read(&mut self, xml: &mut Xml) -> Result<(), Fault> {
        let name = xml.attribute("name").unwrap_or_default();
        let is_percentage = xml.name() == "number:percentage-style";
        let mut is_elapsed = xml.flag("truncate-on-overflow") == Some(false);
        let mut style = DataStyle::default();
        let code = &mut style.section.text;
        if xml.attribute("transliteration-format").is_some() {
            code.push_str(UNKNOWN);
        }
        let element = xml.element();
        while xml.advance(element)? {
            match xml.local_name() {
                "number" => code.push_str(&number(xml)?),
                "scientific-number" => code.push_str(&scientific(xml)),
                "fraction" => code.push_str(&fraction(xml)),
                "text" if is_percentage => code.push_str(&literal(xml)?.replace(r"\%", "%")),
                "text" => code.push_str(&literal(xml)?),
                "currency-symbol" => {
                    let symbol = literal(xml)?;
                    style.section.assumes_dollar = symbol.is_empty();
                    code.push_str(if symbol.is_empty() { "$" } else { &symbol });
                }
                "text-content" => code.push('@'),
                "boolean" => code.push_str("General"),
                "text-properties" if xml.attribute("color").is_some() => code.push_str("[Color1]"),
                "year" => code.push_str("y "),
                "month" => code.push_str("mmm "),
                "day" => code.push_str("d "),
                "day-of-week" | "week-of-year" | "quarter" => code.push_str("ddd "),
                "hours" | "minutes" | "seconds" => {
                    code.push_str(&time_part(xml, is_elapsed));
                    is_elapsed = false;
                }
                "map" => {
                    style
                        .maps
                        .extend(xml.attribute("condition").zip(xml.attribute("apply-style-name")));
                    check_count(style.maps.len(), 16, "conditions in one number format")?;
                }
                _ => {}
            }
            code.truncate(code.floor_char_boundary(LONGEST_SECTION));
        }
        self.0.insert(name, style);
        Ok(())
    }

    pub fn code(&self, name: &str) -> Option<FormatCode> {
        let style = self.0.get(name)?;
        let mut code = FormatCode::default();
        for (condition, name) in &style.maps {
            let condition = condition.trim().trim_start_matches("value()").trim_start();
            let section = self.0.get(name).map(|style| &style.section);
            let text = section.map_or(UNKNOWN, |section| &section.text);
            code.text.push_str(&format!("[{condition}]{text};"));
            code.assumes_dollar |= section.is_some_and(|section| section.assumes_dollar);
        }
        // An empty section hides a number, while an empty code would be `General`.
        code.text.push_str(if style.section.text.is_empty() {
            "\"\""
        } else {
            &style.section.text
        });
        code.assumes_dollar |= style.section.assumes_dollar;
        Some(code)
    }
}

fn literal(xml: &mut Xml) -> Result<String, Fault> {
    let mut text = String::new();
    xml.read_text(&mut text)?;
    Ok(text.chars().take(LONGEST_SECTION).flat_map(|character| ['\\', character]).collect())
}

fn count(xml: &Xml, name: &str) -> Option<usize> {
    xml.parsed(name).map(|count: usize| count.min(MOST_DIGITS))
}

/// So many placeholders, of which the last `zeros` pad.
fn whole_digits(width: usize, zeros: usize) -> String {
    "#".repeat(width.saturating_sub(zeros)) + &"0".repeat(zeros)
}

fn decimal_digits(xml: &Xml) -> String {
    let places = count(xml, "decimal-places").unwrap_or(15);
    let is_fixed =
        xml.attribute("decimal-places").is_some() && xml.attribute("decimal-replacement").is_none();
    let zeros = count(xml, "min-decimal-places").unwrap_or(if is_fixed { places } else { 0 });
    "0".repeat(zeros) + &"#".repeat(places.saturating_sub(zeros))
}

fn number(xml: &mut Xml) -> Result<String, Fault> {
    let zeros = count(xml, "min-integer-digits").unwrap_or(1);
    let is_grouped = xml.flag("grouping") == Some(true);
    let factor: f64 = xml.parsed("display-factor").unwrap_or(1.0);
    let is_general = xml.attribute("decimal-places").is_none() && zeros <= 1 && !is_grouped;
    let has_dashes =
        xml.attribute("decimal-replacement").is_some_and(|text| !text.trim().is_empty());
    let decimals = decimal_digits(xml);
    let Some(thousands) = (0..6).find(|power| 1000f64.powi(*power) == factor) else {
        return Ok(UNKNOWN.into());
    };
    // A text's position counts the digits from the point: up to the left, and down to the right.
    let mut texts = HashMap::default();
    let element = xml.element();
    while xml.advance(element)? {
        let position: i8 = xml.parsed("position").unwrap_or(0);
        texts.insert(isize::from(position), literal(xml)?);
    }
    if has_dashes {
        return Ok(UNKNOWN.into());
    }
    if is_general && thousands == 0 && texts.is_empty() {
        return Ok("General".into());
    }
    let text_at = |position: isize| texts.get(&position).map_or("", String::as_str);
    let leftmost = texts.keys().copied().fold(0, isize::max) as usize;
    let whole = whole_digits(leftmost + 1, zeros);
    let mut code = String::from(if is_grouped { "#," } else { "" });
    for (digit, position) in whole.chars().zip((0..whole.len() as isize).rev()) {
        code.push(digit);
        code.push_str(text_at(position));
    }
    if !decimals.is_empty() {
        code.push('.');
    }
    for (digit, position) in decimals.chars().zip(1..) {
        code.push_str(text_at(-position));
        code.push(digit);
    }
    Ok(code + &",".repeat(thousands as usize))
}

fn scientific(xml: &Xml) -> String {
    let width = count(xml, "exponent-interval").unwrap_or(1);
    let whole = whole_digits(width, count(xml, "min-integer-digits").unwrap_or(1));
    let sign = if xml.flag("forced-exponent-sign") == Some(false) { '-' } else { '+' };
    let exponent = whole_digits(1, count(xml, "min-exponent-digits").unwrap_or(2));
    format!("{whole}.{}E{sign}{exponent}", decimal_digits(xml))
}

fn fraction(xml: &Xml) -> String {
    let whole = count(xml, "min-integer-digits").map(|zeros| whole_digits(1, zeros));
    let separator = xml.attribute("integer-fraction-delimiter").unwrap_or_else(|| " ".into());
    let whole = whole.map(|whole| format!("{whole}\"{separator}\"")).unwrap_or_default();
    let most = xml.parsed::<u32>("max-denominator-value").map(|most| most.to_string().len());
    let width = most.or(count(xml, "min-denominator-digits")).unwrap_or(1);
    let fixed = xml.parsed::<u32>("denominator-value");
    format!("{whole}?/{}", fixed.map_or_else(|| "?".repeat(width), |fixed| fixed.to_string()))
}

fn time_part(xml: &Xml, is_elapsed: bool) -> String {
    let letter = &xml.local_name()[..1];
    let decimals = "0".repeat(count(xml, "decimal-places").unwrap_or(0));
    if is_elapsed { format!("[{letter}].{decimals}") } else { format!("{letter}.{decimals}") }
}

/// The code that the text of a number implies, where the cell names no format.
/// None if the text is just a number, in any locale.
pub fn code_like(shown: &str) -> Option<String> {
    let is_padded = shown.len() > 1
        && shown.starts_with('0')
        && shown.bytes().all(|byte| byte.is_ascii_digit());
    if is_padded {
        return Some("0".repeat(shown.len()));
    }
    let is_figure = |character: char| character.is_ascii_digit();
    if shown.chars().all(|character| is_figure(character) || "+-−.,Ee# ".contains(character)) {
        return None;
    }
    let shown = shown.trim_start_matches('-');
    let (Some(first), Some(last)) = (shown.find(is_figure), shown.rfind(is_figure)) else {
        return Some(UNKNOWN.into());
    };
    let figures = &shown[first..=last];
    if figures.parse::<f64>().is_err() || shown.contains('"') {
        return Some(UNKNOWN.into());
    }
    let decimals = figures.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let quote = |text: &str| format!("\"{}\"", text.replace('%', "\"%\""));
    let zeros = "0".repeat(decimals);
    let point = if decimals > 0 { "." } else { "" };
    Some(format!("{}0{point}{zeros}{}", quote(&shown[..first]), quote(&shown[last + 1..])))
}
