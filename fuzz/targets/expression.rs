//! An expression, then a line of JSON arguments. Explaining a decision never changes it.

#![no_main]

use forestall_core::admission::ToolCall;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::engine::Options;
use forestall_core::facts::KnownFacts;
use forestall_core::lint::Lint;
use forestall_core::{Call, Facts, Policy, Session, Timestamp};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (source, args) = text.split_once('\n').unwrap_or((text, ""));
    let args = serde_json::from_str(args)
        .unwrap_or_else(|_| json!({"n": 2.5, "s": "é", "l": [1, "a", null], "m": {"k": 1}}));
    let rule = json!({"require": source, "message": format!("${{{source}}}")});
    let policy = json!({"version": 1, "limits": {"steps": 20_000}, "gates": [{"name": "g", "tools": "t", "rules": [rule]}]}).to_string();
    let Ok(document) = Document::parse(Source::new("policy", &policy)) else { return };
    for finding in Lint::of(document, None).findings {
        drop(finding.to_string());
    }
    let Ok(policy) = Policy::from_yaml(&policy) else { return };
    let (call, session, facts) =
        (&Call::new("t", args, Timestamp::UNIX_EPOCH), &Session::default(), &Facts::new());
    let options = Options { trace: true, explain: true, ..Options::default() };
    let event = ToolCall::new(&policy, call, KnownFacts::default(), options);
    let explained = event.rule_with(session, |_| Err("no facts".into())).decision;
    assert_eq!(policy.decide(call, session, facts), explained);
});
