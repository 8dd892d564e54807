//! What holds for any arguments.

use forestall::{Call, Dispatcher, Facts, Policy, Session};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::fixture::{call, decide, policy, requiring};

const SUITE: &str = r#"
limits: {steps: 300, lookups: 3}
lookups: {item: {params: [id], snapshot: "state[id]"}}
gates:
  - {name: math, tools: write, mode: warn, rules: [require: args.a * args.b / args.c % 7 > 0]}
  - {name: time, tools: write, rules: [require: timestamp(args.a) + duration(args.b) < now]}
  - {name: text, tools: write, rules: [require: "args.a.substring(args.b).matches(args.c)"]}
  - {name: again, tools: write, rules: [require: "!called('write', args, args.a)"]}
  - name: facts
    tools: write
    rules:
      - require: args.a.all(x, item(x) != null)
        message: ${args} ${args.a.map(x, item(x))} ${history}
      - {require: "args.b[args.c] != args.a", message: "${args.b}"}
"#;

fn any_json() -> impl Strategy<Value = Json> {
    let numbers =
        &["0", "-0.0", "1", "-1", "0.1", "1e400", "1e-400", "9223372036854775808", "7e28"];
    let words = &["", "a", "b", "é😀", "(", "${tool}", "24h", "9999999d", "9999-12-31"];
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        select(numbers).prop_map(|text| text.parse::<Json>().unwrap()),
        select(words).prop_map(Json::from),
    ];
    scalar.prop_recursive(3, 12, 5, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Json::from),
            btree_map("[a-c]", inner, 0..4).prop_map(Json::from_iter),
        ]
    })
}

fn any_args() -> impl Strategy<Value = Json> {
    let fields = [any_json(), any_json(), any_json()];
    prop_oneof![1 => any_json(), 5 => fields.prop_map(|[a, b, c]| json!({"a": a, "b": b, "c": c}))]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(128)
    })]

    #[test]
    fn the_same_inputs_give_the_same_decisions(calls in vec(any_args(), 1..8), state in any_json()) {
        let converse = || {
            let (policy, facts) = (policy(SUITE), Facts::new().snapshot(&state));
            let mut session = Session::new("s");
            let decide = |args: &Json| {
                let decision = session.decide(&policy, &call("write", args.clone()), &facts);
                session.record(&decision, Ok(args["a"].clone()));
                decision
            };
            calls.iter().map(decide).collect::<Vec<_>>()
        };
        prop_assert_eq!(converse(), converse());
    }

    #[test]
    fn a_rejected_handler_never_runs(calls in vec((any::<bool>(), any_json()), 0..12)) {
        let policy = requiring("on_error: reject", "args.permitted");
        let (mut ran, mut session) = (Vec::new(), Session::new("s"));
        let mut dispatcher = Dispatcher::new(&policy, |call: &Call| {
            ran.push(call.args["a"].clone());
            Ok(Json::Null)
        });
        for (permitted, a) in &calls {
            let call = call("write", json!({"permitted": permitted, "a": a}));
            prop_assert_eq!(dispatcher.dispatch(&mut session, &call).result.is_ok(), *permitted);
        }
        prop_assert!(ran.iter().eq(calls.iter().filter(|call| call.0).map(|call| &call.1)));
    }

    #[test]
    fn any_arguments_get_a_decision_and_a_block_gives_a_reason(calls in vec(any_args(), 16)) {
        let policy = policy(SUITE);
        for args in calls {
            let decision = decide(&policy, args);
            prop_assert!(decision.verdict.proceeds() || decision.message.is_some());
        }
    }

    #[test]
    fn a_damaged_policy_loads_or_shows_its_mistake(
        at in 0..SUITE.len(),
        damage in "[\\[\\]{}:,'\"!&*>|#\n\t é-]{1,3}",
    ) {
        let (before, after) = SUITE.split_at(at);
        if let Err(error) = Policy::from_yaml(&format!("version: 1{before}{damage}{after}")) {
            prop_assert!(error.to_string().contains("--> policy:"), "{error}");
        }
    }
}
