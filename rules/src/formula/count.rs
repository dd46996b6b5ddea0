//! Comparisons of `count(…)` with whole numbers.

use super::Flaw;
use super::condition::Condition;
use super::parse::{Expr, Shape};
use super::token::Kind;
use crate::Fault;

/// That the number of the `parts` that hold stands to `other` as the sign says.
pub fn compared(parts: &[Condition], sign: &str, other: &Expr) -> Result<Condition, Flaw> {
    let below = |bound: &Expr| Ok(fewer_than(parts, whole(bound)?));
    let up_to = |bound: &Expr| Ok(fewer_than(parts, whole(bound)?.saturating_add(1)));
    Ok(match (sign, &other.shape) {
        ("<" | ">=", _) => below(other)?.negated_if(sign == ">="),
        ("<=" | ">", _) => up_to(other)?.negated_if(sign == ">"),
        ("!=" | "not in", _) => compared(parts, "=", other)?.negated_if(true),
        (_, Shape::List(items)) => Condition::Any(
            items.iter().map(|item| compared(parts, "=", item)).collect::<Result<_, _>>()?,
        ),
        (_, Shape::Range(ends)) => {
            Condition::All(vec![below(&ends[0])?.negated_if(true), up_to(&ends[1])?])
        }
        _ => Condition::All(vec![below(other)?.negated_if(true), up_to(other)?]),
    })
}

/// The same sign, read from the right.
pub fn mirrored(sign: &str) -> &str {
    match sign {
        "<" => ">",
        ">" => "<",
        "<=" => ">=",
        ">=" => "<=",
        _ => sign,
    }
}

fn fewer_than(parts: &[Condition], bound: usize) -> Condition {
    let never = || Condition::All(vec![parts[0].clone(), parts[0].clone().negated_if(true)]);
    match bound {
        0 => never(),
        1 => Condition::Any(parts.to_vec()).negated_if(true),
        _ if bound == parts.len() => Condition::All(parts.to_vec()).negated_if(true),
        _ if bound > parts.len() => never().negated_if(true),
        _ => Condition::AtMost(parts.to_vec(), bound - 1),
    }
}

fn whole(expr: &Expr) -> Result<usize, Flaw> {
    let number =
        if let Shape::Name(Kind::Word(word)) = &expr.shape { word.parse().ok() } else { None };
    number.ok_or_else(|| misplaced(expr))
}

pub fn misplaced(expr: &Expr) -> Flaw {
    let fault = Fault::new("a count is compared with whole numbers alone");
    Flaw::new(&expr.span, fault.hint("write `count(a, b, c) <= 1`, or `count(a, b, c) in 1..2`"))
}
