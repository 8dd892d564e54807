//! Deterministic gates for LLM agents.
//!
//! A [`Policy`] is loaded once and shared between threads. A [`Session`] holds one conversation's
//! history, and [`Facts`] say where lookups are answered. A decision is a pure function of these
//! and the [`Call`].
//!
//! ```
//! use forestall::{Call, Facts, Policy, Session, Timestamp, Verdict};
//! use serde_json::json;
//!
//! let policy = Policy::from_yaml("
//! version: 1
//! lookups:
//!   order: {params: [order_id]}
//! gates:
//!   - name: refund_limit
//!     tools: [refund]
//!     rules:
//!       - require: args.amount <= order(args.order_id).total
//!         message: Refund at most ${order(args.order_id).total}.
//! ")?;
//! let facts = Facts::new().function("order", |_id| Ok(json!({"total": 40})));
//! let mut session = Session::new("conversation-1");
//!
//! let call = Call::new("refund", json!({"order_id": "A1", "amount": 90}), Timestamp::now());
//! let decision = session.decide(&policy, &call, &facts);
//! assert_eq!(decision.verdict, Verdict::Reject);
//! assert_eq!(decision.message.as_deref(), Some("Refund at most 40."));
//!
//! let call = Call::new("refund", json!({"order_id": "A1", "amount": 40}), Timestamp::now());
//! let decision = session.decide(&policy, &call, &facts);
//! assert!(decision.verdict.proceeds());
//! session.record(&decision, Ok(json!("refunded")));
//! # Ok::<(), forestall::LoadError>(())
//! ```
//!
//! A [`Dispatcher`] does all of this around your [`Tools`]. A [`CustomGate`] is a gate written in
//! Rust. A [`StatusGate`] checks the statuses that route a pipeline, and a [`Run`] dispatches them.

mod call;
mod custom_gate;
mod decision;
mod diagnostic;
mod dispatcher;
mod document;
mod engine;
mod facts;
mod history;
mod json;
mod lint;
mod policy;
mod rejection_cap;
mod session;
mod status;
mod tool_definitions;
mod tool_output;
mod verdict;

pub use jiff::Timestamp;

pub use call::Call;
pub use custom_gate::{CustomGate, GateInput};
pub use decision::{Cause, Decision, GateError, Warning};
pub use diagnostic::{Diagnostic, LoadError};
pub use dispatcher::{Dispatched, Dispatcher, Tools};
pub use facts::Facts;
pub use history::PastCall;
pub use policy::{Policy, SuiteError};
pub use rejection_cap::Rejection;
pub use session::Session;
pub use status::{Reason, Route, Routed, Run, StatusDecision, StatusGate};
pub use verdict::{Fallback, Mode, Verdict};

/// What Forestall's other crates share. Like every hidden item, it changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use forestall_expr::{did_you_mean, near_miss, parse_duration, parse_timestamp, shorten};

    pub use crate::diagnostic::{Source, read_text};
    pub use crate::document::{Document, Place};
    pub use crate::engine::{
        Evaluation, EvaluationError, Finding, GateOutcome, Locks, Options, Part, Question, RuleId,
        RuleParts, Setback, Setting, Step, Trace,
    };
    pub use crate::facts::{Answer, Fact, FactError, FactKey, FactTable, Fetched, TOOL_SCHEMA};
    pub use crate::json::{
        canonical, is_too_deep, json_mistake, mend_surrogates, parse_result, parse_strictly,
        unquoted,
    };
    pub use crate::lint::Lint;
    pub use crate::policy::file::{HttpSource, Messages, SqlSource};
    pub use crate::policy::placeholders::{environment_variable, expand_variables};
    pub use crate::policy::policy_schema;
    pub use crate::policy::{Gate, Lookup, Settings, ToolPatterns, fingerprint};
    pub use crate::rejection_cap::Streak;
    pub use crate::status::STATUS_GATE;
    pub use crate::status::registry::{Agent, Mention, Registry};
    pub use crate::status::settings::Allowance;
    pub use crate::tool_definitions::{ToolDefinition, ToolDefinitions};
    pub use crate::tool_output::{ToolOutput, text_of_block};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/status-gates.md")]
struct StatusGuide;
