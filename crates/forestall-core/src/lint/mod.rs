//! Finding a policy's mistakes before it runs. A bug in a gate blocks nothing, so a misspelt
//! field would otherwise be a gate that never fires.

mod coverage;
mod expressions;
mod messages;
mod places;
mod tools;
mod totals;
mod types;

use forestall_expr::{Mistake, NUMERIC_TEXT, looks_numeric};
use serde::Serialize;
use serde_json::Value as Json;

use self::places::Places;
use crate::diagnostic::Diagnostic;
use crate::document::Document;
use crate::policy::include::is_pack;
use crate::policy::{Policy, compile};
use crate::tool_definitions::ToolDefinitions;

/// All that is wrong with a policy, in the order of the file, and what could not be checked.
#[derive(Debug, Serialize)]
pub struct Lint {
    pub findings: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

struct Linter<'p> {
    policy: &'p Policy,
    places: Places<'p>,
    /// An expression that did not compile hides what it would have used.
    has_load_mistakes: bool,
    findings: Vec<Diagnostic>,
    notes: Vec<String>,
}

impl Lint {
    /// `state` is a snapshot from which the shapes of lookups are inferred.
    pub fn of(document: Document, state: Option<&Json>) -> Self {
        Self::with_tools(document, state, None)
    }

    /// `tools` stands in for the file that the policy names.
    pub fn with_tools(
        document: Document,
        state: Option<&Json>,
        tools: Option<ToolDefinitions>,
    ) -> Self {
        let (policy, mistakes) = match compile(document, tools) {
            Ok(compiled) => compiled,
            Err(mistake) => return mistake.into(),
        };
        let mut linter = Linter {
            policy: &policy,
            places: Places::of(&policy),
            has_load_mistakes: !mistakes.is_empty(),
            findings: mistakes
                .into_iter()
                .chain(policy.unread_tools.clone())
                .map(invalid)
                .collect(),
            notes: Vec::new(),
        };
        match &policy.tools {
            Some(tools) => linter.check_tools(tools),
            None if policy.gates.is_empty() || policy.unread_tools.is_some() => {}
            None => linter.notes.push(
                "tools and arguments were not checked: name their definitions with `tools`"
                    .to_owned(),
            ),
        }
        linter.check_expressions(state);
        linter.check_messages();
        linter.check_coverage();
        if !linter.has_load_mistakes {
            linter.check_unused();
            linter.check_total_keys();
        }
        let Linter { mut findings, notes, .. } = linter;
        findings.retain(|finding| !is_spare_part(finding, &policy));
        let mut lint = Self { findings: Vec::new(), notes };
        lint.add(findings);
        lint
    }

    /// Adds findings, each once and in the order of its file.
    pub fn add(&mut self, findings: Vec<Diagnostic>) {
        let place = |it: &Diagnostic| (it.file().to_owned(), it.line(), it.column());
        self.findings.extend(findings);
        self.findings.sort_by_key(|finding| (place(finding), finding.code()));
        self.findings.dedup_by_key(|finding| (place(finding), finding.message().to_owned()));
    }
}

/// What is included serves many policies, so it has parts that some do not need.
fn is_spare_part(finding: &Diagnostic, policy: &Policy) -> bool {
    match finding.code() {
        Some("unused-lookup" | "unused-total") => *finding.file() != *policy.source().name,
        Some("unknown-tool") => is_pack(finding.file()),
        _ => false,
    }
}

/// The constants such as `1,000` that a rule uses as numbers. They keep a policy from loading.
pub(crate) fn numbers_as_text(policy: &Policy) -> Vec<Diagnostic> {
    // A hook loads its policy for every call, so the checker runs only where it could find one.
    if !holds_numeric_text(policy.document.root().field("constants").json) {
        return Vec::new();
    }
    let mut linter = Linter {
        policy,
        places: Places::of(policy),
        has_load_mistakes: false,
        findings: Vec::new(),
        notes: Vec::new(),
    };
    linter.check_expressions(None);
    linter.findings.retain(|finding| finding.code() == Some(NUMERIC_TEXT));
    linter.findings
}

fn holds_numeric_text(json: &Json) -> bool {
    match json {
        Json::String(text) => looks_numeric(text),
        Json::Array(items) => items.iter().any(holds_numeric_text),
        Json::Object(fields) => fields.values().any(holds_numeric_text),
        _ => false,
    }
}

/// A mistake that leaves nothing else to check.
impl From<Diagnostic> for Lint {
    fn from(mistake: Diagnostic) -> Self {
        Self { findings: vec![invalid(mistake)], notes: Vec::new() }
    }
}

fn invalid(mistake: Diagnostic) -> Diagnostic {
    mistake.with_code("invalid")
}

impl Linter<'_> {
    fn report(&mut self, code: &'static str, finding: Diagnostic) {
        self.findings.push(finding.with_code(code));
    }

    fn report_mistake(&mut self, mistake: &Mistake<'_>) {
        let finding = self.places.diagnostic(mistake.expression, mistake.problem.clone());
        self.findings.extend(finding.map(|finding| finding.with_code(mistake.code)));
    }
}
