//! `forestall explain`: how one stored decision was reached.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use forestall_authoring::cases::StoredCase;
use forestall_core::engine::{Finding, GateOutcome, Trace};
use forestall_core::record::{Entry, Record, StatusEntry, ToolEntry, ToolResult};
use forestall_core::server::Server;
use forestall_core::{Decision, Rejection};
use forestall_expr::shorten;
use forestall_store::Store;
use serde_json::Value as Json;

use crate::exit::Exit;
use crate::flags::StoreFlags;
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, GOOD, Plain};

/// Longer values are cut short. `--json` has them whole.
const VALUE_BYTES: usize = 400;

#[derive(Debug, Args)]
pub(crate) struct Explain {
    /// The decision's id, as `forestall log` shows it
    id: i64,
    #[command(flatten)]
    store: StoreFlags,
    /// Print the decision as JSON
    #[arg(long)]
    json: bool,
    /// Print the decision as a case for `forestall test`
    #[arg(long, conflicts_with = "json")]
    case: bool,
    /// Add the case to this cases file, in place of printing it
    #[arg(long, value_name = "FILE", requires = "case")]
    append: Option<PathBuf>,
}

impl Explain {
    pub(crate) fn run(self) -> Result<Exit> {
        let store = self.store.existing()?;
        let id = self.id;
        super::block_on(async {
            let record = store.decision(id).await?.with_context(|| {
                format!("the store has no decision `{id}`; `forestall log` lists those that it has")
            })?;
            if self.case {
                write_case(&record, &store, self.append.as_deref()).await?;
            } else if self.json {
                terminal::json_line(&record.to_json())?;
            } else {
                print(&record)?;
            }
            Ok(Exit::Clean)
        })
    }
}

async fn write_case(record: &Record, store: &Store, file: Option<&Path>) -> Result<()> {
    let Entry::Tool(entry) = &record.entry else {
        bail!("decision `{}` is about a status, and a case is a tool call", record.id);
    };
    let session = record.session.as_deref();
    let seen = store.seen_by(record).await?;
    let conversation = store.conversation_of(record).await?;
    let name = &format!("decision {}", record.id);
    let case = StoredCase {
        name,
        at: record.at,
        session,
        seen: &seen,
        conversation: conversation.as_deref(),
        entry,
        wrong_gates: &[],
    };
    let Some(file) = file else { return Ok(write!(terminal::out(), "{case}")?) };
    case.append_to(file)?;
    Ok(writeln!(terminal::out(), "added `{name}` to {}", Plain(&file.to_string_lossy()))?)
}

fn print(record: &Record) -> io::Result<()> {
    let out = &mut terminal::out();
    writeln!(
        out,
        "{BOLD}Decision {}{BOLD:#}  {}",
        record.id,
        terminal::verdict(record.entry.verdict())
    )?;
    row(out, "time", &record.at.to_string())?;
    for request in &record.approval_requests {
        let described = super::log::describe_request(request);
        row(out, "approval", &format!("{described} (decision {})", request.decision))?;
    }
    let session = record.session.as_deref();
    match &record.entry {
        Entry::Tool(entry) => print_call(out, entry, session, record.result.as_ref()),
        Entry::Status(entry) => print_status(out, entry, session),
    }
}

fn print_call(
    out: &mut impl Write,
    entry: &ToolEntry,
    session: Option<&str>,
    result: Option<&ToolResult>,
) -> io::Result<()> {
    let ToolEntry { tool, args, context, decision, trace, .. } = entry;
    row(out, "session", session.unwrap_or("(none)"))?;
    if let Some(server) = &entry.server {
        row(out, "server", server.as_str())?;
    }
    row(out, "call", &format!("{tool} {}", brief(args)))?;
    if context.as_object().is_none_or(|fields| !fields.is_empty()) {
        row(out, "context", &brief(context))?;
    }
    row(out, "policy", &entry.policy_version)?;
    decision.message.iter().try_for_each(|message| row(out, "message", message))?;
    if !entry.is_finish {
        row(out, "result", &tool_outcome(decision, result))?;
    }
    writeln!(out, "\n{BOLD}Gates{BOLD:#}")?;
    let is_of_hook = entry.server.as_ref().is_some_and(Server::is_hook);
    trace.gates.iter().try_for_each(|gate| print_gate(out, gate, trace, is_of_hook))?;
    let facts = trace.facts.iter().map(|fact| match &fact.error {
        Some(why) => format!("{} failed: {why}", fact.key()),
        None => format!("{} = {}", fact.key(), brief(&fact.value)),
    });
    section(out, "Facts", facts)?;
    let fate = if result.is_some_and(|result| !result.ok) { ", given back" } else { "" };
    let shares = trace.shares.iter().map(|it| format!("{} + {}{fate}", it.key(), it.amount));
    section(out, "Totals", shares)?;
    section(out, "Errors", decision.errors.iter().map(terminal::with_cause))?;
    print_rejections(out, &decision.rejections)
}

fn tool_outcome(decision: &Decision, result: Option<&ToolResult>) -> String {
    match result {
        Some(ToolResult { ok: true, value }) => format!("ok: {}", brief(value)),
        Some(ToolResult { value, .. }) => format!("failed: {}", brief(value)),
        None if decision.verdict.proceeds() => "none recorded".to_owned(),
        None => "the tool was not called".to_owned(),
    }
}

fn print_gate(
    out: &mut impl Write,
    gate: &GateOutcome,
    trace: &Trace,
    is_of_hook: bool,
) -> io::Result<()> {
    let waived: Vec<_> = trace.waived_rules().filter(|id| id.gate == gate.gate).collect();
    let (style, finding) = match gate.finding {
        Finding::Passed if !waived.is_empty() => (CAUTION, "passed with approval"),
        Finding::Passed => (GOOD, "passed"),
        Finding::Objected => (BAD, "objected"),
        Finding::Asked => (CAUTION, "asked for approval"),
        Finding::Errored => (CAUTION, "could not be evaluated"),
        Finding::NotJudged => (CAUTION, "was not judged"),
        Finding::NotApplicable => (DIM, "did not apply"),
        Finding::NotReached => (DIM, "was not reached"),
    };
    let name = Plain(&gate.gate);
    let mode = gate.mode.as_str();
    writeln!(out, "  {BOLD}{name}{BOLD:#} ({mode}) {style}{finding}{style:#}")?;
    // A hook is not told what the user then answers.
    let how = if is_of_hook { "by a person, or put to the user" } else { "by a person" };
    waived.iter().try_for_each(|id| writeln!(out, "    rule {} was waived {how}", id.rule))?;
    gate.message.iter().try_for_each(|message| writeln!(out, "    {}", Plain(message.trim())))?;
    gate.unmet.iter().try_for_each(|rule| writeln!(out, "    rule {rule} does not hold"))?;
    terminal::tree(out, &gate.parts, "    ")
}

fn print_status(out: &mut impl Write, entry: &StatusEntry, run: Option<&str>) -> io::Result<()> {
    let decision = &entry.decision;
    let endings = decision.allowed_suffixes.iter().map(|suffix| format!("*{suffix}"));
    let allowed: Vec<_> = decision.allowed.iter().cloned().chain(endings).collect();
    row(out, "run", run.unwrap_or("(none)"))?;
    row(out, "agent", &decision.agent)?;
    row(out, "status", decision.status.as_deref().unwrap_or("(none)"))?;
    row(out, "mode", entry.mode.as_str())?;
    row(out, "reason", decision.reason.as_str())?;
    row(out, "allowed", &allowed.join(", "))?;
    decision.message.iter().try_for_each(|message| row(out, "message", message))?;
    decision.event.iter().try_for_each(|event| row(out, "event", event))?;
    print_rejections(out, &decision.rejections)
}

fn print_rejections(out: &mut impl Write, rejections: &[Rejection]) -> io::Result<()> {
    let lines = rejections.iter().map(|one| format!("{}: {}", one.gate, one.message));
    section(out, "Rejections in a row", lines)
}

fn row(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "  {DIM}{label:8}{DIM:#} {}", Plain(text.trim()))
}

fn section(
    out: &mut impl Write,
    title: &str,
    mut lines: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    if lines.len() > 0 {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
    }
    lines.try_for_each(|line| writeln!(out, "  {}", Plain(&line)))
}

fn brief(json: &Json) -> String {
    shorten(&json.to_string(), VALUE_BYTES).into_owned()
}
