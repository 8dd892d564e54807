//! Reading files of recorded conversations.
//!
//! This module cuts a file into JSON values. `shape` finds the conversations in a value, `messages`
//! reads what was said and called, and `pairing` gives each call its result.

use std::fmt::Display;
use std::io::Read;

use rayon::prelude::*;
use serde::de::IgnoredAny;

use crate::conversation::Conversation;
use crate::input::DOCUMENT;
use crate::lines::{Chunk, LINE, Lines};
use crate::messages::MessageReader;
use crate::shape::{self, Conversations};

/// How much is parsed at once: enough to keep every core busy.
pub(crate) const BATCH_BYTES: usize = 8 << 20;
pub(crate) const BATCH_LENGTH: usize = 4096;

/// A transcript that cannot be read or replayed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum ReadError {
    #[error("{file}:{line}: {message}")]
    At { file: String, line: usize, message: String },
    #[error("`{0}` holds no conversations")]
    NoConversations(String),
    #[error("`{0}` changed while it was read")]
    Changed(String),
}

/// What is wrong, and on which line from 1.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub(crate) line: usize,
    pub(crate) message: String,
}

/// A file of recorded conversations, whose format is known by its shape.
pub struct Transcript<R> {
    name: String,
    lines: Lines<R>,
    stage: Stage,
}

enum Stage {
    Unopened,
    Document(Conversations),
    Lines,
    Finished,
}

pub(crate) type Batch<T> = Vec<Result<T, Mistake>>;

impl<R: Read> Transcript<R> {
    /// `reader` gives UTF-8 with no byte-order mark. `name` stands in errors, and in the ids of
    /// conversations that have none of their own.
    pub fn new(name: impl Into<String>, reader: R) -> Self {
        Self { name: name.into(), lines: Lines::new(reader), stage: Stage::Unopened }
    }

    /// The file's size, if it is known, lets too large a document be refused before it is read.
    #[must_use]
    pub fn with_size(mut self, bytes: Option<u64>) -> Self {
        self.lines.is_oversized = bytes.is_some_and(|bytes| DOCUMENT.is_passed_by(bytes));
        self
    }

    /// As it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Does `work` on each conversation, on all cores, and gives the outcomes in the file's order.
    /// Where `work` fails, its message is given the conversation's place.
    pub fn map<T: Send, E: Display>(
        mut self,
        work: impl Fn(Conversation) -> Result<T, E> + Sync,
    ) -> impl Iterator<Item = Result<T, ReadError>> {
        let file = self.name.clone();
        let batches = std::iter::from_fn(move || {
            let batch = match std::mem::replace(&mut self.stage, Stage::Finished) {
                Stage::Unopened => self.first_batch(&work),
                Stage::Lines => Ok(self.batch_of_lines(Vec::new(), &work)),
                Stage::Document(mut conversations) => {
                    let batch = conversations.next_batch(&work)?;
                    self.stage = Stage::Document(conversations);
                    Ok(batch)
                }
                Stage::Finished => return None,
            };
            Some(batch.unwrap_or_else(|mistake| vec![Err(mistake)]))
        });
        batches.flatten().map(move |outcome| {
            outcome.map_err(|Mistake { line, message }| ReadError::At {
                file: file.clone(),
                line,
                message,
            })
        })
    }

    /// The first line tells the layout: only in JSON Lines is it a whole value.
    fn first_batch<T: Send, E: Display>(
        &mut self,
        work: &(impl Fn(Conversation) -> Result<T, E> + Sync),
    ) -> Result<Batch<T>, Mistake> {
        let empty = || Mistake { line: 1, message: "the file is empty".to_owned() };
        let first = self.lines.first()?.ok_or_else(empty)?;
        if LINE.is_passed_by(first.text.len() as u64) || is_unfinished(&first.text) {
            let document = self.lines.with_the_rest(first)?;
            return self.start_on(document);
        }
        if !shape::is_message(&first.text) {
            return match self.lines.next_line()? {
                Some(second) => Ok(self.batch_of_lines(vec![first, second], work)),
                None => self.start_on(first),
            };
        }
        let document = self.lines.with_the_rest(first)?;
        let mut reader = MessageReader::default();
        for line in document.lines() {
            let message = line.parse_strictly(&line.text)?;
            reader.read(&message).map_err(|why| line.mistake(&line.text, why))?;
        }
        let outcome = work(reader.finish(self.name.clone()));
        Ok(vec![outcome.map_err(|why| document.mistake(&document.text, why))])
    }

    /// The batches that follow will come from `document`.
    fn start_on<T>(&mut self, document: Chunk) -> Result<Batch<T>, Mistake> {
        self.stage = Stage::Document(Conversations::find(document, self.name.clone())?);
        Ok(Vec::new())
    }

    fn batch_of_lines<T: Send, E: Display>(
        &mut self,
        mut lines: Vec<Chunk>,
        work: &(impl Fn(Conversation) -> Result<T, E> + Sync),
    ) -> Batch<T> {
        let mut bytes = 0;
        let mistake = loop {
            let line = match self.lines.next_line() {
                Ok(Some(line)) => line,
                ended => break ended.err(),
            };
            bytes += line.text.len();
            lines.push(line);
            if bytes >= BATCH_BYTES || lines.len() >= BATCH_LENGTH {
                self.stage = Stage::Lines;
                break None;
            }
        };
        let name = &self.name;
        let outcomes = lines.into_par_iter().flat_map_iter(|line| {
            let place = format!("{name}:{}", line.line);
            match Conversations::find(line, place) {
                Ok(mut found) => std::iter::from_fn(|| found.next_batch(work)).flatten().collect(),
                Err(mistake) => vec![Err(mistake)],
            }
        });
        outcomes.chain(mistake.map(Err)).collect()
    }
}

fn is_unfinished(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
}
