//! What a search matches: each of its terms, in any case, from the start of a word.

use std::collections::BTreeSet;
use std::str::FromStr;

use forestall_core::record::Entry;
use forestall_core::server::Server;
use serde_json::Value as Json;

const MAX_TERMS: usize = 32;
/// The index keeps this much from each word's start. The rest is compared in the entry itself.
const KEY_BYTES: usize = 32;
/// An entry with more keys, such as a whole file, is not worth indexing.
const MAX_KEYS: usize = 1000;
/// Stands for the keys of such an entry, which every search then reads.
pub(super) const ANY_KEY: &str = "";
/// The scripts from here on put no spaces between words.
const FIRST_IDEOGRAPH: char = '\u{2e80}';

/// What an operator has typed.
#[derive(Clone, Debug)]
pub struct Search {
    /// The longest first, since it is likely to be the rarest.
    terms: Vec<String>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum SearchError {
    #[error("a search needs a letter or a digit")]
    Empty,
    #[error("a search has at most {MAX_TERMS} words")]
    TooLong,
}

impl FromStr for Search {
    type Err = SearchError;

    fn from_str(text: &str) -> Result<Self, SearchError> {
        // An id is often pasted with its quotes, or typed with a `#`.
        let terms =
            text.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
        let terms = terms.filter(|term| !term.is_empty()).map(|term| lowercase(term).collect());
        let mut terms: Vec<String> = terms.take(MAX_TERMS + 1).collect();
        terms.sort_by_key(|term| std::cmp::Reverse(term.len()));
        match terms.len() {
            0 => Err(SearchError::Empty),
            1..=MAX_TERMS => Ok(Self { terms }),
            _ => Err(SearchError::TooLong),
        }
    }
}

impl Search {
    /// A text that matches has a key that starts with each of these.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().map(|term| key(term))
    }

    pub(super) fn matches(&self, text: &Text) -> bool {
        self.terms.iter().all(|term| text.tails().any(|tail| tail.starts_with(term)))
    }
}

/// All of an entry that is searched, in lower case.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    pub(super) fn of_call(session: Option<&str>, tool: &str, args: &Json) -> Self {
        let mut text = Self::default();
        session.into_iter().chain([tool]).for_each(|part| text.add(part));
        text.add_values(args);
        text
    }

    pub(super) fn of_decision(session: Option<&str>, entry: &Entry) -> Self {
        let mut text = Self::of_call(session, entry.subject(), &Json::Null);
        match entry {
            Entry::Tool(call) => {
                text.add_values(&call.args);
                // A hook's context is the same folders each time.
                if !call.server.as_ref().is_some_and(Server::is_hook) {
                    text.add_values(&call.context);
                }
            }
            Entry::Status(it) => text.add(it.decision.status.as_deref().unwrap_or_default()),
        }
        entry.objections().into_iter().for_each(|(_, message)| text.add(message));
        text
    }

    fn add(&mut self, part: &str) {
        self.0.extend(lowercase(part).chain(['\n']));
    }

    fn add_values(&mut self, json: &Json) {
        let mut unread = vec![json];
        while let Some(json) = unread.pop() {
            match json {
                Json::String(text) => self.add(text),
                Json::Number(number) => self.add(number.as_str()),
                Json::Array(items) => unread.extend(items),
                Json::Object(fields) => unread.extend(fields.values()),
                Json::Null | Json::Bool(_) => {}
            }
        }
    }

    /// For `ann_lee_7`, these are `ann_lee_7`, `lee_7` and `7`.
    pub(super) fn keys(&self) -> BTreeSet<&str> {
        let mut keys = BTreeSet::new();
        for tail in self.tails() {
            keys.insert(key(tail));
            if keys.len() > MAX_KEYS {
                return BTreeSet::from([ANY_KEY]);
            }
        }
        keys
    }

    /// The rest of the text from the start of each word.
    fn tails(&self) -> impl Iterator<Item = &str> {
        let previous = [' '].into_iter().chain(self.0.chars());
        self.0.char_indices().zip(previous).filter_map(|((at, this), previous)| {
            let is_apart = !previous.is_alphanumeric() || this.max(previous) >= FIRST_IDEOGRAPH;
            self.0.get(at..).filter(|_| this.is_alphanumeric() && is_apart)
        })
    }
}

fn key(tail: &str) -> &str {
    let (head, _) = tail.split_at(tail.floor_char_boundary(KEY_BYTES));
    head.split_whitespace().next().unwrap_or_default()
}

/// Greek has two small sigmas for one capital.
fn lowercase(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase).map(|letter| if letter == 'ς' { 'σ' } else { letter })
}
