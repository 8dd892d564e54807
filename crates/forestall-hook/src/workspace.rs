//! What rules can know of the place where the agent works.

use std::env;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::Invocation;

pub(super) struct Workspace {
    pub(super) cwd: PathBuf,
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
}
