//! `forestall proxy`: gates an MCP server.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use forestall_runtime::store::new_id;
use forestall_server::mcp::{self, SessionSources, Settings};
use serde_json::{Map, Value as Json};

use crate::exit::Exit;
use crate::flags::LiveFlags;
use crate::logging;

#[derive(Debug, Args)]
pub(crate) struct Proxy {
    #[command(flatten)]
    live: LiveFlags,
    /// The `_meta` key that holds a call's session [default: those of known clients]
    #[arg(long, value_name = "KEY")]
    session_meta: Option<String>,
    /// Over stdio, the session of calls that name none [default: a new one for this process]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// What rules see as `context`, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = json_object)]
    context: Map<String, Json>,
    /// Refuse a client's message that is larger than this
    #[arg(long, value_name = "BYTES", default_value_t = mcp::DEFAULT_MAX_MESSAGE_BYTES)]
    max_message_bytes: usize,
    /// The command that starts the server
    #[arg(last = true, required = true, value_name = "SERVER")]
    server: Vec<OsString>,
}

fn json_object(text: &str) -> serde_json::Result<Map<String, Json>> {
    serde_json::from_str(text)
}

impl Proxy {
    pub(crate) fn run(self) -> Result<Exit> {
        logging::start();
        let (gatekeeper, now) = self.live.gatekeeper()?;
        let sessions = SessionSources { meta_key: self.session_meta, header: None };
        let settings = Settings {
            sessions,
            context: self.context,
            now,
            max_message_bytes: self.max_message_bytes,
        };
        let proxy = mcp::Proxy::new(gatekeeper, settings);
        // Claude Code names its conversation here, so a restarted server keeps its history.
        let session = self.session.or_else(|| std::env::var("CLAUDE_CODE_SESSION_ID").ok());
        let session = session.filter(|id| !id.is_empty()).unwrap_or_else(new_id);
        super::block_on(async { Ok(mcp::stdio::run(proxy, &self.server, &session).await?) })?;
        Ok(Exit::Clean)
    }
}
