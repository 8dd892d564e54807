//! A tool handler behind its gates.

use serde_json::Value as Json;

use crate::call::Call;
use crate::decision::Decision;
use crate::facts::Facts;
use crate::policy::Policy;
use crate::session::Session;

/// The tools that an agent calls, and the state that they act on.
pub trait Tools {
    /// Where the policy's lookups are answered.
    fn facts(&self) -> Facts<'_> {
        Facts::new()
    }

    /// Carries out a call.
    fn handle(&mut self, call: &Call) -> Result<Json, String>;
}

impl<F: FnMut(&Call) -> Result<Json, String>> Tools for F {
    fn handle(&mut self, call: &Call) -> Result<Json, String> {
        self(call)
    }
}

/// Decides each call, runs the handler only for those that proceed, and records their results.
#[derive(Debug)]
pub struct Dispatcher<'p, T> {
    policy: &'p Policy,
    tools: T,
}

/// What came of a call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatched {
    /// What the gates decided.
    pub decision: Decision,
    /// What to give the agent: the tool's own result or error, or the gate's message as an error.
    pub result: Result<Json, String>,
}

impl<'p, T: Tools> Dispatcher<'p, T> {
    /// Puts `tools` behind the gates of `policy`.
    pub fn new(policy: &'p Policy, tools: T) -> Self {
        Self { policy, tools }
    }

    /// Decides `call`, and carries it out unless it is blocked.
    pub fn dispatch(&mut self, session: &mut Session, call: &Call) -> Dispatched {
        let decision = session.decide(self.policy, call, &self.tools.facts());
        let result = if decision.verdict.proceeds() {
            let result = self.tools.handle(call);
            session.record(&decision, result.clone());
            result
        } else {
            Err(decision.message.clone().unwrap_or_default())
        };
        Dispatched { decision, result }
    }

    /// The tools, to read their state.
    pub fn tools(&self) -> &T {
        &self.tools
    }
}
