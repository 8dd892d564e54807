//! A gate's version follows its logic, and not its layout.

use std::collections::HashSet;

use forestall::Policy;
use serde_json::{Value as Json, json};

fn version(constant: &Json, require: &str) -> String {
    let gate = json!({"name": "g", "tools": "t", "rules": [{"require": require}]});
    let policy = json!({"version": 1, "constants": {"banned": constant}, "gates": [gate]});
    Policy::from_yaml(&policy.to_string()).unwrap().gates()[0].version.clone()
}

#[test]
fn spacing_in_data_makes_another_version() {
    let constants = ["rm", "rm ", "rm  ", "rm\n", "rm -f", "rm  -f", "rm\n-f", "rm\u{a0}-f"];
    let mut versions: Vec<_> =
        constants.map(|text| version(&json!([text]), "args.c in banned")).into();
    let rules = [
        "args.c == 'a b'",
        "args.c == 'a  b'",
        "// x\nargs.a &&\nargs.b",
        "// x args.a &&\nargs.b",
    ];
    versions.extend(rules.map(|rule| version(&Json::Null, rule)));
    assert_eq!(versions.iter().collect::<HashSet<_>>().len(), versions.len(), "{versions:?}");
}

#[test]
fn folding_an_expression_keeps_its_version() {
    for constant in ["rm", "rm "] {
        assert_eq!(
            version(&json!(constant), "args.c != banned && args.d != 'a  b'"),
            version(&json!(constant), "args.c != banned\n  && args.d != 'a  b'\n"),
        );
    }
}
