//! The admission of a tool call.

use forestall_expr::Fields;
use serde_json::{Value as Json, json};

use super::{Admission, ApprovalChange, Changes, Confirmation, Event, Inputs, Need, NewCall, Step};
use crate::call::Call;
use crate::conversation::Message;
use crate::engine::{Circumstances, EvaluationError, Locks, Options, Question, Ruling, Setting};
use crate::facts::{FactKey, Fetched, KnownFacts};
use crate::json::canonical;
use crate::policy::{Gate, Policy, fingerprint};
use crate::record::{Entry, Kind, ToolEntry};
use crate::redaction::{Redaction, RedactionKey, marked_fields};
use crate::server::Server;
use crate::session::Session;
use crate::totals::Share;
use crate::verdict::Verdict;

/// A call, before the gates of a policy.
#[derive(Clone, Copy, Debug)]
pub struct ToolCall<'a> {
    pub policy: &'a Policy,
    pub call: &'a Call,
    pub facts: KnownFacts<'a>,
    pub options: Options,
    /// Why the call could not be read. No gate runs, so no `when` can excuse it.
    pub unreadable: Option<&'a EvaluationError>,
    /// Set where the host can ask the user.
    pub confirmation: Option<&'a Confirmation>,
    /// Why its shares of totals cannot be kept.
    pub cannot_count: Option<&'a str>,
    pub server: Option<&'a Server>,
    /// Without it, nothing that is derived from a redacted value is kept.
    pub redaction_key: Option<&'a RedactionKey>,
}

impl<'a> ToolCall<'a> {
    pub fn new(
        policy: &'a Policy,
        call: &'a Call,
        facts: KnownFacts<'a>,
        options: Options,
    ) -> Self {
        Self {
            policy,
            call,
            facts,
            options,
            unreadable: None,
            confirmation: None,
            cannot_count: None,
            server: None,
            redaction_key: None,
        }
    }

    /// Rules on the call in memory, with `fetch` for each fact that is not known.
    pub fn rule_with(
        self,
        session: &Session,
        mut fetch: impl FnMut(&FactKey) -> Fetched,
    ) -> Ruling {
        Admission::new(self).run_in_memory(session, |keys| keys.iter().map(&mut fetch).collect())
    }

    pub(crate) fn question(&self, session: &'a Session) -> Question<'a> {
        let Self { call, facts, options, .. } = *self;
        Question { call, session, facts, options, circumstances: Circumstances::default() }
    }

    /// The call as the history keeps it.
    pub fn as_new_call(&self) -> NewCall {
        let mut args = self.call.args.clone();
        let mut redaction = self.redaction();
        redaction.strip(&mut args);
        redaction.note(&self.call.context);
        let secrets = self.redaction_key.and_then(|key| redaction.digests(key, self.call.at));
        let keeps_result = self.policy.keeps_results_of(&self.call.tool, self.server)
            && self.policy.keep_result_if.as_ref().is_none_or(|condition| self.meets(condition));
        NewCall { tool: self.call.tool.clone(), args, at: self.call.at, secrets, keeps_result }
    }

    /// Whether this is the call that the history holds as `tool` and `args`.
    pub fn is(&self, tool: &str, args: &Json) -> bool {
        tool == self.call.tool && canonical(args) == canonical(&self.as_new_call().args)
    }

    /// Takes redacted values out of the parts of a ruling that get logged. The agent's message stays.
    pub fn conceal_in_reports(&self, ruling: &mut Ruling) {
        let mut redaction = self.redaction();
        redaction.note(&self.call.args);
        redaction.note(&self.call.context);
        ruling.trace.facts.iter().for_each(|fact| redaction.note(&fact.value));
        redaction.reports(&mut ruling.decision);
    }

    fn redaction(&self) -> Redaction<'a> {
        Redaction::new(&self.policy.settings().redact)
    }

    /// Why a call that a rule holds cannot wait for a person.
    fn cannot_ask(&self, session: &Session, inputs: &Inputs) -> Option<&'static str> {
        if self.options.setting != Setting::Live {
            None
        } else if session.id().is_none() {
            Some("nobody can be asked, because the call has no session")
        } else {
            let why = "no approval can be requested or used, because the store failed";
            inputs.store_failure.as_ref().map(|_| why)
        }
    }

    /// Names the exact call in its session. The context is part of it, so that one user's approval
    /// is not another's.
    fn approval_subject(&self, session: &Session, server: Option<&Server>) -> String {
        let Call { tool, args, context, .. } = self.call;
        let tool = server.map_or_else(|| tool.clone(), |server| server.qualify(tool));
        let whole = canonical(&json!([session.id().unwrap_or_default(), tool, args, context]));
        let mut redaction = self.redaction();
        redaction.note(&whole);
        match self.redaction_key.filter(|_| redaction.has_secrets()) {
            // A short secret could be guessed against a plain hash.
            Some(key) => key.sign(&whole.to_string()),
            None => fingerprint(&whole.to_string()),
        }
    }

    /// A call that proceeds spends its approvals, and one that is held asks for the rest.
    fn approval_change(
        &self,
        Ruling { decision, trace }: &Ruling,
        session: &Session,
        inputs: &Inputs,
    ) -> Option<ApprovalChange> {
        let subject = || self.approval_subject(session, self.server);
        let goes_ahead = decision.verdict.proceeds();
        if let Some(answered) = self.confirmation.filter(|it| it.answer.is_some() && !goes_ahead) {
            return Some(ApprovalChange::Close { subject: subject(), key: answered.hashed_key() });
        }
        let state = inputs.approvals.as_ref()?;
        if goes_ahead {
            return Some(ApprovalChange::Spend(state.approvals.clone()));
        }
        let mut rules = trace.asking_rules();
        let term = self.policy.settings().approval_timeout;
        if let Some(confirmation) = self.confirmation.filter(|_| decision.prompt.is_some()) {
            let key = confirmation.hashed_key();
            return Some(ApprovalChange::Prompt { subject: subject(), key, rules, term });
        }
        rules.retain(|rule| self.confirmation.is_none() || !self.policy.user_can_waive(rule));
        let is_asked_already = rules.iter().all(|rule| state.asked.contains(rule));
        (decision.verdict == Verdict::Hold && !is_asked_already).then(|| ApprovalChange::Ask {
            subject: subject(),
            rules,
            term,
        })
    }

    /// What is kept of the conversation. Nothing can tell a redacted value in free text.
    fn messages_to_keep(&self, ruling: &Ruling, session: &Session) -> Option<&'a [Message]> {
        let is_kept = ruling.trace.read_conversation
            && session.id().is_some()
            && self.policy.settings().redact.is_empty();
        self.call.conversation.as_deref().filter(|_| is_kept)
    }
}

impl Event for ToolCall<'_> {
    type Ruling = Ruling;

    const KIND: Kind = Kind::Tool;

    fn locks(&self, session: &Session, inputs: &Inputs) -> Step<Locks> {
        if self.unreadable.is_some() || !self.policy.has_locks {
            return Ok(Locks::default());
        }
        self.policy.locks(&self.question(session), &inputs.facts)
    }

    fn confirmation(&self) -> Option<&Confirmation> {
        self.confirmation
    }

    fn reach(&self, gates: &[String], earlier: &str) -> Option<Fields> {
        self.policy.reach(gates, &self.call.tool, earlier)
    }

    fn rule(&self, session: &Session, inputs: &Inputs) -> Step<Ruling> {
        let lock_errors = inputs.lock_errors();
        let lapse = inputs.lapse();
        let circumstances = Circumstances {
            approvals: inputs.approvals.as_ref(),
            cannot_ask: self.cannot_ask(session, inputs),
            confirmation: self.confirmation,
            cannot_count: self.cannot_count,
            lock_errors: &lock_errors,
            lapse: lapse.as_ref(),
            store_failure: inputs.store_failure.as_deref(),
            unreadable: self.unreadable,
        };
        let question = Question { circumstances, ..self.question(session) };
        let ruling = self.policy.rule(&question, &inputs.facts)?;
        let is_unread = self.options.setting == Setting::Live
            && inputs.approvals.is_none()
            && inputs.store_failure.is_none();
        let may_have_asked_user = self.confirmation.is_some()
            && ruling.decision.verdict.proceeds()
            && self.policy.gates_for(self.call).any(Gate::may_ask_user);
        if is_unread && (ruling.decision.verdict == Verdict::Hold || may_have_asked_user) {
            // What was asked with no server named holds on every server.
            let servers = self.server.map(Some).into_iter().chain([None]);
            let subjects = servers.map(|server| self.approval_subject(session, server));
            return Err(Need::Approvals(subjects.collect()));
        }
        if self.options.setting == Setting::Live {
            // A store adds to a total as it was read, even where no rule has looked at it.
            let keys = ruling.trace.shares.iter().map(Share::key);
            let unread: Vec<_> = keys.filter(|key| !inputs.facts.contains_key(key)).collect();
            if !unread.is_empty() {
                return Err(Need::Facts(unread));
            }
        }
        Ok(ruling)
    }

    fn proceeds(ruling: &Ruling) -> bool {
        ruling.decision.verdict.proceeds()
    }

    fn changes(&self, ruling: &Ruling, session: &Session, inputs: &Inputs) -> Changes {
        let Call { tool, args, context, at, is_finish, .. } = self.call;
        let messages = self.messages_to_keep(ruling, session);
        let settings = self.policy.settings();
        let mut entry = ToolEntry {
            tool: tool.clone(),
            args: args.clone(),
            context: context.clone(),
            is_finish: *is_finish,
            conversation: messages.map(|all| all.iter().map(Message::id).collect()),
            server: self.server.cloned(),
            policy_version: settings.version.clone(),
            revision: session.revision(),
            decision: ruling.decision.clone(),
            trace: ruling.trace.clone(),
            approval_subject: (inputs.approvals.is_some() && ruling.trace.needs_approval())
                .then(|| self.approval_subject(session, self.server)),
            replayed: None,
        };
        let quotes = |name: &str| {
            self.policy.gates_for(self.call).any(|it| it.name == name && it.quotes_free_text())
        };
        self.redaction().entry(&mut entry, quotes);
        let mut streak = session.streak(tool).clone();
        streak.advance(self.call, &entry.decision);
        let proceeds = Self::proceeds(ruling);
        Changes {
            at: *at,
            entry: Entry::Tool(entry),
            streak,
            // In the history, a call with no arguments would break every rule that reads them.
            call: (proceeds && !is_finish && self.unreadable.is_none()).then(|| self.as_new_call()),
            shares: ruling.trace.shares.clone(),
            messages: messages.unwrap_or_default().to_vec(),
            leases: inputs.lease_change(proceeds, settings.lock_timeout),
            approvals: self.approval_change(ruling, session, inputs),
        }
    }

    fn ruling_in(&self, entry: Entry) -> Option<Ruling> {
        let Entry::Tool(ToolEntry { tool, args, decision, trace, .. }) = entry else { return None };
        // With a value redacted, the gates may have judged another than this call's.
        let is_same = marked_fields(&args).is_empty() && self.is(&tool, &args);
        is_same.then_some(Ruling { decision, trace })
    }

    fn ruling_on_ungated(&self, tool: &str, args: &Json) -> Option<Ruling> {
        self.is(tool, args).then(Ruling::allow)
    }
}
