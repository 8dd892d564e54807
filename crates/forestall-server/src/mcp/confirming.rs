//! Admitting a call that its user may have to confirm.

use forestall_core::admission::Confirmation;
use forestall_core::policy::Gate;
use forestall_runtime::{Admitted, Request, Ticket};
use forestall_store::new_secret;
use serde_json::Value as Json;

use super::elicitation::{self, Repeated, Way};
use super::message::Message;
use super::screening::Unjudged;
use super::{Caller, Proxy};

#[expect(clippy::large_enum_variant, reason = "nearly all are of the larger kind")]
pub(super) enum Judged {
    /// `None` if the call was cancelled, or if too many are waiting.
    Ruled(Option<Admitted>),
    /// The client is to get this, and to repeat the call with its user's answer.
    Question(Json),
}

impl Proxy {
    /// `repeated` is set where the message already answers a question.
    pub(super) async fn admit_confirmed(
        &self,
        call: &Unjudged,
        message: &Message,
        repeated: Option<&Repeated>,
        caller: &Caller,
    ) -> Judged {
        let Unjudged { policy, request } = call;
        let may_ask = policy.gates_for(&request.call).any(Gate::may_ask_user);
        let way = caller.to_client.as_ref().filter(|_| may_ask).and_then(|client| {
            Some((self.elicitations.way(message, &caller.scope.connection)?, client))
        });
        let admit = async |confirmation| {
            self.admit(call, &self.anew(request, confirmation), message, caller).await
        };
        if let Some(repeated) = repeated {
            let admitted = admit(Some(repeated.confirmation.clone())).await;
            // A yes that is not to this very call, or that has been used, only leads to a new question.
            if admitted.as_ref().is_none_or(|it| it.decision.prompt.is_none()) {
                return Judged::Ruled(admitted);
            }
        }
        let Some((way, client)) = way else {
            return Judged::Ruled(self.admit(call, request, message, caller).await);
        };
        let key = new_secret();
        let held = admit(Some(Confirmation { key: key.clone(), answer: None })).await;
        let Some(prompt) = held.as_ref().and_then(|held| held.decision.prompt.as_ref()) else {
            return Judged::Ruled(held);
        };
        let question = elicitation::question(prompt, &request.call);
        if way == Way::ByResult {
            return Judged::Question(elicitation::input_required(message, &question, key));
        }
        let Ok(place) = self.judging.try_acquire() else { return Judged::Ruled(None) };
        let term = policy.settings().approval_timeout;
        let answer =
            self.elicitations.ask(client, question, term, &request.ticket.cancellation).await;
        drop(place);
        // With no answer, it is held for an operator.
        Judged::Ruled(admit(answer.map(|yes| Confirmation { key, answer: Some(yes) })).await)
    }

    /// The same call, to be decided afresh.
    fn anew(&self, request: &Request, confirmation: Option<Confirmation>) -> Request {
        let mut call = request.call.clone();
        call.at = self.now();
        let ticket = Ticket {
            cancellation: request.ticket.cancellation.clone(),
            ..Ticket::new(request.ticket.session.clone(), None)
        };
        Request { ticket, confirmation, ..Request::new(call, request.ticket.session.clone()) }
    }
}
