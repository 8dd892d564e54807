//! `NaN` and `Infinity`, which Python's `json` writes though JSON has neither. They are read as
//! text, so that one in a tool's result does not make a whole recording unreadable.

use std::borrow::Cow;

use memchr::memmem;

const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// Puts quotes around those words, a byte at a time.
#[derive(Default)]
pub(crate) struct Quoter {
    is_in_string: bool,
    is_escaped: bool,
    /// What is held back, as it may be the start of one of them.
    held: Vec<u8>,
}

impl Quoter {
    pub(crate) fn feed(&mut self, byte: u8, mut write: impl FnMut(&[u8])) {
        if self.is_in_string {
            self.is_in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            return write(&[byte]);
        }
        self.held.push(byte);
        if WORDS.contains(&self.held.as_slice()) {
            [b"\"", self.held.as_slice(), b"\""].into_iter().for_each(write);
        } else if WORDS.iter().any(|word| word.starts_with(&self.held)) {
            return;
        } else {
            self.is_in_string = byte == b'"';
            write(&self.held);
        }
        self.held.clear();
    }
}

/// The same JSON with those words in quotes. It is copied only if it has any.
pub(crate) fn quoted(json: &[u8]) -> Cow<'_, [u8]> {
    let write_all = |write: &mut dyn FnMut(&[u8])| {
        let mut quoter = Quoter::default();
        for &byte in json {
            quoter.feed(byte, &mut *write);
        }
        write(&quoter.held);
    };
    let mut length = 0;
    if WORDS.iter().any(|word| memmem::find(json, word).is_some()) {
        write_all(&mut |bytes| length += bytes.len());
    }
    if length <= json.len() {
        return Cow::Borrowed(json);
    }
    let mut text = Vec::with_capacity(length);
    write_all(&mut |bytes| text.extend(bytes));
    Cow::Owned(text)
}
