//! Which certificates a command accepts from the daemon.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::access::address::Fingerprint;

#[derive(Debug)]
pub enum Trust {
    /// The one that the daemon of the data folder says it serves, whatever its names and dates.
    Only(Fingerprint),
    /// One of these itself, or one that they have issued for the host. It must not have expired.
    Listed(Vec<CertificateDer<'static>>),
}

impl Trust {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let listed: Vec<_> = CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!listed.is_empty(), "there is no certificate in {}", path.display());
        Ok(Self::Listed(listed))
    }

    pub fn client_config(self) -> anyhow::Result<ClientConfig> {
        #[expect(deprecated, reason = "it is the provider that the daemon has")]
        let provider = crypto::ring::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        Ok(ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { trust: self, algorithms }))
            .with_no_client_auth())
    }
}

/// Whichever certificate it accepts, the server must prove that it holds the key.
#[derive(Debug)]
struct Verifier {
    trust: Trust,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        served: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let listed = match &self.trust {
            Trust::Only(fingerprint) if *fingerprint == Fingerprint::of(served) => {
                return Ok(ServerCertVerified::assertion());
            }
            Trust::Only(_) => return Err(CertificateError::UnknownIssuer.into()),
            Trust::Listed(listed) => listed,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        let parsed = ParsedCertificate::try_from(served)?;
        let chain = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        if listed.contains(served) {
            // The dates are checked first, so no other objection can hide them.
            chain.or_else(|error| if is_about_dates(&error) { Err(error) } else { Ok(()) })?;
        } else {
            chain?;
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        served: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, served, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        served: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, served, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn is_about_dates(error: &Error) -> bool {
    matches!(
        error,
        Error::InvalidCertificate(
            CertificateError::Expired
                | CertificateError::ExpiredContext { .. }
                | CertificateError::NotValidYet
                | CertificateError::NotValidYetContext { .. }
        )
    )
}
