//! Whether to accept a server's certificate.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::authorities::Authority;
use super::restated::{Host, OnOriginal, Restated};
use super::{Like, Trust};

const NO_AUTHORITIES: &str =
    "found no certificate authorities; install the system's, or name a file in `SSL_CERT_FILE`";

#[derive(Debug)]
pub(super) struct Verifier {
    pub(super) trust: Trust,
    pub(super) like: Like,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Sorts the authorities into those at which the chain of `certificate` may end, and those
    /// that it may only pass through.
    fn roots_and_intermediates<'a>(
        &self,
        authorities: &'a [Authority],
        certificate: &CertificateDer<'_>,
        now: UnixTime,
    ) -> (RootCertStore, Vec<CertificateDer<'a>>) {
        let mut roots = RootCertStore::empty();
        let mut intermediates = Vec::new();
        for authority in authorities {
            let may_vouch = authority.may_sign_others || authority.certificate == *certificate;
            if !may_vouch || !authority.is_valid_at(now) {
                continue;
            }
            let trusted = CertificateDer::from(authority.certificate.as_ref());
            if authority.is_root || self.like == Like::Curl {
                roots.add_parsable_certificates([trusted]);
            } else {
                intermediates.push(trusted);
            }
        }
        (roots, intermediates)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        sent_intermediates: &[CertificateDer<'_>],
        server: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let name = server.to_str();
        let (authorities, host) = match &self.trust {
            Trust::Anyone => return Ok(ServerCertVerified::assertion()),
            Trust::SignedBy(authorities) => (authorities.all(), None),
            Trust::NamedBy(authorities) => {
                (authorities.all(), Some(Host { name: &name, like: self.like }))
            }
        };
        if authorities.is_empty() {
            return Err(Error::General(NO_AUTHORITIES.to_owned()));
        }
        let (roots, mut intermediates) =
            self.roots_and_intermediates(authorities, certificate, now);
        intermediates.extend_from_slice(sent_intermediates);

        let restated = &Restated::new(certificate, host);
        let parsed = ParsedCertificate::try_from(&restated.certificate)?;
        let on_original: Vec<_> = self
            .algorithms
            .all
            .iter()
            .map(|&algorithm| OnOriginal { algorithm, restated })
            .collect();
        let algorithms: Vec<_> =
            on_original.iter().map(|it| it as &dyn SignatureVerificationAlgorithm).collect();
        verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            &intermediates,
            now,
            &algorithms,
        )?;
        if host.is_some() {
            verify_server_name(&parsed, server)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let restated = Restated::new(certificate, None);
        verify_tls12_signature(message, &restated.certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let restated = Restated::new(certificate, None);
        verify_tls13_signature(message, &restated.certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
