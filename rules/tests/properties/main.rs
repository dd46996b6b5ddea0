//! The crate against plain sets and brute force, on seeded random input.

mod amounts;
mod budget;
mod exceptions;
mod features;
mod formulas;
mod generalize;
mod induction;
mod interrupt;
mod model;
mod plan;
mod quality;
mod tables;
mod text;
mod wide;
