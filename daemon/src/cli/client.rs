//! Talks to a running daemon.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, http};

use super::args::Common;
use crate::address::Address;
use crate::api::{Code, Problem};
use crate::config::DEFAULT_DATA;
use crate::tokens::{self, READ_TOKEN, TOKEN};

pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
}

/// The path and query string of a request.
pub struct Route(String);

impl Route {
    pub fn root(path: &str) -> Self {
        Self(format!("/v1/{path}?"))
    }

    pub fn of(kb: &str, path: &str) -> Self {
        Self::root(
            format!("kbs/{}/{path}", utf8_percent_encode(kb, NON_ALPHANUMERIC))
                .trim_end_matches('/'),
        )
    }

    pub fn with(self, params: &impl Serialize) -> Self {
        Self(format!(
            "{}{}&",
            self.0,
            serde_urlencoded::to_string(params).expect("parameters are flat")
        ))
    }
}

impl Common {
    pub fn data(&self) -> PathBuf {
        self.data.as_deref().unwrap_or(DEFAULT_DATA).into()
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        let data = self.data();
        let own_token = || {
            tokens::read(&data.join(TOKEN)).or_else(|_| tokens::read(&data.join(READ_TOKEN))).ok()
        };
        let given_token = std::env::var("REVISOR_TOKEN").ok().map(|token| token.trim().to_owned());
        // The token of a folder that merely happens to be here must not go to another daemon.
        let (address, token) = match &self.url {
            Some(url) => (
                Address { url: url.clone(), cert: None },
                given_token.or_else(|| self.data.as_ref().and_then(|_| own_token())),
            ),
            None => (address(&data)?, own_token().or(given_token)),
        };
        let mut tls = TlsConfig::builder();
        if let Some(path) = self.ca_cert.as_ref().or(address.cert.as_ref()) {
            let pem =
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let certificate = |item| {
                if let Ok(PemItem::Certificate(certificate)) = item {
                    Some(certificate)
                } else {
                    None
                }
            };
            tls = tls.root_certs(RootCerts::new_with_certs(
                &ureq::tls::parse_pem(&pem).filter_map(certificate).collect::<Vec<_>>(),
            ));
        }
        // A proxy named in the environment would see the token.
        let agent = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            .user_agent(concat!("revisor/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        let url = address.url.trim_end_matches('/');
        Ok(Client {
            agent: agent.build().into(),
            url: if url.contains("://") { url.into() } else { format!("http://{url}") },
            token,
        })
    }
}

fn address(data: &Path) -> anyhow::Result<Address> {
    let missing = || {
        format!(
            "no daemon is running on {}; start one with `revisor serve`, or give --data or --url",
            data.display()
        )
    };
    let bytes = match std::fs::read(Address::path(data)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => anyhow::bail!(missing()),
        read => read.with_context(|| format!("cannot read {}", Address::path(data).display()))?,
    };
    // After a kill the file stays, and another program may have the port by now.
    anyhow::ensure!(!crate::store::is_idle(&crate::config::store_path(data)), missing());
    Ok(serde_json::from_slice(&bytes)?)
}

impl Client {
    /// It waits for a daemon that is still loading its store.
    pub fn stream(
        &self,
        method: &str,
        Route(route): Route,
        body: &[u8],
    ) -> anyhow::Result<impl Read + use<>> {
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

    fn attempt(&self, method: &str, route: &str, body: &[u8]) -> anyhow::Result<impl Read + use<>> {
        let mut request = http::Request::builder().method(method).uri(format!(
            "{}{}",
            self.url,
            route.trim_end_matches(['?', '&'])
        ));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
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
        let (status, reader) = (response.status(), response.into_body().into_reader());
        if status.is_success() {
            return Ok(reader);
        }
        Err(serde_json::from_reader::<_, Problem>(reader)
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
