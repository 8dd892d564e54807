//! Keeping the fields that `redact:` names out of the store.

use forestall::Decision;
use serde_json::Value as Json;

use crate::store::ToolEntry;

const MARK: &str = "[redacted]";
/// Messages cut long values short, so a secret is recognised by this much of its start.
const RECOGNISED_BYTES: usize = 8;
/// Shorter secrets are left in a text result, where they could be part of an id that a rule reads.
const DISTINCTIVE_BYTES: usize = 6;
/// Bounds the search for secrets in text. With more of them, the text is dropped whole.
const MAX_SECRETS: usize = 256;

/// Removes fields, and remembers their values in order to remove those from text.
pub(crate) struct Redaction<'p> {
    fields: &'p [String],
    secrets: Vec<String>,
}

impl<'p> Redaction<'p> {
    pub(crate) fn new(fields: &'p [String]) -> Self {
        Self { fields, secrets: Vec::new() }
    }

    pub(crate) fn strip(&mut self, json: &mut Json) {
        match json {
            _ if self.fields.is_empty() => {}
            Json::Array(items) => items.iter_mut().for_each(|item| self.strip(item)),
            Json::Object(fields) => {
                for (name, value) in fields {
                    if self.fields.contains(name) {
                        self.remember(&std::mem::replace(value, MARK.into()));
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

    fn scrub(&self, text: &mut String) {
        if self.secrets.len() > MAX_SECRETS {
            return MARK.clone_into(text);
        }
        for secret in &self.secrets {
            let (start, _) = secret.split_at(secret.ceil_char_boundary(RECOGNISED_BYTES));
            let (mut clean, mut rest) = (String::new(), text.as_str());
            while let Some((before, found)) = rest.find(start).map(|at| rest.split_at(at)) {
                let shared = found.bytes().zip(secret.bytes()).take_while(|(a, b)| a == b).count();
                clean.extend([before, MARK]);
                (_, rest) = found.split_at(found.floor_char_boundary(shared));
            }
            *text = clean + rest;
        }
    }

    pub(crate) fn entry(&mut self, entry: &mut ToolEntry) {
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
                    *argument = MARK.into();
                }
            }
        }
        for gate in &mut entry.trace.gates {
            gate.message.iter_mut().for_each(|text| self.scrub(text));
            for part in &mut gate.parts {
                // What a rule computes from a secret, such as its last digits, is secret too.
                let is_derived = self.fields.iter().any(|field| part.text.contains(field));
                if is_derived && !matches!(part.value.as_str(), "true" | "false") {
                    MARK.clone_into(&mut part.value);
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
    pub(crate) fn result(mut self, result: &mut Json, args: Option<&Json>) {
        match (result, args) {
            (Json::String(text), Some(args)) if !self.fields.is_empty() => {
                self.strip(&mut args.clone());
                self.secrets.retain(|secret| secret.len() >= DISTINCTIVE_BYTES);
                self.scrub(text);
            }
            (structured, _) => self.strip(structured),
        }
    }
}
