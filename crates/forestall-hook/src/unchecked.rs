//! The answer to a call that cannot be decided at all, as when no version of the policy has loaded.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;

use super::protocol::Ruling;

pub(super) fn broken_setup(policy: &Path, why: &str) -> Ruling {
    ruling(why, !asks_to_allow(policy))
}

/// Whether a policy that does not load still says `on_error: allow`.
fn asks_to_allow(policy: &Path) -> bool {
    // A slip elsewhere in the YAML must not close a policy that is meant to fail open.
    let document = Document::read(policy).ok().or_else(|| on_error_line(policy));
    document.is_some_and(|document| document.root().field("on_error").json == "allow")
}

/// That line alone, whatever bytes the others hold.
fn on_error_line(policy: &Path) -> Option<Document> {
    // Only a regular file is sure to end.
    let file = File::open(policy.is_file().then_some(policy)?).ok()?;
    let mut lines = BufReader::new(DecodeReaderBytes::new(file)).split(b'\n').map_while(Result::ok);
    let line = lines.find(|line| line.starts_with(b"on_error:"))?;
    Document::parse(Source::new("", String::from_utf8_lossy(&line).trim_end())).ok()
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
