//! The revisor daemon and its commands.
//!
//! This library exists for the binary, its tests and its benchmarks, and promises no stable API.
//! A configurator links `revisor-rules`.

mod address;
pub mod api;
pub mod cli;
pub mod config;
mod console;
mod files;
mod http;
mod inbox;
pub mod intake;
pub mod intent;
pub mod kbs;
mod logging;
mod memory;
pub mod name;
pub mod policies;
pub mod prolog;
pub mod reviser;
mod scrape;
mod serve;
pub mod services;
pub mod store;
mod sync;
mod telemetry;
mod threads;
mod tokens;
