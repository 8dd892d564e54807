//! Status gates.

use std::path::PathBuf;
use std::sync::Arc;

use forestall_core::json::unquoted;
use forestall_core::{StatusGate, Timestamp};
use forestall_store::Store;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::json;

use crate::background::spawn;
use crate::engine::word;
use crate::fork::PerProcess;
use crate::inbox::Post;
use crate::{policy_error, read_json};

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct StatusEngine {
    gate: Arc<StatusGate>,
    store: PerProcess<Store>,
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
        Ok(Self { gate: Arc::new(gate), store: PerProcess::new(store, Store::renewed) })
    }

    fn vocabulary(&self, agent: &str) -> Option<Vec<String>> {
        self.gate.vocabulary(agent)
    }

    fn status_of(&self, output: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        Ok(self.gate.status_of(&unquoted(read_json(output)?)))
    }

    /// `post` gets `done`, with the decision, its route, and the store's error if there is one.
    fn decide(
        &self,
        agent: &str,
        status: Option<&str>,
        run: Option<String>,
        post: Post,
    ) -> PyResult<()> {
        let (gate, now) = (Arc::clone(&self.gate), Timestamp::now());
        let store = self.store.with(|store| store.clone());
        let uncounted = gate.decide(agent, status, now);
        spawn(async move {
            let (decision, error) = match store.count_status(&gate, &uncounted, run.as_deref(), now).await {
                Ok((decision, _)) => (decision, None),
                Err(why) => (uncounted, Some(why.to_string())),
            };
            post.send(&json!({"event": "done", "route": gate.route(&decision), "decision": decision, "error": error}));
        })
        .map(drop)
    }
}
