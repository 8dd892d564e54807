//! The conformance cases of google/cel-spec that need no protobuf types or bindings.

use std::collections::BTreeMap;

use forestall_expr::Outcome;
use serde_json::Value as Json;

use crate::evaluation::{compile, evaluate, typed};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/cel/cases.jsonl");

/// The cases that differ on purpose. `docs/expressions.md` gives the reasons.
const DELIBERATE: &[&str] = &[];

/// Problems are left aside, since cases such as `x || true` use unknown names on purpose.
fn result(source: &Json) -> Outcome<String> {
    evaluate(&compile(source.as_str().unwrap()).0, &Json::Null, typed)
}

#[test]
fn cases_give_the_specified_type_and_value() {
    let Ok(text) = std::fs::read_to_string(CASES) else {
        assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "{CASES} is absent");
        return println!("skipped: {CASES} is absent");
    };
    let cases: Vec<Json> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut groups = BTreeMap::<_, (usize, usize)>::new();
    let mut differing = Vec::new();
    for case in &cases {
        let found = result(&case["expr"]);
        let wanted = case.get("value").map(|value| result(value).unwrap());
        let (passed, total) = groups.entry(case["group"].as_str().unwrap()).or_default();
        *total += 1;
        if found.as_ref().ok() == wanted.as_ref() {
            *passed += 1;
        } else {
            println!("{}: {} gave {found:?}, not {wanted:?}", case["name"], case["expr"]);
            differing.push(case["name"].as_str().unwrap());
        }
    }
    for (group, (passed, total)) in &groups {
        println!("{group}: {passed} of {total}");
    }
    assert_eq!(differing, DELIBERATE);
    assert_eq!((groups["core"].1, groups["extension"].1), (1049, 464));
}
