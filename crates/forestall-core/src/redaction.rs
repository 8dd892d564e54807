//! Keeping the fields that `redact:` names out of the store.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::Decision;
use crate::record::ToolEntry;

/// What stands in the store in place of a redacted value.
pub const REDACTED: &str = "[redacted]";
/// Messages cut long values short, so a secret is recognised by this much of its start.
const RECOGNISED_BYTES: usize = 8;
/// Shorter secrets are left in a result's text, where they could be part of an id that a rule reads.
const DISTINCTIVE_BYTES: usize = 6;
/// Bounds the search for secrets in text. With more of them, the text is dropped whole.
const MAX_SECRETS: usize = 256;

/// The names of the fields that were redacted, at any depth of `json`.
pub fn marked_fields(json: &Json) -> BTreeSet<String> {
    let fields = || json.as_object().into_iter().flatten();
    let own = fields().filter(|(_, value)| *value == REDACTED).map(|(name, _)| name.clone());
    let inner = fields().map(|(_, value)| value).chain(json.as_array().into_iter().flatten());
    own.chain(inner.flat_map(marked_fields)).collect()
}

/// Removes fields, and remembers their values in order to remove those from text.
pub struct Redaction<'p> {
    fields: &'p [String],
    secrets: Vec<String>,
}

impl<'p> Redaction<'p> {
    pub fn new(fields: &'p [String]) -> Self {
        Self { fields, secrets: Vec::new() }
    }

    pub fn strip(&mut self, json: &mut Json) {
        match json {
            _ if self.fields.is_empty() => {}
            Json::Array(items) => items.iter_mut().for_each(|item| self.strip(item)),
            Json::Object(fields) => {
                for (name, value) in fields {
                    if self.fields.contains(name) {
                        self.remember(&std::mem::replace(value, REDACTED.into()));
                    } else {
                        self.strip(value);
                    }
                }
            }
            _ => {}
        }
    }

    fn remember(&mut self, secret: &Json) {
        match secret {
            Json::String(text) if !text.is_empty() => self.secrets.push(text.clone()),
            Json::Number(number) => self.secrets.push(number.to_string()),
            Json::Array(items) => items.iter().for_each(|item| self.remember(item)),
            Json::Object(fields) => fields.values().for_each(|value| self.remember(value)),
            _ => {}
        }
    }

    /// Removes secrets from a message, even those that it has cut short.
    fn scrub(&self, text: &mut String) {
        self.replace(text, RECOGNISED_BYTES);
    }

    /// Replaces each secret of which `enough` bytes, or all, are there. It takes a single pass, so
    /// that a short secret is never found again within the mark.
    fn replace(&self, text: &mut String, enough: usize) {
        if self.secrets.len() > MAX_SECRETS {
            return REDACTED.clone_into(text);
        }
        let mut clean = String::with_capacity(text.len());
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let found = self.secrets.iter().filter_map(|secret| {
                let shared = rest.bytes().zip(secret.bytes()).take_while(|(a, b)| a == b).count();
                (shared >= enough.min(secret.len())).then(|| rest.floor_char_boundary(shared))
            });
            let length = found.max();
            let taken;
            (taken, rest) = rest.split_at(length.unwrap_or(first.len_utf8()));
            clean.push_str(if length.is_some() { REDACTED } else { taken });
        }
        *text = clean;
    }

    pub fn entry(&mut self, entry: &mut ToolEntry) {
        if self.fields.is_empty() {
            return;
        }
        let facts = entry
            .trace
            .facts
            .iter_mut()
            .flat_map(|fact| fact.args.iter_mut().chain([&mut fact.value]));
        facts.chain([&mut entry.args, &mut entry.context]).for_each(|json| self.strip(json));
        for fact in &mut entry.trace.facts {
            fact.error.iter_mut().for_each(|text| self.scrub(text));
            for argument in &mut fact.args {
                let text = argument.as_str().map_or_else(|| argument.to_string(), str::to_owned);
                if self.secrets.contains(&text) {
                    *argument = REDACTED.into();
                }
            }
        }
        for gate in &mut entry.trace.gates {
            gate.message.iter_mut().for_each(|text| self.scrub(text));
            for part in &mut gate.parts {
                // What a rule computes from a secret, such as its last digits, is secret too.
                let is_derived = self.fields.iter().any(|field| part.text.contains(field));
                if is_derived && !matches!(part.value.as_str(), "true" | "false") {
                    REDACTED.clone_into(&mut part.value);
                } else {
                    self.scrub(&mut part.value);
                }
            }
        }
        self.decision(&mut entry.decision);
    }

    fn decision(&self, decision: &mut Decision) {
        let errors = decision.errors.iter_mut().map(|error| &mut error.message);
        let warnings = decision.warnings.iter_mut().map(|warning| &mut warning.message);
        let rejections = decision.rejections.iter_mut().map(|rejection| &mut rejection.message);
        let texts = decision.message.iter_mut().chain(errors).chain(warnings).chain(rejections);
        texts.for_each(|text| self.scrub(text));
    }

    /// Tools often repeat their arguments in their text.
    pub fn result(mut self, result: &mut Json, args: Option<&Json>) {
        if self.fields.is_empty() {
            return;
        }
        if let Some(args) = args {
            self.strip(&mut args.clone());
        }
        let mut echoed = Self { fields: self.fields, secrets: std::mem::take(&mut self.secrets) };
        echoed.secrets.retain(|secret| secret.len() >= DISTINCTIVE_BYTES);
        if !echoed.secrets.is_empty() {
            echoed.remove_echoes(result);
        }
        self.strip(result);
    }

    /// Rules read results, so an id that merely starts like a secret must stay.
    fn remove_echoes(&self, json: &mut Json) {
        match json {
            Json::String(text) => self.replace(text, usize::MAX),
            Json::Array(items) => items.iter_mut().for_each(|item| self.remove_echoes(item)),
            Json::Object(fields) => fields.values_mut().for_each(|field| self.remove_echoes(field)),
            _ => {}
        }
    }
}
