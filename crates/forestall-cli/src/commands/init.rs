//! `forestall init`: writes a first policy, or a built-in example.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args};
use forestall_authoring::starter::{Draft, Starter};
use forestall_core::diagnostic::read_text;
use forestall_core::tool_definitions::ToolDefinitions;
use forestall_server::mcp::stdio;
use serde_json::{Value as Json, json};

use super::recordings::read_unjudged;
use crate::exit::Exit;
use crate::terminal::{self, BOLD, Plain};

/// Each example's name, with the path and the text of its files.
const EXAMPLES: &[(&str, &[(&str, &str)])] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// The example that is meant to be installed as a hook.
const HOOK_EXAMPLE: &str = "coding-agent";

/// A launcher such as `npx` may have to download the server first.
const SERVER_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("source").required(true).args(["tools_file", "example", "server"]))]
#[command(override_usage = "forestall init [OPTIONS] <TOOLS_FILE | --example NAME | -- SERVER...>")]
pub(crate) struct Init {
    /// Tool definitions as JSON, as an MCP server lists them or a model's API takes them
    tools_file: Option<PathBuf>,
    /// The folder to write to [default: the current one]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Write out a built-in example
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(EXAMPLES.iter().map(|(name, _)| name)))]
    example: Option<String>,
    /// Recorded conversations, or folders of them, that show what agents read before each write
    #[arg(long, value_name = "TRACE", num_args = 1.., conflicts_with = "example")]
    traces: Vec<PathBuf>,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
    /// The command that starts an MCP server, to ask it for its tools
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<OsString>,
}

impl Init {
    pub(crate) fn run(self) -> Result<Exit> {
        let folder = self.dir.clone().unwrap_or_default();
        let starter = self.starter(&folder)?;
        starter.write(&folder, self.force)?;

        let out = &mut terminal::out();
        let shown = |name: &str| Plain(&folder.join(name).to_string_lossy()).to_string();
        for name in starter.names() {
            writeln!(out, "wrote {}", shown(name))?;
        }
        if let Some(policy) = starter.policy() {
            self.print_next_steps(out, &shown(policy), starter.has_tests_for(policy))?;
        }
        Ok(Exit::Clean)
    }

    fn print_next_steps(&self, out: &mut impl Write, policy: &str, has_tests: bool) -> Result<()> {
        writeln!(out, "\n{BOLD}Next{BOLD:#}, add a rule of your own to {policy}, then:")?;
        let policy = shell_word(policy);
        writeln!(out, "  forestall lint {policy}")?;
        if has_tests {
            writeln!(out, "  forestall test {policy}")?;
        }
        if self.example.as_deref() == Some(HOOK_EXAMPLE) {
            writeln!(
                out,
                "  forestall hook {policy} --install claude  # one of {}",
                forestall_hook::Agent::names()
            )?;
        }
        if self.example.is_none() {
            // The server's own command may hold a secret, so it is not repeated.
            writeln!(out, "  forestall proxy {policy} -- SERVER...")?;
            writeln!(
                out,
                "The gates only warn until you set `mode: enforce`, and `reject` in their cases."
            )?;
        }
        Ok(())
    }

    fn starter(&self, folder: &Path) -> Result<Starter> {
        let example = EXAMPLES.iter().find(|(name, _)| self.example.as_deref() == Some(name));
        if let Some((_, files)) = example {
            return Ok(Starter::of(files.iter().map(|&(name, text)| (name, text.to_owned()))));
        }
        let Some(path) = &self.tools_file else {
            let tools = super::block_on(async {
                Ok(stdio::list_tools(&self.server, SERVER_TIMEOUT).await?)
            })?;
            return self.draft(&json!({"tools": tools}), "the server's answer");
        };
        let name = path.display();
        let text = read_text(path).map_err(|why| anyhow!("cannot read `{name}`: {why}"))?;
        let tools =
            serde_json::from_str(&text).with_context(|| format!("`{name}` is not valid JSON"))?;
        let mut starter = self.draft(&tools, &format!("`{name}`"))?;
        starter.keep_tools_at(path, folder);
        Ok(starter)
    }

    /// `source` says where the `definitions` come from.
    fn draft(&self, definitions: &Json, source: &str) -> Result<Starter> {
        let tools =
            ToolDefinitions::parse(definitions).map_err(|why| anyhow!("in {source}, {why}"))?;
        let mut draft = Draft::new(&tools).map_err(|why| anyhow!("in {source}, {why}"))?;
        if !self.traces.is_empty() {
            let calls = self.observe_traces(&mut draft)?;
            ensure!(calls > 0, "the recordings hold no successful call of a tool in {source}");
        }
        Ok(Starter::for_tools(definitions, &draft))
    }

    /// Gives the number of recorded calls that the draft has learnt from.
    fn observe_traces(&self, draft: &mut Draft<'_>) -> Result<usize> {
        let mut observed = 0;
        let notes = read_unjudged(&self.traces, |replayed| {
            let recorded = replayed.calls.iter().filter_map(|call| {
                let recorded = replayed.conversation.calls.get(call.position)?;
                let has_no_error = call.ok == Some(true) || recorded.result.is_none();
                has_no_error.then_some((call.position, recorded))
            });
            observed += draft.observe(recorded.filter(|(_, call)| !call.never_ran));
            Ok(())
        })?;
        notes.warnings.iter().for_each(terminal::warn);
        Ok(observed)
    }
}

/// A path as it can be pasted into a shell.
fn shell_word(text: &str) -> String {
    let is_safe = |one: char| one.is_alphanumeric() || "_-./".contains(one);
    if text.chars().all(is_safe) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
