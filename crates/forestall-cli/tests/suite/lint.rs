//! `forestall lint`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::harness::{Folder, repository, shared_data};

/// What is written, what is planted in its first place, and the finding's code.
const MISTAKES: [(&str, &str, &str); 23] = [
    ("reservation(args.reservation_id)", "reservation(args.reservaton_id)", "unknown-field"),
    ("booking.cabin == 'business'", "booking.cabin == 'buisness'", "unknown-value"),
    ("flight_status(leg.flight_number, leg.date))", "flight_status(leg.flight_number))", "invalid"),
    ("tools: [cancel_reservation]", "tools: [cancel_reservaton]", "unknown-tool"),
    ("tool: get_user_details", "tool: get_user_detail", "unknown-tool"),
    ("called('get_reservation_details'", "called('get_reservation_detail'", "unknown-value"),
    ("{'reservation_id': r.reservation_id}", "{'reservation': r.reservation_id}", "unknown-field"),
    ("timestamp(booking.created_at)", "timestamp(booking.created)", "unknown-field"),
    ("now - timestamp(booking.created_at)", "now - booking.created_at", "type-mismatch"),
    ("<= duration(cancel_window)", "<= cancel_window", "type-mismatch"),
    ("booking.insurance == 'yes'", "booking.insurance == true", "type-mismatch"),
    ("${booking.created_at}", "${booking.craeted_at}", "unknown-field"),
    ("['flying', 'landed']", "['flying', 'landd']", "unknown-value"),
    (
        "size(args.passengers) <= max_passengers",
        "args.passengers <= max_passengers",
        "type-mismatch",
    ),
    ("booking.?status", "booking.?staus", "unknown-field"),
    ("<= max_passengers", "<= max_pasengers", "invalid"),
    (">= booking.total_baggages", ">= args.total_baggages", "constant-rule"),
    ("[customer.membership]", "[customer.membersip]", "unknown-field"),
    ("p, p.payment_id)", "p, p.paymentid)", "unknown-field"),
    ("(h.ok || h.pending)", "(h.ok || h.pendng)", "unknown-field"),
    ("dollars_per_passenger.delayed *", "dollars_per_passenger.delay *", "unknown-field"),
    ("lookups:\n", "lookups:\n  spare: {params: [id]}\n", "unused-lookup"),
    ("kept: \"tool == 'book_reservation'", "kept: \"tool == 'book_reservaton'", "unknown-value"),
];

const POLICY: &str = "version: 1
lookups:
  order: {params: [id], snapshot: 'state.orders[id]'}
gates:
  - name: refunds
    tools: refund
    rules:
      - require: args.amont <= order(args.order_id).totl
";

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(repository().join(folder)).into_iter().flatten().map(|entry| entry.unwrap().path())
}

fn shop() -> Folder {
    let fixture = |name: &str| read(format!("crates/forestall-cli/tests/fixtures/lint/{name}"));
    Folder::new().with("tools.json", fixture("tools.json")).with("desk.md", fixture("desk.md"))
}

fn findings(folder: &Folder, flags: &[&str]) -> Vec<Json> {
    let ran = folder.run(&[&["lint", "gates.yaml", "--json"], flags].concat());
    ran.json_lines()[0]["findings"].as_array().unwrap().clone()
}

#[test]
fn each_mistake_planted_in_the_airline_policy_is_reported_at_its_line() {
    let policy = read("examples/airline/gates.yaml");
    let mut folder = Folder::new()
        .with("tools.json", read("examples/airline/tools.json"))
        .with("state.json", read("examples/airline/state.json"));
    let mut missed = Vec::new();
    for (written, planted, code) in MISTAKES {
        let (before, _) = policy.split_once(written).expect(written);
        let line = before.matches('\n').count() + planted.lines().count();
        folder = folder.with("gates.yaml", policy.replacen(written, planted, 1));
        for flags in [&[][..], &["--state", "state.json"]] {
            let found = findings(&folder, flags);
            if found.is_empty()
                || found.iter().any(|one| one["line"] != line || one["code"] != code)
            {
                missed.push(format!("{planted} on line {line} {flags:?}: {}", json!(found)));
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

/// Each fixture is named for a code, and what `lint` prints for it stands beside it.
#[test]
fn each_kind_of_finding_reads_as_its_snapshot() {
    let fixtures = files_in("crates/forestall-cli/tests/fixtures/lint");
    let policies: Vec<_> = fixtures.filter(|path| path.extension().unwrap() == "yaml").collect();
    let manual = read("docs/lint.md");
    assert_eq!(
        policies.len(),
        manual.split_once("## Findings").unwrap().1.matches("\n| `").count()
    );
    for path in policies {
        let code = path.file_stem().unwrap().to_str().unwrap();
        assert!(manual.contains(&format!("\n| `{code}` |")), "{code} is not in the manual");
        let ran = shop().with("gates.yaml", read(&path)).run(&["lint", "gates.yaml"]).exits(2);
        assert_eq!(ran.prints(&format!("error[{code}]")).stdout, read(path.with_extension("txt")));
    }
}

#[test]
fn every_example_policy_is_clean() {
    let examples = files_in("examples").map(|folder| folder.join("gates.yaml"));
    let recipes = files_in("examples/cookbook").filter(|path| {
        path.extension().is_some_and(|it| it == "yaml")
            && !path.to_str().unwrap().ends_with(".test.yaml")
    });
    let policies: Vec<_> = examples.filter(|path| path.exists()).chain(recipes).collect();
    assert!(policies.len() >= 3);
    let (folder, data) = (Folder::new(), shared_data());
    for policy in policies {
        let lint = ["lint", policy.to_str().unwrap()];
        folder.run(&lint).exits(0).prints("no findings");
        let domain = policy.parent().unwrap().file_name().unwrap();
        let real = data.iter().map(|data| data.join(domain).join("db.json"));
        for state in real.chain([policy.with_file_name("state.json")]).filter(|it| it.exists()) {
            folder.run(&[lint, ["--state", state.to_str().unwrap()]].concat()).exits(0);
        }
    }
}

#[test]
fn what_cannot_be_known_passes_with_a_note() {
    let ran = Folder::new().with("gates.yaml", POLICY).run(&["lint", "gates.yaml"]).exits(0);
    ran.prints("note: tools and arguments were not checked")
        .prints("note: the fields of lookup `order` were not checked");
}

#[test]
fn sound_rules_over_tools_with_different_arguments_are_not_findings() {
    for rule in [
        "!has(args.amount) || args.amount < 5",
        "args.?amount.orValue(0) < 5",
        "args[?'note'].orValue('') != 'x'",
        "!('note' in args) || size(args.note) < 5",
        "tool != 'refund' || args.amount < 5",
        "tool.matches('^ref') ? args.amount < 5 : args.order_id != ''",
        "type(args.order_id) == string",
        "args.all(key, args[key] != null)",
        "tool in ['get_order']",
        "history.all(h, h.tool != tool || now - h.at > duration('1m'))",
        "context.user.id == session",
    ] {
        let gate = json!({"name": "g", "tools": "*", "rules": [{"require": rule}]});
        let policy = format!("version: 1\ntools: tools.json\ngates: [{gate}]");
        assert_eq!(json!(findings(&shop().with("gates.yaml", policy), &[])), json!([]), "{rule}");
    }
}

#[test]
fn a_misspelt_field_is_named_with_the_right_one() {
    let shaped = POLICY.replace("[id],", "[id], shape: {properties: {total: {type: number}}},");
    for (policy, flags, help) in [
        (POLICY, &["--tools", "tools.json"][..], "did you mean `amount`?"),
        (POLICY, &["--state", "state.json"], "did you mean `total`?"),
        (&shaped, &[], "did you mean `total`?"),
    ] {
        let folder = shop().with("state.json", r#"{"orders": {"A1": {"total": 4}}}"#);
        let found = findings(&folder.with("gates.yaml", policy), flags);
        assert_eq!(found.iter().map(|one| &one["help"]).collect::<Vec<_>>(), [help]);
    }
}

#[test]
fn a_missing_tools_file_is_a_finding_and_the_policy_still_decides() {
    let folder = Folder::new().with("gates.yaml", read("examples/airline/gates.yaml"));
    folder
        .run(&["lint", "gates.yaml"])
        .exits(2)
        .prints("cannot read `tools.json`")
        .prints("1 finding");
    let call = r#"{"tool": "cancel_reservation", "args": {}}"#;
    folder.pipe(&["check", "gates.yaml"], call).exits(2).prints("The call lacks reservation_id");
}

#[test]
fn broken_yaml_is_a_finding_but_an_unreadable_file_is_a_failure() {
    let folder = Folder::new().with("gates.yaml", "gates: [");
    assert_eq!(findings(&folder, &[])[0]["code"], "invalid");
    folder.run(&["lint", "absent.yaml"]).exits(1).complains("cannot read `absent.yaml`");
    folder
        .run(&["lint", "gates.yaml", "--tools", "no.json"])
        .exits(1)
        .complains("cannot read `no.json`");
}

#[test]
fn a_lookup_that_nothing_tests_for_null_gets_a_note() {
    let note = "note: gate `refunds` cannot be evaluated where `order` finds no record";
    let lint = |policy: &str| Folder::new().with("gates.yaml", policy).run(&["lint", "gates.yaml"]);
    lint(POLICY).exits(0).prints(note);
    let guard = "  - {name: g, tools: t, let: {o: order(args.id)}, rules: [{require: o != null}]}";
    assert!(!lint(&format!("{POLICY}{guard}")).exits(0).stdout.contains(note));
}

#[test]
fn only_a_name_in_sight_makes_a_literal_placeholder() {
    for (message, count) in [
        ("{args.a} {{ tool }} $args.a. {order(args.id).total}", 4),
        ("${args.a} ${ {tool: 1} } {id} {tool: x} $5.00 $now. $é.x {args", 0),
    ] {
        let policy = format!("{POLICY}        message: '{message}'");
        assert_eq!(findings(&shop().with("gates.yaml", policy), &[]).len(), count, "{message}");
    }
}

#[test]
fn help_names_a_maps_fields_and_a_tools_lookup() {
    for (rule, help) in [
        ("args > 1", "the map has `amount`"),
        ("get_order(args.order_id) != null", "`get_order: {tool: get_order, params: [order_id]}`"),
    ] {
        let gate = json!({"name": "g", "tools": "refund", "rules": [{"require": rule}]});
        let policy = format!("version: 1\ntools: tools.json\ngates: [{gate}]");
        shop().with("gates.yaml", policy).run(&["lint", "gates.yaml"]).exits(2).prints(help);
    }
}

#[test]
fn a_misspelt_redaction_is_found() {
    let tools =
        json!([{"name": "t", "inputSchema": {"properties": {"who": {"properties": {"ssn": {}}}}}}]);
    let lint = |redact: &str| {
        let policy = format!("version: 1\ntools: tools.json\nredact: {redact}");
        let folder = Folder::new().with("tools.json", tools.to_string()).with("gates.yaml", policy);
        folder.run(&["lint", "gates.yaml"])
    };
    lint("[SSN]").exits(2).prints("no tool has a field `SSN`").prints("did you mean `ssn`?");
    lint("[ssn, SSN, password]").exits(0);
}

#[test]
fn another_servers_tool_is_not_an_unknown_one() {
    let lint = |tool: &str| {
        let gate = format!(
            r#"{{name: g, tools: pay, rules: [{{require: "called('{tool}')", message: Check first.}}]}}"#
        );
        Folder::new()
            .with("tools.json", r#"[{"name": "pay", "inputSchema": {"type": "object"}}]"#)
            .with("gates.yaml", format!("{{version: 1, tools: tools.json, gates: [{gate}]}}"))
            .run(&["lint", "gates.yaml"])
            .stdout
    };
    assert!(lint("verify").contains("unknown-value"));
    assert!(!lint("crm/verify").contains("unknown-value"));
}

#[test]
fn a_note_names_each_part_of_a_schema_that_its_gate_cannot_check() {
    let properties =
        json!({"a": {"pattern": "("}, "b": {"$ref": "#/$defs/B"}, "c": {"type": "file"}});
    let tools = json!([
        {"name": "odd", "inputSchema": {"properties": properties}},
        {"name": "bare"},
        {"name": "sound", "inputSchema": {"properties": {"a": {"pattern": r"^[\w-.]+$"}}}},
    ]);
    let policy = "version: 1\ntools: tools.json\ngates: [{name: g, tools: '*', schema: true}]";
    let folder = Folder::new().with("tools.json", tools.to_string()).with("gates.yaml", policy);
    assert_eq!(
        folder.run(&["lint", "gates.yaml", "--json"]).exits(0).json_lines()[0]["notes"],
        json!([
            "`bare` has no schema, so any arguments fit it",
            "in the schema of `odd`, the schema gate cannot check the pattern `(` at `#/properties/a`",
            "in the schema of `odd`, the schema gate cannot check `$ref: \"#/$defs/B\"` at `#/properties/b`",
            "in the schema of `odd`, the schema gate cannot check `type: \"file\"` at `#/properties/c`",
        ])
    );
}

#[test]
fn rules_are_checked_against_a_schema_in_another_dialect() {
    let properties = json!({"id": {"type": "STRING", "required": true}});
    let tools = json!([{"name": "t", "parameters": {"type": "OBJECT", "properties": properties}}]);
    let policy = "version: 1\ntools: tools.json\ngates: [{name: g, tools: t, rules: [{require: args.id > 1}]}]";
    let folder = Folder::new().with("tools.json", tools.to_string()).with("gates.yaml", policy);
    let lint = folder.run(&["lint", "gates.yaml", "--json"]).json_lines().remove(0);
    let codes: Vec<_> = lint["findings"].as_array().unwrap().iter().map(|it| &it["code"]).collect();
    assert_eq!(codes, ["type-mismatch"]);
}
