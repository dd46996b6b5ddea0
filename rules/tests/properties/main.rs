//! The crate against plain sets and brute force, on seeded random input.

mod budget;
mod exceptions;
mod generalize;
mod induction;
mod interrupt;
mod model;
mod plan;
mod quality;
mod tables;
mod text;
mod wide;
