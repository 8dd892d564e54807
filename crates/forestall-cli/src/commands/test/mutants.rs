//! `forestall test --mutate`: the changes to a policy that no case notices.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use forestall_audit::wording::counted;
use forestall_authoring::cases::Cases;
use forestall_authoring::mutation::{self, Change, Mark, MutationReport, Survivor};
use forestall_core::Policy;
use indicatif::{ProgressFinish, ProgressIterator};
use serde::Serialize;

use super::recorded::{Baseline, Flip, Flips, TraceFlags};
use super::{INDENT, place};
use crate::commands::recordings;
use crate::terminal::{self, BAD, CAUTION, DIM, Plain};

#[derive(Serialize)]
pub(super) struct Outcome {
    mutants: usize,
    noticed: usize,
    survivors: Vec<Unnoticed>,
    equivalent: Vec<Unnoticed>,
    unused_marks: Vec<Mark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    recorded_calls: Option<usize>,
}

#[derive(Serialize)]
struct Unnoticed {
    #[serde(flatten)]
    survivor: Survivor,
    #[serde(skip_serializing_if = "Option::is_none")]
    flips: Option<Flips>,
}

impl Unnoticed {
    fn flips_a_verdict(&self) -> bool {
        self.flips.as_ref().is_some_and(|flips| flips.calls > 0)
    }
}

impl Outcome {
    pub(super) fn run(policy: &Policy, cases: &Cases, traces: TraceFlags) -> Result<Self> {
        let baseline = Baseline::replay(traces, policy)?;
        let MutationReport { mutants, survivors, unused_marks } = mutation::run(policy, cases);
        let mut unnoticed: Vec<_> =
            survivors.into_iter().map(|survivor| Unnoticed { survivor, flips: None }).collect();
        if let Some(baseline) = &baseline {
            for one in unnoticed.iter_mut().progress().with_finish(ProgressFinish::AndClear) {
                one.flips = Some(baseline.flips(&one.survivor.policy)?);
            }
        }
        let noticed = mutants - unnoticed.len();
        // A recorded call that tells a mutant from the policy proves its mark wrong.
        let (equivalent, survivors) = unnoticed
            .into_iter()
            .partition(|it| it.survivor.equivalent.is_some() && !it.flips_a_verdict());
        let recorded_calls = baseline.as_ref().map(Baseline::calls);
        Ok(Self { mutants, noticed, survivors, equivalent, unused_marks, recorded_calls })
    }

    pub(super) fn has_findings(&self) -> bool {
        !self.survivors.is_empty() || !self.unused_marks.is_empty()
    }

    pub(super) fn print(&self, cases: &Path) -> io::Result<()> {
        let out = &mut terminal::out();
        for survivor in &self.survivors {
            print_survivor(out, survivor)?;
        }
        for Mark { line, owner, change, .. } in &self.unused_marks {
            write!(out, "\n{CAUTION}unused mark{CAUTION:#} in {}", Plain(owner))?;
            writeln!(out, ", where no such change survives  {}", place(cases, *line))?;
            print_change(out, change)?;
        }
        writeln!(
            out,
            "\n{}: {} noticed, {} marked equivalent, {} survived",
            counted(self.mutants, "mutant"),
            self.noticed,
            self.equivalent.len(),
            self.survivors.len(),
        )?;
        let Some(calls) = self.recorded_calls else { return Ok(()) };
        let flipping = self.survivors.iter().filter(|it| it.flips_a_verdict()).count();
        writeln!(
            out,
            "{} would change a verdict among {}",
            counted(flipping, "survivor"),
            counted(calls, "recorded call")
        )
    }
}

fn print_survivor(out: &mut impl Write, unnoticed: &Unnoticed) -> io::Result<()> {
    let Survivor { file, line, column, owner, change, equivalent, .. } = &unnoticed.survivor;
    write!(out, "\n{BAD}SURVIVED{BAD:#} in {}", Plain(owner))?;
    writeln!(out, "  {DIM}{}:{line}:{column}{DIM:#}", Plain(file))?;
    print_change(out, change)?;
    let Some(Flips { calls, example: Some(flip) }) = &unnoticed.flips else { return Ok(()) };
    let Flip { session, task, index, tool, was, verdict } = flip;
    let despite = if equivalent.is_some() { ", though it is marked equivalent" } else { "" };
    let calls = counted(calls, "recorded call");
    writeln!(out, "{INDENT}{CAUTION}changes the verdict on {calls}{despite}{CAUTION:#}, such as")?;
    let at = recordings::place(task.as_deref(), session, *index);
    writeln!(out, "{INDENT}{} from `{was}` to `{verdict}` ({})", Plain(tool), Plain(&at))
}

/// With the keys that a mark has.
fn print_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    match change {
        Change::Drop { drop } => writeln!(out, "{INDENT}drop: {}", Plain(drop)),
        Change::Replace { from, to } => {
            writeln!(out, "{INDENT}from: {}\n{INDENT}to:   {}", Plain(from), Plain(to))
        }
    }
}
