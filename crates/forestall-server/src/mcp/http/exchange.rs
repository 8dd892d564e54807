//! One request, from its judging to the end of its response.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::CONTENT_LENGTH;
use axum::http::{HeaderMap, Method, StatusCode};
use forestall_mcp::MAX_SERVER_MESSAGE_BYTES;
use forestall_mcp::UpstreamError;
use forestall_mcp::http::events::Events;
use forestall_net::http::read_body;
use reqwest::Response;
use serde_json::Value as Json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::headers;
use super::remote::Remote;
use crate::mcp::batch::{self, Portion, Screening};
use crate::mcp::in_flight::Key;
use crate::mcp::message::{self, INTERNAL_ERROR, Id, Message, Payload};
use crate::mcp::screening::Screened;
use crate::mcp::{Caller, Proxy};

pub(super) struct Exchange {
    proxy: Arc<Proxy>,
    remote: Arc<Remote>,
    caller: Caller,
    client: Client,
    /// Cuts short the waits for the server, and nothing else.
    cancelled: CancellationToken,
}

impl Exchange {
    pub(super) fn new(remote: Arc<Remote>, caller: Caller, client: Client) -> Self {
        let proxy = Arc::clone(&remote.proxy);
        Self { proxy, remote, caller, client, cancelled: CancellationToken::new() }
    }

    pub(super) async fn run(mut self, payload: Option<Payload>, bytes: Bytes) {
        // Before 2026-07-28 a call outlives its connection, so we stay to record its result.
        let closing_cancels =
            payload.is_none() || headers::is_stateless(&self.remote.route.headers);
        let requests = self.keys(&payload.as_ref().map(Payload::request_ids).unwrap_or_default());
        let proxy = Arc::clone(&self.proxy);
        let gone = self.client.gone();
        let cancelled = self.cancelled.clone();
        let done = CancellationToken::new();
        let watching = async {
            if closing_cancels && done.run_until_cancelled(gone).await.is_some() {
                cancelled.cancel();
                for key in &requests {
                    proxy.in_flight().cancel(key);
                }
            }
        };
        let relaying = async {
            match payload {
                None => self.forward(bytes, &[], &Json::Null).await,
                Some(Payload::Single(message)) => self.relay_message(&message, bytes).await,
                Some(Payload::Batch(messages)) => self.relay_batch(messages, bytes).await,
            }
            done.cancel();
        };
        tokio::join!(relaying, watching);
        // Outside a session, no other response can bring an answer that this one lacked.
        if !self.in_session() {
            for key in &requests {
                proxy.in_flight().give_up(key);
            }
        }
    }

    fn in_session(&self) -> bool {
        !self.caller.scope.connection.is_empty()
    }

    async fn relay_message(&mut self, message: &Message, bytes: Bytes) {
        match self.screen(message).await {
            Screened::Forward => self.forward_message(message, bytes).await,
            Screened::ForwardAs(bytes) => self.forward_message(message, bytes.into()).await,
            // Clients take any other status for a broken connection, and the model reads nothing.
            Screened::Answer(answer) => {
                self.client.answer(StatusCode::OK, answer.to_string()).await
            }
            Screened::Drop => self.client.start(StatusCode::ACCEPTED, HeaderMap::new()),
        }
    }

    /// A question for the user turns the response into a stream, in which the answer then follows.
    async fn screen(&mut self, message: &Message) -> Screened {
        let (to_client, mut own_messages) = mpsc::unbounded_channel();
        let caller = Caller { to_client: Some(to_client), ..self.caller.clone() };
        let proxy = &self.proxy;
        let screening = async move { proxy.screen(message, &caller).await };
        let asking = async {
            while let Some(message) = own_messages.recv().await {
                self.client.event(&message.to_string()).await;
            }
        };
        tokio::join!(screening, asking).0
    }

    async fn forward_message(&mut self, message: &Message, bytes: Bytes) {
        let call = message.tool().and(message.request_id());
        let id = message.id().unwrap_or(&Json::Null);
        match self.send(bytes, call.as_slice()).await {
            Ok(response) if self.client.has_started() => {
                self.answer_in_stream(response, call.as_slice(), id).await;
            }
            Ok(response) => {
                if let Some(connection) = headers::text(response.headers(), headers::SESSION) {
                    self.proxy.elicitations.note_offer(message, &connection);
                }
                self.relay_response(response, call.as_slice()).await;
            }
            Err(why) => self.fail(id, &why).await,
        }
        self.stop_renewing(message.request_id().as_slice());
    }

    async fn answer_in_stream(&mut self, response: Response, calls: &[Id], id: &Json) {
        match self.gather(response, calls).await {
            Ok(answers) => {
                for answer in answers {
                    self.client.event(&answer).await;
                }
            }
            Err(why) => self.fail(id, &why).await,
        }
    }

    async fn forward(&mut self, bytes: Bytes, calls: &[Id], id: &Json) {
        match self.send(bytes, calls).await {
            Ok(response) => self.relay_response(response, calls).await,
            Err(why) => self.fail(id, &why).await,
        }
    }

    async fn fail(&mut self, id: &Json, why: &UpstreamError) {
        let answer = message::error(id, INTERNAL_ERROR, &why.to_string());
        self.client.answer(StatusCode::BAD_GATEWAY, answer.to_string()).await;
    }

    /// Sends a body, and settles the `calls` in it that will get no answer.
    async fn send(&self, bytes: Bytes, calls: &[Id]) -> Result<Response, UpstreamError> {
        if self.cancelled.is_cancelled() {
            self.withdraw(calls).await;
            return Err(UpstreamError::Cancelled);
        }
        let route = &self.remote.route;
        let sending = route.send(route.method.clone(), route.headers.clone(), bytes);
        let response = match self
            .cancelled
            .run_until_cancelled(sending)
            .await
            .ok_or(UpstreamError::Cancelled)?
        {
            Ok(response) => response,
            Err(failure) => {
                if failure.is_connect() {
                    self.withdraw(calls).await;
                } else {
                    self.abandon(calls);
                }
                let why = UpstreamError::from(failure);
                tracing::warn!("{why}");
                return Err(why);
            }
        };
        let status = response.status();
        if status.is_client_error() || status.is_redirection() {
            self.withdraw(calls).await;
        }
        // To a GET, a server that offers no stream may say 404 though the session lives.
        let is_expired = route.method != Method::GET && status == StatusCode::NOT_FOUND;
        let is_deleted = route.method == Method::DELETE && status.is_success();
        if self.in_session() && route.is_endpoint && (is_deleted || is_expired) {
            let ended = &self.caller.scope.connection;
            let is_gone = |key: &Key| match key {
                Key::Request(scope, _) => scope.connection == *ended,
                Key::Task(connection, _) => connection == ended,
            };
            self.proxy.in_flight().give_up_all(is_gone);
        }
        Ok(response)
    }

    fn keys(&self, calls: &[Id]) -> Vec<Key> {
        calls.iter().map(|id| Key::Request(self.caller.scope.clone(), id.clone())).collect()
    }

    /// The calls did not run.
    async fn withdraw(&self, calls: &[Id]) {
        for key in self.keys(calls) {
            let call = self.proxy.in_flight().remove_call(&key);
            if let Some(call) = call {
                call.open.withdraw().await.ok();
            }
        }
    }

    /// The calls may have run, and we will never know.
    fn abandon(&self, calls: &[Id]) {
        self.keys(calls).iter().for_each(|key| self.proxy.in_flight().give_up(key));
    }

    /// The response has ended. In a session, a resumed stream may yet bring what it lacked.
    fn stop_renewing(&self, requests: &[Id]) {
        self.keys(requests).iter().for_each(|key| self.proxy.in_flight().stop_renewing(key));
    }

    async fn observe(&self, bytes: &[u8]) {
        for (message, _) in Message::from_server(bytes) {
            self.proxy.observe(&self.caller.scope, &message).await;
        }
    }

    async fn relay_response(&mut self, mut response: Response, calls: &[Id]) {
        let status = response.status();
        self.client.start(status, self.remote.route.headers_of(&response));
        // A subscription has no end to wait for, whatever content type its server gives it.
        let method = self.remote.route.headers.get("mcp-method");
        let is_subscription =
            calls.is_empty() && method.is_some_and(|method| method == "subscriptions/listen");
        if !is_subscription && !headers::is_event_stream(response.headers()) {
            // What a gateway says of a failure tells nothing of whether the tool ran.
            if status.is_server_error() {
                self.abandon(calls);
            }
            let Some((bytes, is_whole)) = self.read(&mut response).await else {
                self.abandon(calls);
                return self.client.abort().await;
            };
            if status.is_success() {
                self.observe(&bytes).await;
            }
            self.client.write(bytes).await;
            if is_whole {
                return;
            }
        }
        self.relay_stream(response).await;
    }

    async fn read(&self, response: &mut Response) -> Option<(Vec<u8>, bool)> {
        self.cancelled
            .run_until_cancelled(read_body(response, MAX_SERVER_MESSAGE_BYTES))
            .await?
            .ok()
    }

    /// A client acts on an event only at its end, so the chunk with that end is observed first.
    async fn relay_stream(&self, mut response: Response) {
        let mut events = Events::default();
        while let Some(chunk) = self.cancelled.run_until_cancelled(response.chunk()).await {
            let Ok(chunk) = chunk else { return self.client.abort().await };
            let Some(chunk) = chunk else { return };
            for data in events.feed(&chunk) {
                self.observe(&data).await;
            }
            self.client.write(chunk).await;
        }
    }

    /// A batch that does not go on whole gets one response, put together from ours and the server's.
    async fn relay_batch(&mut self, messages: Vec<(Message, String)>, bytes: Bytes) {
        let mut screening = Screening::new(messages);
        let mut is_first = true;
        if screening.is_whole(&Portion::default()) {
            return self.forward(bytes, &[], &Json::Null).await;
        }
        while let Some(portion) = screening.next(&self.proxy, &self.caller).await {
            if screening.is_whole(&portion) {
                self.forward(bytes, &portion.calls, &Json::Null).await;
                return self.stop_renewing(&portion.ids);
            }
            let answers = match self.send(portion.to_bytes().into(), &portion.calls).await {
                // Nothing has run, and the client must learn that it has to sign in or start anew.
                Ok(response) if is_first && !response.status().is_success() => {
                    self.relay_response(response, &portion.calls).await;
                    return self.stop_renewing(&portion.ids);
                }
                Ok(response) => self.gather(response, &portion.calls).await,
                Err(why) => Err(why),
            };
            self.stop_renewing(&portion.ids);
            screening.answers.extend(answers.unwrap_or_else(|why| {
                let failed =
                    |id: &Id| message::error(&id.to_json(), INTERNAL_ERROR, &why.to_string());
                portion.ids.iter().map(|id| failed(id).to_string()).collect()
            }));
            is_first = false;
        }
        if self.client.has_started() {
            for answer in screening.answers {
                self.client.event(&answer).await;
            }
        } else if screening.answers.is_empty() {
            self.client.start(StatusCode::ACCEPTED, HeaderMap::new());
        } else {
            self.client.answer(StatusCode::OK, batch::join(&screening.answers)).await;
        }
    }

    /// The answers in a response. A stream is relayed instead, since it may ask the client for input.
    async fn gather(
        &mut self,
        mut response: Response,
        calls: &[Id],
    ) -> Result<Vec<String>, UpstreamError> {
        let status = response.status();
        if status.is_success() && headers::is_event_stream(response.headers()) {
            let mut headers = self.remote.route.headers_of(&response);
            headers.remove(CONTENT_LENGTH);
            self.client.start(status, headers);
            self.relay_stream(response).await;
            return Ok(Vec::new());
        }
        let Some((bytes, true)) = self.read(&mut response).await.filter(|_| status.is_success())
        else {
            self.abandon(calls);
            return Err(UpstreamError::NoAnswer(status.as_u16()));
        };
        self.observe(&bytes).await;
        // An event's data must be one line, and JSON has line breaks only between its tokens.
        let messages = Message::from_server(&bytes).into_iter();
        Ok(messages.map(|(_, text)| text.get().replace(['\r', '\n'], "")).collect())
    }
}
