//! Exit codes, which keep "could not run" apart from "found something".

use std::process::ExitCode;

use forestall_core::Verdict;

pub(crate) const HELP: &str =
    "Exit codes: 0 allowed or clean, 1 could not run, 2 rejected or findings, 3 escalated.";

/// How a command ended. Of several outcomes, the greatest is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Clean,
    Findings,
    Escalated,
    CouldNotRun,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Escalate => Self::Escalated,
            _ if verdict.proceeds() => Self::Clean,
            _ => Self::Findings,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Clean => 0,
            Exit::CouldNotRun => 1,
            Exit::Findings => 2,
            Exit::Escalated => 3,
        })
    }
}
