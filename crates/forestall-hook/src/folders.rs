//! The folders and files that rules treat apart from the rest of the disk.

use std::path::{Path, PathBuf, absolute};
use std::{env, fs};

use forestall_store::files::state_folder;
use forestall_traces::agents::folders::TEMPORARY;

use crate::agents::Agent;
use crate::site::{Site, main_checkout, real};
use crate::{Gates, Invocation};

/// The files that belong to a store, by what follows its name.
const STORE_SUFFIXES: [&str; 4] = ["", "-wal", "-shm", ".key"];

/// Where the user means the agent to work: the project, the folders that they added, and the
/// project's other worktrees.
pub(crate) fn roots(Invocation { protocol, payload, .. }: &Invocation, site: &Site) -> Vec<String> {
    let added = (protocol.added_folders)(payload, site);
    listed(site, [site.project.clone()].into_iter().chain(added).chain(worktrees(&site.project)))
}

fn worktrees(project: &Path) -> impl Iterator<Item = PathBuf> {
    let listed =
        main_checkout(project).and_then(|main| main.join(".git/worktrees").read_dir().ok());
    listed.into_iter().flatten().filter_map(|entry| {
        let folder = entry.ok()?.path();
        let link = fs::read_to_string(folder.join("gitdir")).ok()?;
        Some(folder.join(link.trim_end()).parent()?.to_owned())
    })
}

/// Where the agent keeps files that are no part of the work.
pub(crate) fn scratch(
    Invocation { protocol, payload, .. }: &Invocation,
    site: &Site,
) -> Vec<String> {
    let temporary = env::temp_dir();
    // On macOS it is under `/var`, which is a link to `/private/var`.
    let private = temporary.strip_prefix("/var").ok().map(|it| Path::new("/private/var").join(it));
    let folders = [real(&temporary), temporary].into_iter().chain(private);
    let folders = folders.chain((protocol.own_folders)(payload, site));
    // An empty or careless setting must not make scratch of everything.
    let folders = folders.filter(|folder| {
        let folder = site.resolve(folder);
        !site.home.starts_with(&folder) && !site.project.starts_with(&folder)
    });
    listed(site, TEMPORARY.map(PathBuf::from).into_iter().chain(folders))
}

/// What would ungate an agent if it were changed.
pub(crate) fn protected(invocation: &Invocation, gates: &Gates, site: &Site) -> Vec<String> {
    let policy_files = gates.policy.files().into_iter().filter_map(|file| absolute(file).ok());
    let mut files: Vec<_> = policy_files.flat_map(|file| [real(&file), file]).collect();
    // The hook may be installed in one package of a repository, beside its policy.
    let layout = &invocation.protocol.settings;
    let packages = files.first().into_iter().flat_map(|policy| layout.projects_around(policy));
    let packages = packages.filter(|folder| folder.starts_with(&site.project));
    let in_packages: Vec<_> = packages.flat_map(|folder| layout.in_project(folder)).collect();
    files.extend(in_packages);
    files.extend(Agent::ALL.iter().flat_map(|agent| agent.protocol().settings.files(site)));
    let state = state_folder();
    let is_apart = |store: &&Path| state.as_ref().is_none_or(|state| !store.starts_with(state));
    if let Some(store) = gates.keeper.store().path().filter(is_apart) {
        let names = STORE_SUFFIXES.map(|suffix| format!("{}{suffix}", store.display()));
        files.extend(names.iter().filter_map(|name| absolute(name).ok()));
    }
    files.extend(state);
    files.extend(env::current_exe());
    listed(site, files)
}

/// Each once, as an absolute path.
fn listed(site: &Site, paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    let mut listed = Vec::new();
    for path in paths {
        let path = site.resolve(&path).to_string_lossy().into_owned();
        if !listed.contains(&path) {
            listed.push(path);
        }
    }
    listed
}
