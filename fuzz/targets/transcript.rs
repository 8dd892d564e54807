//! Any bytes are read as recordings and as benchmark results, or give an error.

#![no_main]

use std::sync::LazyLock;

use forestall_audit::Replayer;
use forestall_audit::compare::Arm;
use forestall_core::{Policy, Timestamp};
use forestall_traces::Transcript;

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| Policy::from_yaml(include_str!("../../examples/airline/gates.yaml")).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let replayer = Replayer {
        policy: &POLICY,
        state: None,
        tasks: None,
        now: None,
        clock: Timestamp::UNIX_EPOCH,
        explain: true,
    };
    for replayed in Transcript::new("run", bytes).map(|conversation| replayer.replay(conversation))
    {
        drop(replayed.map_err(|why| why.to_string()));
    }
    drop(Arm::read("arm", "results", bytes).map_err(|why| why.to_string()));
});
