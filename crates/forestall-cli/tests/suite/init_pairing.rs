//! Which read `init` puts before which write, from the tools' definitions alone.

use std::fs;

use serde_json::{Value as Json, json};

use crate::harness::shared_data;
use crate::init::{Drafted, tools};

fn drafted(signatures: &str) -> Drafted {
    Drafted::from(tools(signatures).to_string(), &[])
}

#[test]
fn a_files_contents_are_read_and_not_its_blame() {
    let draft = drafted(
        "get_file_blame(owner, repo, path) get_file_contents(owner, repo, path?)
         delete_file(owner, repo, path, branch) create_or_update_file(owner, repo, path, content)",
    );
    let place = json!({"owner": "o", "repo": "r", "path": "a.md"});
    let read = json!(["get_file_contents", place, "Text"]);
    let delete = |path| json!(["delete_file", {"owner": "o", "repo": "r", "path": path, "branch": "b"}, "Done"]);
    assert_eq!(draft.objections(&json!([read, delete("a.md")])), [""; 0]);
    assert_eq!(
        draft.objections(&json!([read, delete("b.md")])),
        ["Call get_file_contents for o, r, b.md first, then try delete_file again."]
    );
    assert!(draft.policy.contains("get_file_contents(args.owner, args.repo, args.path) != null"));
    assert!(!draft.policy.contains("called('get_file_blame'"), "{}", draft.policy);
}

#[test]
fn a_writes_choice_of_operation_is_not_compared_with_a_reads() {
    for choice in ["method", "mode", "variant"] {
        let mut tools =
            tools(&format!("issue_read({choice}, issue_id) update_issue({choice}, issue_id)"));
        if choice != "mode" {
            tools[0]["inputSchema"]["properties"][choice]["enum"] = json!(["get"]);
            tools[1]["inputSchema"]["properties"][choice]["enum"] = json!(["close"]);
        }
        let draft = Drafted::from(tools.to_string(), &[]);
        let read = json!(["issue_read", {choice: "get", "issue_id": "7"}, "Open"]);
        let write = json!(["update_issue", {choice: "close", "issue_id": "7"}, "Done"]);
        assert_eq!(draft.objections(&json!([write])).len(), 1);
        assert_eq!(draft.objections(&json!([read, write])), [""; 0]);
    }
}

#[test]
fn a_pairing_is_a_gate_only_where_the_names_leave_no_doubt() {
    let sure = [
        "get_order(order_id) refund(order_id, amount)",
        "get_order(id) cancel_order(orderId)",
        "getOrder(order_id) cancel_order(id)",
        "get_order_by_id(order_id) update_order_address(order_id, address_id)",
        "get_list(list_id) archive_list(list_id)",
        "get_workflow_run(run_id) cancel_workflow_run(run_id)",
        "API-retrieve-a-page(page_id) API-patch-page(page_id)",
        "describe_sheet(path, sheet) delete_sheet(path, sheet)",
        "get_pod(namespace, name) put_pod(namespace, name)",
    ];
    let unsure = [
        "get_file_blame(path) delete_file(path)",
        "get_customer(customer_id) suspend_line(customer_id, line_id)",
        "list_orders(order_id) cancel_order(order_id)",
        "get_user(id) delete_user_session(id)",
        "get_user(name) update_user(user_id, name)",
        "get_customer_by_phone(phone_number) update_customer(customer_id, phone_number)",
        "read_range(path, range?) clear_range(path, range)",
        "describe_project(path) scaffold_project(path)",
        "label_read(method, name) label_write(method, name)",
        "get_file_blame(path) write_file(path)",
    ];
    let none = [
        "get_bills_for_customer(customer_id) enable_roaming(customer_id, line_id)",
        "get_user(id) delete_pet(id)",
        "get_order(order_id) create_order(order_id)",
        "jira_get_page(page_id) wiki_delete_page(page_id)",
        "get_order(order_id) cancel_order(order_id?)",
    ];
    for (all, expected) in [(&sure[..], [1, 0]), (&unsure, [0, 1]), (&none, [0, 0])] {
        for signatures in all {
            let draft = drafted(signatures);
            let found = [draft.gates().len(), draft.unsure_gates().len()];
            assert_eq!(found, expected, "{signatures}\n{}", draft.policy);
        }
    }
}

#[test]
fn an_unsure_gate_says_why_and_works_once_it_is_uncommented() {
    let draft = drafted("get_file_blame(path) delete_file(path)");
    assert!(draft.policy.contains("Unsure: get_file_blame may not show what delete_file changes."));
    for (file, start) in
        [("gates.yaml", "if it is right.\n"), ("gates.test.yaml", "delete_file.\n")]
    {
        let path = draft.folder.path().join(file);
        let text = fs::read_to_string(&path).unwrap();
        let (before, commented) = text.split_once(start).unwrap();
        fs::write(path, format!("{before}{start}{}", commented.replace("  # ", "  "))).unwrap();
    }
    draft.folder.run(&["lint", "gates.yaml"]).exits(0);
    draft.folder.run(&["test", "gates.yaml", "--require-coverage"]).exits(0);
    assert_eq!(draft.objections(&json!([["delete_file", {"path": "a"}, "Done"]])).len(), 1);
}

#[test]
fn a_record_is_known_from_a_batch_a_search_or_from_having_made_it() {
    let draft = drafted(
        "read_file(path) get_file_info(path) read_multiple_files(paths[]) write_file(path)
         edit_file(path) get_issue(issue_id) create_issue(title) close_issue(issue_id)
         search_issues(query)",
    );
    let edit = json!(["edit_file", {"path": "a"}, "Done"]);
    let close = json!(["close_issue", {"issue_id": "I7"}, "Done"]);
    let cases = [
        (json!(["read_multiple_files", {"paths": ["b", "a"]}, "Text"]), &edit, 0),
        (json!(["read_multiple_files", {"paths": ["b"]}, "Text"]), &edit, 1),
        (json!(["get_file_info", {"path": "a"}, "3 bytes"]), &edit, 1),
        (json!(["write_file", {"path": "a"}, "Done"]), &edit, 0),
        (json!(["search_issues", {"query": "Bug"}, "I7: Bug"]), &close, 0),
        (json!(["search_issues", {"query": "I7"}, "Nothing for I7"]), &close, 1),
        (json!(["create_issue", {"title": "Bug"}, "Made I7."]), &close, 0),
        (json!(["create_issue", {"title": "Bug"}, "Made I8."]), &close, 1),
    ];
    for (earlier, write, objections) in cases {
        assert_eq!(draft.objections(&json!([earlier, write])).len(), objections, "{earlier}");
    }
}

#[test]
fn no_pairing_of_the_telecom_tools_is_sure() {
    let Some(data) = shared_data() else { return };
    let draft = Drafted::from(fs::read(data.join("telecom/tools.json")).unwrap(), &[]);
    assert_eq!(draft.gates(), [""; 0]);
    assert!(draft.unsure_gates().contains(&"refuel_data"));
}

#[test]
fn a_wrong_hint_makes_no_lookup_of_a_write_and_no_gate_on_a_read() {
    let mut tools = tools("get_order(order_id) delete_order(order_id) get_order_total(order_id)");
    tools[1]["annotations"] = json!({"readOnlyHint": true});
    tools[2]["annotations"] = json!({"readOnlyHint": false});
    let draft = Drafted::from(tools.to_string(), &[]);
    assert_eq!(draft.gates(), ["delete_order"]);
    assert!(draft.policy.contains("- delete_order  # judged by its name, against its `readOnly"));
    assert!(!draft.policy.contains("tool: delete_order"));
}

#[test]
fn an_id_behind_a_reference_is_paired() {
    let mut tools = tools("get_order(order_id) cancel_order(order_id)");
    tools[0]["inputSchema"]["properties"]["order_id"] = json!({"type": "number"});
    tools[1]["inputSchema"]["properties"]["order_id"] = json!({"$ref": "#/$defs/id"});
    tools[1]["inputSchema"]["$defs"] = json!({"id": {"type": "integer"}});
    assert_eq!(Drafted::from(tools.to_string(), &[]).gates(), ["cancel_order"]);
}

#[test]
fn a_badly_listed_tool_leaves_the_others_gated() {
    let listed = |schema: Json| json!({"name": "odd", "inputSchema": schema});
    let cases = [
        (json!({"name": "odd"}), None),
        (listed(Json::Null), None),
        (listed(json!({"required": ["unnamed"]})), None),
        (listed(json!("object")), None),
        (listed(json!({"$ref": "#/$defs/absent"})), None),
        (listed(json!({"type": "string"})), Some("no object of arguments fits: odd")),
        (listed(json!(false)), Some("no object of arguments fits: odd")),
        (tools("ping()")[0].take(), None),
        (tools("ping(host)")[0].take(), None),
        (json!({"name": "ping", "annotations": {"readOnlyHint": true}}), Some("writes: ping")),
        (json!({"name": "odd *"}), Some("a glob or a list: odd *")),
    ];
    for (odd, note) in cases {
        let mut tools = tools("ping() get_order(order_id) cancel_order(order_id)");
        tools.as_array_mut().unwrap().push(odd);
        let draft = Drafted::from(tools.to_string(), &[]);
        assert_eq!(draft.gates(), ["cancel_order"]);
        let left_out = draft.policy.lines().find(|line| line.starts_with("# Left out"));
        assert_eq!(left_out.is_some(), note.is_some(), "{tools}");
        assert!(left_out.unwrap_or("").ends_with(note.unwrap_or("")), "{left_out:?}");
    }
}

#[test]
fn an_odd_schema_of_a_paired_write_gives_no_draft_that_fails() {
    let paired = || tools("get_order(order_id) refund(order_id, amount)");
    let mut huge = paired();
    huge[1]["inputSchema"]["properties"]["amount"] = json!({"type": "number", "minimum": 1e40});
    assert_eq!(Drafted::from(huge.to_string(), &[]).gates(), ["refund"]);

    let mut referred = paired();
    referred[1]["inputSchema"]["$ref"] = json!("#/$defs/other");
    referred[1]["inputSchema"]["$defs"] = json!({"other": {"properties": {"note": {}}}});
    assert_eq!(Drafted::from(referred.to_string(), &[]).gates(), [""; 0]);
}

#[test]
fn hundreds_of_tools_are_drafted() {
    let pair = |number| format!("get_kind{number}(id) delete_kind{number}(id)");
    assert_eq!(drafted(&(0..200).map(pair).collect::<Vec<_>>().join(" ")).gates().len(), 200);
}

#[test]
fn a_record_is_known_from_a_general_search_its_parent_or_its_title() {
    let draft = drafted(
        "jira_get_issue(issue_key) jira_search(jql) jira_create_issue(summary)
         jira_delete_issue(issue_key) wiki_get_page(page_id?, title?) wiki_delete_page(page_id)
         API-retrieve-a-block(block_id) API-get-block-children(block_id) API-post-search(query?)
         API-post-block(text) API-delete-a-block(block_id)",
    );
    let issue = json!(["jira_delete_issue", {"issue_key": "A-7"}, "Done"]);
    let page = json!(["wiki_delete_page", {"page_id": "A-7"}, "Done"]);
    let block = json!(["API-delete-a-block", {"block_id": "A-7"}, "Done"]);
    let cases = [
        ("jira_search", json!({"jql": "open"}), &issue, 0),
        ("jira_create_issue", json!({"summary": "Bug"}), &issue, 0),
        ("jira_search", json!({"jql": "open"}), &page, 1),
        ("wiki_get_page", json!({"title": "Home"}), &page, 0),
        ("API-get-block-children", json!({"block_id": "P"}), &block, 0),
        ("API-post-search", json!({}), &block, 0),
        ("API-post-block", json!({"text": "a"}), &block, 0),
    ];
    for (tool, args, write, objections) in cases {
        let calls = json!([[tool, args, "Here is A-7."], write]);
        assert_eq!(draft.objections(&calls).len(), objections, "{calls}");
    }
}
