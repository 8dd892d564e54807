//! Tool gates.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use forestall_core::policy::Gate;
use forestall_core::{Call, Policy, Timestamp};
use forestall_runtime::binding::{Dialogue, HostedGate, describe};
use forestall_runtime::{Gatekeeper, LoadedPolicy, Request, SessionId};
use forestall_store::Store;
use napi::Result;
use napi_derive::napi;
use serde::Deserialize;

use crate::admission::Admission;
use crate::{error, read_json, read_options};

const NO_SESSION: &str = "the call has no session: make it inside `gates.session(id).run(…)`";

#[napi]
pub struct Engine {
    keeper: Gatekeeper,
    /// The file's gates, and those that have been added since.
    policy: Arc<LoadedPolicy>,
    functions: HashSet<String>,
    has_state: bool,
}

#[derive(Deserialize)]
struct Options {
    path: Option<PathBuf>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    only: Vec<String>,
    #[serde(default)]
    without: Vec<String>,
    store: Option<String>,
    functions: HashSet<String>,
    has_state: bool,
}

#[napi]
impl Engine {
    #[napi(constructor)]
    pub fn new(options: String) -> Result<Self> {
        let Options { path, text, only, without, store, functions, has_state } =
            read_options(&options)?;
        let mut policy =
            path.map_or_else(|| Policy::from_yaml(&text), Policy::load).map_err(error)?;
        policy.select(&only, &without).map_err(error)?;
        let keeper = Gatekeeper::new(Store::at(store.as_deref()).map_err(error)?);
        Ok(Self { keeper, policy: Arc::new(LoadedPolicy::new(policy)), functions, has_state })
    }

    #[napi]
    pub fn describe(&self) -> String {
        describe(&self.policy).to_string()
    }

    #[napi]
    pub fn add_gate(&mut self, gate: String) -> Result<()> {
        let gate: HostedGate = read_options(&gate)?;
        self.policy = Arc::new(gate.added_to(&self.policy).map_err(error)?);
        Ok(())
    }

    #[napi]
    pub fn may_ask_user(&self, tool: String) -> bool {
        self.policy.gates_on(&tool).any(Gate::may_ask_user)
    }

    /// Starts to decide. The call always gets an id of its own, since models reuse theirs.
    #[napi]
    pub fn admit(
        &self,
        tool: String,
        args: String,
        context: String,
        dialogue: String,
        session: Option<String>,
        now: Option<String>,
    ) -> Result<Admission> {
        let at = now.map_or_else(|| Ok(Timestamp::now()), |text| self.policy.parse_time(&text));
        let call = Call::new(tool, read_json(&args)?, at.map_err(error)?);
        let call = call.with_context(read_json(&context)?);
        let request = Request::new(call, SessionId::or_unknown(session.as_deref(), NO_SESSION));
        let dialogue = Dialogue::read(read_json(&dialogue)?).map_err(error)?;
        let request = dialogue.add_to(request, &self.policy).map_err(error)?;
        let policy = Arc::clone(&self.policy);
        Ok(Admission::start(
            self.keeper.clone(),
            policy,
            request,
            self.functions.clone(),
            self.has_state,
        ))
    }
}
