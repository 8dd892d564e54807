//! What stops an experiment, and what stops only one trial.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use forestall_core::LoadError;
use forestall_core::tool_definitions::ToolsError;
use forestall_mcp::{ConnectError, UpstreamError};
use forestall_runtime::NotAdmitted;
use forestall_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum ExperimentError {
    #[error("cannot use `{}`: {why}", .path.display())]
    File { path: PathBuf, why: io::Error },
    #[error("another experiment is writing to `{}`", .0.display())]
    InUse(PathBuf),
    #[error("{}:{line}: no experiment wrote this line; give another `--out`", .path.display())]
    Foreign { path: PathBuf, line: usize },
    #[error(
        "`{}` has the task `{task}` from a run with another {changed}; give another `--out`",
        .path.display()
    )]
    Changed { path: PathBuf, task: String, changed: String },
    #[error("the task `{0}` needs tools; give the command that starts their server after `--`")]
    NoServer(String),
    #[error("the policy has no `writes:`, so no trial can be graded; list the tools that write")]
    NoWrites,
    #[error("stopped, as {0} trials in a row could not be run; the same command resumes")]
    KeepsFailing(usize),
    #[error("{0} of the trials could not be run; the same command retries them")]
    Incomplete(usize),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("{0}")]
    Server(Box<TrialError>),
    #[error("cannot read the server's list of tools: {0}")]
    Tools(ToolsError),
}

/// A fault of the set-up. It says nothing of the agent, so the trial is not saved.
#[derive(Debug, thiserror::Error)]
pub enum TrialError {
    #[error("no answer from the endpoint: {0}")]
    Unreachable(String),
    #[error("the endpoint answered with HTTP {status}: {body}")]
    Refused { status: u16, body: String },
    #[error("the endpoint's answer is no chat completion: {0}")]
    Unreadable(String),
    #[error("the server did not answer within {0:?}")]
    Late(Duration),
    #[error(transparent)]
    Start(#[from] io::Error),
    #[error("cannot connect to the server: {0}")]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Server(#[from] UpstreamError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    NotAdmitted(#[from] NotAdmitted),
    #[error(transparent)]
    Experiment(#[from] ExperimentError),
}
