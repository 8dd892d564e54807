//! Policies of several files, and built-in packs.

use std::fs;

use forestall_core::Policy;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository};
use crate::hook::{answer, before};

const BILLING: &str = "
version: 1
include: ../common.yaml
constants: {cap: 100, free: [a]}
gates:
  - {name: capped, tools: pay, rules: [{require: args.n <= cap || args.to in free, message: Over.}]}
";

fn ban(name: &str) -> String {
    format!("gates: [{{name: {name}, tools: pay, rules: [{{require: args.n < most}}]}}]\n")
}

fn teams(main: &str) -> Folder {
    Folder::new()
        .with("common.yaml", "version: 1\nconstants: {most: 1000}")
        .with("teams/billing.yaml", BILLING)
        .with("teams/risk.yaml", format!("version: 1\ninclude: ../common.yaml\n{}", ban("risky")))
        .with("gates.yaml", format!("version: 1\n{main}"))
}

fn pay(folder: &Folder, n: u32, to: &str) -> Ran {
    let call = json!({"tool": "pay", "args": {"n": n, "to": to}});
    folder.pipe(&["check", "gates.yaml", "--json"], call.to_string())
}

fn outcome(folder: &Folder, n: u32, to: &str) -> Json {
    let decision = pay(folder, n, to).json_lines().remove(0);
    json!([decision["verdict"], decision["gate"]])
}

fn load(folder: &Folder) -> Policy {
    Policy::load(folder.path().join("gates.yaml")).unwrap()
}

#[test]
fn gates_run_in_the_stated_order_and_a_shared_file_joins_once() {
    let folder = teams(&format!("{}include: [teams/risk.yaml, teams/billing.yaml]", ban("own")));
    assert_eq!(load(&folder).gate_names().collect::<Vec<_>>(), ["risky", "capped", "own"]);
    assert_eq!(outcome(&folder, 5000, "b"), json!(["reject", "risky"]));
    assert_eq!(outcome(&folder, 101, "b"), json!(["reject", "capped"]));
    folder.run(&["lint", "gates.yaml"]).exits(0);
}

#[test]
fn an_entry_changes_constants_and_gates() {
    let folder = teams("include: [{file: teams/billing.yaml, set: {cap: 200}, add: {free: c}}]");
    for (n, to, verdict) in [(200, "b", "allow"), (201, "b", "reject"), (201, "a", "allow")] {
        assert_eq!(outcome(&folder, n, to)[0], verdict);
    }
    assert_eq!(outcome(&folder, 201, "c")[0], "allow");
    let warned = teams("include: [{file: teams/billing.yaml, mode: warn}, teams/risk.yaml]");
    assert_eq!(outcome(&warned, 101, "b"), json!(["warn", "capped"]));
    assert_eq!(outcome(&warned, 5000, "b"), json!(["reject", "risky"]));
    let without = teams("include: {file: teams/billing.yaml, without: capped}");
    assert_eq!(outcome(&without, 101, "b")[0], "allow");
}

#[test]
fn a_files_mode_holds_for_its_own_gates_alone() {
    let folder = teams("include: [teams/billing.yaml, teams/risk.yaml]")
        .with("teams/billing.yaml", format!("{BILLING}mode: warn"));
    assert_eq!(outcome(&folder, 101, "b"), json!(["warn", "capped"]));
    assert_eq!(outcome(&folder, 5000, "b"), json!(["reject", "risky"]));
}

#[test]
fn each_mistake_is_shown_in_its_own_file_and_a_clash_in_both() {
    let billing = "include: teams/billing.yaml\n";
    let twice = "include: [{file: teams/billing.yaml, set: {most: 1}}, \
                 {file: teams/risk.yaml, set: {most: 2}}]";
    let hiding = "gates: [{name: a, tools: t, let: {cap: '1'}, rules: [{require: cap > 0}]}]";
    for (main, words, other) in [
        (&*format!("{billing}constants: {{cap: 1}}"), "`cap` is defined twice", "billing.yaml:4"),
        (&format!("{billing}lookups: {{most: {{}}}}"), "`most` is defined twice", "common.yaml:2"),
        (&format!("{billing}{hiding}"), "`cap` is defined twice", "billing.yaml:4"),
        (&format!("{billing}{}", ban("capped")), "another gate is named", "billing.yaml:6"),
        ("include: [teams/risk.yaml, ./teams/risk.yaml]", "included twice", "first included"),
        (twice, "`most` is changed in two places", "the other is here"),
        ("include: gates.yaml", "includes itself", ""),
        ("include: teams/*.yaml", "cannot read", "list each file"),
        ("include: coding-agent", "cannot read", "write `pack: coding-agent`"),
        ("include: {pack: coding-agnet}", "no pack is named", "`coding-agent`"),
        ("include: {file: teams/billing.yaml, set: {cop: 1}}", "no constant `cop`", "`cap`"),
        ("include: {file: teams/billing.yaml, add: {cap: 1}}", "not a list", ""),
        ("include: {file: teams/billing.yaml, without: caped}", "no gate `caped`", "`capped`"),
        ("include: {file: teams/billing.yaml, sett: {}}", "unknown key `sett`", "`set`"),
    ] {
        pay(&teams(main), 1, "a")
            .exits(1)
            .complains(words)
            .complains("gates.yaml:")
            .complains(other);
    }
    for (edit, words) in [
        (BILLING.replace("<= cap", "<= cop"), "billing.yaml:6:"),
        (format!("{BILLING}timezone: Asia/Tokyo"), "`timezone` holds for the whole policy"),
        (format!("{BILLING}gaets: []"), "billing.yaml:7:1"),
    ] {
        let folder = teams(billing).with("teams/billing.yaml", edit);
        pay(&folder, 1, "a").exits(1).complains(words);
        folder.run(&["lint", "gates.yaml"]).exits(2).prints(words);
    }
}

#[test]
fn a_chain_of_files_has_a_limit() {
    let link = |folder: Folder, n: usize| {
        folder.with(&format!("{n}.yaml"), format!("version: 1\ninclude: {}.yaml", n + 1))
    };
    let folder = (0..200).fold(teams("include: 0.yaml"), link);
    pay(&folder, 1, "a").exits(1).complains("limit of 100 files");
}

#[test]
fn paths_start_from_the_file_that_has_them() {
    let tool =
        |kind| json!([{"name": "pay", "inputSchema": {"properties": {"n": {"type": kind}}}}]);
    let team = "version: 1\ntools: tools.json
lookups: {cap: {sql: {database: caps.db, query: select n from caps}}}
gates: [{name: capped, tools: pay, rules: [{require: args.n <= cap().n}]}]";
    let folder = teams("include: teams/billing.yaml")
        .with("teams/billing.yaml", team)
        .with("teams/tools.json", tool("number").to_string());
    let caps = rusqlite::Connection::open(folder.path().join("teams/caps.db")).unwrap();
    caps.execute_batch("create table caps as select 7 as n").unwrap();
    assert_eq!([&outcome(&folder, 7, "")[0], &outcome(&folder, 8, "")[0]], ["allow", "reject"]);
    assert!(load(&folder).files().iter().any(|file| file.ends_with("teams/tools.json")));

    let folder = folder
        .with("gates.yaml", "version: 1\ninclude: teams/billing.yaml\ntools: tools.json")
        .with("tools.json", tool("string").to_string());
    folder.run(&["lint", "gates.yaml"]).exits(2).prints("two files define `pay` differently");
}

#[test]
fn versions_and_the_stored_text_cover_every_file() {
    let folder = teams("include: [teams/billing.yaml, teams/risk.yaml]");
    let versions = |policy: &Policy| {
        let of_gates = policy.gates().iter().map(|gate| gate.version.clone());
        of_gates.chain([policy.settings().version.clone()]).collect::<Vec<_>>()
    };
    let first = load(&folder);
    assert_eq!(versions(&Policy::from_yaml(&first.whole_text()).unwrap()), versions(&first));
    let alone = Policy::load(folder.path().join("teams/billing.yaml")).unwrap();
    assert_eq!(versions(&alone)[0], versions(&first)[0]);

    let second = load(&folder.with("common.yaml", "version: 1\nconstants: {most: 5}"));
    let same = versions(&first).into_iter().zip(versions(&second)).map(|(a, b)| a == b);
    assert_eq!(same.collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn a_hook_keeps_the_included_files_that_last_loaded() {
    let folder = teams("include: teams/billing.yaml");
    let call = |id| before("claude", id, "pay", &json!({"n": 101, "to": "b"}));
    assert!(answer(&folder, &call("a")).to_string().contains("Over."));
    fs::remove_dir_all(folder.path().join("teams")).unwrap();
    assert!(answer(&folder, &call("b")).to_string().contains("Over."));
}

#[test]
fn each_pack_stands_alone_and_its_files_are_protected() {
    for pack in ["", "/files", "/secrets", "/git", "/tests"] {
        let main = format!("include: {{pack: coding-agent{pack}}}");
        let folder = teams(&main).with("gates.test.yaml", "cases: []");
        folder.run(&["lint", "gates.yaml"]).exits(0);
        folder.run(&["test", "gates.yaml", "--require-coverage"]).exits(0);
    }
    let folder = teams("include: [{pack: coding-agent}, teams/risk.yaml]");
    let mut call = before("claude", "a", "Bash", &json!({"command": "echo > common.yaml"}));
    call["cwd"] = json!(folder.path());
    assert!(answer(&folder, &call).to_string().contains("holds what gates your work"));
}

/// A new name would clash with a user's own, and a lost one break a rule that uses it.
#[test]
fn the_names_in_packs_are_those_that_were_promised() {
    let policy = Policy::from_yaml("{version: 1, include: {pack: coding-agent}}").unwrap();
    let root = policy.root();
    let sections = ["constants", "definitions", "lookups", "totals"].map(|key| root.field(key));
    let maps = sections.into_iter().chain(root.field("gates").items().map(|it| it.field("let")));
    let names = maps.flat_map(|map| map.fields().map(|(name, _)| name)).chain(policy.gate_names());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with("pack_")).collect();
    names.sort_unstable();
    names.dedup();
    let promised = fs::read_to_string(repository().join("tests/surface/packs.txt")).unwrap();
    assert_eq!(names, promised.lines().collect::<Vec<_>>());
}

#[test]
fn an_included_file_with_cases_of_its_own_is_left_to_them() {
    let team = "version: 1\ngates: [{name: cap, tools: pay, rules: [{require: args.sum < 9}]}]";
    let folder = Folder::new()
        .with("gates.yaml", "version: 1\ninclude: team.yaml")
        .with("gates.test.yaml", "cases: [{name: a, call: {tool: ship}, expect: {verdict: allow}}]")
        .with("team.yaml", team);
    let test = ["test", "gates.yaml", "--require-coverage", "--mutate"];
    folder.run(&test).exits(2).prints("not covered").prints("SURVIVED in cap");
    let ran = folder.with("team.test.yaml", "cases: []").run(&test).exits(0);
    ran.prints("0 mutants").prints("`team.yaml` is left to its own cases, which were not run");
}

#[test]
fn a_constant_is_set_only_to_a_value_of_its_kind() {
    for (value, kind) in [("", "nothing"), ("'250'", "text"), ("[1]", "a list"), ("$120", "text")] {
        let folder =
            teams(&format!("include: {{file: teams/billing.yaml, set: {{cap: {value}}}}}"));
        let mistake = format!("`cap` takes a number, and this is {kind}");
        pay(&folder, 150, "b").exits(1).complains(&mistake).complains("gates.yaml:2");
    }
}

#[test]
fn a_shared_constant_is_changed_only_where_that_is_plain() {
    let on_one_team = "include: [{file: teams/billing.yaml, set: {most: 5}}, teams/risk.yaml]";
    pay(&teams(on_one_team), 1, "b").exits(1).complains("`most` is shared");
    let for_all =
        "include: [teams/billing.yaml, teams/risk.yaml, {file: common.yaml, set: {most: 5}}]";
    assert_eq!(outcome(&teams(for_all), 7, "b"), json!(["reject", "risky"]));
    let alone = "include: {file: teams/risk.yaml, set: {most: 5}}";
    assert_eq!(outcome(&teams(alone), 7, "b"), json!(["reject", "risky"]));
}

#[test]
fn leaving_a_gate_out_makes_no_finding_of_its_lookup() {
    let team =
        "version: 1\nlookups: {open: {}}\ngates: [{name: g, tools: t, rules: [{require: open()}]}]";
    let folder = teams("include: {file: team.yaml, without: g}").with("team.yaml", team);
    folder.run(&["lint", "gates.yaml"]).exits(0);
}
