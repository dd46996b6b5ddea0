//! The log, on standard error.

use std::io::IsTerminal;

use anyhow::Context;

use crate::config::{Log, LogFormat};

pub fn filter(log: &Log) -> anyhow::Result<tracing_subscriber::EnvFilter> {
    let level: tracing::level_filters::LevelFilter =
        log.level.parse().context("`log.level` is not valid")?;
    // The libraries stay at `warn`: at lower levels some of them would log requests, and so tokens.
    Ok(tracing_subscriber::EnvFilter::new(format!(
        "{},revisor={level}",
        level.min(tracing::Level::WARN.into())
    )))
}

pub fn start(log: &Log) -> anyhow::Result<()> {
    let is_terminal = std::io::stderr().is_terminal();
    // A log that cannot be written, as on a full disk, must not take the daemon with it.
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter(log)?)
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match log.format.unwrap_or(if is_terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => logger.with_ansi(is_terminal).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
    Ok(())
}
