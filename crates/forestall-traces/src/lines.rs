//! A transcript's text, read within limits, and places in it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Chain, ErrorKind, Read};
use std::ops::Range;

use forestall_core::json::{json_mistake, mend_surrogates, parse_strictly};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::input::{DOCUMENT, Limit, read_document, read_line};
use crate::non_finite;
use crate::spans::{Format, sniff};
use crate::transcript::Mistake;

pub(crate) const LINE: Limit = Limit::mebibytes(64);

pub(crate) struct Lines<R> {
    /// What has been looked at ahead, and then the rest.
    reader: BufReader<Chain<VecDeque<u8>, R>>,
    /// The number of the line last read.
    line: usize,
    /// Whether the file's size shows that it cannot be held as one document.
    pub(crate) is_oversized: bool,
}

impl<R: Read> Lines<R> {
    pub(crate) fn new(reader: R) -> Self {
        let reader = BufReader::with_capacity(1 << 16, VecDeque::new().chain(reader));
        Self { reader, line: 0, is_oversized: false }
    }

    /// The format and the text of an export of spans. Any other text is left unread.
    pub(crate) fn spans(&mut self) -> Result<Option<(Format, impl BufRead)>, Mistake> {
        let (ahead, rest) = self.reader.get_mut().get_mut();
        let mut finding = sniff::Finding::default();
        for length in sniff::LENGTHS {
            let wanted = length.saturating_sub(ahead.len()) as u64;
            let read = io::copy(&mut rest.by_ref().take(wanted), ahead);
            read.map_err(|why| Mistake {
                line: 1,
                message: format!("cannot read the file: {why}"),
            })?;
            finding = sniff::sniff(&non_finite::quoted(ahead.make_contiguous()));
            if !finding.is_open {
                break;
            }
        }
        Ok(finding.format.map(|format| (format, &mut self.reader)))
    }

    /// The first line that is not blank. It may be a whole document, and so has that limit.
    pub(crate) fn first(&mut self) -> Result<Option<Chunk>, Mistake> {
        let limit = if self.is_oversized { LINE } else { DOCUMENT };
        let bytes = self.non_blank_line(limit).map_err(|why| self.document_mistake(&why))?;
        bytes.map(|bytes| Chunk::new(self.line, bytes)).transpose()
    }

    /// The next line that is not blank.
    pub(crate) fn next_line(&mut self) -> Result<Option<Chunk>, Mistake> {
        let bytes = self.non_blank_line(LINE).map_err(|why| self.mistake(&why))?;
        bytes.map(|bytes| Chunk::new(self.line, bytes)).transpose()
    }

    /// Likewise in a log that its program may still be writing.
    pub(crate) fn next_logged(&mut self) -> Result<Option<LoggedLine>, Mistake> {
        let Some(bytes) = self.non_blank_line(LINE).map_err(|why| self.mistake(&why))? else {
            return Ok(None);
        };
        let ends_early =
            || serde_json::from_slice::<IgnoredAny>(&bytes).is_err_and(|why| why.is_eof());
        if !bytes.ends_with(b"\n") && ends_early() {
            return Ok(Some(LoggedLine::CutOff));
        }
        Ok(Some(LoggedLine::Whole(Chunk::new(self.line, bytes)?)))
    }

    /// `first` and all that follows it.
    pub(crate) fn with_the_rest(&mut self, first: Chunk) -> Result<Chunk, Mistake> {
        if self.is_oversized {
            return Err(self.document_too_long());
        }
        let bytes = read_document(&mut self.reader, first.text.into_bytes());
        Chunk::new(first.line, bytes.map_err(|why| self.document_mistake(&why))?)
    }

    fn non_blank_line(&mut self, limit: Limit) -> io::Result<Option<Vec<u8>>> {
        loop {
            self.line += 1;
            let bytes = read_line(&mut self.reader, limit)?;
            if bytes.is_empty() {
                return Ok(None);
            }
            if !bytes.trim_ascii().is_empty() {
                return Ok(Some(bytes));
            }
        }
    }

    fn mistake(&self, why: &io::Error) -> Mistake {
        let message = match why.kind() {
            ErrorKind::FileTooLarge => why.to_string(),
            _ => format!("cannot read the file: {why}"),
        };
        Mistake { line: self.line, message }
    }

    fn document_mistake(&self, why: &io::Error) -> Mistake {
        if why.kind() == ErrorKind::FileTooLarge {
            self.document_too_long()
        } else {
            self.mistake(why)
        }
    }

    fn document_too_long(&self) -> Mistake {
        let why = DOCUMENT.passed("the document");
        let message = format!("{why}; save it as JSON Lines, a conversation a line");
        Mistake { line: self.line, message }
    }
}

pub(crate) enum LoggedLine {
    Whole(Chunk),
    CutOff,
}

/// A line or a whole document, and the line that it starts on.
pub(crate) struct Chunk {
    pub(crate) line: usize,
    pub(crate) text: String,
}

impl Chunk {
    fn new(line: usize, mut bytes: Vec<u8>) -> Result<Self, Mistake> {
        for mend in [mend_surrogates, non_finite::quoted] {
            if let Cow::Owned(mended) = mend(&bytes) {
                bytes = mended;
            }
        }
        String::from_utf8(bytes).map(|text| Self { line, text }).map_err(|error| {
            let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
            let line = line + valid.filter(|&&byte| byte == b'\n').count();
            Mistake { line, message: "the text is not UTF-8".to_owned() }
        })
    }

    /// The lines that are not blank.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Self> {
        let numbered = self.text.lines().zip(self.line..);
        numbered
            .filter(|(text, _)| !text.trim_ascii().is_empty())
            .map(|(text, line)| Self { line, text: text.to_owned() })
    }

    /// Where `part`, a slice of this chunk, lies in it.
    pub(crate) fn span(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        start..start + part.len()
    }

    /// A mistake in `part`, which is a slice of this chunk.
    pub(crate) fn mistake(&self, part: &str, message: impl Display) -> Mistake {
        let before = self.text.get(..self.span(part).start).unwrap_or_default();
        Mistake { line: self.line + before.matches('\n').count(), message: message.to_string() }
    }

    /// Parses `part`, which is a slice of this chunk.
    pub(crate) fn parse<'a, T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, Mistake> {
        serde_json::from_str(part.trim_ascii_end()).map_err(|error| self.invalid(part, &error))
    }

    /// Likewise for text that holds calls, which must read alike to every parser.
    pub(crate) fn parse_strictly(&self, part: &str) -> Result<Json, Mistake> {
        parse_strictly(part.trim_ascii_end().as_bytes()).map_err(|error| self.invalid(part, &error))
    }

    fn invalid(&self, part: &str, error: &serde_json::Error) -> Mistake {
        let mut mistake = self.mistake(part, invalid_json(error));
        mistake.line += error.line().saturating_sub(1);
        mistake
    }
}

/// The parser counts lines from where it was started, so its own place would mislead.
pub(crate) fn invalid_json(error: &serde_json::Error) -> String {
    let text = json_mistake(error);
    let why = text.rsplit_once(" at line ").map_or(text.as_str(), |(why, _)| why);
    format!("invalid JSON: {why}")
}
