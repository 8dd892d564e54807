//! The content of an export's spans, kept in a temporary file until their conversations are known.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

use rayon::prelude::*;
use serde::Deserialize;

use super::grouping::{Group, Grouping, Links};
use super::merge::merge;
use super::scan::{Found, scan};
use super::{Format, Span, Work};
use crate::conversation::Conversation;
use crate::lines::Chunk;
use crate::transcript::{BATCH_BYTES, BATCH_LENGTH, Batch, Mistake};

/// The spans that have been read so far.
pub(crate) struct Spool {
    file: File,
    length: u64,
    grouping: Grouping,
    skipped: BTreeMap<String, usize>,
}

impl Spool {
    pub(crate) fn new() -> Result<Self, Mistake> {
        let file = tempfile::tempfile().map_err(unusable)?;
        Ok(Self { file, length: 0, grouping: Grouping::default(), skipped: BTreeMap::new() })
    }

    /// Adds all the spans of an export.
    pub(crate) fn read(&mut self, format: Format, text: impl BufRead) -> Result<(), Mistake> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        let scanned = scan(format, text, &mut |found| {
            match found {
                Found::Skipped(kind) => *self.skipped.entry(kind).or_default() += 1,
                Found::Span(span) => {
                    bytes += span.text.len();
                    batch.push(span);
                }
            }
            if bytes >= BATCH_BYTES || batch.len() >= BATCH_LENGTH {
                bytes = 0;
                self.add(format, std::mem::take(&mut batch))?;
            }
            Ok(())
        });
        self.add(format, batch).and(scanned)
    }

    fn add(&mut self, format: Format, batch: Vec<Chunk>) -> Result<(), Mistake> {
        let read = |chunk: Chunk| {
            let spans = format.read(&chunk.parse_strictly(&chunk.text)?);
            let spans = spans.map_err(|why| chunk.mistake(&chunk.text, why))?;
            spans.into_iter().map(pack).collect::<Result<Vec<_>, _>>()
        };
        let packed: Vec<_> = batch.into_par_iter().map(read).collect();
        let mut contents = Vec::new();
        for spans in packed {
            for (span, links, content) in spans? {
                if let Work::Unknown(kind) = &span.work {
                    *self.skipped.entry(kind.clone()).or_default() += 1;
                }
                let start = self.length;
                self.length += content.len() as u64;
                self.grouping.add(&span, links, start..self.length);
                contents.extend(content);
            }
        }
        self.file.write_all(&contents).map_err(unusable)
    }

    pub(crate) fn finish(self) -> Grouped {
        let Self { file, grouping, skipped, .. } = self;
        Grouped { file, unread: grouping.finish().into_iter(), skipped }
    }
}

fn pack(span: Span) -> Result<(Span, Links, Vec<u8>), Mistake> {
    let content = match &span.work {
        Work::Other | Work::Unknown(_) => Vec::new(),
        work => serde_json::to_vec(work).map_err(unusable)?,
    };
    let links = Links::of(&span.work);
    Ok((span, links, content))
}

/// The conversations of an export, which are loaded a batch at a time.
pub(crate) struct Grouped {
    file: File,
    unread: std::vec::IntoIter<Group>,
    /// These belong to no conversation, so the first one reports them.
    skipped: BTreeMap<String, usize>,
}

impl Grouped {
    /// Does `work` on the next few, if there are any.
    pub(crate) fn next_batch<T: Send, E: Display>(
        &mut self,
        work: &(impl Fn(Conversation) -> Result<T, E> + Sync),
    ) -> Option<Batch<T>> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES && batch.len() < BATCH_LENGTH {
            let Some(group) = self.unread.next() else { break };
            let contents = self.load(&group);
            bytes += contents.as_ref().map_or(0, Vec::len);
            batch.push((group, contents, std::mem::take(&mut self.skipped)));
        }
        let one = |(group, contents, skipped): (Group, io::Result<Vec<u8>>, BTreeMap<_, _>)| {
            let contents = contents.map_err(unusable)?;
            let mut parser = serde_json::Deserializer::from_slice(&contents);
            // Arguments that were just within the limit lie a few levels deeper here.
            parser.disable_recursion_limit();
            let spans = group.spans.into_iter().map(|it| Ok((it, Work::deserialize(&mut parser)?)));
            let spans = spans.collect::<serde_json::Result<_>>().map_err(unusable)?;
            let mut conversation = merge(group.id, spans);
            conversation.skipped.extend(skipped);
            work(conversation).map_err(|why| Mistake { line: 1, message: why.to_string() })
        };
        (!batch.is_empty()).then(|| batch.into_par_iter().map(one).collect())
    }

    fn load(&mut self, group: &Group) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        for span in &group.spans {
            self.file.seek(SeekFrom::Start(span.bytes.start))?;
            (&self.file).take(span.bytes.end - span.bytes.start).read_to_end(&mut contents)?;
        }
        Ok(contents)
    }
}

fn unusable(why: impl Display) -> Mistake {
    let folder = std::env::temp_dir();
    let message = format!("cannot keep the spans in a file under `{}`: {why}", folder.display());
    Mistake { line: 1, message }
}
