//! Live lookups: fetched side by side, each within its timeout, and never cached.

mod blocking;
mod closed_wal;
mod error;
mod graphql;
mod hosted_sqlite;
mod http;
mod other_process;
mod postgres;
mod remote_tool;
mod rows;
mod secrets;
mod sqlite;
mod tool_result;

use std::collections::HashMap;
use std::path::PathBuf;

use forestall_core::facts::{Answer, FactError, FactKey, Fetched, TOOL_SCHEMA};
use forestall_core::json::canonical;
use forestall_core::policy::file::{HttpSource, ServerSource, SqlSource};
use forestall_core::policy::placeholders::{SourceError, expand_variables};
use forestall_core::policy::{Lookup, RemoteTool};
use forestall_core::{Cause, Policy};
pub use forestall_mcp::close_all as close_servers;
use forestall_net::postgres::{Pool, is_url};
use futures_util::future::BoxFuture;
use serde_json::Value as Json;
use tokio::sync::{OnceCell, Semaphore};

pub use self::blocking::BlockingLookups;
pub use self::error::LookupError;
pub(crate) use self::hosted_sqlite::through_host_sqlite;
pub use self::other_process::run_errand;
pub(crate) use self::other_process::through_other_process;
use self::remote_tool::RemoteServer;
use self::secrets::{conceal, variable};
pub use self::tool_result::fact_from_tool;

/// The most that a body, or a query's rows as JSON, may take.
const MAX_BYTES: usize = 4 << 20;
const CONNECTIONS_PER_DATABASE: usize = 8;
const CHANGED: &str = "the policy has changed";

/// The lookups that only the caller can answer, such as a server's own read tools.
pub trait HostLookups: Sync {
    /// The finished fact, or `None` to leave the lookup to its live source.
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>>;

    /// The JSON Schema of a tool's arguments, or `null` for a tool that the host does not know.
    /// It is asked for only to settle whose fault an error is.
    fn schema<'a>(&'a self, _tool: &'a str) -> Option<BoxFuture<'a, Answer>> {
        None
    }

    /// Whether the host applies timeouts itself, as one must that answers one lookup at a time.
    fn keeps_time(&self) -> bool {
        false
    }
}

/// A caller that answers none.
impl HostLookups for () {
    fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        None
    }
}

/// The connections behind one policy's live lookups. Each is made at first use.
#[derive(Debug)]
pub struct LiveLookups {
    /// By folder and `database` as the policy spells it, which keeps secrets out of the keys.
    databases: HashMap<(PathBuf, String), Database>,
    servers: HashMap<ServerKey, RemoteServer>,
    http: http::Clients,
}

/// A server as the policy spells it, with the folder that it runs in if it is a command.
type ServerKey = (Option<PathBuf>, ServerSource);

fn server_key(lookup: &Lookup, server: &ServerSource) -> ServerKey {
    (server.url.is_none().then(|| lookup.folder.clone()), server.clone())
}

fn database_key(lookup: &Lookup, source: &SqlSource) -> (PathBuf, String) {
    (lookup.folder.clone(), source.database.clone())
}

#[derive(Debug)]
struct Database {
    postgres: OnceCell<Pool>,
    sqlite_readers: Semaphore,
}

/// One question, with what is needed to answer it.
#[derive(Clone, Copy)]
struct LookupRequest<'a> {
    policy: &'a Policy,
    lookup: &'a Lookup,
    key: &'a FactKey,
}

impl LiveLookups {
    pub fn new(policy: &Policy) -> Self {
        let lookups = || policy.lookups().iter();
        let databases = lookups().filter_map(|lookup| {
            let sqlite_readers = Semaphore::new(CONNECTIONS_PER_DATABASE);
            let database = Database { postgres: OnceCell::new(), sqlite_readers };
            Some((database_key(lookup, lookup.sql.as_ref()?), database))
        });
        let servers = lookups().filter_map(|lookup| {
            Some((server_key(lookup, &lookup.remote.as_ref()?.server), RemoteServer::default()))
        });
        Self {
            databases: databases.collect(),
            servers: servers.collect(),
            http: http::Clients::default(),
        }
    }

    pub(crate) async fn fetch(
        &self,
        policy: &Policy,
        key: &FactKey,
        host: &dyn HostLookups,
    ) -> Fetched {
        if let (TOOL_SCHEMA, [Json::String(tool)]) = (key.lookup.as_str(), key.args.as_slice()) {
            let Some(schema) = host.schema(tool) else { return Ok(Json::Null) };
            return Ok(schema.await?);
        }
        let unanswered = || format!("nothing here answers the lookup `{}`", key.lookup);
        let hosted = host.fetch(policy, key);
        // A key that names no lookup is the ruling of a gate that the host runs itself.
        let Some(lookup) = policy.lookup(&key.lookup) else {
            return hosted.ok_or_else(unanswered)?.await;
        };
        let request = LookupRequest { policy, lookup, key };
        let fetching: BoxFuture<'_, Fetched> = match (hosted, lookup) {
            (Some(hosted), _) if host.keeps_time() => return hosted.await,
            (Some(hosted), _) => hosted,
            // The time that a command takes to start is not the lookup's.
            (_, Lookup { remote: Some(tool), .. }) if tool.server.url.is_none() => {
                return Box::pin(self.call(tool, request)).await;
            }
            (_, Lookup { remote: Some(tool), .. }) => Box::pin(self.call(tool, request)),
            (_, Lookup { sql: Some(source), .. }) => Box::pin(self.query(source, request)),
            (_, Lookup { http: Some(source), .. }) => Box::pin(self.send(source, request)),
            _ => return Err(unanswered().into()),
        };
        request.in_time(fetching).await?
    }

    async fn query(&self, source: &SqlSource, request: LookupRequest<'_>) -> Fetched {
        let database = self.databases.get(&database_key(request.lookup, source)).ok_or(CHANGED)?;
        let location = expand_variables(&source.database, &variable).map_err(LookupError::from)?;
        let folder = &request.lookup.folder;
        let rows = if is_url(&location) {
            let new_pool = || async { Pool::new(&location, folder, CONNECTIONS_PER_DATABASE) };
            let pool = database.postgres.get_or_try_init(new_pool).await;
            postgres::fetch(pool.map_err(LookupError::from)?, source, request).await
        } else {
            let _reader = database.sqlite_readers.acquire().await;
            let file = sqlite::path(&location).map_err(LookupError::from)?;
            sqlite::fetch(folder.join(file), source, request).await
        };
        request.fact_from_rows(rows)
    }

    async fn send(&self, source: &HttpSource, request: LookupRequest<'_>) -> Fetched {
        http::fetch(&self.http, source, request).await.map_err(|it| conceal(it, request.lookup))
    }

    fn server(&self, lookup: &Lookup, tool: &RemoteTool) -> Result<&RemoteServer, FactError> {
        Ok(self.servers.get(&server_key(lookup, &tool.server)).ok_or(CHANGED)?)
    }

    async fn call(&self, tool: &RemoteTool, request: LookupRequest<'_>) -> Fetched {
        let fetched = self.server(request.lookup, tool)?.fetch(tool, request).await;
        fetched.map_err(|error| conceal(error, request.lookup))
    }

    /// Asks the lookup's source once, about a record that need not exist.
    pub(crate) async fn probe(&self, policy: &Policy, lookup: &Lookup) -> Result<(), FactError> {
        let key = &FactKey::new(&lookup.name, &vec![Json::from("0"); lookup.params.len()]);
        if let Some(tool) = &lookup.remote {
            let request = LookupRequest { policy, lookup, key };
            let probed = self.server(lookup, tool)?.probe(tool, request).await;
            return probed.map_err(|why| conceal(why.into(), lookup));
        }
        match self.fetch(policy, key, &()).await {
            // A source that only dislikes the made-up arguments has been reached.
            Err(error) if error.cause != Cause::Call && !graphql::is_about_variables(&error) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }
}

/// Each lookup whose database is plainly not there, and why. No server is contacted.
pub fn missing_databases(policy: &Policy) -> impl Iterator<Item = (&str, LookupError)> {
    let find = |lookup: &Lookup, source: &SqlSource| {
        let location = expand_variables(&source.database, &variable)?;
        if is_url(&location) || lookup.folder.join(sqlite::path(&location)?).is_file() {
            return Ok(());
        }
        Err(LookupError::CannotOpen(source.database.clone()))
    };
    let lookups = policy.lookups().iter();
    lookups.filter_map(move |lookup| {
        Some((lookup.name.as_str(), find(lookup, lookup.sql.as_ref()?).err()?))
    })
}

impl LookupRequest<'_> {
    /// Numbers have one spelling, so that `7.0` finds the record `7`.
    fn argument(self, name: &str) -> Result<Json, SourceError> {
        let mut arguments = self.lookup.params.iter().zip(&self.key.args);
        let found = arguments.find(|(param, _)| *param == name).map(|(_, json)| canonical(json));
        found.ok_or_else(|| SourceError::NoArgument(name.to_owned()))
    }

    fn late(self) -> LookupError {
        LookupError::Late { lookup: self.lookup.name.clone(), timeout: self.lookup.timeout }
    }

    async fn in_time<T>(self, work: impl Future<Output = T>) -> Result<T, LookupError> {
        tokio::time::timeout(self.lookup.timeout, work).await.map_err(|_| self.late())
    }

    fn fact_from(self, given: Answer) -> Fetched {
        self.lookup.fact_from(self.key, given, self.policy.settings())
    }

    fn fact_from_rows(self, rows: Result<Json, LookupError>) -> Fetched {
        let fact = self.fact_from(rows.map_err(|why| why.to_string()));
        fact.map_err(|error| conceal(error, self.lookup))
    }
}
