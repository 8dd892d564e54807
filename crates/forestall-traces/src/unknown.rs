//! Whether an item of an unknown kind may be a tool call. Passing over a call would report a clean
//! run that was never judged.

use serde_json::Value as Json;

const NAME_KEYS: [&str; 5] = ["name", "tool", "toolname", "callid", "toolcallid"];
const ARGUMENT_KEYS: [&str; 6] =
    ["arguments", "args", "input", "toolinput", "parameters", "params"];
const CALL_ENDINGS: [&str; 6] =
    ["call", "calls", "callchunk", "tooluse", "invocation", "invocations"];

pub(crate) fn may_be_call(kind: &str, item: &Json) -> bool {
    names_call(&letters(kind)) || holds_call(item)
}

fn holds_call(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(holds_call),
        Json::Object(fields) => {
            let is_set =
                |value: &Json| !value.is_null() && value.as_array().is_none_or(|it| !it.is_empty());
            let set = fields.iter().filter(|(_, value)| is_set(value));
            let keys: Vec<_> = set.map(|(key, _)| letters(key)).collect();
            let has = |wanted: &[&str]| keys.iter().any(|key| wanted.contains(&key.as_str()));
            has(&NAME_KEYS) && has(&ARGUMENT_KEYS)
                || keys.iter().any(|key| names_call(key))
                || fields.values().any(holds_call)
        }
        _ => false,
    }
}

fn names_call(letters: &str) -> bool {
    CALL_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// The same for `tool_use`, `toolUse` and `tool-use`.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()).collect()
}
