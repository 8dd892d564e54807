//! Asking the client's user to confirm a call, in both generations of the protocol.
//!
//! Before 2026-07-28 the proxy sends a request of its own while the call waits. From then on it
//! answers the call with a question, and the client repeats the call with the user's answer.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use forestall_core::Call;
use forestall_core::admission::Confirmation;
use forestall_core::mutex::locked;
use forestall_store::new_secret;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::message::Message;

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
/// Begins the ids of our requests and our `requestState`, and names our question among others.
const OURS: &str = "forestall-confirm";
/// A client need not end its session, so the older half are forgotten past twice this many.
const KNOWN_CONNECTIONS: usize = 50_000;

/// Takes the proxy's own messages to the client.
pub(super) type ToClient = mpsc::UnboundedSender<Json>;

/// How the user behind a call can be asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    ByRequest,
    ByResult,
}

#[derive(Debug, Default)]
pub(super) struct Elicitations {
    /// The connections whose `initialize` offered it: the latest, and those before.
    offered: Mutex<[HashSet<String>; 2]>,
    waiting: Mutex<HashMap<String, oneshot::Sender<Json>>>,
}

/// Our `requestState`. Only the store can say whether the key is good, and for which call.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Carried {
    key: String,
    /// What the call was bringing to the server, if that had asked for input itself.
    request_state: Option<Json>,
    input_responses: Option<Json>,
}

/// A call that a client has repeated with the answer to our question.
pub(super) struct Repeated {
    pub(super) confirmation: Confirmation,
    /// The call as it was first made, which is what the server gets.
    pub(super) call: Message,
}

impl Elicitations {
    /// Takes note of the `initialize` with which a connection began.
    pub(super) fn note_offer(&self, message: &Message, connection: &str) {
        if message.method() == Some("initialize") && offers_forms(message.param("capabilities")) {
            let [latest, before] = &mut *locked(&self.offered);
            if latest.len() >= KNOWN_CONNECTIONS {
                *before = std::mem::take(latest);
            }
            latest.insert(connection.to_owned());
        }
    }

    pub(super) fn way(&self, call: &Message, connection: &str) -> Option<Way> {
        let declared = call.param("_meta").and_then(|meta| meta.get(CAPABILITIES));
        if declared.is_some() {
            return offers_forms(declared).then_some(Way::ByResult);
        }
        locked(&self.offered).iter().any(|all| all.contains(connection)).then_some(Way::ByRequest)
    }

    /// Whether the user said yes. `None` if the client could not ask them, or gave no answer in time.
    pub(super) async fn ask(
        &self,
        client: &ToClient,
        question: Json,
        term: Duration,
        cancellation: &CancellationToken,
    ) -> Option<bool> {
        let id = format!("{OURS}-{}", new_secret());
        let (sender, answer) = oneshot::channel();
        locked(&self.waiting).insert(id.clone(), sender);
        let request =
            json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": question});
        let answered = async {
            client.send(request).ok()?;
            tokio::time::timeout(term, answer).await.ok()?.ok()
        };
        let response = cancellation.run_until_cancelled(answered).await.flatten();
        if locked(&self.waiting).remove(&id).is_some() {
            let params = json!({"requestId": id, "reason": "the call no longer waits for it"});
            let method = "notifications/cancelled";
            client.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).ok();
        }
        response?.get("result").map(is_yes)
    }

    /// Takes a client's answer to one of our requests, also a late one. False for any other message.
    pub(super) fn claim(&self, message: &Message) -> bool {
        let id = message.id().and_then(Json::as_str).filter(|id| id.starts_with(OURS));
        let Some(id) = id.filter(|_| message.method().is_none()) else { return false };
        if let Some(waiter) = locked(&self.waiting).remove(id) {
            waiter.send(message.0.clone()).ok();
        }
        true
    }
}

/// An offer that names no mode is one of forms.
fn offers_forms(capabilities: Option<&Json>) -> bool {
    let modes = capabilities.and_then(|all| all.get("elicitation")?.as_object());
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}

/// The form has a field, because some clients accept an empty one without asking.
pub(super) fn question(prompt: &str, Call { tool, args, .. }: &Call) -> Json {
    let field = json!({"type": "boolean", "title": "Go ahead", "default": false});
    json!({
        "mode": "form",
        "message": format!("{prompt}\n\n{tool} {args}"),
        "requestedSchema": {"type": "object", "properties": {"confirm": field}, "required": ["confirm"]},
    })
}

fn is_yes(result: &Json) -> bool {
    result.get("action").is_some_and(|action| action == "accept")
        && result.pointer("/content/confirm") == Some(&Json::Bool(true))
}

/// The answer to a call that puts the `question`.
pub(super) fn input_required(call: &Message, question: &Json, key: String) -> Json {
    let [request_state, input_responses] =
        ["requestState", "inputResponses"].map(|name| call.param(name).cloned());
    let result = json!({
        "resultType": "input_required",
        "inputRequests": {OURS: {"method": "elicitation/create", "params": question}},
        "requestState": format!("{OURS}{}", json!(Carried { key, request_state, input_responses })),
    });
    json!({"jsonrpc": "2.0", "id": call.id(), "result": result})
}

impl Repeated {
    pub(super) fn read(message: &Message) -> Option<Self> {
        let state = message.param("requestState")?.as_str()?.strip_prefix(OURS)?;
        let Carried { key, request_state, input_responses } = serde_json::from_str(state).ok()?;
        let answer = message.param("inputResponses").and_then(|all| all.get(OURS));
        let mut call = message.0.clone();
        let params = call.get_mut("params")?.as_object_mut()?;
        for (name, own) in [("requestState", request_state), ("inputResponses", input_responses)] {
            params.shift_remove(name);
            params.extend(own.map(|own| (name.to_owned(), own)));
        }
        let confirmation = Confirmation { key, answer: Some(answer.is_some_and(is_yes)) };
        Some(Self { confirmation, call: Message(call) })
    }
}
