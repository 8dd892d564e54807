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
//! Rust. [`Totals`] are sums that sessions share. A [`StatusGate`] checks the statuses that route a
//! pipeline, and a [`Run`] dispatches them.

pub use forestall_core::{
    Call, Cause, CustomGate, Decision, Diagnostic, Dispatched, Dispatcher, Facts, Fallback,
    GateError, GateInput, LoadError, Message, Mode, PastCall, Policy, Reason, Rejection, Role,
    Route, Routed, Run, Session, StatusDecision, StatusGate, SuiteError, Timestamp, Tools, Totals,
    Verdict, Warning,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/status-gates.md")]
struct StatusGuide;
