//! The one decision path, which every interface shares.
//!
//! A [`Step`] does no I/O. Where it lacks facts it names them, and the caller fetches them in its
//! own way and asks again.

mod blame;
mod eval;
mod evaluation_error;
mod gate_run;
mod host;
mod locks;
mod trace;

use forestall_expr::Arena;
use serde::{Deserialize, Serialize};

pub(crate) use self::blame::cause_in_lookup;
pub use self::eval::{Evaluation, RuleParts};
pub use self::evaluation_error::EvaluationError;
use self::gate_run::Report;
use self::host::DecisionHost;
pub use self::locks::Locks;
pub use self::trace::{Finding, GateOutcome, Part, Trace};
use crate::call::Call;
use crate::decision::{Cause, Decision, GateError, Warning};
use crate::facts::{FactKey, FactTable, Facts, Fetched};
use crate::json::unquoted;
use crate::policy::file::Messages;
use crate::policy::{Gate, Policy};
use crate::rejection_cap::{Rejection, Streak};
use crate::session::Session;
use crate::verdict::{Mode, Verdict};

/// Enough for most decisions, so that their values take one allocation.
const ARENA_BYTES: usize = 900;
const BARE_MESSAGE: &str = "The call was rejected.";

/// Everything besides the policy that a decision is a function of.
#[derive(Debug)]
pub struct Question<'a> {
    pub call: &'a Call,
    pub session: &'a Session,
    pub facts: &'a Facts<'a>,
    pub options: Options<'a>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Runs the gates after a rejection too. The decision stays the same.
    pub every_gate: bool,
    /// Fills in the trace's gates.
    pub trace: bool,
    /// Adds the facts, and the parts of each rule that does not hold.
    pub explain: bool,
    pub setting: Setting,
    /// The rules that a person has waived for this call.
    pub approved: &'a [RuleId],
    /// The note of a person who refused the call, which makes a hold a rejection. It may be empty.
    pub refusal: Option<&'a str>,
    /// Why nobody can be asked, which makes a hold a rejection too.
    pub cannot_ask: Option<&'a str>,
    pub setbacks: &'a [Setback],
    /// Why the store cannot be used. Each gate reports it, but by default only those object that
    /// need the store.
    pub store_failure: Option<&'a str>,
    /// Why the call could not be read. No gate runs, so no `when` can excuse it.
    pub flaw: Option<&'a EvaluationError>,
}

/// Where a call is decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Setting {
    /// With the policy and the facts alone.
    #[default]
    Offline,
    /// Beside the tools, so the host can be asked for a schema, as the fact `tool.schema`.
    Live,
    /// In a recording, where a rule that lacks a fact is not judged.
    Recording,
}

impl Options<'_> {
    pub const EXPLAINED: Self = Self {
        every_gate: false,
        trace: true,
        explain: true,
        setting: Setting::Offline,
        approved: &[],
        refusal: None,
        cannot_ask: None,
        setbacks: &[],
        store_failure: None,
        flaw: None,
    };

    fn has_approved(&self, gate: &Gate, rule: usize) -> bool {
        self.approved
            .iter()
            .any(|id| id.gate == gate.name && id.version == gate.version && id.rule == rule)
    }
}

/// One rule of one version of a gate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct RuleId {
    pub gate: String,
    pub version: String,
    pub rule: usize,
}

/// Why a gate does not have its lock.
#[derive(Clone, Debug)]
pub struct Setback {
    pub gate: String,
    pub error: EvaluationError,
}

#[derive(Debug)]
pub enum Step<T> {
    Done(T),
    Needs(Vec<FactKey>),
}

impl Policy {
    /// Decides a call without changing anything. [`Session::decide`] also remembers the decision.
    pub fn decide(&self, call: &Call, session: &Session, facts: &Facts<'_>) -> Decision {
        let question = Question { call, session, facts, options: Options::default() };
        let fetch =
            |key: &FactKey| match self.lookup(&key.lookup).zip(facts.function_for(&key.lookup)) {
                Some((lookup, function)) => {
                    lookup.fact_from(key, function(&key.args).map(unquoted), &self.settings)
                }
                None => {
                    Err(format!("no function or snapshot answers the lookup `{}`", key.lookup)
                        .into())
                }
            };
        self.decide_with(&question, fetch).0
    }
}

#[doc(hidden)]
impl Policy {
    pub fn decide_with(
        &self,
        question: &Question<'_>,
        mut fetch: impl FnMut(&FactKey) -> Fetched,
    ) -> (Decision, Trace) {
        let mut fetched = FactTable::new();
        loop {
            match self.step(question, &fetched) {
                Step::Done(done) => return done,
                Step::Needs(keys) => {
                    for key in keys {
                        let answer = fetch(&key);
                        fetched.insert(key, answer);
                    }
                }
            }
        }
    }

    pub fn step(&self, question: &Question<'_>, fetched: &FactTable) -> Step<(Decision, Trace)> {
        let Question { call, session, options, .. } = question;
        let arena = Arena::with_capacity(ARENA_BYTES);
        let workspace = &mut self.settings.workspace(&arena);
        let mut host = DecisionHost::new(self, question, fetched, &arena);
        let (mut decision, mut trace) = (Decision::allow(), Trace::default());
        for gate in self.gates_on(&call.tool) {
            let mode = gate.mode_in(session.id());
            let report = if decision.verdict == Verdict::Reject && !options.every_gate {
                Report::new(Finding::NotReached)
            } else {
                match gate_run::run(gate, &mut host, workspace, &mut decision.errors) {
                    Ok(report) => report,
                    Err(needs) => return Step::Needs(needs),
                }
            };
            if options.trace {
                trace.gates.push(report.outcome(gate, mode));
            }
            weigh(&mut decision, gate, mode, report);
        }
        if options.explain {
            trace.facts = host.facts(workspace);
            trace.approved = options.approved.to_vec();
        }
        self.conclude(&mut decision, question);
        Step::Done((decision, trace))
    }

    /// Applies `messages: bare` and the cap.
    fn conclude(&self, decision: &mut Decision, question: &Question<'_>) {
        let Question { call, session, options, .. } = question;
        if let (Verdict::Hold, Some(why)) = (decision.verdict, options.refusal) {
            decision.verdict = Verdict::Reject;
            let refused = format!(" Approval was not given, so do not repeat the call. {why}");
            decision.message.get_or_insert_default().push_str(refused.trim_end());
        }
        if let (Verdict::Hold, Some(why)) = (decision.verdict, options.cannot_ask) {
            let error = EvaluationError::outside(why);
            decision.verdict = Verdict::Reject;
            decision.message.get_or_insert_default().extend([" ", &error.objection()]);
            let gate = decision.gate.clone().unwrap_or_default();
            let message = error.message;
            decision.errors.push(GateError { gate, rule: None, cause: Cause::Outside, message });
        }
        if decision.verdict == Verdict::Hold {
            let wait = " The call was not carried out: approval by a person is pending. \
                        Once it is given, repeat the call with the same arguments.";
            decision.message.get_or_insert_default().push_str(wait);
        }
        if decision.verdict != Verdict::Reject {
            return;
        }
        if self.settings.messages == Messages::Bare {
            decision.message = Some(BARE_MESSAGE.to_owned());
        }
        let (fresh, cap) = (Streak::default(), self.settings.max_rejections);
        let streak = session.streaks.get(&call.tool).unwrap_or(&fresh);
        if let Some(streak) = streak.escalation(|| Rejection::of(decision), cap) {
            decision.verdict = Verdict::Escalate;
            decision.message = Some(format!(
                "{} This is rejection {} in a row for `{}`. Stop retrying, and hand over to a person.",
                decision.message.take().unwrap_or_default(),
                streak.count(),
                call.tool,
            ));
            decision.rejections = streak.into_rejections();
        }
    }
}

/// The first rejection wins. A hold gives way only to a rejection, and a warning to either.
fn weigh(decision: &mut Decision, gate: &Gate, mode: Mode, report: Report) {
    let Some(message) = report.message else { return };
    let verdict = match (mode, report.finding) {
        (Mode::Enforce, Finding::Asked) => Verdict::Hold,
        (Mode::Enforce, _) => Verdict::Reject,
        _ => {
            decision.warnings.push(Warning { gate: gate.name.clone(), message: message.clone() });
            Verdict::Warn
        }
    };
    match (decision.verdict, verdict) {
        (Verdict::Hold, Verdict::Hold) => {
            decision.message.get_or_insert_default().extend([" ", &message]);
        }
        (Verdict::Reject, _) | (Verdict::Warn | Verdict::Hold, Verdict::Warn) => {}
        _ => {
            decision.verdict = verdict;
            (decision.gate, decision.message) = (Some(gate.name.clone()), Some(message));
        }
    }
}
