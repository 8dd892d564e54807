//! Reading files of recorded conversations.
//!
//! This module cuts a file into JSON values. `shape` finds the conversations in a value, `messages`
//! reads what was said and called, and `pairing` gives each call its result. An export of
//! spans goes to `spans` instead.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::de::IgnoredAny;

use crate::conversation::Conversation;
use crate::error::FormatError;
use crate::input::DOCUMENT;
use crate::lines::{Chunk, LINE, Lines};
use crate::logs::Agent;
use crate::messages::MessageReader;
use crate::shape::{self, Conversations};
use crate::spans::spool::{Grouped, Spool};

/// How much is parsed at once: enough to keep every core busy.
pub(crate) const BATCH_BYTES: usize = 8 << 20;
pub(crate) const BATCH_LENGTH: usize = 4096;
const EMPTY: &str = "the file is empty";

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

impl Mistake {
    fn in_file(self, file: &str) -> ReadError {
        ReadError::At { file: file.to_owned(), line: self.line, message: self.message }
    }

    fn is_no_conversation(&self) -> bool {
        self.message == EMPTY || self.message == FormatError::NotAConversation.to_string()
    }
}

/// A file of recorded conversations, whose format is known by its shape.
pub struct Transcript<R> {
    name: String,
    path: Option<PathBuf>,
    lines: Lines<R>,
    stage: Stage,
    is_optional: bool,
}

enum Stage {
    Unopened,
    Document(Conversations),
    Spans(Grouped),
    Lines,
    Finished,
}

pub(crate) type Batch<T> = Vec<Result<T, Mistake>>;

impl<R: Read> Transcript<R> {
    /// `reader` gives UTF-8 with no byte-order mark. `name` stands in errors, and in the ids of
    /// conversations that have none of their own.
    pub fn new(name: impl Into<String>, reader: R) -> Self {
        Self {
            name: name.into(),
            path: None,
            lines: Lines::new(reader),
            stage: Stage::Unopened,
            is_optional: false,
        }
    }

    /// The file's size, if it is known, lets too large a document be refused before it is read.
    #[must_use]
    pub fn with_size(mut self, bytes: Option<u64>) -> Self {
        self.lines.is_oversized = bytes.is_some_and(|bytes| DOCUMENT.is_passed_by(bytes));
        self
    }

    /// A file that was only found in a folder may be other JSON, and then gives no conversations.
    #[must_use]
    pub fn optional(self, is_optional: bool) -> Self {
        Self { is_optional, ..self }
    }

    /// As [`Self::optional`] set it.
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// The file's path, if it has one, lets the logs of a coding agent's subagents be found.
    #[must_use]
    pub fn with_path(self, path: Option<&Path>) -> Self {
        Self { path: path.map(Path::to_owned), ..self }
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
        let is_optional = self.is_optional;
        let batches = std::iter::from_fn(move || {
            let batch = match std::mem::replace(&mut self.stage, Stage::Finished) {
                Stage::Unopened => self.open(&work),
                Stage::Spans(mut conversations) => {
                    let batch = conversations.next_batch(&work)?;
                    self.stage = Stage::Spans(conversations);
                    Ok(batch)
                }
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
        let is_other_json = move |outcome: &Result<T, Mistake>| {
            is_optional && outcome.as_ref().is_err_and(Mistake::is_no_conversation)
        };
        // Where conversations follow, it is a recording after all, with a mistake at its start.
        let mut outcomes = batches.flatten().peekable();
        let first = outcomes.next_if(is_other_json);
        while outcomes.next_if(is_other_json).is_some() {}
        let outcomes = first.filter(|_| outcomes.peek().is_some()).into_iter().chain(outcomes);
        outcomes.map(move |outcome| outcome.map_err(|mistake| mistake.in_file(&file)))
    }

    fn open<T: Send, E: Display>(
        &mut self,
        work: &(impl Fn(Conversation) -> Result<T, E> + Sync),
    ) -> Result<Batch<T>, Mistake> {
        let mut spool = None;
        self.give_spans(&mut spool)?;
        let Some(spool) = spool else { return self.first_batch(work) };
        self.stage = Stage::Spans(spool.finish());
        Ok(Vec::new())
    }

    /// Reads the file into `spool` if it is an export of spans, and says whether it is.
    fn give_spans(&mut self, spool: &mut Option<Spool>) -> Result<bool, Mistake> {
        let Some((format, text)) = self.lines.spans()? else { return Ok(false) };
        let begun = spool.take().map_or_else(Spool::new, Ok)?;
        spool.insert(begun).read(format, text).map(|()| true)
    }

    /// The first line tells the layout: only in JSON Lines is it a whole value.
    fn first_batch<T: Send, E: Display>(
        &mut self,
        work: &(impl Fn(Conversation) -> Result<T, E> + Sync),
    ) -> Result<Batch<T>, Mistake> {
        let empty = || Mistake { line: 1, message: EMPTY.to_owned() };
        let first = self.lines.first()?.ok_or_else(empty)?;
        if LINE.is_passed_by(first.text.len() as u64) || is_unfinished(&first.text) {
            let document = self.lines.with_the_rest(first)?;
            return match Agent::of(&document) {
                Some(agent) => self.read_log(agent, document, work),
                None => self.start_on(document),
            };
        }
        if let Some(agent) = Agent::of(&first) {
            return self.read_log(agent, first, work);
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
        let outcome = work(Conversation { is_unnamed: true, ..reader.finish(self.name.clone()) });
        Ok(vec![outcome.map_err(|why| document.mistake(&document.text, why))])
    }

    fn read_log<T, E: Display>(
        &mut self,
        agent: Agent,
        first: Chunk,
        work: &impl Fn(Conversation) -> Result<T, E>,
    ) -> Result<Batch<T>, Mistake> {
        let line = first.line;
        let session = agent.read(first, &mut self.lines, &self.name, self.path.as_deref())?;
        Ok(vec![work(session).map_err(|why| Mistake { line, message: why.to_string() })])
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

/// The same transcripts, with all the exports of spans among them as one, which comes last. A
/// collector starts a new file when the last is full, in the middle of any conversation.
pub fn join_spans<R: Read, E: From<ReadError>>(
    mut transcripts: impl Iterator<Item = Result<Transcript<R>, E>>,
) -> impl Iterator<Item = Result<Transcript<R>, E>> {
    let mut spool = None;
    let mut first_export: Option<Transcript<R>> = None;
    std::iter::from_fn(move || {
        for transcript in transcripts.by_ref() {
            let Ok(mut transcript) = transcript else { return Some(transcript) };
            match transcript.give_spans(&mut spool) {
                Ok(true) => first_export = first_export.take().or(Some(transcript)),
                Ok(false) => return Some(Ok(transcript)),
                Err(mistake) => return Some(Err(mistake.in_file(&transcript.name).into())),
            }
        }
        let stage = Stage::Spans(spool.take()?.finish());
        Some(Ok(Transcript { stage, ..first_export.take()? }))
    })
}

fn is_unfinished(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
}
