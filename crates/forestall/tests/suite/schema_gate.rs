//! The schema gate.

use forestall::{Facts, LoadError, Policy, Session};
use serde_json::{Value as Json, json};

use crate::fixture::{call, decide, summary};

pub(crate) const POLICY: &str =
    "version: 1\ntools: tools.json\ngates: [{name: g, tools: '*', schema: true}]";

fn schema() -> Json {
    let properties = json!({"count": {"type": "integer"}, "note": {"type": "string"}});
    json!({"type": "object", "properties": properties, "required": ["count"]})
}

pub(crate) fn tools(schema: &Json) -> Json {
    json!([{"name": "write", "inputSchema": schema}])
}

fn namespace(name: &str, schema: &Json) -> Json {
    let function = json!({"type": "function", "name": "write", "parameters": schema});
    json!({"type": "namespace", "name": name, "description": "", "tools": [function]})
}

pub(crate) fn load(policy: &str, tools: &Json) -> Result<Policy, LoadError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tools.json"), tools.to_string()).unwrap();
    std::fs::write(folder.path().join("gates.yaml"), policy).unwrap();
    Policy::load(folder.path().join("gates.yaml"))
}

#[test]
fn text_in_place_of_a_number_is_rejected_in_every_format_of_definitions() {
    for tools in [
        tools(&schema()),
        json!({"result": {"tools": tools(&schema())}}),
        json!({"tools": [{"name": "write", "input_schema": schema()}]}),
        json!([{"type": "function", "function": {"name": "write", "parameters": schema()}}]),
        json!([namespace("crm", &schema()), {"type": "tool_search"}]),
        json!({"tools": [{"googleSearch": {}}, {"functionDeclarations": [{"name": "write", "parameters": schema()}]}]}),
        json!({"function_declarations": [{"name": "write", "parametersJsonSchema": schema()}]}),
        json!({"toolConfig": {"tools": [{"toolSpec": {"name": "write", "inputSchema": {"json": schema()}}}, {"cachePoint": {"type": "default"}}]}}),
    ] {
        assert_eq!(
            summary(&decide(&load(POLICY, &tools).unwrap(), json!({"count": "3"}))),
            "reject by g: The arguments do not fit write(count: integer, note?: string): \
             args.count: \"3\" is not of type \"integer\". Correct them and try again."
        );
    }
}

#[test]
fn arguments_that_fit_are_allowed() {
    let policy = load(POLICY, &tools(&schema())).unwrap();
    for args in [json!({"count": 3}), json!({"count": 3.0, "note": "x"})] {
        assert_eq!(summary(&decide(&policy, args)), "allow");
    }
}

#[test]
fn a_missing_argument_is_named() {
    let said = summary(&decide(&load(POLICY, &tools(&schema())).unwrap(), json!({})));
    assert!(said.contains("args: \"count\" is a required property"), "{said}");
}

#[test]
fn an_unknown_tool_is_rejected_with_the_near_miss() {
    let policy = load(POLICY, &tools(&schema())).unwrap();
    let decision = policy.decide(&call("writ", json!({})), &Session::default(), &Facts::new());
    assert_eq!(summary(&decision), "reject by g: There is no tool writ. Did you mean write?");
}

#[test]
fn a_schema_gate_does_not_load_without_sound_definitions() {
    let sound = tools(&schema());
    for (policy, tools, expected) in [
        (POLICY.replace("tools: tools.json", ""), &sound, "needs the policy's `tools` file"),
        (POLICY.replace("tools.json", "absent.json"), &sound, "cannot read `"),
        (POLICY.replace("true", "true, rules: [{require: 'false'}]"), &sound, "has no `rules`"),
        (POLICY.to_owned(), &json!([{}]), "tool 1 has no `name`"),
        (POLICY.to_owned(), &json!([{"toolSpec": {}}]), "tool 1 has no `name`"),
    ] {
        let said = load(&policy, tools).unwrap_err().to_string();
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_name_that_two_namespaces_share_takes_the_arguments_of_either() {
    let other = json!({"$ref": "#/$defs/A", "$defs": {"A": {"required": ["id"]}}});
    let policy = load(POLICY, &json!([namespace("a", &schema()), namespace("b", &other)])).unwrap();
    let fits = |args| decide(&policy, args).verdict.proceeds();
    assert_eq!([json!({"count": 1}), json!({"id": 1}), json!({})].map(fits), [true, true, false]);
}

#[test]
fn a_tool_in_a_namespace_of_codex_has_the_name_that_its_hook_is_given() {
    let policy = load(POLICY, &json!([namespace("mcp__shop__", &schema())])).unwrap();
    let call = call("mcp__shop__write", json!({"count": 1}));
    assert_eq!(summary(&policy.decide(&call, &Session::default(), &Facts::new())), "allow");
}

#[test]
fn the_version_is_of_the_schemas_as_written() {
    let nullable = json!({"properties": {"a": {"type": "string", "nullable": true}}});
    let tools = json!([{"name": "read", "inputSchema": nullable}, {"name": "bare"}, namespace("crm", &schema())]);
    // As the first release gave it.
    assert_eq!(
        load(POLICY, &tools).unwrap().gates()[0].version,
        "f76e6364d4996cbce12043b32ac6a080"
    );
}
