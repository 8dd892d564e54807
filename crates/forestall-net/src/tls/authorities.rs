//! The certificates that a client trusts.

use std::path::Path;
use std::sync::OnceLock;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage};
use x509_cert::{Certificate, TbsCertificate, Version};

#[derive(Debug)]
pub(crate) struct Authorities(OnceLock<Vec<Authority>>);

/// rustls keeps only the name and key of a trusted certificate. OpenSSL also heeds the rest.
#[derive(Debug)]
pub(super) struct Authority {
    pub(super) certificate: CertificateDer<'static>,
    pub(super) is_root: bool,
    pub(super) may_sign_others: bool,
    /// In seconds since 1970, as is `not_after`.
    not_before: u64,
    not_after: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum AuthoritiesError {
    #[error("cannot read the file: {0}")]
    Unreadable(std::io::Error),
    #[error("the file holds no PEM certificate")]
    Empty,
}

impl Authorities {
    /// Those in `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system's. They are read at the
    /// first handshake, so plain HTTP works on a machine that has none.
    pub(crate) fn system() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn in_file(file: &Path) -> Result<Self, AuthoritiesError> {
        let pem = std::fs::read(file).map_err(AuthoritiesError::Unreadable)?;
        let found: Vec<_> =
            CertificateDer::pem_slice_iter(&pem).flatten().map(Authority::new).collect();
        if found.is_empty() {
            return Err(AuthoritiesError::Empty);
        }
        Ok(Self(found.into()))
    }

    pub(super) fn all(&self) -> &[Authority] {
        self.0.get_or_init(|| {
            rustls_native_certs::load_native_certs().certs.into_iter().map(Authority::new).collect()
        })
    }
}

impl Authority {
    fn new(certificate: CertificateDer<'static>) -> Self {
        let Ok(Certificate { tbs_certificate: fields, .. }) = Certificate::from_der(&certificate)
        else {
            // rustls reads some old roots that this stricter parser does not.
            return Self {
                certificate,
                is_root: true,
                may_sign_others: true,
                not_before: 0,
                not_after: u64::MAX,
            };
        };
        Self {
            certificate,
            is_root: fields.subject == fields.issuer,
            may_sign_others: may_sign_others(&fields),
            not_before: fields.validity.not_before.to_unix_duration().as_secs(),
            not_after: fields.validity.not_after.to_unix_duration().as_secs(),
        }
    }

    pub(super) fn is_valid_at(&self, now: UnixTime) -> bool {
        (self.not_before..=self.not_after).contains(&now.as_secs())
    }
}

fn may_sign_others(fields: &TbsCertificate) -> bool {
    match (fields.get::<BasicConstraints>(), fields.get::<KeyUsage>()) {
        (Ok(Some((_, constraints))), _) => constraints.ca,
        (_, Ok(Some((_, usage)))) => usage.key_cert_sign(),
        // A root of version 1 has no way to say so.
        _ => fields.version == Version::V1 && fields.subject == fields.issuer,
    }
}
