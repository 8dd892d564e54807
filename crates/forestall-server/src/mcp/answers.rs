//! What the server's messages mean for the calls in flight.
//!
//! A transport shows each message here before it relays it, so that the agent's next call already
//! finds the result in its history.

use forestall_core::tool_output::ToolOutput;
use forestall_runtime::Request;
use serde_json::Value as Json;

use super::Proxy;
use super::in_flight::{Awaited, Key, Scope};
use super::message::{Message, error_text};

impl Proxy {
    pub(super) async fn observe(&self, scope: &Scope, message: &Message) {
        let key = message.response_id().map(|id| Key::Request(scope.clone(), id));
        let awaited = key.and_then(|key| {
            let mut in_flight = self.in_flight();
            // The server has not seen a call that is being judged, so this is not its answer.
            if matches!(in_flight.get(&key), Some(Awaited::Judging(_))) {
                None
            } else {
                in_flight.remove(&key)
            }
        });
        match (awaited, message.outcome()) {
            (Some(Awaited::Call(request)), Ok(result)) => {
                match (task_id(result), result.get("resultType")) {
                    (Some(task), _) => {
                        self.in_flight().insert(task_key(scope, task), Awaited::Call(request));
                        self.observe_task(scope, result).await;
                    }
                    // The client repeats the call with its input, and that is judged on fresh facts.
                    (_, Some(kind)) if kind == "input_required" => {
                        self.gatekeeper.withdraw(&request.call_id).await
                    }
                    _ => self.finish(&request, ToolOutput::read(result)).await,
                }
            }
            (Some(Awaited::Call(request)), Err(why)) => {
                self.finish(&request, ToolOutput::failed(why)).await
            }
            (Some(Awaited::TaskResult(task)), outcome) => {
                self.finish_task(
                    scope,
                    &task,
                    outcome.map_or_else(ToolOutput::failed, ToolOutput::read),
                )
                .await;
            }
            (Some(Awaited::ToolList), Ok(page)) => {
                self.catalog.add_page(page);
                self.catalog.check(&self.gatekeeper.edition().policy);
            }
            (_, outcome) => {
                if let Some(news) = outcome.ok().or_else(|| message.0.get("params")) {
                    self.observe_task(scope, news).await;
                }
            }
        }
    }

    /// News of a task comes in answers to `tasks/get` and `tasks/cancel`, and in notifications.
    async fn observe_task(&self, scope: &Scope, news: &Json) {
        let field = |name| news.get(name).and_then(Json::as_str);
        let Some((task, status)) = field("taskId").zip(field("status")) else { return };
        let output = match (status, news.get("result")) {
            // In 2025-11-25 the result comes only through `tasks/result`.
            ("completed", Some(result)) => ToolOutput::read(result),
            ("failed", _) => ToolOutput::failed(
                field("statusMessage").map_or_else(|| error_text(news.get("error")), str::to_owned),
            ),
            ("cancelled", _) => ToolOutput::failed("the task was cancelled".to_owned()),
            _ => return,
        };
        self.finish_task(scope, task, output).await;
    }

    async fn finish_task(&self, scope: &Scope, task: &str, output: ToolOutput) {
        let awaited = self.in_flight().remove(&task_key(scope, task));
        if let Some(Awaited::Call(request)) = awaited {
            self.finish(&request, output).await;
        }
    }

    async fn finish(&self, request: &Request, output: ToolOutput) {
        // The gatekeeper has reported a failure, and the result must reach the agent all the same.
        let _ = self
            .gatekeeper
            .finish(&request.call_id, Some(&request.call.args), output.value, output.ok)
            .await;
    }
}

/// The task that a call turned into, in the shape of 2026-07-28 or of 2025-11-25.
fn task_id(result: &Json) -> Option<&str> {
    let is_task = result.get("resultType").is_some_and(|kind| kind == "task");
    result.get("task").or(is_task.then_some(result))?.get("taskId")?.as_str()
}

fn task_key(scope: &Scope, task: &str) -> Key {
    Key::Task(scope.connection.clone(), task.to_owned())
}
