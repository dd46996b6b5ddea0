//! Tests that need other programs, or root.

mod browser;
mod client;
mod console;
mod deploy;
mod kernel;
mod manual;
mod monitoring;
mod swi;

use std::process::{Child, Command, Stdio};

use serde_json::Value;

fn program(name: &str, words: &[&str]) -> revisor_harness::Ran {
    revisor_harness::run(Command::new(name).args(words).current_dir(crate::repository("")))
}

/// A server on a free loopback port, which ends with the test.
struct Server {
    child: Child,
    url: String,
}

impl Server {
    /// It is up once `health` answers.
    fn start(command: impl FnOnce(u16) -> Command, health: &str) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let child = command(port).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { child, url: format!("http://127.0.0.1:{port}") };
        revisor_harness::wait_for(health, || {
            agent()
                .get(format!("{}{health}", server.url))
                .call()
                .is_ok_and(|reply| reply.status() == 200)
        });
        server
    }

    fn post(&self, path: &str, media_type: &str, body: String) -> Value {
        let mut reply = agent()
            .post(format!("{}{path}", self.url))
            .content_type(media_type)
            .send(body)
            .unwrap();
        serde_json::from_str(&reply.body_mut().read_to_string().unwrap()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}
