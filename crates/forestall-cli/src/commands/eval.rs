//! `forestall eval`: one expression against given arguments and state.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use forestall_core::admission::ToolCall;
use forestall_core::engine::{Evaluation, Options};
use forestall_core::facts::{FactKey, Fetched, KnownFacts};
use forestall_core::{Call, LoadError, Policy, Session, Timestamp};
use serde_json::{Value as Json, json};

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
    /// What a lookup gives, such as 'order("A1")={"total": 40}'. May be repeated
    #[arg(long = "fact", value_name = "NAME(ARGS)=JSON", requires = "policy")]
    facts: Vec<String>,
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
            let error = value.as_ref().err();
            let value = value.as_ref().ok();
            let all = json!({"value": value, "error": error, "warnings": warnings, "parts": parts});
            terminal::json_line(&all)?;
        } else {
            for warning in &warnings {
                let help = warning.help().map(|help| format!("; {help}")).unwrap_or_default();
                terminal::warn(format_args!("{}{help}", warning.message()));
            }
            let out = &mut terminal::out();
            value.iter().try_for_each(|value| writeln!(out, "{}", Plain(&value.to_string())))?;
            terminal::tree(out, &parts, "")?;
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
        let facts = self.facts.iter().map(|text| fact(&policy, text)).collect::<Result<_>>()?;
        let options = Options { explain: self.explain, ..Options::default() };
        let event = ToolCall::new(&policy, &call, KnownFacts::new(&facts, state.as_ref()), options);
        Ok(event.evaluate(&self.expression, &Session::default()))
    }
}

fn fact(policy: &Policy, text: &str) -> Result<(FactKey, Fetched)> {
    let parts = text.split_once('(').and_then(|(name, rest)| {
        // An argument may itself hold `)=`.
        rest.match_indices(')').find_map(|(at, _)| {
            let value = rest.get(at + 1..)?.trim_start().strip_prefix('=')?;
            let args: Vec<Json> = serde_json::from_str(&format!("[{}]", rest.get(..at)?)).ok()?;
            Some((name.trim(), args, value))
        })
    });
    let (name, args, value) = parts.with_context(|| {
        format!(
            "`{text}` is not `NAME(ARGS)=JSON` with JSON arguments, such as `order(\"A1\")=null`"
        )
    })?;
    if let Some(total) = policy.total(name) {
        let takes = if total.has_key() { "its key" } else { "no argument" };
        ensure!(args.len() == usize::from(total.has_key()), "`{name}` takes {takes}");
        return Ok((total.fact_key(&args), Ok(parse(value, value)?)));
    }
    let lookup = policy.lookup(name).with_context(|| format!("no lookup is named `{name}`"))?;
    ensure!(lookup.params.len() == args.len(), "`{name}` takes `({})`", lookup.params.join(", "));
    Ok((FactKey::new(name, &args), Ok(parse(value, value)?)))
}

fn parse(flag: &str, text: &str) -> Result<Json> {
    serde_json::from_str(text).with_context(|| format!("`{flag}` is not valid JSON"))
}
