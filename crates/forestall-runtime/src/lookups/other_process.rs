//! `sql:` lookups on SQLite, run in a child of a host whose own copy of SQLite we cannot use.
//!
//! File locks belong to the process: see `hosted_sqlite`.

use std::path::PathBuf;

use forestall_core::Policy;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::facts::{Answer, Fact, FactKey, Fetched};
use forestall_core::policy::placeholders::expand_variables;
use forestall_net::postgres::is_url;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::LiveLookups;
use super::secrets::variable;

/// All that the child needs, so that it never reads a policy that has been edited since.
#[derive(Serialize, Deserialize)]
struct Errand {
    /// A policy with only the one lookup.
    policy: Json,
    folder: PathBuf,
    lookup: String,
    args: Vec<Json>,
}

/// The fact that `run` gets from [`run_errand`]. `None` unless the lookup reads SQLite.
pub(crate) fn through_other_process<'a>(
    policy: &'a Policy,
    key: &'a FactKey,
    run: impl FnOnce(Json) -> BoxFuture<'a, Answer>,
) -> Option<BoxFuture<'a, Fetched>> {
    let lookup = policy.lookup(&key.lookup)?;
    expand_variables(&lookup.sql.as_ref()?.database, &variable).ok().filter(|it| !is_url(it))?;
    let root = policy.root();
    let mut alone = json!({"version": 1, "lookups": {&key.lookup: root.field("lookups").field(&key.lookup).json}});
    let zone = root.json.get("timezone").map(|zone| ("timezone".to_owned(), zone.clone()));
    alone.as_object_mut()?.extend(zone);
    let errand = Errand {
        policy: alone,
        folder: lookup.folder.clone(),
        lookup: key.lookup.clone(),
        args: key.args.clone(),
    };
    // As text, whose numbers the host cannot round.
    let running = run(serde_json::to_string(&errand).ok()?.into());
    Some(Box::pin(async move {
        let answer = running.await?;
        let fact = serde_json::from_str(answer.as_str().unwrap_or_default());
        let mut table = Fact::table(&[fact.map_err(|why| why.to_string())?]);
        table.remove(key).ok_or("another lookup was answered")?
    }))
}

/// The child's half. It gives a [`Fact`] as JSON text.
pub async fn run_errand(errand: &str) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let Errand { policy, folder, lookup, args } = serde_json::from_str(errand)?;
    let document =
        Document::of_file(Source::new("policy", &policy.to_string()), &folder.join("policy"));
    let policy = Policy::with_tools(document.map_err(|why| why.to_string())?, None)?;
    let key = FactKey::new(&lookup, &args);
    let fetched = LiveLookups::new(&policy).fetch(&policy, &key, &()).await;
    Ok(serde_json::to_string(&Fact::new(key, fetched))?)
}
