//! Finding what a `$ref` means, within the schema that has it. Nothing is ever fetched.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

/// Where a subschema stands.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    pub(super) root: &'s Json,
    /// The nearest schema around it that has an `$id` or definitions of its own.
    resource: &'s Json,
}

impl<'s> Scope<'s> {
    pub(super) fn of(root: &'s Json) -> Self {
        Self { root, resource: root }
    }

    pub(super) fn entering(self, schema: &'s Json) -> Self {
        let is_resource = id(schema).is_some_and(|id| !id.starts_with('#'))
            || ["$defs", "definitions"].iter().any(|key| schema.get(key).is_some());
        if is_resource { Self { resource: schema, ..self } } else { self }
    }

    /// The schema that a reference names, and where that stands.
    pub(super) fn resolve(self, reference: &str) -> Option<(&'s Json, Self)> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let within = |resource: &'s Json| {
            let target = if fragment.is_empty() || fragment.starts_with('/') {
                resource.pointer(&fragment)
            } else {
                find(resource, |schema| has_anchor(schema, &fragment))
            };
            Some((target?, Self { resource, ..self }))
        };
        if !address.is_empty() {
            let ending = format!("/{}", address.trim_start_matches(['.', '/']));
            let is_named = |id: &str| id == address || id.ends_with(&ending);
            return within(find(self.root, |schema| id(schema).is_some_and(is_named))?);
        }
        // A model's schema is often pasted into a tool's whole, with no `$id` to say so.
        let mut bases = [self.root, self.resource];
        if id(self.resource).is_some() {
            bases.reverse();
        }
        bases.into_iter().find_map(within)
    }
}

fn id(schema: &Json) -> Option<&str> {
    let id = schema.get("$id").or_else(|| schema.get("id"))?.as_str()?;
    Some(id.trim_end_matches('#'))
}

fn has_anchor(schema: &Json, name: &str) -> bool {
    ["$anchor", "$dynamicAnchor"].iter().any(|key| schema.get(key).is_some_and(|it| it == name))
        || id(schema).and_then(|id| id.strip_prefix('#')) == Some(name)
}

fn find(root: &Json, is_wanted: impl Fn(&Json) -> bool) -> Option<&Json> {
    let mut unread = vec![root];
    while let Some(json) = unread.pop() {
        if is_wanted(json) {
            return Some(json);
        }
        unread.extend(json.as_object().into_iter().flat_map(serde_json::Map::values));
        unread.extend(json.as_array().into_iter().flatten());
    }
    None
}
