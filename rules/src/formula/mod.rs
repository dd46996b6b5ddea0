//! From the text of a formula to rules: read it, look its names up, and lower it.

mod arithmetic;
mod clauses;
mod condition;
mod count;
mod lower;
mod parse;
mod resolve;
mod token;

use std::ops::Range;

pub(crate) use self::lower::Lowering;
pub(crate) use self::resolve::{Mention, Named, resolve};
pub(crate) use self::token::{written_attribute, written_value};
use crate::Fault;

/// Bytes of a formula.
pub(crate) type Span = Range<usize>;

/// What is wrong with a formula, and where.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub at: usize,
    pub fault: Box<Fault>,
}

impl Flaw {
    fn new(span: &Span, fault: Fault) -> Self {
        Self { at: span.start, fault: fault.into() }
    }

    fn because(span: &Span, cause: impl Into<String>) -> Self {
        Self::new(span, Fault::new(cause))
    }
}
