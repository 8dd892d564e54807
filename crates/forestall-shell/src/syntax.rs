//! Parsing, within limits.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

const MAX_BYTES: usize = 1 << 20;
pub(crate) const MAX_DEPTH: usize = 32;
const MAX_BRACKETS: usize = 8;
/// The parser reads an index, as in `${a[i]}`, some twenty times over.
const MAX_INDEXES: usize = 2;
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

const TOO_MANY_BRACKETS: ShellError = ShellError::Limit("8 levels of brackets");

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
    // The parser panics at some oddities, such as a descriptor that no integer can hold.
    let read = || {
        panic::catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| Err(invalid("it cannot be read")))
    };
    if openings <= FEW_OPENINGS {
        return read();
    }
    if openings > MAX_OPENINGS {
        return Err(ShellError::Limit("20,000 brackets and blocks"));
    }
    let builder = thread::Builder::new().stack_size(SPARE_STACK + openings * STACK_PER_OPENING);
    thread::scope(|scope| builder.spawn_scoped(scope, read).ok()?.join().ok())
        .unwrap_or(Err(ShellError::Limit("memory")))
}

pub(crate) fn program(script: &str) -> Result<Program, ShellError> {
    let options = ParserOptions::default();
    // The tokenizer misses an operator that a line's end splits. It never ends if the text stops on
    // the line of a here-document with an empty tag, and a last `\` may take one line's end away.
    let script = script.replace("<\\\n", "<") + "\n\n";
    let tokens = uncached_tokenize_str(&script, &options.tokenizer_options()).map_err(invalid)?;
    check_backtracking(tokens.iter().map(Token::to_str))?;
    tokens.iter().map(Token::to_str).try_for_each(check_assignment)?;
    check_tags(&tokens)?;
    parse_tokens(&tokens, &options).map_err(invalid)
}

pub(crate) fn pieces(word: &str) -> Result<Vec<WordPieceWithSource>, ShellError> {
    check_expansions(word)?;
    word::parse(word, &ParserOptions::default()).map_err(|_| invalid("a word cannot be read"))
}

pub(crate) fn pieces_of_document(text: &str) -> Result<Vec<WordPieceWithSource>, ShellError> {
    check_expansions(text)?;
    let pieces = word::parse_heredoc(text, &ParserOptions::default());
    pieces.map_err(|_| invalid("a here-document cannot be read"))
}

/// The parser's time can double at each level of these.
fn check_backtracking<'a>(tokens: impl Iterator<Item = &'a str>) -> Result<(), ShellError> {
    let mut brackets = 0_usize;
    let mut cases = 0_usize;
    let mut starts_command = true;
    for token in tokens {
        match token {
            "(" => brackets += 1,
            ")" => brackets = brackets.saturating_sub(1),
            "case" if starts_command => cases += 1,
            "esac" if starts_command => cases = cases.saturating_sub(1),
            _ => {}
        }
        starts_command = token.ends_with(['\n', ';', '&', '|', '(', ')', '{', '!'])
            || ["if", "then", "elif", "else", "while", "until", "do", "time", "in"]
                .contains(&token);
        if brackets + cases > MAX_BRACKETS {
            return Err(TOO_MANY_BRACKETS);
        }
    }
    Ok(())
}

/// Likewise for the brackets in and after a `$(` or the like. Those in plain text cost nothing.
fn check_expansions(text: &str) -> Result<(), ShellError> {
    let mut open = Vec::new();
    let mut previous = ' ';
    for next in text.chars() {
        let closer = [('(', ')'), ('{', '}'), ('[', ']')].into_iter().find(|pair| pair.0 == next);
        match closer {
            Some((_, closer)) if previous == '$' || !open.is_empty() => open.push(closer),
            _ if open.last() == Some(&next) => drop(open.pop()),
            _ => {}
        }
        if open.len() > MAX_BRACKETS {
            return Err(TOO_MANY_BRACKETS);
        }
        if open.windows(2).filter(|pair| *pair == ['}', ']']).count() > MAX_INDEXES {
            return Err(ShellError::Limit("2 levels of array indexes"));
        }
        previous = next;
    }
    Ok(())
}

/// Any word that starts like `a[` is tried as an assignment, whose index is read as `$[` is.
fn check_assignment(word: &str) -> Result<(), ShellError> {
    let index = word.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
    let may_assign = index.len() < word.len() && index.starts_with('[');
    if may_assign { check_expansions(&format!("${index}")) } else { Ok(()) }
}

/// The tokenizer may take a blank for a here-document's tag, and the next commands for its text.
fn check_tags(tokens: &[Token]) -> Result<(), ShellError> {
    let is_misread = |pair: &[Token]| match pair {
        [Token::Operator(operator, _), tag] if operator == "<<" || operator == "<<-" => {
            tag.to_str().trim_ascii().is_empty()
        }
        _ => false,
    };
    if tokens.windows(2).any(is_misread) {
        return Err(invalid("a here-document's tag cannot be read"));
    }
    Ok(())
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

fn invalid(why: impl Display) -> ShellError {
    ShellError::Syntax(format!("{why}"))
}
