//! Talks to a running daemon.

use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::Context;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::{Agent, Body, http};

use crate::api::{Code, Problem};

pub struct Client {
    pub(super) agent: Agent,
    pub(super) url: String,
    pub(super) token: Option<String>,
}

pub struct Route {
    /// With its query string.
    path: String,
    if_version: Option<u64>,
}

impl Route {
    pub fn root(path: &str) -> Self {
        Self { path: format!("/v1/{path}?"), if_version: None }
    }

    pub fn of(kb: &str, path: &str) -> Self {
        Self::root(
            format!("kbs/{}/{path}", utf8_percent_encode(kb, NON_ALPHANUMERIC))
                .trim_end_matches('/'),
        )
    }

    pub fn with(self, params: &impl Serialize) -> Self {
        let params = serde_urlencoded::to_string(params).expect("parameters are flat");
        Self { path: format!("{}{params}&", self.path), ..self }
    }

    pub fn if_version(self, if_version: Option<u64>) -> Self {
        Self { if_version, ..self }
    }
}

impl Client {
    pub fn stream(
        &self,
        method: &str,
        route: Route,
        body: &[u8],
    ) -> anyhow::Result<impl Read + use<>> {
        Ok(self.send(method, route, body)?.into_body().into_reader())
    }

    /// It waits for a daemon that is still loading its store.
    pub fn send(
        &self,
        method: &str,
        route: Route,
        body: &[u8],
    ) -> anyhow::Result<http::Response<Body>> {
        let started = Instant::now();
        let is_early = |error: &anyhow::Error| {
            error.downcast_ref::<Problem>().is_some_and(|problem| problem.code == Code::NotReady)
        };
        loop {
            match self.attempt(method, &route, body) {
                Err(error) if is_early(&error) && started.elapsed() < Duration::from_secs(60) => {
                    std::thread::sleep(Duration::from_millis(5) + started.elapsed() / 4);
                }
                answer => return answer,
            }
        }
    }

    fn attempt(
        &self,
        method: &str,
        route: &Route,
        body: &[u8],
    ) -> anyhow::Result<http::Response<Body>> {
        let mut request = http::Request::builder().method(method).uri(format!(
            "{}{}",
            self.url,
            route.path.trim_end_matches(['?', '&'])
        ));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if let Some(version) = route.if_version {
            request = request.header("if-match", format!("\"{version}\""));
        }
        if body.len() > 1 << 20 {
            request = request.header("expect", "100-continue");
        }
        let response = if matches!(method, "GET" | "DELETE") {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        };
        let response =
            response.with_context(|| format!("no answer from the daemon at {}", self.url))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(serde_json::from_reader::<_, Problem>(response.into_body().into_reader())
            .with_context(|| format!("{} answered {status}", self.url))?
            .into())
    }

    pub fn bytes(&self, method: &str, route: Route, body: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream(method, route, body)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        route: Route,
        body: &[u8],
    ) -> anyhow::Result<T> {
        serde_json::from_slice(&self.bytes(method, route, body)?)
            .context("the daemon's answer is not as expected")
    }

    pub fn get<T: DeserializeOwned>(&self, route: Route) -> anyhow::Result<T> {
        self.call("GET", route, &[])
    }

    pub fn post<T: DeserializeOwned>(
        &self,
        route: Route,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.call("POST", route, &serde_json::to_vec(body)?)
    }
}
