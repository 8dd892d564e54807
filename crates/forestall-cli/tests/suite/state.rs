//! A state in JSON, YAML or TOML.

use crate::harness::Folder;

const POLICY: &str = "
version: 1
lookups:
  line: {params: [id], snapshot: 'state.lines[id]'}
gates:
  - name: in_contract
    tools: [resume]
    rules:
      - require: line(args.id).ends == '2026-12-31' && line(args.id).price == 0.1
        message: It has ended.
";

#[test]
fn each_format_gives_the_same_state() {
    for (name, state) in [
        ("db.json", r#"{"lines": {"A": {"ends": "2026-12-31", "price": 0.1}}}"#),
        ("db.yml", "lines:\n  A: {ends: 2026-12-31, price: 0.1}"),
        ("DB.TOML", "\u{feff}[lines.A]\r\nends = 2026-12-31\r\nprice = 0.1"),
    ] {
        let case = "{name: c, call: {tool: resume, args: {id: A}}, expect: {verdict: allow}}";
        let folder = Folder::new().with("gates.yaml", POLICY).with(name, state);
        let folder = folder.with("cases.yaml", format!("{{state: {name}, cases: [{case}]}}"));
        let call = r#"{"tool": "resume", "args": {"id": "A"}}"#;
        let checked =
            folder.pipe(&["check", "gates.yaml", "--state", name, "--json"], call).exits(0);
        assert_eq!(checked.json_lines()[0]["verdict"], "allow");
        folder.run(&["lint", "gates.yaml", "--state", name]).exits(0);
        folder.run(&["test", "gates.yaml", "cases.yaml"]).exits(0);
    }
}

#[test]
fn a_mistake_is_refused_with_its_place() {
    for (name, state, complaint) in [
        ("db.yaml", "a: 1\na: 2", "`db.yaml` is not valid YAML: the key `a` is repeated at line 2"),
        ("db.toml", "", "cannot read `db.toml`: the file is empty"),
        ("db.toml", "a = 1\na = 2", "`db.toml` is not valid TOML: duplicate key at line 2"),
    ] {
        let folder = Folder::new().with("gates.yaml", POLICY).with(name, state);
        folder.run(&["check", "gates.yaml", "--state", name]).exits(1).complains(complaint);
    }
}
