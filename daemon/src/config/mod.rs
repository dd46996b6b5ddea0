//! The daemon's settings, with their defaults. An unknown key is an error.

mod sources;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use revisor_rules::Fault;
use revisor_rules::induce::Effort;
use serde::Deserialize;

pub use self::sources::Sources;
use crate::model::Name;

pub const DEFAULT_DATA: &str = "revisor-data";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub data: PathBuf,
    pub listen: SocketAddr,
    /// A preset's name or a file's path.
    pub policy: String,
    /// The kbs that have a policy of their own.
    pub policies: BTreeMap<Name, String>,
    pub effort: Effort,
    /// Host names that read without a token on a loopback address, besides its own.
    pub allowed_hosts: Vec<String>,
    /// Lets anybody who can reach the port scrape `/metrics`.
    pub open_metrics: bool,
    pub tls: Option<Tls>,
    pub inbox: Inbox,
    pub prolog: Prolog,
    pub limits: Limits,
    pub log: Log,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data: DEFAULT_DATA.into(),
            listen: ([127, 0, 0, 1], 7717).into(),
            policy: "default".into(),
            policies: BTreeMap::new(),
            effort: Effort::Default,
            allowed_hosts: Vec::new(),
            open_metrics: false,
            tls: None,
            inbox: Inbox::default(),
            prolog: Prolog::default(),
            limits: Limits::default(),
            log: Log::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Inbox {
    pub path: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    pub rescan: Duration,
    /// How long a file must stay unchanged when its writers or its events cannot be seen.
    #[serde(with = "humantime_serde")]
    pub settle: Duration,
    /// Treats the inbox as a network share, even if its file system is not known as one.
    pub shared: bool,
    /// Leaves handled files where they are, even if they could be moved.
    pub read_only: bool,
    /// How long handled files are kept.
    #[serde(with = "humantime_serde")]
    pub keep: Duration,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            path: None,
            rescan: Duration::from_secs(2),
            settle: Duration::from_secs(10),
            shared: false,
            read_only: false,
            keep: Duration::from_hours(30 * 24),
        }
    }
}

/// The limits of the child process that runs Scryer.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prolog {
    /// For a small program. Each megabyte adds half as much again.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// Of address space. It never gets more than its cgroup has left.
    pub memory: ByteSize,
}

impl Default for Prolog {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(60), memory: ByteSize::gib(8) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub file: ByteSize,
    /// Of a workbook, or of the zip of a folder.
    pub unpacked: ByteSize,
    /// Of the body of a query.
    pub request: ByteSize,
    /// Of all uploads that are in memory at one time.
    pub uploads: ByteSize,
    pub kbs: usize,
    pub page: usize,
    pub queued_writes: usize,
    /// Changes that wait for an operator, in one kb.
    pub held: usize,
    pub connections: usize,
    /// How long a client may stay silent in the middle of a request, or between two.
    #[serde(with = "humantime_serde")]
    pub idle: Duration,
    /// The disk space below which changes are refused.
    pub reserve: ByteSize,
    pub kb: revisor_rules::Limits,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file: ByteSize::mib(256),
            unpacked: ByteSize::mib(1024),
            request: ByteSize::mib(16),
            uploads: ByteSize::mib(1024),
            kbs: 1_000,
            page: 10_000,
            queued_writes: 256,
            held: 100,
            connections: 2_048,
            idle: Duration::from_secs(30),
            reserve: ByteSize::mib(8),
            kb: revisor_rules::Limits::default(),
        }
    }
}

impl Limits {
    /// For a file that has a column for every attribute of a product.
    pub fn for_whole_variants(&self) -> Self {
        let columns = self.kb.columns.max(self.kb.attributes);
        Self { kb: revisor_rules::Limits { columns, ..self.kb }, ..self.clone() }
    }

    pub fn unpacks_too_large(&self) -> Fault {
        Fault::new(format!("unpacked, it passes the limit of {}", self.unpacked))
    }

    pub fn check_file(&self, bytes: u64) -> Result<(), Fault> {
        if bytes <= self.file.0 {
            Ok(())
        } else {
            Err(Fault::new(format!("it is over the limit of {} for a file", self.file)))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub level: String,
    /// Without it, text on a terminal and JSON elsewhere.
    pub format: Option<LogFormat>,
}

impl Default for Log {
    fn default() -> Self {
        Self { level: "info".into(), format: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

impl Config {
    pub fn inbox_path(&self) -> PathBuf {
        self.inbox.path.clone().unwrap_or_else(|| self.data.join("inbox"))
    }
}

pub fn store_path(data: &Path) -> PathBuf {
    data.join("store")
}
