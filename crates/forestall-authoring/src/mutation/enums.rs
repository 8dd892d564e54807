//! The sets of strings that a policy and its tools know, such as the cabins of a flight.

use forestall_core::Policy;
use serde_json::Value as Json;

use super::sites::Site;

/// The schemas' sets come first, since a list in the policy is often only a part of one.
pub(super) struct Enums(Vec<Vec<String>>);

impl Enums {
    pub(super) fn of(policy: &Policy, sites: &[Site<'_>]) -> Self {
        let root = policy.root();
        let tools = policy.tools().into_iter().flat_map(|tools| &tools.0);
        let schemas = tools.flat_map(|tool| std::iter::once(&tool.input).chain(&tool.output));
        let shapes = root.field("lookups").fields().map(|(_, lookup)| lookup.field("shape").json);
        let mut sets = Vec::new();
        schemas.chain(shapes).for_each(|schema| collect_enums(schema, &mut sets));
        sets.extend(root.field("constants").fields().map(|(_, constant)| strings(constant.json)));
        sets.extend(sites.iter().filter_map(Site::syntax).flat_map(|code| code.string_lists()));
        Self(sets)
    }

    /// The next value of the first set that has `value`. One is enough: a case that needs `value`
    /// notices any other.
    pub(super) fn other_than(&self, value: &str) -> Option<String> {
        self.0.iter().find_map(|set| {
            let (before, after) = set.split_at(set.iter().position(|it| it == value)?);
            after.iter().chain(before).find(|other| *other != value).cloned()
        })
    }
}

fn collect_enums(schema: &Json, sets: &mut Vec<Vec<String>>) {
    sets.extend(schema.get("enum").map(strings));
    match schema {
        Json::Array(items) => items.iter().for_each(|item| collect_enums(item, sets)),
        Json::Object(fields) => fields.values().for_each(|field| collect_enums(field, sets)),
        _ => {}
    }
}

fn strings(list: &Json) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned).collect()
}
