//! Any text is split into sentences, and a quotation is sought in it.

#![no_main]

use std::sync::LazyLock;

use forestall_authoring::coverage::{Citations, Coverage};
use forestall_core::Policy;
use forestall_core::diagnostic::Source;

const CITING: &str =
    "{version: 1, gates: [{name: a, tools: a, rules: [{require: 'true', cites: a b}]}]}";

static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy::from_yaml(CITING).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let citations = Citations::of(POLICY.root(), &[Source::new("policy.md", text)]);
    drop(Coverage::of(&POLICY, citations).map_err(|why| why.to_string()));
});
