//! What libpq's `sslmode` and the options around it mean.

use std::path::Path;

use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;

use super::UrlError;
use super::url::Options;
use crate::tls::{self, Authorities, Like, Trust};

pub(super) struct Encryption {
    /// The ways to connect to one server, in the order to try them.
    pub(super) attempts: &'static [SslMode],
    pub(super) tls: ClientConfig,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

impl Encryption {
    /// A relative `sslrootcert` is found from `folder`.
    pub(super) fn new(options: &mut Options, folder: &Path) -> Result<Self, UrlError> {
        let roots = options.take("sslrootcert");
        let roots = roots.as_deref();
        let default = if roots == Some("system") { Mode::VerifyFull } else { Mode::Prefer };
        let mode = options.take_choice("sslmode", &MODES)?.unwrap_or(default);
        let attempts: &[SslMode] = match mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        };
        let trust = trust(mode, roots, folder)?;
        let mut tls = tls::client_config(trust, Like::Psql, &versions(options)?)?;
        tls.enable_sni =
            options.take_choice("sslsni", &[("0", false), ("1", true)])? != Some(false);
        // A server insists on this under `sslnegotiation=direct`.
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self { attempts, tls })
    }
}

fn trust(mode: Mode, roots: Option<&str>, folder: &Path) -> Result<Trust, UrlError> {
    let in_file = |path| Authorities::in_file(&folder.join(path)).map_err(UrlError::Roots);
    match (mode, roots) {
        (Mode::VerifyFull, None | Some("system")) => Ok(Trust::NamedBy(Authorities::system())),
        (Mode::VerifyFull, Some(path)) => in_file(path).map(Trust::NamedBy),
        (Mode::VerifyCa, None) => Err(UrlError::NoRoots),
        (Mode::Disable, _) | (_, None) => Ok(Trust::Anyone),
        (_, Some("system")) => Err(UrlError::SystemRootsWithoutName),
        (_, Some(path)) => in_file(path).map(Trust::SignedBy),
    }
}

fn versions(options: &mut Options) -> Result<Vec<&'static SupportedProtocolVersion>, UrlError> {
    // By the number after the point. rustls has nothing older than 1.2.
    let names = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let oldest = options.take_choice("ssl_min_protocol_version", &names)?.unwrap_or(2);
    let newest = options.take_choice("ssl_max_protocol_version", &names)?.unwrap_or(3);
    let versions: Vec<_> = [(2, &TLS12), (3, &TLS13)]
        .into_iter()
        .filter_map(|(number, version)| (oldest..=newest).contains(&number).then_some(version))
        .collect();
    if versions.is_empty() {
        return Err(UrlError::NoTlsVersion);
    }
    Ok(versions)
}
