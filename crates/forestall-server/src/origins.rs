//! Keeping web pages away from a local server, also through DNS rebinding.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use forestall_net::is_loopback;
use reqwest::Url;

/// A web origin, such as `https://app.example.com`.
#[derive(Clone, Debug)]
pub struct Origin(Url);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| url.has_host() && url.path().len() <= 1);
        url.map(Self).ok_or("an origin is a scheme and a host, such as `https://app.example.com`")
    }
}

impl Origin {
    fn is(&self, other: &Url) -> bool {
        self.0.scheme() == other.scheme() && self.0.authority() == other.authority()
    }
}

/// Where people reach the page, such as `https://example.com/gates/`.
#[derive(Clone, Debug)]
pub struct PageUrl(Url);

impl FromStr for PageUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // The page finds its files relative to the last slash.
        let url = Url::parse(&format!("{}/", text.trim_end_matches('/'))).ok().filter(|url| {
            let has_more =
                url.query().or(url.fragment()).is_some() || url.authority().contains('@');
            matches!(url.scheme(), "http" | "https") && !has_more
        });
        url.map(Self).ok_or("expected an address such as `https://example.com/gates/`")
    }
}

impl fmt::Display for PageUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl PageUrl {
    pub(crate) fn origin(&self) -> Origin {
        Origin(self.0.clone())
    }
}

/// The reason for a 403.
#[derive(Debug, thiserror::Error)]
#[error("this `{header}` is not allowed; `--allow-origin` adds one")]
pub(crate) struct Forbidden {
    header: &'static str,
}

#[derive(Debug)]
pub(crate) struct OriginCheck {
    allowed: Vec<Origin>,
    /// A server on another address has names that we cannot know.
    checks_host: bool,
}

impl OriginCheck {
    pub(crate) fn new(allowed: Vec<Origin>, bound: IpAddr) -> Self {
        Self { allowed, checks_host: bound.is_loopback() }
    }

    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), Forbidden> {
        let all_pass = |name, prefix: &str, is_allowed: fn(&Origin, &Url) -> bool| {
            headers.get_all(name).iter().all(|value| {
                let url = Url::parse(&format!("{prefix}{}", value.to_str().unwrap_or_default()));
                url.is_ok_and(|url| {
                    is_loopback(&url) || self.allowed.iter().any(|one| is_allowed(one, &url))
                })
            })
        };
        if !all_pass(ORIGIN, "", Origin::is) {
            return Err(Forbidden { header: "Origin" });
        }
        if self.checks_host && !all_pass(HOST, "http://", |one, url| one.0.host() == url.host()) {
            return Err(Forbidden { header: "Host" });
        }
        Ok(())
    }
}
