//! What a rejected agent is told.

use forestall_expr::{near_miss, shorten};
use serde_json::Value as Json;

use super::StatusGate;
use super::wildcard::Wildcard;
use crate::policy::file::Messages;

impl StatusGate {
    pub(super) fn teach(&self, agent: &str, status: &str, vocabulary: &[String]) -> String {
        if self.messages == Messages::Bare {
            return "The status was rejected.".to_owned();
        }
        let shown = Json::from(shorten(status, 120));
        let owners = match self.publishers(status).join(" and ") {
            ids if ids.is_empty() => ids,
            ids => format!(" It belongs to {ids}."),
        };
        let hint = self.hint(status, vocabulary).unwrap_or_default();
        let skip_forms = match self.settings.allowed_suffixes.join(" or ") {
            endings if endings.is_empty() => endings,
            endings => format!(", or a status that ends in {endings}"),
        };
        // Ralph would take the event itself, or give it to a hat out of turn.
        let fault = match self.registry.ralph {
            Some(_) => format!("is not one that {agent} publishes"),
            None => format!("from {agent} never routes: the pipeline would stop here"),
        };
        let stars = match self.registry.wildcard {
            wildcard if !vocabulary.iter().any(|known| wildcard.is_pattern(known)) => "",
            Wildcard::Text => " A * stands for any text.",
            Wildcard::Segment => " A * stands for one word, with no dot in it.",
        };
        format!(
            "The status {shown} {fault}.{owners}{hint} Answer again with one of: {}{skip_forms}.{stars}",
            vocabulary.join(", ")
        )
    }

    fn publishers(&self, status: &str) -> Vec<&str> {
        let agents = self.registry.agents.iter();
        let owners = agents.filter(|agent| agent.may_publish(self.registry.wildcard, status));
        let mut ids: Vec<_> = owners.map(|agent| agent.id.name.as_str()).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn hint(&self, status: &str, vocabulary: &[String]) -> Option<String> {
        let status = status.trim();
        let respelt = vocabulary.iter().find(|known| known.eq_ignore_ascii_case(status)).cloned();
        if let Some(meant) = respelt.or_else(|| self.as_skip_form(status)) {
            let meant = Json::from(shorten(&meant, 120));
            return Some(format!(" Did you mean {meant}? Case and spacing count."));
        }
        let meant = near_miss(status, vocabulary.iter().map(String::as_str))?;
        Some(format!(" Did you mean \"{meant}\"?"))
    }

    /// The skip form that `status` would be in another case.
    fn as_skip_form(&self, status: &str) -> Option<String> {
        self.settings.allowed_suffixes.iter().find_map(|suffix| {
            let (stem, ending) =
                status.split_at_checked(status.len().checked_sub(suffix.len())?)?;
            let needs_upper_case = ending != suffix && !suffix.contains(char::is_lowercase);
            let stem = if needs_upper_case { stem.to_uppercase() } else { stem.to_owned() };
            ending.eq_ignore_ascii_case(suffix).then(|| stem + suffix)
        })
    }
}
