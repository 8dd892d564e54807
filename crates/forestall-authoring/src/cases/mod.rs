//! Test cases for a policy: reading them, running them, and writing one from a stored decision.

mod append;
mod coverage;
mod expectation;
mod file;
mod load;
mod stored;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use forestall_core::admission::ToolCall;
use forestall_core::document::{Document, Place};
use forestall_core::engine::{Options, RuleParts, Ruling};
use forestall_core::facts::{FactKey, FactTable, Fetched, KnownFacts};
use forestall_core::policy::include::is_pack;
use forestall_core::totals::{Moment, RecordedTotals};
use forestall_core::{Call, Decision, LoadError, Policy, Session};
use serde::Serialize;
use serde_json::Value as Json;

pub use self::append::AppendError;
use self::coverage::Coverage;
pub use self::coverage::Gap;
use self::expectation::Expectation;
use self::stored::Flow;
pub use self::stored::StoredCase;
use crate::mutation::Mark;

/// `NAME.test.yaml`, beside `NAME.yaml`.
pub fn beside(policy: &Path) -> PathBuf {
    policy.with_extension("test.yaml")
}

/// The policy that a file named like `NAME.test.yaml` holds the cases of.
pub fn policy_beside(cases: &Path) -> Option<PathBuf> {
    let stem = cases.with_extension("");
    (stem.extension()? == "test").then(|| {
        let mut candidates = ["yaml", "yml", "json"].into_iter().map(|it| stem.with_extension(it));
        candidates.find(|path| path.exists()).unwrap_or_else(|| stem.with_extension("yaml"))
    })
}

/// Whether `file` is a part of `policy` that has cases of its own, as each pack does.
pub(crate) fn is_tested_elsewhere(policy: &Policy, file: &str) -> bool {
    is_pack(file) || *file != *policy.source().name && beside(Path::new(file)).exists()
}

/// The cases of a file. Lookups are answered by its facts and state alone.
pub struct Cases {
    cases: Vec<Case>,
    /// The mutants that the file holds to be equivalent.
    pub(crate) marks: Vec<Mark>,
}

impl Cases {
    pub fn load(policy: &Policy, path: &Path) -> Result<Self, LoadError> {
        load::cases(policy, &Document::read(path)?)
    }

    pub fn run(&self, policy: &Policy) -> TestReport {
        let mut coverage = Coverage::default();
        for case in &self.cases {
            let options = Options { every_gate: true, trace: true, ..Options::default() };
            coverage.observe(&case.decide(policy, options, &mut FactTable::new()).trace);
        }
        let cases: Vec<_> = self.cases.iter().map(|case| case.judge(policy)).collect();
        let passed = cases.iter().filter(|case| case.passed).count();
        let included = policy.included().iter().map(|file| file.name.to_string());
        let left_out = included.filter(|file| !is_pack(file) && is_tested_elsewhere(policy, file));
        TestReport {
            passed,
            failed: cases.len() - passed,
            cases,
            uncovered: coverage.gaps(policy),
            left_out: left_out.collect(),
        }
    }

    /// The index of a case that fails. The search begins at `start`, and goes round.
    pub(crate) fn find_failure(&self, policy: &Policy, start: usize) -> Option<usize> {
        let mut cases = self.cases.iter().enumerate().cycle().skip(start).take(self.cases.len());
        cases.find(|(_, case)| !case.passes(policy)).map(|(index, _)| index)
    }
}

#[derive(Debug, Serialize)]
pub struct TestReport {
    pub passed: usize,
    pub failed: usize,
    pub cases: Vec<CaseResult>,
    /// The rules that no case has seen both pass and fail.
    pub uncovered: Vec<Gap>,
    /// The included files that have cases of their own.
    pub left_out: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub line: usize,
    pub passed: bool,
    /// Each way in which the decision differs from what was expected.
    pub mismatches: Vec<String>,
    pub decision: Decision,
    /// For a case that failed, the rules of each gate that objected, had an error or was expected.
    pub rules: Vec<RuleParts>,
}

/// A case with the file's defaults filled in.
struct Case {
    name: String,
    line: usize,
    call: Call,
    session: Session,
    facts: FactTable,
    state: Option<Arc<Json>>,
    expect: Expectation,
}

impl Case {
    fn event<'a>(&'a self, policy: &'a Policy, options: Options) -> ToolCall<'a> {
        let facts = KnownFacts::new(&self.facts, self.state.as_deref());
        // A case then holds in either group of a trial, and after it.
        ToolCall::new(policy, &self.call, facts, Options { enforce_trials: true, ..options })
    }

    /// The totals that it works out on the way are added to `totals`.
    fn decide(&self, policy: &Policy, options: Options, totals: &mut FactTable) -> Ruling {
        self.event(policy, options).rule_with(&self.session, |key| {
            let Some(total) = policy.total(&key.lookup) else { return lacking(key) };
            let now = Moment::by_time(self.call.at, (1, 0));
            let sum = self.totals_of_history(policy).read(total, key, now).map(Json::from);
            totals.insert(key.clone(), sum.clone());
            sum
        })
    }

    /// The earlier calls are taken to have had the case's own context and facts.
    fn totals_of_history(&self, policy: &Policy) -> RecordedTotals {
        let history = self.session.history().iter().enumerate();
        let shares =
            history.filter(|(_, past)| past.ok || past.pending).flat_map(|(entry, past)| {
                let call = Call::new(&past.tool, past.args.clone(), past.at);
                let call = &call.with_context(self.call.context.clone());
                let event = ToolCall { call, ..self.event(policy, Options::default()) };
                let moment = Moment::by_time(past.at, (0, entry));
                event.shares(&self.session, lacking).into_iter().map(move |share| (moment, share))
            });
        shares.collect()
    }

    fn passes(&self, policy: &Policy) -> bool {
        let ruling = self.decide(policy, Options::default(), &mut FactTable::new());
        self.mismatches(policy, &ruling.decision).is_empty()
    }

    fn mismatches(&self, policy: &Policy, decision: &Decision) -> Vec<String> {
        let mut mismatches = self.expect.mismatches(decision);
        if !self.expect.passes.is_empty() {
            let options = Options { every_gate: true, trace: true, ..Options::default() };
            let ruling = self.decide(policy, options, &mut FactTable::new());
            mismatches.extend(self.expect.gates_not_passed(&ruling));
        }
        mismatches
    }

    /// Decides as a deployment would: the errors of gates that it never reaches do not count.
    fn judge(&self, policy: &Policy) -> CaseResult {
        let options = Options { trace: true, ..Options::default() };
        let mut totals = FactTable::new();
        let Ruling { decision, trace } = self.decide(policy, options, &mut totals);
        let mismatches = self.mismatches(policy, &decision);
        let passed = mismatches.is_empty();
        let matters = |name: &String| {
            self.expect.gate.as_ref() == Some(name)
                || self.expect.passes.contains(name)
                || trace.fired().any(|fired| fired.gate == *name)
                || decision.errors.iter().any(|error| error.gate == *name)
        };
        let event = self.event(policy, options);
        let gates = policy.gates_for(&self.call).filter(|gate| !passed && matters(&gate.name));
        let rules =
            gates.flat_map(|gate| event.explain_gate(gate, &self.session, &totals)).collect();
        CaseResult { name: self.name.clone(), line: self.line, passed, mismatches, decision, rules }
    }
}

fn lacking(key: &FactKey) -> Fetched {
    let lookup = &key.lookup;
    let args = Json::from(key.args.clone());
    Err(format!(
        "the case has no fact or state for `{key}`; add \
         `facts: [{{lookup: {lookup}, args: {}, value: null}}]`, \
         with the record in place of `null` if it exists",
        Flow(&args)
    )
    .into())
}

fn line(place: Place<'_>) -> usize {
    place.error(String::new()).line()
}
