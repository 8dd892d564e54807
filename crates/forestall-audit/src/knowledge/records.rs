//! Finding the records in a tool's result.

use forestall_core::Policy;
use forestall_core::facts::{FactKey, Fetched};
use forestall_core::json::unquoted_text;
use forestall_core::policy::Lookup;
use forestall_core::record::ToolResult;
use forestall_traces::RecordedCall;
use serde_json::Value as Json;

pub(super) fn shown_by(
    policy: &Policy,
    call: &RecordedCall,
    ToolResult { value: result, ok }: &ToolResult,
    is_write: bool,
) -> Vec<(FactKey, Fetched)> {
    let mut shown = Vec::new();
    for lookup in policy.lookups() {
        let fact = |key: FactKey, given| {
            let fact = lookup.fact_from(&key, given, policy.settings());
            (key, fact)
        };
        if lookup.tool.as_ref() == Some(&call.tool) {
            // One tool may read several kinds of record, so what was asked for is the key.
            let key = lookup
                .key_in_arguments(&call.args)
                .or_else(|| lookup.key_in_record(result, &call.args));
            let error = || unquoted_text(result);
            let read =
                key.map(|key| fact(key, if *ok { Ok(result.clone()) } else { Err(error()) }));
            // Any failure but `not_found` says nothing about the record.
            shown.extend(read.filter(|(_, fact)| *ok || fact.is_ok()));
        } else if *ok && lookup.returned_by.matches(&call.tool) && !(is_write && result.is_string())
        {
            let records = records_in(lookup, &call.args, result).into_iter();
            shown.extend(records.map(|(key, record)| fact(key, Ok(record.clone()))));
        }
    }
    shown
}

/// The result itself, or else the records in it.
fn records_in<'r>(lookup: &Lookup, args: &Json, result: &'r Json) -> Vec<(FactKey, &'r Json)> {
    let asked = lookup.key_in_arguments(args);
    let inner = nearest_records(lookup, args, result);
    // A fact may be a list, such as a customer's orders, and `select` expects any wrapper.
    let is_whole = result.is_array() || lookup.has_select() || inner.is_empty();
    match (lookup.key_in_record(result, args), asked) {
        (Some(key), _) => vec![(key, result)],
        (None, Some(key)) if is_whole && inner.iter().all(|(own, _)| *own == key) => {
            vec![(key, result)]
        }
        _ => inner,
    }
}

/// Deeper objects with the same fields are references, such as an order's items.
fn nearest_records<'r>(lookup: &Lookup, args: &Json, result: &'r Json) -> Vec<(FactKey, &'r Json)> {
    let parts = |json: &'r Json| {
        json.as_array()
            .into_iter()
            .flatten()
            .chain(json.as_object().into_iter().flat_map(|it| it.values()))
    };
    let mut level: Vec<_> = parts(result).collect();
    loop {
        let keyed =
            level.iter().filter_map(|json| Some((lookup.key_in_record(json, args)?, *json)));
        let records: Vec<_> = keyed.collect();
        if !records.is_empty() || level.is_empty() {
            return records;
        }
        level = level.into_iter().flat_map(parts).collect();
    }
}
