//! A tool, as its name, hints and schema describe it.

use forestall_core::tool_definitions::ToolDefinition;
use forestall_core::tool_schema::Validator;
use forestall_expr::Value;
use serde_json::Value as Json;

use super::quoting::is_plain_name;
use super::wording::{ToolName, is_operation};

/// How many references and alternatives are followed to an argument's type.
const MAX_HOPS: usize = 8;

#[derive(Debug)]
pub(super) struct Tool<'t> {
    pub(super) definition: &'t ToolDefinition,
    pub(super) name: &'t str,
    pub(super) wording: ToolName,
    pub(super) arguments: Vec<Argument<'t>>,
    validator: Validator,
}

#[derive(Debug)]
pub(super) struct Argument<'t> {
    pub(super) name: &'t str,
    pub(super) kind: Kind,
    pub(super) is_required: bool,
    /// Its `enum` or `const`.
    choices: Option<&'t Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    List,
    Other,
}

/// Why a tool is left out of the draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ToolFault {
    #[error("a schema that no object of arguments fits")]
    NoObjectFits,
    #[error("two definitions that differ on whether it writes")]
    Redefined,
    #[error("a name that reads as a glob or a list")]
    UnusualName,
}

impl<'t> Tool<'t> {
    /// `all` are the definitions that the server gives.
    pub(super) fn new(
        definition: &'t ToolDefinition,
        all: &[ToolDefinition],
    ) -> Result<Self, ToolFault> {
        let ToolDefinition { name, input, read_only, .. } = definition;
        if !takes_an_object(input) {
            return Err(ToolFault::NoObjectFits);
        }
        if all.iter().any(|other| other.name == *name && other.read_only != *read_only) {
            return Err(ToolFault::Redefined);
        }
        if !is_plain_name(name) {
            return Err(ToolFault::UnusualName);
        }
        // Drafts differ on whether `properties` count beside a `$ref`.
        let named = definition.arguments().filter(|_| input.get("$ref").is_none());
        let arguments = named.map(|(name, schema)| {
            let schema = resolved(schema, input);
            Argument {
                name,
                kind: Kind::of(schema),
                is_required: definition.required().any(|required| required == name),
                choices: schema.get("enum").or_else(|| schema.get("const")),
            }
        });
        let mut arguments: Vec<_> = arguments.collect();
        // Some servers sort `properties` by name, but `required` keeps its author's order.
        arguments.sort_by_key(|it| definition.required().position(|name| name == it.name));
        let validator = Validator::new(input);
        Ok(Self { definition, name, wording: ToolName::new(name), arguments, validator })
    }

    pub(super) fn reads(&self) -> bool {
        !self.has_wrong_hint() && self.definition.read_only.unwrap_or_else(|| self.wording.reads())
    }

    /// Such a hint is not believed, since a lookup would call the tool.
    pub(super) fn has_wrong_hint(&self) -> bool {
        self.definition.read_only == Some(true) && self.wording.plainly_writes
    }

    pub(super) fn accepts(&self, args: &Json) -> bool {
        self.validator.accepts(args) && is_readable(args)
    }

    pub(super) fn required(&self) -> impl Iterator<Item = &Argument<'t>> {
        self.arguments.iter().filter(|argument| argument.is_required)
    }

    /// Where the argument stands among the others.
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.arguments.iter().position(|argument| argument.name == name)
    }

    pub(super) fn is_deprecated(&self) -> bool {
        let description = self.definition.description.as_ref();
        description.is_some_and(|text| text.to_lowercase().contains("deprecated"))
    }
}

impl Argument<'_> {
    /// Whether it says what to do, and not which record to do it to.
    pub(super) fn is_choice(&self) -> bool {
        self.choices.is_some() || is_operation(self.name)
    }

    pub(super) fn may_name_a_record(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Number) && !self.is_choice()
    }

    /// Whether two tools take the same values for it. The `method` of a read has nothing to do
    /// with the `method` of a write.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.kind == other.kind && self.choices == other.choices && !is_operation(self.name)
    }
}

impl Kind {
    fn of(schema: &Json) -> Self {
        match types(schema).find(|name| *name != "null") {
            Some("string") => Self::Text,
            Some("integer" | "number") => Self::Number,
            Some("array") => Self::List,
            _ => Self::Other,
        }
    }
}

/// A gate cannot read a number with too many digits.
fn is_readable(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().all(is_readable),
        Json::Object(fields) => fields.values().all(is_readable),
        scalar => Value::from_json(scalar).is_ok(),
    }
}

fn types(schema: &Json) -> impl Iterator<Item = &str> {
    let given = schema.get("type");
    let listed = given.and_then(Json::as_array).into_iter().flatten();
    given.into_iter().chain(listed).filter_map(Json::as_str)
}

fn takes_an_object(schema: &Json) -> bool {
    *schema != false && (schema.get("type").is_none() || types(schema).any(|it| it == "object"))
}

/// The schema that `schema` refers to, or its first alternative.
pub(super) fn inner<'s>(schema: &'s Json, root: &'s Json) -> Option<&'s Json> {
    let reference = schema.get("$ref").and_then(Json::as_str);
    let referred = reference.and_then(|target| root.pointer(target.strip_prefix('#')?));
    referred
        .or_else(|| ["/anyOf/0", "/oneOf/0", "/allOf/0"].iter().find_map(|at| schema.pointer(at)))
}

fn resolved<'s>(schema: &'s Json, root: &'s Json) -> &'s Json {
    let hops = std::iter::successors(Some(schema), |schema| inner(schema, root));
    hops.take(MAX_HOPS).find(|schema| types(schema).next().is_some()).unwrap_or(schema)
}
