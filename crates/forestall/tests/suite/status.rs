//! The status gate, and the dispatcher around it.

use forestall::{
    LoadError, Policy, Reason, Route, Run, StatusDecision, StatusGate, Timestamp, Verdict,
};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

const REGISTRY: &str = "
terminal_events: APPROVED
agents:
  analyst: {publishes: [BA_COMPLETE, BA_BLOCKED]}
  cto: {publishes: [APPROVED], subscribes_to: [BA_COMPLETE]}
  writer: {publishes: [DRAFTED], subscribes_to: ['*_COMPLETE']}
  pager: {subscribes_to: [PIPELINE_FAILED]}
  bus: {subscribes_to: ['*']}
";
pub(crate) const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn files(registry: &str, config: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("registry.yaml"), registry).unwrap();
    std::fs::write(folder.path().join("config.yaml"), config).unwrap();
    folder
}

pub(crate) fn load(registry: &str, config: &str) -> Result<StatusGate, LoadError> {
    let folder = files(registry, config);
    let [registry, config] = ["registry.yaml", "config.yaml"].map(|name| folder.path().join(name));
    StatusGate::load(Some(&registry), Some(&config))
}

fn gate(config: &str) -> StatusGate {
    load(REGISTRY, config).unwrap()
}

fn analyst(gate: &StatusGate, status: &str) -> StatusDecision {
    gate.decide("analyst", Some(status), NOW)
}

fn route(gate: &StatusGate, agent: &str, output: &Json) -> Route {
    Run::new().dispatch(gate, agent, output, NOW).route
}

fn names(ids: &[&str]) -> Vec<String> {
    ids.iter().map(|&id| id.to_owned()).collect()
}

#[test]
fn the_vocabulary_is_own_statuses_skip_forms_and_shared_terminals() {
    let gate = gate("");
    for status in ["BA_COMPLETE", "BA_BLOCKED", "ANY_SKIPPED", "PIPELINE_FAILED"] {
        assert_eq!(analyst(&gate, status).reason, Reason::Allowed, "{status}");
    }
    for status in ["SUCCESS", "ba_complete", " BA_COMPLETE", "BA_skipped", "BA_SKIPPED ", " "] {
        assert_eq!(analyst(&gate, status).verdict, Verdict::Reject, "{status:?}");
    }
}

#[test]
fn an_agent_cannot_emit_anothers_status_to_skip_an_approval() {
    let gate = gate("");
    assert_eq!(gate.decide("cto", Some("APPROVED"), NOW).verdict, Verdict::Allow);
    assert_eq!(analyst(&gate, "APPROVED").verdict, Verdict::Reject);
}

#[test]
fn settings_replace_the_default_suffixes_and_terminals() {
    let gate = gate("{allowed_suffixes: [.skipped], extra_allowed: [halt], max_rejections: 1}");
    let verdicts = ["ba.skipped", "halt", "BA_SKIPPED", "PIPELINE_FAILED"]
        .map(|status| analyst(&gate, status).verdict.as_str());
    assert_eq!(verdicts, ["allow", "allow", "reject", "reject"]);
    assert_eq!(Run::new().decide(&gate, "analyst", Some("X"), NOW).event.unwrap(), "halt");
}

#[test]
fn a_rejection_lists_the_vocabulary_and_suggests_the_near_miss() {
    let gate = gate("");
    assert_eq!(
        analyst(&gate, "SUCCESS").message.unwrap(),
        "The status \"SUCCESS\" from analyst never routes: the pipeline would stop here. Answer \
         again with one of: BA_COMPLETE, BA_BLOCKED, PIPELINE_FAILED, or a status that ends in _SKIPPED."
    );
    for (status, hint) in [
        ("ba_complete", "Did you mean \"BA_COMPLETE\"? Case and spacing count."),
        ("BA_COMPLETE ", "Did you mean \"BA_COMPLETE\"? Case and spacing count."),
        ("ba_skipped", "Did you mean \"BA_SKIPPED\"? Case and spacing count."),
        ("BA_SKIPPED ", "Did you mean \"BA_SKIPPED\"? Case and spacing count."),
        ("APPROVED", "never routes: the pipeline would stop here. It belongs to cto."),
        ("BA_COMPLETED", "Did you mean \"BA_COMPLETE\"? Answer"),
    ] {
        let message = analyst(&gate, status).message.unwrap();
        assert!(message.contains(hint), "{message}");
    }
    assert!(analyst(&gate, &"X".repeat(100_000)).message.unwrap().len() < 400);
}

#[test]
fn observers_unknown_agents_and_missing_statuses_pass_with_their_own_reasons() {
    let gate = gate("exempt: [bus]");
    for (agent, status, reason) in [
        ("bus", Some("X"), Reason::ExemptObserver),
        ("bus2", Some("X"), Reason::UnknownAgent),
        ("analyst", None, Reason::NoStatus),
        ("analyst", Some(""), Reason::NoStatus),
    ] {
        let decision = gate.decide(agent, status, NOW);
        assert_eq!((decision.verdict, decision.reason), (Verdict::Allow, reason));
    }
}

#[test]
fn only_one_agents_rejections_in_a_row_count_however_they_vary() {
    let (gate, mut run) = (gate(""), Run::new());
    for (agent, status, verdict) in [
        ("analyst", Some("A"), Verdict::Reject),
        ("analyst", Some("B"), Verdict::Reject),
        ("analyst", Some("BA_BLOCKED"), Verdict::Allow),
        ("analyst", Some("C"), Verdict::Reject),
        ("cto", Some("C"), Verdict::Reject),
        ("cto", Some("APPROVED"), Verdict::Allow),
        ("analyst", Some("D"), Verdict::Reject),
        ("analyst", None, Verdict::Allow),
        ("analyst", Some("E"), Verdict::Escalate),
        ("analyst", Some("F"), Verdict::Escalate),
        ("analyst", Some("BA_COMPLETE"), Verdict::Allow),
    ] {
        assert_eq!(run.decide(&gate, agent, status, NOW).verdict, verdict, "{agent} {status:?}");
    }
}

#[test]
fn the_dispatcher_retries_and_then_gives_the_failure_event_with_the_history() {
    let (gate, mut run) = (gate(""), Run::new());
    let [first, _, third] = ["SUCCESS", "DONE", "OK"]
        .map(|status| run.dispatch(&gate, "analyst", &json!({"status": status}), NOW));
    assert_eq!(first.route, Route::Retry { message: first.decision.message.unwrap() });
    let event = "PIPELINE_FAILED".to_owned();
    assert_eq!(third.route, Route::Failed { event, agents: names(&["pager", "bus"]) });
    let tried = third.decision.rejections.into_iter().map(|one| one.status.unwrap());
    assert_eq!(tried.collect::<Vec<_>>(), ["SUCCESS", "DONE", "OK"]);
}

#[test]
fn the_dispatcher_never_gives_an_empty_success() {
    let gate = gate("");
    let of = |agent, status| route(&gate, agent, &json!({"status": status}));
    assert_eq!(
        of("analyst", "BA_COMPLETE"),
        Route::Next { agents: names(&["cto", "writer", "bus"]) }
    );
    assert_eq!(of("cto", "APPROVED"), Route::Finished);
    // The bus takes these too, but nothing carries on from them.
    for (agent, status) in [("analyst", "BA_BLOCKED"), ("analyst", "BA_SKIPPED"), ("new", "DONE")] {
        assert_eq!(of(agent, status), Route::Unrouted, "{status}");
    }
}

#[test]
fn a_missing_status_is_never_filled_in_and_one_that_is_no_string_is_rejected() {
    let gate = gate("status_path: result.status");
    for output in [json!({"status": "BA_COMPLETE"}), json!({"result": {"status": null}}), json!([])]
    {
        let routed = Run::new().dispatch(&gate, "analyst", &output, NOW);
        assert_eq!((routed.route, routed.decision.status), (Route::NoStatus, None));
    }
    for status in [json!(200), json!(true), json!(["BA_COMPLETE"])] {
        let route = route(&gate, "analyst", &json!({"result": {"status": status}}));
        assert!(matches!(route, Route::Retry { .. }), "{route:?}");
    }
}

#[test]
fn warn_mode_never_escalates_and_still_shows_the_dead_end() {
    let gate = gate("{mode: warn, max_rejections: 1}");
    let routed = Run::new().dispatch(&gate, "analyst", &json!({"status": "DONE"}), NOW);
    assert_eq!((routed.decision.verdict, routed.route), (Verdict::Warn, Route::Unrouted));
}

#[test]
fn an_allowance_covers_one_agent_and_status_through_its_last_day_in_the_policys_zone() {
    let gate = gate(
        "version: 1\ntimezone: Asia/Tokyo\n\
         status: {allowances: [{agent: analyst, status: DONE, until: 2027-01-31}]}",
    );
    let at =
        |agent, status, time: &str| gate.decide(agent, Some(status), time.parse().unwrap()).verdict;
    assert_eq!(at("analyst", "DONE", "2027-01-31T14:59:59Z"), Verdict::Allow);
    assert_eq!(at("analyst", "DONE", "2027-01-31T15:00:00Z"), Verdict::Reject);
    assert_eq!(at("analyst", "OK", "2027-01-01T00:00:00Z"), Verdict::Reject);
    assert_eq!(at("cto", "DONE", "2027-01-01T00:00:00Z"), Verdict::Reject);
}

#[test]
fn a_policy_shares_its_cap_and_its_kind_of_messages() {
    let policy = "{version: 1, max_rejections: 2, messages: bare, status: {registry: {file: registry.yaml}}}";
    let folder = files(REGISTRY, policy);
    let policy = Policy::load(folder.path().join("config.yaml")).unwrap();
    let (gate, mut run) = (StatusGate::from_policy(&policy).unwrap(), Run::new());
    let [first, second] = ["A", "B"].map(|status| run.decide(&gate, "analyst", Some(status), NOW));
    assert_eq!(first.message.unwrap(), "The status was rejected.");
    assert_eq!(second.verdict, Verdict::Escalate);
    assert!(!second.message.unwrap().contains("BA_COMPLETE"));
}

#[test]
fn a_registry_may_have_its_own_keys() {
    let registry = "{flow: {end: shipped, steps: [
        {name: build, emits: built}, {name: ship, emits: [shipped], when: built}]}}";
    let config = "registry: {agents_path: flow.steps, id_key: name, publishes_key: emits,
        subscribes_key: when, terminal_events_path: flow.end}";
    let gate = load(registry, config).unwrap();
    assert_eq!(
        route(&gate, "build", &json!({"status": "built"})),
        Route::Next { agents: names(&["ship"]) }
    );
    assert_eq!(route(&gate, "ship", &json!({"status": "shipped"})), Route::Finished);
}

#[test]
fn files_that_would_switch_the_gate_off_do_not_load() {
    for (registry, config, message) in [
        (REGISTRY, "exempt: ['*_bus']", "`exempt` takes exact names, not patterns"),
        (REGISTRY, "{version: 1, status: {exempt: ['^bus']}}", "`exempt` takes exact names"),
        (REGISTRY, "allowed_suffixes: ['']", "an empty suffix would allow every status"),
        (REGISTRY, "allowed_suffixes: ['*_SKIPPED']", "takes plain endings, not patterns"),
        (
            "agents: {a: {publishes: A}, b: {publish: B}}",
            "",
            "`b` has `publish` but no `publishes`",
        ),
        ("agents: {a: {publishes: A, subscribe_to: B}}", "", "but no `subscribes_to`"),
        (REGISTRY, "exempts: [bus]", "`exempts`"),
        (REGISTRY, "allowances: [{agent: a, status: B}]", "`until`"),
        (REGISTRY, "allowances: [{agent: a, status: B, until: soon}]", "`soon` is not a date"),
        (REGISTRY, "registry: {terminal_events_path: ends}", "has no `ends` here"),
        ("", "", "has no `agents` here"),
        ("agents: [{publishes: [A]}]", "", "has no `id` here"),
        ("agents: {a: [A]}", "", "expected a map with `publishes`"),
        ("agents: {a: {emits: [A]}}", "", "no agent here has a status under `publishes`"),
    ] {
        let error = load(registry, config).unwrap_err().to_string();
        assert!(error.contains(message), "no `{message}` in: {error}");
    }
}
