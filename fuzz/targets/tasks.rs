//! Any text is an experiment's tasks, or gives errors that can be shown.

#![no_main]

use std::sync::LazyLock;

use forestall_core::Policy;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_experiment::read_tasks;

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| Policy::from_yaml(include_str!("../../experiments/desk/gates.yaml")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(document) = Document::parse(Source::new("tasks", text)) {
        drop(read_tasks(&document, &POLICY).map_err(|why| why.to_string()));
    }
});
