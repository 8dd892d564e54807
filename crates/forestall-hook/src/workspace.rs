//! What rules can know of the place where the agent works.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use forestall_core::facts::{Answer, FactError, FactKey, Fetched};
use forestall_core::{Cause, Policy};
use forestall_runtime::lookups::HostLookups;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};

use super::Invocation;

/// The lookup that the hook answers from the disk.
const FILE_LOOKUP: &str = "local_file";

pub(super) struct Workspace {
    cwd: PathBuf,
    project: PathBuf,
}

impl Workspace {
    pub(super) fn of(Invocation { protocol, payload, .. }: &Invocation) -> Self {
        let named = protocol.project_variable.and_then(env::var_os).filter(|name| !name.is_empty());
        let roots = || payload.get::<Vec<PathBuf>>("workspace_roots")?.into_iter().next();
        let project = named.map(PathBuf::from).or_else(roots);
        let cwd = payload.text("cwd").map(PathBuf::from).or_else(|| project.clone());
        let cwd = cwd.or_else(|| env::current_dir().ok()).unwrap_or_default();
        let repository = || cwd.ancestors().find(|folder| folder.join(".git").exists());
        let project = project.unwrap_or_else(|| repository().unwrap_or(&cwd).to_owned());
        Self { cwd, project }
    }

    pub(super) fn context(&self, Invocation { protocol, payload, .. }: &Invocation) -> Json {
        json!({
            "cwd": self.cwd.to_string_lossy(),
            "project": self.project.to_string_lossy(),
            "agent": protocol.name,
            "agent_type": payload.text("agent_type"),
            "permission_mode": payload.text("permission_mode"),
        })
    }

    fn file(&self, path: &Path) -> Answer {
        match fs::metadata(self.cwd.join(path)) {
            Ok(file) => Ok(json!({"size": file.len(), "is_folder": file.is_dir()})),
            Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Json::Null)
            }
            Err(why) => Err(format!("cannot look at `{}`: {why}", path.display())),
        }
    }
}

impl HostLookups for Workspace {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let lookup = policy.lookup(FILE_LOOKUP).filter(|_| key.lookup == FILE_LOOKUP)?;
        let fact = match key.args.as_slice() {
            [Json::String(path)] => {
                lookup.fact_from(key, self.file(Path::new(path)), policy.settings())
            }
            _ => {
                Err(FactError::new(Cause::Call, format!("`{FILE_LOOKUP}` takes one path, as text")))
            }
        };
        Some(Box::pin(std::future::ready(fact)))
    }
}
