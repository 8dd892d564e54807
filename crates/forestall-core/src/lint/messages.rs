//! Finding placeholders in another language's syntax, which the agent would be shown as written.

use forestall_expr::{Problem, Template};

use super::Linter;
use crate::document::Place;
use crate::policy::{Gate, Variable};

impl Linter<'_> {
    pub(super) fn check_messages(&mut self) {
        let policy = self.policy;
        for (gate, place) in policy.gates.iter().zip(policy.document.root().field("gates").items())
        {
            for (rule, place) in gate.rules().iter().zip(place.field("rules").items()) {
                if let Some(template) = &rule.message {
                    self.check_message(gate, template, place.field("message"));
                }
            }
        }
    }

    fn check_message(&mut self, gate: &Gate, template: &Template, place: Place<'_>) {
        let text = place.json.as_str().unwrap_or_default();
        let mut reported_to = 0;
        for (start, _) in text.match_indices(['{', '$']) {
            let is_evaluated = template.placeholders().any(|(inner, offset)| {
                (offset.saturating_sub("${".len())..offset + inner.source().len()).contains(&start)
            });
            if is_evaluated || start < reported_to {
                continue;
            }
            let found =
                text.get(start..).and_then(|rest| braced(rest).or_else(|| dollar_path(rest)));
            if let Some((written, inner)) = found
                && self.is_in_scope(gate, split_name(inner).0)
            {
                reported_to = start + written.len();
                let message = format!("`{written}` is shown as it is written");
                let help = Some(format!("write `${{{inner}}}` for its value"));
                let problem = Problem { span: start..reported_to, message, help };
                self.report("literal-placeholder", place.problem(problem));
            }
        }
    }

    fn is_in_scope(&self, gate: &Gate, name: &str) -> bool {
        let root = self.policy.document.root();
        let mut declared = ["constants", "definitions", "lookups"].into_iter();
        declared.any(|key| root.field(key).json.get(name).is_some())
            || gate.lets.contains_key(name)
            || Variable::ALL.iter().any(|(known, _)| *known == name)
    }
}

/// A leading `{inner}` or `{{inner}}`, and its inside. `{key: value}` is an example of a map.
fn braced(text: &str) -> Option<(&str, &str)> {
    let (open, close) = if text.starts_with("{{") { ("{{", "}}") } else { ("{", "}") };
    let (inner, after) = text.strip_prefix(open)?.split_once(close)?;
    let is_map = split_name(inner.trim()).1.trim_start().starts_with(':');
    text.strip_suffix(after).filter(|_| !is_map).zip(Some(inner.trim()))
}

/// A leading `$name.field`, and the same without its `$`.
fn dollar_path(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('$')?;
    let after = rest.trim_start_matches(|one| is_word(one) || one == '.');
    let path = rest.strip_suffix(after)?.trim_end_matches('.');
    text.get(..=path.len()).filter(|_| path.contains('.')).zip(Some(path))
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|one| !is_word(one)).unwrap_or(text.len()))
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
