//! What the server's messages mean for the calls in flight.
//!
//! A transport shows each message here before it relays it, so that the agent's next call already
//! finds the result in its history.

use forestall_core::record::ToolResult;
use forestall_core::tool_output::ToolOutput;
use futures_util::future::OptionFuture;
use serde_json::Value as Json;

use super::Proxy;
use super::in_flight::{Awaited, Key, RunningCall, Scope};
use super::message::{Message, error_text};
use super::record_answer::RecordAnswer;

/// The codes that SDKs give a request that was cancelled or timed out.
const GAVE_UP_CODES: [i64; 3] = [-32800, -32001, 408];

impl Proxy {
    pub(super) async fn observe(&self, scope: &Scope, message: &Message) {
        let key = message.response_id().map(|id| Key::Request(scope.clone(), id));
        let awaited = key.and_then(|key| {
            let mut in_flight = self.in_flight();
            // The server has not seen a call that is being judged, so this is not its answer.
            if matches!(in_flight.get(&key), Some(Awaited::Judging(_))) {
                return None;
            }
            in_flight.stop_renewing(&key);
            in_flight.remove(&key)
        });
        match (awaited, message.outcome()) {
            (Some(Awaited::Call(call)), Ok(result)) => {
                self.observe_result(scope, call, result).await
            }
            (Some(Awaited::Call(call)), Err(why)) => {
                if !is_giving_up(message.0.get("error")) {
                    finish(call, ToolOutput::failed(why.to_string())).await;
                }
            }
            (Some(Awaited::TaskResult(task)), Ok(result)) => {
                self.finish_task(scope, &task, ToolOutput::read(result)).await;
            }
            (Some(Awaited::ToolList), Ok(page)) => {
                self.catalog.add_page(page);
                self.catalog.check(&self.policy.get());
            }
            // That includes an error from `tasks/result`, which may only mean that the task expired.
            (_, outcome) => {
                if let Some(news) = outcome.ok().or_else(|| message.0.get("params")) {
                    self.observe_task(scope, news).await;
                }
            }
        }
    }

    /// A quicker [`observe`](Self::observe). False if it has done nothing, and that must follow.
    pub(super) async fn observe_record(&self, scope: &Scope, answer: &RecordAnswer<'_>) -> bool {
        let key = Key::Request(scope.clone(), answer.id());
        let is_of_call = self.in_flight().call(&key).is_some();
        let Some(record) = is_of_call.then(|| answer.record()).flatten() else { return false };
        let Some(call) = self.in_flight().remove_call(&key) else { return false };
        call.open.finish_with_record(record).await.ok();
        true
    }

    async fn observe_result(&self, scope: &Scope, call: RunningCall, result: &Json) {
        if let Some(task) = task_id(result) {
            renew(&call).await;
            self.in_flight().insert(Key::of_task(scope, task), Awaited::Call(call));
            self.observe_task(scope, result).await;
        } else if result.get("resultType").is_some_and(|kind| kind == "input_required") {
            // The client repeats the call with its input, and that is judged on fresh facts.
            call.open.withdraw().await.ok();
        } else {
            finish(call, ToolOutput::read(result)).await;
        }
    }

    /// News of a task comes in answers to `tasks/get` and `tasks/cancel`, and in notifications.
    async fn observe_task(&self, scope: &Scope, news: &Json) {
        let field = |name| news.get(name).and_then(Json::as_str);
        let Some((task, status)) = field("taskId").zip(field("status")) else { return };
        let key = Key::of_task(scope, task);
        match (status, news.get("result")) {
            ("completed", Some(result)) => {
                self.finish_task(scope, task, ToolOutput::read(result)).await
            }
            ("failed", _) if !is_giving_up(news.get("error")) => {
                let why = field("statusMessage")
                    .map_or_else(|| error_text(news.get("error")), str::to_owned);
                self.finish_task(scope, task, ToolOutput::failed(why)).await;
            }
            ("failed" | "cancelled", _) => self.in_flight().cancel(&key),
            // In 2025-11-25 even a completed task's result comes only through `tasks/result`.
            _ => {
                let renewal = self.in_flight().call(&key).map(|call| renew(call));
                OptionFuture::from(renewal).await;
            }
        }
    }

    async fn finish_task(&self, scope: &Scope, task: &str, output: ToolOutput) {
        let call = self.in_flight().remove_call(&Key::of_task(scope, task));
        if let Some(call) = call {
            finish(call, output).await;
        }
    }
}

/// A task's locks last for as long as the server keeps saying that it is at work.
fn renew(call: &RunningCall) -> impl Future + use<> {
    OptionFuture::from((call.open.took_locks() && !call.is_cancelled).then(|| call.open.renew()))
}

async fn finish(call: RunningCall, output: ToolOutput) {
    // A failure after a cancellation may be the cancellation itself, with the work half done.
    if output.ok || !call.is_cancelled {
        // A failure of the store has been logged, and the result must reach the agent all the same.
        call.open.finish(ToolResult::new(output.value, output.ok)).await.ok();
    }
}

/// Whether an error's code says only that somebody stopped waiting, so that the tool may still have run.
fn is_giving_up(error: Option<&Json>) -> bool {
    let code = error.and_then(|error| error.get("code")?.as_i64());
    code.is_some_and(|code| GAVE_UP_CODES.contains(&code))
}

/// The task that a call turned into, in the shape of 2026-07-28 or of 2025-11-25.
fn task_id(result: &Json) -> Option<&str> {
    let is_task = result.get("resultType").is_some_and(|kind| kind == "task");
    result.get("task").or(is_task.then_some(result))?.get("taskId")?.as_str()
}
