//! Policies, the engine that evaluates them, and admission. Deciding does no I/O and reads no clock.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

pub mod admission;
pub mod arm;
pub mod call;
pub mod conversation;
mod custom_gate;
mod decision;
pub mod diagnostic;
mod dispatcher;
pub mod document;
pub mod engine;
pub mod facts;
pub mod history;
pub mod json;
pub mod lint;
pub mod mention;
pub mod mutex;
pub mod policy;
pub mod record;
pub mod record_text;
pub mod redaction;
pub mod rejection_cap;
pub mod server;
mod session;
pub mod status;
pub mod tool_definitions;
pub mod tool_output;
mod tool_result;
pub mod tool_schema;
pub mod totals;
mod verdict;

// The names at the root are the public API, which `forestall` exports. Their methods that are
// marked `#[doc(hidden)]` are no part of it.
pub use call::Call;
pub use conversation::{Message, Role};
pub use custom_gate::{CustomGate, GateInput};
pub use decision::{Cause, Decision, GateError, Warning};
pub use diagnostic::{Diagnostic, LoadError};
pub use dispatcher::{Dispatched, Dispatcher, Tools};
pub use facts::Facts;
pub use history::PastCall;
pub use jiff::Timestamp;
pub use policy::{Policy, SuiteError};
pub use rejection_cap::Rejection;
pub use session::Session;
pub use status::{Reason, Route, Routed, Run, StatusDecision, StatusGate};
pub use totals::Totals;
pub use verdict::{Fallback, Mode, Verdict};
