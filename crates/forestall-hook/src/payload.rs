//! An agent's payload, read a field at a time, so that one bad field does not hide the event.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Read};
use std::path::PathBuf;

use forestall_core::engine::EvaluationError;
use forestall_core::json::{json_mistake, mend_surrogates, parse_strictly};
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;
use serde_json::value::RawValue;

const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Default)]
pub(super) struct Payload {
    /// The fields up to the error, if there is one.
    fields: HashMap<String, Box<RawValue>>,
    error: Option<EvaluationError>,
    /// Whether reading stopped inside `tool_input`, which the model wrote.
    is_in_arguments: bool,
}

impl Payload {
    pub(super) fn read(mut input: impl Read) -> Self {
        let mut payload = Self::default();
        let mut bytes = Vec::new();
        let read = input.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
        let mended = mend_surrogates(&bytes);
        let mut parser = serde_json::Deserializer::from_slice(&mended);
        let parsed = parser.deserialize_map(&mut payload).and_then(|()| parser.end());
        payload.error = if bytes.len() > MAX_BYTES {
            // An agent may take a broken pipe for a failed hook, and let the call through.
            io::copy(&mut input, &mut io::sink()).ok();
            Some(EvaluationError::too_large("the payload passes the limit of 16 MiB"))
        } else if let Err(why) = &parsed
            && payload.is_in_arguments
            && !why.is_eof()
        {
            Some(in_arguments(why))
        } else {
            let message = read.and(parsed.map_err(io::Error::other)).err();
            message.map(|why| {
                EvaluationError::outside(format!("the payload is not a JSON object: {why}"))
            })
        };
        payload
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.fields.contains_key(key)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.fields.get(key)?.get()).ok()
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.get(key).filter(|text: &String| !text.is_empty())
    }

    /// A path among the arguments, if the call is to `tool`.
    pub(super) fn argument_of(&self, tool: &str, key: &str) -> Option<PathBuf> {
        self.text("tool_name").filter(|called| called == tool)?;
        Some(self.get::<Json>("tool_input")?.get(key)?.as_str()?.into())
    }

    /// A result that is nested too deeply is kept as its text.
    pub(super) fn result(&self, key: &str) -> Json {
        self.get(key).or_else(|| Some(self.fields.get(key)?.get().into())).unwrap_or_default()
    }

    pub(super) fn error(&self) -> Option<&EvaluationError> {
        self.error.as_ref()
    }

    /// The tool and its arguments.
    pub(super) fn call(&self) -> Result<(String, Json), EvaluationError> {
        self.error.clone().map_or(Ok(()), Err)?;
        let required = |key| {
            self.text(key)
                .ok_or_else(|| EvaluationError::outside(format!("the payload has no `{key}`")))
        };
        let tool = required("hook_event_name").and(required("tool_name"))?;
        let input = self.fields.get("tool_input").map_or("{}", |raw| raw.get());
        let args = parse_strictly(input.as_bytes()).map_err(|why| in_arguments(&why))?;
        Ok((tool, args))
    }
}

/// Whatever a model could bring about counts as a limit, which not even `on_error: allow` excuses.
fn in_arguments(why: &serde_json::Error) -> EvaluationError {
    EvaluationError::too_large(format!("`tool_input` cannot be read: {}", json_mistake(why)))
}

impl<'de> Visitor<'de> for &mut Payload {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            self.is_in_arguments = key == "tool_input";
            self.fields.insert(key, map.next_value()?);
            self.is_in_arguments = false;
        }
        Ok(())
    }
}
