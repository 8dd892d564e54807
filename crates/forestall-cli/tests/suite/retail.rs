//! The retail policy: each rule on the made-up shop, then the audit of a recorded agent.

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};

fn run(command: &str, state: &Path, more: &[&str], input: &str) -> Ran {
    let policy = repository().join("examples/retail/gates.yaml");
    let (policy, state) = (policy.to_str().unwrap(), state.to_str().unwrap());
    Folder::new().pipe(&[&[command, policy, "--state", state, "--json"], more].concat(), input)
}

mod made_up {
    use super::*;

    const NORA: &str = "nora_quill_2041";
    const IVO: &str = "ivo_marsh_7730";
    const READ_FIRST: &str = "must_read_before_write";
    const ALLOWED: (&str, &str) = ("", "");

    /// A call, with the gate that objects to it and some of that gate's words.
    type Step = (Json, (&'static str, &'static str));

    /// Decides the calls as one session, in which none may fail open.
    #[track_caller]
    fn assert_session(flags: &[&str], steps: &[Step]) {
        let lines: Vec<_> = steps.iter().map(|(call, _)| call.to_string()).collect();
        let state = repository().join("examples/retail/state.json");
        let ran = run("check", &state, flags, &lines.join("\n"));
        let decisions = ran.json_lines();
        assert_eq!(decisions.len(), steps.len(), "{}", ran.stderr);
        for ((call, (gate, words)), decision) in steps.iter().zip(decisions) {
            let field = |name: &str| decision[name].as_str().unwrap_or_default();
            assert_eq!(field("gate"), *gate, "{call}\n{decision}");
            assert!(field("message").contains(words), "{call}\n{decision}");
            assert_eq!(decision["errors"], json!([]), "{call}");
        }
    }

    #[track_caller]
    fn assert_for_nora(steps: &[Step]) {
        assert_session(&["--without", READ_FIRST], &[&[(find(NORA), ALLOWED)], steps].concat());
    }

    fn call(tool: &str, args: Json) -> Json {
        Json::from_iter([("session", json!("s")), ("tool", json!(tool)), ("args", args)])
    }

    fn find(user: &str) -> Json {
        json!({"session": "s", "tool": "find_user_id_by_email", "args": {}, "result": user})
    }

    fn on_order(tool: &str, order: &str) -> Json {
        call(tool, json!({"order_id": order}))
    }

    fn cancel(order: &str, reason: &str) -> Json {
        call("cancel_pending_order", json!({"order_id": order, "reason": reason}))
    }

    fn give_back(order: &str, items: &[&str], method: &str) -> Json {
        let args = json!({"order_id": order, "item_ids": items, "payment_method_id": method});
        call("return_delivered_order_items", args)
    }

    #[test]
    fn only_the_first_user_who_is_found_is_helped() {
        let mut not_found = find("User not found");
        not_found["ok"] = json!(false);
        let move_house = |user| call("modify_user_address", json!({"user_id": user}));
        let read = |order| on_order("get_order_details", order);
        let steps = [
            (not_found, ALLOWED),
            (read("#W1"), ("authentication", "call find_user_id_by_email")),
            (move_house(NORA), ("authentication", "not authenticated")),
            (find(NORA), ALLOWED),
            (find(IVO), ALLOWED),
            (move_house(NORA), ALLOWED),
            (move_house(IVO), ("one_user", "Deny requests about ivo_marsh_7730")),
            (read("#W5"), ("one_user", "#W5 is not an order of nora_quill_2041")),
            (cancel("#W5", "no longer needed"), ("one_user", "#W5 is not an order of")),
            (cancel("#W2", "no longer needed"), (READ_FIRST, "Call get_order_details for #W2")),
            (read("#W1"), ALLOWED),
            (cancel("#W1", "no longer needed"), ALLOWED),
        ];
        assert_session(&[], &steps);
    }

    #[test]
    fn an_order_changes_only_in_the_right_status_and_once() {
        let redirect = |order| on_order("modify_pending_order_address", order);
        assert_for_nora(&[
            (cancel("W1", "no longer needed"), ("order_status", "There is no order W1")),
            (cancel("#W3", "no longer needed"), ("order_status", "Offer a return or an exchange")),
            (cancel("#W2", "ordered by mistake"), ALLOWED),
            (cancel("#W1", "too dear"), ("cancellation_reason", "needed' or 'ordered by mistake'")),
            (give_back("#W1", &["101"], "gift_card_3"), ("order_status", "Offer to cancel")),
            (redirect("#W4"), ("final_after_item_change", "The items of #W4 have been modified")),
            (redirect("#W1"), ALLOWED),
            (redirect("#W1"), ("once_per_order", "has already been used on #W1")),
        ]);
    }

    #[test]
    fn an_item_is_swapped_for_an_available_variant_that_the_user_can_pay_for() {
        let tools =
            [("modify_pending_order_items", "#W1"), ("exchange_delivered_order_items", "#W3")];
        for (tool, order) in tools {
            let swap = |old: &[&str], new: &[&str]| {
                let args = json!({
                    "order_id": order, "item_ids": old, "new_item_ids": new,
                    "payment_method_id": "gift_card_3",
                });
                call(tool, args)
            };
            let gate = "item_swap";
            assert_for_nora(&[
                (swap(&["102"], &["103"]), ("items_in_order", "holds 0 of item 102")),
                (swap(&["101", "201"], &["102"]), (gate, "Give one new item for each old one")),
                (swap(&["101"], &["101"]), (gate, "101 would be swapped for itself")),
                (swap(&["101", "201"], &["202", "102"]), (gate, "202 is not a variant")),
                (swap(&["101"], &["104"]), (gate, "104 is not available")),
                (swap(&["101", "201"], &["102", "202"]), (gate, "the difference is $11.6")),
                // The difference is exactly the balance.
                (swap(&["101"], &["102"]), ALLOWED),
            ]);
        }
    }

    #[test]
    fn money_moves_only_through_the_allowed_methods() {
        let pay = |order, method| {
            let args = json!({"order_id": order, "payment_method_id": method});
            call("modify_pending_order_payment", args)
        };
        assert_for_nora(&[
            (pay("#W1", "credit_card_1"), ("payment_change", "Ask the user for a different")),
            (pay("#W1", "gift_card_3"), ("payment_change", "the order costs $38.1")),
            (pay("#W2", "gift_card_3"), ALLOWED),
            (pay("#W1", "paypal_4"), ("saved_payment_method", "not in the user's profile")),
            (pay("#W1", "paypal_2"), ALLOWED),
            (give_back("#W3", &["101"], "paypal_2"), ("refund_method", "Offer credit_card_1")),
            (give_back("#W3", &["101"; 2], "gift_card_3"), ("items_in_order", "holds 1 of item")),
            (give_back("#W3", &["201"; 2], "gift_card_3"), ALLOWED),
            (give_back("#W3", &["101"], "credit_card_1"), ALLOWED),
        ]);
    }

    #[test]
    fn a_malformed_call_is_rejected_and_does_not_fail_open() {
        let gate = "well_formed_call";
        assert_for_nora(&[
            (on_order("cancel_pending_order", "#W1"), (gate, "The call lacks reason")),
            (call("modify_user_address", json!({"user_id": 7})), (gate, "Give user_id as text")),
            (give_back("#W3", &[], "gift_card_3"), (gate, "item_ids as a list of one or more")),
        ]);
    }
}

mod recorded {
    use super::*;

    /// The one rule of the shop that the benchmark's grading does not hold the agent to.
    const UNGRADED: &str = "final_after_item_change";

    fn audit(data: &Path, flags: &[&str]) -> Json {
        let [runs, tasks, state] = ["runs/gpt-4.1.json", "tasks.json", "db.json"]
            .map(|name| data.join("retail").join(name));
        let files = [runs.to_str().unwrap(), "--tasks", tasks.to_str().unwrap()];
        let ran = run("audit", &state, &[&files, flags].concat(), "").exits(0);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    #[test]
    fn the_graded_rules_block_no_expected_call_and_mostly_repeat_the_tools() {
        let Some(data) = shared_data() else { return };
        let report = audit(&data, &["--without", UNGRADED]);
        let counts = ["stopped", "false_blocks", "stopped_and_refused", "caught", "errors"]
            .map(|name| report["suite"][name].as_u64().unwrap());
        assert_eq!(counts, [8, 0, 7, 1, 0]);
    }

    /// These tasks expect the address to change before the items. The agent changed it after.
    #[test]
    fn two_expected_calls_were_made_in_an_order_that_the_policy_forbids() {
        let Some(data) = shared_data() else { return };
        let report = audit(&data, &[]);
        let mut blocks = Vec::new();
        for gate in report["gates"].as_array().unwrap() {
            for block in gate["false_block_calls"].as_array().unwrap() {
                blocks.push(json!([gate["name"], block["task"], block["tool"]]));
            }
        }
        let block = |task| json!([UNGRADED, task, "modify_pending_order_address"]);
        assert_eq!(blocks, [block("97"), block("111")]);
    }
}
