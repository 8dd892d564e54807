//! Status gates.

use std::path::PathBuf;

use forestall_core::json::unquoted;
use forestall_core::{Mode, StatusGate};
use forestall_runtime::Gatekeeper;
use forestall_runtime::binding::dispatch;
use forestall_store::Store;
use napi::Result;
use napi_derive::napi;
use serde::Deserialize;

use crate::{error, read_json, read_options};

#[napi]
pub struct StatusEngine {
    gate: StatusGate,
    keeper: Gatekeeper,
}

#[derive(Deserialize)]
struct Options {
    registry: Option<PathBuf>,
    config: Option<PathBuf>,
    mode: Option<Mode>,
    store: Option<String>,
}

#[napi]
impl StatusEngine {
    #[napi(constructor)]
    pub fn new(options: String) -> Result<Self> {
        let Options { registry, config, mode, store } = read_options(&options)?;
        let gate = StatusGate::load(registry.as_deref(), config.as_deref()).map_err(error)?;
        let keeper = Gatekeeper::new(Store::at(store.as_deref()).map_err(error)?);
        Ok(Self { gate: mode.into_iter().fold(gate, StatusGate::with_mode), keeper })
    }

    #[napi]
    pub fn vocabulary(&self, agent: String) -> Option<Vec<String>> {
        self.gate.vocabulary(&agent)
    }

    #[napi]
    pub fn status_of(&self, output: String) -> Result<Option<String>> {
        Ok(self.gate.status_of(&unquoted(read_json(&output)?)))
    }

    /// A status that is sent again with the same `id` in its run counts once.
    #[napi]
    pub async fn dispatch(
        &self,
        agent: String,
        status: Option<String>,
        run: Option<String>,
        id: Option<String>,
    ) -> String {
        let (status, run, id) = (status.as_deref(), run.as_deref(), id.as_deref());
        dispatch(&self.keeper, &self.gate, &agent, status, run, id).await.to_string()
    }
}
