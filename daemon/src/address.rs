//! How a client on this machine reaches the daemon.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Config;

/// It lies in the data folder while the daemon runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub cert: Option<PathBuf>,
}

impl Address {
    pub fn path(data: &Path) -> PathBuf {
        data.join("address.json")
    }

    pub fn of(mut bound: SocketAddr, config: &Config) -> anyhow::Result<Self> {
        if bound.ip().is_unspecified() {
            bound.set_ip(if bound.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let cert = config.tls.as_ref().map(|tls| std::path::absolute(&tls.cert)).transpose()?;
        Ok(Self {
            url: format!("{}://{bound}", if cert.is_some() { "https" } else { "http" }),
            cert,
        })
    }
}
