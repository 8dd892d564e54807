//! What libpq's options mean for the driver, other than those of encryption.

use std::net::IpAddr;

use tokio_postgres::Config;

use super::UrlError;
use super::url::Options;

const DEFAULT_PORT: u16 = 5432;

/// Options that the driver reads as libpq does, with its name for each.
const PASSED_ON: [(&str, &str); 16] = [
    ("user", "user"),
    ("password", "password"),
    ("dbname", "dbname"),
    ("options", "options"),
    // The later of these two wins.
    ("fallback_application_name", "application_name"),
    ("application_name", "application_name"),
    ("channel_binding", "channel_binding"),
    ("connect_timeout", "connect_timeout"),
    ("keepalives", "keepalives"),
    ("keepalives_count", "keepalives_retries"),
    ("keepalives_idle", "keepalives_idle"),
    ("keepalives_interval", "keepalives_interval"),
    ("keepalives_retries", "keepalives_retries"),
    ("load_balance_hosts", "load_balance_hosts"),
    ("sslnegotiation", "sslnegotiation"),
    ("tcp_user_timeout", "tcp_user_timeout"),
];

/// Options that change nothing here. Text always travels as UTF-8, and the rest tune features that
/// a client may do without.
const IGNORED: [&str; 6] = [
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "max_protocol_version",
    "sslcompression",
];

/// Options for features that we lack, with the values that do not insist on them.
const LIMITED: [(&str, &[&str]); 4] = [
    ("gssencmode", &["disable", "prefer"]),
    ("min_protocol_version", &["3.0"]),
    ("replication", &["0", "false", "no", "off"]),
    ("sslcertmode", &["allow", "disable"]),
];

/// The rest of libpq's options. Ignoring one would drop a check or a credential.
const REFUSED: [&str; 16] = [
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "passfile",
    "require_auth",
    "requirepeer",
    "scram_client_key",
    "scram_server_key",
    "service",
    "sslcert",
    "sslcrl",
    "sslcrldir",
    "sslkey",
    "sslkeylogfile",
    "sslpassword",
];

pub(super) fn refuse_unsupported(options: &mut Options) -> Result<(), UrlError> {
    if let Some(name) = REFUSED.into_iter().find(|name| options.take(name).is_some()) {
        return Err(UrlError::Unsupported(name.to_owned()));
    }
    for (name, values) in LIMITED {
        let choices: Vec<_> = values.iter().map(|&value| (value, ())).collect();
        options.take_choice(name, &choices)?;
    }
    Ok(())
}

/// The driver's settings for each server that the URL lists.
pub(super) fn servers(options: &mut Options) -> Result<Vec<Config>, UrlError> {
    let common = common_settings(options)?;
    let hosts = options.take_list("host");
    let addresses = options.take_list("hostaddr");
    let ports = options.take_list("port");
    let count = hosts.len().max(addresses.len()).max(1);
    if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
        return Err(UrlError::HostaddrCount);
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(UrlError::PortCount);
    }
    let each = (0..count).map(|at| {
        let port = item(&ports, at).or(item(&ports, 0).filter(|_| ports.len() == 1));
        server(common.clone(), item(&hosts, at), item(&addresses, at), port)
    });
    each.collect()
}

fn item(list: &[String], at: usize) -> Option<&str> {
    list.get(at).map(String::as_str).filter(|item| !item.is_empty())
}

fn server(
    mut config: Config,
    host: Option<&str>,
    address: Option<&str>,
    port: Option<&str>,
) -> Result<Config, UrlError> {
    // The driver starts TLS only with a host's name, for which its address will do.
    let host = host.or(address).ok_or(UrlError::NoHost)?;
    if host.contains('@') && !host.starts_with('/') {
        return Err(UrlError::InvalidAddress("host"));
    }
    config.host(host);
    if let Some(address) = address {
        config.hostaddr(address.parse::<IpAddr>().map_err(|_| UrlError::InvalidHostaddr)?);
    }
    let port = port.map_or(Ok(DEFAULT_PORT), str::parse);
    config.port(port.map_err(|_| UrlError::InvalidAddress("port"))?);
    Ok(config)
}

fn common_settings(options: &mut Options) -> Result<Config, UrlError> {
    for name in IGNORED {
        options.take(name);
    }
    let mut settings = vec!["application_name=forestall".to_owned()];
    for (name, drivers_name) in PASSED_ON {
        let Some(value) = options.take(name) else { continue };
        let escaped = value.replace('\\', r"\\").replace('\'', r"\'");
        let setting = format!("{drivers_name}='{escaped}'");
        // Tried alone, so that the error can name it.
        setting.parse::<Config>().map_err(|_| UrlError::InvalidValue(name))?;
        settings.push(setting);
    }
    settings.join(" ").parse().map_err(|_| UrlError::Invalid)
}
