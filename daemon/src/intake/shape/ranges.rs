//! Two columns with the ends of a range become one.

use foldhash::HashMap;
use revisor_rules::quote::quoted;
use revisor_rules::{Column, Fault, ValueType};

use super::{Shaping, marks};

/// A range of an attribute with no type is spelled out.
const MOST_VALUES: i64 = 1_000;

impl Shaping<'_> {
    pub(super) fn join_ends(&mut self) -> Result<(), Fault> {
        let width = self.sheet.columns.len();
        for (attribute, [from, to]) in self.reader.settings.ranges.iter().flatten() {
            let [from, to] = [self.spend("ranges", from)?, self.spend("ranges", to)?];
            let value_type = self.declaration(attribute).and_then(|own| own.r#type);
            let is_typed = value_type.is_some_and(|own| own != ValueType::Text);
            let mut joined = Column::new(attribute);
            let mut places = HashMap::default();
            for row in 0..self.sheet.len() {
                let ends = [from, to].map(|column| self.sheet.cells[row * width + column]);
                let place = match places.get(&ends) {
                    Some(place) => *place,
                    None => {
                        let cell = range(self.text(row, from), self.text(row, to), is_typed);
                        let cell = cell.map_err(|fault| Fault {
                            hint: fault.hint,
                            ..self.fault_at(row, from, fault.cause)
                        })?;
                        *places.entry(ends).or_insert(joined.place(cell.as_bytes()))
                    }
                };
                self.sheet.cells[row * width + from] = place;
            }
            let old = std::mem::replace(&mut self.sheet.columns[from], joined);
            self.unread.push(old.name);
            self.is_spent[from] = false;
        }
        Ok(())
    }
}

/// An empty end is open.
fn range(from: &str, to: &str, is_typed: bool) -> Result<String, Fault> {
    let [from, to] = [from, to].map(|end| if marks::is_open_end(end) { "" } else { end });
    // A data frame with a gap in a column of whole numbers writes them with a point.
    let whole = |end: &str| end.strip_suffix(".0").unwrap_or(end).parse::<i64>();
    let shown = || quoted(&format!("{from}..{to}"));
    let cause = match (whole(from), whole(to)) {
        _ if from.is_empty() && to.is_empty() => return Ok("*".into()),
        (Err(_), _) if from == to => return Ok(from.into()),
        _ if is_typed => return Ok(format!("{from}..{to}")),
        (Ok(from), Ok(to)) if to < from => {
            return Err(Fault::new(format!("the range {} runs backwards", shown())));
        }
        (Ok(from), Ok(to)) if to.saturating_sub(from) < MOST_VALUES => {
            return Ok(Vec::from_iter((from..=to).map(|value| value.to_string())).join("|"));
        }
        (Ok(_), Ok(_)) => format!("has over {MOST_VALUES} values"),
        _ if from.is_empty() || to.is_empty() => "has an open end".into(),
        _ => "is not one of whole numbers".into(),
    };
    let fault = Fault::new(format!("the range {} {cause}", shown()));
    Err(fault.hint("set `type`, `min` and `max` for the attribute in schema.toml"))
}
