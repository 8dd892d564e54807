//! Drift: statuses that an agent's files teach and the gate would reject.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use forestall_core::diagnostic::Source;
use forestall_core::document::Place;
use forestall_core::{Diagnostic, LoadError, StatusGate, Timestamp};
use forestall_expr::{did_you_mean, shorten};

use super::prompt::StatusFinder;
use super::{ContractReport, allowances, listed, schema, similar_agent};

/// An event in quotes, or one with a dot. Anything else after these words may be prose.
const RALPH_EMIT: &str =
    r#"ralph emit +(?:\\?["']([\w.-]+)\\?["']|([\w-]+(?:\.[\w-]+)+)(?:[\s`]|$))"#;

/// A status, and where a prompt teaches it or a schema offers it.
#[derive(Clone, Debug)]
pub(super) struct TaughtStatus {
    pub(super) status: String,
    pub(super) source: Source,
    pub(super) span: Range<usize>,
}

/// What each agent is taught, by its id in the registry.
pub(super) type TaughtByAgent = BTreeMap<String, Vec<TaughtStatus>>;

#[derive(Clone, Copy)]
enum FileKind {
    Prompt,
    Schema,
}

impl TaughtStatus {
    pub(super) fn at(&self, message: impl Into<String>) -> Diagnostic {
        self.source.at(self.span.clone(), message)
    }
}

pub(super) fn check(
    gate: &StatusGate,
    now: Timestamp,
    report: &mut ContractReport,
) -> Result<(), LoadError> {
    let settings = gate.settings();
    let place = gate.settings_place();
    let finder = StatusFinder::new(settings.status_pattern.as_deref())
        .map_err(|why| place.field("status_pattern").error(why.to_string()))?;
    if gate.registry().ralph.is_some() {
        check_instructions(gate, now, report)?;
    } else if settings.agents.is_empty() {
        report.notes.push("no `agents` are configured, so no prompt or schema was read".to_owned());
    }
    let mut mistakes = Vec::new();
    for (name, files) in &settings.agents {
        let place = place.field("agents").field(name);
        let id = files.registry_id.as_ref().unwrap_or(name);
        let prompts = read_each(gate, place.field("prompts"), &mut mistakes, |path| {
            read_prompt(gate, &finder, id, &path, report)
        });
        let schemas = read_each(gate, place.field("schema"), &mut mistakes, |path| {
            read_schema(&path, &settings.status_path, report)
        });
        if gate.is_exempt(id) {
            continue;
        }
        if gate.vocabulary(id).is_none() {
            report_unknown(gate, id, place, report);
        }
        report_drift(gate, now, id, FileKind::Prompt, &prompts, report);
        report_drift(gate, now, id, FileKind::Schema, &schemas, report);
        report.taught.entry(id.clone()).or_default().extend(prompts.into_iter().chain(schemas));
    }
    LoadError::check(mistakes)
}

/// A Ralph hat has its prompt in the registry.
fn check_instructions(
    gate: &StatusGate,
    now: Timestamp,
    report: &mut ContractReport,
) -> Result<(), Diagnostic> {
    let hats = gate.registry().document.root().field("hats");
    let finder = StatusFinder::new(Some(RALPH_EMIT)).map_err(|why| hats.error(why.to_string()))?;
    let all = finder.statuses(&hats.document().source);
    for (id, hat) in hats.fields().filter(|(id, _)| !gate.is_exempt(id)) {
        let text = hat.field("instructions");
        let is_own =
            |it: &&TaughtStatus| text.json.is_string() && text.span().contains(&it.span.start);
        let taught: Vec<_> = all.iter().filter(is_own).cloned().collect();
        report_drift(gate, now, id, FileKind::Prompt, &taught, report);
        report.taught.entry(id.to_owned()).or_default().extend(taught);
    }
    Ok(())
}

fn read_prompt(
    gate: &StatusGate,
    finder: &StatusFinder,
    agent: &str,
    path: &Path,
    report: &mut ContractReport,
) -> Result<Vec<TaughtStatus>, Diagnostic> {
    let source = Source::read(path)?;
    let taught = finder.statuses(&source);
    if taught.is_empty() && !gate.is_exempt(agent) {
        let file = &source.name;
        report.notes.push(format!(
            "no status was recognised in `{file}`: if it teaches one, set `status_pattern`"
        ));
    }
    report.prompts.entry(agent.to_owned()).or_default().push(source);
    Ok(taught)
}

fn read_schema(
    path: &Path,
    status_path: &str,
    report: &mut ContractReport,
) -> Result<Vec<TaughtStatus>, Diagnostic> {
    let offers = schema::offers(path, status_path)?;
    if offers.is_empty() {
        report.notes.push(format!("`{}` lists no values for `{status_path}`", path.display()));
    }
    Ok(offers)
}

fn report_unknown(gate: &StatusGate, id: &str, place: Place<'_>, report: &mut ContractReport) {
    let message = format!("`{id}` is not in the registry, so the gate would pass any status of it");
    let renamed = place.field("registry_id");
    let finding =
        if renamed.json.is_null() { place.key_error(message) } else { renamed.error(message) };
    let help = similar_agent(gate, id);
    report.add("unknown-agent", finding, help.as_deref().unwrap_or("add it, or set `registry_id`"));
}

fn report_drift(
    gate: &StatusGate,
    now: Timestamp,
    agent: &str,
    kind: FileKind,
    taught: &[TaughtStatus],
    report: &mut ContractReport,
) {
    let Some(vocabulary) = gate.vocabulary(agent) else { return };
    let (code, origin) = match kind {
        FileKind::Prompt => ("prompt-drift", "a prompt teaches"),
        FileKind::Schema => ("schema-drift", "a schema offers"),
    };
    for taught_status in taught {
        let status = &taught_status.status;
        if gate.always_allows(&vocabulary, status)
            || allowances::in_force(gate, now)
                .any(|one| one.agent == agent && one.status == *status)
        {
            continue;
        }
        let shown = shorten(status, 120);
        let message = format!("{origin} `{shown}`, which the gate would reject from `{agent}`");
        let help = did_you_mean(status, vocabulary.iter().map(String::as_str))
            .unwrap_or_else(|| format!("its vocabulary is {}", listed(&vocabulary)));
        report.add(code, taught_status.at(message), help);
    }
}

/// Reads every file that the globs match. It carries on past a mistake, to show them all at once.
fn read_each(
    gate: &StatusGate,
    globs: Place<'_>,
    mistakes: &mut Vec<Diagnostic>,
    mut read: impl FnMut(PathBuf) -> Result<Vec<TaughtStatus>, Diagnostic>,
) -> Vec<TaughtStatus> {
    let mut paths = Vec::new();
    for glob in globs.items() {
        match files(gate, glob) {
            Ok(found) => paths.extend(found),
            Err(mistake) => mistakes.push(mistake),
        }
    }
    paths.sort();
    paths.dedup();
    let read = paths.into_iter().filter_map(|path| read(path).map_err(|e| mistakes.push(e)).ok());
    read.flatten().collect()
}

fn files(gate: &StatusGate, place: Place<'_>) -> Result<Vec<PathBuf>, Diagnostic> {
    let written = place.parse::<String>()?;
    let root = gate.root();
    let mut pattern = PathBuf::from(glob::Pattern::escape(&root.to_string_lossy())).join(&written);
    // To `glob`, a final `**` means folders only.
    if pattern.ends_with("**") {
        pattern.push("*");
    }
    let mut found = glob::glob(&pattern.to_string_lossy())
        .map_err(|why| place.error(format!("`{written}` is not a glob: {}", why.msg)))?
        .collect::<Result<Vec<_>, _>>()
        .map_err(|why| place.error(format!("cannot search for `{written}`: {why}")))?;
    found.retain(|path| path.is_file());
    if found.is_empty() {
        let help = "globs start from `root`, which starts from this file's folder".to_owned();
        return Err(place.error(format!("`{written}` matches no file")).with_help(help));
    }
    Ok(found)
}
