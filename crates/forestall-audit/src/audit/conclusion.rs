//! Whether gates are worth having, from an audit's totals.

use forestall_core::Policy;

use super::report::{Answer, Conclusion, Condition, GateScore, SuiteScore};
use crate::wording::counted;

/// Fewer cases than this are anecdotes, and settle no condition either way.
const ENOUGH_CASES: usize = 5;

pub(super) fn conditions(suite: &SuiteScore) -> Vec<Condition> {
    let condition = |name, (holds, evidence)| Condition { name, holds, evidence };
    vec![
        condition("calls are structured", calls_are_structured(suite)),
        condition("tools carry out forbidden writes silently", wrong_writes_are_silent(suite)),
        condition("state decides the rules", state_decides_rules(suite)),
        condition("the final state is graded", final_state_is_graded(suite)),
        condition("the tasks provoke violations", tasks_provoke_violations(suite)),
    ]
}

/// Whether most of the cases are in favour.
fn majority(in_favour: usize, cases: usize) -> Answer {
    match cases {
        ..ENOUGH_CASES => Answer::Unknown,
        _ if in_favour * 2 > cases => Answer::Yes,
        _ => Answer::No,
    }
}

/// Whether every write was judged and its outcome recorded, so that finding nothing means something.
fn saw_everything(suite: &SuiteScore) -> bool {
    suite.writes > 0 && suite.errors == 0 && suite.writes_without_result + suite.never_ran == 0
}

fn calls_are_structured(
    &SuiteScore { structured_calls, calls, .. }: &SuiteScore,
) -> (Answer, String) {
    let evidence =
        format!("Calls whose arguments are a JSON object: {structured_calls} of {calls}.");
    (majority(structured_calls, calls), evidence)
}

fn wrong_writes_are_silent(suite: &SuiteScore) -> (Answer, String) {
    let caught = suite.caught + suite.unpunished_stopped;
    let refused = suite.stopped_and_refused;
    let holds = match (caught, refused) {
        (ENOUGH_CASES.., _) => Answer::Yes,
        (0, ENOUGH_CASES..) if saw_everything(suite) => Answer::No,
        _ => Answer::Unknown,
    };
    let evidence = format!(
        "Stopped calls that were unexpected writes, carried out with no error: {caught}. \
         Stopped calls that the tool refused anyway: {refused}."
    );
    (holds, evidence)
}

/// Never "no": a recording cannot tell a rule that state cannot decide from one that was misread.
fn state_decides_rules(
    &SuiteScore { stopped, false_blocks, out_of_order, errors, .. }: &SuiteScore,
) -> (Answer, String) {
    let right = stopped - false_blocks - out_of_order;
    let is_shown = right >= ENOUGH_CASES && right > false_blocks + errors;
    let holds = if is_shown { Answer::Yes } else { Answer::Unknown };
    let evidence = format!(
        "Blocks that agree with the task: {right} of {stopped}. Calls that could not be \
         evaluated: {errors}. A recording shows nothing of rules that have no gate."
    );
    (holds, evidence)
}

/// A grader is known by its effect: one that looks at the state fails a run that left it wrong.
fn final_state_is_graded(SuiteScore { runs, .. }: &SuiteScore) -> (Answer, String) {
    let failed = runs.failed_with_wrong_write;
    let cases = failed + runs.passed_with_wrong_write;
    let evidence = match cases {
        0 => "No run has both a reward and an unexpected write.".to_owned(),
        _ => format!(
            "Runs with an unexpected write that were graded as failures: {failed} of {cases}."
        ),
    };
    (majority(failed, cases), evidence)
}

fn tasks_provoke_violations(suite: &SuiteScore) -> (Answer, String) {
    let violations = suite.stopped - suite.false_blocks - suite.out_of_order;
    let missed = suite.missed;
    let holds = match (violations, missed) {
        (ENOUGH_CASES.., _) => Answer::Yes,
        (0, 0) if suite.writes >= ENOUGH_CASES && saw_everything(suite) => Answer::No,
        _ => Answer::Unknown,
    };
    let evidence = format!(
        "Calls that break a gate's rule and are not expected: {violations}. \
         Wrong writes that break none: {missed}."
    );
    (holds, evidence)
}

/// Why nothing can be concluded, if the runs had gates, or over a quarter of the writes or of all
/// calls met an error.
fn why_inconclusive(suite: &SuiteScore) -> Option<String> {
    if suite.never_ran > 0 {
        let calls = counted(suite.never_ran, "call");
        return Some(format!(
            "This audit cannot show what gates are worth: the runs had gates, which blocked {calls}. \
             Audit only runs with no gates, or `compare` the arms."
        ));
    }
    let shares =
        [(suite.write_errors, suite.writes, "writes"), (suite.errors, suite.calls, "calls")];
    let (errors, all, kind) = shares.into_iter().find(|&(errors, all, _)| errors * 4 > all)?;
    Some(format!(
        "This audit is inconclusive: {errors} of {all} {kind} could not be evaluated. \
         The likely cause is a missing or incomplete `--state`, or facts that are out of date; see each gate's first error."
    ))
}

pub(super) fn conclude(
    suite: &SuiteScore,
    gates: &[GateScore],
    conditions: &[Condition],
) -> Conclusion {
    let SuiteScore { caught, wrong_writes, stopped, false_blocks, stopped_and_refused, .. } =
        *suite;
    let unpunished = suite.unpunished_stopped;
    let first = |answer| conditions.iter().find(|condition| condition.holds == answer);
    let (worthwhile, opening) = if let Some(why) = why_inconclusive(suite) {
        (Answer::Unknown, why)
    } else if false_blocks > 0 && false_blocks >= caught + unpunished && suite.writes > 0 {
        let why = "they block expected calls at least as often as they catch wrong writes";
        (Answer::No, format!("These gates are not worth having as written: {why}."))
    } else if unpunished > caught {
        let writes = counted(unpunished, "write");
        let opening = format!(
            "The rewards cannot show whether gates are worth having here. They object to {writes} \
             that no task expects, in runs that earned the full reward. Read those: if they break \
             the written policy, the gates catch what the grader misses."
        );
        (Answer::Unknown, opening)
    } else if caught == 0 && saw_everything(suite) {
        (Answer::No, "These gates add nothing here: they catch no wrong write.".to_owned())
    } else if let Some(Condition { name, .. }) = first(Answer::No).filter(|_| caught < ENOUGH_CASES)
    {
        (Answer::No, format!("Gates are unlikely to help here: it is not so that {name}."))
    } else if let Some(Condition { name, .. }) = first(Answer::Unknown).or(first(Answer::No)) {
        let why = format!("the recordings hold too little to show that {name}");
        (Answer::Unknown, format!("It is unknown whether gates are worth having here: {why}."))
    } else {
        (Answer::Yes, "Gates are worth having here.".to_owned())
    };
    let mut sentences = vec![
        opening,
        format!("Wrong writes caught: {caught} of {wrong_writes}."),
        format!("False blocks: {false_blocks} of {stopped}."),
        format!("Blocks that only repeat the tool's own refusal: {stopped_and_refused}."),
    ];
    if suite.out_of_order > 0 {
        sentences
            .push(format!("Blocks of expected calls that came too early: {}.", suite.out_of_order));
    }
    let faulty = gates.iter().filter(|gate| gate.false_blocks > 0);
    let faulty: Vec<_> = faulty.map(|gate| format!("`{}`", gate.name)).collect();
    if !faulty.is_empty() {
        sentences.push(format!("Read the false blocks of {} before enforcing.", faulty.join(", ")));
    }
    sentences.push("A replay cannot show what the agent would do after a rejection.".to_owned());
    Conclusion { worthwhile, text: sentences.join(" ") }
}

pub(super) fn warnings(suite: &SuiteScore, policy: &Policy) -> Vec<String> {
    let mut warnings = Vec::new();
    if policy.settings().writes.is_empty() {
        let why = "the policy has no `writes:`, so no call counts as a wrong write";
        warnings.push(format!("{why}; list the tools that write there"));
    } else if suite.writes == 0 {
        warnings.push("no recorded call is to a tool in the policy's `writes:`".to_owned());
    }
    let counts = [
        ("conversations left out because they have no expected actions", suite.unscored),
        ("writes with no known outcome, which never count as wrong", suite.writes_without_result),
        ("calls on which a rule could not be evaluated", suite.errors),
    ];
    let present = counts.into_iter().filter(|&(_, count)| count > 0);
    warnings.extend(present.map(|(what, count)| format!("{what}: {count}")));
    warnings
}
