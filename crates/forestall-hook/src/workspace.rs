//! What rules can know of the place where the agent works.

use std::env;
use std::path::{Path, PathBuf};

use forestall_traces::agents::folders::resolve;
use serde_json::{Value as Json, json};

use super::site::{Site, repository_around};
use super::{Gates, Invocation, folders};

pub(super) struct Workspace {
    /// Where the call runs.
    pub(super) cwd: PathBuf,
    site: Site,
}

impl Workspace {
    pub(super) fn of(Invocation { protocol, payload, .. }: &Invocation) -> Self {
        let here = env::current_dir().unwrap_or_default();
        let project = (protocol.project)(payload).map(|project| resolve(&here, &project));
        let cwd = payload.text("cwd").map(|cwd| resolve(&here, Path::new(&cwd)));
        let cwd = cwd.or_else(|| project.clone()).unwrap_or(here);
        let project = project.unwrap_or_else(|| repository_around(&cwd).unwrap_or(&cwd).to_owned());
        let cwd = (protocol.call_folder)(payload).map(|it| resolve(&cwd, &it)).unwrap_or(cwd);
        Self { cwd, site: Site::new(project) }
    }

    pub(super) fn context(&self, invocation: &Invocation, gates: &Gates) -> Json {
        let Invocation { protocol, payload, .. } = invocation;
        json!({
            "cwd": self.cwd.to_string_lossy(),
            "project": self.site.project.to_string_lossy(),
            "home": self.site.home.to_string_lossy(),
            "roots": folders::roots(invocation, &self.site),
            "scratch": folders::scratch(invocation, &self.site),
            "protected": folders::protected(invocation, gates, &self.site),
            "agent": protocol.name,
            "has_exit_codes": (protocol.has_exit_codes)(payload),
            "agent_type": payload.text("agent_type"),
            "permission_mode": payload.text("permission_mode"),
        })
    }
}
