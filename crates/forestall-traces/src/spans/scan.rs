//! Cutting an export into its spans as it is read, however it is laid out in lines.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt;
use std::io::{self, BufRead, Read};

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Format;
use crate::lines::{Chunk, LINE, invalid_json};
use crate::non_finite::Quoter;
use crate::transcript::Mistake;

pub(super) const RESOURCES: [&str; 2] = ["resourceSpans", "resource_spans"];
/// The collector may write these to the same file.
pub(super) const OTHER_SIGNALS: [&str; 2] = ["resourceLogs", "resourceMetrics"];
const SCOPES: [&str; 3] = ["scopeSpans", "scope_spans", "instrumentationLibrarySpans"];

pub(super) enum Found {
    Span(Chunk),
    /// Of this kind.
    Skipped(String),
}

/// Gives `each` the spans, one at a time.
pub(super) fn scan(
    format: Format,
    text: impl BufRead,
    each: &mut dyn FnMut(Found) -> Result<(), Mistake>,
) -> Result<(), Mistake> {
    let progress = Progress::default();
    let text =
        Counted { text, quoter: Quoter::default(), ready: VecDeque::new(), progress: &progress };
    let mut parser = serde_json::Deserializer::from_reader(text);
    let mut scanner = Scanner { format, progress: &progress, each, mistake: None };
    loop {
        // `end` leaves the next value unread, and fails if there is one.
        let outcome = match parser.end() {
            Ok(()) => return Ok(()),
            Err(why) if why.is_io() => Err(why),
            Err(_) => Walk { scanner: &mut scanner, level: Level::Export }.deserialize(&mut parser),
        };
        if let Err(why) = outcome {
            let line = progress.newlines.get() + 1;
            let message =
                if why.is_io() { io::Error::from(why).to_string() } else { invalid_json(&why) };
            return Err(scanner.mistake.unwrap_or(Mistake { line, message }));
        }
    }
}

#[derive(Default)]
struct Progress {
    newlines: Cell<usize>,
    bytes_since_span: Cell<u64>,
}

/// The parser takes a byte at a time, so the count of lines is its own place.
struct Counted<'p, R> {
    text: R,
    quoter: Quoter,
    /// What the quoter has let through.
    ready: VecDeque<u8>,
    progress: &'p Progress,
}

impl<R: BufRead> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let text = self.text.fill_buf()?;
            let length = text.len();
            if length == 0 {
                break;
            }
            for &byte in text {
                self.quoter.feed(byte, |bytes| self.ready.extend(bytes));
            }
            self.text.consume(length);
        }
        let Some(slot) = buffer.first_mut() else { return Ok(0) };
        let Some(byte) = self.ready.pop_front() else { return Ok(0) };
        *slot = byte;
        let Progress { newlines, bytes_since_span } = self.progress;
        newlines.set(newlines.get() + usize::from(byte == b'\n'));
        bytes_since_span.set(bytes_since_span.get() + 1);
        if LINE.is_passed_by(bytes_since_span.get()) {
            return Err(LINE.passed("a span"));
        }
        Ok(1)
    }
}

struct Scanner<'s> {
    format: Format,
    progress: &'s Progress,
    each: &'s mut dyn FnMut(Found) -> Result<(), Mistake>,
    /// Why `each` stopped the parser, whose own errors can carry only text.
    mistake: Option<Mistake>,
}

impl Scanner<'_> {
    fn give<E: Error>(&mut self, found: Found) -> Result<(), E> {
        self.progress.bytes_since_span.set(0);
        self.mistake = (self.each)(found).err();
        self.mistake.as_ref().map_or(Ok(()), |_| Err(E::custom("stopped")))
    }
}

/// What the objects in a place are. A list stands for its items.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Export,
    Resource,
    Scope,
    Span,
}

struct Walk<'w, 's> {
    scanner: &'w mut Scanner<'s>,
    level: Level,
}

impl<'s> Walk<'_, 's> {
    fn at(&mut self, level: Level) -> Walk<'_, 's> {
        Walk { scanner: self.scanner, level }
    }

    /// A run at the top of a line, or a page that has runs under `runs`.
    fn run_or_page<'de, A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        let line = self.scanner.progress.newlines.get() + 1;
        let mut run = Vec::new();
        let mut is_page = false;
        while let Some(key) = fields.next_key::<String>()? {
            if key == "runs" {
                is_page = true;
                fields.next_value_seed(self.at(Level::Span))?;
            } else {
                let value: Box<RawValue> = fields.next_value()?;
                run.push(format!("{}:{value}", serde_json::Value::String(key)));
            }
        }
        if is_page {
            return Ok(());
        }
        self.scanner.give(Found::Span(Chunk { line, text: format!("{{{}}}", run.join(",")) }))
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("spans")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        if self.level != Level::Span {
            while items.next_element_seed(self.at(self.level))?.is_some() {}
            return Ok(());
        }
        while let Some(span) = items.next_element::<Box<RawValue>>()? {
            let text = String::from(Box::<str>::from(span));
            let line =
                self.scanner.progress.newlines.get().saturating_sub(text.matches('\n').count()) + 1;
            self.scanner.give(Found::Span(Chunk { line, text }))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        let (keys, inner): (&[&str], _) = match self.level {
            Level::Export if self.scanner.format == Format::LangSmith => {
                return self.run_or_page(fields);
            }
            Level::Export => (&RESOURCES, Level::Resource),
            Level::Resource => (&SCOPES, Level::Scope),
            Level::Scope => (&["spans"], Level::Span),
            Level::Span => return Err(A::Error::custom("expected a list of spans")),
        };
        while let Some(key) = fields.next_key::<String>()? {
            if keys.contains(&key.as_str()) {
                fields.next_value_seed(self.at(inner))?;
                continue;
            }
            if self.level == Level::Export && !OTHER_SIGNALS.contains(&key.as_str()) {
                let key = forestall_expr::shorten(&key, 40);
                return Err(A::Error::custom(format!(
                    "expected `resourceSpans`, and found `{key}`"
                )));
            }
            fields.next_value::<IgnoredAny>()?;
            if self.level == Level::Export {
                self.scanner.give(Found::Skipped(key))?;
            }
        }
        Ok(())
    }
}
