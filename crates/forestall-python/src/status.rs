//! Status gates.

use std::path::PathBuf;
use std::sync::Arc;

use forestall_core::StatusGate;
use forestall_core::json::unquoted;
use forestall_runtime::Gatekeeper;
use forestall_runtime::binding::{Relay, dispatch};
use forestall_store::Store;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::background;
use crate::engine::word;
use crate::fork::PerProcess;
use crate::inbox::Post;
use crate::{policy_error, read_json};

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct StatusEngine {
    gate: Arc<StatusGate>,
    keeper: PerProcess<Gatekeeper>,
}

#[pymethods]
impl StatusEngine {
    #[new]
    fn new(
        registry: Option<PathBuf>,
        config: Option<PathBuf>,
        mode: Option<&str>,
        store: Option<&str>,
    ) -> PyResult<Self> {
        let gate =
            StatusGate::load(registry.as_deref(), config.as_deref()).map_err(policy_error)?;
        let gate = mode.map(word).transpose()?.into_iter().fold(gate, StatusGate::with_mode);
        let store = Store::at(store).map_err(policy_error)?;
        let renewed = |keeper: &Gatekeeper| Gatekeeper::new(keeper.store().renewed());
        Ok(Self { gate: Arc::new(gate), keeper: PerProcess::new(Gatekeeper::new(store), renewed) })
    }

    fn vocabulary(&self, agent: &str) -> Option<Vec<String>> {
        self.gate.vocabulary(agent)
    }

    fn status_of(&self, output: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        Ok(self.gate.status_of(&unquoted(read_json(output)?)))
    }

    /// `post` gets `done`, with the decision, its route, and the store's error if there is one.
    /// A status that is sent again with the same `id` in its run counts once.
    fn decide(
        &self,
        agent: String,
        status: Option<String>,
        run: Option<String>,
        id: Option<String>,
        post: Post,
    ) -> PyResult<()> {
        let gate = Arc::clone(&self.gate);
        let keeper = self.keeper.with(|keeper| keeper.clone());
        let deciding = async move {
            let (status, run, id) = (status.as_deref(), run.as_deref(), id.as_deref());
            post.send(&dispatch(&keeper, &gate, &agent, status, run, id).await);
        };
        background::runtime()?.spawn(deciding);
        Ok(())
    }
}
