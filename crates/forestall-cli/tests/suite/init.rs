//! `init`, `schema` and `completions`.

use std::fs;

use forestall_core::document::Document;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, repository};

fn tool(name: &str, required: &[&str]) -> Json {
    let properties: Json = required.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "inputSchema": schema})
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// Tools from their signatures, such as `get(id, page?) read(paths[])`.
pub(crate) fn tools(signatures: &str) -> Json {
    let one = |(name, arguments): (&str, &str)| {
        let arguments = || arguments.split(", ").filter(|it| !it.is_empty());
        let required = arguments().filter(|it| !it.ends_with('?'));
        let required: Vec<_> = required.map(|it| it.trim_end_matches("[]")).collect();
        let mut tool = tool(name.trim(), &required);
        for argument in arguments() {
            let kind = if argument.ends_with("[]") { "array" } else { "string" };
            let name = argument.trim_end_matches(['?', '[', ']']);
            tool["inputSchema"]["properties"][name] = json!({"type": kind});
        }
        tool
    };
    signatures.split(')').filter_map(|signature| signature.split_once('(')).map(one).collect()
}

/// A recording of `calls`, each a tool with its arguments and the text of its result.
pub(crate) fn conversation(calls: &Json) -> Json {
    let exchange = |(number, call): (usize, &Json)| {
        let id = number.to_string();
        let function = json!({"name": call[0], "arguments": call[1].to_string()});
        [
            json!({"role": "assistant", "tool_calls": [{"id": id, "function": function}]}),
            json!({"role": "tool", "tool_call_id": id, "content": call[2]}),
        ]
    };
    let messages: Json = calls.as_array().unwrap().iter().enumerate().flat_map(exchange).collect();
    json!({"messages": messages})
}

/// A draft that has linted clean and passed its own tests.
pub(crate) struct Drafted {
    pub(crate) folder: Folder,
    pub(crate) policy: String,
}

impl Drafted {
    #[track_caller]
    pub(crate) fn from(tools: impl AsRef<[u8]>, flags: &[&str]) -> Self {
        let folder = Folder::new().with("given.json", tools);
        let init = [&["init", "given.json"], flags].concat();
        folder.run(&init).exits(0).prints("forestall test gates.yaml");
        folder.run(&["lint", "gates.yaml"]).exits(0);
        folder.run(&["test", "gates.yaml"]).exits(0);
        Self { policy: read(&folder, "gates.yaml"), folder }
    }

    /// The writes that have a read-before-write gate.
    pub(crate) fn gates(&self) -> Vec<&str> {
        self.policy.lines().filter_map(|it| it.strip_prefix("  - name: read_before_")).collect()
    }

    /// Those whose gate is commented out.
    pub(crate) fn unsure_gates(&self) -> Vec<&str> {
        self.policy.lines().filter_map(|it| it.strip_prefix("  # - name: read_before_")).collect()
    }

    /// What the gates, once enforced, say to the [`conversation`] of `calls`.
    pub(crate) fn objections(&self, calls: &Json) -> Vec<String> {
        let enforced = read(&self.folder, "gates.yaml").replace("\nmode: warn", "");
        fs::write(self.folder.path().join("enforced.yaml"), enforced).unwrap();
        let replay = ["replay", "enforced.yaml", "-", "--json"];
        let lines =
            self.folder.pipe(&replay, conversation(calls).to_string()).exits(0).json_lines();
        lines.iter().filter_map(|line| Some(line["message"].as_str()?.to_owned())).collect()
    }
}

#[track_caller]
fn draft(tools: impl AsRef<[u8]>) -> String {
    Drafted::from(tools, &[]).policy
}

#[test]
fn drafts_for_the_examples_tools_are_sound() {
    let of =
        |name| draft(fs::read(repository().join(format!("examples/{name}/tools.json"))).unwrap());
    assert!(of("airline").contains("called('get_reservation_details', {'reservation_id':"));
    assert!(of("retail").contains("mode: warn"));
    assert!(of("cookbook").contains("schema: true"));
}

#[test]
fn a_write_is_paired_with_the_read_of_its_own_record() {
    let names = ["getOrder", "getUser", "cancelOrder", "createOrder", "saveUser", "deletePet"];
    let policy =
        draft(names.map(|name| tool(name, &["id"])).into_iter().collect::<Json>().to_string());
    let gates: Vec<_> = policy.lines().filter_map(|line| line.strip_prefix("  - name: ")).collect();
    assert_eq!(gates, ["valid_arguments", "read_before_cancel_order", "read_before_save_user"]);
    assert!(policy.contains("called('getOrder', {'id': args.id})"), "{policy}");
    assert!(policy.contains("get_user(args.id) != null"), "{policy}");
    assert!(policy.contains("\n  # get_order:\n"), "{policy}");
    assert!(policy.contains("  - deletePet  # judged by its name"), "{policy}");
}

#[test]
fn a_servers_hint_outweighs_the_name() {
    let mut tools = json!([tool("get_token", &[]), tool("weather", &[])]);
    tools[0]["annotations"] = json!({"readOnlyHint": false});
    tools[1]["annotations"] = json!({"readOnlyHint": true});
    let policy = draft(tools.to_string());
    assert!(policy.contains("writes:\n  - get_token\n\n") && !policy.contains("by its name"));
}

#[test]
fn names_and_descriptions_stay_text() {
    let id = "it's \"}${x}\\\n\u{85}: #id";
    let mut tools = json!([
        tool("docs.get-page", &[id]),
        tool("docs.save-page", &[id]),
        tool("null", &[]),
        tool("a|b*\nmode: off", &[]),
        {"name": "broken", "inputSchema": {"type": 5}},
    ]);
    tools[0]["description"] = json!("One\rmode: off\u{2028}mode: off\n\u{1b}[31m");
    let policy = draft(tools.to_string());
    assert!(policy.contains("name: read_before_docs_save_page"), "{policy}");
    assert!(policy.contains("- broken"), "{policy}");
    assert!(!policy.contains("\nmode: off") && !policy.contains(['\r', '\u{1b}', '\u{2028}']));
}

#[test]
fn cases_whose_arguments_cannot_be_made_up_are_commented_out() {
    let mut tools = json!([tool("get_order", &["id"]), tool("cancel_order", &["id"])]);
    tools[1]["inputSchema"]["properties"]["id"]["pattern"] = json!("^#W");
    assert!(draft(tools.to_string()).contains("read_before_cancel_order"));
}

#[test]
fn nothing_is_overwritten_without_force() {
    let tools = format!("\u{feff}{}\r\n", json!([tool("ping", &[])]));
    let folder = Folder::new().with("tools.json", &tools).with("gates.yaml", "mine");
    folder
        .run(&["init", "tools.json"])
        .exits(1)
        .complains("overwrite `gates.yaml`: pass `--force`");
    assert_eq!(read(&folder, "gates.yaml"), "mine");
    assert!(!folder.path().join("gates.test.yaml").exists());

    folder.run(&["init", "tools.json", "--force"]).exits(0);
    assert!(read(&folder, "gates.yaml").starts_with("# yaml-language-server: $schema=policy."));
    assert_eq!(read(&folder, "tools.json"), tools);
}

#[test]
fn a_source_that_gives_no_tools_is_explained() {
    let folder = Folder::new().with("none.json", "[]").with("cut.json", "[{");
    let folder = folder.with("bad.json", r#"[{"name": "pay", "inputSchema": false}]"#);
    folder.run(&["init", "bad.json"]).exits(1).complains("to gate: `pay` has a schema that no");
    folder.run(&["init"]).exits(1).complains("--example");
    folder
        .run(&["init", "none.json"])
        .exits(1)
        .complains("in `none.json`, the list of tools is empty");
    folder.run(&["init", "cut.json"]).exits(1).complains("`cut.json` is not valid JSON");
    folder.run(&["init", "--example", "airlin"]).exits(1).complains("airline");
    folder
        .run(&["init", "--", "./absent"])
        .exits(1)
        .complains("cannot start the server `./absent`");
    let no_server = ["init", "--", env!("CARGO_BIN_EXE_forestall"), "--version"];
    folder.run(&no_server).exits(1).complains("tools: the server has stopped");
    assert!(!folder.path().join("gates.yaml").exists());
}

#[test]
fn every_example_stands_alone_and_fits_the_schema() {
    for example in ["airline", "coding-agent", "cookbook", "pipeline", "retail"] {
        let folder = Folder::new();
        folder.run(&["init", "--example", example]).exits(0).prints("forestall lint");
        let schema = serde_json::from_str(&read(&folder, "policy.schema.json")).unwrap();
        let validator = jsonschema::validator_for(&schema).unwrap();
        assert!(!validator.is_valid(&json!({"version": 1, "gate": []})));
        for entry in fs::read_dir(folder.path()).unwrap() {
            let (path, name) = entry.map(|entry| (entry.path(), entry.file_name())).unwrap();
            let name = name.to_str().unwrap();
            if let Some(policy) = name.strip_suffix(".test.yaml") {
                folder.run(&["test", &format!("{policy}.yaml")]).exits(0);
            } else if path.is_file() && read(&folder, name).starts_with("# yaml-language-server") {
                folder.run(&["lint", name]).exits(0);
                validator.validate(Document::read(&path).unwrap().root().json).unwrap();
            }
        }
    }
}

#[test]
fn an_example_leaves_the_projects_readme_alone() {
    let folder = Folder::new().with("README.md", "Mine");
    let arguments = ["init", "--example", "coding-agent"];
    folder.run(&arguments).exits(0).prints("forestall hook gates.yaml --install claude");
    folder.run(&[&arguments[..], &["--force"]].concat()).exits(0);
    assert_eq!(read(&folder, "README.md"), "Mine");
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(repository().join("docs/policy.schema.json")).unwrap();
    let printed = Folder::new().run(&["schema"]).exits(0).stdout;
    assert!(printed == committed, "run `cargo run -- schema > docs/policy.schema.json`");
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        Folder::new().run(&["completions", shell]).exits(0).prints("max-message-bytes");
    }
}

#[test]
fn a_drafted_fact_fits_the_output_schema() {
    for (field, value) in [("content", "value: {content: example}"), ("result", "value: example")] {
        let mut tools = json!([tool("read_file", &["path"]), tool("write_file", &["path"])]);
        tools[0]["outputSchema"] = tool("", &[field])["inputSchema"].take();
        let folder = Folder::new().with("given.json", tools.to_string());
        folder.run(&["init", "given.json"]).exits(0);
        assert!(read(&folder, "gates.test.yaml").contains(value), "{value}");
        folder.run(&["test", "gates.yaml"]).exits(0);
    }
}
