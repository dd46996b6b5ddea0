//! Looks up the names of a formula, and checks that it compares like with like.

mod misreading;

use super::arithmetic::{Comparison, Sign, Term};
use super::condition::Condition;
use super::parse::{Expr, Shape, parse};
use super::token::Kind;
use super::{Flaw, Span, count};
use crate::quote::quoted;
use crate::spelling::{self, tidy};
use crate::text::date;
use crate::text::number::Decimal;
use crate::{AttributeId, Fault, Kb, ValueId, ValueSet};

/// A name in the text of a formula.
#[derive(Clone, Debug)]
pub struct Mention {
    pub span: Span,
    pub attribute: AttributeId,
    pub named: Named,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Named {
    /// `is_compared` says that more is asked of it than whether it has some named values.
    Attribute {
        is_compared: bool,
    },
    Value {
        value: ValueId,
        is_listed: bool,
    },
    Group,
    /// An attribute that stands alone for its being this value.
    Flag(ValueId),
}

pub struct Resolved {
    pub condition: Condition,
    has_premise: bool,
    pub mentions: Vec<Mention>,
}

impl Resolved {
    /// For a formula of the form `if … then …`, its condition.
    pub fn premise(&self) -> Option<Condition> {
        self.has_premise.then(|| self.condition.parts()[0].clone().negated_if(true))
    }
}

pub fn resolve(kb: &Kb, text: &str) -> Result<Resolved, Flaw> {
    let formula = parse(text)?;
    let mut resolver = Resolver { kb, text, mentions: Vec::new(), doubtful: None };
    let condition = resolver.condition(&formula)?;
    let has_premise = matches!(&formula.shape, Shape::If(parts) if parts.len() == 2);
    let mut mentions = resolver.mentions;
    mentions.sort_by_key(|mention| mention.span.start);
    mentions.dedup_by_key(|mention| mention.span.start);
    Ok(Resolved { condition, has_premise, mentions })
}

struct Resolver<'a> {
    kb: &'a Kb,
    text: &'a str,
    mentions: Vec<Mention>,
    /// A number of the comparison under way whose point may mark thousands, with its two readings.
    doubtful: Option<(String, [Decimal; 2])>,
}

/// A term, with how many dates it adds up: 1 for a date, and 0 for a number or a difference of dates.
type Typed = (Term, i32);

impl Resolver<'_> {
    fn condition(&mut self, expr: &Expr) -> Result<Condition, Flaw> {
        let mut all = |parts: &[Expr]| {
            parts.iter().map(|part| self.condition(part)).collect::<Result<Vec<_>, _>>()
        };
        Ok(match &expr.shape {
            Shape::And(parts) => Condition::All(all(parts)?),
            Shape::Or(parts) => Condition::Any(all(parts)?),
            Shape::Not(inner) => self.condition(inner)?.negated_if(true),
            Shape::Iff(parts) => {
                Condition::Iff([self.condition(&parts[0])?, self.condition(&parts[1])?].into())
            }
            Shape::If(parts) => match <[Condition; 3]>::try_from(all(parts)?) {
                Ok(three) => Condition::If(three.into()),
                Err(mut two) => Condition::Any(vec![two.remove(0).negated_if(true), two.remove(0)]),
            },
            Shape::Compare(sign, sides) => self.comparison(sign, sides, &expr.span)?,
            Shape::Name(_) => self.flag(expr)?,
            _ => {
                let fault = Fault::new(format!("{} is neither true nor false", self.shown(expr)));
                return Err(Flaw::new(&expr.span, fault.hint("compare it with something")));
            }
        })
    }

    fn flag(&mut self, expr: &Expr) -> Result<Condition, Flaw> {
        let id = self.attribute(expr, true).ok_or_else(|| self.no_attribute(expr))?;
        let attribute = self.kb.attribute(id);
        let Some(yes) = attribute.find("yes").or_else(|| attribute.find("true")) else {
            let fault = Fault::new(format!(
                "{} has no value `yes`, so it cannot stand alone",
                self.shown(expr)
            ));
            return Err(Flaw::new(&expr.span, fault.hint("compare it with a value")));
        };
        self.mention(expr, id, Named::Flag(yes));
        Ok(Condition::Among(id, ValueSet::one(yes)))
    }

    fn comparison(
        &mut self,
        sign: &str,
        [left, right]: &[Expr; 2],
        span: &Span,
    ) -> Result<Condition, Flaw> {
        for (own, sign, other) in [(left, sign, right), (right, count::mirrored(sign), left)] {
            if let Shape::Count(parts) = &own.shape {
                let parts =
                    parts.iter().map(|part| self.condition(part)).collect::<Result<Vec<_>, _>>()?;
                return count::compared(&parts, sign, other);
            }
        }
        let difference = |sign| move |this: &mut Self| this.compared(left, right, sign, span);
        Ok(match sign {
            "<" | ">=" => difference(Sign::Negative)(self)?.negated_if(sign == ">="),
            ">" | "<=" => difference(Sign::Positive)(self)?.negated_if(sign == "<="),
            _ => {
                let is_turned = self.attribute(left, false).is_none()
                    && matches!(left.shape, Shape::Name(_) | Shape::List(_))
                    && self.attribute(right, self.attribute(left, true).is_none()).is_some();
                let (subject, others) = if is_turned { (right, left) } else { (left, right) };
                self.membership(subject, others, false)?.negated_if(matches!(sign, "!=" | "not in"))
            }
        })
    }

    /// That the subject is one of the others: a value, a group, a range, an attribute, or a list of those.
    fn membership(
        &mut self,
        subject: &Expr,
        others: &Expr,
        is_listed: bool,
    ) -> Result<Condition, Flaw> {
        let span = subject.span.start.min(others.span.start)..subject.span.end.max(others.span.end);
        let id = self.attribute(subject, true);
        self.check_range(others)?;
        match (&others.shape, id) {
            (Shape::List(items), _) => {
                id.map_or(Ok(()), |id| self.check_commas(id, items))?;
                let each = items.iter().map(|item| self.membership(subject, item, true));
                return each.collect::<Result<_, _>>().map(Condition::Any);
            }
            (Shape::Range(ends), _) => {
                let below = self.compared(subject, &ends[0], Sign::Negative, &span)?;
                let above = self.compared(subject, &ends[1], Sign::Positive, &span)?;
                return Ok(Condition::Any(vec![below, above]).negated_if(true));
            }
            (_, None) => return self.compared(subject, others, Sign::Zero, &span),
            (_, Some(_)) => {}
        }
        let id = id.expect("it was matched");
        let attribute = self.kb.attribute(id);
        let text = self.literal(others).filter(|_| self.attribute(others, false).is_none());
        let value = text.as_deref().and_then(|text| attribute.find(text));
        let set = value.map(ValueSet::one).or_else(|| attribute.group(text.as_deref()?));
        if let Some(set) = set {
            self.mention(subject, id, Named::Attribute { is_compared: false });
            self.mention(
                others,
                id,
                value.map_or(Named::Group, |value| Named::Value { value, is_listed }),
            );
            return Ok(Condition::Among(id, set));
        }
        match (self.attribute(others, true), text) {
            (Some(other), _)
                if [id, other].iter().all(|id| self.kb.attribute(*id).scale().is_none()) =>
            {
                self.mention(subject, id, Named::Attribute { is_compared: true });
                self.mention(others, other, Named::Attribute { is_compared: true });
                Ok(if id == other {
                    Condition::Among(id, attribute.domain().clone())
                } else {
                    Condition::Same([id, other])
                })
            }
            (None, Some(text)) => Err(self.no_value(id, others, &text)),
            (None, None)
                if attribute.scale().is_none() && !matches!(others.shape, Shape::Name(_)) =>
            {
                let fault =
                    Fault::new(format!("{} is not a value as it stands", self.shown(others)));
                Err(Flaw::new(&others.span, fault.hint("put it in double quotes")))
            }
            _ => self.compared(subject, others, Sign::Zero, &span),
        }
    }

    /// That the left less the right has a sign.
    fn compared(
        &mut self,
        left: &Expr,
        right: &Expr,
        sign: Sign,
        span: &Span,
    ) -> Result<Condition, Flaw> {
        let first_mention = self.mentions.len();
        self.doubtful = None;
        let (left, left_dates) = self.term(left)?;
        let (right, right_dates) = self.term(right)?;
        self.check_points(span, first_mention)?;
        if left_dates != right_dates {
            let fault =
                Fault::new("it compares a date with a number").hint("write a date as YYYY-MM-DD");
            return Err(Flaw::new(span, fault));
        }
        let comparison =
            Comparison::new(self.kb, &Term::Sum(vec![left, Term::Minus(right.into())]), sign);
        match comparison
            .ok_or_else(|| Flaw::because(span, "its numbers can get over 38 digits long"))?
        {
            constant if constant.attributes.is_empty() => {
                Err(Flaw::because(span, "it compares no attribute"))
            }
            comparison => Ok(Condition::Compare(comparison)),
        }
    }

    fn term(&mut self, expr: &Expr) -> Result<Typed, Flaw> {
        let mut all = |parts: &[Expr]| {
            parts.iter().map(|part| self.term(part)).collect::<Result<(Vec<_>, Vec<_>), _>>()
        };
        Ok(match &expr.shape {
            Shape::Sum(parts) => {
                all(parts).map(|(terms, dates)| (Term::Sum(terms), dates.iter().sum()))?
            }
            Shape::Product(parts) => match all(parts)? {
                (_, dates) if dates.iter().any(|dates| *dates != 0) => {
                    return Err(Flaw::because(&expr.span, "it multiplies a date"));
                }
                (factors, _) => (Term::Product(factors), 0),
            },
            Shape::Minus(inner) => {
                self.term(inner).map(|(term, dates)| (Term::Minus(term.into()), -dates))?
            }
            Shape::Name(_) => self.operand(expr)?,
            Shape::Count(_) => return Err(count::misplaced(expr)),
            _ => {
                return Err(Flaw::because(
                    &expr.span,
                    format!("{} is no number", self.shown(expr)),
                ));
            }
        })
    }

    fn operand(&mut self, expr: &Expr) -> Result<Typed, Flaw> {
        if let Some(id) = self.attribute(expr, true) {
            let Some(scale) = self.kb.attribute(id).scale() else {
                let fault = Fault::new(format!(
                    "{} has text for values, which has no order and no sum",
                    self.shown(expr)
                ));
                return Err(Flaw::new(
                    &expr.span,
                    fault.hint("set its `type` in schema.toml, or use `in (a, b)` or a group"),
                ));
            };
            self.mention(expr, id, Named::Attribute { is_compared: true });
            return Ok((Term::Attribute(id), scale.is_date.into()));
        }
        let text = self.literal(expr).unwrap_or_default();
        if let [decimal, whole] = Decimal::readings(&text)[..] {
            self.doubtful = Some((text.clone(), [decimal, whole]));
        }
        let number = Decimal::parse(&text).map(|number| (Term::Constant(number), 0));
        number
            .or_else(|| Some((Term::Constant(date::parse(&text).ok()?), 1)))
            .ok_or_else(|| self.no_attribute(expr))
    }

    /// The attribute that a name is. A bare word that differs in letter case is one only if `is_lenient`.
    fn attribute(&self, expr: &Expr, is_lenient: bool) -> Option<AttributeId> {
        match &expr.shape {
            Shape::Name(Kind::Attribute(name)) => self.kb.attribute_id(name),
            Shape::Name(Kind::Word(word)) => self
                .kb
                .attribute_id(word)
                .filter(|id| is_lenient || self.kb.attribute(*id).name() == word),
            _ => None,
        }
    }

    /// The text of what could be one value.
    fn literal(&self, expr: &Expr) -> Option<String> {
        match &expr.shape {
            Shape::Name(Kind::Word(text) | Kind::Value(text)) => Some(tidy(text).into_owned()),
            Shape::Minus(inner) if self.attribute(inner, true).is_none() => {
                Some(format!("-{}", self.literal(inner)?))
            }
            _ => None,
        }
    }

    fn mention(&mut self, expr: &Expr, attribute: AttributeId, named: Named) {
        self.mentions.push(Mention { span: expr.span.clone(), attribute, named });
    }

    fn shown(&self, expr: &Expr) -> String {
        quoted(self.text[expr.span.clone()].trim_matches('`'))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.kb.questions().iter().map(|id| self.kb.attribute(*id).name())
    }

    fn no_attribute(&self, expr: &Expr) -> Flaw {
        let typed = self.text[expr.span.clone()].trim_matches('`');
        let fault = Fault::new(format!("there is no attribute {}", quoted(typed)));
        let mut named = self.mentions.iter().rev().map(|own| self.kb.attribute(own.attribute));
        let fault = match named.find(|attribute| attribute.find(typed).is_some()) {
            Some(owner) => fault.hint(format!(
                "for one of several values, write `{} in (…, {typed})`",
                owner.name()
            )),
            None if self.kb.attribute_id(typed.trim_matches('"')).is_some() => {
                fault.hint("double quotes mark a value; put an attribute in backticks")
            }
            None if typed == crate::TODAY => fault
                .hint("a formula holds on every day; compare with an attribute that assumes today"),
            None => fault
                .hint("an attribute needs a table, or its values in schema.toml")
                .did_you_mean(spelling::nearest(typed, self.names())),
        };
        Flaw::new(&expr.span, fault)
    }

    fn no_value(&self, id: AttributeId, expr: &Expr, text: &str) -> Flaw {
        let attribute = self.kb.attribute(id);
        let nearest = attribute.nearest(text).or_else(|| spelling::nearest(text, self.names()));
        let unknown =
            Fault::new(format!("{} has no value {}", quoted(attribute.name()), quoted(text)));
        let fault = attribute.choice(text).err().unwrap_or(unknown);
        Flaw::new(
            &expr.span,
            if fault.hint.is_some() && nearest.is_none() {
                fault
            } else {
                fault.did_you_mean(nearest)
            },
        )
    }
}
