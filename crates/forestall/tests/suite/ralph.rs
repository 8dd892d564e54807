//! The status gate on a Ralph pipeline.

use forestall::{Reason, Route, Run, StatusGate};
use serde_json::{Value as Json, json};

use crate::status::{NOW, load};

const PRESET: &str = "registry: {preset: ralph}";
const HATS: &str = "
hats:
  packer: {triggers: [job.*], publishes: [pack.*, '*.error'], default_publishes: job.stuck}
  shipper: {triggers: [pack.done, 'ship*'], publishes: [ship.late, LOOP_COMPLETE]}
  checker: {triggers: [pack.*], publishes: [job.again], default_publishes: LOOP_COMPLETE}
";

fn gate(more: &str) -> StatusGate {
    load(&format!("{HATS}{more}"), PRESET).unwrap()
}

/// Who runs next, or the kind of the route.
fn after(gate: &StatusGate, hat: &str, output: &Json) -> String {
    match Run::new().dispatch(gate, hat, output, NOW).route {
        Route::Next { agents } => agents.join(" "),
        Route::Retry { .. } => "Retry".to_owned(),
        other => format!("{other:?}"),
    }
}

#[track_caller]
fn routes(gate: &StatusGate, rows: &[[&str; 3]]) {
    for [hat, event, expected] in rows {
        assert_eq!(after(gate, hat, &json!({"status": event})), *expected, "{event} from {hat}");
    }
}

#[test]
fn a_star_is_one_whole_segment_in_triggers_and_in_publishes() {
    routes(
        &gate(""),
        &[
            ["packer", "pack.torn", "checker"],
            ["packer", "job.error", "packer"],
            ["packer", "pack.box.torn", "Retry"],
            ["packer", "pack", "Retry"],
            ["ralph", "job.a.b", "ralph"],
            ["ralph", "shipping", "ralph"],
            ["ralph", "ship*", "shipper"],
        ],
    );
}

#[test]
fn an_event_goes_to_the_first_hat_by_id_or_else_to_ralph() {
    routes(&gate(""), &[["packer", "pack.done", "checker"], ["shipper", "ship.late", "ralph"]]);
    routes(
        &gate("  other: {triggers: ['*']}"),
        &[
            ["packer", "pack.done", "checker"],
            ["checker", "job.again", "other"],
            ["packer", "human.interact", "other"],
            ["ralph", "human.guidance", "ralph"],
            ["ralph", "iteration.summary", "Unrouted"],
            ["shipper", "LOOP_COMPLETE", "Finished"],
        ],
    );
}

#[test]
fn the_promises_end_a_run() {
    routes(
        &gate(""),
        &[["shipper", "LOOP_COMPLETE", "Finished"], ["packer", "LOOP_COMPLETE", "Retry"]],
    );
    routes(&gate("event_loop: {persistent: true}"), &[["shipper", "LOOP_COMPLETE", "ralph"]]);
    // No hat claims these promises, so each may make them.
    routes(
        &gate("event_loop: {completion_promise: END, cancellation_promise: job.off}"),
        &[
            ["packer", "END", "Finished"],
            ["shipper", "job.off", "Finished"],
            ["shipper", "LOOP_COMPLETE", "ralph"],
        ],
    );
    routes(
        &gate("completion_promise: OLD\nevent_loop: {completion_promise: END}"),
        &[["ralph", "OLD", "Finished"], ["ralph", "END", "ralph"]],
    );
}

#[test]
fn a_hat_whose_scope_is_enforced_has_only_what_it_publishes() {
    let settings = "event_loop: {cancellation_promise: off_now, enforce_hat_scope: SCOPE}";
    for (scope, reason) in [("true", Reason::Rejected), ("false", Reason::Allowed)] {
        let gate = gate(&settings.replace("SCOPE", scope));
        for event in ["job.stuck", "off_now", "human.interact"] {
            assert_eq!(gate.decide("packer", Some(event), NOW).reason, reason, "{event}");
        }
    }
}

#[test]
fn silence_leads_where_the_default_event_does_but_never_ends_a_run() {
    let gate = gate("");
    let next =
        ["packer", "shipper", "checker", "stranger"].map(|hat| after(&gate, hat, &json!({})));
    assert_eq!(next, ["packer", "ralph", "checker", "NoStatus"]);
    assert_eq!(gate.decide("packer", None, NOW).reason, Reason::NoStatus);
}

#[test]
fn an_event_is_read_as_ralph_writes_it() {
    assert_eq!(after(&gate(""), "packer", &json!({"topic": "pack.x", "payload": ""})), "checker");
}

#[test]
fn there_are_no_shared_terminals_or_skip_forms_unless_they_are_set() {
    routes(&gate(""), &[["packer", "PIPELINE_FAILED", "Retry"], ["packer", "X_SKIPPED", "Retry"]]);
    let set = load(HATS, &format!("{PRESET}\nallowed_suffixes: [_SKIPPED]")).unwrap();
    routes(&set, &[["packer", "X_SKIPPED", "ralph"]]);
}

#[test]
fn the_cap_cancels_the_run_or_hands_it_to_ralph() {
    for (settings, event, agents) in [
        ("", "PIPELINE_FAILED", vec!["ralph".to_owned()]),
        ("event_loop: {cancellation_promise: loop.cancel}", "loop.cancel", Vec::new()),
    ] {
        let gate = load(&format!("{HATS}{settings}"), &format!("{PRESET}\nmax_rejections: 1"));
        let routed = Run::new().dispatch(&gate.unwrap(), "packer", &json!({"status": "x"}), NOW);
        assert_eq!(routed.route, Route::Failed { event: event.to_owned(), agents });
    }
}

#[test]
fn a_rejection_explains_the_patterns() {
    assert_eq!(
        gate("").decide("packer", Some("ship.late"), NOW).message.unwrap(),
        "The status \"ship.late\" is not one that packer publishes. It belongs to shipper. Answer \
         again with one of: pack.*, *.error, job.stuck. A * stands for one word, with no dot in it."
    );
}

#[test]
fn keys_that_are_spelt_out_keep_their_meaning_and_take_ralphs_defaults() {
    let keys = "registry: {agents_path: hats, subscribes_key: triggers, entry_events_path: \
                event_loop.starting_event, terminal_events_path: event_loop.completion_promise}";
    routes(
        &load(HATS, keys).unwrap(),
        &[
            ["shipper", "LOOP_COMPLETE", "Finished"],
            ["packer", "pack.box.torn", "checker"],
            ["packer", "PIPELINE_FAILED", "Finished"],
        ],
    );
}

#[test]
fn a_file_or_settings_that_do_not_fit_the_preset_are_refused() {
    for (registry, settings, expected) in [
        ("agents: {a: {publishes: b}}", PRESET, "is not a configuration of Ralph"),
        ("hats: [a]", PRESET, "expected a map of hats"),
        ("hats: {a: {trigger: [b]}}", PRESET, "`a` has `trigger` but no `triggers`"),
        (HATS, "registry: {preset: ralph, id_key: name}", "`id_key` cannot be combined"),
        (HATS, "registry: {preset: ralf}", "`ralph`"),
        (HATS, "", "set `registry: {preset: ralph}`"),
    ] {
        let said = load(registry, settings).unwrap_err().to_string();
        assert!(said.contains(expected), "{said}");
    }
}
