//! `forestall log`: reads the decision log.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use forestall_core::record::{ApprovalRequest, Entry, Kind, Record, RequestState};
use forestall_core::{Reason, Timestamp, Verdict};
use forestall_expr::{parse_duration, shorten};
use forestall_store::{Filter, Pruned, Search, Store, UngatedCall};

use crate::exit::Exit;
use crate::flags::StoreFlags;
use crate::terminal::{self, BOLD, CAUTION, DIM, Plain};

const PAGE: u32 = 500;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Debug, Args)]
pub(crate) struct Log {
    #[command(flatten)]
    store: StoreFlags,
    /// Only where each of these words starts one in the arguments, a message or the session's id
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<Search>,
    /// Only this session or run
    #[arg(long, visible_alias = "run", value_name = "ID")]
    session: Option<String>,
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only statuses of this agent
    #[arg(long, value_name = "ID", conflicts_with = "tool")]
    agent: Option<String>,
    /// Only decisions in which this gate objected or had an error
    #[arg(long, value_name = "NAME")]
    gate: Option<String>,
    /// Only this verdict
    #[arg(long, value_parser = verdicts())]
    verdict: Option<Verdict>,
    /// Only decisions with an evaluation error
    #[arg(long)]
    errors: bool,
    /// Only decisions since a time, such as 2027-01-31T09:00:00Z, or of an age, such as 2h
    #[arg(long, value_name = "AGE_OR_TIME", value_parser = age_or_time)]
    since: Option<Timestamp>,
    /// Only the last N that match
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Keep printing new decisions
    #[arg(long, short)]
    follow: bool,
    /// Remove what is older than an age, such as 30d, or a time. Live sessions are kept whole
    #[arg(long, value_name = "AGE_OR_TIME", value_parser = age_or_time, conflicts_with_all = [
        "search", "session", "tool", "agent", "gate", "verdict", "errors", "since", "limit", "follow",
    ])]
    prune: Option<Timestamp>,
    /// Print a line of JSON for each decision
    #[arg(long)]
    json: bool,
}

fn verdicts() -> impl TypedValueParser<Value = Verdict> {
    PossibleValuesParser::new(["allow", "warn", "reject", "escalate", "hold"])
        .try_map(|word| serde_json::from_value(word.into()))
}

/// A time in UTC unless it says otherwise, or an age.
fn age_or_time(text: &str) -> Result<Timestamp> {
    let by_age = || Timestamp::now().checked_sub(parse_duration(text).ok()?.abs()).ok();
    by_age()
        .or_else(|| forestall_expr::parse_timestamp(text, &jiff::tz::TimeZone::UTC).ok())
        .ok_or_else(|| {
            anyhow!("expected an age such as `2h` or `30d`, or a time such as `2027-01-31`")
        })
}

impl Log {
    pub(crate) fn run(self) -> Result<Exit> {
        let store = if self.follow { self.store.open() } else { self.store.existing() }?;
        match self.prune {
            Some(cutoff) => super::block_on(self.prune(&store, cutoff)),
            None => super::block_on(self.print_all(&store)),
        }?;
        Ok(Exit::Clean)
    }

    async fn prune(&self, store: &Store, cutoff: Timestamp) -> Result<()> {
        let pruned = store.prune(cutoff, Timestamp::now()).await?;
        if self.json {
            return Ok(terminal::json_line(&pruned)?);
        }
        let Pruned { decisions, calls, sessions, shares, locks, policies } = pruned;
        Ok(writeln!(
            terminal::out(),
            "Removed decisions: {decisions}, calls: {calls}, sessions: {sessions}, \
             expired shares of totals: {shares}, expired locks: {locks}, policies: {policies}. \
             Live sessions were kept."
        )?)
    }

    fn filter(&self) -> Filter {
        let by_tool = self.tool.as_ref().map(|tool| (Kind::Tool, tool.clone()));
        let (kind, subject) =
            by_tool.or(self.agent.clone().map(|agent| (Kind::Status, agent))).unzip();
        Filter {
            kind,
            subject,
            session: self.session.clone(),
            gate: self.gate.clone(),
            verdict: self.verdict,
            errored: self.errors,
            since: self.since,
            search: self.search.clone(),
            ..Filter::default()
        }
    }

    async fn print_all(&self, store: &Store) -> Result<()> {
        let mut filter = self.filter();
        for call in
            store.sessions_matching(&filter, self.limit.unwrap_or(u32::MAX)).await?.iter().rev()
        {
            if self.json { terminal::json_line(&call.to_json()) } else { print_ungated(call) }?;
        }
        if let Some(limit) = self.limit {
            filter.after_id = store.newest(&filter, limit).await?.last().map(|first| first.id - 1);
        }
        loop {
            let page = store.oldest(&filter, PAGE).await?;
            for record in &page {
                if self.json { terminal::json_line(&record.to_json()) } else { print(record) }?;
            }
            match page.last() {
                Some(last) => filter.after_id = Some(last.id),
                None if self.follow => tokio::time::sleep(FOLLOW_INTERVAL).await,
                None => return Ok(()),
            }
        }
    }
}

pub(super) fn print(record: &Record) -> std::io::Result<()> {
    let mut out = terminal::out();
    let detail = match &record.entry {
        Entry::Tool(entry) => entry.args.to_string(),
        Entry::Status(entry) => match (&entry.decision.status, entry.decision.reason) {
            (Some(status), Reason::Allowed | Reason::Rejected) => format!("{status:?}"),
            (_, reason) => reason.as_str().to_owned(),
        },
    };
    writeln!(
        out,
        "{:>5}  {DIM}{}{DIM:#}  {} {BOLD}{}{BOLD:#} {}  {DIM}{}{DIM:#}",
        record.id,
        record.at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        terminal::verdict(record.entry.verdict()),
        Plain(&shorten(record.entry.subject(), 60)),
        Plain(&shorten(&detail, 80)),
        Plain(&shorten(record.session.as_deref().unwrap_or_default(), 40)),
    )?;
    for (gate, message) in objections(&record.entry) {
        writeln!(out, "       {}: {}", Plain(gate), Plain(message))?;
    }
    for request in &record.approval_requests {
        writeln!(out, "       {}", Plain(&describe_request(request)))?;
    }
    if let Entry::Tool(entry) = &record.entry {
        for error in &entry.decision.errors {
            writeln!(
                out,
                "       {CAUTION}error{CAUTION:#} in {}",
                Plain(&terminal::with_cause(error))
            )?;
        }
    }
    Ok(())
}

/// Every gate that objected. The one that blocked the call has the words that the agent was given.
fn objections(entry: &Entry) -> Vec<(&str, &str)> {
    let mut all = entry.objections();
    if let Some((gate, message)) = entry.gate().zip(entry.message()) {
        match all.iter_mut().find(|(name, _)| *name == gate) {
            // Those of a hold say that it is pending, which may no longer be so.
            Some(_) if entry.verdict() == Verdict::Hold => {}
            Some(own) => own.1 = message,
            None => all.push((gate, message)),
        }
    }
    all
}

pub(super) fn describe_request(request: &ApprovalRequest) -> String {
    let ApprovalRequest { state, expires_at, answer, .. } = request;
    let Some(answer) = answer else {
        let words =
            if *state == RequestState::Waiting { "waits for approval until" } else { "lapsed at" };
        return format!("{words} {expires_at:.0}");
    };
    let verb = if *state == RequestState::Refused { "refused" } else { "approved" };
    let name = answer.by.as_deref().unwrap_or("an operator");
    let note = answer.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    format!("{verb} by {name} at {:.0}{note}", answer.at)
}

fn print_ungated(call: &UngatedCall) -> std::io::Result<()> {
    writeln!(
        terminal::out(),
        "{:>5}  {DIM}{}{DIM:#}  ungated  {BOLD}{}{BOLD:#} {}  {DIM}{}{DIM:#}",
        "-",
        call.at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        Plain(&shorten(&call.tool, 60)),
        Plain(&shorten(&call.args.to_string(), 80)),
        Plain(&call.session),
    )
}
