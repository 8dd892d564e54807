//! `tool:` lookups: calls of the server's own read tools, made in the caller's name.

use std::time::Duration;

use forestall_core::Policy;
use forestall_core::facts::{Answer, FactKey, Fetched};
use forestall_core::policy::Lookup;
use forestall_mcp::Upstream;
use forestall_runtime::lookups::{HostLookups, fact_from_tool};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value as Json, json};
use tokio::time::timeout;

use super::catalog::Catalog;
use super::message::Message;

const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

pub(super) struct ToolLookups<'c> {
    pub(super) upstream: &'c dyn Upstream,
    pub(super) call: &'c Message,
    pub(super) catalog: &'c Catalog,
}

/// Parameters with the caller's `_meta`, which may hold its protocol version and credentials.
/// Whatever would make the server turn to the client is left out.
pub(super) fn in_name_of(call: &Message, mut params: Map<String, Json>) -> Json {
    if let Some(Json::Object(meta)) = call.param("_meta") {
        let mut meta = meta.clone();
        meta.retain(|key, _| {
            !matches!(key.as_str(), "progressToken" | "io.modelcontextprotocol/logLevel")
        });
        meta.entry(CAPABILITIES).and_modify(|capabilities| *capabilities = json!({}));
        params.insert("_meta".to_owned(), meta.into());
    }
    params.into()
}

impl HostLookups for ToolLookups<'_> {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let lookup = policy.lookup(&key.lookup)?;
        Some(Box::pin(self.call_tool(lookup.tool.as_ref()?, lookup, key, policy)))
    }

    fn schema<'a>(&'a self, tool: &'a str) -> Option<BoxFuture<'a, Answer>> {
        Some(Box::pin(async move {
            let asking = self.catalog.schema(tool, self.upstream, self.call);
            let late = |_| format!("the server did not list its tools within {LISTING_TIMEOUT:?}");
            Ok(timeout(LISTING_TIMEOUT, asking).await.map_err(late)?.unwrap_or_default())
        }))
    }
}

impl ToolLookups<'_> {
    async fn call_tool(
        &self,
        tool: &str,
        lookup: &Lookup,
        key: &FactKey,
        policy: &Policy,
    ) -> Fetched {
        let params = [
            ("name".to_owned(), tool.into()),
            ("arguments".to_owned(), lookup.tool_arguments(key)),
        ];
        let params = in_name_of(self.call, Map::from_iter(params));
        let outcome = self.upstream.request("tools/call", params).await;
        fact_from_tool(tool, outcome, |given| lookup.fact_from(key, given, policy.settings()))
    }
}
