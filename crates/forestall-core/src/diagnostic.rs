//! Mistakes in users' files, shown in their place.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

/// Policies, registries and prompts are written by people, and are far smaller than this.
pub(crate) const MAX_FILE_BYTES: usize = 4 << 20;

/// Reads a text file that a person wrote.
pub fn read_text(path: &Path) -> io::Result<String> {
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(std::fs::File::open(path)?);
    let text = io::read_to_string(decoder.take(MAX_FILE_BYTES as u64 + 1))?;
    if text.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it passes the limit of 4 MiB"));
    }
    Ok(text)
}

/// A file's name and text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: Arc<str>,
    pub text: Arc<str>,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.trim_start_matches('\u{feff}').into() }
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.display().to_string();
        match read_text(path) {
            Ok(text) => Ok(Self::new(&name, &text)),
            Err(error) => {
                Err(Self::new(&name, "").at(0..0, format!("cannot read `{name}`: {error}")))
            }
        }
    }

    /// A mistake in the given bytes.
    pub fn at(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let end = self.text.ceil_char_boundary(span.end);
        let start = self.text.floor_char_boundary(span.start).min(end);
        let before = self.text.get(..start).unwrap_or_default();
        Diagnostic(Box::new(Details {
            message: message.into(),
            help: None,
            code: None,
            related: None,
            file: Arc::clone(&self.name),
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&character| character != '\n').count() + 1,
            text: Arc::clone(&self.text),
            span: start..end,
        }))
    }
}

/// One mistake in a file. Displayed, it shows the line with the mistake underlined.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, PartialEq, Eq, Serialize)]
struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'static str>,
    file: Arc<str>,
    line: usize,
    column: usize,
    message: String,
    help: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    related: Option<Diagnostic>,
    #[serde(skip)]
    text: Arc<str>,
    #[serde(skip)]
    span: Range<usize>,
}

impl Diagnostic {
    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The file's name.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The column, in characters from 1.
    pub fn column(&self) -> usize {
        self.0.column
    }
}

#[doc(hidden)]
impl Diagnostic {
    #[must_use]
    pub fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.0.help = help.into();
        self
    }

    /// Shows a second place, with that one's message.
    #[must_use]
    pub fn with_related(mut self, related: Self) -> Self {
        self.0.related = Some(related);
        self
    }

    /// Names the kind of a finding, for programs.
    #[must_use]
    pub fn with_code(mut self, code: &'static str) -> Self {
        self.0.code = Some(code);
        self
    }

    pub fn code(&self) -> Option<&'static str> {
        self.0.code
    }

    pub fn render(&self, colour: bool) -> String {
        let details = &*self.0;
        let title = Level::ERROR.primary_title(&details.message);
        let title = if let Some(code) = details.code { title.id(code) } else { title };
        let snippet = Snippet::source(&*details.text)
            .path(&*details.file)
            .annotation(AnnotationKind::Primary.span(details.span.clone()));
        let related = details.related.iter().map(|Self(other)| {
            let annotation = AnnotationKind::Context.span(other.span.clone()).label(&other.message);
            Snippet::source(&*other.text).path(&*other.file).annotation(annotation)
        });
        let group = title
            .elements((!details.text.is_empty()).then_some(snippet))
            .elements(related)
            .elements(details.help.iter().map(|help| Level::HELP.message(help)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.render(false))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A file that could not be loaded, with every mistake that was found in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError(Vec<Diagnostic>);

impl LoadError {
    /// The mistakes, in the order of the file.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    /// Fails if there is any mistake.
    #[doc(hidden)]
    pub fn check(mut diagnostics: Vec<Diagnostic>) -> Result<(), Self> {
        diagnostics.sort_by(|a, b| (a.file(), a.0.span.start).cmp(&(b.file(), b.0.span.start)));
        diagnostics.dedup();
        if diagnostics.is_empty() { Ok(()) } else { Err(Self(diagnostics)) }
    }
}

impl From<Diagnostic> for LoadError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for LoadError {}
