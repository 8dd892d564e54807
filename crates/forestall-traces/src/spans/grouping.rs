//! Which conversation each span belongs to, from a few numbers that are kept for each.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::merge::content_key;
use super::{Nanoseconds, Span, Work};
use crate::event::{Call, Event};

/// How far up a span's ancestors are followed, which also ends a cycle.
const MAX_ANCESTORS: usize = 64;

/// Stands for an id.
pub(super) type Key = u64;

pub(super) fn key(id: &(impl Hash + ?Sized)) -> Key {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

/// A span, without its content.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) id: Key,
    parent: Key,
    /// Its number in `Grouping::traces`.
    pub(super) trace: usize,
    /// Its number in `Grouping::conversations`.
    conversation: Option<usize>,
    pub(super) start: Nanoseconds,
    pub(super) end: Nanoseconds,
    is_tool: bool,
    /// The nearest span above it that is a tool's.
    pub(super) in_tool: Option<Key>,
    /// How many of those are above it.
    pub(super) tool_depth: usize,
    /// Where its content lies in the spool. Empty if it has none.
    pub(super) bytes: Range<u64>,
}

/// The spans of one conversation, by their start.
pub(super) struct Group {
    pub(super) id: String,
    pub(super) spans: Vec<Entry>,
}

/// Numbers each name, from 0.
#[derive(Default)]
struct Names(HashMap<Box<str>, usize>);

impl Names {
    fn number(&mut self, name: &str) -> usize {
        let next = self.0.len();
        *self.0.entry(name.into()).or_insert(next)
    }

    fn in_order(self) -> impl Iterator<Item = String> {
        let mut names: Vec<_> = self.0.into_iter().collect();
        names.sort_unstable_by_key(|(_, number)| *number);
        names.into_iter().map(|(name, _)| name.into())
    }
}

/// The calls by which a span may show that its trace continues another.
#[derive(Default)]
pub(super) struct Links {
    made: Vec<Key>,
    /// The first call in the history that a model was given, or the one that a tool ran.
    recalled: Option<Key>,
}

impl Links {
    pub(super) fn of(work: &Work) -> Self {
        let named =
            |call: &Call| (!call.id.is_empty()).then(|| key(&(&call.id, content_key(call))));
        let call = |event: &Event| if let Event::Called(call) = event { named(call) } else { None };
        match work {
            Work::Model(exchange) => Self {
                made: exchange.output.iter().filter_map(call).collect(),
                recalled: exchange.input.iter().find_map(call),
            },
            Work::Tool(run) => Self { made: Vec::new(), recalled: named(&run.call) },
            _ => Self::default(),
        }
    }
}

#[derive(Default)]
pub(super) struct Grouping {
    entries: Vec<Entry>,
    traces: Names,
    conversations: Names,
    /// The trace in which each call was made. `None` if several have one just like it.
    makers: HashMap<Key, Option<usize>>,
    /// For each trace, the earliest call that one of its spans recalls.
    recalled: HashMap<usize, (Nanoseconds, Key)>,
}

impl Grouping {
    pub(super) fn add(&mut self, span: &Span, links: Links, bytes: Range<u64>) {
        let trace = self.traces.number(&span.trace);
        let named = Some(&span.conversation).filter(|it| !it.is_empty());
        for call in links.made {
            let maker = self.makers.entry(call).or_insert(Some(trace));
            *maker = maker.filter(|&it| it == trace);
        }
        if let Some(call) = links.recalled {
            let earliest = self.recalled.entry(trace).or_insert((span.start, call));
            *earliest = (span.start, call).min(*earliest);
        }
        self.entries.push(Entry {
            id: if span.id.is_empty() { key(&self.entries.len()) } else { key(&span.id) },
            parent: key(&span.parent),
            trace,
            conversation: named.map(|name| self.conversations.number(name)),
            start: span.start,
            end: span.end,
            is_tool: matches!(span.work, Work::Tool(_)),
            in_tool: None,
            tool_depth: 0,
            bytes,
        });
    }

    /// The conversations, by their start.
    pub(super) fn finish(mut self) -> Vec<Group> {
        let first_trace = self.conversations.0.len();
        let names = self.conversations.in_order().chain(self.traces.in_order());
        let mut groups: Vec<_> = names.map(|id| Group { id, spans: Vec::new() }).collect();
        self.entries.sort_unstable_by_key(|it| (it.trace, it.start, it.end, it.bytes.start));
        let mut traces: Vec<_> = self.entries.chunk_by(|a, b| a.trace == b.trace).collect();
        traces.sort_by_key(|spans| spans.first().map(|it| it.start));
        let mut group_of_trace = HashMap::new();
        for spans in traces {
            let Some(&Entry { trace, .. }) = spans.first() else { continue };
            // Left apart, a trace would have the calls in its history judged a second time.
            let continued = || {
                let maker = (*self.makers.get(&self.recalled.get(&trace)?.1)?)?;
                group_of_trace.get(&maker).copied()
            };
            let own = spans.iter().find_map(|it| it.conversation);
            let default = own.or_else(continued).unwrap_or(first_trace + trace);
            group_of_trace.insert(trace, default);
            for span in with_ancestry(spans) {
                if let Some(group) = groups.get_mut(span.conversation.unwrap_or(default)) {
                    group.spans.push(span);
                }
            }
        }
        groups.retain(|group| !group.spans.is_empty());
        for group in &mut groups {
            group.spans.sort_by_key(|it| (it.start, it.end));
        }
        groups.sort_by(|a, b| {
            let start = |group: &Group| group.spans.first().map(|it| it.start);
            (start(a), &a.id).cmp(&(start(b), &b.id))
        });
        groups
    }
}

/// The spans of a trace that have content, with what they take from their ancestors. Of a span
/// that was exported twice, the copy that ended last is kept.
fn with_ancestry(spans: &[Entry]) -> impl Iterator<Item = Entry> {
    let by_id: HashMap<_, _> = spans.iter().map(|span| (span.id, span)).collect();
    let mut seen = HashSet::new();
    let kept = spans.iter().rev().filter(|span| seen.insert(span.id) && !span.bytes.is_empty());
    let inherit = |span: &Entry| {
        let parent = |child: &Entry| by_id.get(&child.parent).copied();
        let ancestors = std::iter::successors(parent(span), |it| parent(it)).take(MAX_ANCESTORS);
        let tools = ancestors.clone().filter(|it| it.is_tool);
        Entry {
            conversation: span
                .conversation
                .or_else(|| ancestors.clone().find_map(|it| it.conversation)),
            in_tool: tools.clone().next().map(|it| it.id),
            tool_depth: tools.clone().count(),
            // A server's clock may be behind its client's.
            start: tools.map(|it| it.start).fold(span.start, Nanoseconds::max),
            ..span.clone()
        }
    };
    kept.map(inherit).collect::<Vec<_>>().into_iter().rev()
}
