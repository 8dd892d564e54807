//! Deciding a tool call, or an attempt to finish.

use forestall_core::admission::Confirmation;
use forestall_core::conversation::WrittenMessage;
use forestall_core::facts::{Fact, TOOL_SCHEMA};
use forestall_core::{Call, Decision, Message, Policy, Timestamp};
use forestall_expr::{did_you_mean, shorten};
use forestall_runtime::{Admitted, NotAdmitted, Request, SessionId, Ticket};
use forestall_store::{new_id, scoped_id};
use futures_util::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::error::{ApiError, Reply};
use super::input::given;
use super::routes::Context;
use crate::telemetry::{Start, TraceParent};

const NO_SESSION: &str = "the request has no `session`: set it to the conversation's id";

/// A call that an agent wants to make.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallRequest {
    /// The tool's name.
    tool: String,
    /// Its arguments.
    #[serde(default)]
    args: Map<String, Json>,
    /// The conversation's id. Without it, a rule that reads history has an evaluation error.
    session: Option<String>,
    /// What the host knows, such as the signed-in user.
    #[serde(default)]
    context: Map<String, Json>,
    /// Facts that the host has fetched itself. They come before the lookups' own sources.
    #[serde(default)]
    facts: Vec<Fact>,
    /// An id that is unique in the session. A repeated request gets the first one's decision.
    call_id: Option<String>,
    /// The messages so far. Without it, a rule that reads them has an evaluation error.
    conversation: Option<Vec<WrittenMessage>>,
    /// Says that the host can ask the user to confirm the call, or what they answered.
    confirmation: Option<ConfirmationRequest>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ConfirmationRequest {
    /// Any text that the model cannot know. Send the same one again with the answer.
    key: String,
    /// Whether the user said yes. Absent until they have been asked.
    answer: Option<bool>,
    /// Only finds out whether to ask. If not, the answer is `allow` with no `id`, nothing is stored,
    /// and the call has yet to be decided.
    #[serde(default)]
    only_to_prompt: bool,
}

/// An agent's attempt to end its turn.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FinishRequest {
    /// The conversation's id, within which rejections count toward the cap.
    session: String,
    /// The agent's last message.
    #[serde(default)]
    reply: String,
    /// What the host knows, such as the signed-in user.
    #[serde(default)]
    context: Map<String, Json>,
    /// Facts that the host has fetched itself.
    #[serde(default)]
    facts: Vec<Fact>,
    /// An id that is unique in the session. A repeated request gets the first one's decision.
    call_id: Option<String>,
    /// The messages so far, with the reply.
    conversation: Option<Vec<WrittenMessage>>,
}

/// What the two kinds of request share.
struct Asked {
    call: Call,
    session: Option<String>,
    facts: Vec<Fact>,
    call_id: Option<String>,
    conversation: Option<Vec<WrittenMessage>>,
    confirmation: Option<ConfirmationRequest>,
}

/// The decision on a call.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct CallReply {
    #[serde(flatten)]
    decision: Decision,
    /// The decision's id in the log. It is null if no gate covers the tool, or if the store failed.
    id: Option<i64>,
    /// The id under which to report the result.
    call_id: String,
    /// Whether this call id had been decided before.
    repeated: bool,
    /// If the call holds locks, when they run out unless they are renewed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    locked_until: Option<Timestamp>,
}

pub(super) fn session_of(id: Option<String>) -> SessionId {
    SessionId::or_unknown(given(id).as_deref(), NO_SESSION)
}

/// `at` is the fact's place in the request.
fn check_fact(at: usize, fact: &Fact, policy: &Policy) -> Reply<()> {
    let refuse = |why: String| Err(ApiError::invalid(format!("`facts[{at}]`: {why}")));
    if fact.lookup == TOOL_SCHEMA {
        return Ok(());
    }
    let name = shorten(&fact.lookup, 120);
    let Some(lookup) = policy.lookup(&fact.lookup) else {
        let names = policy.lookups().iter().map(|lookup| lookup.name.as_str());
        let hint = did_you_mean(&name, names).map(|help| format!(": {help}"));
        return refuse(format!("the policy has no lookup `{name}`{}", hint.unwrap_or_default()));
    };
    let wanted = lookup.params.len();
    let given = fact.args.len();
    if wanted == given {
        return Ok(());
    }
    refuse(format!("`{name}({})` takes {wanted} in `args`, not {given}", lookup.params.join(", ")))
}

pub(super) async fn decide(context: Context, input: CallRequest) -> Reply<CallReply> {
    let CallRequest { tool, args, session, facts, call_id, conversation, .. } = input;
    let call = Call::new(tool, args.into(), context.service.now());
    let call = call.with_context(input.context.into());
    let confirmation = input.confirmation;
    admit(context, Asked { call, session, facts, call_id, conversation, confirmation }).await
}

pub(super) async fn finish(context: Context, input: FinishRequest) -> Reply<CallReply> {
    let FinishRequest { session, reply, facts, call_id, conversation, .. } = input;
    let call = Call::finish(&reply, context.service.now()).with_context(input.context.into());
    let session =
        Some(given(Some(session)).ok_or_else(|| ApiError::invalid("`session` is empty"))?);
    admit(context, Asked { call, session, facts, call_id, conversation, confirmation: None }).await
}

fn read_messages(written: Vec<WrittenMessage>, policy: &Policy) -> Reply<Vec<Message>> {
    let read = written.into_iter().enumerate().map(|(at, message)| {
        message
            .read(policy)
            .map_err(|why| ApiError::invalid(format!("`conversation[{at}]`: {why}")))
    });
    read.collect()
}

async fn admit(Context { service, headers, .. }: Context, input: Asked) -> Reply<CallReply> {
    let start = Start::now(TraceParent::in_headers(&headers));
    let policy = service.policy.get();
    input.facts.iter().enumerate().try_for_each(|(at, fact)| check_fact(at, fact, &policy))?;
    let messages = input.conversation.map(|all| read_messages(all, &policy)).transpose()?;
    let call = messages.into_iter().fold(input.call, Call::with_conversation);
    let session = session_of(input.session);
    let chosen_id = given(input.call_id);
    let may_repeat = chosen_id.is_some();
    let call_id = chosen_id.unwrap_or_else(new_id);
    let stored_id = scoped_id(session.id(), &call_id);
    let ticket = Ticket { may_repeat, ..Ticket::new(session, Some(stored_id)) };
    let only_to_prompt = input.confirmation.as_ref().is_some_and(|it| it.only_to_prompt);
    let request = Request {
        call,
        ticket,
        facts: Fact::table(&input.facts),
        unreadable: None,
        confirmation: input.confirmation.map(|it| Confirmation { key: it.key, answer: it.answer }),
        only_to_prompt,
    };
    // A client that hangs up drops this future. The decision then ends by itself, and frees its locks.
    let _cancel_on_drop = request.ticket.cancellation.clone().drop_guard();
    let deciding = tokio::spawn(async move {
        let admitted = match service.gatekeeper.admit_call(&policy, &request, &()).await {
            Err(NotAdmitted::Cancelled) if only_to_prompt => {
                let decision = Decision::allow();
                return Ok(CallReply {
                    decision,
                    id: None,
                    call_id,
                    repeated: false,
                    locked_until: None,
                });
            }
            admitted => admitted?,
        };
        service.settings.telemetry.record_call(start, &request, &admitted);
        // The client renews from here on, so the handle is dropped. A repeat is a sign of life too.
        let locked_until = match &admitted.open {
            Some(open) => open.took_locks().then(|| open.renew()),
            None => (admitted.is_repeat && admitted.decision.verdict.proceeds())
                .then(|| service.gatekeeper.reopen(&policy, &request.ticket.call_id).renew()),
        };
        let locked_until = OptionFuture::from(locked_until).await.and_then(Result::ok).flatten();
        let Admitted { decision, id, is_repeat: repeated, .. } = admitted;
        Ok(CallReply { decision, id, call_id, repeated, locked_until })
    });
    match deciding.await.unwrap_or(Err(NotAdmitted::Cancelled)) {
        Ok(reply) => Ok(reply),
        Err(NotAdmitted::IdReused) => Err(ApiError::conflict(
            "this `call_id` was used for another call, or for one whose redacted arguments cannot be compared",
        )),
        Err(NotAdmitted::Cancelled) => Err(ApiError::unavailable("the service is stopping")),
    }
}
