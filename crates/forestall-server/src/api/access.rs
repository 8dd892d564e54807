//! Who may do what.

use std::collections::HashMap;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use forestall_core::policy::fingerprint;
use forestall_expr::shorten;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::{ApiError, Reply};
use super::health::NoInput;
use super::routes::Context;

const MAX_NAME_BYTES: usize = 200;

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
    /// The name that goes with each operator's token. The shared one has none.
    operators: HashMap<String, Option<String>>,
    /// Where a sign-in proxy, which holds the shared token, says who has signed in.
    name_header: Option<HeaderName>,
}

/// No message quotes a token.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum TokenError {
    #[error("a token must be visible ASCII with no spaces, and not empty")]
    Malformed,
    #[error("the agent's token must differ from the operator's")]
    SharedWithAgent,
    #[error("each operator needs a token of their own")]
    SharedByOperators,
    #[error("an operator is given as `NAME=TOKEN`")]
    Unnamed,
}

/// Who is asking.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Operator {
    /// Null for the shared token, unless a sign-in proxy gives a name.
    name: Option<String>,
}

pub(super) async fn operator(Context { service, headers }: Context, _: NoInput) -> Reply<Operator> {
    Ok(Operator { name: service.settings.tokens.operator_name(&headers) })
}

impl Tokens {
    /// Without an agent's token, whoever reaches the service may ask for decisions. Each of `named`
    /// is `NAME=TOKEN`.
    pub fn new(
        agent: Option<&str>,
        shared: Option<&str>,
        named: &[String],
        name_header: Option<HeaderName>,
    ) -> Result<Self, TokenError> {
        let agent = agent.map(hashed).transpose()?;
        let mut operators = HashMap::new();
        operators.extend(shared.map(hashed).transpose()?.map(|token| (token, None)));
        for entry in named {
            let parts = entry.split_once('=').map(|(name, token)| (name.trim(), token.trim()));
            // A token alone may end in the `=` of base64.
            let is_whole = |(name, token): &(&str, &str)| {
                !name.is_empty() && !token.trim_matches('=').is_empty()
            };
            let (name, token) = parts.filter(is_whole).ok_or(TokenError::Unnamed)?;
            if operators.insert(hashed(token)?, Some(name.to_owned())).is_some() {
                return Err(TokenError::SharedByOperators);
            }
        }
        if agent.as_ref().is_some_and(|token| operators.contains_key(token)) {
            return Err(TokenError::SharedWithAgent);
        }
        Ok(Self { agent, operators, name_header })
    }

    pub(super) fn admits_any_agent(&self) -> bool {
        self.agent.is_none()
    }

    /// The header alone grants nothing, since an agent that reaches the service could send it too.
    pub(super) fn operator_name(&self, headers: &HeaderMap) -> Option<String> {
        self.operators.get(&given_token(headers)?)?.clone().or_else(|| {
            let given = headers.get_all(self.name_header.as_ref()?).iter().next_back()?;
            let name = String::from_utf8_lossy(given.as_bytes());
            Some(shorten(name.trim(), MAX_NAME_BYTES).into_owned()).filter(|name| !name.is_empty())
        })
    }

    pub(super) fn check(&self, headers: &HeaderMap, needed: Role) -> Reply<()> {
        let given = given_token(headers);
        let is_agent = given.is_some() && given == self.agent;
        let role = match given {
            Some(token) if self.operators.contains_key(&token) => Role::Operator,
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

fn hashed(token: &str) -> Result<String, TokenError> {
    let is_sound = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    is_sound.then(|| fingerprint(token)).ok_or(TokenError::Malformed)
}

/// As a hash.
fn given_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| fingerprint(token.trim()))
}
