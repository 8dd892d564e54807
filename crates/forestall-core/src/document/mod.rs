//! A YAML or JSON file as plain data, which still knows where each value was written.

mod edit;
mod node;
mod typed;
mod yaml;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forestall_expr::Problem;
use serde_json::Value as Json;

pub(crate) use self::node::Node;
pub use self::typed::OneOrMany;
use crate::diagnostic::{Diagnostic, MAX_FILE_BYTES, Source};

/// A parsed file, or several that have been joined.
#[derive(Clone, Debug)]
pub struct Document {
    pub source: Source,
    /// What relative paths in the file start from.
    pub folder: PathBuf,
    /// The same, for files that are opened after the process may have changed its folder.
    pub absolute_folder: PathBuf,
    /// The other files and the packs that were joined to it.
    pub included: Vec<Source>,
    json: Json,
    layout: Layout,
}

/// Where a value and its key stand in the text. It mirrors the value's own structure.
#[derive(Clone, Debug, Default)]
struct Layout {
    /// In a joined document, the file that the value is from. `None` means its parent's.
    file: Option<Arc<Document>>,
    key: Option<Range<usize>>,
    span: Range<usize>,
    items: Vec<Layout>,
    fields: HashMap<String, Layout>,
}

/// A value in a document. A place that does not exist is `null`, and stands where its parent does.
#[derive(Clone, Copy, Debug)]
pub struct Place<'d> {
    document: &'d Document,
    joined: &'d Document,
    layout: &'d Layout,
    pub json: &'d Json,
}

/// YAML that holds data, which may be larger than a file that a person writes.
pub fn parse_data(source: &Source, max_bytes: usize) -> Result<Json, Diagnostic> {
    yaml::parse(source, max_bytes).map(|(json, _)| json)
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::of_file(Source::read(path)?, path)
    }

    /// Parses what was read from `path`.
    pub fn of_file(source: Source, path: &Path) -> Result<Self, Diagnostic> {
        let folder = path.parent().unwrap_or(path).to_owned();
        let document = Self::parse(source)?;
        Ok(Self { absolute_folder: document.absolute_folder.join(&folder), folder, ..document })
    }

    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        let (json, layout) = yaml::parse(&source, MAX_FILE_BYTES)?;
        let absolute_folder = std::env::current_dir().unwrap_or_default();
        Ok(Self {
            source,
            folder: PathBuf::new(),
            absolute_folder,
            included: Vec::new(),
            json,
            layout,
        })
    }

    pub fn root(&self) -> Place<'_> {
        Place { document: self, joined: self, layout: &self.layout, json: &self.json }
    }
}

impl<'d> Place<'d> {
    /// The file in which the value is written.
    pub fn document(self) -> &'d Document {
        self.document
    }

    /// The top of the document, with all that was joined to it.
    #[must_use]
    pub fn root(self) -> Self {
        self.joined.root()
    }

    #[must_use]
    pub fn field(self, name: &str) -> Self {
        self.child(self.layout.fields.get(name), self.json.get(name))
    }

    /// A list's item. A single value stands for a list of one.
    #[must_use]
    pub fn item(self, index: usize) -> Self {
        if !self.json.is_array() {
            return self;
        }
        self.child(self.layout.items.get(index), self.json.get(index))
    }

    /// A list's items. A single value stands for a list of one, and `null` for none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let count = self.json.as_array().map_or(usize::from(!self.json.is_null()), Vec::len);
        (0..count).map(move |index| self.item(index))
    }

    pub fn fields(self) -> impl Iterator<Item = (&'d str, Self)> {
        let names = self.json.as_object().into_iter().flat_map(serde_json::Map::keys);
        names.map(move |name| (name.as_str(), self.field(name)))
    }

    fn child(self, layout: Option<&'d Layout>, json: Option<&'d Json>) -> Self {
        let layout = layout.unwrap_or(self.layout);
        let document = layout.file.as_deref().unwrap_or(self.document);
        Self { document, layout, json: json.unwrap_or(&Json::Null), ..self }
    }

    /// The bytes of the file that hold this value.
    pub fn span(self) -> Range<usize> {
        self.layout.span.clone()
    }

    /// The bytes that hold this value's key, or else the value.
    pub fn key_span(self) -> Range<usize> {
        self.layout.key.clone().unwrap_or_else(|| self.span())
    }

    /// A mistake in this value.
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        let Range { start, end } = self.layout.span;
        let first_line = self.written().lines().next().unwrap_or_default().trim_end();
        match &self.layout.key {
            Some(key) if first_line.is_empty() => self.document.source.at(key.clone(), message),
            _ => self.document.source.at(start..end.min(start + first_line.len()), message),
        }
    }

    /// A mistake in this value's key.
    pub fn key_error(self, message: impl Into<String>) -> Diagnostic {
        match &self.layout.key {
            Some(key) => self.document.source.at(key.clone(), message),
            None => self.error(message),
        }
    }

    /// A mistake inside this string.
    pub fn problem(self, problem: Problem) -> Diagnostic {
        let diagnostic = match self.locate(&problem.span) {
            Some(span) => self.document.source.at(span, problem.message),
            None => self.error(problem.message),
        };
        diagnostic.with_help(problem.help)
    }

    /// Whether unquoted text runs into ` #`, as in `Order #7`. A real comment starts with a space.
    pub(crate) fn is_cut_by_comment(self) -> bool {
        let after = self.document.source.text.get(self.layout.span.end..).unwrap_or_default();
        let comment =
            after.strip_prefix(" #").filter(|_| self.json.as_str() == Some(self.written()));
        comment.is_some_and(|comment| comment.starts_with(|first: char| !first.is_whitespace()))
    }

    fn written(self) -> &'d str {
        self.document.source.text.get(self.layout.span.clone()).unwrap_or_default()
    }

    /// Finds part of a string in the file. Quotes, escapes, folding and indentation only add to
    /// what is written or change its spaces, so the visible characters are found in order.
    fn locate(self, span: &Range<usize>) -> Option<Range<usize>> {
        let mut written = characters_with_spans(self.written());
        let mut found: Option<Range<usize>> = None;
        for (at, character) in self.json.as_str()?.char_indices() {
            if at >= span.end {
                break;
            }
            if !character.is_whitespace() {
                let (bytes, _) = written.find(|(_, other)| *other == character)?;
                let base = self.layout.span.start;
                if at >= span.start {
                    found = Some(found.map_or(base + bytes.start, |f| f.start)..base + bytes.end);
                }
            }
        }
        found
    }
}

/// A scalar's characters with their bytes. An escape such as `\u00e9` is the character it spells.
fn characters_with_spans(written: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut at = usize::from(written.starts_with(['"', '\'']));
    std::iter::from_fn(move || {
        let rest = written.get(at..)?;
        let hex = |length| {
            let code = u32::from_str_radix(rest.get(2..length)?, 16).ok()?;
            Some((length, char::from_u32(code)?))
        };
        let escape = match rest.get(..2).filter(|_| written.starts_with('"')) {
            Some(r"\\") => Some((2, '\\')),
            Some(r"\x") => hex(4),
            Some(r"\u") => hex(6),
            Some(r"\U") => hex(10),
            _ => None,
        };
        let plain = rest.chars().next()?;
        let (length, character) = escape.unwrap_or((plain.len_utf8(), plain));
        at += length;
        Some((at - length..at, character))
    })
}
