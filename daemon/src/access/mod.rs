//! How a client finds the daemon, and the tokens that let it in.

pub mod address;
pub mod tokens;
