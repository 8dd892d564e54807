//! Arguments of the wrong type that no failure points to.

use forestall_expr::{
    Expression, Kinds, Shape, Suspect, Symptom, UnlikeKinds, Value, Wanted, Workspace, diagnose,
};
use serde_json::Value as Json;

use super::source::{Path, Source};
use super::{problem, remedy};
use crate::decision::Cause;
use crate::engine::evaluation_error::EvaluationError;
use crate::engine::host::DecisionHost;
use crate::tool_schema::shape_of;

/// For a `condition` that has compared values of unlike kinds. `args.force != true` holds for
/// `"true"`, which the tool may well read as `true`.
#[cold]
pub(in crate::engine) fn in_comparison<'a>(
    condition: &'a Expression,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
) -> Option<EvaluationError> {
    workspace.unlike_kinds = UnlikeKinds::Refused;
    let faults = diagnose(condition, &[], Wanted::Condition, host, workspace);
    workspace.unlike_kinds = UnlikeKinds::NotSeen;
    for fault in &faults {
        let Symptom::WrongKind(suspects) = &fault.symptom else { continue };
        for &Suspect { operand, wanted } in suspects {
            let source = Source::of(operand, host.policy, host.question.session);
            let Source::Argument(None, path) = source else { continue };
            let schema = schema_of_call(host);
            let to_send = match schema.as_ref().and_then(|schema| schema.at(&path)?.kinds()) {
                Some(declared) if !declared.overlaps(operand.value.kind()) => declared,
                None if wanted == Kinds::BOOL && reads_as_bool(operand.value) => wanted,
                _ => continue,
            };
            return Some(error(fault.failure.to_string(), &path, operand.value, to_send));
        }
    }
    None
}

/// For a gate in Python or Rust that has raised, and so cannot show what it was reading.
#[cold]
pub(in crate::engine) fn against_schema(
    why: &str,
    host: &mut DecisionHost<'_>,
) -> Option<EvaluationError> {
    let schema = schema_of_call(host)?;
    let Misfit { path, value, declared } = misfit(&host.question.call.args, &schema)?;
    Some(error(why.to_owned(), &path, value, declared))
}

fn schema_of_call(host: &mut DecisionHost<'_>) -> Option<Shape> {
    host.schema(&host.question.call.tool).ok()?.map(shape_of)
}

/// A value of a kind that its schema does not allow.
struct Misfit<'j> {
    path: Path<'j>,
    value: Value<'j>,
    declared: Kinds,
}

/// The first in `json`.
fn misfit<'j>(json: &'j Json, shape: &Shape) -> Option<Misfit<'j>> {
    let value = Value::from_json(json).ok()?;
    if let Some(declared) = shape.kinds().filter(|kinds| !kinds.overlaps(value.kind())) {
        return Some(Misfit { path: Vec::new(), value, declared });
    }
    let fields = json.as_object().into_iter().flatten();
    let items = (0..).zip(json.as_array().into_iter().flatten());
    let mut parts = fields
        .map(|(name, field)| (Value::String(name), field))
        .chain(items.map(|(index, item)| (Value::Int(index), item)));
    parts.find_map(|(key, part)| {
        let mut found = misfit(part, shape.at(&[key])?)?;
        found.path.insert(0, key);
        Some(found)
    })
}

/// Whether a lenient parser, such as Pydantic's, takes it for `true` or `false`.
fn reads_as_bool(value: Value<'_>) -> bool {
    const WORDS: [&str; 12] =
        ["true", "false", "t", "f", "yes", "no", "y", "n", "on", "off", "1", "0"];
    let text = value.quoted(10);
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text.trim_matches('"')))
}

fn error(message: String, path: &[Value<'_>], value: Value<'_>, to_send: Kinds) -> EvaluationError {
    let advice = format!("{}. {}, and try again.", problem(path, value), remedy(value, to_send));
    EvaluationError::new(Cause::Call, message, advice)
}
