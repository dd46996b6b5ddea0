//! The grammar of formulas, from the loosest operator to the tightest.

use super::token::{Kind, Token, tokens};
use super::{Flaw, Span};
use crate::Fault;
use crate::quote::quoted;

const MOST_BYTES: usize = 1 << 22;
/// Everything that is done with a formula recurses this deep.
const MOST_DEPTH: usize = 64;
const COMPARISONS: [&str; 7] = ["=", "!=", "<", "<=", ">", ">=", "in"];

#[derive(Clone, Debug)]
pub struct Expr {
    pub shape: Shape,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Name(Kind),
    /// A condition, what must hold if it does, and perhaps what must hold otherwise.
    If(Vec<Expr>),
    Iff(Box<[Expr; 2]>),
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Not(Box<Expr>),
    Compare(&'static str, Box<[Expr; 2]>),
    Range(Box<[Expr; 2]>),
    Sum(Vec<Expr>),
    Product(Vec<Expr>),
    Minus(Box<Expr>),
    List(Vec<Expr>),
    /// How many of these conditions hold.
    Count(Vec<Expr>),
}

type Parsed = Result<Expr, Flaw>;

struct Parser<'t> {
    text: &'t str,
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
}

pub fn parse(text: &str) -> Parsed {
    if text.len() > MOST_BYTES {
        let fault = Fault::new(format!("it is over the limit of {MOST_BYTES} bytes"));
        return Err(Flaw::new(&(0..0), fault.hint("split it, or make it a table")));
    }
    let mut parser = Parser { text, tokens: tokens(text)?, next: 0, depth: 0 };
    let formula = parser.formula()?;
    match parser.peek().kind {
        Kind::End => Ok(formula),
        _ => Err(parser.expected("`and`, `or` or the end")),
    }
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next]
    }

    fn takes(&mut self, sign: &'static str) -> bool {
        let is_next = self.peek().kind == Kind::Sign(sign);
        self.next += usize::from(is_next);
        is_next
    }

    fn expected(&self, what: &str) -> Flaw {
        let Token { kind, span } = self.peek();
        let found = if *kind == Kind::End {
            "the end".to_owned()
        } else {
            quoted(&self.text[span.clone()])
        };
        let fault = Fault::new(format!("expected {what}, and found {found}"));
        let follows_word =
            self.next > 0 && matches!(self.tokens[self.next - 1].kind, Kind::Word(_));
        let fault = match kind {
            Kind::Word(word) if follows_word => fault
                .hint("a value with a space goes in double quotes, and an attribute with one in backticks; a number takes no unit")
                .did_you_mean(crate::spelling::nearest(word, ["and", "then", "else"])),
            _ => fault,
        };
        Flaw::new(span, fault)
    }

    /// What was read since `start`.
    fn made(&self, start: usize, shape: Shape) -> Expr {
        Expr { shape, span: start..self.tokens[self.next - 1].span.end }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MOST_DEPTH {
            return Err(Flaw::because(
                &self.peek().span,
                format!("it nests deeper than the limit of {MOST_DEPTH}"),
            ));
        }
        self.depth += 1;
        let expr = read(self);
        self.depth -= 1;
        expr
    }

    /// One or more with a sign between them.
    fn joined(
        &mut self,
        sign: &'static str,
        read: fn(&mut Self) -> Parsed,
        shape: fn(Vec<Expr>) -> Shape,
    ) -> Parsed {
        let start = self.peek().span.start;
        let mut parts = vec![read(self)?];
        while self.takes(sign) {
            parts.push(read(self)?);
        }
        Ok(if parts.len() == 1 { parts.swap_remove(0) } else { self.made(start, shape(parts)) })
    }

    fn formula(&mut self) -> Parsed {
        let start = self.peek().span.start;
        if !self.takes("if") {
            return self.equivalence();
        }
        let mut parts = vec![self.nested(Self::formula)?];
        if !self.takes("then") {
            return Err(self.expected("`then`"));
        }
        parts.push(self.nested(Self::formula)?);
        if self.takes("else") {
            parts.push(self.nested(Self::formula)?);
        }
        Ok(self.made(start, Shape::If(parts)))
    }

    fn equivalence(&mut self) -> Parsed {
        let left = self.implication()?;
        if !self.takes("<=>") {
            return Ok(left);
        }
        let right = self.nested(Self::equivalence)?;
        Ok(self.made(left.span.start, Shape::Iff([left, right].into())))
    }

    fn implication(&mut self) -> Parsed {
        let left = self.joined(
            "or",
            |parser| parser.joined("and", Self::negation, Shape::And),
            Shape::Or,
        )?;
        if !self.takes("=>") {
            return Ok(left);
        }
        let right = self.nested(Self::implication)?;
        Ok(self.made(left.span.start, Shape::If(vec![left, right])))
    }

    fn negation(&mut self) -> Parsed {
        let start = self.peek().span.start;
        if !self.takes("not") {
            return self.comparison();
        }
        let inner = self.nested(Self::negation)?;
        Ok(self.made(start, Shape::Not(inner.into())))
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.range()?;
        let is_negated = self.takes("not");
        let sign = COMPARISONS
            .into_iter()
            .filter(|sign| !is_negated || *sign == "in")
            .find(|sign| self.takes(sign));
        let Some(sign) = sign else {
            return if is_negated { Err(self.expected("`in`")) } else { Ok(left) };
        };
        let right = self.range()?;
        if COMPARISONS.iter().any(|sign| self.peek().kind == Kind::Sign(sign)) {
            let fault = Fault::new("comparisons do not chain")
                .hint("join two with `and`, or write `width in 400..800`");
            return Err(Flaw::new(&self.peek().span, fault));
        }
        let sign = if is_negated { "not in" } else { sign };
        Ok(self.made(left.span.start, Shape::Compare(sign, [left, right].into())))
    }

    fn range(&mut self) -> Parsed {
        let low = self.sum()?;
        if !self.takes("..") {
            return Ok(low);
        }
        let high = self.sum()?;
        Ok(self.made(low.span.start, Shape::Range([low, high].into())))
    }

    fn sum(&mut self) -> Parsed {
        let product = |parser: &mut Self| parser.joined("*", Self::operand, Shape::Product);
        let mut terms = vec![product(self)?];
        loop {
            let start = self.peek().span.start;
            if self.takes("+") {
                terms.push(product(self)?);
            } else if self.takes("-") {
                let term = product(self)?;
                terms.push(self.made(start, Shape::Minus(term.into())));
            } else if terms.len() == 1 {
                return Ok(terms.swap_remove(0));
            } else {
                return Ok(self.made(terms[0].span.start, Shape::Sum(terms)));
            }
        }
    }

    fn operand(&mut self) -> Parsed {
        let Token { kind, span } = self.peek().clone();
        if self.takes("-") {
            let inner = self.nested(Self::operand)?;
            return Ok(self.made(span.start, Shape::Minus(inner.into())));
        }
        if self.takes("(") {
            let inner = self.nested(|parser| parser.joined(",", Self::formula, Shape::List))?;
            return if self.takes(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        if matches!(kind, Kind::Sign(_) | Kind::End) {
            return Err(self.expected("an attribute or a value"));
        }
        self.next += 1;
        if matches!(&kind, Kind::Word(word) if word.eq_ignore_ascii_case("count"))
            && self.peek().kind == Kind::Sign("(")
        {
            let inner = self.operand()?;
            let parts = if let Shape::List(parts) = inner.shape { parts } else { vec![inner] };
            return Ok(self.made(span.start, Shape::Count(parts)));
        }
        Ok(Expr { shape: Shape::Name(kind), span })
    }
}
