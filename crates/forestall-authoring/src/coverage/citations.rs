//! The quotations in a policy, each found in its document.

use std::ops::Range;
use std::path::{Path, PathBuf};

use forestall_core::Diagnostic;
use forestall_core::diagnostic::{Source, read_text};
use forestall_core::document::Place;
use forestall_core::policy::include::identity;
use forestall_expr::shorten;

use super::search::Searchable;

const MISSING: &str = "missing-citation";
const AMBIGUOUS: &str = "ambiguous-citation";
const UNREADABLE: &str = "unreadable-source";

/// A policy's documents, with what cites them.
pub struct Citations<'p> {
    pub(super) documents: Vec<SourceDocument>,
    pub(super) found: Vec<Citation<'p>>,
    /// The URLs among the sources, whose quotations were not checked.
    pub unread: Vec<&'p str>,
    pub findings: Vec<Diagnostic>,
}

pub(super) struct SourceDocument {
    pub(super) name: String,
    pub(super) text: Searchable,
}

pub(super) struct Citation<'p> {
    pub(super) by: Citer<'p>,
    pub(super) place: Place<'p>,
    pub(super) document: usize,
    pub(super) passages: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Citer<'p> {
    /// A whole gate, or its rule of this number.
    Gate {
        name: &'p str,
        rule: Option<usize>,
    },
    Waiver {
        reason: &'p str,
    },
}

impl<'p> Citations<'p> {
    /// `copies`, if there are any, stand in for all the sources that the policy names.
    pub fn of(policy: Place<'p>, copies: &[Source]) -> Self {
        let documents = copies.iter().map(|it| SourceDocument::new(&it.name, &it.text)).collect();
        let mut all =
            Self { documents, found: Vec::new(), unread: Vec::new(), findings: Vec::new() };
        if copies.is_empty() {
            policy.field("source").items().for_each(|source| all.read(source));
        }
        for (by, place) in written(policy) {
            let candidates = match copies.len() {
                0 => all.documents_for(place),
                count => Some((0..count).collect()),
            };
            if let Some(candidates) = candidates {
                all.find(by, place, &candidates);
            }
        }
        all
    }

    fn read(&mut self, source: Place<'p>) {
        let Some(path) = path_of(source) else {
            self.unread.extend(Some(text(source)).filter(|url| !self.unread.contains(url)));
            return;
        };
        if self.number_of(&path).is_some() {
            return;
        }
        let name = path.display().to_string();
        match read_text(&path) {
            Ok(text) => self.documents.push(SourceDocument::new(&name, &text)),
            Err(why) => self.findings.push(
                source
                    .error(format!("cannot read `{name}`: {why}"))
                    .with_help("a source is a file of Markdown or plain text".to_owned())
                    .with_code(UNREADABLE),
            ),
        }
    }

    fn number_of(&self, path: &Path) -> Option<usize> {
        let wanted = identity(&path.display().to_string());
        self.documents.iter().position(|document| identity(&document.name) == wanted)
    }

    /// Those of the citation's own file or, if that names none, all. `None` unless all were read.
    fn documents_for(&self, citation: Place<'p>) -> Option<Vec<usize>> {
        let own = citation.document().root().field("source");
        let sources = if own.json.is_null() { citation.root().field("source") } else { own };
        let mut numbers: Vec<_> =
            sources.items().map(|it| self.number_of(&path_of(it)?)).collect::<Option<_>>()?;
        numbers.sort_unstable();
        numbers.dedup();
        Some(numbers)
    }

    fn find(&mut self, by: Citer<'p>, place: Place<'p>, candidates: &[usize]) {
        let documents = candidates.iter().filter_map(|at| Some((*at, self.documents.get(*at)?)));
        let mut found = Vec::new();
        let mut lines = Vec::new();
        for (document, source) in documents.clone() {
            for passages in source.text.find(text(place)) {
                let line = source.text.passages.get(passages.start).map_or(0, |it| it.line);
                lines.push(format!("{}:{line}", source.name));
                found.push(Citation { by, place, document, passages });
            }
        }
        match lines.as_slice() {
            [_] => self.found.append(&mut found),
            [] => self.findings.push(missing(place, documents.map(|(_, it)| it).collect())),
            [first, second, ..] => self.findings.push(
                place
                    .error(format!("these words stand at {first}, and again at {second}"))
                    .with_help("quote more, or name the section: `Heading > words`".to_owned())
                    .with_code(AMBIGUOUS),
            ),
        }
    }
}

impl SourceDocument {
    fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: Searchable::new(text) }
    }
}

fn missing(citation: Place<'_>, documents: Vec<&SourceDocument>) -> Diagnostic {
    if documents.is_empty() {
        let help = "name the document under `source`".to_owned();
        return citation.error("there is nothing to cite").with_help(help).with_code(MISSING);
    }
    let names: Vec<_> = documents.iter().map(|document| document.name.as_str()).collect();
    let mistake = citation.error(format!("these words are not in `{}`", names.join("` or `")));
    let lacking: Option<Vec<_>> =
        documents.iter().map(|it| it.text.lacks_heading(text(citation))).collect();
    let no_heading = lacking.and_then(|mut all| all.pop()).map(|heading| {
        format!("no heading is `{heading}`: one starts with `#`, or is underlined with `=` or `-`")
    });
    let help = documents.into_iter().find_map(|document| {
        let nearest = document.text.nearest(text(citation))?;
        let words = shorten(&nearest.text, 300);
        Some(format!("check the rule against {}:{}: {words}", document.name, nearest.line))
    });
    mistake.with_help(help.or(no_heading)).with_code(MISSING)
}

fn written(policy: Place<'_>) -> Vec<(Citer<'_>, Place<'_>)> {
    let mut holders = Vec::new();
    for gate in policy.field("gates").items() {
        let name = text(gate.field("name"));
        holders.push((Citer::Gate { name, rule: None }, gate));
        let rules = (1..).zip(gate.field("rules").items());
        holders.extend(rules.map(|(rule, at)| (Citer::Gate { name, rule: Some(rule) }, at)));
    }
    let waivers = policy.field("waived").items();
    holders.extend(waivers.map(|at| (Citer::Waiver { reason: text(at.field("reason")) }, at)));
    let each = holders.into_iter();
    each.flat_map(|(by, holder)| holder.field("cites").items().map(move |at| (by, at))).collect()
}

/// `None` for a URL.
fn path_of(source: Place<'_>) -> Option<PathBuf> {
    (!text(source).contains("://")).then(|| source.document().folder.join(text(source)))
}

fn text(place: Place<'_>) -> &str {
    place.json.as_str().unwrap_or_default()
}
