//! Finds the daemon, its token and its certificate.

mod tls;
mod trust;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};

use self::tls::TlsConnector;
use self::trust::Trust;
use super::args::Common;
use super::client::Client;
use crate::access::address::Address;
use crate::access::tokens::{self, READ_TOKEN, TOKEN};
use crate::config::DEFAULT_DATA;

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
                Address { url: url.clone(), cert: None, fingerprint: None },
                given_token.or_else(|| self.data.as_ref().and_then(|_| own_token())),
            ),
            None => (Address::find(&data)?, own_token().or(given_token)),
        };
        let trust = match address.fingerprint {
            Some(fingerprint) => Some(Trust::Only(fingerprint)),
            None => {
                self.ca_cert.clone().or(address.cert).as_deref().map(Trust::read).transpose()?
            }
        };
        let url = address.url.trim_end_matches('/');
        Ok(Client {
            agent: agent(trust)?,
            url: if url.contains("://") { url.into() } else { format!("http://{url}") },
            token,
        })
    }
}

/// Without `trust`, it trusts the public authorities.
fn agent(trust: Option<Trust>) -> anyhow::Result<Agent> {
    // A proxy named in the environment would see the token.
    let config = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(10)))
        .user_agent(concat!("revisor/", env!("CARGO_PKG_VERSION")))
        .build();
    let Some(trust) = trust else { return Ok(config.into()) };
    let tls = TlsConnector(Arc::new(trust.client_config()?));
    let connector = Connector::<()>::chain(TcpConnector::default(), tls);
    Ok(Agent::with_parts(config, connector, DefaultResolver::default()))
}
