//! A decision as the store keeps it.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::engine::{Finding, GateOutcome, Trace};
use crate::json::canonical;
use crate::policy::fingerprint;
use crate::server::Server;
use crate::status::STATUS_GATE;
pub use crate::tool_result::ToolResult;
use crate::{Call, Decision, Mode, Reason, StatusDecision, Verdict, Warning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Status,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Status => "status",
        }
    }
}

/// A stored decision.
#[derive(Clone, Debug)]
pub struct Record {
    pub id: i64,
    pub call_id: String,
    pub at: Timestamp,
    /// The session, or the run.
    pub session: Option<String>,
    pub entry: Entry,
    /// What the tool answered, once it has.
    pub result: Option<ToolResult>,
    /// The requests to approve this very call in its session, up to this decision. Oldest first.
    pub approval_requests: Vec<ApprovalRequest>,
}

/// A request for a person's approval, as it stands now.
#[derive(Clone, Debug, Serialize)]
pub struct ApprovalRequest {
    /// The decision that made it.
    pub decision: i64,
    pub state: RequestState,
    /// When the request lapses, or else its answer.
    pub expires_at: Timestamp,
    pub answer: Option<Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    Waiting,
    /// Nobody answered in time.
    Lapsed,
    Refused,
    Approved,
    /// It was approved, and the call has gone ahead.
    Used,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    /// The operator's name, if they have one.
    pub by: Option<String>,
    pub at: Timestamp,
    pub note: Option<String>,
}

/// The stored format of a decision's body. A field may be added, with a default; none may change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "most entries are of the larger kind")]
pub enum Entry {
    Tool(ToolEntry),
    Status(StatusEntry),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolEntry {
    pub tool: String,
    pub args: Json,
    pub context: Json,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_finish: bool,
    /// The ids of the messages that a rule read, if those were kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<Server>,
    pub policy_version: String,
    /// The session's revision that the decision saw, which fixes its history. `None` where the
    /// history could not be known.
    pub revision: Option<i64>,
    pub decision: Decision,
    pub trace: Trace,
    /// For a call that needed approval, what the requests for it are kept under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_subject: Option<String>,
    /// Set for a call from a recording, which is stored with warnings alone, since it did run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replayed: Option<Box<ReplayedRuling>>,
}

/// What a policy would have made of a recorded call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplayedRuling {
    decision: Decision,
    gates: Vec<GateOutcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusEntry {
    pub version: String,
    pub mode: Mode,
    pub decision: StatusDecision,
}

impl ToolEntry {
    pub fn call(&self, at: Timestamp) -> Call {
        let call = Call::new(&self.tool, self.args.clone(), at).with_context(self.context.clone());
        Call { is_finish: self.is_finish, ..call }
    }

    /// Makes this the entry of a recorded call, with the gates that `keeps` in warn mode.
    pub fn turn_to_warnings(&mut self, keeps: impl Fn(&GateOutcome) -> bool) {
        let Self { decision, trace, .. } = self;
        let gates = trace.gates.iter().map(|it| GateOutcome { parts: Vec::new(), ..it.clone() });
        let replayed = ReplayedRuling { decision: decision.clone(), gates: gates.collect() };
        trace.gates.retain(keeps);
        trace.shares.clear();
        let mut errors = std::mem::take(&mut decision.errors);
        errors.retain(|error| trace.gates.iter().any(|gate| gate.gate == error.gate));
        *decision = Decision { errors, ..Decision::allow() };
        for outcome in &mut trace.gates {
            (outcome.mode, outcome.trial) = (Mode::Warn, false);
            let warning = |message| Warning { gate: outcome.gate.clone(), message };
            decision.warnings.extend(outcome.message.clone().map(warning));
        }
        if let Some(Warning { gate, message }) = decision.warnings.first().cloned() {
            decision.verdict = Verdict::Warn;
            decision.gate = Some(gate);
            decision.message = Some(message);
        }
        self.replayed = Some(Box::new(replayed));
    }

    /// The entry with its gates in their own modes, to compare with what a policy decides.
    pub fn as_ruled(&self) -> Cow<'_, Self> {
        let Some(ruling) = &self.replayed else { return Cow::Borrowed(self) };
        let mut entry = Self { decision: ruling.decision.clone(), ..self.clone() };
        entry.trace.gates.clone_from(&ruling.gates);
        // A replay runs every gate, but a decision ends at the first rejection.
        let rejects =
            |it: &GateOutcome| it.finding == Finding::Objected && it.mode == Mode::Enforce;
        let unreached: Vec<_> = ruling.gates.iter().skip_while(|it| !rejects(it)).skip(1).collect();
        entry.decision.errors.retain(|error| unreached.iter().all(|it| it.gate != error.gate));
        Cow::Owned(entry)
    }
}

impl Entry {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Tool(_) => Kind::Tool,
            Self::Status(_) => Kind::Status,
        }
    }

    /// The tool, or the agent.
    pub fn subject(&self) -> &str {
        match self {
            Self::Tool(entry) => &entry.tool,
            Self::Status(entry) => &entry.decision.agent,
        }
    }

    pub fn policy_version(&self) -> Option<&str> {
        match self {
            Self::Tool(entry) => Some(&entry.policy_version),
            Self::Status(_) => None,
        }
    }

    pub fn attempt(&self) -> String {
        match self {
            Self::Tool(entry) => fingerprint(&canonical(&entry.args).to_string()),
            Self::Status(entry) => {
                fingerprint(entry.decision.status.as_deref().unwrap_or_default())
            }
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Tool(entry) => entry.decision.verdict,
            Self::Status(entry) => entry.decision.verdict,
        }
    }

    /// The gate that objected.
    pub fn gate(&self) -> Option<&str> {
        match self {
            Self::Tool(entry) => entry.decision.gate.as_deref(),
            Self::Status(entry) => {
                (entry.decision.reason == Reason::Rejected).then_some(STATUS_GATE)
            }
        }
    }

    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Tool(entry) => entry.decision.message.as_deref(),
            Self::Status(entry) => entry.decision.message.as_deref(),
        }
    }

    /// Each gate that objected, in its own words.
    pub fn objections(&self) -> Vec<(&str, &str)> {
        match self {
            Self::Tool(entry) => {
                let gates = entry.trace.gates.iter();
                gates.filter_map(|it| Some((it.gate.as_str(), it.message.as_deref()?))).collect()
            }
            Self::Status(_) => self.gate().zip(self.message()).into_iter().collect(),
        }
    }
}

impl Record {
    /// The decision as programs read it, from `log --json` and elsewhere.
    pub fn to_json(&self) -> Json {
        let shared = json!({
            "id": self.id,
            "kind": self.entry.kind().as_str(),
            "at": self.at,
            "session": self.session,
            "verdict": self.entry.verdict(),
            "gate": self.entry.gate(),
            "message": self.entry.message(),
        });
        let own = match &self.entry {
            Entry::Tool(entry) => json!({
                "event": if entry.is_finish { "finish" } else { "call" },
                "tool": entry.tool,
                "server": entry.server,
                "args": entry.args,
                "context": entry.context,
                "errors": entry.decision.errors,
                "policy_version": entry.policy_version,
                "gates": entry.trace.gates,
                "approved": entry.trace.waived_rules().collect::<Vec<_>>(),
                "approval_requests": self.approval_requests,
                "facts": entry.trace.facts,
                "shares": entry.trace.shares,
                "result": self.result,
            }),
            Entry::Status(StatusEntry { decision, .. }) => json!({
                "agent": decision.agent,
                "status": decision.status,
                "reason": decision.reason,
                "allowed": decision.allowed,
            }),
        };
        let fields = [shared, own].into_iter().filter_map(|json| match json {
            Json::Object(fields) => Some(fields),
            _ => None,
        });
        Json::Object(fields.flatten().collect())
    }
}
