//! What happens to a call when the policy or the payload cannot be read.

use std::path::Path;

use forestall::internal::{Document, Options, Question, Setback, Source, read_text};
use forestall::{Call, Facts, Fallback, Policy, Session, Timestamp};
use serde_json::Value as Json;

use super::payload::Flaw;
use super::protocol::Ruling;
use super::{Invocation, calls};

pub(super) fn broken_setup(policy: &Path, why: &str) -> Ruling {
    unchecked(why, asks_to_reject(policy))
}

/// Whether a policy that does not load still says `on_error: reject`.
fn asks_to_reject(policy: &Path) -> bool {
    let says_so = |document: Document| document.root().field("on_error").json == "reject";
    Document::read(policy).map_or_else(
        // A slip elsewhere in the YAML must not open a policy that is meant to fail closed.
        |_| {
            let text = read_text(policy).unwrap_or_default();
            let line = text.lines().find(|line| line.starts_with("on_error:")).unwrap_or_default();
            Document::parse(Source::new("", line)).is_ok_and(says_so)
        },
        says_so,
    )
}

/// Each gate on the tool applies its own `on_limit` or `on_error`, in its own mode.
pub(super) fn unreadable_call(
    invocation: &Invocation,
    policy: &Policy,
    Flaw { message, is_limit }: Flaw,
    now: Timestamp,
) -> Ruling {
    let Some(tool) = invocation.payload.text("tool_name") else {
        let settings = policy.settings();
        let fallback = if is_limit { settings.on_limit } else { settings.on_error };
        return unchecked(&message, fallback == Fallback::Reject);
    };
    let session = &Session::without_history(invocation.session(), message.clone());
    let setbacks = &[Setback { gate: None, message: message.clone(), is_limit }];
    let (call, facts) = (&Call::new(tool, Json::Null, now), &Facts::new());
    let options = Options { setbacks, ..Options::default() };
    let question = Question { call, session, facts, options };
    calls::ruling(&policy.decide_with(&question, |_| Err(message.clone())).0)
}

fn unchecked(why: &str, blocks: bool) -> Ruling {
    let ruling = Ruling::notice(format!("the call was not checked: {why}"));
    if !blocks {
        return ruling;
    }
    let reason =
        format!("Forestall could not check this call, so it is blocked. Tell the user: {why}");
    ruling.objecting(Some(&reason))
}
