//! Which sentences of the document behind a policy its rules enforce, and which they leave out.

mod citations;
mod page;
mod prose;
mod search;

use forestall_core::{LoadError, Mode, Policy};
use serde::Serialize;

pub use self::citations::Citations;
use self::citations::{Citation, Citer};
use self::prose::{Kind, Passage};

#[derive(Debug, Serialize)]
pub struct Coverage {
    #[serde(flatten)]
    pub counts: Counts,
    pub documents: Vec<CoveredDocument>,
}

/// The number of sentences of each status.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub enforced: usize,
    pub warned: usize,
    pub waived: usize,
    pub uncovered: usize,
}

#[derive(Debug, Serialize)]
pub struct CoveredDocument {
    pub file: String,
    pub passages: Vec<CoveredPassage>,
}

#[derive(Debug, Serialize)]
pub struct CoveredPassage {
    pub text: String,
    pub line: usize,
    /// A heading's level.
    pub heading: Option<usize>,
    /// How many lists it stands in.
    pub depth: usize,
    /// `None` for a heading, and for words that only lead into a list.
    pub status: Option<Status>,
    pub rules: Vec<CitingRule>,
    /// Why it is waived or, beside `rules`, what those leave out.
    pub reasons: Vec<String>,
}

/// The strongest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Enforced,
    Warned,
    Waived,
    Uncovered,
}

#[derive(Clone, Debug, Serialize)]
pub struct CitingRule {
    pub gate: String,
    /// Its number, from 1. `None` where the whole gate cites the sentence.
    pub rule: Option<usize>,
    pub file: String,
    pub line: usize,
}

impl Coverage {
    /// Fails where a quotation was not found, since the picture would then mislead.
    pub fn of(policy: &Policy, citations: Citations<'_>) -> Result<Self, LoadError> {
        LoadError::check(citations.findings)?;
        let documents = citations.documents.into_iter().map(|document| CoveredDocument {
            file: document.name,
            passages: document.text.passages.into_iter().map(CoveredPassage::from).collect(),
        });
        let mut documents: Vec<_> = documents.collect();
        for citation in &citations.found {
            let cited = documents.get_mut(citation.document);
            let cited = cited.and_then(|it| it.passages.get_mut(citation.passages.clone()));
            for passage in cited.into_iter().flatten().filter(|it| it.status.is_some()) {
                passage.add(citation, policy);
            }
        }
        let mut counts = Counts::default();
        for status in documents.iter().flat_map(|it| &it.passages).filter_map(|it| it.status) {
            match status {
                Status::Enforced => counts.enforced += 1,
                Status::Warned => counts.warned += 1,
                Status::Waived => counts.waived += 1,
                Status::Uncovered => counts.uncovered += 1,
            }
        }
        Ok(Self { counts, documents })
    }
}

impl Counts {
    pub fn sentences(self) -> usize {
        self.enforced + self.warned + self.waived + self.uncovered
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforced => "enforced",
            Self::Warned => "warned",
            Self::Waived => "waived",
            Self::Uncovered => "uncovered",
        }
    }
}

impl From<Passage> for CoveredPassage {
    fn from(Passage { text, line, depth, kind }: Passage) -> Self {
        let heading = if let Kind::Heading(level) = kind { Some(level) } else { None };
        let status = (kind == Kind::Sentence).then_some(Status::Uncovered);
        Self { text, line, heading, depth, status, rules: Vec::new(), reasons: Vec::new() }
    }
}

impl CoveredPassage {
    /// The gates that cite it, each once.
    pub fn gates(&self) -> Vec<&str> {
        let mut gates: Vec<_> = self.rules.iter().map(|rule| rule.gate.as_str()).collect();
        gates.dedup();
        gates
    }

    fn add(&mut self, citation: &Citation<'_>, policy: &Policy) {
        let status = match citation.by {
            // A waiver of a whole section says nothing of a sentence in it that a rule covers.
            Citer::Waiver { .. } if citation.passages.len() > 1 && !self.rules.is_empty() => return,
            Citer::Waiver { reason } => {
                self.reasons.push(reason.trim().to_owned());
                self.reasons.dedup();
                Status::Waived
            }
            Citer::Gate { name, rule } => {
                let Some(status) = status_of(name, policy) else { return };
                let place = citation.place.error("");
                let file = place.file().to_owned();
                self.rules.push(CitingRule {
                    gate: name.to_owned(),
                    rule,
                    file,
                    line: place.line(),
                });
                status
            }
        };
        self.status = self.status.min(Some(status));
    }
}

/// A gate that is off covers nothing, and one on trial lets some calls through.
fn status_of(gate: &str, policy: &Policy) -> Option<Status> {
    let gate = policy.active_gates().find(|it| it.name == gate)?;
    let is_enforced = gate.enforce_percent.map_or(gate.mode == Mode::Enforce, |share| share == 100);
    Some(if is_enforced { Status::Enforced } else { Status::Warned })
}
