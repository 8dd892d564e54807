//! `tool:` lookups on another MCP server, which is started or greeted at first use.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use forestall_core::facts::Fetched;
use forestall_core::mutex::locked;
use forestall_core::policy::file::ServerSource;
use forestall_core::policy::placeholders::{SourceError, expand_variables};
use forestall_core::policy::{Lookup, RemoteTool};
use forestall_expr::did_you_mean;
use forestall_mcp::listing::name_of;
use forestall_mcp::{Client, Transport, Upstream, UpstreamError, http, stdio};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use serde_json::{Value as Json, json};
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::http::header_map;
use super::{LookupError, LookupRequest, MAX_BYTES, fact_from_tool, variable};

/// How long after a command's start lookups wait for it, whatever their timeout. A hook starts it
/// for each call, so a slow start must not count. Agents give a hook at least 30 seconds.
const START_WAIT: Duration = Duration::from_secs(20);
/// How long it goes on starting for later lookups, as when `npx` has to download it.
const START_LIMIT: Duration = Duration::from_mins(2);

/// All that a command inherits. The rest may be credentials for the gated server, or our own.
const INHERITED: &str = "HOME LANG LC_ALL LC_CTYPE LOGNAME PATH SHELL TERM TMPDIR TZ USER \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy \
    NODE_EXTRA_CA_CERTS SSL_CERT_DIR SSL_CERT_FILE \
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES \
    SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE WINDIR";

/// The one process or session that a server's lookups share.
#[derive(Debug, Default)]
pub(super) struct RemoteServer(Mutex<Option<Attempt>>);

/// Connecting, in a task of its own, which outlasts any lookup that gives up on it.
#[derive(Clone, Debug)]
struct Attempt {
    began: Instant,
    client: Shared<BoxFuture<'static, Result<Arc<Client>, String>>>,
}

impl RemoteServer {
    pub(super) async fn fetch(&self, tool: &RemoteTool, request: LookupRequest<'_>) -> Fetched {
        let outcome = match self.call(tool, request).await {
            // The server has died or has forgotten our session. A read can be sent again.
            Err(LookupError::ServerLost(_)) => self.call(tool, request).await,
            outcome => outcome,
        };
        fact_from_tool(&tool.name, outcome?, |given| request.fact_from(given))
    }

    /// Whether the server answers and has the tool, which is not called.
    pub(super) async fn probe(
        &self,
        tool: &RemoteTool,
        request: LookupRequest<'_>,
    ) -> Result<(), LookupError> {
        let client = self.client(&tool.server, request.lookup).await?;
        request.in_time(require(&client, &tool.name)).await?
    }

    async fn call(
        &self,
        tool: &RemoteTool,
        request: LookupRequest<'_>,
    ) -> Result<Result<Json, UpstreamError>, LookupError> {
        let client = self.client(&tool.server, request.lookup).await?;
        let arguments = request.lookup.tool_arguments(request.key);
        let params = json!({"name": tool.name, "arguments": arguments});
        let calling = async {
            require(&client, &tool.name).await?;
            match client.request("tools/call", params).await {
                Err(why) if is_lost(&why) => Err(LookupError::ServerLost(why)),
                outcome => Ok(outcome),
            }
        };
        let outcome = request.in_time(calling).await?;
        if matches!(outcome, Err(LookupError::ServerLost(_))) {
            // Another lookup may have connected again already.
            locked(&self.0).take_if(|attempt| attempt.gave(&client));
        }
        outcome
    }

    async fn client(
        &self,
        source: &ServerSource,
        lookup: &Lookup,
    ) -> Result<Arc<Client>, LookupError> {
        let Attempt { began, client } = {
            let mut current = locked(&self.0);
            current.take_if(|attempt| attempt.is_spent());
            current.get_or_insert_with(|| Attempt::begin(source, lookup)).clone()
        };
        let patience = lookup.timeout.max(START_WAIT.saturating_sub(began.elapsed()));
        let connected = timeout(patience, client).await;
        connected.map_err(|_| LookupError::StillStarting)?.map_err(LookupError::NoServer)
    }
}

impl Attempt {
    fn begin(source: &ServerSource, lookup: &Lookup) -> Self {
        let limit = lookup.timeout.max(if source.url.is_some() { START_WAIT } else { START_LIMIT });
        let source = source.clone();
        let folder = lookup.folder.clone();
        let connecting = AbortOnDropHandle::new(tokio::spawn(async move {
            let transport = transport(&source, &folder).map_err(|why| why.to_string())?;
            let connected = timeout(limit, Client::connect(transport)).await;
            let connected = connected.map_err(|_| format!("no answer came within {limit:?}"))?;
            connected.map(Arc::new).map_err(|why| why.to_string())
        }));
        let client = connecting.map(|joined| joined.map_err(|why| why.to_string())?);
        Self { began: Instant::now(), client: client.boxed().shared() }
    }

    fn is_spent(&self) -> bool {
        let outcome = self.client.clone().now_or_never();
        outcome.is_some_and(|outcome| !outcome.is_ok_and(|client| !client.has_stopped()))
    }

    fn gave(&self, client: &Arc<Client>) -> bool {
        matches!(self.client.peek(), Some(Ok(own)) if Arc::ptr_eq(own, client))
    }
}

/// The protocol says 404 for a session that has expired, and many servers say 400.
fn is_lost(why: &UpstreamError) -> bool {
    matches!(why, UpstreamError::Stopped | UpstreamError::Status(400 | 404))
}

/// Servers word an unknown tool in many ways, some of which `not_found` would match.
async fn require(client: &Client, tool: &str) -> Result<(), LookupError> {
    match client.has_tool(tool).await {
        Ok(true) => Ok(()),
        Ok(false) => {
            let tools = client.tools();
            let help = did_you_mean(tool, tools.iter().filter_map(name_of));
            let help = help.map(|help| format!("; {help}")).unwrap_or_default();
            Err(LookupError::UnknownTool { tool: tool.to_owned(), help })
        }
        Err(why) if is_lost(&why) => Err(LookupError::ServerLost(why)),
        Err(why) => Err(LookupError::NoServer(why.to_string())),
    }
}

fn transport(source: &ServerSource, folder: &Path) -> Result<Transport, LookupError> {
    if let Some(url) = &source.url {
        let url = expand_variables(url, &variable)?.parse().map_err(|_| SourceError::NotHttp)?;
        let connection = http::Connection::new(url, header_map(&source.headers)?, MAX_BYTES)?;
        return Ok(Transport::Http(Box::new(connection)));
    }
    let command = command(source, folder)?;
    // A child that Python forked just now would hold the server's ends of the pipes open.
    let _no_fork = forestall_store::fork::hold_off();
    Ok(Transport::Stdio(stdio::Connection::start(command, MAX_BYTES)?))
}

fn command(source: &ServerSource, folder: &Path) -> Result<Command, LookupError> {
    let expand = |word: &String| expand_variables(word, &variable).map(OsString::from);
    let mut words = source.command.iter().map(expand).collect::<Result<Vec<_>, _>>()?;
    // Platforms differ on which folder a relative path to the program starts from.
    if let Some(program) = words.first_mut().filter(|it| Path::new(it).components().count() > 1) {
        *program = folder.join(&*program).into();
    }
    let mut command = stdio::command(&words)?;
    let inherited = INHERITED.split(' ').filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.current_dir(folder).env_clear().envs(inherited);
    for (name, value) in &source.env {
        command.env(name, expand(value)?);
    }
    Ok(command)
}
