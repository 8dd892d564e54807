//! The answer to a call that cannot be decided at all, as when the policy does not load.

use std::path::Path;

use forestall::internal::{Document, Source, read_text};

use super::protocol::Ruling;

pub(super) fn broken_setup(policy: &Path, why: &str) -> Ruling {
    ruling(why, asks_to_reject(policy))
}

/// Whether a policy that does not load still says `on_error: reject`.
fn asks_to_reject(policy: &Path) -> bool {
    let says_so = |document: Document| document.root().field("on_error").json == "reject";
    Document::read(policy).map_or_else(
        // A slip elsewhere in the YAML must not open a policy that is meant to fail closed.
        |_| {
            let bytes = || std::fs::read(policy).unwrap_or_default();
            let text =
                read_text(policy).unwrap_or_else(|_| String::from_utf8_lossy(&bytes()).into());
            let line = text.lines().find(|line| line.starts_with("on_error:")).unwrap_or_default();
            Document::parse(Source::new("", line)).is_ok_and(says_so)
        },
        says_so,
    )
}

pub(super) fn ruling(why: &str, blocks: bool) -> Ruling {
    let ruling = Ruling::notice(format!("the call was not checked: {why}"));
    if !blocks {
        return ruling;
    }
    let reason =
        format!("Forestall could not check this call, so it is blocked. Tell the user: {why}");
    ruling.objecting(Some(&reason))
}
