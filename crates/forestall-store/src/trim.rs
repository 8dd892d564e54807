//! Cutting stored JSON down to the fields that rules read, without building the rest.

use std::collections::BTreeMap;

use forestall_expr::Fields;
use serde_json::value::RawValue;

/// Shorter JSON costs less to keep than to cut.
const SMALL_BYTES: usize = 256;

/// `None` where the text stays as it is.
pub(super) fn trimmed(json: &str, wanted: &Fields) -> Option<String> {
    let Fields::Only(wanted) = wanted else { return None };
    if json.len() < SMALL_BYTES {
        return None;
    }
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    // The other names then show whether the rule has misspelt one.
    let lacks_one = wanted.keys().any(|name| !fields.contains_key(name));
    let mut kept = BTreeMap::new();
    for (name, value) in fields {
        let value = match wanted.get(&name).map(|inner| trimmed(value.get(), inner)) {
            Some(Some(shorter)) => RawValue::from_string(shorter).ok()?,
            Some(None) => value.to_owned(),
            None if lacks_one => RawValue::NULL.to_owned(),
            None => continue,
        };
        kept.insert(name, value);
    }
    serde_json::to_string(&kept).ok()
}
