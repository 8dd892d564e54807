//! What `init` learns from recordings.

use std::fs;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, shared_data};
use crate::init::{Drafted, conversation, tools};

const TOOLS: &str = "look_up(id) get_details(id) list_lines(customer_id) get_bills(customer_id)
                     get_order(order_id) suspend(customer_id, line_id) cancel_order(order_id)";

/// A draft from `count` conversations, each made of its number and an id of its own.
fn drafted(count: usize, calls: impl Fn(usize, &str) -> Json) -> Drafted {
    let line = |number| conversation(&calls(number, &format!("private-{number}"))).to_string();
    let lines: Vec<_> = (0..count).map(line).collect();
    let recordings = Folder::new().with("day/runs.jsonl", lines.join("\n"));
    Drafted::from(tools(TOOLS).to_string(), &["--traces", recordings.path().to_str().unwrap()])
}

fn details(id: &str) -> Json {
    json!(["get_details", {"id": id, "private-key": 1}, "private-result"])
}

fn suspend(id: &str) -> Json {
    json!(["suspend", {"customer_id": "private-customer", "line_id": id}, "Done"])
}

fn cancel(id: &str) -> Json {
    json!(["cancel_order", {"order_id": id}, "Done"])
}

#[test]
fn a_read_with_the_same_value_becomes_a_gate_and_no_value_is_copied() {
    let draft = drafted(10, |_, id| json!([["private-tool", {}, id], details(id), suspend(id)]));
    assert!(draft.policy.contains("this held for 10 of 10 written records"), "{}", draft.policy);
    assert_eq!(draft.objections(&json!([details("L1"), suspend("L1")])), [""; 0]);
    assert_eq!(
        draft.objections(&json!([details("L1"), suspend("L2")])),
        ["Call get_details for L2 first, then try suspend again."]
    );
    for file in fs::read_dir(draft.folder.path()).unwrap() {
        assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("private-"));
    }
}

#[test]
fn a_read_that_returned_the_value_becomes_a_gate() {
    let list = |id: &str| json!(["list_lines", {"customer_id": "other"}, format!("Has {id}.")]);
    let draft = drafted(10, |_, id| json!([list(id), suspend(id)]));
    assert_eq!(draft.objections(&json!([list("L1"), suspend("L1")])), [""; 0]);
    assert_eq!(
        draft.objections(&json!([list("L12"), suspend("L1")])),
        ["Find L1 with list_lines first, then try suspend again."]
    );
}

#[test]
fn a_habit_needs_enough_records_and_few_exceptions() {
    let is_gated = |draft: Drafted| draft.gates().contains(&"suspend");
    let with_exceptions = |count, exceptions| {
        drafted(count, |number, id| {
            json!([details(if number < exceptions { "other" } else { id }), suspend(id)])
        })
    };
    assert!(is_gated(with_exceptions(20, 1)));
    assert!(!is_gated(with_exceptions(20, 2)));
    let few = with_exceptions(9, 0);
    assert!(few.policy.contains("9 of 9 written records.\n  # Unsure: so few"), "{}", few.policy);
    assert!(!is_gated(few));
    let retries = |_, id: &str| json!([details(id), suspend(id), suspend(id)]);
    assert!(!is_gated(drafted(9, retries)));
    let failed = |_, id: &str| json!([["get_details", {"id": id}, "Error: down"], suspend(id)]);
    assert!(!is_gated(drafted(10, failed)));
    assert!(!is_gated(drafted(10, |_, id| json!([suspend(id), details(id)]))));
}

#[test]
fn recordings_widen_a_sure_gate_and_overrule_one_that_agents_mostly_break() {
    let widened = drafted(10, |_, id| json!([details(id), cancel(id)]));
    assert_eq!(widened.objections(&json!([details("A"), cancel("A")])), [""; 0]);
    assert_eq!(widened.objections(&json!([cancel("A")])).len(), 1);

    let with_reads = |reads| {
        drafted(10, |number, id| {
            let read = if number < reads { id } else { "other" };
            json!([["get_order", {"order_id": read}, "Open"], cancel(id)])
        })
    };
    assert_eq!(with_reads(5).gates(), ["cancel_order"]);
    let overruled = with_reads(4);
    assert_eq!(overruled.unsure_gates(), ["cancel_order"]);
    assert!(overruled.policy.contains("4 of 10 written records.\n  # Unsure: agents mostly call"));
}

#[test]
fn the_names_that_coding_agents_give_a_servers_tools_are_known() {
    for prefix in ["mcp__my_shop__", "mcp_shop_", "shop-"] {
        let renamed = |mut call: Json| {
            call[0] = format!("{prefix}{}", call[0].as_str().unwrap()).into();
            call
        };
        let draft = drafted(10, |_, id| json!([renamed(details(id)), renamed(suspend(id))]));
        assert!(draft.gates().contains(&"suspend"), "{prefix}");
    }
}

#[test]
fn recordings_that_teach_nothing_are_refused_before_anything_is_written() {
    let folder = Folder::new()
        .with("given.json", tools(TOOLS).to_string())
        .with("other.json", conversation(&json!([["weather", {}, "Sunny"]])).to_string());
    let run = |trace| folder.run(&["init", "given.json", "--traces", trace]).exits(1);
    run("other.json").complains("the recordings hold no successful call of a tool in `given.json`");
    run("absent.json").complains("absent.json");
    folder.run(&["init", "--example", "airline", "--traces", "other.json"]).exits(1);
    assert!(!folder.path().join("gates.yaml").exists());
}

#[test]
fn gates_from_one_telecom_run_block_no_expected_call_of_the_other() {
    let Some(data) = shared_data() else { return };
    let files = ["tools.json", "runs/gpt-4.1-tuned.json", "runs/gpt-4.1.json"];
    let [tools, learnt, unseen] = files.map(|file| data.join("telecom").join(file));
    let draft = Drafted::from(fs::read(tools).unwrap(), &["--traces", learnt.to_str().unwrap()]);
    assert!(draft.policy.contains("  called('get_details_by_id', {'id': args.line_id})"));
    assert_ne!(draft.gates(), [""; 0]);
    let audit = draft.folder.run(&["audit", "gates.yaml", unseen.to_str().unwrap(), "--json"]);
    assert_eq!(audit.exits(0).json_lines()[0]["suite"]["false_blocks"], 0);
}
