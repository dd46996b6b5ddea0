//! Accepts connections, with or without TLS, and keeps slow clients from piling up.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{Error, ServerConfig};

use crate::api::{Code, Problem};
use crate::config::Tls;
use crate::reviser::Services;

/// How long a closing connection waits for the rest of a request that was refused unread. Closing
/// at once would reset it, and the client would never see the refusal.
const LINGER: Duration = Duration::from_secs(2);

/// So many connections beyond the limit may each make one request, if it is a probe or an operator's.
const RESERVE: usize = 128;
/// They must make it at once, so that nobody can sit on the reserve.
const RESERVE_PATIENCE: Duration = Duration::from_secs(1);

/// Marks a request on one of those connections.
#[derive(Clone)]
pub struct Overflow;

pub fn acceptor(tls: &Tls) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(&tls.cert).and_then(Iterator::collect);
    let chain =
        chain.with_context(|| format!("cannot read the certificate {}", tls.cert.display()))?;
    let key = PrivateKeyDer::from_pem_file(&tls.key)
        .with_context(|| format!("cannot read the key {}", tls.key.display()))?;
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but builds in seconds and the client has it too"
    )]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key);
    let cause = match &config {
        Err(Error::InvalidCertificate(_)) => {
            "the certificate is not one of X.509 version 3; give it a `subjectAltName`"
        }
        _ => "the certificate and the key do not make a pair",
    };
    Ok(Arc::new(config.context(cause)?).into())
}

/// Returns once the daemon is stopping and every request under way is answered.
pub async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    services: Arc<Services>,
) {
    let limits = &services.config.limits;
    let room = Arc::new(Semaphore::new(limits.connections));
    let reserve = Arc::new(Semaphore::new(RESERVE));
    let overflow_router = router.clone().layer(axum::Extension(Overflow));
    loop {
        let stream = tokio::select! {
            accepted = listener.accept() => accepted,
            () = services.stopped() => break,
        };
        let Ok((stream, _)) = stream else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let (place, router, patience) = if let Ok(place) = room.clone().try_acquire_owned() {
            (place, router.clone(), limits.idle)
        } else if let Ok(place) = reserve.clone().try_acquire_owned() {
            (place, overflow_router.clone(), RESERVE_PATIENCE.min(limits.idle))
        } else {
            turn_away(&stream);
            continue;
        };
        _ = stream.set_nodelay(true);
        // This also ends a connection whose client has stopped reading.
        _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(limits.idle));
        let tls = tls.clone();
        let services = services.clone();
        tokio::spawn(async move {
            match tls {
                None => converse(stream, router, patience, &services).await,
                Some(tls) => {
                    if let Ok(Ok(stream)) = timeout(patience, tls.accept(stream)).await {
                        converse(stream, router, patience, &services).await;
                    }
                }
            }
            drop(place);
        });
    }
    drop(listener);
    _ = room.acquire_many(limits.connections as u32).await;
    _ = reserve.acquire_many(RESERVE as u32).await;
}

pub fn at_limit() -> Problem {
    Code::Busy.because("the daemon has its limit of connections; try again shortly")
}

fn turn_away(stream: &TcpStream) {
    let body = serde_json::to_string(&at_limit()).expect("a problem is plain data");
    let head = "HTTP/1.1 429 Too Many Requests\r\ncontent-type: application/problem+json\r\nretry-after: 1\r\nconnection: close";
    _ = socket2::SockRef::from(stream)
        .send(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes());
}

async fn converse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin + Send,
    router: Router,
    patience: Duration,
    services: &Services,
) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(patience);
    let mut connection =
        builder.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router));
    tokio::select! {
        biased;
        _ = &mut connection => {}
        () = services.stopped() => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            _ = connection.await;
            return;
        }
    }
    drop(connection);
    _ = timeout(LINGER.min(patience), async {
        _ = stream.shutdown().await;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    })
    .await;
}
