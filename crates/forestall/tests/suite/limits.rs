//! The budgets of steps and lookups, which each gate has to itself.

use std::cell::Cell;

use forestall::{Facts, Verdict};
use serde_json::{Value as Json, json};

use crate::fixture::{decide, decide_from, policy, requiring, summary};

const ITEM: &str = "lookups: {item: {params: [id]}}";

fn ids(count: usize) -> Json {
    json!({"ids": (0..count).collect::<Json>()})
}

#[test]
fn a_huge_list_is_rejected_unless_on_limit_allows_it() {
    for (head, verdict) in
        [("", Verdict::Reject), ("on_limit: allow", Verdict::Allow), ("mode: warn", Verdict::Warn)]
    {
        let head = format!("limits: {{steps: 100}}\n{head}");
        let policy = requiring(&head, "args.ids.all(id, id >= 0) || true");
        assert_eq!(summary(&decide(&policy, ids(3))), "allow");
        let decision = decide(&policy, ids(500));
        assert_eq!(decision.verdict, verdict);
        assert!(decision.errors[0].message.starts_with("the limit of 100 steps was passed"));
    }
}

#[test]
fn no_more_facts_are_fetched_than_the_limit() {
    let policy = requiring(ITEM, "(args.ids + args.ids).all(id, item(id))");
    let fetched = Cell::new(0);
    let facts = Facts::new().function("item", |_| {
        fetched.set(fetched.get() + 1);
        Ok(json!(true))
    });
    assert_eq!(summary(&decide_from(&policy, ids(100), &facts)), "allow");
    assert_eq!(fetched.take(), 100);
    let expected = "reject by g: The call was not carried out, because it could not be checked: \
                    the limit of 100 lookups was passed in `item(id)`. \
                    Send a smaller or simpler call, or hand over to a person. [errors: 1]";
    assert_eq!(summary(&decide_from(&policy, ids(101), &facts)), expected);
    assert_eq!(fetched.take(), 100);
}

#[test]
fn a_gate_in_warn_mode_cannot_make_another_pass_a_limit() {
    let facts = Facts::new().function("item", |_| Ok(json!(true)));
    let proceeds = |mode, steps| {
        let policy = policy(&format!(
            "{ITEM}
limits: {{steps: {steps}, lookups: 20}}
gates:
  - {{name: greedy, tools: write, mode: {mode}, rules: [require: 'args.ids.all(id, item(id))']}}
  - {{name: modest, tools: write, rules: [require: 'args.ids.all(id, id > 15 || item(-1 - id))']}}"
        ));
        decide_from(&policy, ids(30), &facts).verdict.proceeds()
    };
    let budgets: Vec<usize> = (1..2000).collect();
    let just_enough = budgets[budgets.partition_point(|&steps| !proceeds("off", steps))];
    assert!(proceeds("warn", just_enough));
}

#[test]
fn a_number_too_wide_to_read_does_not_fail_open() {
    let decision = decide(&requiring("", "args.n <= 100"), r#"{"n": 1e400}"#.parse().unwrap());
    assert_eq!(decision.verdict, Verdict::Reject);
    assert!(decision.errors[0].message.contains("passes the limit of 28 digits"));
}
