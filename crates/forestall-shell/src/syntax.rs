//! Parsing, within limits.

use std::thread;

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, parse_tokens, uncached_tokenize_str};

const MAX_BYTES: usize = 1 << 20;
pub(crate) const MAX_DEPTH: usize = 32;
const MAX_OPENINGS: usize = 20_000;
/// Any thread has the stack for this many.
const FEW_OPENINGS: usize = 8;
const STACK_PER_OPENING: usize = if cfg!(debug_assertions) { 64 << 10 } else { 16 << 10 };
const SPARE_STACK: usize = 2 << 20;

/// Why a line's commands cannot be told.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShellError {
    /// Bash would not run it.
    #[error("it is not valid in Bash: {0}")]
    Syntax(String),
    /// It passes a limit.
    #[error("the shell line passes the limit of {0}")]
    Limit(&'static str),
}

pub(crate) const TOO_DEEP: ShellError = ShellError::Limit("32 levels of nesting");

/// The parser recurses, and only it can tell a bracket from quoted text. So `read` gets a stack
/// that is enough even if all that could open a level does.
pub(crate) fn with_stack_for<T: Send>(
    line: &str,
    read: impl FnOnce() -> Result<T, ShellError> + Send,
) -> Result<T, ShellError> {
    if line.len() > MAX_BYTES {
        return Err(ShellError::Limit("1 MiB"));
    }
    let keywords = ["if", "while", "until", "for", "case", "coproc"];
    let words = line.split(|it: char| !it.is_ascii_alphabetic());
    let openings = line.matches(['(', '{', '[', '!']).count()
        + words.filter(|it| keywords.contains(it)).count();
    if openings <= FEW_OPENINGS {
        return read();
    }
    if openings > MAX_OPENINGS {
        return Err(ShellError::Limit("20,000 brackets and blocks"));
    }
    if bracket_depth(line) > MAX_DEPTH {
        return Err(TOO_DEEP);
    }
    let builder = thread::Builder::new().stack_size(SPARE_STACK + openings * STACK_PER_OPENING);
    thread::scope(|scope| builder.spawn_scoped(scope, read).ok()?.join().ok())
        .unwrap_or(Err(ShellError::Limit("memory")))
}

fn bracket_depth(line: &str) -> usize {
    let depths = line.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'{' => *depth += 1,
            b')' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

pub(crate) fn program(script: &str) -> Result<Program, ShellError> {
    let options = ParserOptions::default();
    let tokens = uncached_tokenize_str(script, &options.tokenizer_options()).map_err(invalid)?;
    parse_tokens(&tokens, &options).map_err(invalid)
}

pub(crate) fn pieces(word: &str) -> Result<Vec<WordPieceWithSource>, ShellError> {
    word::parse(word, &ParserOptions::default()).map_err(|_| invalid("a word cannot be read"))
}

pub(crate) fn pieces_of_document(text: &str) -> Result<Vec<WordPieceWithSource>, ShellError> {
    let pieces = word::parse_heredoc(text, &ParserOptions::default());
    pieces.map_err(|_| invalid("a here-document cannot be read"))
}

/// The word, less the text of any here-document in its `$(…)`. The parser of words would read
/// that as code, and it is mostly a commit's message.
pub(crate) fn without_documents(word: &str) -> String {
    let mut kept = String::new();
    let mut end: Option<&str> = None;
    for line in word.split_inclusive('\n') {
        match end {
            Some(tag) if line.trim().trim_end_matches([')', '"']) != tag => continue,
            Some(_) => end = None,
            None if kept.contains("$(") || line.contains("$(") => end = document_tag(line),
            None => {}
        }
        kept.push_str(line);
    }
    if end.is_some() { word.to_owned() } else { kept }
}

fn document_tag(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<")?;
    let tag = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    tag.split(|it: char| !it.is_alphanumeric() && it != '_').next().filter(|it| !it.is_empty())
}

fn invalid(why: impl ToString) -> ShellError {
    ShellError::Syntax(why.to_string())
}
