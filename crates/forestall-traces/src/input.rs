//! Reading what programs export, which may be huge or endless, within a limit.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;
use forestall_core::Diagnostic;
use forestall_core::json::{json_mistake, mend_surrogates};
use serde_json::Value as Json;

/// Text that is held whole. It fits real results files, and can be reached within 512 MiB of memory.
pub(crate) const DOCUMENT: Limit = Limit::mebibytes(400);

/// A file, or standard input. It displays as an error names it.
#[derive(Clone, Copy, Debug)]
pub enum Input<'p> {
    /// The file at this path.
    File(&'p Path),
    /// Standard input.
    Standard,
}

/// An input that cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum InputError {
    #[error("cannot read {input}: {why}")]
    Unreadable { input: String, why: io::Error },
    #[error("{input} is not valid JSON: {}", json_mistake(.why))]
    Invalid { input: String, why: serde_json::Error },
    #[error("{input} is not valid {format}: {} at line {} column {}", .why.message(), .why.line(), .why.column())]
    InvalidState { input: String, format: &'static str, why: Diagnostic },
}

impl InputError {
    /// Whether the input is there, and what it holds is at fault.
    pub fn is_in_content(&self) -> bool {
        match self {
            Self::Unreadable { why, .. } => why.kind() == ErrorKind::FileTooLarge,
            Self::Invalid { .. } | Self::InvalidState { .. } => true,
        }
    }
}

impl<'p> Input<'p> {
    /// What a command's argument names: `-` is standard input.
    pub fn named(path: &'p Path) -> Self {
        if path == Path::new("-") { Self::Standard } else { Self::File(path) }
    }

    /// The size in bytes, which only a regular file that is not compressed has.
    pub fn size(self) -> Option<u64> {
        let Self::File(path) = self else { return None };
        Some(path.metadata().ok().filter(|file| file.is_file() && !is_gzip(path))?.len())
    }

    /// The text, as UTF-8 with no byte-order mark.
    pub fn open(self) -> Result<impl Read + use<>, InputError> {
        let open = |path| File::open(path).map_err(|why| self.unreadable(why));
        let bytes: Box<dyn Read> = match self {
            Self::File(path) if is_gzip(path) => Box::new(MultiGzDecoder::new(open(path)?)),
            Self::File(path) => Box::new(open(path)?),
            Self::Standard => Box::new(io::stdin()),
        };
        Ok(DecodeReaderBytes::new(bytes))
    }

    /// The same for text that will be held whole, so that too large a file is refused unread.
    pub fn open_document(self) -> Result<impl Read + use<>, InputError> {
        if self.size().is_some_and(|size| DOCUMENT.is_passed_by(size)) {
            return Err(self.unreadable(DOCUMENT.passed("the document")));
        }
        self.open()
    }

    /// The one JSON value that it holds.
    pub fn json(self) -> Result<Json, InputError> {
        let bytes = read_document(self.open_document()?, Vec::new());
        serde_json::from_slice(&mend_surrogates(&bytes.map_err(|why| self.unreadable(why))?))
            .map_err(|why| InputError::Invalid { input: self.to_string(), why })
    }

    /// A failure to read it, with its name.
    pub fn unreadable(self, why: io::Error) -> InputError {
        InputError::Unreadable { input: self.to_string(), why }
    }
}

/// Whether a file's name says that it is compressed, as rotated logs are.
pub(crate) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

impl Display for Input<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(out, "`{}`", path.display()),
            Self::Standard => out.write_str("standard input"),
        }
    }
}

/// The most text that is read at once. Passing it is an error of the kind `FileTooLarge`.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub(crate) bytes: usize,
}

impl Limit {
    /// A limit of `count` MiB.
    pub const fn mebibytes(count: usize) -> Self {
        Self { bytes: count << 20 }
    }

    pub(crate) fn is_passed_by(self, size: u64) -> bool {
        size > self.bytes as u64
    }

    pub(crate) fn passed(self, what: &str) -> io::Error {
        let message = format!("{what} passes the limit of {} MiB", self.bytes >> 20);
        io::Error::new(ErrorKind::FileTooLarge, message)
    }

    /// Makes room for more of `bytes`, up to one past the limit, and says how much. A vector left
    /// to grow by itself would double past the limit, and abort where memory runs out.
    fn make_room(self, bytes: &mut Vec<u8>) -> io::Result<u64> {
        let room = bytes.len().max(1024).min((self.bytes + 1).saturating_sub(bytes.len()));
        bytes.try_reserve_exact(room)?;
        Ok(room as u64)
    }
}

/// The next line with its newline, or nothing at the end. A line past the limit is left with its
/// newline unread.
pub fn read_line(reader: &mut impl BufRead, limit: Limit) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit.bytes {
        let room = limit.make_room(&mut bytes)?;
        if reader.take(room).read_until(b'\n', &mut bytes)? == 0 || bytes.ends_with(b"\n") {
            return Ok(bytes);
        }
    }
    Err(limit.passed("the line"))
}

/// `bytes`, and then all that `reader` has left.
pub fn read_document(mut reader: impl Read, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    while bytes.len() <= DOCUMENT.bytes {
        let room = DOCUMENT.make_room(&mut bytes)?;
        if reader.by_ref().take(room).read_to_end(&mut bytes)? == 0 {
            bytes.shrink_to_fit();
            return Ok(bytes);
        }
    }
    Err(DOCUMENT.passed("the document"))
}
