//! The table of scenarios that every interface runs, through the library's public API.

use std::path::Path;

use forestall::{Call, Decision, Facts, LoadError, Policy, Session, Timestamp};
use forestall_core::document::Document;
use serde_json::{Value as Json, json};

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// The library has no store, no transport, no framework and no way to lose its session.
fn is_carried(scenario: &Json) -> bool {
    let records = scenario["records"].as_object().into_iter().flat_map(serde_json::Map::values);
    let answers = items(&scenario["calls"]).map(|call| &call["answer"]);
    ["given", "model", "env"].iter().all(|key| scenario[key].is_null())
        && items(&scenario["calls"]).all(|call| call["after"].is_null())
        && records.chain(answers).all(|answer| answer["mcp"].is_null() && answer["http"].is_null())
}

fn load(scenario: &Json) -> Result<Policy, LoadError> {
    let folder = tempfile::tempdir().unwrap();
    let gate = json!({"name": "g", "tools": "pay", "rules": [{"require": scenario["require"]}]});
    let mut order = json!({"params": ["id"], "not_found": "not found"});
    for (key, value) in scenario["lookup"].as_object().into_iter().flatten() {
        order[key] = value.clone();
    }
    let gates = scenario["policy"].as_str().map_or(format!("gates: [{gate}]\n"), str::to_owned);
    let mut text = format!("{gates}version: 1\nmax_rejections: 99\nlookups: {{order: {order}}}\n");
    if !scenario["schema"].is_null() {
        let tools = json!([{"name": "pay", "inputSchema": scenario["schema"]}]);
        std::fs::write(folder.path().join("tools.json"), tools.to_string()).unwrap();
        text.push_str("tools: tools.json\n");
    }
    let file = folder.path().join("gates.yaml");
    std::fs::write(&file, text).unwrap();
    Policy::load(file)
}

fn result(answer: &Json) -> Result<Json, String> {
    match answer.as_object().and_then(|fields| fields.iter().next()) {
        Some((kind, value)) if kind == "value" || kind == "text" => Ok(value.clone()),
        Some((_, why)) => Err(why.as_str().unwrap_or("no answer in time").to_owned()),
        None => Ok(json!("Done.")),
    }
}

fn outcome(decision: &Decision) -> String {
    let cause = decision.errors.first().map(|error| format!(" {}", error.cause.as_str()));
    format!("{}{}", decision.verdict, cause.unwrap_or_default())
}

fn run(scenario: &Json) {
    let name = &scenario["name"];
    let policy = match (load(scenario), scenario["refused"].as_str()) {
        (Ok(policy), None) => policy,
        (Err(error), Some(words)) => return assert!(error.to_string().contains(words), "{error}"),
        (loaded, _) => panic!("{name}: {:?}", loaded.err()),
    };
    let facts = Facts::new().function("order", |id| {
        let record = id[0].as_str().and_then(|id| scenario["records"].get(id));
        record.map_or(Ok(Json::Null), result)
    });
    let mut session = Session::new("s");
    for step in items(&scenario["calls"]) {
        let tool = step["tool"].as_str().unwrap_or("pay");
        let call = Call::new(tool, step["args"].clone(), Timestamp::now());
        let decision = session.decide(&policy, &call, &facts);
        session.record(&decision, result(&step["answer"]));
        assert_eq!(outcome(&decision), step["expect"], "{name}: {decision:?}");
        let says = step["says"].as_str().unwrap_or_default();
        assert!(decision.message.unwrap_or_default().contains(says), "{name}: {step}");
    }
}

#[test]
fn the_library_agrees_with_every_other_interface() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/scenarios/table.yaml");
    let table = Document::read(&path).unwrap();
    let carried: Vec<_> = items(table.root().json).filter(|row| is_carried(row)).collect();
    assert!(carried.len() > 25, "only {} scenarios were run", carried.len());
    carried.into_iter().for_each(run);
}
