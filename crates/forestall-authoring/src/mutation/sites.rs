//! The values of a policy that are mutated.

use forestall_core::document::Place;
use forestall_core::json::unquoted_text;
use forestall_expr::Syntax;

pub(super) struct Site<'p> {
    pub(super) place: Place<'p>,
    /// What a report and a mark call it.
    pub(super) owner: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A `when` or a `require`, which can be dropped whole.
    Condition,
    Expression,
    /// A constant, a part of one, or a total's window.
    Data,
}

impl Site<'_> {
    /// `None` for data.
    pub(super) fn syntax(&self) -> Option<Syntax> {
        let code = (self.kind != Kind::Data).then(|| unquoted_text(self.place.json))?;
        Syntax::parse(&code).ok()
    }
}

pub(super) fn of(policy: Place<'_>) -> Vec<Site<'_>> {
    let mut sites = Vec::new();
    let mut add = |place, owner: &str, kind| {
        sites.push(Site { place, owner: owner.to_owned(), kind });
    };
    for (name, constant) in policy.field("constants").fields() {
        for (path, part) in with_parts(name.to_owned(), constant) {
            add(part, &path, Kind::Data);
        }
    }
    for (name, definition) in policy.field("definitions").fields() {
        add(definition.field("expr"), name, Kind::Expression);
    }
    for (name, total) in policy.field("totals").fields() {
        add(total.field("key"), name, Kind::Expression);
        add(total.field("amount"), name, Kind::Expression);
        add(total.field("window"), name, Kind::Data);
    }
    for gate in policy.field("gates").items() {
        let name = unquoted_text(gate.field("name").json);
        add(gate.field("when"), &name, Kind::Condition);
        for (own_name, body) in gate.field("let").fields() {
            add(body, &format!("{name}.{own_name}"), Kind::Expression);
        }
        for rule in gate.field("rules").items() {
            add(rule.field("when"), &name, Kind::Condition);
            add(rule.field("require"), &name, Kind::Condition);
        }
    }
    sites.retain(|site| !site.place.json.is_null());
    sites
}

/// A value and those within it, each with the keys that lead to it. The plain items of a list are
/// left out: a case that notices the loss of one would notice any other value there.
fn with_parts(path: String, value: Place<'_>) -> Vec<(String, Place<'_>)> {
    let fields = value.fields().map(|(key, field)| (format!("{path}.{key}"), field));
    let items = value.items().filter(|item| item.json.is_array() || item.json.is_object());
    let items = items.filter(|_| value.json.is_array()).map(|item| (path.clone(), item));
    let mut all: Vec<_> = fields.chain(items).flat_map(|(path, it)| with_parts(path, it)).collect();
    all.push((path, value));
    all
}
