//! `forestall audit`: each gate's score against the actions that tasks expect.

mod table;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use forestall_audit::audit::Auditor;
use forestall_audit::audit::report::AuditReport;
use forestall_audit::html::AuditPage;
use forestall_core::Policy;
use forestall_traces::Tasks;

use super::recordings::{RecordingFlags, ReplayOptions};
use crate::exit::Exit;
use crate::flags::{self, PolicyFlags};
use crate::terminal;

#[derive(Debug, Args)]
pub(crate) struct Audit {
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    recordings: RecordingFlags,
    /// Take expected actions from this list of tasks, in place of the recordings' own
    #[arg(long, value_name = "FILE")]
    tasks: Option<PathBuf>,
    /// Exit with 2 if a gate that fired has a lower precision, from 0 to 1
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    min_precision: Option<f64>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report to this file, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Audit {
    pub(crate) fn run(self) -> Result<Exit> {
        let report = self.report(&self.policy.load()?)?;
        if let Some(path) = &self.html {
            flags::write(path, &AuditPage::new(&report))?;
        }
        if self.json {
            terminal::json_line(&report)?;
        } else {
            table::print(&report)?;
        }
        report.warnings.iter().for_each(terminal::warn);
        Ok(self.min_precision.map_or(Exit::Clean, |least| check_precision(least, &report)))
    }

    fn report(&self, policy: &Policy) -> Result<AuditReport> {
        let tasks = self.tasks.as_deref().map(read_tasks).transpose()?;
        let mut auditor = Auditor::new(policy, self.html.is_some());
        let options = ReplayOptions { tasks: tasks.as_ref(), explain: true, show_progress: true };
        let notes = self.recordings.replay(policy, options, |replayed| {
            let task = replayed.conversation.task_among(tasks.as_ref());
            auditor.add(&replayed, task.and_then(|task| task.expected.as_deref()));
            Ok(())
        })?;
        let mut report = auditor.finish().map_err(|why| match &self.tasks {
            Some(path) => anyhow!("{why}; none has a `task_id` that is in `{}`", path.display()),
            None => anyhow!("{why}; give them with `--tasks FILE`, or use `forestall replay`"),
        })?;
        report.warnings.extend(notes.warnings);
        Ok(report)
    }
}

fn read_tasks(path: &Path) -> Result<Tasks> {
    let tasks = forestall_traces::read_tasks(&flags::read_json(path)?);
    ensure!(
        tasks.values().any(|task| task.expected.is_some()),
        "`{}` is not a list of tasks, each with an `id` and `evaluation_criteria.actions`",
        path.display()
    );
    Ok(tasks)
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("give a fraction from 0 to 1, such as 0.95")
}

/// Names each gate whose precision is below `least`. One that never fired has none.
fn check_precision(least: f64, report: &AuditReport) -> Exit {
    let mut exit = Exit::Clean;
    for gate in &report.gates {
        if let Some(precision) = gate.precision.filter(|&precision| precision < least) {
            let name = &gate.name;
            terminal::warn(format!("`{name}` has a precision of {precision:.3}, below {least}"));
            exit = Exit::Findings;
        }
    }
    exit
}
