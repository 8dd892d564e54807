//! `forestall test`: a policy against its cases.

mod mutants;
mod recorded;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use forestall_authoring::cases::{self, CaseResult, Cases, Gap, TestReport};
use forestall_core::Policy;
use forestall_core::engine::RuleParts;
use serde::Serialize;

use self::mutants::Outcome;
use self::recorded::TraceFlags;
use crate::exit::Exit;
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, GOOD, Plain};

const INDENT: &str = "      ";

#[derive(Debug, Args)]
pub(crate) struct Test {
    /// The policy file, or its NAME.test.yaml
    policy: PathBuf,
    /// The cases [default: NAME.test.yaml beside NAME.yaml]
    cases: Option<PathBuf>,
    /// Fail unless the cases see every rule both pass and fail
    #[arg(long)]
    require_coverage: bool,
    /// Change each rule in small ways, and list the changes that no case notices
    #[arg(long)]
    mutate: bool,
    #[command(flatten)]
    traces: TraceFlags,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(flatten)]
    report: &'a TestReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    mutation: Option<&'a Outcome>,
}

impl Test {
    pub(crate) fn run(self) -> Result<Exit> {
        let (policy_path, path) = match (self.cases, cases::policy_beside(&self.policy)) {
            (Some(path), _) => (self.policy, path),
            (None, Some(policy)) => (policy, self.policy),
            (None, None) => (self.policy.clone(), cases::beside(&self.policy)),
        };
        let policy = Policy::load(&policy_path)?;
        let cases = Cases::load(&policy, &path)?;
        let report = cases.run(&policy);
        if !self.json {
            print(&report, &path)?;
        }
        let mut mutation = None;
        if self.mutate && report.failed > 0 {
            terminal::warn("nothing was mutated, because the cases must pass first");
        } else if self.mutate {
            mutation = Some(Outcome::run(&policy, &cases, self.traces)?);
        }
        if self.json {
            terminal::json_line(&Output { report: &report, mutation: mutation.as_ref() })?;
        } else if let Some(mutation) = &mutation {
            mutation.print(&path)?;
        }
        let has_findings = report.failed > 0
            || self.require_coverage && !report.uncovered.is_empty()
            || mutation.is_some_and(|mutation| mutation.has_findings());
        Ok(if has_findings { Exit::Findings } else { Exit::Clean })
    }
}

fn print(report: &TestReport, cases: &Path) -> io::Result<()> {
    let out = &mut terminal::out();
    for case in &report.cases {
        if case.passed {
            writeln!(out, "{GOOD}ok{GOOD:#}    {}", Plain(&case.name))?;
        } else {
            print_failure(out, case, cases)?;
        }
    }
    writeln!(out)?;
    for Gap { gate, rule, file, line, never_seen } in &report.uncovered {
        let gate = Plain(gate);
        let unseen = never_seen.join(" or ");
        let at = place(Path::new(file), *line);
        write!(out, "{CAUTION}not covered{CAUTION:#}: ")?;
        writeln!(out, "no case sees gate `{gate}`, rule {rule} {unseen}  {at}")?;
    }
    for file in &report.left_out {
        writeln!(out, "`{}` is left to its own cases, which were not run", Plain(file))?;
    }
    let coverage = match report.uncovered.len() {
        0 => "every rule is covered".to_owned(),
        1 => "1 rule is not covered".to_owned(),
        count => format!("{count} rules are not covered"),
    };
    writeln!(out, "{} passed, {} failed; {coverage}", report.passed, report.failed)
}

fn print_failure(out: &mut impl Write, case: &CaseResult, file: &Path) -> io::Result<()> {
    let CaseResult { name, line, mismatches, decision, rules, .. } = case;
    writeln!(out, "{BAD}FAIL{BAD:#}  {}  {}", Plain(name), place(file, *line))?;
    let objection = decision.gate.iter().zip(&decision.message);
    let lines = (mismatches.iter().cloned())
        .chain(objection.map(|(gate, message)| format!("`{gate}` said: {}", message.trim())))
        .chain(
            decision.errors.iter().map(|error| format!("error in {}", terminal::with_cause(error))),
        );
    for line in lines {
        writeln!(out, "{INDENT}{}", Plain(&line))?;
    }
    for RuleParts { gate, rule, key, parts } in rules.iter().filter(|it| !it.parts.is_empty()) {
        let rule = rule.map(|number| format!(", rule {number}")).unwrap_or_default();
        writeln!(out, "{INDENT}{BOLD}{}{BOLD:#}{rule}, {key}:", Plain(gate))?;
        terminal::tree(out, parts, INDENT)?;
    }
    Ok(())
}

fn place(file: &Path, line: usize) -> String {
    format!("{DIM}{}:{line}{DIM:#}", Plain(&file.to_string_lossy()))
}
