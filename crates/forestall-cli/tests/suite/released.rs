//! What a released version wrote must open in every later one.
//!
//! Each folder in `fixtures/released` has a policy, a store that `serve` wrote under it, and that
//! store's `log --json`. A new format gets a new folder, and the old ones are never changed.

use std::fs;
use std::path::Path;

use forestall_core::{Call, Policy, StatusGate};
use forestall_runtime::{Gatekeeper, Request, SessionId};
use forestall_store::Store;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, admit};

/// A copy of each version's folder, because opening a store may migrate it.
fn versions() -> Vec<Folder> {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released");
    let copies = entries(&released).map(|version| {
        entries(&version).fold(Folder::new(), |copy, file| {
            copy.with(file.file_name().unwrap().to_str().unwrap(), fs::read(&file).unwrap())
        })
    });
    let copies: Vec<_> = copies.collect();
    assert!(!copies.is_empty());
    copies
}

fn run(version: &Folder, line: &str) -> Ran {
    version.run(&line.split(' ').chain(["--store", "store.db"]).collect::<Vec<_>>())
}

fn saved(version: &Folder, name: &str) -> Vec<Json> {
    let text = fs::read_to_string(version.path().join(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Fields may be added, but none that was saved may go or change.
fn assert_keeps(now: &Json, saved: &Json, path: &str) {
    match (now, saved) {
        (Json::Object(now), Json::Object(saved)) => {
            for (key, value) in saved {
                let path = format!("{path}.{key}");
                assert!(now.contains_key(key), "`{path}` is gone");
                assert_keeps(&now[key], value, &path);
            }
        }
        (Json::Array(now), Json::Array(saved)) => {
            assert_eq!(now.len(), saved.len(), "the length of `{path}`");
            for (at, (now, saved)) in now.iter().zip(saved).enumerate() {
                assert_keeps(now, saved, &format!("{path}[{at}]"));
            }
        }
        _ => assert_eq!(now, saved, "`{path}`"),
    }
}

/// Decides one more refund, at the time of the last saved decision, and gives its line in the log.
/// A proxy must find what was stored before calls had servers.
fn refund(version: &Folder, session: &str, amount: u32) -> Json {
    let policy = Policy::load(version.path().join("gates.yaml")).unwrap();
    let store = Store::at(version.path().join("store.db").to_str()).unwrap();
    let state = saved(version, "state.json").pop();
    let keeper = Gatekeeper::new(store).with_state(state).with_server("shop".parse().unwrap());
    let last = saved(version, "log.jsonl").pop().unwrap();
    let now = last["at"].as_str().unwrap().parse().unwrap();
    let call = Call::new("refund", json!({"order_id": "A1", "amount": amount}), now);
    let request = Request::new(call, SessionId::known(session));
    admit(&keeper, policy, &request);
    run(version, "log --json -n 1").exits(0).json_lines().remove(0)
}

#[test]
fn the_policy_and_its_registry_load() {
    for version in versions() {
        let policy = version.path().join("gates.yaml");
        Policy::load(&policy).unwrap();
        StatusGate::load(None, Some(&policy)).unwrap();
    }
}

#[test]
fn the_log_keeps_every_saved_field() {
    for version in versions() {
        let now = run(&version, "log --json").exits(0).json_lines();
        assert_keeps(&now.into(), &saved(&version, "log.jsonl").into(), "log");
    }
}

#[test]
fn every_decision_is_explained() {
    for version in versions() {
        for decision in saved(&version, "log.jsonl") {
            run(&version, &format!("explain {}", decision["id"]))
                .exits(0)
                .prints(decision["verdict"].as_str().unwrap());
        }
    }
}

#[test]
fn the_report_counts_the_stored_label_and_ending() {
    for version in versions() {
        let report = run(&version, "report gates.yaml --json").exits(0).json_lines().remove(0);
        let gates = report["gates"].as_array().unwrap();
        let gate = gates.iter().find(|gate| gate["name"] == "refund_limit").unwrap();
        let counts = json!({"labels": {"right": 1}, "endings": {"sessions": 1, "ended_well": 1}});
        assert_keeps(gate, &counts, "refund_limit");
    }
}

#[test]
fn a_replay_flips_nothing() {
    for version in versions() {
        run(&version, "replay gates.yaml").exits(0).prints(": 0 would flip, 0 cannot be judged");
    }
}

#[test]
fn stored_rejections_count_toward_the_cap() {
    for version in versions() {
        assert_eq!(refund(&version, "rejected-twice", 90)["verdict"], "escalate");
        assert_eq!(refund(&version, "new", 90)["verdict"], "reject");

        let status = "status --config gates.yaml --agent clerk --status MADE_UP --json --run";
        for (id, verdict) in [("rejected-twice-run", "escalate"), ("new-run", "reject")] {
            assert_eq!(
                run(&version, &format!("{status} {id}")).json_lines()[0]["verdict"],
                verdict
            );
        }
    }
}

#[test]
fn stored_history_is_read() {
    for version in versions() {
        assert_eq!(refund(&version, "new", 5)["message"], "Call get_order first.");
        assert_eq!(refund(&version, "refunded", 20)["message"], "Refund at most 10 more.");
        assert_eq!(refund(&version, "refunded", 10)["verdict"], "allow");
    }
}

/// `serve` wrote this store under each policy in turn, and gave both gates one version.
#[test]
fn gates_that_shared_a_version_each_keep_their_own_labels() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/shared_version");
    let copy = |folder: Folder, name| folder.with(name, fs::read(fixture.join(name)).unwrap());
    let folder = ["plain.yaml", "spaced.yaml", "store.db"].into_iter().fold(Folder::new(), copy);
    for (policy, right, wrong) in [("spaced.yaml", 2, 0), ("plain.yaml", 0, 1)] {
        let report =
            run(&folder, &format!("report {policy} --json")).exits(0).json_lines().remove(0);
        let counts = json!({"fires": right + wrong, "labels": {"right": right, "wrong": wrong}});
        assert_keeps(&report["gates"][0], &counts, policy);
    }
}
