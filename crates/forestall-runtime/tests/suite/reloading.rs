//! A policy follows its files.

use std::fs;

use forestall_core::Policy;
use forestall_runtime::Watched;

#[test]
fn an_edit_that_lacks_its_tools_file_loads_when_the_file_appears() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("gates.yaml");
    fs::write(&file, "version: 1").unwrap();
    let load = {
        let file = file.clone();
        move || Ok(Policy::load(&file).map(|policy| (policy.gates().len(), policy.files()))?)
    };
    let gates = Watched::new(0, vec![file.clone()], load);

    fs::write(
        &file,
        "{version: 1, tools: tools.json, gates: [{name: g, tools: pay, schema: true}]}",
    )
    .unwrap();
    assert_eq!(*gates.get(), 0);
    let tools = r#"[{"name": "pay", "inputSchema": {"type": "object"}}]"#;
    fs::write(folder.path().join("tools.json"), tools).unwrap();
    assert_eq!(*gates.get(), 1);
}

#[test]
fn an_edit_of_an_included_file_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let (file, team) = (folder.path().join("gates.yaml"), folder.path().join("team.yaml"));
    fs::write(&file, "{version: 1, include: team.yaml}").unwrap();
    fs::write(&team, "version: 1").unwrap();
    let files = Policy::load(&file).unwrap().files();
    let load = move || Ok(Policy::load(&file).map(|it| (it.gates().len(), it.files()))?);
    let gates = Watched::new(0, files, load);

    let gate = "{name: g, tools: pay, rules: [{require: args.ok}]}";
    fs::write(&team, format!("{{version: 1, gates: [{gate}]}}")).unwrap();
    assert_eq!(*gates.get(), 1);
}
