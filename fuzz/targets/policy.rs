//! Any text loads or gives errors that can be shown, and what loads can be linted and run.

#![no_main]

use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::lint::Lint;
use forestall_core::{Call, Facts, Policy, Session, Timestamp};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let state = json!({"orders": {"A": {"total": 40, "items": [{"id": 1}], "status": "open"}}});
    // A policy's `tools` key names a file, and the fuzzer should not choose which one is read.
    let Ok(document) = Document::parse(Source::new("policy", text)).map_err(|why| why.to_string())
    else {
        return;
    };
    if !document.root().field("tools").json.is_null() {
        return;
    }
    for finding in Lint::of(document, Some(&state)).findings {
        drop(finding.to_string());
    }
    if let Ok(policy) = Policy::from_yaml(text) {
        let mut session = Session::new("s");
        for tool in policy.gates().iter().filter_map(|gate| gate.tools.names.first()).take(4) {
            let call = Call::new(tool, json!({"id": "A", "amount": 50}), Timestamp::UNIX_EPOCH);
            let decision = session.decide(&policy, &call, &Facts::new().snapshot(&state));
            session.record(&decision, Ok(json!({"id": "A"})));
        }
    }
});
