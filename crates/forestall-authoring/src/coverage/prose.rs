//! A document in Markdown or plain text, cut into headings and sentences.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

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
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for (event, span) in Parser::new_ext(document, options).into_offset_iter() {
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
}

impl Cutter {
    fn take(&mut self, event: &Event<'_>, at: usize) {
        match event {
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
        self.pieces.push((self.block.len(), at));
        self.block.push_str(text);
    }

    fn end_sentences(&mut self) {
        let block = std::mem::take(&mut self.block);
        for (start, text) in block.split_sentence_bound_indices() {
            let kind = if text.trim_end().ends_with(':') { Kind::LeadIn } else { Kind::Sentence };
            self.keep(text, start, kind);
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

fn is_lone_tag(line: &str) -> bool {
    let inside = line.trim().strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    inside.is_some_and(|inside| !inside.contains('>'))
}
