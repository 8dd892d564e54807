//! Who may do what.

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use forestall_core::policy::fingerprint;

use super::error::{ApiError, Reply};

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Anyone,
    Agent,
    Operator,
}

/// Only hashes are kept and compared, so the time that a comparison takes tells nothing of a token.
#[derive(Debug)]
pub struct Tokens {
    agent: Option<String>,
    operator: String,
}

impl Tokens {
    /// Without an agent's token, whoever reaches the service may ask for decisions.
    pub fn new(agent: Option<&str>, operator: &str) -> Result<Self, &'static str> {
        if agent
            .into_iter()
            .chain([operator])
            .any(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err("a token must be visible ASCII with no spaces, and not empty");
        }
        if agent == Some(operator) {
            return Err("the agent's token must differ from the operator's");
        }
        Ok(Self { agent: agent.map(fingerprint), operator: fingerprint(operator) })
    }

    pub(super) fn admits_any_agent(&self) -> bool {
        self.agent.is_none()
    }

    pub(super) fn check(&self, headers: &HeaderMap, needed: Role) -> Reply<()> {
        let credentials =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let given = given.map(|(_, token)| fingerprint(token.trim()));
        let is_agent = given.is_some() && given == self.agent;
        let role = match given {
            Some(token) if token == self.operator => Role::Operator,
            _ if is_agent || self.admits_any_agent() => Role::Agent,
            _ => Role::Anyone,
        };
        match needed {
            _ if role >= needed => Ok(()),
            Role::Operator if is_agent => Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "the agent's token cannot do this: it needs the operator's",
            )),
            Role::Operator => Err(ApiError::new(
                StatusCode::UNAUTHORIZED,
                "send the operator's token as `Authorization: Bearer …`",
            )),
            _ => Err(ApiError::new(
                StatusCode::UNAUTHORIZED,
                "send the agent's token as `Authorization: Bearer …`",
            )),
        }
    }
}
