//! The lookups that a hook answers from the disk and from Git, where a policy declares them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use forestall_core::facts::{Answer, FactError, FactKey, Fetched};
use forestall_core::policy::Lookup;
use forestall_core::record::Entry;
use forestall_core::{Cause, Policy, Timestamp};
use forestall_runtime::lookups::HostLookups;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};

use super::git::Repository;
use super::workspace::Workspace;
use super::{Gates, Invocation};

/// Each with what it takes.
const LOOKUPS: [(&str, &str); 8] = [
    ("cwd_at", "a time"),
    ("git_root", "a folder"),
    ("git_differences", "a folder and a branch"),
    ("local_file", "one path, as text"),
    ("git_branch", "a folder"),
    ("git_push_target", "a folder and a branch"),
    ("git_uncommitted", "a folder and a list of paths"),
    ("git_changed_since", "a folder and a time"),
];

pub(super) struct LocalLookups<'a> {
    cwd: &'a Path,
    session: Option<String>,
    gates: &'a Gates,
}

/// A lookup with its arguments, less the path that it is about.
enum Question {
    File,
    CwdAt(Timestamp),
    Root,
    Branch,
    Differences(String),
    PushTarget(String),
    Uncommitted(Vec<String>),
    ChangedSince(Timestamp),
}

impl Question {
    fn of(key: &FactKey) -> Option<(PathBuf, Self)> {
        let (path, others) = key.args.split_first()?;
        let question = match (key.lookup.as_str(), others) {
            ("local_file", []) => Self::File,
            ("cwd_at", []) => {
                return Some((PathBuf::new(), Self::CwdAt(path.as_str()?.parse().ok()?)));
            }
            ("git_root", []) => Self::Root,
            ("git_branch", []) => Self::Branch,
            ("git_differences", [branch]) => Self::Differences(branch.as_str()?.to_owned()),
            ("git_push_target", [branch]) => Self::PushTarget(branch.as_str()?.to_owned()),
            ("git_uncommitted", [paths]) => {
                Self::Uncommitted(serde_json::from_value(paths.clone()).ok()?)
            }
            ("git_changed_since", [time]) => Self::ChangedSince(time.as_str()?.parse().ok()?),
            _ => return None,
        };
        Some((path.as_str()?.into(), question))
    }
}

impl<'a> LocalLookups<'a> {
    pub(super) fn new(invocation: &Invocation, workspace: &'a Workspace, gates: &'a Gates) -> Self {
        Self { cwd: &workspace.cwd, session: invocation.session(), gates }
    }

    async fn answer(&self, path: &Path, question: Question) -> Answer {
        let repository = Repository::around(path);
        let answer = match (question, repository) {
            (Question::File, _) => return file(path),
            (Question::CwdAt(at), _) => return Ok(self.cwd_at(at).await.unwrap_or_default()),
            (_, None) => return Ok(Json::Null),
            (Question::Root, Some(git)) => Ok(git.root().to_string_lossy().into()),
            (Question::Differences(branch), Some(git)) => Ok(git.differences(&branch).await.into()),
            (Question::Branch, Some(git)) => git.branch().await.map(Json::from),
            (Question::PushTarget(branch), Some(git)) => {
                git.push_target(&branch).await.map(Json::from)
            }
            (Question::Uncommitted(paths), Some(git)) => {
                git.uncommitted(&paths).await.map(|work| json!(work))
            }
            (Question::ChangedSince(at), Some(git)) => {
                git.changed_since(self.end_of_call(at).await).await.map(Json::from)
            }
        };
        answer.map_err(|why| why.to_string())
    }

    async fn cwd_at(&self, at: Timestamp) -> Option<Json> {
        let entry =
            self.gates.keeper.store().decision_at(self.session.as_ref()?, at).await.ok()??;
        let Entry::Tool(call) = entry else { return None };
        call.context.get("cwd").cloned()
    }

    /// What a call has itself changed is no change since that call.
    async fn end_of_call(&self, at: Timestamp) -> Timestamp {
        let Some(session) = &self.session else { return at };
        self.gates.keeper.store().end_of_call(session, at).await.ok().flatten().unwrap_or(at)
    }
}

/// Whether the hook answers a lookup. A policy's own source for such a name comes first.
pub(super) fn is_local(lookup: &Lookup) -> bool {
    !lookup.is_live() && LOOKUPS.iter().any(|(name, _)| *name == lookup.name)
}

fn file(path: &Path) -> Answer {
    match fs::metadata(path) {
        Ok(file) => Ok(json!({"size": file.len(), "is_folder": file.is_dir()})),
        Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Json::Null)
        }
        Err(why) => Err(format!("cannot look at `{}`: {why}", path.display())),
    }
}

impl HostLookups for LocalLookups<'_> {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let (name, takes) = LOOKUPS.iter().find(|(name, _)| *name == key.lookup)?;
        let lookup = policy.lookup(name).filter(|lookup| is_local(lookup))?;
        Some(Box::pin(async move {
            let misused = || FactError::new(Cause::Call, format!("`{name}` takes {takes}"));
            let (path, question) = Question::of(key).ok_or_else(misused)?;
            let answer = self.answer(&self.cwd.join(path), question).await;
            lookup.fact_from(key, answer, policy.settings())
        }))
    }
}
