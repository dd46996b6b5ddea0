//! A scratch folder with the settings of a daemon, in which commands run.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempDir;

use crate::{Ran, run};

/// Its policy is `manual` unless another is given.
pub struct Setup {
    pub binary: PathBuf,
    pub root: TempDir,
    pub data: PathBuf,
    /// A program that runs the daemon, with its arguments.
    pub wrapper: Vec<String>,
}

impl Setup {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { binary: binary.into(), data: root.path().join("data"), root, wrapper: Vec::new() }
            .policy("")
            .config("")
    }

    /// The text of a policy file.
    pub fn policy(self, text: &str) -> Self {
        self.write("policy.toml", text);
        self
    }

    /// The text of a configuration file.
    pub fn config(self, text: &str) -> Self {
        let listen = if text.contains("listen =") { "" } else { "listen = '127.0.0.1:0'\n" };
        self.write("revisor.toml", format!("policy = 'policy.toml'\n{listen}{text}"));
        self
    }

    /// Puts a file in the scratch folder, which is also where commands run.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Runs a command with `--data`.
    pub fn cli(&self, words: &[&str]) -> Ran {
        run(self.command().args(words).arg("--data").arg(&self.data))
    }

    pub fn command(&self) -> Command {
        self.command_of(&self.binary)
    }

    fn command_of(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root.path()).env("RUST_BACKTRACE", "0");
        command
    }

    /// Renames a file into the inbox.
    pub fn drop_file(&self, path: &str, content: impl AsRef<[u8]>) {
        static STAGED: AtomicU64 = AtomicU64::new(0);
        let target = self.inbox(path);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::rename(
            self.write(&format!("staged-{}", STAGED.fetch_add(1, Ordering::Relaxed)), content),
            target,
        )
        .unwrap();
    }

    pub fn inbox(&self, path: &str) -> PathBuf {
        self.data.join("inbox").join(path)
    }

    pub fn log(&self) -> String {
        self.log_since(0)
    }

    pub(crate) fn log_length(&self) -> u64 {
        fs::metadata(self.root.path().join("log")).map_or(0, |log| log.len())
    }

    pub(crate) fn log_since(&self, offset: u64) -> String {
        let read = |mut log: fs::File| {
            log.seek(SeekFrom::Start(offset))?;
            io::read_to_string(log)
        };
        fs::File::open(self.root.path().join("log")).and_then(read).unwrap_or_default()
    }

    /// Starts the process, and does not wait for it.
    pub fn spawn(&self) -> Child {
        _ = fs::remove_file(self.data.join("address.json"));
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.root.path().join("log"))
            .unwrap();
        let mut words = self.wrapper.iter().map(OsStr::new).chain([self.binary.as_os_str()]);
        let mut command = self.command_of(words.next().unwrap());
        command.args(words).args(["serve", "--config", "revisor.toml", "--data"]).arg(&self.data);
        command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
    }
}
