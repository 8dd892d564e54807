//! Any registry loads or gives errors that can be shown, and each agent's own statuses pass.

#![no_main]

use std::sync::LazyLock;

use forestall_core::{Policy, Run, StatusGate, Timestamp};
use serde_json::json;

static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy::from_yaml("version: 1").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(gate) = StatusGate::from_registry_text(&POLICY, text).map_err(|why| why.to_string())
    else {
        return;
    };
    let mut run = Run::new();
    for agent in gate.registry().agents.iter().take(8) {
        let mut emit = |status: &str| {
            run.dispatch(&gate, &agent.id.name, &json!({"status": status}), Timestamp::UNIX_EPOCH)
                .decision
        };
        assert!(agent.publishes.iter().take(8).all(|status| emit(&status.name).verdict.proceeds()));
        drop(emit(&agent.id.name));
    }
});
