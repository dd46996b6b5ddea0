//! A daemon on a scratch folder and a free port.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

use crate::{RowSet, rows_of_rules, wait_for};

/// How to start one. Its policy is `manual` unless another is given.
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
        fs::read_to_string(self.root.path().join("log")).unwrap_or_default()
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

    pub fn start(self) -> Daemon {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections_per_host(16);
        let mut daemon = Daemon {
            child: self.spawn(),
            setup: self,
            agent: agent.build().into(),
            url: String::new(),
            token: String::new(),
        };
        daemon.await_ready();
        daemon
    }
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        out: text(&output.stdout),
        err: text(&output.stderr),
    }
}

impl Ran {
    /// Its output, which must have come with this exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self.out + &self.err
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("no JSON: {}{}", self.out, self.err))
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// Its JSON, which must have come with this status.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("no JSON: {}", self.text))
    }

    /// The detail of a problem, which must have this status.
    #[track_caller]
    pub fn refused(self, status: u16) -> String {
        assert_eq!(self.headers["content-type"], "application/problem+json", "{}", self.text);
        self.is(status)["detail"].as_str().unwrap().to_owned()
    }
}

pub struct Daemon {
    setup: Setup,
    child: Child,
    agent: ureq::Agent,
    pub url: String,
    pub token: String,
}

impl std::ops::Deref for Daemon {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl std::ops::DerefMut for Daemon {
    fn deref_mut(&mut self) -> &mut Setup {
        &mut self.setup
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "the end of the daemon's log:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]
            );
        }
    }
}

impl Daemon {
    fn await_ready(&mut self) {
        wait_for("the daemon to be ready", || {
            assert!(self.child.try_wait().unwrap().is_none(), "the daemon has exited");
            let Ok(address) = fs::read(self.setup.data.join("address.json")) else { return false };
            self.url = serde_json::from_slice::<Value>(&address).unwrap()["url"]
                .as_str()
                .unwrap()
                .replace("0.0.0.0", "127.0.0.1");
            match self.url.starts_with("https") {
                true => self.setup.log().contains("\"ready\""),
                false => {
                    self.try_send("GET", "/readyz", &[], &[]).is_ok_and(|reply| reply.status == 200)
                }
            }
        });
        self.token = fs::read_to_string(self.data.join("token")).unwrap().trim().to_owned();
    }

    /// The process that was started, which is the wrapper if there is one.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(self.pid(), signal).unwrap();
    }

    /// The processes that it has started.
    pub fn children(&self) -> Vec<Pid> {
        let threads = fs::read_dir(self.proc("task")).into_iter().flatten().flatten();
        let lists: Vec<String> = threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
            .collect();
        lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
            .collect()
    }

    pub fn proc(&self, name: &str) -> PathBuf {
        Path::new("/proc").join(self.child.id().to_string()).join(name)
    }

    /// A size from the process's status, such as `VmRSS`, in bytes.
    pub fn memory(&self, field: &str) -> f64 {
        let status = fs::read_to_string(self.proc("status")).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
    }

    pub fn kill(&mut self) {
        if !self.wrapper.is_empty() {
            self.children()
                .into_iter()
                .for_each(|pid| _ = rustix::process::kill_process(pid, Signal::KILL));
        }
        _ = self.child.kill();
        self.wait();
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    /// Stops it as an operator would.
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.wait().success());
    }

    /// Kills it, unless it has ended, and starts it again.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.spawn();
        self.await_ready();
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = if matches!(method, "GET" | "DELETE") {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        };
        let (head, mut body) = response?.into_parts();
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            text: body.with_config().limit(u64::MAX).read_to_string()?,
        })
    }

    /// With the token. A path without a slash in front is below `/v1/kbs/`.
    pub fn attempt(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, ureq::Error> {
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/v1/kbs/{path}") };
        self.try_send(method, &path, &[("authorization", &format!("Bearer {}", self.token))], body)
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.attempt(method, path, body.as_ref()).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").is(200)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Value {
        self.send("POST", path, body).is(200)
    }

    /// Posts `{"choices": …}` to a route of a kb.
    #[track_caller]
    pub fn ask(&self, path: &str, choices: Value) -> Value {
        self.post(path, serde_json::json!({ "choices": choices }).to_string())
    }

    /// The version of a kb, or 0 while there is none.
    pub fn version(&self, kb: &str) -> u64 {
        let reply = self.send("GET", kb, "");
        if reply.status == 404 { 0 } else { reply.is(200)["version"].as_u64().unwrap() }
    }

    /// The rows that the first table of an export allows. `query` is added to its query string.
    #[track_caller]
    pub fn rows(&self, kb: &str, query: &str) -> RowSet {
        rows_of_rules(&self.get(&format!("{kb}/rules?format=json&{query}"))["tables"][0])
    }

    /// The value of the first series that starts with `series`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let metrics = self.send("GET", "/metrics", "").text;
        metrics.lines().find(|line| line.starts_with(series))?.rsplit(' ').next()?.parse().ok()
    }
}
