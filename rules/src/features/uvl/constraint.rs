//! A constraint of UVL as a formula. The two have the same operators in the same order, so it goes word for word.

use super::scan::{Flaw, Kind, Token, flaw};
use super::{Features, expected, other_level};
use crate::Fault;
use crate::quote::quoted;
use crate::spelling::{nearest, tidy};

const FUNCTIONS: [&str; 5] = ["sum", "avg", "len", "floor", "ceil"];
const ARITHMETIC: [&str; 10] = ["==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/"];

/// What stands between two parentheses.
#[derive(Clone, Copy)]
struct Level {
    /// Where the implication under way starts in the formula.
    start: usize,
    has_implication: bool,
}

/// There must be some tokens.
pub fn formula(tokens: &[Token], features: &Features) -> Result<String, Flaw> {
    check_level(tokens)?;
    let mut formula = String::with_capacity(tokens.iter().map(|token| token.typed.len() + 4).sum());
    let mut level = Level { start: 0, has_implication: false };
    let mut outer = Vec::new();
    let mut wants_operand = true;
    for token in tokens {
        match (wants_operand, token.typed) {
            (true, "!") => formula += "not ",
            (true, "(") => {
                formula += "(";
                outer.push(std::mem::replace(
                    &mut level,
                    Level { start: formula.len(), has_implication: false },
                ));
            }
            (true, _) => {
                formula += written(token, features)?;
                wants_operand = false;
            }
            (false, ")") if let Some(enclosing) = outer.pop() => {
                formula += ")";
                level = enclosing;
            }
            (false, "&" | "|" | "=>" | "<=>") => {
                // UVL reads `a => b => c` from the left.
                if token.is("=>") && std::mem::replace(&mut level.has_implication, true) {
                    formula.insert(level.start, '(');
                    formula += ")";
                }
                formula += match token.typed {
                    "&" => " and ",
                    "|" => " or ",
                    "=>" => " => ",
                    _ => " <=> ",
                };
                if token.is("<=>") {
                    level = Level { start: formula.len(), has_implication: false };
                }
                wants_operand = true;
            }
            (false, _) => {
                return Err(expected("`&`, `|`, `=>`, `<=>` or the end of the line", token));
            }
        }
    }
    let last = tokens.last().expect("there are some");
    if wants_operand || !outer.is_empty() {
        let fault = Fault::new(format!("the constraint ends after {}", quoted(last.typed)));
        return Err(flaw(last.at, fault.hint("to go on in the next line, put it in parentheses")));
    }
    Ok(formula)
}

fn check_level(tokens: &[Token]) -> Result<(), Flaw> {
    if let Some([dash, _]) =
        tokens.array_windows().find(|[dash, next]| dash.is("-") && next.is(">"))
    {
        return Err(expected("`=>` or `<=>`", dash));
    }
    if let Some([function, _]) =
        tokens.array_windows().find(|[name, next]| next.is("(") && FUNCTIONS.contains(&name.typed))
    {
        let level = if function.is("len") { "Type" } else { "Arithmetic" };
        return Err(other_level(
            function,
            &format!("the function {}", quoted(function.typed)),
            level,
        ));
    }
    if let Some(text) = tokens.iter().find(|token| token.kind == Kind::Text) {
        return Err(other_level(text, "a string constraint", "Type"));
    }
    match tokens.iter().find(|token| token.kind == Kind::Sign && ARITHMETIC.contains(&token.typed))
    {
        Some(sign) => Err(other_level(
            sign,
            &format!("an arithmetic constraint, with {},", quoted(sign.typed)),
            "Arithmetic",
        )),
        None => Ok(()),
    }
}

fn written<'f>(token: &Token, features: &'f Features) -> Result<&'f str, Flaw> {
    let name = tidy(token.name().ok_or_else(|| expected("a feature", token))?);
    features.get(&*name).map(String::as_str).ok_or_else(|| {
        let fault = Fault::new(format!("there is no feature {}", quoted(&name)));
        flaw(token.at, fault.did_you_mean(nearest(&name, features.keys().map(|own| &**own))))
    })
}
