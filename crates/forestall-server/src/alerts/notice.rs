//! What an alert says.

use forestall_core::Timestamp;
use forestall_core::record::Record;
use forestall_expr::shorten;
use forestall_store::Alert;
use serde::{Deserialize, Serialize};
use serde_json::json;

const NAME_BYTES: usize = 200;
const MESSAGE_BYTES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Held,
    Escalated,
    Erroring,
    Storm,
    Advice,
}

/// One thing that has happened. It has no arguments: those stay behind the page's sign-in.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Notice {
    pub(super) gate: String,
    pub(super) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) decision: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) session: Option<String>,
    /// The tool, or the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subject: Option<String>,
    /// When a held call's request lapses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) advice: Option<String>,
    /// Set as it is sent, since the page may have moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) url: Option<String>,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Held, Self::Escalated, Self::Erroring, Self::Storm, Self::Advice];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Held => "call.held",
            Self::Escalated => "session.escalated",
            Self::Erroring => "gate.erroring",
            Self::Storm => "gate.reject_storm",
            Self::Advice => "gate.advice_changed",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The screen of the page that shows one such thing or, with no decision, all of them.
    pub(super) fn url(self, page: &str, decision: Option<i64>) -> String {
        match (self, decision) {
            (Self::Held, Some(id)) => format!("{page}#/approvals?id={id}"),
            (Self::Held, None) => format!("{page}#/approvals"),
            (_, Some(id)) => format!("{page}#/decision?id={id}"),
            (Self::Escalated, None) => format!("{page}#/log?verdict=escalate"),
            (_, None) => format!("{page}#/"),
        }
    }
}

impl Notice {
    pub(super) fn of_gate(gate: &str, message: &str) -> Self {
        Self {
            gate: shorten(gate, NAME_BYTES).into_owned(),
            message: shorten(message.trim(), MESSAGE_BYTES).into_owned(),
            ..Self::default()
        }
    }

    pub(super) fn about(self, record: &Record) -> Self {
        Self {
            decision: Some(record.id),
            session: record.session.clone(),
            subject: Some(shorten(record.entry.subject(), NAME_BYTES).into_owned()),
            ..self
        }
    }

    pub(super) fn into_alert(self, kind: Kind) -> Alert {
        Alert { kind: kind.name(), data: json!(self) }
    }
}
