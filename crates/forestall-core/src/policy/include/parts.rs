//! What the files of a policy bring, key by key, and how the keys of several become one.

use std::collections::HashMap;
use std::sync::Arc;

use forestall_expr::did_you_mean;
use serde_json::Value as Json;

use super::Files;
use crate::diagnostic::Diagnostic;
use crate::document::{Document, Node, Place};

/// Maps whose keys are names in expressions.
const SECTIONS: [&str; 4] = ["constants", "definitions", "lookups", "totals"];
/// Each file adds its items.
const LISTS: [&str; 6] = ["tools", "writes", "redact", "keep_results", "source", "waived"];
/// These hold for the gates that their file has or includes.
const GATE_DEFAULTS: [&str; 3] = ["mode", "on_error", "on_limit"];
/// Like `redact`, this only keeps data out of the store, so any one file may set it.
const RESULT_CONDITION: &str = "keep_result_if";

pub(super) struct Parts {
    main: Arc<Document>,
    names: Vec<Binding>,
    gates: Vec<Node>,
    items: Vec<(&'static str, Node)>,
    result_condition: Option<Node>,
}

/// A name in expressions, and what it stands for.
struct Binding {
    section: &'static str,
    name: String,
    /// The number of the file that defines it.
    file: usize,
    definition: Node,
    /// For a constant, each `set` and `add` with the number of its file.
    changes: Vec<(usize, Node)>,
    /// What those have made of it.
    changed: Option<Node>,
}

impl Parts {
    pub(super) fn new(main: &Arc<Document>) -> Self {
        Self {
            main: Arc::clone(main),
            names: Vec::new(),
            gates: Vec::new(),
            items: Vec::new(),
            result_condition: None,
        }
    }

    pub(super) fn gate_count(&self) -> usize {
        self.gates.len()
    }

    /// Adds a file's own keys. The gates from `first_gate` on are those that it includes.
    pub(super) fn add(
        &mut self,
        file: &Arc<Document>,
        number: usize,
        first_gate: usize,
    ) -> Result<(), Diagnostic> {
        let root = file.root();
        for (key, place) in root.fields().filter(|(_, place)| !place.json.is_null()) {
            let known = |keys: &[&'static str]| keys.iter().copied().find(|known| *known == key);
            if let Some(section) = known(&SECTIONS) {
                self.names.extend(place.fields().map(|(name, definition)| Binding {
                    section,
                    name: name.to_owned(),
                    file: number,
                    definition: Node::of(definition, file),
                    changes: Vec::new(),
                    changed: None,
                }));
            } else if let Some(list) = known(&LISTS) {
                self.items.extend(place.items().map(|item| (list, Node::of(item, file))));
            } else if key == "gates" {
                self.gates.extend(place.items().map(|gate| Node::of(gate, file)));
            } else if key == RESULT_CONDITION {
                self.add_result_condition(&Node::of(place, file))?;
            } else if key != "include" && !GATE_DEFAULTS.contains(&key) {
                self.check_setting(key, place)?;
            }
        }
        if !Arc::ptr_eq(file, &self.main) {
            self.hand_down_defaults(file, first_gate);
        }
        Ok(())
    }

    fn add_result_condition(&mut self, condition: &Node) -> Result<(), Diagnostic> {
        let first = self.result_condition.get_or_insert_with(|| condition.clone()).place();
        let second = condition.place();
        if first.json == second.json {
            return Ok(());
        }
        let mistake = second.key_error(format!("a policy has only one `{RESULT_CONDITION}`"));
        Err(mistake.with_related(first.key_error("the other is here")))
    }

    /// No included file may change, unnoticed, how the gates of the others decide.
    fn check_setting(&self, key: &str, place: Place<'_>) -> Result<(), Diagnostic> {
        let main = self.main.root().field(key);
        if main.json == place.json {
            return Ok(());
        }
        let name = &self.main.source.name;
        let mistake = place
            .key_error(format!("`{key}` holds for the whole policy"))
            .with_help(format!("give it the same value in `{name}`, or remove it here"));
        if main.json.is_null() {
            return Err(mistake);
        }
        Err(mistake.with_related(main.key_error("it has another value here")))
    }

    fn hand_down_defaults(&mut self, file: &Arc<Document>, first_gate: usize) {
        for key in GATE_DEFAULTS {
            let default = file.root().field(key);
            for gate in self.gates.iter_mut().skip(first_gate).filter(|_| !default.json.is_null()) {
                let has = |key| !gate.place().field(key).json.is_null();
                let is_trial = key == "mode" && default.json == "warn" && has("enforce_percent");
                if !has(key) && !is_trial {
                    gate.insert(key, Node::of(default, file));
                }
            }
        }
    }

    /// Applies an entry's `without` and `mode` to the gates that it has brought.
    pub(super) fn change_gates(
        &mut self,
        entry: Place<'_>,
        file: &Arc<Document>,
        first_gate: usize,
    ) -> Result<(), Diagnostic> {
        let mut gates = self.gates.split_off(first_gate);
        for unwanted in entry.field("without").items() {
            let name = text(unwanted);
            let Some(at) = gates.iter().position(|gate| name_of(gate) == name) else {
                let help = did_you_mean(name, gates.iter().map(name_of));
                return Err(unwanted.error(format!("it has no gate `{name}`")).with_help(help));
            };
            gates.remove(at);
        }
        let mode = entry.field("mode");
        for gate in gates.iter_mut().filter(|_| !mode.json.is_null()) {
            if gate.place().field("mode").json != "off" {
                gate.insert("mode", Node::of(mode, file));
                gate.remove("enforce_percent");
            }
        }
        self.gates.append(&mut gates);
        Ok(())
    }

    /// Applies an entry's `set` and `add` to the constants of the files that it includes.
    pub(super) fn change_constants(
        &mut self,
        entry: Place<'_>,
        file: &Arc<Document>,
        number: usize,
        included: &Files,
    ) -> Result<(), Diagnostic> {
        for (name, value) in entry.field("set").fields() {
            let constant = self.constant(name, value, included)?;
            // A file may overrule those that it includes, but not one beside it.
            if let Some((_, other)) = constant.changes.iter().find(|(by, _)| !included.contains(by))
            {
                let mistake = value.key_error(format!("`{name}` is changed in two places"));
                return Err(mistake.with_related(other.place().key_error("the other is here")));
            }
            check_kind(name, constant.value().place(), value)?;
            constant.changed = Some(if constant.value().place().json.is_array() {
                with_items(Node::list_at(value, file), value, file)
            } else {
                Node::of(value, file)
            });
            constant.changes.push((number, Node::of(value, file)));
        }
        for (name, items) in entry.field("add").fields() {
            let constant = self.constant(name, items, included)?;
            if !constant.value().place().json.is_array() {
                let mistake = items.key_error(format!("`{name}` is not a list"));
                return Err(mistake.with_help("replace it under `set`".to_owned()));
            }
            // They come first, so that a message that names the first names the user's own.
            let mut list = with_items(Node::list_at(items, file), items, file);
            constant.value().items().for_each(|item| list.push(item));
            constant.changed = Some(list);
            constant.changes.push((number, Node::of(items, file)));
        }
        Ok(())
    }

    /// The number of the file that defines a constant.
    pub(super) fn file_of(&self, name: &str) -> Option<usize> {
        self.names.iter().find(|it| it.section == "constants" && it.name == name).map(|it| it.file)
    }

    fn constant(
        &mut self,
        name: &str,
        place: Place<'_>,
        among: &Files,
    ) -> Result<&mut Binding, Diagnostic> {
        let is_offered = |it: &Binding| it.section == "constants" && among.contains(&it.file);
        let offered = self.names.iter().filter(|it| is_offered(it)).map(|it| it.name.as_str());
        let help = did_you_mean(name, offered);
        let found = self.names.iter_mut().find(|it| is_offered(it) && it.name == name);
        found.ok_or_else(|| place.key_error(format!("it has no constant `{name}`")).with_help(help))
    }

    pub(super) fn into_document(self) -> Result<Document, Diagnostic> {
        let Self { main, names, gates, items, result_condition } = self;
        check_names(&names, &gates)?;
        let mut root = Node::of(main.root(), &main);
        root.remove("include");
        for section in SECTIONS {
            let mut map = Node::map_at(main.root().field(section), &main);
            for name in names.iter().filter(|name| name.section == section) {
                map.insert(&name.name, name.value().clone());
            }
            root.insert(section, map);
        }
        for key in LISTS {
            let mut list = Node::list_at(main.root().field(key), &main);
            for (_, item) in items.iter().filter(|(own, _)| *own == key) {
                list.push(item.clone());
            }
            root.insert(key, list);
        }
        let mut list = Node::list_at(main.root().field("gates"), &main);
        for gate in gates {
            list.push(gate);
        }
        root.insert("gates", list);
        if let Some(condition) = result_condition {
            root.insert(RESULT_CONDITION, condition);
        }
        Ok(root.into_document())
    }
}

impl Binding {
    fn value(&self) -> &Node {
        self.changed.as_ref().unwrap_or(&self.definition)
    }
}

/// A name has one meaning in all files. A gate's `let` may not hide one either.
fn check_names(names: &[Binding], gates: &[Node]) -> Result<(), Diagnostic> {
    let clash = |name: &str, first: &Binding, second: Place<'_>| {
        let mistake = second.key_error(format!("the name `{name}` is defined twice"));
        mistake.with_related(first.definition.place().key_error("the other is here"))
    };
    let mut defined = HashMap::new();
    for second in names {
        let Some(first) = defined.insert(second.name.as_str(), second) else { continue };
        let is_override = first.section == "constants" && second.section == "constants";
        let help = "rename one. To change an included constant, put it under the entry's `set`";
        let mistake = clash(&second.name, first, second.definition.place());
        return Err(mistake.with_help(is_override.then(|| help.to_owned())));
    }
    let mut lets = gates.iter().flat_map(|gate| gate.place().field("let").fields());
    let hiding = lets.find_map(|(name, place)| Some(clash(name, defined.get(name)?, place)));
    hiding.map_or(Ok(()), Err)
}

/// A rule that meets a value of another kind cannot be evaluated, and would let calls through.
fn check_kind(name: &str, old: Place<'_>, new: Place<'_>) -> Result<(), Diagnostic> {
    let kind = |place: Place<'_>| match place.json {
        Json::Null => "nothing",
        Json::Bool(_) => "a bool",
        Json::Number(_) => "a number",
        Json::String(_) => "text",
        Json::Array(_) => "a list",
        Json::Object(_) => "a map",
    };
    let is_one_item = old.json.is_array() && !new.json.is_null();
    if old.json.is_null() || is_one_item || kind(old) == kind(new) {
        return Ok(());
    }
    let mistake = new.error(format!("`{name}` takes {}, and this is {}", kind(old), kind(new)));
    Err(mistake.with_related(old.key_error("it is defined here")))
}

fn with_items(mut list: Node, items: Place<'_>, file: &Arc<Document>) -> Node {
    for item in items.items() {
        list.push(Node::of(item, file));
    }
    list
}

fn name_of(gate: &Node) -> &str {
    text(gate.place().field("name"))
}

fn text(place: Place<'_>) -> &str {
    place.json.as_str().unwrap_or_default()
}
