//! Whose fault it is that a rule could not be evaluated: the call's, the gate's, or neither's.
//!
//! Only a fault of the gate lets the call through by default. So wherever the agent could have
//! brought an error about, the gate is blamed only on evidence.

mod earlier;
mod lookups;
mod mistyped;
mod source;

use forestall_expr::{
    Expression, Failure, FailureKind, Fault, Kinds, Origin, Shape, Suspect, Symptom, Traced, Value,
    Wanted, Workspace, diagnose, near_miss,
};

pub(crate) use self::lookups::cause_in_lookup;
pub(super) use self::mistyped::{against_schema, in_comparison};
use self::source::{Path, Source, has_path, path_name};
use super::evaluation_error::EvaluationError;
use super::host::{DecisionHost, NO_CONVERSATION};
use crate::decision::Cause;
use crate::history::{NOT_KEPT, PastCall};
use crate::json::is_error_report;
use crate::tool_schema::shape_of;

const ALL_ARGUMENTS: &str = "the whole of the arguments";

/// The error for an `expression` that has failed. If the host then has needs, such as a tool's
/// schema, it is not final.
#[cold]
pub(super) fn blame<'a>(
    failure: &Failure,
    expression: &'a Expression,
    wanted: Wanted,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
) -> EvaluationError {
    if failure.kind() == FailureKind::Limit {
        return EvaluationError::too_large(failure.to_string());
    }
    let faults = diagnose(expression, &[], wanted, host, workspace);
    let mut errors: Vec<_> =
        faults.iter().map(|fault| CauseSearch { host, fault }.error()).collect();
    let lacks_input = errors.iter().any(|error| error.lacks_input);
    // A bug in one part of a rule must not excuse a bad argument in another.
    errors.sort_by_key(|error| std::cmp::Reverse(error.cause));
    let gravest = errors.into_iter().next();
    let gravest = gravest.unwrap_or_else(|| EvaluationError::outside(failure.to_string()));
    EvaluationError { lacks_input, ..gravest }
}

/// The search for the cause of one fault. Each step gives `None` where it finds only the gate.
struct CauseSearch<'i, 'a> {
    host: &'i mut DecisionHost<'a>,
    fault: &'i Fault<'a>,
}

/// The error if one operand is the one of the wrong kind, and how likely it is to be.
struct Explained {
    error: EvaluationError,
    /// It breaks its schema, or is no record at all.
    is_certain: bool,
    wants_number: bool,
}

impl<'a> CauseSearch<'_, 'a> {
    fn error(mut self) -> EvaluationError {
        if self.fault.failure.kind() == FailureKind::Limit {
            return EvaluationError::too_large(self.message());
        }
        let found = match &self.fault.symptom {
            Symptom::Absent(map, field) => self.absent(*map, field),
            Symptom::WrongKind(suspects) => self.wrong_kind(suspects),
            Symptom::Unusable(operands) => self.unusable(operands),
            Symptom::Unavailable(arguments) => Some(self.unavailable(arguments)),
            Symptom::Invalid => None,
        };
        found.unwrap_or_else(|| EvaluationError::of_gate(self.message()))
    }

    fn absent(&mut self, map: Traced<'a>, field: &'a str) -> Option<EvaluationError> {
        let with_field = |path: &Path<'a>| [path.as_slice(), &[Value::String(field)]].concat();
        let is_misspelt = || match map.value {
            Value::JsonMap(fields) => near_miss(field, fields.keys().map(String::as_str)).is_some(),
            _ => false,
        };
        match self.source(map) {
            Source::Argument(entry, path) => {
                let full = with_field(&path);
                let schema = match self.schema(entry) {
                    Ok(schema) => schema,
                    Err(error) => return Some(error),
                };
                let is_known = match schema.as_ref().and_then(|schema| schema.at(&path)) {
                    Some(shape) if shape.field(field).is_some() => true,
                    Some(shape) if shape.lists_its_fields() && entry.is_none() => false,
                    // Where other items or other calls have the field, this one is the odd one.
                    _ => {
                        has_path(&self.host.question.call.args, &full)
                            || entry.is_some() && earlier::has_argument(self.host, &full)
                    }
                };
                let problem = format!("{} is missing", path_name(&full, ALL_ARGUMENTS));
                is_known.then(|| self.bad_argument(entry, &problem, "Add it"))
            }
            Source::Result(entry, path) => {
                let full = with_field(&path);
                let is_known = !is_misspelt() || earlier::has_in_result(self.host, &full);
                is_known.then(|| self.bad_result(entry))
            }
            Source::WholeFact(lookup, arguments) if matches!(map.value, Value::JsonMap(fields) if is_error_report(fields)) =>
            {
                let is_absence = lookup.means_not_found(&map.value.quoted(1000));
                Some(if is_absence { self.no_record(arguments) } else { self.outside() })
            }
            Source::Context if !is_misspelt() => Some(self.outside().lacking_input()),
            _ => None,
        }
    }

    /// In `args.a <= args.b` either side may be wrong. One that breaks the schema is. Failing that,
    /// a number that came as text is far likelier than text that came as a number.
    fn wrong_kind(&mut self, suspects: &[Suspect<'a>]) -> Option<EvaluationError> {
        let explained = suspects.iter().filter_map(|&suspect| self.explain_suspect(suspect));
        let likeliest = explained.min_by_key(|it| (!it.is_certain, !it.wants_number))?;
        Some(likeliest.error)
    }

    fn explain_suspect(&mut self, suspect: Suspect<'a>) -> Option<Explained> {
        let Suspect { operand, wanted } = match suspect.operand.origin {
            // A loop over a map gives its keys, where the rule expected a list's items.
            Origin::Key(&map) if map.value.kind() == Kinds::MAP => {
                Suspect { operand: map, wanted: Kinds::LIST }
            }
            _ => suspect,
        };
        let own = operand.value.kind();
        let (error, is_certain) = match self.source(operand) {
            Source::Argument(entry, path) => {
                let schema = self.schema(entry).unwrap_or_default();
                let declared = schema.as_ref().and_then(|schema| schema.at(&path)?.kinds());
                let error =
                    self.argument_of_wrong_kind(entry, &path, operand.value, wanted, declared)?;
                (error, declared.is_some_and(|kinds| !kinds.overlaps(own)))
            }
            Source::Result(entry, _) => (self.bad_result(entry), false),
            Source::WholeFact(lookup, arguments) => match operand.value {
                Value::Null | Value::JsonList([]) => (self.no_record(arguments), true),
                // Many tools report a failure as prose, with no flag.
                Value::String(text) if lookup.means_not_found(text) => {
                    (self.no_record(arguments), true)
                }
                Value::String(text)
                    if wanted.overlaps(Kinds::MAP) || self.host.policy.is_error_text(text) =>
                {
                    (self.outside(), true)
                }
                _ => return None,
            },
            // Many hosts do not know when a message was written.
            Source::Conversation if own == Kinds::NULL => (self.outside().lacking_input(), true),
            Source::Session if own == Kinds::NULL => (self.outside(), true),
            _ => return None,
        };
        Some(Explained { error, is_certain, wants_number: wanted.overlaps(Kinds::NUMBER) })
    }

    fn argument_of_wrong_kind(
        &self,
        entry: Option<&PastCall>,
        path: &[Value<'a>],
        value: Value<'a>,
        wanted: Kinds,
        declared: Option<Kinds>,
    ) -> Option<EvaluationError> {
        let to_send = match declared {
            None => wanted,
            Some(declared) if declared.overlaps(wanted) => declared.and(wanted),
            // The value is as the schema says, and nothing that the schema allows would do.
            Some(declared) if declared.overlaps(value.kind()) => return None,
            Some(declared) => declared,
        };
        let mut error = self.bad_argument(entry, &problem(path, value), &remedy(value, to_send));
        if let (Value::Null, Some(Value::String(name))) = (value, path.last()) {
            error.null_argument = Some((*name).to_owned());
        }
        Some(error)
    }

    fn unusable(&mut self, operands: &[Traced<'a>]) -> Option<EvaluationError> {
        let mut sources = operands.iter().flat_map(|operand| operand.sources());
        sources.find_map(|traced| match self.source(traced) {
            Source::Argument(entry, path) => {
                let name = path_name(&path, ALL_ARGUMENTS);
                let failure = &self.fault.failure;
                // A mismatch between two operands quotes both, and the other may be private.
                let problem = if failure.kind() == FailureKind::Mismatch
                    && !matches!(traced.value, Value::String(_))
                {
                    format!("{name} is {}, which cannot be used", traced.value.describe())
                } else {
                    format!("{name} cannot be used: {}", failure.reason())
                };
                Some(self.bad_argument(entry, &problem, "Correct it"))
            }
            Source::Result(entry, _) => Some(self.bad_result(entry)),
            Source::Conversation => {
                let problem = "it needs a message that the conversation does not have";
                Some(self.bad_argument(None, problem, "Ask the user"))
            }
            Source::History => {
                let problem = "it needs an earlier call that this session does not have";
                Some(self.bad_argument(None, problem, "Take the steps that come before it"))
            }
            _ => None,
        })
    }

    /// No source can look a record up by `null` or by a map, so trying again would not help.
    fn unavailable(&mut self, arguments: &[Traced<'a>]) -> EvaluationError {
        let no_key = |it: &&Traced<'a>| [Kinds::NULL, Kinds::MAP].contains(&it.value.kind());
        let odd = arguments.iter().filter(no_key).find_map(|argument| {
            let Source::Argument(entry, path) = self.source(*argument) else { return None };
            let problem = problem(&path, argument.value);
            Some(self.bad_argument(entry, &problem, "Send the record's id in its place"))
        });
        odd.unwrap_or_else(|| self.outside()).lacking_input()
    }

    /// A record that the call does not name should have been there, so its source is blamed.
    fn no_record(&self, arguments: &[Traced<'a>]) -> EvaluationError {
        let mut named = Vec::new();
        for traced in arguments.iter().flat_map(|argument| argument.sources()) {
            if let Source::Argument(entry, path) = self.source(traced) {
                let name = path_name(&path, ALL_ARGUMENTS);
                named.push((entry, format!("{name} is `{}`", traced.value.quoted(60))));
            }
        }
        let Some(&(entry, _)) = named.iter().min_by_key(|(entry, _)| entry.is_some()) else {
            return self.outside();
        };
        let named: Vec<_> = named.into_iter().map(|(_, text)| text).collect();
        let problem = format!("{}, and there is no such record", named.join(" and "));
        self.bad_argument(entry, &problem, "Spell it exactly as the records do")
    }

    fn bad_argument(
        &self,
        entry: Option<&PastCall>,
        problem: &str,
        remedy: &str,
    ) -> EvaluationError {
        let advice = match entry {
            None => format!("{problem}. {remedy}, and try again."),
            Some(PastCall { tool, .. }) => format!(
                "an earlier call of `{tool}` cannot be read, since {problem}. \
                 No change to this call mends that, so hand over to a person."
            ),
        };
        EvaluationError::new(Cause::Call, self.message(), advice)
    }

    fn bad_result(&self, PastCall { tool, pending, .. }: &PastCall) -> EvaluationError {
        let advice = if *pending {
            format!("an earlier call of `{tool}` has no result yet. It may be tried again then.")
        } else {
            format!(
                "the result of an earlier call of `{tool}` cannot be read. Hand over to a person."
            )
        };
        EvaluationError::new(Cause::Outside, self.message(), advice)
    }

    /// A source's own words may be private, so the agent is told only what was being read.
    fn outside(&self) -> EvaluationError {
        let failure = &self.fault.failure;
        if failure.reason() == NO_CONVERSATION {
            let advice = format!("{NO_CONVERSATION}. Do not try again: hand over to a person.");
            return EvaluationError::new(Cause::Outside, self.message(), advice);
        }
        if self.host.question.session.why_history_is_unknown() == Some(failure.reason()) {
            return EvaluationError::outside(self.message());
        }
        if let Some(what) = failure.reason().strip_suffix(NOT_KEPT) {
            let advice = format!(
                "{what}is not on record. Make that call again. If that does not help, hand over to a person."
            );
            return EvaluationError::new(Cause::Outside, self.message(), advice);
        }
        let told = format!("`{}` is not available", failure.part().unwrap_or_default());
        EvaluationError::unavailable(self.message(), &told)
    }

    fn message(&self) -> String {
        self.fault.failure.to_string()
    }

    fn source(&self, traced: Traced<'a>) -> Source<'a> {
        Source::of(traced, self.host.policy, self.host.question.session)
    }

    /// The shape of the arguments of an earlier call, or of this one.
    fn schema(&mut self, entry: Option<&PastCall>) -> Result<Option<Shape>, EvaluationError> {
        let tool = entry.map_or(&self.host.question.call.tool, |entry| &entry.tool);
        let schema = self.host.schema(tool).map_err(|why| EvaluationError::outside(why.message))?;
        Ok(schema.map(shape_of))
    }
}

fn problem(path: &[Value<'_>], value: Value<'_>) -> String {
    format!("{} is {}", path_name(path, ALL_ARGUMENTS), value.describe())
}

fn remedy(value: Value<'_>, wanted: Kinds) -> String {
    // An amount that is sent as text may be compared with a fact's text, letter by letter.
    if value.kind() == Kinds::NUMBER && wanted == Kinds::STRING {
        return "If it is an id or a code, and not an amount, send a string in its place"
            .to_owned();
    }
    format!("Send {wanted} in its place")
}
