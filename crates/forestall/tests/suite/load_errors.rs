//! A policy with a mistake is refused, with the mistake's place and a way to mend it.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use forestall::{Diagnostic, Policy};

use crate::fixture::policy;

const GATE: &str = "version: 1\ngates:\n  - name: g\n    tools: [write]\n    rules:\n";

fn mistakes(text: &str) -> Vec<String> {
    let describe = |mistake: &Diagnostic| {
        let help = mistake.help().map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{}:{} {}{help}", mistake.line(), mistake.column(), mistake.message())
    };
    Policy::from_yaml(text).unwrap_err().diagnostics().iter().map(describe).collect()
}

/// The mistakes in a rule that starts on line 6, column 9.
fn rule_mistakes(rule: &str) -> Vec<String> {
    mistakes(&format!("{GATE}      - {rule}\n"))
}

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn a_mistake_is_shown_in_its_file() {
    let path = saved("misspelt.yaml", "version: 1\non_eror: reject\n");
    let shown = Policy::load(&path).unwrap_err().to_string();
    let place = format!("--> {}:2:1", path.display());
    for part in ["unknown key `on_eror`", &place, "2 | on_eror: reject", "| ^^^^^^^\n"] {
        assert!(shown.contains(part), "{shown}");
    }
    let shown = Policy::load("absent.yaml").unwrap_err().to_string();
    assert!(shown.starts_with("error: cannot read `absent.yaml`: "), "{shown}");
}

#[test]
fn near_misses_are_suggested() {
    for (rule, expected) in [
        ("requier: true", "6:9 unknown key `requier` (did you mean `require`?)"),
        ("require: arg.n > 0", "6:18 unknown name `arg` (did you mean `args`?)"),
        ("require: caled('x')", "6:18 unknown function `caled` (did you mean `called`?)"),
        (
            "require: tool.startWith('x')",
            "6:23 unknown function `startWith` (did you mean `startsWith`?)",
        ),
    ] {
        assert_eq!(rule_mistakes(rule), [expected]);
    }
}

#[test]
fn a_variable_that_is_never_supplied_is_refused() {
    let expected = "6:18 unknown name `principal` \
                    (an argument is written `args.principal`, and a string `'principal'`)";
    assert_eq!(rule_mistakes("require: principal.admin"), [expected]);
}

#[test]
fn the_place_is_exact_in_every_style_of_scalar() {
    for (rule, place) in [
        ("require: true &&\n          arg.n", "7:11"),
        ("require: >\n          true\n          && arg.n", "8:14"),
        ("require: |- # true && arg\n          true\n\n          && arg.n", "9:14"),
        (r#"require: "tool == \"é\" && arg.n""#, "6:36"),
        (r#"require: "tool == '\u00e9' && arg.n""#, "6:39"),
        (r#"require: "true\n&& arg.n""#, "6:28"),
        ("require: 'tool == ''x'' && arg.n'", "6:36"),
        ("require: true\n        message: >\n          An arg\n          is ${arg.n}.", "9:16"),
    ] {
        let expected = format!("{place} unknown name `arg` (did you mean `args`?)");
        assert_eq!(rule_mistakes(rule), [expected], "{rule}");
    }
}

#[test]
fn a_tag_is_refused_rather_than_dropped() {
    let expected = "6:18 YAML reads `!` here as a tag, and would drop it \
                    (put the whole value in double quotes)";
    for rule in ["! called('x')", "!called('x')", "!args.ok", "!!str true", "!(1 in [1])"] {
        assert_eq!(rule_mistakes(&format!("require: {rule}")), [expected], "{rule}");
    }
    let found = rule_mistakes("require: !called('x', {'id': 1})").concat();
    assert!(found.starts_with("6:") && found.contains("double quotes"), "{found}");
}

#[test]
fn top_level_mistakes_are_named() {
    for (body, expected) in [
        ("mode: enforec", "2:7 unknown value `enforec` (did you mean `enforce`?)"),
        ("mode: warn\nmode: off", "3:1 the key `mode` is repeated"),
        ("gates: 5", "2:8 expected a list, found `5`"),
        ("max_rejections: 0", "2:17 expected a whole number from 1, found `0`"),
        ("constants: {args: 1}", "2:13 the name `args` is already taken"),
        (
            "constants: {a-b: 1}",
            "2:13 `a-b` cannot be used as a name in expressions (use letters, digits and `_`, and none of CEL's reserved words)",
        ),
        ("lookups: {f: {params: [a, a]}}", "2:27 `a` cannot name this parameter"),
        ("gates: [{name: g, tools: t}]", "2:16 the gate has no `rules`"),
        (
            "gates: [{name: g, tools: t, mode: warn, enforce_percent: 50, rules: [{require: true}]}]",
            "2:35 a gate in `warn` mode only warns, but `enforce_percent` blocks calls: \
             remove `mode` to run the trial",
        ),
        ("gates: [{name: g, rules: [require: true]}]", "2:9 the gate names no tool"),
        ("definitions: {f: {expr: f()}}", "2:15 `f` depends on itself"),
        ("definitions: {f: {expr: g()}, g: {expr: f()}}", "2:31 `g` depends on itself"),
        ("---\nversion: 1", "3:1 the file holds more than one document"),
        ("constants: &a {b: *a}", "2:19 an alias cannot refer to a value that holds it"),
    ] {
        assert_eq!(mistakes(&format!("version: 1\n{body}\n")), [expected]);
    }
    let help = "(this release reads `version: 1`)";
    assert_eq!(mistakes("version: 2\nnew: 1"), [format!("1:10 unknown version `2` {help}")]);
    assert_eq!(mistakes("# soon"), [format!("1:1 `policy` is empty {help}")]);
}

#[test]
fn mistakes_in_expressions_are_reported_together_in_order() {
    let text = format!(
        "{GATE}      - require: called()
    let: {{a: a}}
  - {{name: g, tools: t, rules: [{{require: true, message: '${{tool'}}]}}"
    );
    let expected = [
        "6:18 `called` takes 1 to 3 arguments, not 0",
        "7:11 `a` depends on itself",
        "8:12 another gate is named `g`",
        "8:59 `${` is never closed",
    ];
    assert_eq!(mistakes(&text), expected);
}

#[test]
fn aliases_and_merges_share_parts_of_a_file() {
    let policy =
        policy("gates: [&a {name: a, tools: t, rules: [require: true]}, {<<: *a, name: b}]");
    assert!(policy.gate_names().eq(["a", "b"]));
}

#[test]
fn an_alias_bomb_is_refused() {
    let mut text = "version: 1\nconstants:\n  a0: &a0 [x]\n".to_owned();
    for level in 1..30 {
        let items = format!("*a{},", level - 1).repeat(9);
        writeln!(text, "  a{level}: &a{level} [{items}]").unwrap();
    }
    let found = mistakes(&text).concat();
    assert!(found.ends_with("aliases written out, the file passes the limit of 4 MiB"), "{found}");
}

#[test]
fn deep_nesting_is_refused() {
    for nest in ["[".repeat(100) + &"]".repeat(100), "[".repeat(100_000), "- ".repeat(100_000)] {
        let found = mistakes(&nest).concat();
        assert!(found.ends_with("the file passes the limit of 64 levels of nesting"), "{found}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let resave = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let broken = format!("{GATE}      - require: >\n          true\n          && arg.n\n");
    assert_eq!(mistakes(&resave(&broken)), mistakes(&broken));

    let clean = broken.replace("arg.", "args.");
    let resaved = Policy::load(saved("resaved.yaml", resave(&clean))).unwrap();
    assert_eq!(resaved.settings().version, Policy::from_yaml(&clean).unwrap().settings().version);
}

#[test]
fn every_policy_in_the_manual_loads() {
    let manual = include_str!("../../../../docs/policy.md");
    let blocks = manual.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let gates = blocks.map(|text| Policy::from_yaml(text).unwrap().gate_names().count());
    assert!(gates.sum::<usize>() > 0);
}

#[test]
fn a_policy_with_every_section_loads() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/airline.yaml");
    let policy = Policy::load(path).unwrap();
    assert!(policy.gate_names().eq(["cancellation_eligibility", "must_read_before_write"]));
}

#[test]
fn a_yaml_error_names_its_likely_cause() {
    let rows = [
        ("```yaml\nversion: 1\n```", "Markdown fence"),
        ("version:\u{a0}1\ngates: []", "no-break space"),
        ("version: 1\nerror_pattern: \"\\d\"", "a backslash must be doubled"),
        ("version: 1\nwrites: [a, b", "close each `[`"),
    ];
    for (text, cause) in rows {
        let error = forestall::Policy::from_yaml(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
