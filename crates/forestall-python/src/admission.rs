//! One call, from its decision to its end.

use std::sync::{Arc, Mutex};

use forestall_core::Decision;
use forestall_core::mutex::locked;
use forestall_core::record::ToolResult;
use forestall_runtime::{Gatekeeper, LoadedPolicy, OpenCall, Request};
use forestall_store::StoreError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::background::spawn;
use crate::inbox::Post;
use crate::lookups::PythonLookups;
use crate::read_json;

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct Admission {
    work: Arc<Work>,
    /// The latest step. It gives the call's handle, for as long as the call is open.
    step: Mutex<Option<JoinHandle<Option<OpenCall>>>>,
    process: u32,
}

struct Work {
    keeper: Gatekeeper,
    policy: Arc<LoadedPolicy>,
    request: Request,
    lookups: PythonLookups,
}

impl Work {
    async fn decide(self: Arc<Self>) -> Option<OpenCall> {
        let admitted = self.keeper.admit_call(&self.policy, &self.request, &self.lookups).await;
        if admitted.is_err() && self.request.only_to_prompt {
            self.lookups
                .post
                .send(&json!({"event": "done", "decision": Decision::allow(), "id": null}));
        }
        let admitted = admitted.ok()?;
        let done = json!({"event": "done", "decision": admitted.decision, "id": admitted.id});
        self.lookups.post.send(&done);
        admitted.open
    }
}

impl Admission {
    pub(crate) fn new(
        keeper: Gatekeeper,
        policy: Arc<LoadedPolicy>,
        request: Request,
        lookups: PythonLookups,
    ) -> Self {
        let work = Arc::new(Work { keeper, policy, request, lookups });
        Self { work, step: Mutex::default(), process: std::process::id() }
    }

    /// A call that was open at a fork is the parent's to end.
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Runs `ending` after the step before it, if that left the call open. `post` gets `done`, with
    /// the store's error if there is one.
    fn end<F: Future<Output = Result<bool, StoreError>> + Send>(
        &self,
        post: Post,
        ending: impl FnOnce(OpenCall) -> F + Send + 'static,
    ) -> PyResult<()> {
        if self.is_inherited() {
            post.send(&json!({"event": "done"}));
            return Ok(());
        }
        // Does nothing once the call is decided.
        self.work.request.ticket.cancellation.cancel();
        let mut step = locked(&self.step);
        let before = step.take();
        *step = Some(spawn(async move {
            let mut error = None;
            if let Some(before) = before
                && let Ok(Some(open)) = before.await
            {
                error = ending(open).await.err().map(|why| why.to_string());
            }
            post.send(&json!({"event": "done", "error": error}));
            None
        })?);
        Ok(())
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
    fn start(&self) -> PyResult<()> {
        *locked(&self.step) = Some(spawn(Arc::clone(&self.work).decide())?);
        Ok(())
    }

    fn answer(&self, token: u64, value: &Bound<'_, PyString>) -> PyResult<()> {
        read_json(value).map(|value| self.work.lookups.reply(token, Ok(value)))
    }

    fn fail(&self, token: u64, why: &Bound<'_, PyString>) {
        self.work.lookups.reply(token, Err(why.to_string_lossy().into_owned()));
    }

    /// Records the result, and frees the locks.
    fn finish(&self, result: &Bound<'_, PyString>, ok: bool, post: Post) -> PyResult<()> {
        // The tool has run, so a result that is refused must not keep its call from ending.
        let result = ToolResult::new(read_json(result).unwrap_or_default(), ok);
        self.end(post, |open| open.finish(result))
    }

    /// A call that `may_have_run` stays pending, and its locks run out. Any other is withdrawn.
    fn give_up(&self, may_have_run: bool, post: Post) -> PyResult<()> {
        self.end(
            post,
            async move |open| if may_have_run { Ok(true) } else { open.withdraw().await },
        )
    }
}
