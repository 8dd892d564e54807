//! A first policy and its tests, drafted from tool definitions and any recordings.

mod cases;
mod draft;
mod evidence;
mod pairing;
mod plan;
mod policy;
pub(crate) mod quoting;
mod sample;
mod sighting;
mod tool;
mod wording;

use std::path::{Path, PathBuf};
use std::{fs, io};

use forestall_core::policy::policy_schema;
use serde_json::Value as Json;

pub use self::draft::Draft;
use self::plan::Plan;
pub use self::tool::ToolFault;

const POLICY_FILE: &str = "gates.yaml";
const CASES_FILE: &str = "gates.test.yaml";
const TOOLS_FILE: &str = "tools.json";
const SCHEMA_FILE: &str = "policy.schema.json";

/// The files of a new policy: each one's path in its folder, and its text.
#[derive(Debug)]
pub struct Starter(Vec<(&'static str, String)>);

#[derive(Debug, thiserror::Error)]
pub enum StarterError {
    #[error("the list of tools is empty")]
    NoTools,
    #[error("no tool is left to gate: `{}` has {fault}", quoting::comment(.tool))]
    NothingToGate { tool: String, fault: ToolFault },
    #[error("this would overwrite {}: pass `--force`, or another `--dir`", in_backticks(.0))]
    WouldOverwrite(Vec<PathBuf>),
    #[error("cannot write `{file}`: {why}")]
    Unwritable { file: PathBuf, why: io::Error },
}

fn in_backticks(files: &[PathBuf]) -> String {
    quoting::listed(files.iter().map(|file| format!("`{}`", file.display())))
}

impl Starter {
    /// `definitions` is the JSON that the draft's tools were read from.
    pub fn for_tools(definitions: &Json, draft: &Draft<'_>) -> Self {
        let plan = Plan::new(draft);
        Self::of([
            (TOOLS_FILE, format!("{definitions:#}\n")),
            (POLICY_FILE, policy::draft(&plan)),
            (CASES_FILE, cases::draft(&plan)),
        ])
    }

    /// These files, with the schema that lets an editor complete the policy.
    pub fn of(files: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let mut files: Vec<_> = files.into_iter().collect();
        for (_, text) in files.iter_mut().filter(|(name, text)| is_policy(name, text)) {
            text.insert_str(0, &format!("# yaml-language-server: $schema={SCHEMA_FILE}\n"));
        }
        files.push((SCHEMA_FILE, policy_schema()));
        Self(files)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| *name)
    }

    /// The name of the first policy among the files.
    pub fn policy(&self) -> Option<&str> {
        self.0.iter().find(|(name, text)| is_policy(name, text)).map(|(name, _)| *name)
    }

    pub fn has_tests_for(&self, policy: &str) -> bool {
        let cases = crate::cases::beside(Path::new(policy));
        self.names().any(|name| cases == Path::new(name))
    }

    /// Leaves out the file at `source`, which the user has put where it would be written.
    pub fn keep_tools_at(&mut self, source: &Path, folder: &Path) {
        let target = folder.join(TOOLS_FILE).canonicalize();
        if target.is_ok_and(|target| source.canonicalize().is_ok_and(|source| source == target)) {
            self.0.retain(|(name, _)| *name != TOOLS_FILE);
        }
    }

    /// Unless `overwrite` is set, writes nothing if that would change a file that exists.
    pub fn write(&self, folder: &Path, overwrite: bool) -> Result<(), StarterError> {
        let files = || self.0.iter().map(|(name, text)| (folder.join(name), text));
        let in_the_way: Vec<_> = files()
            .filter(|(path, _)| !overwrite && path.symlink_metadata().is_ok())
            .filter(|(path, text)| !fs::read(path).is_ok_and(|old| old == text.as_bytes()))
            .map(|(path, _)| path)
            .collect();
        if !in_the_way.is_empty() {
            return Err(StarterError::WouldOverwrite(in_the_way));
        }
        files().try_for_each(|(path, text)| {
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, text))
                .map_err(|why| StarterError::Unwritable { file: path, why })
        })
    }
}

/// Of the YAML files in a starter's folder, only a policy has a `version`.
fn is_policy(name: &str, text: &str) -> bool {
    let is_yaml = Path::new(name).extension().is_some_and(|kind| kind == "yaml");
    is_yaml && text.lines().any(|line| line.starts_with("version:"))
}
