//! `forestall contracts`.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, shared_data};

const REGISTRY: &str = "\
entry_events: GOAL
terminal_events: [SHIPPED]
agents:
  - {id: analyst, publishes: [READY], subscribes_to: [GOAL]}
  - {id: builder, publishes: [SHIPPED], subscribes_to: [READY, PLAN_SKIPPED, PIPELINE_FAILED]}
";
const PROMPTS: &str = "agents: {analyst: {prompts: 'prompts/**'}}";
const SCHEMA: &str = "agents: {ba: {registry_id: analyst, schema: out.json}}";

fn pipeline(settings: &str) -> Folder {
    let config = format!("registry: {{file: registry.yaml}}\n{settings}");
    Folder::new().with("registry.yaml", REGISTRY).with("config.yaml", config)
}

pub(crate) fn contracts(folder: &Folder, flags: &[&str]) -> Ran {
    folder.run(&[&["contracts", "--config", "config.yaml"], flags].concat())
}

/// Each finding as its line, its code and the first name in its message.
pub(crate) fn findings(ran: &Ran) -> Vec<String> {
    let brief = |one: &Json| {
        let name = one["message"].as_str().unwrap().split('`').nth(1).unwrap();
        format!("{} {} {name}", one["line"], one["code"].as_str().unwrap())
    };
    ran.json_lines()[0]["findings"].as_array().unwrap().iter().map(brief).collect()
}

pub(crate) fn found(folder: &Folder) -> Vec<String> {
    findings(&contracts(folder, &["--json"]).exits(2))
}

#[test]
fn finds_each_fault_of_the_broken_registry() {
    let Some(data) = shared_data() else { return };
    let registry = data.join("registries/status-gates/registry.bad.json");
    let arguments = ["contracts", "--registry", registry.to_str().unwrap(), "--json"];
    assert_eq!(
        findings(&Folder::new().run(&arguments).exits(2)),
        [
            "6 unconsumed-event analyst",
            "7 unreachable-agent engineer",
            "7 unconsumed-event engineer",
            "7 unpublished-subscription engineer",
            "8 unreachable-agent reviewer",
            "8 unpublished-subscription reviewer",
            "10 bus-graph-drift bus_graph",
            "10 bus-graph-drift bus_graph",
        ]
    );
    Folder::new()
        .run(&arguments[..3])
        .prints("`engineer` subscribes to `ANALYSIS_DONE`, which nothing publishes")
        .prints("sends `LEGACY_EVENT` to nobody, but the subscriptions send it to `reviewer`")
        .prints("registry.bad.json:7:");
}

#[test]
fn finds_the_dead_ends_of_real_pipelines() {
    let Some(data) = shared_data() else { return };
    let keys = "registry: {agents_path: hats, subscribes_key: triggers, entry_events_path: \
                event_loop.starting_event, terminal_events_path: event_loop.completion_promise}";
    let folder = Folder::new().with("config.yaml", keys);
    for (name, expected) in [
        ("code-assist", &["209 unconsumed-event builder"][..]),
        ("debug", &["138 unconsumed-event fixer"]),
        ("research", &[]),
        ("review", &[]),
        ("wave-review", &[]),
    ] {
        let registry = data.join(format!("registries/ralph/{name}.yml"));
        let ran = contracts(&folder, &["--registry", registry.to_str().unwrap(), "--json"]);
        assert_eq!(findings(&ran), expected, "{name}");
    }
}

#[test]
fn a_registry_without_subscriptions_has_no_routing() {
    let folder = pipeline("").with("registry.yaml", "agents: {analyst: {publishes: [READY]}}");
    contracts(&folder, &[]).exits(0).prints("there is no routing to check");
}

#[test]
fn wildcards_route_but_an_observer_hides_no_dead_end() {
    let registry = "\
entry_events: go
agents:
  - {id: first, publishes: [plan.done, lost], subscribes_to: [go]}
  - {id: second, publishes: [go], subscribes_to: ['plan.*']}
  - {id: logger, subscribes_to: ['*']}
  - {id: first, subscribes_to: [go]}
  - {id: island, publishes: [echo], subscribes_to: [echo]}
bus_graph: {go: [first], plan.done: [second], echo: [island], '*': [logger]}
";
    assert_eq!(
        found(&pipeline("").with("registry.yaml", registry)),
        ["3 unconsumed-event first", "6 duplicate-id first", "7 unreachable-agent island"]
    );
}

#[test]
fn a_published_pattern_meets_each_subscription_that_it_overlaps() {
    let registry = "\
entry_events: GO
terminal_events: END_OK
agents:
  first: {publishes: ['PLAN_*', 'END_*', 'LOST_*'], subscribes_to: [GO]}
  second: {publishes: [GO], subscribes_to: ['PL*_DONE', PLAN_B]}
  third: {publishes: [GO], subscribes_to: ['TEST_*']}
";
    assert_eq!(
        found(&pipeline("").with("registry.yaml", registry)),
        [
            "4 unconsumed-event first",
            "6 unreachable-agent third",
            "6 unpublished-subscription third"
        ]
    );
}

#[test]
fn reads_the_usual_spellings_and_leaves_prose_alone() {
    let lines: [(&str, &[&str]); 30] = [
        ("Set status to FINISHED.", &["FINISHED"]),
        (r#"Return status "OKAY"."#, &["OKAY"]),
        ("set the `status` field to `good` or `bad`", &["good", "bad"]),
        ("Return status = OVER", &["OVER"]),
        ("Report status to CTO, and return the status JSON", &[]),
        ("Set status to whatever fits, and use status codes", &[]),
        ("End with status: DONE.", &["DONE"]),
        (r#"{"status": "ok", "NEXT_STEP": "x"}"#, &["ok"]),
        ("status =\u{a0}FINISHED when you are", &["FINISHED"]),
        ("**Status:** GOOD", &["GOOD"]),
        ("**Status**: `fine` if so", &["fine"]),
        ("Say `status: ready` then stop", &["ready"]),
        ("status: READY | STUCK | LATE", &["STUCK", "LATE"]),
        (r#""status": "pass|fail""#, &["pass", "fail"]),
        ("status: `READY`, `WAIT` or `GIVE_UP`", &["WAIT", "GIVE_UP"]),
        ("status: <YES | NO>", &["YES", "NO"]),
        ("status: review.done", &["review.done"]),
        ("status: success", &["success"]),
        ("status: SHIPPED", &["SHIPPED"]),
        ("status: READY, then stop", &[]),
        ("| status: READY | Finished |", &[]),
        ("status: BA_SKIPPED or PIPELINE_FAILED", &[]),
        ("status: the outcome of your work", &[]),
        ("Status: A word that says how it went", &[]),
        ("status: <STATUS>", &[]),
        (r#""status": "{{status}}""#, &[]),
        ("status: string", &[]),
        ("status: BA_*", &[]),
        ("exit_status: FAILED", &[]),
        ("HTTP status: 404", &[]),
    ];
    let expected: Vec<_> = (1..)
        .zip(lines)
        .flat_map(|(line, (_, all))| {
            all.iter().map(move |one| format!("{line} prompt-drift {one}"))
        })
        .collect();
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let prompt = start.to_owned() + &lines.map(|(line, _)| line).join(end);
        assert_eq!(found(&pipeline(PROMPTS).with("prompts/deep/a.md", prompt)), expected);
    }
}

#[test]
fn the_pattern_can_be_set() {
    let folder = pipeline(&format!("{PROMPTS}\nstatus_pattern: 'emit (.+)$'"));
    let folder = folder.with("prompts/a.md", "status: DONE\r\nemit READY\r\nemit OVER\r\n");
    assert_eq!(found(&folder), ["3 prompt-drift OVER"]);
    contracts(&pipeline("status_pattern: emit"), &[]).exits(1).complains("needs a group");
    contracts(&pipeline("status_pattern: ("), &[]).exits(1).complains("regex: unclosed group");
}

#[test]
fn follows_references_and_combinators() {
    let schema = r##"{"$ref": "#/$defs/out", "$defs": {"out": {"properties": {
        "kind": {"enum": ["OTHER"]},
        "status": {"not": {"const": "BANNED"}, "anyOf": [
            {"const": "DONE"},
            {"$ref": "#/$defs/out/properties/status"},
            {"allOf": [{"$ref": "all%20of.json#all"}, {"enum": ["READY", "KEPT", null]}]}]}}}}}"##;
    let all = r#"{"$defs": {"x": {"$anchor": "all", "enum": ["READY", "KEPT", "DROPPED"]}}}"#;
    let folder = pipeline(SCHEMA).with("out.json", schema).with("all of.json", all);
    assert_eq!(found(&folder), ["1 schema-drift KEPT", "4 schema-drift DONE"]);
}

#[test]
fn what_cannot_be_read_is_an_error() {
    contracts(&pipeline(PROMPTS), &[]).exits(1).complains("`prompts/**` matches no file");
    let folder = pipeline(SCHEMA).with("out.json", r##"{"$ref": "#/gone"}"##);
    contracts(&folder, &[]).exits(1).complains("cannot follow `#/gone`: nothing is there");
    contracts(&pipeline(""), &["--store", "typo.db"]).exits(1).complains("there is no store");
}

#[test]
fn an_allowance_covers_drift_until_it_ends() {
    let allowance = "allowances: [{agent: analyst, status: DONE, until: 2030-01-31}]";
    let folder = pipeline(&format!("{PROMPTS}\n{allowance}")).with("prompts/a.md", "status: DONE");
    contracts(&folder, &["--now", "2030-01-31T23:00:00"]).exits(0).prints("lasts until 2030-01-31");
    let ran = contracts(&folder, &["--now", "2030-02-01T00:00:00", "--json"]).exits(2);
    assert_eq!(findings(&ran), ["3 expired-allowance DONE", "1 prompt-drift DONE"]);
}

#[test]
fn unknown_agents_are_findings_unless_exempt() {
    let settings = "exempt: [bus]\nagents: {analist: {}, bus: {}}\n\
                    allowances: [{agent: ghost, status: DONE, until: 2999-01-01}]";
    assert_eq!(found(&pipeline(settings)), ["3 unknown-agent analist", "4 unknown-agent ghost"]);
}

#[test]
fn sorts_warnings_by_cause() {
    let folder = pipeline(&format!("{PROMPTS}\nmode: warn")).with("prompts/a.md", "status: DONE");
    let gate = ["status", "--config", "config.yaml", "--store", "log.db"];
    for (agent, status) in
        [("analyst", "DONE"), ("analyst", "OK"), ("analyst", "DONE"), ("builder", "OK")]
    {
        folder.run(&[&gate[..], &["--agent", agent, "--status", status]].concat()).exits(0);
    }
    contracts(&folder, &["--store", "log.db"])
        .exits(2)
        .prints("drift: fix the files\n     2  analyst  `DONE`  prompts/a.md:1\n")
        .prints("disobedience: the gate is right\n     1  analyst  `OK`\n")
        .prints("unsorted: configure these agents' prompts\n     1  builder  `OK`\n");
}

#[test]
fn prints_the_graph_and_a_schema() {
    let folder = pipeline("");
    contracts(&folder, &["--mermaid"]).exits(0).prints("a0 -->|\"READY\"| a1");
    let schema = contracts(&folder, &["--schema", "analyst"]).exits(0).stdout;
    let parsed: Json = serde_json::from_str(&schema).unwrap();
    assert_eq!(parsed["properties"]["status"]["enum"], json!(["READY", "PIPELINE_FAILED"]));
    contracts(&pipeline(SCHEMA).with("out.json", schema), &[]).exits(0).prints("no findings");
    contracts(&folder, &["--schema", "analist"]).exits(1).complains("`analyst`?");

    let folder = folder.with("registry.yaml", r#"agents: {'a"]': {publishes: [X]}}"#);
    contracts(&folder, &["--mermaid"]).prints("a0[\"a#34;#93;\"]").prints("lost{{unrouted}}");
}

#[test]
fn a_warned_status_that_a_prompt_mentions_as_a_whole_word_is_drift() {
    let folder = pipeline(PROMPTS).with("prompts/a.md", "LOOK, NOT_OK.\nSay FINISHED at the end.");
    for status in ["FINISHED", "OK"] {
        let flags =
            ["--mode", "warn", "--store", "log.db", "--agent", "analyst", "--status", status];
        folder.run(&[&["status", "--config", "config.yaml"], &flags[..]].concat()).exits(0);
    }
    contracts(&folder, &["--store", "log.db"])
        .exits(0)
        .prints("drift: fix the files\n     1  analyst  `FINISHED`  prompts/a.md:2\n")
        .prints("the gate is right\n     1  analyst  `OK`\n")
        .prints("no status was recognised in `prompts/a.md`");
}

#[test]
fn notes_what_may_stop_a_run_and_what_was_left_out() {
    let settings =
        "exempt: [Analyst]\nallowances: [{agent: analyst, status: DONE, until: 2999-01-01}]";
    contracts(&pipeline(settings), &["--store", ""])
        .exits(0)
        .prints("`DONE` for `analyst` lets a run stop: nothing consumes it")
        .prints("ends in `_SKIPPED` is allowed but may stop a run, except `PLAN_SKIPPED`")
        .prints("the exempt `Analyst` is not in the registry: did you mean `analyst`?")
        .prints("no warnings were reviewed");
    let routed =
        pipeline("").with("registry.yaml", REGISTRY.replace("PLAN_SKIPPED", "'*_SKIPPED'"));
    assert!(!contracts(&routed, &[]).exits(0).stdout.contains("may stop a run"));
}

#[test]
fn the_registry_setting_may_be_just_the_file() {
    for config in ["registry: registry.yaml", "{version: 1, status: {registry: registry.yaml}}"] {
        contracts(&pipeline("").with("config.yaml", config), &[]).exits(0).prints("no findings");
    }
    let folder = pipeline("").with("config.yaml", "registry:\n  fil: registry.yaml");
    contracts(&folder, &[]).exits(1).complains("config.yaml:2").complains("`file`");
}

#[test]
fn the_environments_store_need_not_exist_yet() {
    let folder = pipeline("mode: warn");
    let review = || {
        let mut command = folder.command(&["contracts", "--registry", "registry.yaml"]);
        let output = command.env("FORESTALL_STORE", "log.db").output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(review().contains("there is no store at `log.db` yet, so no warnings were reviewed"));
    let flags = ["--store", "log.db", "--agent", "analyst", "--status", "OK"];
    folder.run(&[&["status", "--config", "config.yaml"], &flags[..]].concat()).exits(0);
    assert!(review().contains("1  analyst  `OK`"));
}
