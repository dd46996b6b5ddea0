//! How a client on this machine finds the daemon of a data folder.
//!
//! The daemon tells its address in a file, which other containers can read too, and on an abstract
//! Unix socket, which needs no room on the disk.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use crate::config::{Config, store_path};

#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub cert: Option<PathBuf>,
    /// Of the certificate that is served. Its file may have been renewed since the start.
    pub fingerprint: Option<Fingerprint>,
}

/// The BLAKE3 hash of a certificate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn of(certificate: &CertificateDer) -> Self {
        Self(blake3::hash(certificate).to_string())
    }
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
        let served = cert.as_ref().map(CertificateDer::from_pem_file).transpose()?;
        Ok(Self {
            url: format!("{}://{bound}", if cert.is_some() { "https" } else { "http" }),
            cert,
            fingerprint: served.as_ref().map(Fingerprint::of),
        })
    }

    /// Binds the socket of `data`. The future tells the address to whoever connects.
    pub fn announce(&self, data: &Path) -> io::Result<impl Future<Output = ()> + use<>> {
        let listener = UnixListener::bind(socket_name(&fs::metadata(store_path(data))?))?;
        let json = serde_json::to_vec(self)?;
        Ok(async move {
            loop {
                match listener.accept().await {
                    Ok((mut client, _)) => _ = client.write_all(&json).await,
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        })
    }

    /// The address of the daemon that runs on `data`.
    pub fn find(data: &Path) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(Self::ask(data)).or_else(|_| Self::read(data))
    }

    async fn ask(data: &Path) -> anyhow::Result<Self> {
        let store = fs::metadata(store_path(data))?;
        let mut daemon = UnixStream::connect(socket_name(&store)).await?;
        // Anybody can bind an abstract name, and the token goes to the address that comes back.
        let user = daemon.peer_cred()?.uid();
        ensure!(user == store.uid() || user == 0, "the socket is not the daemon's");
        let mut json = Vec::new();
        tokio::time::timeout(Duration::from_secs(10), daemon.read_to_end(&mut json)).await??;
        Ok(serde_json::from_slice(&json)?)
    }

    fn read(data: &Path) -> anyhow::Result<Self> {
        let missing = || {
            format!(
                "no daemon is running on {}; start one with `revisor serve`, or give --data or --url",
                data.display()
            )
        };
        let path = Self::path(data);
        let json = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(missing()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // After a kill the file stays, and another program may have the port by now.
        ensure!(!crate::store::is_idle(&store_path(data)), missing());
        Ok(serde_json::from_slice(&json)?)
    }
}

/// It is the same by whichever path the store is reached. The leading zero makes it abstract.
fn socket_name(store: &fs::Metadata) -> String {
    format!("\0revisor/{}/{}", store.dev(), store.ino())
}
