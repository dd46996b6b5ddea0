//! Refuses numbers that the grammar would read otherwise than their author may have meant.

use super::Resolver;
use crate::formula::parse::{Expr, Shape};
use crate::formula::{Flaw, Span};
use crate::model::Scale;
use crate::quote::quoted;
use crate::text::date;
use crate::text::number::Decimal;
use crate::{AttributeId, Fault};

impl Resolver<'_> {
    fn constant(&self, expr: &Expr) -> Option<Decimal> {
        let text = self.literal(expr).filter(|_| self.attribute(expr, true).is_none())?;
        Decimal::parse(&text).or_else(|| date::parse(&text).ok())
    }

    /// `400-800` is a range in a cell.
    pub(super) fn check_range(&self, expr: &Expr) -> Result<(), Flaw> {
        let fault = match &expr.shape {
            Shape::Sum(terms)
                if let [low, Expr { shape: Shape::Minus(high), .. }] = &terms[..]
                    && self.constant(low).and(self.constant(high)).is_some() =>
            {
                let range =
                    format!("{}..{}", &self.text[low.span.clone()], &self.text[high.span.clone()]);
                let fault = Fault::new(format!("{} would be a subtraction", self.shown(expr)));
                fault.hint(format!(
                    "write a range as {}, and put a value in double quotes",
                    quoted(&range)
                ))
            }
            Shape::Range(ends)
                if let [Some(low), Some(high)] = ends.each_ref().map(|end| self.constant(end))
                    && high < low =>
            {
                Fault::new(format!("the range {} runs backwards", self.shown(expr)))
            }
            _ => return Ok(()),
        };
        Err(Flaw::new(&expr.span, fault))
    }

    /// `1,5` is two numbers of a list, but may well be meant as one.
    pub(super) fn check_commas(&self, id: AttributeId, items: &[Expr]) -> Result<(), Flaw> {
        let attribute = self.kb.attribute(id);
        let is_digit = |c: char| c.is_ascii_digit();
        for [before, after] in
            items.array_windows().filter(|[before, after]| before.span.end + 1 == after.span.start)
        {
            let start = self.text[..before.span.end].trim_end_matches(is_digit).len();
            let end =
                self.text.len() - self.text[after.span.start..].trim_start_matches(is_digit).len();
            let typed = &self.text[start..end];
            if attribute.scale().is_some() && attribute.find(typed).is_some() {
                let fault = Fault::new(format!("{} could be one number or two", quoted(typed)));
                return Err(Flaw::new(
                    &(start..end),
                    fault.hint(
                        "write decimals with a point, and a space after each comma of a list",
                    ),
                ));
            }
        }
        Ok(())
    }

    /// `1.500` is one and a half only beside an attribute that can have three decimals.
    pub(super) fn check_points(&self, span: &Span, first_mention: usize) -> Result<(), Flaw> {
        let scales = self.mentions[first_mention..]
            .iter()
            .filter_map(|own| self.kb.attribute(own.attribute).scale());
        let doubtful =
            self.doubtful.as_ref().filter(|_| !scales.into_iter().any(Scale::has_fine_decimals));
        let Some((typed, [decimal, whole])) = doubtful else { return Ok(()) };
        let fault = Fault::new(format!("{} could be {decimal} or {whole}", quoted(typed)));
        Err(Flaw::new(span, fault.hint(format!("write `{whole}`, or `{typed}0`"))))
    }
}
