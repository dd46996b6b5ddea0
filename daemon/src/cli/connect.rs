//! Finds the daemon, its token and its certificate.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig};

use super::args::Common;
use super::client::Client;
use crate::address::Address;
use crate::config::DEFAULT_DATA;
use crate::tokens::{self, READ_TOKEN, TOKEN};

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
