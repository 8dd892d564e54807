//! `forestall test`: a policy against its cases.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use forestall_authoring::cases::{self, CaseResult, Gap, TestReport};
use forestall_core::Policy;
use forestall_core::engine::RuleParts;

use crate::exit::Exit;
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, GOOD, Plain};

#[derive(Debug, Args)]
pub(crate) struct Test {
    /// The policy file, or its NAME.test.yaml
    policy: PathBuf,
    /// The cases [default: NAME.test.yaml beside NAME.yaml]
    cases: Option<PathBuf>,
    /// Fail unless the cases see every rule both pass and fail
    #[arg(long)]
    require_coverage: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Test {
    pub(crate) fn run(self) -> Result<Exit> {
        let (policy, path) = match (self.cases, cases::policy_beside(&self.policy)) {
            (Some(path), _) => (self.policy, path),
            (None, Some(policy)) => (policy, self.policy),
            (None, None) => (self.policy.clone(), cases::beside(&self.policy)),
        };
        let report = cases::run(&Policy::load(&policy)?, &path)?;
        if self.json { terminal::json_line(&report) } else { print(&report, &path) }?;
        let lacks_coverage = self.require_coverage && !report.uncovered.is_empty();
        Ok(if report.failed > 0 || lacks_coverage { Exit::Findings } else { Exit::Clean })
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
    let coverage = match report.uncovered.len() {
        0 => "every rule is covered".to_owned(),
        1 => "1 rule is not covered".to_owned(),
        count => format!("{count} rules are not covered"),
    };
    writeln!(out, "{} passed, {} failed; {coverage}", report.passed, report.failed)
}

fn print_failure(out: &mut impl Write, case: &CaseResult, file: &Path) -> io::Result<()> {
    const INDENT: &str = "      ";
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
