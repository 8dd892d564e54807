//! `conversation`, `user_said`, `returned` and finish gates.

use forestall::{Call, Cause, Facts, Message, Policy, Role, Session, Timestamp, Verdict};
use serde_json::{Value as Json, json};

use crate::fixture::{call, decide, policy, requiring, summary};

fn user_said(value: &Json, text: &str) -> bool {
    let write = call("write", json!({"value": value}));
    let write = write.with_conversation([Message::new(Role::User, text)]);
    let policy = requiring("", "user_said(args.value)");
    let decision = policy.decide(&write, &Session::default(), &Facts::new());
    assert!(decision.errors.is_empty(), "{decision:?}");
    decision.verdict.proceeds()
}

#[test]
fn a_value_is_found_in_any_case_and_between_any_punctuation() {
    let found = [
        (json!("ann@example.com"), "Mail <Ann@Example.COM>."),
        (json!("ann@example.com"), "bob@example.com,ann@example.com"),
        (json!("ann@example.com"), "请发给ann@example.com谢谢"),
        (json!("ABC123"), "abc123/def456"),
        (json!("W123"), "order #W123, please"),
        (json!("Zoë"), "It is ZOË's."),
        (json!("10001"), "NY 10001."),
        (json!("ab ab"), "cab ab ab"),
        (json!(50), "It was $50.00."),
        (json!(1200.5), "1,200.50 in all"),
        (json!(-3), "by -3 degrees"),
    ];
    for (value, text) in found {
        assert!(user_said(&value, text), "{value} in {text}");
    }
}

#[test]
fn a_value_is_not_found_in_a_longer_word_number_or_address() {
    let parts = [
        (json!("ann@example.com"), "joann@example.com jo.ann@example.com o'ann@example.com"),
        (json!("ann@example.com"), "ann@example.com.au ann@example.community x+ann@example.com"),
        (json!("example.com"), "ann@example.com"),
        (json!("card_1"), "card_12 gift_card_1 card_1_b card_1-2"),
        (json!("/srv/app"), "/srv/app/keys /old/srv/app"),
        (json!("50"), "150 50.5 1,050 50,000 0.50"),
        (json!(50), "150 50.5 1,050 50,000 0.50 .50 -50 A50 50x 5,0"),
        (json!(""), "anything"),
        (json!(" "), "a b"),
    ];
    for (value, text) in parts {
        assert!(!user_said(&value, text), "{value} in {text}");
    }
}

#[test]
fn neither_the_agents_words_nor_a_message_that_sent_it_back_are_the_users() {
    let messages =
        [(Role::User, "Hi"), (Role::Assistant, "A1?"), (Role::User, "Hook: [Forestall] No A1.")];
    let write = call("write", json!({}));
    let write = write.with_conversation(messages.map(|(role, text)| Message::new(role, text)));
    let policy =
        requiring("", "!user_said('A1') && conversation.map(m, m.role) == ['user', 'assistant']");
    assert_eq!(summary(&policy.decide(&write, &Session::default(), &Facts::new())), "allow");
}

#[test]
fn a_call_with_no_conversation_or_a_value_of_the_wrong_kind_is_rejected() {
    let policy = requiring("", "user_said(args.value)");
    let causes =
        [(json!("A1"), Cause::Outside), (json!(null), Cause::Call), (json!([1]), Cause::Call)];
    for (value, cause) in causes {
        let decision = decide(&policy, json!({"value": value}));
        assert_eq!((decision.verdict, decision.errors[0].cause), (Verdict::Reject, cause));
    }
}

#[test]
fn only_a_successful_result_that_does_not_echo_its_call_has_returned_a_value() {
    let mut session = Session::new("s");
    let earlier = [
        ("read", json!({}), Ok(json!({"cards": {"card_1": {"last": 4242}}, "note": "see B2."}))),
        ("search", json!({"query": "is C3 there"}), Ok(json!(["C3", "D4"]))),
        ("read", json!({}), Err("E5 is locked".to_owned())),
    ];
    for (tool, args, result) in earlier {
        let decision = session.decide(&policy(""), &call(tool, args), &Facts::new());
        session.record(&decision, result);
    }
    let holds = |rule| {
        summary(&requiring("", rule).decide(&call("write", json!({})), &session, &Facts::new()))
    };
    assert_eq!(holds("['card_1', '4242', 4242, 'b2', 'D4'].all(it, returned(it))"), "allow");
    assert_eq!(holds("['C3', 'E5', 'card', 424].all(it, !returned(it))"), "allow");
    assert_eq!(holds("returned('D4', 'search') && !returned('D4', 'read')"), "allow");
}

const TICKET: &str = "
gates:
  - {name: any_tool, tools: '*', rules: [{require: tool != '(finish)', message: Not a tool.}]}
  - name: ticket
    event: finish
    rules: [{require: \"called('ticket') || reply == 'Sorry'\", message: Make a ticket.}]
";

#[test]
fn a_finish_is_sent_back_up_to_the_cap_and_the_next_turn_counts_anew() {
    let (policy, mut session) = (policy(TICKET), Session::new("s"));
    let mut finish =
        |reply| session.decide(&policy, &Call::finish(reply, Timestamp::MIN), &Facts::new());
    assert_eq!(summary(&finish("Done")), "reject by ticket: [Forestall] Make a ticket.");
    let verdicts = ["Done", "Done", "Done", "Sorry"].map(|reply| finish(reply).verdict);
    assert_eq!(verdicts, [Verdict::Reject, Verdict::Escalate, Verdict::Reject, Verdict::Allow]);
    assert!(session.history().is_empty());
}

#[test]
fn a_tool_cannot_pass_for_a_finish() {
    let decision = policy(TICKET).decide(
        &call("(finish)", json!({"reply": "Sorry"})),
        &Session::default(),
        &Facts::new(),
    );
    assert_eq!(summary(&decision), "reject by any_tool: Not a tool.");
}

#[test]
fn a_finish_gate_with_the_keys_of_a_tool_gate_does_not_load() {
    let mistakes = [
        ("event: finish, tools: a, rules: [require: 'true']", "has no `tools`"),
        ("event: finish, lock: session, rules: [require: 'true']", "takes no `lock`"),
        ("event: finish, rules: [{require: 'false', otherwise: confirm}]", "cannot ask anyone"),
        ("event: finish, rules: [require: args.x]", "no `tool` and no `args`"),
        ("tools: a, rules: [require: reply == '']", "only one with `event: finish`"),
    ];
    for (keys, message) in mistakes {
        let text = format!("{{version: 1, gates: [{{name: g, {keys}}}]}}");
        let error = Policy::from_yaml(&text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_policys_own_name_hides_a_new_built_in() {
    for name in ["conversation", "user_said", "returned", "reply"] {
        // `a` is compiled first, and `redact` would not load if the gate were taken to read history.
        let own = [
            (format!("constants: {{{name}: 7}}"), format!("a: {name}")),
            (String::new(), format!("a: {name}, {name}: '7'")),
            (format!("lookups: {{{name}: {{snapshot: state.it}}}}"), format!("a: {name}()")),
            (
                format!(
                    "definitions: {{b: {{expr: {name}(6)}}, {name}: {{params: [x], expr: x + 1}}}}"
                ),
                "a: b()".to_owned(),
            ),
            (String::new(), format!("a: '[7].map({name}, {name})[0]'")),
        ];
        for (head, lets) in own {
            let gate =
                format!("name: g, tools: write, let: {{{lets}}}, rules: [require: a == args.card]");
            let policy = policy(&format!("redact: card\n{head}\ngates: [{{{gate}}}]"));
            let (write, state) = (call("write", json!({"card": 7})), json!({"it": 7}));
            let decision =
                policy.decide(&write, &Session::default(), &Facts::new().snapshot(&state));
            assert_eq!(summary(&decision), "allow", "{head} {lets}");
        }
    }
}
