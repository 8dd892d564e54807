//! A span in OTLP JSON, whichever convention its attributes follow.

use std::collections::BTreeMap;

use forestall_expr::shorten;
use serde_json::Value as Json;

use super::{Nanoseconds, Span, Work, genai, openinference};
use crate::benchmark::identifier;
use crate::error::FormatError;
use crate::fields::{first_of, id_of, list_field, text_field};

const CONVERSATION_KEYS: [&str; 3] =
    ["gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id"];
/// What marks a tool's span in conventions that are not read.
const FOREIGN_TOOL_KEYS: [&str; 3] = ["ai.toolCall.name", "tool.name", "tool_name"];

/// What a span says, with its values as plain JSON.
pub(super) struct Attributes<'j> {
    pub(super) values: BTreeMap<&'j str, Json>,
    /// Each by its name.
    pub(super) events: Vec<(&'j str, Json)>,
    /// Why it failed, if it did.
    pub(super) error: Option<String>,
    pub(super) name: &'j str,
}

impl<'j> Attributes<'j> {
    fn of(span: &'j Json) -> Self {
        let event = |event: &'j Json| {
            (
                text_field(event, "name").unwrap_or_default(),
                pairs(list_field(event, "attributes")).collect(),
            )
        };
        let mut attributes = Self {
            values: pairs(list_field(span, "attributes")).collect(),
            events: list_field(span, "events").iter().map(event).collect(),
            error: None,
            name: text_field(span, "name").unwrap_or_default(),
        };
        let status = span.get("status").unwrap_or(&Json::Null);
        let code = id_of(status, &["code"]);
        if code == "2" || code.ends_with("ERROR") || attributes.get(&["error.type"]).is_some() {
            let described = text_field(status, "message").filter(|it| !it.is_empty());
            let raised = attributes.text(&["exception.message"]);
            let why = raised.or(described).or(attributes.text(&["error.type"]));
            attributes.error = Some(why.unwrap_or_default().to_owned());
        }
        attributes
    }

    /// The first of these that the span has, or else one of its events.
    pub(super) fn get(&self, keys: &[&str]) -> Option<&Json> {
        let own = keys.iter().find_map(|key| self.values.get(*key).filter(|it| !it.is_null()));
        own.or_else(|| self.events.iter().find_map(|(_, event)| first_of(event, keys)))
    }

    pub(super) fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    pub(super) fn id(&self, keys: &[&str]) -> String {
        self.get(keys).and_then(identifier).unwrap_or_default()
    }
}

pub(super) fn read(span: &Json) -> Result<Span, FormatError> {
    let trace = id_of(span, &["traceId", "trace_id"]);
    if trace.is_empty() {
        return Err(FormatError::IncompleteSpan("traceId"));
    }
    let start = time(span, ["startTimeUnixNano", "start_time_unix_nano"])?;
    let start = start.ok_or(FormatError::IncompleteSpan("startTimeUnixNano"))?;
    let attributes = Attributes::of(span);
    Ok(Span {
        trace,
        id: id_of(span, &["spanId", "span_id"]),
        parent: id_of(span, &["parentSpanId", "parent_span_id"]),
        conversation: attributes.id(&CONVERSATION_KEYS),
        start,
        end: time(span, ["endTimeUnixNano", "end_time_unix_nano"])?.unwrap_or(start),
        work: work(&attributes)?,
    })
}

/// A span may follow both conventions, and have its content in only one.
fn work(attributes: &Attributes<'_>) -> Result<Work, FormatError> {
    let first = genai::read(attributes)?;
    let second = match &first {
        Some(work) if work.has_content() => None,
        _ => openinference::read(attributes)?,
    };
    match (first, second) {
        (Some(work), Some(other)) if !other.has_content() && !matches!(work, Work::Other) => {
            Ok(work)
        }
        (_, Some(work)) | (Some(work), None) => Ok(work),
        (None, None)
            if attributes.get(&FOREIGN_TOOL_KEYS).is_some()
                || attributes.text(&["traceloop.span.kind"]) == Some("tool") =>
        {
            Err(FormatError::ForeignToolSpan(shorten(attributes.name, 40).into_owned()))
        }
        (None, None) => Ok(Work::Unknown("span of another convention".to_owned())),
    }
}

/// A tool such as `jq` may have rewritten the digits as a float.
fn time(span: &Json, keys: [&'static str; 2]) -> Result<Option<Nanoseconds>, FormatError> {
    let Some(written) = first_of(span, &keys) else { return Ok(None) };
    let digits = identifier(written).unwrap_or_default();
    let rounded = || format!("{:.0}", digits.parse::<f64>().ok()?).parse().ok();
    digits
        .parse()
        .ok()
        .or_else(rounded)
        .map(Some)
        .ok_or_else(|| FormatError::time(keys[0], written))
}

fn pairs(list: &[Json]) -> impl Iterator<Item = (&str, Json)> {
    list.iter().filter_map(|pair| Some((text_field(pair, "key")?, plain(pair.get("value")?))))
}

/// An `AnyValue`, which has one key that names its type.
fn plain(value: &Json) -> Json {
    let mut fields = value.as_object().into_iter().flatten();
    let Some((kind, inner)) = fields.find(|(_, inner)| !inner.is_null()) else { return Json::Null };
    match (kind.as_str(), inner) {
        ("intValue" | "int_value", Json::String(digits)) => {
            digits.parse().map_or_else(|_| inner.clone(), Json::Number)
        }
        ("arrayValue" | "array_value", _) => {
            list_field(inner, "values").iter().map(plain).collect()
        }
        ("kvlistValue" | "kvlist_value", _) => pairs(list_field(inner, "values")).collect(),
        _ => inner.clone(),
    }
}
