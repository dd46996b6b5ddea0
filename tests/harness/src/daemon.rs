//! A daemon on a scratch folder and a free port.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use ureq::http::Request;

use crate::{Reply, RowSet, Setup, rows_of_rules, wait_for};

impl Setup {
    pub fn start(self) -> Daemon {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections_per_host(16);
        let logged = self.log_length();
        let mut daemon = Daemon {
            child: self.spawn(),
            setup: self,
            agent: agent.build().into(),
            url: String::new(),
            token: String::new(),
        };
        daemon.await_ready(logged);
        daemon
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
    /// `logged` is the length of the log before this start.
    fn await_ready(&mut self, logged: u64) {
        wait_for("the daemon to be ready", || {
            assert!(self.child.try_wait().unwrap().is_none(), "the daemon has exited");
            let Some(url) = self.announced_url(logged) else { return false };
            self.url = url;
            match self.url.starts_with("https") {
                true => self.log_since(logged).contains("\"ready\""),
                false => {
                    self.try_send("GET", "/readyz", &[], &[]).is_ok_and(|reply| reply.status == 200)
                }
            }
        });
        self.token = fs::read_to_string(self.data.join("token")).unwrap().trim().to_owned();
    }

    /// On a full disk, only the log has it.
    fn announced_url(&self, logged: u64) -> Option<String> {
        let json = fs::read_to_string(self.data.join("address.json")).ok().or_else(|| {
            self.log_since(logged)
                .lines()
                .find(|line| line.contains("\"ready\""))
                .map(str::to_owned)
        })?;
        Some(serde_json::from_str::<Value>(&json).ok()?["url"].as_str()?.to_owned())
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
        let logged = self.log_length();
        self.child = self.spawn();
        self.await_ready(logged);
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
