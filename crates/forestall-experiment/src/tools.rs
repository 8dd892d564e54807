//! The MCP server of one trial.

use std::ffi::OsString;
use std::time::Duration;

use forestall_core::Policy;
use forestall_core::facts::{Answer, FactKey, Fetched};
use forestall_core::tool_definitions::{ToolDefinitions, ToolsError};
use forestall_core::tool_output::{ToolOutput, text_of_block};
use forestall_mcp::listing::name_of;
use forestall_mcp::{Client, MAX_SERVER_MESSAGE_BYTES, Transport, Upstream, UpstreamError, stdio};
use forestall_runtime::lookups::{HostLookups, fact_from_tool};
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use crate::endpoint::KEY_VARIABLE;
use crate::error::TrialError;

/// Dropping it stops the server.
pub(crate) struct Tools {
    client: Client,
    timeout: Duration,
}

impl Tools {
    pub(crate) async fn start(words: &[OsString], limit: Duration) -> Result<Self, TrialError> {
        let mut command = stdio::command(words)?;
        command.env_remove(KEY_VARIABLE);
        let connection = stdio::Connection::start(command, MAX_SERVER_MESSAGE_BYTES)?;
        let connecting = timeout(limit, Client::connect(Transport::Stdio(connection)));
        Ok(Self { client: connecting.await.map_err(|_| TrialError::Late(limit))??, timeout: limit })
    }

    pub(crate) fn listed(&self) -> Result<ToolDefinitions, ToolsError> {
        ToolDefinitions::parse(&self.client.tools().into())
    }

    /// The tools as a chat request lists them.
    pub(crate) fn definitions(&self) -> Vec<Json> {
        let function = |tool: &Json| {
            let description = tool.get("description").and_then(Json::as_str).unwrap_or_default();
            json!({"type": "function", "function": {
                "name": name_of(tool),
                "description": description,
                "parameters": tool.get("inputSchema"),
            }})
        };
        self.client.tools().iter().map(function).collect()
    }

    /// The text that the model gets, and the result as rules see it.
    pub(crate) async fn call(
        &self,
        tool: &str,
        args: &Json,
    ) -> Result<(String, ToolOutput), TrialError> {
        let calling = timeout(self.timeout, self.request(tool, args));
        let result = match calling.await.map_err(|_| TrialError::Late(self.timeout))? {
            Err(UpstreamError::Refused(why)) => return Ok((why.clone(), ToolOutput::failed(why))),
            outcome => outcome?,
        };
        let blocks = result.get("content").and_then(Json::as_array).into_iter().flatten();
        let texts: Vec<_> = blocks.filter_map(text_of_block).collect();
        let text = match result.get("structuredContent") {
            Some(structured) if texts.is_empty() => structured.to_string(),
            _ => texts.join("\n"),
        };
        Ok((text, ToolOutput::read(&result)))
    }

    fn request(&self, tool: &str, args: &Json) -> BoxFuture<'_, Result<Json, UpstreamError>> {
        self.client.request("tools/call", json!({"name": tool, "arguments": args}))
    }
}

impl HostLookups for Tools {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let lookup = policy.lookup(&key.lookup)?;
        let tool = lookup.tool.as_ref()?;
        Some(Box::pin(async move {
            let outcome = self.request(tool, &lookup.tool_arguments(key)).await;
            fact_from_tool(tool, outcome, |given| lookup.fact_from(key, given, policy.settings()))
        }))
    }

    fn schema<'a>(&'a self, tool: &'a str) -> Option<BoxFuture<'a, Answer>> {
        let tools = self.client.tools();
        let listed = tools.iter().find(|listed| name_of(listed) == Some(tool));
        let schema = listed.and_then(|listed| listed.get("inputSchema")).cloned();
        Some(Box::pin(std::future::ready(Ok(schema.unwrap_or_default()))))
    }
}
