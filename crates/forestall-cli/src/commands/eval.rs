//! `forestall eval`: one expression against given arguments and state.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use forestall::internal::{Evaluation, Options, Question};
use forestall::{Call, Facts, LoadError, Policy, Session, Timestamp};
use serde_json::{Value as Json, json};

use super::explain::print_parts;
use crate::exit::Exit;
use crate::flags::StateFlags;
use crate::terminal::{self, Plain};

#[derive(Debug, Args)]
pub(crate) struct Eval {
    /// The expression
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
    /// What the expression sees as `args`
    #[arg(long, value_name = "JSON", default_value = "{}")]
    args: String,
    /// A policy whose constants, definitions and lookups the expression may use
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// What the expression sees as `tool`
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    tool: String,
    /// What the expression sees as `context`
    #[arg(long, value_name = "JSON", default_value = "{}")]
    context: String,
    #[command(flatten)]
    state: StateFlags,
    /// Show the value of each part
    #[arg(long)]
    explain: bool,
    /// Print the value, the error, the warnings and the parts as JSON
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub(crate) fn run(self) -> Result<Exit> {
        let Evaluation { value, warnings, parts } = self.evaluate()?;
        if self.json {
            let (value, error) = (value.as_ref().ok(), value.as_ref().err());
            let all = json!({"value": value, "error": error, "warnings": warnings, "parts": parts});
            terminal::json_line(&all)?;
        } else {
            for warning in &warnings {
                let help = warning.help().map(|help| format!("; {help}")).unwrap_or_default();
                terminal::warn(format_args!("{}{help}", warning.message()));
            }
            let out = &mut terminal::out();
            value.iter().try_for_each(|value| writeln!(out, "{}", Plain(&value.to_string())))?;
            print_parts(out, &parts, "")?;
        }
        value.map_err(LoadError::from)?;
        Ok(Exit::Clean)
    }

    fn evaluate(&self) -> Result<Evaluation> {
        let blank = || Policy::from_yaml("{version: 1, gates: []}");
        let policy = self.policy.as_ref().map_or_else(blank, Policy::load)?;
        let now = self.state.now(&policy)?.unwrap_or_else(Timestamp::now);
        let call = Call::new(&self.tool, parse("--args", &self.args)?, now)
            .with_context(parse("--context", &self.context)?);
        let state = self.state.state()?;
        let question = Question {
            call: &call,
            session: &Session::default(),
            facts: &Facts::layered(None, state.as_ref()),
            options: Options { explain: self.explain, ..Options::default() },
        };
        Ok(policy.evaluate(&self.expression, &question))
    }
}

fn parse(flag: &str, text: &str) -> Result<Json> {
    serde_json::from_str(text).with_context(|| format!("`{flag}` is not valid JSON"))
}
