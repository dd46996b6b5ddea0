//! What the values of a number or date attribute are: how they are typed, and the grid on which they lie.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeInclusive;

use super::schema::{Declaration, Literal, ValueType};
use crate::quote::quoted;
use crate::text::date::{self, DateError};
use crate::text::interval::{self, Ends};
use crate::text::number::Decimal;
use crate::{Fault, ValueId, ValueSet, spelling};

const MOST_POINTS: i128 = 50_000_000;
/// The number of the point nearest to zero. It does not depend on `min`, so a grid can grow and keep its numbers.
const ORIGIN: i128 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scale {
    pub is_date: bool,
    pub unit: Option<String>,
    /// Without `min` and `max`, values are multiples of it.
    step: Option<Decimal>,
    pub grid: Option<Grid>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grid {
    pub min: Decimal,
    pub max: Decimal,
    pub step: Decimal,
}

/// One alternative of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    One(Decimal),
    Range(Ends<Decimal>),
}

impl Grid {
    fn phase(&self) -> i128 {
        self.min.0.rem_euclid(self.step.0)
    }

    /// Whether the same numbers stand for the same points.
    pub fn is_numbered_like(&self, other: &Self) -> bool {
        self.step == other.step && self.phase() == other.phase()
    }

    /// The number of the last point up to an amount, however far off that is.
    fn floor(&self, amount: Decimal) -> i128 {
        ORIGIN + (amount.0 - self.phase()).div_euclid(self.step.0)
    }

    /// The point at an amount, be it within `min` and `max` or not.
    pub fn point(&self, amount: Decimal) -> Option<ValueId> {
        let value = ValueId(self.floor(amount).try_into().ok()?);
        (value.is_on_grid() && self.amount(value) == amount).then_some(value)
    }

    pub fn amount(&self, value: ValueId) -> Decimal {
        Decimal((i128::from(value.0) - ORIGIN) * self.step.0 + self.phase())
    }

    pub fn numbers(&self) -> RangeInclusive<u32> {
        self.floor(self.min) as u32..=self.floor(self.max) as u32
    }

    /// Those of its points that lie in a range.
    pub fn within(&self, (low, high): Ends<Decimal>) -> ValueSet {
        let before = |amount: Decimal| self.floor(Decimal(amount.0 - 1));
        let [min, max] = [self.min, self.max].map(|end| self.floor(end));
        let first = match low {
            Included(low) => before(low) + 1,
            Excluded(low) => self.floor(low) + 1,
            Unbounded => min,
        };
        let last = match high {
            Included(high) => self.floor(high),
            Excluded(high) => before(high),
            Unbounded => max,
        };
        ValueSet::range(first.clamp(min, max + 1) as u32..=last.clamp(min - 1, max) as u32)
    }

    /// Its last point up to an amount that lies within it.
    pub fn last_up_to(&self, amount: Decimal) -> Option<ValueId> {
        (self.min..=self.max).contains(&amount).then(|| ValueId(self.floor(amount) as u32))
    }

    /// Its point that is nearest to an amount.
    pub fn nearest(&self, amount: Decimal) -> ValueId {
        let numbers = self.numbers();
        ValueId(
            self.floor(Decimal(amount.0 + self.step.0 / 2))
                .clamp((*numbers.start()).into(), (*numbers.end()).into()) as u32,
        )
    }
}

impl Scale {
    /// `None` for text.
    pub fn of(declaration: &Declaration) -> Result<Option<Self>, String> {
        let Declaration { r#type, min, max, step, unit, .. } = declaration;
        let Some(value_type) = r#type.filter(|own| *own != ValueType::Text) else {
            let has_settings = min.is_some() || max.is_some() || step.is_some() || unit.is_some();
            let cause =
                "`min`, `max`, `step` and `unit` need `type = \"number\"` or `type = \"date\"`";
            return if has_settings { Err(cause.into()) } else { Ok(None) };
        };
        let is_date = value_type == ValueType::Date;
        let read = |name: &str, literal: &Option<Literal>, is_date: bool| {
            let read = |Literal(text): &Literal| {
                let amount = if is_date { date::parse(text).ok() } else { Decimal::parse(text) };
                amount.ok_or_else(|| {
                    format!(
                        "`{name}` is {}, which is no {}",
                        quoted(text),
                        if is_date { "date" } else { "number" }
                    )
                })
            };
            literal.as_ref().map(read).transpose()
        };
        let step = read("step", step, false)?;
        if step.is_some_and(|step| step.0 <= 0 || is_date && step.to_whole().is_none()) {
            return Err("`step` must be above zero and, for dates, whole days".into());
        }
        let grid = match (read("min", min, is_date)?, read("max", max, is_date)?) {
            (None, None) => None,
            (Some(min), Some(max)) => {
                Some(Grid { min, max, step: step.unwrap_or(Decimal::whole(1)) })
            }
            _ => return Err("give both `min` and `max`, or neither".into()),
        };
        let scale = Self { is_date, unit: unit.clone(), step, grid };
        match grid {
            Some(_) if declaration.values.is_some() => {
                Err("give `min` and `max` or `values`, and not both".into())
            }
            Some(grid) => scale.check(grid).map(|()| Some(scale)),
            None => Ok(Some(scale)),
        }
    }

    fn check(&self, grid: Grid) -> Result<(), String> {
        let Grid { min, max, step } = grid;
        let steps = (max.0 - min.0) / step.0;
        if max < min {
            Err("`max` is below `min`".into())
        } else if (max.0 - min.0) % step.0 != 0 {
            Err(format!(
                "steps of {step} from {} do not reach {}",
                self.write(min),
                self.write(max)
            ))
        } else if steps >= MOST_POINTS {
            Err(format!(
                "it has {} values, and the limit is {MOST_POINTS}; take a larger `step`",
                steps + 1
            ))
        } else if [min, max].iter().any(|end| grid.point(*end).is_none()) {
            Err("its values are over 500 million steps from zero; take a larger `step`".into())
        } else {
            Ok(())
        }
    }

    /// The one spelling in which an amount is printed and stored.
    pub fn write(&self, amount: Decimal) -> String {
        if self.is_date { date::write(amount) } else { amount.to_string() }
    }

    /// The amount of a text that [`write`](Self::write) has made.
    pub fn read_back(&self, text: &str) -> Option<Decimal> {
        if self.is_date { date::parse(text).ok() } else { Decimal::parse(text) }
    }

    /// Also several, with `;` between them as in SAP, or `, ` as in DMN.
    pub fn parse_list(&self, text: &str) -> Result<Vec<Amount>, Fault> {
        text.split(';')
            .flat_map(|part| part.split(", "))
            .map(|part| self.parse(part.trim()))
            .collect()
    }

    /// One value or a range, as it is typed.
    pub fn parse(&self, text: &str) -> Result<Amount, Fault> {
        let text = text.strip_prefix('=').unwrap_or(text).trim();
        let alone = match self.amount(text) {
            Ok(amount) => return Ok(Amount::One(amount)),
            Err(fault) => fault,
        };
        let end = |end: Bound<&str>| match end {
            Included(text) => self.amount(text).map(Included),
            Excluded(text) => self.amount(text).map(Excluded),
            Unbounded => Ok(Unbounded),
        };
        // Of several wrong ways to split it, one that has a good end tells what is wrong with the other.
        let mut fault = None;
        let splits = interval::splits(text);
        for (low, high) in &splits {
            match (end(*low), end(*high)) {
                (Ok(Included(low) | Excluded(low)), Ok(Included(high) | Excluded(high)))
                    if high < low =>
                {
                    return Err(Fault::new(format!("the range {} runs backwards", quoted(text))));
                }
                (Ok(low), Ok(high)) => return Ok(Amount::Range((low, high))),
                (Ok(_), Err(own)) | (Err(own), Ok(_)) => fault = fault.or(Some(own)),
                (Err(own), Err(_)) => fault = fault.or((splits.len() == 1).then_some(own)),
            }
        }
        Err(fault.unwrap_or(alone))
    }

    /// Which multiples of the step lie in a range, and the step. `None` without a step or an end.
    pub fn steps(&self, (low, high): Ends<Decimal>) -> Option<(RangeInclusive<i128>, Decimal)> {
        let step = self.step?;
        let floor = |amount: i128| amount.div_euclid(step.0);
        let first = match low {
            Included(low) => floor(low.0 - 1) + 1,
            Excluded(low) => floor(low.0) + 1,
            Unbounded => return None,
        };
        let last = match high {
            Included(high) => floor(high.0),
            Excluded(high) => floor(high.0 - 1),
            Unbounded => return None,
        };
        Some((first..=last, step))
    }

    /// Refuses an amount that cannot be a value.
    pub fn check_value(&self, amount: Decimal) -> Result<(), Fault> {
        let shown = quoted(&self.write(amount));
        match (self.grid, self.step) {
            (Some(Grid { min, max, .. }), _) if !(min..=max).contains(&amount) => Err(Fault::new(
                format!("{shown} is not within {}..{}", self.write(min), self.write(max)),
            )),
            (Some(grid), _) if grid.point(amount).is_none() => {
                let below = grid.amount(ValueId(grid.floor(amount) as u32));
                let [below, above] = [below, Decimal(below.0 + grid.step.0)]
                    .map(|amount| quoted(&self.write(amount)));
                let cause = format!(
                    "{shown} is not on the grid, which has steps of {} from {}",
                    grid.step,
                    self.write(grid.min)
                );
                Err(Fault::new(cause).hint(format!("the nearest are {below} and {above}")))
            }
            (None, Some(step)) if amount.0 % step.0 != 0 => {
                Err(Fault::new(format!("{shown} is no multiple of the step, {step}")))
            }
            _ => Ok(()),
        }
    }

    /// One number or date.
    pub fn amount(&self, text: &str) -> Result<Decimal, Fault> {
        if self.is_date { self.date(text) } else { self.number(text) }
    }

    fn date(&self, text: &str) -> Result<Decimal, Fault> {
        let shown = quoted(text);
        let fault = |error| match error {
            DateError::NoDate => format!("{shown} is no date"),
            DateError::ShortYear => format!("{shown} has no year of four digits"),
            DateError::Ambiguous([one, other]) => {
                format!("{shown} could be {} or {}", date::write(one), date::write(other))
            }
        };
        date::parse(text).map_err(|error| Fault::new(fault(error)).hint("write it as YYYY-MM-DD"))
    }

    /// Whether three decimals can occur.
    pub fn has_fine_decimals(&self) -> bool {
        self.step.or(self.grid.map(|grid| grid.step)).is_none_or(|step| step.decimals() >= 3)
    }

    fn number(&self, text: &str) -> Result<Decimal, Fault> {
        let digits = self.without_unit(text)?;
        let is_possible =
            |amount: &&Decimal| self.grid.is_some() && self.check_value(**amount).is_ok();
        // A point is what revisor itself writes, wherever three decimals can occur.
        let takes_decimals = digits.contains('.') && self.has_fine_decimals();
        match Decimal::readings(digits)[..] {
            [only] => Ok(only),
            [decimal, _] if takes_decimals => Ok(decimal),
            [decimal, whole] => {
                match Vec::from_iter([decimal, whole].iter().filter(is_possible))[..] {
                    [only] => Ok(*only),
                    _ => Err(Fault::new(format!("{} could be {decimal} or {whole}", quoted(text)))
                        .hint("write one of those")),
                }
            }
            _ => Err(Fault::new(format!("{} is no number", quoted(text)))
                .hint("write one such as `400`, a range such as `400..800`, or `*` for any")),
        }
    }

    fn without_unit<'t>(&self, text: &'t str) -> Result<&'t str, Fault> {
        let own = self.unit.as_deref().filter(|unit| !unit.is_empty());
        if let Some(digits) =
            own.and_then(|unit| text.strip_suffix(unit).or(text.strip_prefix(unit))).map(str::trim)
            && !Decimal::readings(digits).is_empty()
        {
            return Ok(digits);
        }
        let is_unit = |(at, c): &(usize, char)| {
            (c.is_alphabetic() || "%°\"€$£".contains(*c))
                && !Decimal::readings(text[..*at].trim()).is_empty()
        };
        let Some((at, _)) = text.char_indices().find(is_unit).filter(|(at, _)| {
            Decimal::readings(text).is_empty() && !text[*at..].contains(['<', '>'])
        }) else {
            return Ok(text);
        };
        let (digits, unit) = text.split_at(at);
        match own {
            Some(own)
                if spelling::alike(own, unit)
                    && !spelling::case_changes_unit(&format!("1{own}"), &format!("1{unit}")) =>
            {
                Ok(digits.trim())
            }
            Some(own) => Err(Fault::new(format!(
                "{} has the unit {}, and the attribute has {}",
                quoted(text),
                quoted(unit),
                quoted(own)
            ))
            .hint("convert it, since revisor does not")),
            None => Err(Fault::new(format!(
                "{} has the unit {}, and the attribute has none",
                quoted(text),
                quoted(unit)
            ))
            .hint("set `unit` in schema.toml")),
        }
    }
}
