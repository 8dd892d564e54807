//! Making one connection as libpq would: to the first server that answers and is of the right kind.

use std::path::Path;
use std::time::Duration;

use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::encryption::Encryption;
use super::url::Options;
use super::{ConnectError, ServerError, UrlError, describe, options};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Connector {
    pub(super) servers: Vec<Config>,
    /// The kinds of server to look for, the preferred one first.
    targets: &'static [Target],
    attempts: &'static [SslMode],
    tls: MakeRustlsConnect,
    is_shuffled: bool,
    /// For each server.
    timeout: Duration,
}

/// An open connection, which closes when it is dropped.
pub(super) struct OpenConnection {
    pub(super) client: Client,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

#[derive(Clone, Copy)]
enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

const TARGETS: [(&str, &[Target]); 6] = [
    ("any", &[Target::Any]),
    ("read-write", &[Target::ReadWrite]),
    ("read-only", &[Target::ReadOnly]),
    ("primary", &[Target::Primary]),
    ("standby", &[Target::Standby]),
    ("prefer-standby", &[Target::Standby, Target::Any]),
];

impl Connector {
    /// A relative `sslrootcert` is found from `folder`.
    pub(super) fn new(url: &str, folder: &Path) -> Result<Self, UrlError> {
        let mut options = Options::parse(url)?;
        options::refuse_unsupported(&mut options)?;
        let targets = options.take_choice("target_session_attrs", &TARGETS)?;
        let Encryption { attempts, tls } = Encryption::new(&mut options, folder)?;
        let servers = options::servers(&mut options)?;
        options.finish()?;

        let is_direct = servers.iter().any(|it| it.get_ssl_negotiation() == SslNegotiation::Direct);
        if is_direct && attempts != [SslMode::Require] {
            return Err(UrlError::DirectWithoutTls);
        }
        let is_shuffled =
            servers.iter().any(|it| it.get_load_balance_hosts() == LoadBalanceHosts::Random);
        let timeout = servers.iter().find_map(Config::get_connect_timeout).copied();
        Ok(Self {
            servers,
            targets: targets.unwrap_or(&[Target::Any]),
            attempts,
            tls: MakeRustlsConnect::new(tls),
            is_shuffled,
            timeout: timeout.unwrap_or(CONNECT_TIMEOUT),
        })
    }

    pub(super) async fn connect(&self) -> Result<OpenConnection, ConnectError> {
        let mut servers: Vec<_> = self.servers.iter().collect();
        if self.is_shuffled {
            servers.sort_by_cached_key(|_| Uuid::new_v4());
        }
        let mut reasons = Vec::new();
        for &target in self.targets {
            for server in &servers {
                match self.in_time(self.connect_to(server, target)).await.flatten() {
                    Ok(open) => return Ok(open),
                    Err(why) if reasons.contains(&why) => {}
                    Err(why) => reasons.push(why),
                }
            }
        }
        Err(ConnectError::NoServer(reasons))
    }

    /// Gives one server its `connect_timeout` to answer.
    pub(super) async fn in_time<T>(
        &self,
        answer: impl Future<Output = T>,
    ) -> Result<T, ServerError> {
        let answer = tokio::time::timeout(self.timeout, answer).await;
        answer.map_err(|_| ServerError::Timeout(self.timeout))
    }

    async fn connect_to(
        &self,
        server: &Config,
        target: Target,
    ) -> Result<OpenConnection, ServerError> {
        // A Unix socket is never encrypted, whatever the mode.
        let is_tcp =
            matches!(server.get_hosts(), [Host::Tcp(_)]) || !server.get_hostaddrs().is_empty();
        let attempts = if is_tcp { self.attempts } else { &[SslMode::Disable] };
        let mut reasons = Vec::new();
        for &mode in attempts {
            let mut config = server.clone();
            config.ssl_mode(mode);
            let error = match config.connect(self.tls.clone()).await {
                Ok((client, socket)) => {
                    let socket = AbortOnDropHandle::new(tokio::spawn(socket));
                    let open = OpenConnection { client, _socket: socket };
                    return target.check(&open.client).await.map(|()| open);
                }
                Err(error) => error,
            };
            reasons.push(describe(&error));
            // Another try might send the password unencrypted, perhaps to an impostor.
            if error.code() == Some(&SqlState::INVALID_PASSWORD) || is_bad_certificate(&error) {
                break;
            }
        }
        reasons.dedup();
        Err(ServerError::Failed(reasons))
    }
}

fn is_bad_certificate(error: &tokio_postgres::Error) -> bool {
    let io = std::error::Error::source(error).and_then(|it| it.downcast_ref::<std::io::Error>());
    let tls = io.and_then(|io| io.get_ref()?.downcast_ref());
    matches!(tls, Some(rustls::Error::InvalidCertificate(_)))
}

impl Target {
    async fn check(self, client: &Client) -> Result<(), ServerError> {
        let (condition, otherwise) = match self {
            Self::Any => return Ok(()),
            Self::ReadWrite => ("current_setting('transaction_read_only') = 'off'", "read-only"),
            Self::ReadOnly => ("current_setting('transaction_read_only') = 'on'", "writable"),
            Self::Primary => ("NOT pg_is_in_recovery()", "a standby"),
            Self::Standby => ("pg_is_in_recovery()", "a primary"),
        };
        let row = client.query_typed_one(&format!("SELECT {condition}"), &[]).await;
        let holds = row.and_then(|row| row.try_get(0));
        if holds.map_err(|error| ServerError::Failed(vec![describe(&error)]))? {
            return Ok(());
        }
        Err(ServerError::WrongKind(otherwise))
    }
}
