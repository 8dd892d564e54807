//! Live lookups: fetched side by side, each within its timeout, and never cached.

mod blocking;
mod closed_wal;
mod error;
mod hosted_sqlite;
mod http;
mod postgres;
mod rows;
mod secrets;
mod sqlite;

use std::collections::HashMap;

use forestall_core::Policy;
use forestall_core::facts::{Answer, FactKey, Fetched, TOOL_SCHEMA};
use forestall_core::json::canonical;
use forestall_core::policy::Lookup;
use forestall_core::policy::file::{HttpSource, SqlSource};
use forestall_core::policy::placeholders::{SourceError, expand_variables};
use forestall_net::postgres::{Pool, is_url};
use forestall_net::root_cause;
use futures_util::future::BoxFuture;
use serde_json::Value as Json;
use tokio::sync::{OnceCell, Semaphore};

pub use self::blocking::BlockingLookups;
pub use self::error::LookupError;
pub use self::hosted_sqlite::through_host_sqlite;
use self::secrets::{conceal, variable};

/// The most that a body, or a query's rows as JSON, may take.
const MAX_BYTES: usize = 4 << 20;
const CONNECTIONS_PER_DATABASE: usize = 8;

/// The lookups that only the caller can answer, such as a server's own read tools.
pub trait HostLookups: Sync {
    /// The finished fact, or `None` to leave the lookup to its `sql` or `http` source.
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

/// The connections behind one policy's `sql` and `http` lookups. Each is made at first use.
#[derive(Debug)]
pub struct LiveLookups {
    /// By `database` as the policy spells it, which keeps secrets out of the keys.
    databases: HashMap<String, Database>,
    http: OnceCell<reqwest::Client>,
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
        let sources = policy.lookups().iter().filter_map(|lookup| lookup.sql.as_ref());
        let databases = sources.map(|source| {
            let sqlite_readers = Semaphore::new(CONNECTIONS_PER_DATABASE);
            (source.database.clone(), Database { postgres: OnceCell::new(), sqlite_readers })
        });
        Self { databases: databases.collect(), http: OnceCell::new() }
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
        let fetching: BoxFuture<'_, Fetched> = match (hosted, &lookup.sql, &lookup.http) {
            (Some(hosted), ..) if host.keeps_time() => return hosted.await,
            (Some(hosted), ..) => hosted,
            (_, Some(source), _) => Box::pin(self.query(source, request)),
            (_, _, Some(source)) => Box::pin(self.get(source, request)),
            _ => return Err(unanswered().into()),
        };
        tokio::time::timeout(lookup.timeout, fetching).await.map_err(|_| request.late())?
    }

    async fn query(&self, source: &SqlSource, request: LookupRequest<'_>) -> Fetched {
        let database = self.databases.get(&source.database).ok_or("the policy has changed")?;
        let location = expand_variables(&source.database, &variable).map_err(LookupError::from)?;
        let folder = request.policy.folder();
        let rows = if is_url(&location) {
            let new_pool = || async { Pool::new(&location, folder, CONNECTIONS_PER_DATABASE) };
            let pool = database.postgres.get_or_try_init(new_pool).await;
            postgres::fetch(pool.map_err(LookupError::from)?, source, request).await
        } else {
            let _reader = database.sqlite_readers.acquire().await;
            let file = sqlite::path(&location).map_err(LookupError::from)?;
            sqlite::fetch(folder.join(file), source, request).await
        };
        request.fact_from_rows(rows, source)
    }

    async fn get(&self, source: &HttpSource, request: LookupRequest<'_>) -> Fetched {
        let client =
            self.http.get_or_try_init(|| async { forestall_net::tls::client_builder().build() });
        let client =
            client.await.map_err(|why| format!("cannot set up HTTP: {}", root_cause(&why)))?;
        let templates: Vec<_> = source.headers.values().chain([&source.url]).collect();
        http::fetch(client, source, request).await.map_err(|error| conceal(error, &templates))
    }
}

/// Each lookup whose database is plainly not there, and why. No server is contacted.
pub fn missing_databases(policy: &Policy) -> impl Iterator<Item = (&str, LookupError)> {
    let folder = policy.folder();
    let find = |source: &SqlSource| {
        let location = expand_variables(&source.database, &variable)?;
        if is_url(&location) || folder.join(sqlite::path(&location)?).is_file() {
            return Ok(());
        }
        Err(LookupError::CannotOpen(source.database.clone()))
    };
    let lookups = policy.lookups().iter();
    lookups
        .filter_map(move |lookup| Some((lookup.name.as_str(), find(lookup.sql.as_ref()?).err()?)))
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

    fn fact_from(self, given: Answer) -> Fetched {
        self.lookup.fact_from(self.key, given, self.policy.settings())
    }

    fn fact_from_rows(self, rows: Result<Json, LookupError>, source: &SqlSource) -> Fetched {
        let fact = self.fact_from(rows.map_err(|why| why.to_string()));
        fact.map_err(|error| conceal(error, &[&source.database]))
    }
}

/// A string without its quotes, and anything else as JSON.
fn unquoted_text(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}
