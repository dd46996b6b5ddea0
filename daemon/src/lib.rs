//! The revisor daemon and its commands.
//!
//! This library exists for the binary, its tests and its benchmarks, and promises no stable API.
//! A configurator links `revisor-rules`.

mod access;
pub mod api;
pub mod cli;
pub mod config;
mod console;
mod host;
mod http;
mod inbox;
pub mod intake;
pub mod model;
pub mod prolog;
pub mod reviser;
mod serve;
pub mod store;
mod telemetry;
