//! TLS for every outgoing connection: rustls on `ring`, accepting the certificates that `curl` and
//! `psql` accept.
//!
//! Those programs use OpenSSL, which we would have to build with Perl and `make`, or find on each
//! machine that installs the Python wheel.

mod authorities;
mod restated;
mod verifier;

use std::sync::Arc;

use rustls::{ClientConfig, SupportedProtocolVersion};

pub(crate) use self::authorities::Authorities;
pub use self::authorities::AuthoritiesError;
use self::verifier::Verifier;

/// Whose certificate a client accepts.
#[derive(Debug)]
pub(crate) enum Trust {
    /// Encrypts without knowing the server.
    Anyone,
    SignedBy(Authorities),
    /// Signed by one of the authorities, for the host's name.
    NamedBy(Authorities),
}

/// The program to agree with, on the few certificates where the two differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Like {
    Curl,
    Psql,
}

#[expect(clippy::expect_used, reason = "no input reaches it")]
pub(crate) fn https_config() -> ClientConfig {
    let trust = Trust::NamedBy(Authorities::system());
    let mut config = client_config(trust, Like::Curl, rustls::DEFAULT_VERSIONS)
        .expect("`ring` has ciphers for the default versions of TLS");
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config
}

pub(crate) fn client_config(
    trust: Trust,
    like: Like,
    versions: &[&'static SupportedProtocolVersion],
) -> Result<ClientConfig, rustls::Error> {
    #[expect(deprecated, reason = "`ring` has no post-quantum key exchange, but is quick to build")]
    let provider = rustls::crypto::ring::default_provider();
    let verifier = Verifier { trust, like, algorithms: provider.signature_verification_algorithms };
    Ok(ClientConfig::builder_with_provider(Arc::new(provider))
        .with_protocol_versions(versions)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}
