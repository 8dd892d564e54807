//! Tool gates.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use forestall_core::facts::{Answer, FactKey, Fetched, TOOL_SCHEMA};
use forestall_core::mutex::locked;
use forestall_core::tool_output::ToolOutput;
use forestall_core::{Call, CustomGate, Policy, Timestamp};
use forestall_runtime::lookups::{HostLookups, through_host_sqlite};
use forestall_runtime::{Edition, Gatekeeper, Request, SessionId, Watched};
use forestall_store::Store;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::background::spawn;
use crate::fork::PerProcess;
use crate::inbox::Post;
use crate::{policy_error, read_json};

const NO_SESSION: &str = "the call has no session: make it inside `with gates.session():`, \
                          or give the framework's run its id";

/// Reads a word such as `warn` as the policy file would.
pub(crate) fn word<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_value(text.into()).map_err(policy_error)
}

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct Engine {
    live: PerProcess<Live>,
}

#[derive(Clone)]
struct Live {
    keeper: Arc<Gatekeeper>,
    /// The keeper's edition, with the gates that have been added since.
    edition: Arc<Edition>,
}

impl Live {
    fn new(policy: Policy, store: Store) -> Self {
        let keeper = Arc::new(Gatekeeper::new(Watched::fixed(Edition::new(policy)), store, None));
        Self { edition: keeper.edition(), keeper }
    }

    fn renewed(&self) -> Self {
        Self::new(self.edition.policy.clone(), self.keeper.store().renewed())
    }
}

impl Engine {
    fn edition(&self) -> Arc<Edition> {
        self.live.with(|live| Arc::clone(&live.edition))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(
        path: Option<PathBuf>,
        text: &str,
        only: Vec<String>,
        without: Vec<String>,
        store: Option<&str>,
    ) -> PyResult<Self> {
        let mut policy =
            path.map_or_else(|| Policy::from_yaml(text), Policy::load).map_err(policy_error)?;
        policy.select(&only, &without).map_err(policy_error)?;
        let store = Store::at(store).map_err(policy_error)?;
        Ok(Self { live: PerProcess::new(Live::new(policy, store), Live::renewed) })
    }

    /// The gates and the lookups, as JSON.
    fn describe(&self) -> String {
        let policy = &self.edition().policy;
        let gates = policy
            .gates()
            .iter()
            .map(|gate| json!({"name": gate.name, "description": gate.description}));
        let lookups = policy.lookups().iter().map(|lookup| {
            let is_live = lookup.sql.is_some() || lookup.http.is_some();
            json!({"name": lookup.name, "timeout": lookup.timeout.as_secs_f64(), "has_snapshot": lookup.has_snapshot(), "is_live": is_live})
        });
        json!({"gates": gates.collect::<Json>(), "lookups": lookups.collect::<Json>()}).to_string()
    }

    fn add_gate(
        &self,
        name: String,
        tools: Vec<String>,
        before: Option<String>,
        mode: Option<&str>,
        on_error: Option<&str>,
    ) -> PyResult<()> {
        let gate = before.into_iter().fold(CustomGate::hosted(name, tools), CustomGate::before);
        let gate = mode.map(word).transpose()?.into_iter().fold(gate, CustomGate::mode);
        let gate = on_error.map(word).transpose()?.into_iter().fold(gate, CustomGate::on_error);
        self.live.with(|live| {
            let mut policy = live.edition.policy.clone();
            policy.add_gate(gate).map_err(policy_error)?;
            live.edition = Arc::new(Edition::new(policy));
            Ok(())
        })
    }

    fn is_error_text(&self, text: &Bound<'_, PyString>) -> bool {
        self.edition().policy.is_error_text(&text.to_string_lossy())
    }

    /// Once started, `post` gets a `need` for each fact that Python has, and at last `done`.
    #[expect(clippy::too_many_arguments, reason = "one call crosses to Rust for each decision")]
    fn admit(
        &self,
        tool: String,
        args: &Bound<'_, PyString>,
        session: Option<&str>,
        context: &Bound<'_, PyString>,
        now: Option<&str>,
        functions: HashSet<String>,
        has_state: bool,
        post: Post,
    ) -> PyResult<Admission> {
        let Live { keeper, edition } = self.live.with(|live| live.clone());
        let at = now.map_or_else(|| Ok(Timestamp::now()), |text| edition.policy.parse_time(text));
        let call = Call::new(tool, read_json(args)?, at.map_err(PyValueError::new_err)?);
        let session =
            session.map_or_else(|| SessionId::Unknown(NO_SESSION.to_owned()), SessionId::known);
        let work = Arc::new(Work {
            keeper,
            edition,
            request: Request::new(call.with_context(read_json(context)?), session),
            functions,
            has_state,
            post,
            asked: Mutex::default(),
        });
        Ok(Admission { work, step: Mutex::default(), process: std::process::id() })
    }
}

struct Work {
    keeper: Arc<Gatekeeper>,
    edition: Arc<Edition>,
    request: Request,
    functions: HashSet<String>,
    has_state: bool,
    post: Post,
    asked: Mutex<(u64, Asked)>,
}

/// The needs that Python has yet to answer, by token.
type Asked = HashMap<u64, oneshot::Sender<Answer>>;

impl Work {
    async fn decide(self: Arc<Self>) {
        if let Some(admitted) = self.keeper.admit(&self.edition, &self.request, &*self).await {
            self.post
                .send(&json!({"event": "done", "decision": admitted.decision, "id": admitted.id}));
        }
    }

    fn ask(&self, source: &str, key: &FactKey, detail: Json) -> BoxFuture<'static, Answer> {
        let (sender, answer) = oneshot::channel();
        let token = {
            let (count, asked) = &mut *locked(&self.asked);
            *count += 1;
            asked.insert(*count, sender);
            *count
        };
        self.post.send(&json!({"event": "need", "token": token, "source": source, "name": key.lookup, "args": key.args, "detail": detail}));
        answer.map(|sent| sent.unwrap_or_else(|_| Err("the caller went away".to_owned()))).boxed()
    }
}

impl HostLookups for Work {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let Some(lookup) = policy.lookup(&key.lookup) else {
            return Some(self.ask("predicate", key, Json::Null).map(|ruling| Ok(ruling?)).boxed());
        };
        let fact_from = |given| lookup.fact_from(key, given, policy.settings());
        if self.functions.contains(&key.lookup) {
            let asking = self.ask("function", key, Json::Null);
            return Some(
                asking.map(move |given| fact_from(given.map(ToolOutput::relayed))).boxed(),
            );
        }
        if self.has_state && lookup.has_snapshot() {
            // Python follows a plain path itself, and otherwise gives the whole state.
            let path = lookup.snapshot_path(key);
            let asking = self.ask("state", key, json!(path));
            let fact = asking.map(move |given| match given {
                Ok(state) if path.is_none() => lookup.snapshot_of(key, &state, policy.settings()),
                Ok(record) => Ok(record),
                failed @ Err(_) => fact_from(failed),
            });
            return Some(fact.boxed());
        }
        through_host_sqlite(policy, key, |query| self.ask("sqlite", key, query))
    }

    fn schema<'a>(&'a self, tool: &'a str) -> Option<BoxFuture<'a, Answer>> {
        Some(self.ask("schema", &FactKey::new(TOOL_SCHEMA, [&tool.into()]), Json::Null))
    }

    fn keeps_time(&self) -> bool {
        true
    }
}

/// One call, from its decision to its end.
#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct Admission {
    work: Arc<Work>,
    step: Mutex<Option<JoinHandle<()>>>,
    process: u32,
}

impl Admission {
    /// Runs `ending` after the step before it. `post` gets `done`, with the error that it gives.
    fn end(
        &self,
        post: Post,
        ending: impl Future<Output = Option<String>> + Send + 'static,
    ) -> PyResult<()> {
        // A call that was open at a fork is the parent's to end.
        if self.process != std::process::id() {
            post.send(&json!({"event": "done"}));
            return Ok(());
        }
        // Does nothing once the call is decided.
        self.work.request.cancellation.cancel();
        let mut step = locked(&self.step);
        let before = step.take();
        *step = Some(spawn(async move {
            if let Some(before) = before {
                drop(before.await);
            }
            post.send(&json!({"event": "done", "error": ending.await}));
        })?);
        Ok(())
    }

    fn reply(&self, token: u64, answer: Answer) {
        if let Some(sender) = locked(&self.work.asked).1.remove(&token) {
            drop(sender.send(answer));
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
        read_json(value).map(|value| self.reply(token, Ok(value)))
    }

    fn fail(&self, token: u64, why: &Bound<'_, PyString>) {
        self.reply(token, Err(why.to_string_lossy().into_owned()));
    }

    /// Records the result, and frees the locks.
    fn finish(&self, result: &Bound<'_, PyString>, ok: bool, post: Post) -> PyResult<()> {
        // The tool has run, so a result that is refused must not keep its call from ending.
        let result = read_json(result).map(ToolOutput::relayed).unwrap_or_default();
        let work = Arc::clone(&self.work);
        self.end(post, async move {
            let Request { call_id, call, .. } = &work.request;
            let finished = work.keeper.finish(call_id, Some(&call.args), result, ok).await;
            finished.err().map(|why| why.to_string())
        })
    }

    /// Frees the locks. A call that `may_have_run` stays pending, and any other leaves the history.
    fn give_up(&self, may_have_run: bool, post: Post) -> PyResult<()> {
        let work = Arc::clone(&self.work);
        self.end(post, async move {
            let call_id = &work.request.call_id;
            if may_have_run {
                work.keeper.abandon(call_id).await;
            } else {
                work.keeper.withdraw(call_id).await;
            }
            None
        })
    }
}
