use std::convert::Infallible;

use forestall_audit::Replayer;
use forestall_core::{Policy, Timestamp};
use forestall_traces::{Action, Conversation, Speaker, Transcript, Turn};
use serde_json::{Value as Json, json};

fn read(file: &Json) -> Conversation {
    Transcript::new("run", file.to_string().as_bytes())
        .map(Ok::<_, Infallible>)
        .next()
        .unwrap()
        .unwrap()
}

fn refund() -> [Action; 1] {
    [Action { tool: "refund".to_owned(), args: json!({"id": "A"}) }]
}

fn tau2() -> Json {
    json!({
        "info": {"llm_args": {"api_key": "made-up-secret"}},
        "tasks": [{"id": "4", "evaluation_criteria": {"actions": [
            {"name": "restart_phone", "arguments": {}, "requestor": "user"},
            {"name": "refund", "arguments": {"id": "A"}, "requestor": "assistant"},
        ]}}],
        "simulations": [{"id": "s", "task_id": "4", "trial": 2, "reward_info": {"reward": 1.0}, "messages": [
            {"role": "assistant", "tool_calls": [{"name": "refund", "arguments": {"id": "A"}}]},
            {"role": "tool", "content": "Refused", "error": true},
            {"role": "user", "content": "Thanks."},
        ]}],
    })
}

#[test]
fn a_tau2_simulation_keeps_its_task_and_text_but_not_the_runs_configuration() {
    let kept = read(&tau2());
    assert_eq!((kept.task.as_deref(), kept.reward), (Some("4"), Some(1.0)));
    assert_eq!(kept.task_among(None).unwrap().expected.as_deref(), Some(&refund()[..]));
    let thanks = Turn {
        speaker: Speaker::User,
        text: "Thanks.".to_owned(),
        calls_before: 1,
        at: None,
        context: None,
    };
    assert_eq!(kept.turns, [thanks]);
    assert!(!format!("{kept:?}").contains("made-up-secret"));
}

#[test]
fn a_tau1_result_keeps_its_task() {
    let info = json!({"task": {"actions": [{"name": "refund", "kwargs": {"id": "A"}}]}});
    let kept = read(&json!([{"task_id": 4, "trial": 0, "reward": 0.0, "info": info, "traj": []}]));
    assert_eq!((kept.task.as_deref(), kept.reward), (Some("4"), Some(0.0)));
    assert_eq!(kept.task_among(None).unwrap().expected.as_deref(), Some(&refund()[..]));
}

#[test]
fn a_replayed_call_keeps_its_facts_and_parts_on_request() {
    let policy = &Policy::from_yaml(
        "
version: 1
lookups:
  open: {params: [id], snapshot: 'state[id]'}
gates:
  - {name: open_order, tools: [refund], rules: [{require: open(args.id) == true, message: Closed.}]}
",
    )
    .unwrap();
    let state = json!({"A": false});
    let clock = Timestamp::UNIX_EPOCH;
    for explain in [false, true] {
        let replayer =
            Replayer { policy, state: Some(&state), tasks: None, now: None, clock, explain };
        let call = &replayer.replay(read(&tau2())).unwrap().calls[0];
        assert_eq!((call.decision.message.as_deref(), call.ok), (Some("Closed."), Some(false)));
        assert_eq!(call.trace.facts.len(), usize::from(explain));
        assert_eq!(call.trace.gates[0].parts.is_empty(), !explain);
    }
}

#[test]
fn a_task_with_a_nameless_action_has_no_known_expectations() {
    let tasks = serde_json::json!([
        {"id": "whole", "evaluation_criteria": {"actions": [{"name": "refund"}]}},
        {"id": "damaged", "evaluation_criteria": {"actions": [{"name": "refund"}, {"name": null}]}},
    ]);
    let tasks = forestall_traces::read_tasks(&tasks);
    assert!(tasks["whole"].expected.is_some() && tasks["damaged"].expected.is_none());
}

#[test]
fn a_list_longer_than_a_batch_keeps_its_order_and_numbers() {
    let list = json!(vec![json!({"messages": []}); 5000]).to_string();
    let ids = Transcript::new("run", list.as_bytes())
        .map(|conversation| Ok::<_, Infallible>(conversation.id));
    assert!(ids.map(Result::unwrap).eq((1..=5000).map(|number| format!("run#{number}"))));
}

#[test]
fn json_lines_may_be_larger_than_a_document() {
    let lines = "{\"messages\": []}\n".repeat(3);
    let transcript = Transcript::new("run", lines.as_bytes()).with_size(Some(1 << 40));
    assert_eq!(transcript.map(Ok::<_, Infallible>).map(Result::unwrap).count(), 3);
}
