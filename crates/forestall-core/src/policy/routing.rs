//! Which gates apply to a tool.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use globset::{Glob, GlobSet};

use super::Gate;
use crate::call::Call;
use crate::verdict::Mode;

/// Tool names and globs.
#[derive(Clone, Debug, Default)]
pub struct ToolPatterns {
    pub names: Vec<String>,
    globs: Vec<Glob>,
    set: GlobSet,
}

/// A pattern that cannot be used, and its position in the list.
#[derive(Debug, thiserror::Error)]
#[error("{fault}")]
pub struct PatternError {
    pub index: usize,
    fault: PatternFault,
}

#[derive(Debug, thiserror::Error)]
enum PatternFault {
    #[error("`{0}` is not a tool's name: write a list or a glob, as in `[a, \"b_*\"]`")]
    NotAName(String),
    #[error("invalid glob: {}", .0.kind())]
    InvalidGlob(globset::Error),
    #[error(transparent)]
    InvalidSet(globset::Error),
}

impl ToolPatterns {
    pub fn new(patterns: &[String]) -> Result<Self, PatternError> {
        let mut names = Vec::new();
        let mut globs = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let error = |fault| PatternError { index, fault };
            if is_other_syntax(pattern) {
                return Err(error(PatternFault::NotAName(pattern.clone())));
            }
            if pattern.contains(['*', '?', '[', '{']) {
                globs.push(Glob::new(pattern).map_err(PatternFault::InvalidGlob).map_err(error)?);
            } else {
                names.push(pattern.clone());
            }
        }
        let set = GlobSet::new(&globs)
            .map_err(|why| PatternError { index: 0, fault: PatternFault::InvalidSet(why) })?;
        Ok(Self { names, globs, set })
    }

    pub fn matches(&self, tool: &str) -> bool {
        self.names.iter().any(|name| name == tool) || self.set.is_match(tool)
    }

    /// All the tools that match, unless there is a glob.
    pub(super) fn only_names(&self) -> Option<&[String]> {
        self.globs.is_empty().then_some(&self.names)
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.globs.is_empty()
    }
}

/// A list in one string, a regex or stray spaces would match no tool, and so switch a gate off.
fn is_other_syntax(pattern: &str) -> bool {
    let is_list = pattern.contains('|') || (pattern.contains(',') && !pattern.contains('{'));
    let is_regex = pattern.contains("_.*") || pattern.starts_with(".*");
    is_list || is_regex || pattern.trim() != pattern
}

/// An index from tools to gates, so that gates on other tools cost a decision nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Routing {
    by_name: HashMap<String, Vec<usize>>,
    globs: GlobSet,
    glob_owners: Vec<usize>,
    on_finish: Vec<usize>,
}

impl Routing {
    pub(super) fn new(gates: &[Arc<Gate>]) -> Result<Self, globset::Error> {
        let active = || gates.iter().enumerate().filter(|(_, gate)| gate.mode != Mode::Off);
        let (glob_owners, globs): (Vec<_>, Vec<_>) = active()
            .flat_map(|(at, gate)| gate.tools.globs.iter().map(move |glob| (at, glob)))
            .unzip();
        let globs = GlobSet::new(globs)?;
        let on_finish = active().filter(|(_, gate)| gate.is_finish).map(|(at, _)| at).collect();
        let mut routing = Self { by_name: HashMap::default(), globs, glob_owners, on_finish };
        for (at, gate) in active() {
            for name in &gate.tools.names {
                let by_glob = routing.by_glob(name);
                let positions = routing.by_name.entry(name.clone()).or_insert(by_glob);
                if let Err(place) = positions.binary_search(&at) {
                    positions.insert(place, at);
                }
            }
        }
        Ok(routing)
    }

    pub(super) fn gates_for(&self, call: &Call) -> Cow<'_, [usize]> {
        if call.is_finish { Cow::from(&self.on_finish) } else { self.gates_on(&call.tool) }
    }

    pub(super) fn gates_on(&self, tool: &str) -> Cow<'_, [usize]> {
        self.by_name.get(tool).map_or_else(|| self.by_glob(tool).into(), Cow::from)
    }

    fn by_glob(&self, tool: &str) -> Vec<usize> {
        let matched = self.globs.matches(tool).into_iter();
        let mut owners: Vec<_> =
            matched.filter_map(|at| self.glob_owners.get(at).copied()).collect();
        owners.dedup();
        owners
    }
}
