//! Servers and hooks that share a session in one store keep their histories apart.

use forestall_core::Verdict::{Allow, Escalate, Reject};
use forestall_core::server::Server;
use forestall_runtime::Gatekeeper;
use forestall_store::Store;
use serde_json::json;

use crate::desk::{Desk, request};

const POLICY: &str = "
version: 1
gates:
  - {name: own, tools: deploy, rules: [require: called('run_tests')]}
  - {name: theirs, tools: release, rules: [require: called('ci/run_tests')]}
  - {name: seen, tools: show, rules: [{require: 'false', message: '${history.map(h, h.tool)}'}]}
";

fn behind(server: Server, location: &str) -> Desk {
    Desk::with(Gatekeeper::new(Store::at(Some(location)).unwrap()).with_server(server), POLICY)
}

async fn one_servers_tool_stands_for_anothers_only_where_a_rule_says_so(location: &str) {
    let [ci, ops] = ["ci", "ops"].map(|name| behind(name.parse().unwrap(), location));
    assert_eq!(ops.call("a", "release", json!({})).await, Reject);
    ci.call("a", "run_tests", json!({})).await;
    assert_eq!(ci.call("a", "deploy", json!({})).await, Allow);
    assert_eq!(ops.call("a", "deploy", json!({})).await, Reject);
    assert_eq!(ops.call("a", "release", json!({})).await, Allow);
}

async fn each_sees_a_call_once(location: &str) {
    let desks = [
        Desk::open(location, POLICY),
        behind("ci".parse().unwrap(), location),
        behind(Server::unnamed("python server.py"), location),
        behind(Server::of_hook("/one.yaml"), location),
        behind(Server::of_hook("/other.yaml"), location),
    ];
    for (desk, tool) in desks.iter().zip(["host", "named", "unnamed", "Bash", "Bash"]) {
        desk.call("a", tool, json!({})).await;
    }
    let histories = [
        "[host, ci/named, unnamed]",
        "[host, named]",
        "[host, ci/named, unnamed]",
        "[host, Bash]",
        "[host, Bash]",
    ];
    for (desk, history) in desks.iter().zip(histories) {
        let shown = desk.admit(&request("a", "show", json!({}))).await.unwrap();
        assert_eq!(shown.decision.message.as_deref(), Some(history));
        let record = desk.keeper.store().decision(shown.id.unwrap()).await.unwrap().unwrap();
        let seen = desk.keeper.store().seen_by(&record).await.unwrap();
        let tools: Vec<_> = seen.history().iter().map(|call| call.tool.as_str()).collect();
        assert_eq!(format!("[{}]", tools.join(", ")), history);
    }
}

async fn each_counts_its_own_rejections(location: &str) {
    let hooks = ["/one.yaml", "/other.yaml"].map(|file| behind(Server::of_hook(file), location));
    for verdict in [Reject, Reject, Escalate] {
        for hook in &hooks {
            assert_eq!(hook.call("a", "deploy", json!({})).await, verdict);
        }
    }
}

on_both_stores!(
    one_servers_tool_stands_for_anothers_only_where_a_rule_says_so,
    each_sees_a_call_once,
    each_counts_its_own_rejections,
);
