//! The two bearer tokens. Neither has a `Debug`, so neither can end up in a log.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use subtle::ConstantTimeEq;

use crate::host::random::random_hex;

pub const TOKEN: &str = "token";
pub const READ_TOKEN: &str = "read-token";

#[derive(Clone, Copy, PartialEq)]
pub enum Right {
    Read,
    Write,
}

#[derive(Clone)]
pub struct Tokens {
    write: String,
    read: String,
}

impl Tokens {
    /// Reads them from the data folder, and makes up those that are missing.
    pub fn open(data: &Path) -> anyhow::Result<Self> {
        let open = |name: &str| {
            let path = data.join(name);
            if !path.exists() {
                return Ok(random_hex::<32>()?);
            }
            let token = read(&path)?;
            ensure!(
                token.len() >= 16,
                "the token in {} is shorter than 16 characters; delete the file to get a new one",
                path.display()
            );
            Ok(token)
        };
        let tokens = Self { write: open(TOKEN)?, read: open(READ_TOKEN)? };
        ensure!(
            tokens.write != tokens.read,
            "the two tokens are the same, so every reader could write"
        );
        Ok(tokens)
    }

    /// Writes those that the data folder lacks.
    pub fn save(&self, data: &Path) -> io::Result<()> {
        for (name, token) in [(TOKEN, &self.write), (READ_TOKEN, &self.read)] {
            let path = data.join(name);
            if !path.exists() {
                crate::host::files::replace(&path, 0o600, |file| writeln!(file, "{token}"))?;
            }
        }
        Ok(())
    }

    pub fn right(&self, presented: &[u8]) -> Option<Right> {
        let [writes, reads] =
            [&self.write, &self.read].map(|token| bool::from(token.as_bytes().ct_eq(presented)));
        writes.then_some(Right::Write).or(reads.then_some(Right::Read))
    }
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    Ok(std::fs::read_to_string(path)
        .with_context(|| format!("cannot read {}", path.display()))?
        .trim()
        .to_owned())
}
