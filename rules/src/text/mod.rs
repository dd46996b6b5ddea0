//! Users' text: what a cell says, when two spellings are one, and how a fault is told.

pub mod cell;
pub(crate) mod date;
mod fault;
pub(crate) mod interval;
pub(crate) mod number;
pub mod quote;
mod sheet;
pub mod spelling;

pub use self::fault::{Fault, Faults};
pub use self::sheet::{Column, Sheet};
