//! Builds a document from the YAML parser's events, within limits.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput};
use serde_json::Value as Json;

use super::Layout;
use crate::diagnostic::{Diagnostic, Source};

const MAX_DEPTH: usize = 64;
/// What a value costs toward the size limit, besides its text.
const VALUE_BYTES: usize = 8;

type Node = (Json, Layout);

pub(super) fn parse(source: &Source, max_bytes: usize) -> Result<Node, Diagnostic> {
    let events = Parser::new_from_str(&source.text);
    let mut builder =
        Builder { source, events, anchors: HashMap::new(), size: 0, max_bytes, deepest: 0 };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root.unwrap_or_default()),
            (event, span) if event.is_node() => match builder.node(event, span.clone(), 0)? {
                (Json::Null, _) => {}
                _ if root.is_some() => {
                    return Err(source.at(span, "the file holds more than one document"));
                }
                node => root = Some(node),
            },
            _ => {}
        }
    }
}

struct Anchor {
    node: Node,
    size: usize,
    height: usize,
}

struct Builder<'s> {
    source: &'s Source,
    events: Parser<'s, StrInput<'s>>,
    anchors: HashMap<usize, Anchor>,
    /// The document's size so far, with aliases written out.
    size: usize,
    max_bytes: usize,
    deepest: usize,
}

impl<'s> Builder<'s> {
    fn next(&mut self) -> Result<(Event<'s>, Range<usize>), Diagnostic> {
        let (event, span) = match self.events.next_event() {
            Some(Ok(next)) => next,
            Some(Err(error)) => return Err(self.syntax_error(&error)),
            None => return Ok((Event::stream_end(), 0..0)),
        };
        if event.tag().is_some() {
            let start = span.tag_start().unwrap_or(span.start).byte_offset().unwrap_or_default();
            return Err(self
                .source
                .at(start..start + 1, "YAML reads `!` here as a tag, and would drop it")
                .with_help("put the whole value in double quotes".to_owned()));
        }
        Ok((event, span.byte_range().unwrap_or_default()))
    }

    fn syntax_error(&self, error: &granit_parser::ScanError) -> Diagnostic {
        let mut offsets = self.source.text.char_indices().map(|(at, _)| at);
        let at = offsets.nth(error.marker().index()).unwrap_or(self.source.text.len());
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return self.source.at(at..at + 1, too_deep());
        }
        let help = match error.info() {
            _ if self.source.text.trim_start().starts_with("```") => {
                "remove the Markdown fence around the file"
            }
            _ if self.source.text.contains('\u{a0}') => {
                "the file has a no-break space (U+00A0), which YAML does not take for a space"
            }
            why if why.contains("escape") => {
                "inside double quotes a backslash must be doubled; under `>` it needs no escape"
            }
            why if why.contains("flow") || why.contains("bracket") => {
                "close each `[` and `{`, and quote an item that holds a comma or a bracket"
            }
            _ => {
                "indent with spaces, and write a value that holds `: ` or starts with a quote, \
                 `!` or `*` under `>` or inside double quotes"
            }
        };
        self.source.at(at..at + 1, error.info()).with_help(help.to_owned())
    }

    fn grow(&mut self, size: usize, depth: usize, span: &Range<usize>) -> Result<(), Diagnostic> {
        self.size += size;
        self.deepest = self.deepest.max(depth);
        let message = if depth > MAX_DEPTH {
            too_deep()
        } else if self.size > self.max_bytes {
            let limit = self.max_bytes >> 20;
            format!("with its aliases written out, the file passes the limit of {limit} MiB")
        } else {
            return Ok(());
        };
        Err(self.source.at(span.clone(), message))
    }

    fn node(
        &mut self,
        event: Event<'s>,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Node, Diagnostic> {
        let size_before = self.size;
        let deepest_before = std::mem::take(&mut self.deepest);
        self.grow(VALUE_BYTES, depth, &span)?;
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar { value, style, .. } => {
                self.grow(value.len(), depth, &span)?;
                (scalar(&value, style), Layout { span, ..Layout::default() })
            }
            Event::SequenceStart { .. } => self.list(span.start, depth)?,
            Event::MappingStart { .. } => self.map(span.start, depth)?,
            Event::Alias { anchor_id, .. } if let Some(anchor) = self.anchors.get(&anchor_id) => {
                let node = anchor.node.clone();
                let size = anchor.size;
                let height = anchor.height;
                self.grow(size, depth + height, &span)?;
                node
            }
            _ => {
                return Err(self.source.at(span, "an alias cannot refer to a value that holds it"));
            }
        };
        if let Some(id) = anchor {
            let size = self.size - size_before;
            let height = self.deepest - depth;
            self.anchors.insert(id, Anchor { node: node.clone(), size, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn list(&mut self, start: usize, depth: usize) -> Result<Node, Diagnostic> {
        let mut values = Vec::new();
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if !event.is_node() {
                let layout = Layout { span: start..span.end, items, ..Layout::default() };
                return Ok((Json::Array(values), layout));
            }
            let (value, layout) = self.node(event, span, depth + 1)?;
            values.push(value);
            items.push(layout);
        }
    }

    fn map(&mut self, start: usize, depth: usize) -> Result<Node, Diagnostic> {
        let mut values = serde_json::Map::new();
        let mut fields = HashMap::new();
        let mut merged = Vec::new();
        let end = loop {
            let (key, key_span) = match self.next()? {
                (Event::Scalar { value, .. }, span) => (value.into_owned(), span),
                (event, span) if event.is_node() => {
                    return Err(self.source.at(span, "a key must be text"));
                }
                (_, span) => break span.end,
            };
            self.grow(key.len(), depth, &key_span)?;
            let (event, span) = self.next()?;
            match self.node(event, span, depth + 1)? {
                (Json::Array(maps), layout) if key == "<<" => {
                    merged.extend(maps.into_iter().zip(layout.items));
                }
                node if key == "<<" => merged.push(node),
                _ if values.contains_key(&key) => {
                    return Err(self.source.at(key_span, format!("the key `{key}` is repeated")));
                }
                (value, layout) => {
                    fields.insert(key.clone(), Layout { key: Some(key_span), ..layout });
                    values.insert(key, value);
                }
            }
        };
        for node in merged {
            self.merge(node, &mut values, &mut fields)?;
        }
        Ok((Json::Object(values), Layout { span: start..end, fields, ..Layout::default() }))
    }

    /// Adds the keys of a map under `<<` that are not there yet.
    fn merge(
        &self,
        (json, mut layout): Node,
        values: &mut serde_json::Map<String, Json>,
        fields: &mut HashMap<String, Layout>,
    ) -> Result<(), Diagnostic> {
        let Json::Object(more) = json else {
            return Err(self.source.at(layout.span, "`<<` merges only maps"));
        };
        for (key, value) in more {
            fields.entry(key.clone()).or_insert(layout.fields.remove(&key).unwrap_or_default());
            values.entry(key).or_insert(value);
        }
        Ok(())
    }
}

fn too_deep() -> String {
    format!("the file passes the limit of {MAX_DEPTH} levels of nesting")
}

/// Only what JSON would read as a number is one, so `007`, `off` and `2024-05-15` stay text.
fn scalar(text: &str, style: ScalarStyle) -> Json {
    match (style, text) {
        (ScalarStyle::Plain { .. }, "" | "~" | "null" | "Null" | "NULL") => Json::Null,
        (ScalarStyle::Plain { .. }, "true" | "True" | "TRUE") => Json::Bool(true),
        (ScalarStyle::Plain { .. }, "false" | "False" | "FALSE") => Json::Bool(false),
        (ScalarStyle::Plain { .. }, _) if let Ok(number) = text.parse() => Json::Number(number),
        _ => Json::String(text.to_owned()),
    }
}
