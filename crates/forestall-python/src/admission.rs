//! One call, from its decision to its end.

use std::sync::{Arc, Mutex};

use forestall_core::Decision;
use forestall_core::facts::Answer;
use forestall_core::mutex::locked;
use forestall_core::record::ToolResult;
use forestall_runtime::binding::{Relay, RelayedLookups};
use forestall_runtime::{Gatekeeper, LoadedPolicy, OpenCall, Request};
use forestall_store::StoreError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::json;
use tokio::sync::oneshot;

use crate::inbox::Post;
use crate::job::{Job, Place};
use crate::plain_json::plain_record;
use crate::read_json;

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct Admission {
    work: Arc<Work>,
    /// The latest step: the decision, or the end.
    step: Mutex<Option<Step>>,
    process: u32,
}

struct Step {
    job: Arc<Job>,
    /// Gives the call's handle, if the step leaves the call open.
    open: oneshot::Receiver<Option<OpenCall>>,
}

struct Work {
    keeper: Gatekeeper,
    policy: Arc<LoadedPolicy>,
    request: Request,
    lookups: RelayedLookups<Post>,
}

impl Work {
    async fn decide(self: Arc<Self>) -> Option<OpenCall> {
        let admitted = self.keeper.admit_call(&self.policy, &self.request, &self.lookups).await;
        if admitted.is_err() && self.request.only_to_prompt {
            self.lookups
                .relay
                .send(&json!({"event": "done", "decision": Decision::allow(), "id": null}));
        }
        let admitted = admitted.ok()?;
        let done = json!({"event": "done", "decision": admitted.decision, "id": admitted.id});
        self.lookups.relay.send(&done);
        admitted.open
    }
}

impl Admission {
    pub(crate) fn new(
        keeper: Gatekeeper,
        policy: Arc<LoadedPolicy>,
        request: Request,
        lookups: RelayedLookups<Post>,
    ) -> Self {
        let work = Arc::new(Work { keeper, policy, request, lookups });
        Self { work, step: Mutex::default(), process: std::process::id() }
    }

    /// A call that was open at a fork is the parent's to end.
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Starts a step, which is given the one before it.
    fn take_step<F: Future<Output = Option<OpenCall>> + Send + 'static>(
        &self,
        python: Python<'_>,
        place: Place,
        work: impl FnOnce(Option<Step>) -> F,
    ) -> PyResult<()> {
        let (sender, open) = oneshot::channel();
        let mut step = locked(&self.step);
        let work = work(step.take());
        let job = Job::new(async move { drop(sender.send(work.await)) })?;
        *step = Some(Step { job: Arc::clone(&job), open });
        // Another thread could otherwise wait for it while holding the interpreter's lock.
        drop(step);
        job.advance(python, place, || ());
        Ok(())
    }

    fn reply(&self, python: Python<'_>, token: u64, answer: Answer) {
        let job = locked(&self.step).as_ref().map(|step| Arc::clone(&step.job));
        if let Some(job) = job.filter(|_| !self.is_inherited()) {
            let lookups = &self.work.lookups;
            job.advance(python, lookups.relay.place, || lookups.reply(token, answer));
        }
    }

    /// Runs `ending` after the step before it, if that left the call open. `post` gets `done`, with
    /// the store's error if there is one.
    fn end<F: Future<Output = Result<bool, StoreError>> + Send>(
        &self,
        python: Python<'_>,
        post: Post,
        ending: impl FnOnce(OpenCall) -> F + Send + 'static,
    ) -> PyResult<()> {
        if self.is_inherited() {
            post.send(&json!({"event": "done"}));
            return Ok(());
        }
        // Does nothing once the call is decided.
        self.work.request.ticket.cancellation.cancel();
        self.take_step(python, post.place, |before| async move {
            let mut error = None;
            if let Some(before) = before
                && let Ok(Some(open)) = before.open.await
            {
                error = ending(open).await.err().map(|why| why.to_string());
            }
            post.send(&json!({"event": "done", "error": error}));
            None
        })
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        // Dropping an open call wakes a task, and a child has none of its parent's threads.
        if self.is_inherited() {
            std::mem::forget(locked(&self.step).take());
        }
    }
}

#[pymethods]
impl Admission {
    /// Apart from `admit`, so that Python holds the call before it can take a lock.
    fn start(&self, python: Python<'_>) -> PyResult<()> {
        self.take_step(python, self.work.lookups.relay.place, |_| Arc::clone(&self.work).decide())
    }

    fn answer(&self, token: u64, value: &Bound<'_, PyString>) -> PyResult<()> {
        read_json(value).map(|json| self.reply(value.py(), token, Ok(json)))
    }

    fn fail(&self, token: u64, why: &Bound<'_, PyString>) {
        self.reply(why.py(), token, Err(why.to_string_lossy().into_owned()));
    }

    /// Records the result, and frees the locks.
    fn finish(&self, result: &Bound<'_, PyString>, ok: bool, post: Post) -> PyResult<()> {
        // The tool has run, so a result that is refused must not keep its call from ending.
        let read = ToolResult::new(read_json(result).unwrap_or_default(), ok);
        self.end(result.py(), post, |open| open.finish(read))
    }

    /// A quicker `finish`, for a success. False if it has done nothing, and that must follow.
    fn finish_if_plain(&self, result: &Bound<'_, PyAny>, post: Post) -> PyResult<bool> {
        let Some(record) = plain_record(result) else { return Ok(false) };
        self.end(result.py(), post, |open| open.finish_with_record(record)).map(|()| true)
    }

    /// A call that `may_have_run` stays pending, and its locks run out. Any other is withdrawn.
    fn give_up(&self, python: Python<'_>, may_have_run: bool, post: Post) -> PyResult<()> {
        self.end(
            python,
            post,
            async move |open| if may_have_run { Ok(true) } else { open.withdraw().await },
        )
    }
}
