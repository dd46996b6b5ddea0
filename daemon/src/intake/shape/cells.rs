//! Other ways to write a list, and "any".

use revisor_rules::Fault;
use revisor_rules::cell::parse_name;

use super::Shaping;
use crate::intake::json;

impl Shaping<'_> {
    pub(super) fn rewrite_cells(&mut self) -> Result<(), Fault> {
        let settings = self.reader.settings;
        for name in settings.list.iter().flat_map(|list| list.columns()) {
            self.find("list", name)?;
        }
        for name in settings.any.iter().flat_map(|any| any.columns()) {
            self.find("any", name)?;
        }
        for column in &mut self.sheet.columns {
            let name = parse_name(&column.name);
            let is_range =
                settings.ranges.as_ref().is_some_and(|ranges| ranges.contains_key(&column.name));
            let list = settings.list.as_ref().and_then(|list| list.of(&name)).filter(|_| !is_range);
            let any = settings.any.as_ref().and_then(|any| any.of(&name));
            for text in column.texts.iter_mut().take_while(|_| list.is_some() || any.is_some()) {
                match list {
                    _ if any.is_some_and(|marks| marks.has(text.trim())) => *text = "*".into(),
                    Some(separators) => *text = with_pipes(text.trim(), &separators.0),
                    None => {}
                }
            }
        }
        Ok(())
    }
}

/// The cell in the usual syntax. A backslash keeps a separator in its value.
fn with_pipes(text: &str, separators: &[String]) -> String {
    let separators = separators.iter().filter(|separator| !separator.is_empty());
    if separators.clone().count() > 0
        && text.starts_with('[')
        && let Some(cell) = json::array(text)
    {
        return cell;
    }
    let leading = |rest: &str| separators.clone().find(|separator| rest.starts_with(*separator));
    let mut values = vec![String::new()];
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let value = values.last_mut().expect("there is a value");
        let taken = match next {
            _ if let Some(separator) = leading(rest) => {
                values.push(String::new());
                separator.len()
            }
            '\\' if rest[1..].starts_with(['|', '\\']) => {
                value.push_str(&rest[..2]);
                2
            }
            '\\' if let Some(separator) = leading(&rest[1..]) => {
                value.push_str(separator);
                1 + separator.len()
            }
            '|' => {
                value.push_str(r"\|");
                1
            }
            other => {
                value.push(other);
                other.len_utf8()
            }
        };
        rest = &rest[taken..];
    }
    Vec::from_iter(values.iter().map(|value| value.trim()).filter(|value| !value.is_empty()))
        .join("|")
}
