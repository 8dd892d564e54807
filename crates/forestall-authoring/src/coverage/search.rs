//! Finding a quotation in a document, whatever its case, spacing, punctuation and markup.

use std::collections::HashSet;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::prose::{Kind, Passage, passages};

/// Signs that change what a rule says, and so count as words.
const SIGNS: &str = "$€£¥%<>=≤≥+";
/// Stands between a heading and a quotation from its section.
const UNDER: &str = " > ";
const WHOLE_SECTION: &str = "*";

pub(super) struct Searchable {
    pub(super) passages: Vec<Passage>,
    /// All the words, each after a space. A heading leaves only a break.
    words: String,
    /// Where each passage starts in `words`.
    starts: Vec<usize>,
}

impl Searchable {
    pub(super) fn new(document: &str) -> Self {
        let passages = passages(document);
        let mut words = String::new();
        let mut starts = Vec::new();
        for passage in &passages {
            starts.push(words.len());
            match passage.kind {
                Kind::Heading(_) => words.push_str(" \n"),
                _ => words.push_str(&spaced_words(&passage.text)),
            }
        }
        Self { passages, words: words + " ", starts }
    }

    /// Each place at which a citation stands, as the numbers of the passages that it touches.
    pub(super) fn find(&self, citation: &str) -> Vec<Range<usize>> {
        let found = self.find_quotation(citation);
        let Some((heading, quotation)) = citation.split_once(UNDER) else { return found };
        let sections = self.sections(heading);
        if sections.is_empty() {
            return found;
        }
        if quotation.trim() == WHOLE_SECTION {
            return sections;
        }
        let mut found = self.find_quotation(quotation);
        found.retain(|place| sections.iter().any(|section| section.contains(&place.start)));
        found
    }

    fn find_quotation(&self, quotation: &str) -> Vec<Range<usize>> {
        // It may have been copied with its markup.
        let words: String = passages(quotation).iter().map(|it| spaced_words(&it.text)).collect();
        if words.is_empty() {
            return Vec::new();
        }
        let passage_at = |at| self.starts.partition_point(|start| *start <= at) - 1;
        let whole_words = format!("{words} ");
        let found = self.words.match_indices(&whole_words);
        let mut found: Vec<_> =
            found.map(|(at, _)| passage_at(at)..passage_at(at + words.len() - 1) + 1).collect();
        found.dedup();
        found
    }

    /// What stands under each heading with these words, its subsections included.
    fn sections(&self, heading: &str) -> Vec<Range<usize>> {
        let wanted = spaced_words(heading);
        let section = |(number, passage): (usize, &Passage)| {
            let Kind::Heading(level) = passage.kind else { return None };
            let is_inside = |it: &&Passage| !matches!(it.kind, Kind::Heading(own) if own <= level);
            let length = || self.passages.iter().skip(number + 1).take_while(is_inside).count();
            (spaced_words(&passage.text) == wanted).then(|| number + 1..number + 1 + length())
        };
        self.passages.iter().enumerate().filter_map(section).collect()
    }

    /// The heading that a citation names, if there is none like it.
    pub(super) fn lacks_heading<'c>(&self, citation: &'c str) -> Option<&'c str> {
        let (heading, _) = citation.split_once(UNDER)?;
        self.sections(heading).is_empty().then_some(heading)
    }

    /// The sentence that an edit has most likely made of the quoted one.
    pub(super) fn nearest(&self, citation: &str) -> Option<&Passage> {
        let words = spaced_words(citation.split_once(UNDER).map_or(citation, |(_, rest)| rest));
        let wanted: HashSet<_> = words.split_whitespace().collect();
        let ends = self.starts.iter().copied().skip(1).chain([self.words.len()]);
        let shared = self.starts.iter().zip(ends).map(|(start, end)| {
            let own = self.words.get(*start..end).unwrap_or_default().split_whitespace();
            own.filter(|word| wanted.contains(word)).collect::<HashSet<_>>().len()
        });
        let (count, passage) = shared.zip(&self.passages).max_by_key(|(count, _)| *count)?;
        (2 * count > wanted.len()).then_some(passage)
    }
}

/// A number such as `5,000` is one word, so `5` is not found in it.
fn spaced_words(text: &str) -> String {
    let text = text.to_lowercase().replace('’', "'").replace('−', "-");
    let counts = |&(at, word): &(usize, &str)| {
        let (before, rest) = text.split_at(at);
        let is_minus = !before.ends_with(char::is_alphanumeric)
            && rest.strip_prefix('-').is_some_and(|it| it.starts_with(starts_amount));
        is_minus || word.chars().any(|it| it.is_alphanumeric() || SIGNS.contains(it))
    };
    text.split_word_bound_indices().filter(counts).flat_map(|(_, word)| [" ", word]).collect()
}

fn starts_amount(first: char) -> bool {
    first.is_numeric() || SIGNS.contains(first)
}
