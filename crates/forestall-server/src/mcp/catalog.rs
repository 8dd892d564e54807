//! The server's tools: for their schemas, and to report a gate that names none of them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use forestall_core::Policy;
use forestall_core::mutex::locked;
use forestall_expr::did_you_mean;
use forestall_mcp::listing::{self, name_of, read_page};
use forestall_mcp::{Upstream, UpstreamError};
use serde_json::Value as Json;

use super::message::Message;
use super::tool_lookups::in_name_of;

#[derive(Debug, Default)]
pub(super) struct Catalog(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    /// Lists may differ by credential, so this is every tool that has been listed to anyone.
    tools: BTreeMap<String, Json>,
    is_complete: bool,
    was_requested: bool,
    checked_version: String,
}

/// Every page of the server's tools, asked for in the name of `caller`.
pub(super) async fn list_tools(
    upstream: &dyn Upstream,
    caller: &Message,
) -> Result<Vec<Json>, UpstreamError> {
    listing::list_tools(upstream, |params| in_name_of(caller, params)).await
}

impl Catalog {
    fn known(&self) -> MutexGuard<'_, Known> {
        locked(&self.0)
    }

    pub(super) fn add_page(&self, page: &Json) {
        let (tools, next) = read_page(page);
        self.add(tools, next.is_none());
    }

    pub(super) fn add(&self, tools: &[Json], is_last: bool) {
        let mut known = self.known();
        let named = tools.iter().filter_map(|tool| Some((name_of(tool)?.to_owned(), tool.clone())));
        known.tools.extend(named);
        known.is_complete |= is_last;
    }

    /// A client that has cached the list of tools never shows it to us, so we may have to ask.
    pub(super) async fn schema(
        &self,
        tool: &str,
        upstream: &dyn Upstream,
        caller: &Message,
    ) -> Option<Json> {
        if let Some(schema) = self.input_schema(tool) {
            return Some(schema);
        }
        self.add(&list_tools(upstream, caller).await.ok()?, true);
        self.input_schema(tool)
    }

    fn input_schema(&self, tool: &str) -> Option<Json> {
        self.known().tools.get(tool)?.get("inputSchema").cloned()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.known().is_complete
    }

    /// True once, if no client has listed the tools yet.
    pub(super) fn should_request(&self) -> bool {
        let mut known = self.known();
        !known.is_complete && !std::mem::replace(&mut known.was_requested, true)
    }

    /// Reports on each version of the policy once.
    pub(super) fn check(&self, policy: &Policy) {
        let mut known = self.known();
        if !known.is_complete || known.checked_version == policy.settings().version {
            return;
        }
        known.checked_version.clone_from(&policy.settings().version);
        let names = || known.tools.keys().map(String::as_str);
        let missing = |what: &str, owner: &str, tool: &str| {
            let help =
                did_you_mean(tool, names()).map(|help| format!("; {help}")).unwrap_or_default();
            tracing::warn!("{what} `{owner}` names `{tool}`, which is no tool of the server{help}");
        };
        for gate in policy.gates().iter().filter(|gate| !gate.is_finish) {
            let unknown = gate.tools.names.iter().filter(|name| !known.tools.contains_key(*name));
            unknown.for_each(|tool| missing("gate", &gate.name, tool));
            if gate.tools.names.is_empty() && !names().any(|tool| gate.tools.matches(tool)) {
                tracing::warn!("gate `{}` matches no tool of the server", gate.name);
            }
        }
        for lookup in policy.lookups() {
            let unknown = lookup.tool.iter().filter(|name| !known.tools.contains_key(*name));
            unknown.for_each(|tool| missing("lookup", &lookup.name, tool));
        }
    }
}
