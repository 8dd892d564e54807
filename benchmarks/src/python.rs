//! Plain Python predicates, which time themselves so that the pipe is not counted.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::Pass;
use crate::workload::Workload;

pub fn pass<'w>(work: &Workload<'_>) -> Result<Pass<'w>> {
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("../rules/predicates.py")]);
    let mut python = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = python.stdin.take().context("no pipe")?;
    let mut answers = BufReader::new(python.stdout.take().context("no pipe")?).lines();
    let job = json!({"tool": work.tool, "state": work.state, "calls": work.calls});
    input.write_all(format!("{job}\n").as_bytes())?;
    Ok(Box::new(move || {
        writeln!(input)?;
        let (seconds, verdicts) =
            serde_json::from_str(&answers.next().context("Python has stopped")??)?;
        Ok((Duration::from_secs_f64(seconds), verdicts))
    }))
}
