//! A transcript's text, read within limits, and places in it.

use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

use super::Mistake;

pub(super) const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_DOCUMENT_BYTES: usize = 1 << 30;
const DOCUMENT_TOO_LONG: &str =
    "the document passes the limit of 1 GiB; save it as JSON Lines, a conversation a line";

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    /// The number of the line last read.
    line: usize,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(1 << 16, reader), line: 0 }
    }

    /// The first line that is not blank. It may be a whole document, and so has that limit.
    pub(super) fn first(&mut self) -> Result<Option<Chunk>, Mistake> {
        self.line_within(MAX_DOCUMENT_BYTES, DOCUMENT_TOO_LONG)
    }

    /// The next line that is not blank.
    pub(super) fn next_line(&mut self) -> Result<Option<Chunk>, Mistake> {
        self.line_within(MAX_LINE_BYTES, "the line passes the limit of 64 MiB")
    }

    /// `first` and all that follows it.
    pub(super) fn with_the_rest(&mut self, first: Chunk) -> Result<Chunk, Mistake> {
        let mut bytes = first.text.into_bytes();
        let room = (MAX_DOCUMENT_BYTES - bytes.len()) as u64;
        let read = self.reader.by_ref().take(room + 1).read_to_end(&mut bytes);
        read.map_err(|error| self.mistake(format!("cannot read the file: {error}")))?;
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(self.mistake(DOCUMENT_TOO_LONG));
        }
        Chunk::new(first.line, bytes)
    }

    fn line_within(&mut self, limit: usize, too_long: &str) -> Result<Option<Chunk>, Mistake> {
        loop {
            let mut bytes = Vec::new();
            self.line += 1;
            match self.reader.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut bytes) {
                Err(error) => return Err(self.mistake(format!("cannot read the file: {error}"))),
                Ok(0) => return Ok(None),
                Ok(length) if length > limit => return Err(self.mistake(too_long)),
                Ok(_) if bytes.trim_ascii().is_empty() => {}
                Ok(_) => return Chunk::new(self.line, bytes).map(Some),
            }
        }
    }

    fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { line: self.line, message: message.into() }
    }
}

/// A line or a whole document, and the line that it starts on.
pub(super) struct Chunk {
    pub(super) line: usize,
    pub(super) text: String,
}

impl Chunk {
    fn new(line: usize, bytes: Vec<u8>) -> Result<Self, Mistake> {
        String::from_utf8(bytes).map(|text| Self { line, text }).map_err(|error| {
            let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
            let line = line + valid.filter(|&&byte| byte == b'\n').count();
            Mistake { line, message: "the text is not UTF-8".to_owned() }
        })
    }

    /// The lines that are not blank.
    pub(super) fn lines(&self) -> impl Iterator<Item = Self> {
        let numbered = self.text.lines().zip(self.line..);
        numbered
            .filter(|(text, _)| !text.trim_ascii().is_empty())
            .map(|(text, line)| Self { line, text: text.to_owned() })
    }

    /// A mistake in `part`, which is a slice of this chunk.
    pub(super) fn mistake(&self, part: &str, message: impl Into<String>) -> Mistake {
        let offset = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        let before = self.text.get(..offset).unwrap_or_default();
        Mistake { line: self.line + before.matches('\n').count(), message: message.into() }
    }

    /// Parses `part`, which is a slice of this chunk.
    pub(super) fn parse<'a, T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, Mistake> {
        serde_json::from_str(part.trim_ascii_end()).map_err(|error| {
            // The parser counts lines from the start of `part`, so its own place would mislead.
            let text = error.to_string();
            let why = text.rsplit_once(" at line ").map_or(text.as_str(), |(why, _)| why);
            let mut mistake = self.mistake(part, format!("invalid JSON: {why}"));
            mistake.line += error.line().saturating_sub(1);
            mistake
        })
    }
}
