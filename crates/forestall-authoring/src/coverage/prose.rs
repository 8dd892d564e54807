//! A document in Markdown or plain text, cut into headings and sentences.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

/// No sentence ends with one of these. Others, such as "U.S.", may end one, and a wrong cut is the
/// lesser harm: a wrong join would hide a sentence behind its neighbour's citation.
const TITLES: [&str; 7] = ["Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "e.g.", "i.e."];
const BEFORE_NUMBERS: &str =
    "No. Sec. Art. Fig. Jan. Feb. Mar. Apr. Aug. Sep. Sept. Oct. Nov. Dec.";
const BULLETS: [char; 6] = ['•', '◦', '▪', '‣', '·', '–'];

#[derive(Clone, Debug)]
pub(super) struct Passage {
    /// Without its markup.
    pub(super) text: String,
    pub(super) line: usize,
    /// How many lists it stands in.
    pub(super) depth: usize,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// With its level, from 1.
    Heading(usize),
    /// It introduces a list or a table, which has the rules.
    LeadIn,
    Sentence,
}

pub(super) fn passages(document: &str) -> Vec<Passage> {
    let line_ends = document.match_indices('\n').map(|(at, _)| at).collect();
    let mut cutter = Cutter { line_ends, ..Cutter::default() };
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, span) in Parser::new_ext(document, options).into_offset_iter() {
        if event == Event::SoftBreak && document.get(span.end..).is_some_and(starts_item) {
            cutter.end_sentences();
        }
        cutter.take(&event, span.start);
    }
    cutter.passages
}

#[derive(Default)]
struct Cutter {
    line_ends: Vec<usize>,
    passages: Vec<Passage>,
    /// The text of the block that is being read.
    block: String,
    /// Where each piece of that text starts, in it and in the document.
    pieces: Vec<(usize, usize)>,
    depth: usize,
    /// Within struck words, a comment or front matter.
    is_hidden: bool,
}

impl Cutter {
    fn take(&mut self, event: &Event<'_>, at: usize) {
        match event {
            Event::Start(Tag::Strikethrough | Tag::MetadataBlock(_)) => self.is_hidden = true,
            Event::End(TagEnd::Strikethrough | TagEnd::MetadataBlock(_)) => self.is_hidden = false,
            Event::InlineHtml(tag) if tag.starts_with("<!--") => {}
            Event::Html(line) if self.is_hidden || line.trim_start().starts_with("<!--") => {
                let after = line.split_once("-->").map(|(_, after)| after);
                self.is_hidden = after.is_none();
                self.add(after.unwrap_or_default(), at);
            }
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => self.add(text, at),
            // Prompts often wrap their parts in tags, which say nothing themselves.
            Event::Html(line) if !is_lone_tag(line) => self.add(line, at),
            Event::SoftBreak => self.add(" ", at),
            Event::HardBreak => self.add("\n", at),
            Event::Start(Tag::TableCell) if !self.block.is_empty() => self.add(" | ", at),
            Event::Start(Tag::List(_)) => {
                self.end_sentences();
                self.depth += 1;
            }
            Event::End(TagEnd::List(_)) => self.depth -= 1,
            Event::End(TagEnd::Heading(level)) => self.end_whole(Kind::Heading(*level as usize)),
            Event::End(TagEnd::TableHead) => self.end_whole(Kind::LeadIn),
            Event::End(TagEnd::TableRow) => self.end_whole(Kind::Sentence),
            Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::Table(_))
            | Event::End(
                TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock | TagEnd::HtmlBlock,
            ) => self.end_sentences(),
            _ => {}
        }
    }

    fn add(&mut self, text: &str, at: usize) {
        if !self.is_hidden {
            self.pieces.push((self.block.len(), at));
            self.block.push_str(text);
        }
    }

    fn end_sentences(&mut self) {
        let block = std::mem::take(&mut self.block);
        let mut start = 0;
        for (at, piece) in block.split_sentence_bound_indices() {
            let end = at + piece.len();
            let (before, after) = block.split_at(end);
            if goes_on(before, after) {
                continue;
            }
            let text = before.split_at(start).1;
            // With a number in it, it is a rule itself.
            let leads_in = text.trim_end().ends_with(':') && !text.contains(char::is_numeric);
            self.keep(text, start, if leads_in { Kind::LeadIn } else { Kind::Sentence });
            start = end;
        }
        self.pieces.clear();
    }

    fn end_whole(&mut self, kind: Kind) {
        let block = std::mem::take(&mut self.block);
        self.keep(&block, 0, kind);
        self.pieces.clear();
    }

    fn keep(&mut self, text: &str, start: usize, kind: Kind) {
        let piece = self.pieces.partition_point(|(from, _)| *from <= start).saturating_sub(1);
        let Some((from, at)) = self.pieces.get(piece) else { return };
        let line = self.line_ends.partition_point(|end| *end < at + start - from) + 1;
        if text.chars().any(char::is_alphanumeric) {
            let text = text.trim().to_owned();
            self.passages.push(Passage { text, line, depth: self.depth, kind });
        }
    }
}

/// Whether a line starts with a mark that Markdown does not take for a list's, such as `(a)`.
fn starts_item(line: &str) -> bool {
    let line = line.trim_start();
    let mark = line.split_whitespace().next().unwrap_or_default();
    let label = mark.trim_start_matches('(').strip_suffix([')', '.']).unwrap_or_default();
    let is_roman = label.chars().all(|letter| "ivx".contains(letter));
    // A wrapped sentence may well end in a line such as "30. The next".
    let is_number = label.chars().all(|it| it.is_ascii_digit()) && mark.starts_with('(');
    line.starts_with(BULLETS) || !label.is_empty() && (label.len() == 1 || is_roman || is_number)
}

/// Whether the full stop between two texts is no sentence's end.
fn goes_on(before: &str, after: &str) -> bool {
    let mut words = before.split_whitespace();
    let last = words.next_back().unwrap_or_default();
    let is_mark = words.next().is_none() && starts_item(last);
    let is_before_number =
        after.starts_with(char::is_numeric) && BEFORE_NUMBERS.split(' ').any(|it| it == last);
    !after.is_empty() && (TITLES.contains(&last) || is_mark || is_before_number)
}

fn is_lone_tag(line: &str) -> bool {
    let inside = line.trim().strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    inside.is_some_and(|inside| !inside.contains('>'))
}
