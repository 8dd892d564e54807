//! `forestall report`: which gates deserve to be enforced.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use forestall_audit::advice::{self, Advice, GateReport, Subject, Trial};
use forestall_audit::wording::percent;
use forestall_core::{Policy, StatusGate, Timestamp};
use forestall_store::{AfterRejection, Endings, LabelCounts};

use crate::exit::Exit;
use crate::flags::{StoreFlags, ThresholdFlag};
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, GOOD, Plain};

#[derive(Debug, Args)]
pub(crate) struct ReportCommand {
    /// Report on this policy's gates [default: each gate's latest version in the store]
    policy: Option<PathBuf>,
    /// The registry of the status gate, in place of the policy's `status.registry.file`
    #[arg(long, value_name = "FILE", requires = "policy")]
    registry: Option<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl ReportCommand {
    pub(crate) fn run(self) -> Result<Exit> {
        let subjects = self.policy.as_deref().map(|path| self.subjects(path)).transpose()?;
        let store = self.store.existing()?;
        let threshold = self.threshold.threshold;
        let report = super::block_on(async {
            Ok(advice::report(&store, subjects, threshold, Timestamp::now()).await?)
        })?;
        if self.json {
            terminal::json_line(&report)?;
        } else if report.gates.is_empty() {
            writeln!(terminal::out(), "There is no gate to report on.")?;
        } else {
            let mut out = terminal::out();
            report.gates.iter().try_for_each(|gate| print(gate, &mut out))?;
            writeln!(out, "{DIM}This is advice. Only the policy file changes a mode.{DIM:#}")?;
        }
        Ok(Exit::Clean)
    }

    fn subjects(&self, policy: &Path) -> Result<Vec<Subject>> {
        let (status, _) = StatusGate::if_declared(policy, self.registry.as_deref())?;
        Ok(Subject::all_of(&Policy::load(policy)?, status.as_ref()))
    }
}

fn print(gate: &GateReport, out: &mut impl Write) -> io::Result<()> {
    let (style, advice) = match gate.advice {
        Advice::ReadyToEnforce => (GOOD, "ready to enforce"),
        Advice::KeepWatching => (CAUTION, "keep watching"),
        Advice::LikelyWrong => (BAD, "likely wrong"),
    };
    writeln!(out, "{BOLD}{}{BOLD:#}: {style}{advice}{style:#}", Plain(&gate.name))?;
    writeln!(out, "  {}", gate.why)?;
    let [low, high] = gate.precision_ci.map(percent);
    let precision = |share: f64| format!("{} ({low} to {high})", percent(share));
    let rows = [
        ("fires", (gate.decisions > 0).then(|| format!("{} of {}", gate.fires, gate.decisions))),
        ("labels", labels(gate.labels)),
        ("precision", gate.precision.map(precision)),
        ("next", after_rejection(gate.next)),
        ("ended well", (gate.endings.sessions > 0).then(|| endings(gate.endings))),
        ("trial", gate.trial.as_ref().map(trial)),
    ];
    for (name, value) in rows {
        value.map_or(Ok(()), |value| writeln!(out, "  {DIM}{name:11}{DIM:#}{value}"))?;
    }
    for flag in &gate.flags {
        writeln!(out, "  {CAUTION}{:11}{CAUTION:#}{}", "flag", flag.message)?;
    }
    writeln!(out)
}

fn labels(LabelCounts { right, wrong, unsure, hand_picked }: LabelCounts) -> Option<String> {
    tally(&[
        (right, "right"),
        (wrong, "wrong"),
        (unsure, "unsure"),
        (hand_picked, "picked by hand"),
    ])
}

fn after_rejection(next: AfterRejection) -> Option<String> {
    tally(&[
        (next.corrected, "corrected"),
        (next.repeated, "repeated"),
        (next.varied, "varied"),
        (next.gave_up, "gave up"),
        (next.capped, "reached the cap"),
        (next.open, "still open"),
    ])
}

/// The counts that are not zero, if there are any.
fn tally(counts: &[(u64, &str)]) -> Option<String> {
    let present = counts.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = present.map(|(count, words)| format!("{count} {words}")).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn endings(endings: Endings) -> String {
    format!("{} of {}", endings.ended_well, endings.sessions)
}

fn trial(trial: &Trial) -> String {
    let enforced = endings(trial.enforced);
    let warned = endings(trial.warned);
    let groups = format!("{enforced} ended well when enforced, {warned} when warned");
    let Some((difference, [low, high])) = trial.delta.zip(trial.ci) else {
        return groups;
    };
    let [difference, low, high] = [difference, low, high].map(|share| share * 100.0);
    format!(
        "{groups}: {difference:+.1} percentage points in the share that ended well \
         (95% interval {low:+.1} to {high:+.1})"
    )
}
