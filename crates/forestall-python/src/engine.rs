//! Tool gates.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use forestall_core::policy::Gate;
use forestall_core::{Call, Policy, Timestamp};
use forestall_runtime::binding::{self, Dialogue, HostedGate, RelayedLookups, SqliteReader};
use forestall_runtime::{Gatekeeper, LoadedPolicy, Request, SessionId};
use forestall_store::Store;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::de::DeserializeOwned;

use crate::admission::Admission;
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
    keeper: Gatekeeper,
    /// The file's gates, and those that have been added since.
    policy: Arc<LoadedPolicy>,
}

impl Live {
    fn new(policy: Policy, store: Store) -> Self {
        Self { keeper: Gatekeeper::new(store), policy: Arc::new(LoadedPolicy::new(policy)) }
    }

    fn renewed(&self) -> Self {
        Self::new(Policy::clone(&self.policy), self.keeper.store().renewed())
    }
}

impl Engine {
    pub(crate) fn over(policy: Policy, store: Option<&str>) -> PyResult<Self> {
        let store = Store::at(store).map_err(policy_error)?.inline();
        Ok(Self { live: PerProcess::new(Live::new(policy, store), Live::renewed) })
    }

    fn policy(&self) -> Arc<LoadedPolicy> {
        self.live.with(|live| Arc::clone(&live.policy))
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
        Self::over(policy, store)
    }

    /// The gates and the lookups, as JSON.
    fn describe(&self) -> String {
        binding::describe(&self.policy()).to_string()
    }

    fn add_gate(
        &self,
        name: String,
        tools: Vec<String>,
        before: Option<String>,
        mode: Option<&str>,
        on_error: Option<&str>,
    ) -> PyResult<()> {
        let mode = mode.map(word).transpose()?;
        let on_error = on_error.map(word).transpose()?;
        let gate = HostedGate { name, tools, before, mode, on_error };
        self.live.with(|live| {
            live.policy = Arc::new(gate.added_to(&live.policy).map_err(policy_error)?);
            Ok(())
        })
    }

    fn is_error_text(&self, text: &Bound<'_, PyString>) -> bool {
        self.policy().is_error_text(&text.to_string_lossy())
    }

    fn may_ask_user(&self, tool: &str) -> bool {
        self.policy().gates_on(tool).any(Gate::may_ask_user)
    }

    fn reads_history(&self, tool: &str) -> bool {
        self.policy().gates_on(tool).any(Gate::reads_history)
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
        dialogue: Option<&Bound<'_, PyString>>,
        post: Post,
    ) -> PyResult<Admission> {
        let Live { keeper, policy } = self.live.with(|live| live.clone());
        let at = now.map_or_else(|| Ok(Timestamp::now()), |text| policy.parse_time(text));
        let at = at.map_err(|why| PyValueError::new_err(why.to_string()))?;
        let call = Call::new(tool, read_json(args)?, at).with_context(read_json(context)?);
        let mut request = Request::new(call, SessionId::or_unknown(session, NO_SESSION));
        if let Some(dialogue) = dialogue {
            let added =
                Dialogue::read(read_json(dialogue)?).and_then(|it| it.add_to(request, &policy));
            request = added.map_err(|why| PyValueError::new_err(why.to_string()))?;
        }
        let lookups = RelayedLookups::new(functions, has_state, SqliteReader::Host, post);
        Ok(Admission::new(keeper, policy, request, lookups))
    }
}
