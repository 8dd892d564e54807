//! One conversation from its spans, with each call and each message once.
//!
//! A call shows in the output of the model that made it, in its tool's span, and in the input of
//! every later request. Any of those may be missing, or lack its id or its content.

use std::collections::{HashMap, HashSet, VecDeque};

use forestall_core::Timestamp;
use forestall_core::json::{canonical, unquoted};

use super::grouping::{Entry, Key, key};
use super::{Exchange, Nanoseconds, ToolRun, Work};
use crate::conversation::{Conversation, RecordedResult, Speaker};
use crate::event::{self, Answer, Call, Event};

/// How many of the latest calls are searched for one that has no id to find it by.
const SEARCHED: usize = 256;

pub(super) fn merge(id: String, spans: Vec<(Entry, Work)>) -> Conversation {
    let traces_with = |has: fn(&Exchange) -> bool| -> HashSet<usize> {
        let models = spans.iter().filter(|(_, work)| matches!(work, Work::Model(it) if has(it)));
        models.map(|(span, _)| span.trace).collect()
    };
    let with_input = traces_with(|model| !model.input.is_empty());
    let with_output = traces_with(|model| !model.output.is_empty());
    let mut steps = Vec::new();
    for (span, work) in spans {
        match work {
            Work::Model(model) => {
                steps.push((span.start, span.clone(), Step::History(model.input)));
                // A tool may start while the reply that calls it is still streaming.
                steps.push((span.start, span, Step::Reply(model.output)));
            }
            // An agent's span only makes up for what its model's spans lack.
            Work::Agent(agent) => {
                let has_input = with_input.contains(&span.trace);
                if !has_input {
                    steps.push((span.start, span.clone(), Step::History(agent.input)));
                }
                if !(has_input && with_output.contains(&span.trace)) {
                    steps.push((span.end, span, Step::History(agent.output)));
                }
            }
            Work::Tool(run) => steps.push((span.start, span, Step::Run(run))),
            Work::Other | Work::Unknown(_) => {}
        }
    }
    steps.sort_by_key(|(time, span, _)| (*time, span.tool_depth));
    let mut timeline = Timeline::default();
    for (time, span, step) in steps {
        match step {
            Step::History(events) => timeline.recall(&span, time, events),
            Step::Reply(events) => timeline.reply(&span, events),
            Step::Run(run) => timeline.run(&span, run),
        }
    }
    event::conversation(id, timeline.items.into_iter().flat_map(Item::into_events))
}

enum Step {
    History(Vec<Event>),
    Reply(Vec<Event>),
    Run(ToolRun),
}

/// The same for calls of one tool with equal arguments, however those are written.
pub(super) fn content_key(call: &Call) -> Key {
    let args = call.args.clone().map(|args| canonical(&unquoted(args)).to_string());
    key(&(&call.tool, args))
}

fn named_key(call: &Call) -> Key {
    key(&("id", &call.id, &call.tool))
}

/// The same for each sight of one thing in messages. Different things may share it.
fn identity(event: &Event) -> Option<Key> {
    match event {
        Event::Said(speaker, text) => Some(key(&(*speaker == Speaker::User, text))),
        Event::Called(call) if call.id.is_empty() => Some(content_key(call)),
        Event::Called(call) => Some(named_key(call)),
        Event::Skipped(kind) => Some(key(kind)),
        _ => None,
    }
}

/// Something that was said or called, or skipped.
struct Item {
    event: Event,
    at: Nanoseconds,
    /// The latest trace that showed it.
    trace: usize,
    /// The end of the span whose reply it was. A reply that starts sooner tells of the same.
    replied_until: Nanoseconds,
    /// The end of its tool's span.
    ran_until: Option<Nanoseconds>,
    is_in_messages: bool,
    content: Option<Key>,
    error: Option<String>,
}

impl Item {
    fn call(&self) -> Option<&Call> {
        if let Event::Called(call) = &self.event { Some(call) } else { None }
    }

    /// Takes what another sight of the call adds.
    fn complete(&mut self, other: Call) {
        let Event::Called(call) = &mut self.event else { return };
        if call.id.is_empty() {
            call.id = other.id;
        }
        call.args = call.args.take().or(other.args);
        call.result = call.result.take().or(other.result);
        call.has_ended |= other.has_ended;
    }

    fn into_events(mut self) -> [Event; 2] {
        if let (Event::Called(call), Some(error)) = (&mut self.event, self.error) {
            let text = call.result.take().map_or(error, |result| result.text);
            call.result = Some(RecordedResult { text, failed: Some(true) });
        }
        let at = Timestamp::from_nanosecond(self.at.into()).unwrap_or_default();
        [Event::Time(at.to_string().into()), self.event]
    }
}

/// Every number in the maps is a place in `items`.
#[derive(Default)]
struct Timeline {
    items: Vec<Item>,
    by_identity: HashMap<Key, Vec<usize>>,
    /// The latest call with each id.
    by_id: HashMap<String, usize>,
    by_tool_span: HashMap<Key, usize>,
    latest_calls: VecDeque<usize>,
}

impl Timeline {
    /// Messages that mostly repeat what is known. The history may have lost its beginning, so the
    /// last sight of a thing in it is the last one known.
    fn recall(&mut self, span: &Entry, time: Nanoseconds, events: Vec<Event>) {
        let events: Vec<_> = told(span, events).map(|event| (identity(&event), event)).collect();
        let mut counts: HashMap<Key, usize> = HashMap::new();
        events.iter().filter_map(|(it, _)| *it).for_each(|it| *counts.entry(it).or_default() += 1);
        let mut known: HashMap<Key, VecDeque<usize>> = HashMap::new();
        for (identity, count) in counts {
            let all = self.by_identity.get(&identity).map_or(&[][..], Vec::as_slice);
            known.insert(
                identity,
                all.iter().skip(all.len().saturating_sub(count)).copied().collect(),
            );
        }
        let last = events.len().saturating_sub(1);
        let mut unanswered = VecDeque::new();
        for (position, (identity, event)) in events.into_iter().enumerate() {
            let event = match event {
                Event::Answered(answer) => {
                    self.answer(answer, &mut unanswered);
                    continue;
                }
                event => event,
            };
            let seen = identity.and_then(|it| known.get_mut(&it)?.pop_front());
            // Where only the new message is sent, a second "yes" looks just like the first.
            let is_fresh = |&at: &usize| {
                position == last
                    && self
                        .items
                        .get(at)
                        .is_some_and(|it| it.call().is_none() && it.trace != span.trace)
            };
            let at = self.place(span, time, seen.filter(|at| !is_fresh(at)), event);
            if self.items.get(at).is_some_and(|item| item.call().is_some()) {
                unanswered.push_back(at);
            }
        }
    }

    /// What a model gave is new, unless a second instrumentation recorded the same request.
    fn reply(&mut self, span: &Entry, events: Vec<Event>) {
        let mut taken = HashSet::new();
        let mut unanswered = VecDeque::new();
        for event in told(span, events) {
            if let Event::Answered(answer) = event {
                self.answer(answer, &mut unanswered);
                continue;
            }
            let alike = identity(&event).and_then(|it| self.by_identity.get(&it));
            let is_current =
                |at: &&usize| self.items.get(**at).is_some_and(|it| it.replied_until > span.start);
            let current = alike.into_iter().flatten().rev().take(SEARCHED).take_while(is_current);
            let seen = current.filter(|at| !taken.contains(*at)).last().copied();
            let at = self.place(span, span.end, seen, event);
            taken.insert(at);
            if let Some(item) = self.items.get_mut(at) {
                item.replied_until = item.replied_until.max(span.end);
                unanswered.extend(item.call().map(|_| at));
            }
        }
    }

    /// Adds a thing from a message, or completes the item that it has been `seen` as.
    fn place(
        &mut self,
        span: &Entry,
        time: Nanoseconds,
        seen: Option<usize>,
        event: Event,
    ) -> usize {
        let identity = identity(&event);
        let ran = || match &event {
            Event::Called(call) => self.find(span, call, |item| !item.is_in_messages),
            _ => None,
        };
        let at = seen.or_else(ran).unwrap_or(self.items.len());
        if let Some(identity) = identity.filter(|_| seen.is_none()) {
            self.by_identity.entry(identity).or_default().push(at);
        }
        self.put(at, span, time, event);
        if let Some(item) = self.items.get_mut(at) {
            item.is_in_messages = true;
        }
        at
    }

    fn run(&mut self, span: &Entry, ToolRun { mut call, error }: ToolRun) {
        let is_waiting = |item: &Item| {
            item.ran_until.is_none() && item.call().is_some_and(|it| it.result.is_none())
        };
        let is_running = |item: &Item| item.ran_until.is_some_and(|end| end > span.start);
        let fitting = |at: Option<&usize>, test: &dyn Fn(&Item) -> bool| {
            at.copied()
                .filter(|&at| self.items.get(at).is_some_and(|it| fits(it, &call) && test(it)))
        };
        // A client and a server, or two instrumentations, may each give the call a span.
        let around = fitting(span.in_tool.and_then(|it| self.by_tool_span.get(&it)), &|_| true);
        let named = self.by_id.get(&call.id);
        let at = around
            .or_else(|| self.find(span, &call, is_waiting))
            .or_else(|| fitting(named, &|it| it.ran_until.is_none() || is_running(it)))
            .unwrap_or(self.items.len());
        if at == self.items.len() && !call.id.is_empty() {
            self.by_identity.entry(named_key(&call)).or_default().push(at);
        }
        // The tool's own record of its result comes before a message's, which may hide a failure.
        if let Some(Event::Called(known)) = self.items.get_mut(at).map(|it| &mut it.event)
            && around.is_none()
        {
            known.result = call.result.take().or(known.result.take());
        }
        self.put(at, span, span.start, Event::Called(call));
        self.by_tool_span.insert(span.id, at);
        if let Some(item) = self.items.get_mut(at) {
            if item.ran_until.is_none() {
                item.at = span.start;
            }
            item.ran_until = item.ran_until.max(Some(span.end));
            item.error = item.error.take().or(error);
        }
    }

    /// Among the latest calls, the one most like `call`, and of equals the earliest. Within a
    /// trace the arguments may differ, since a tool's span may show defaults that were filled in.
    fn find(&self, span: &Entry, call: &Call, test: impl Fn(&Item) -> bool) -> Option<usize> {
        let content = Some(content_key(call));
        let items = self.latest_calls.iter().filter_map(|&at| Some((at, self.items.get(at)?)));
        let is_near = |item: &Item| item.trace == span.trace || item.content == content;
        // ADK makes up one id for the model's span and another for the tool's.
        let may_be_renamed = call.args.is_some() && !self.by_id.contains_key(&call.id);
        let is_renamed =
            |item: &Item| may_be_renamed && item.trace == span.trace && item.content == content;
        let is_alike = |item: &Item| fits(item, call) && is_near(item) || is_renamed(item);
        let candidates = items.filter(|(_, item)| test(item) && is_alike(item));
        let unlikeness = |(_, item): &(usize, &Item)| {
            (item.call().is_some_and(|it| it.id != call.id), item.content != content)
        };
        candidates.min_by_key(unlikeness).map(|(at, _)| at)
    }

    fn put(&mut self, at: usize, span: &Entry, time: Nanoseconds, event: Event) {
        if let Event::Called(call) = &event
            && !call.id.is_empty()
        {
            self.by_id.insert(call.id.clone(), at);
        }
        if let Some(item) = self.items.get_mut(at) {
            item.trace = span.trace;
            if let Event::Called(call) = event {
                item.complete(call);
            }
            return;
        }
        let content = if let Event::Called(call) = &event { Some(content_key(call)) } else { None };
        if content.is_some() {
            self.latest_calls.push_back(at);
            self.latest_calls.drain(..self.latest_calls.len().saturating_sub(SEARCHED));
        }
        self.items.push(Item {
            event,
            at: time,
            trace: span.trace,
            replied_until: 0,
            ran_until: None,
            is_in_messages: false,
            content,
            error: None,
        });
    }

    /// `unanswered` has the calls that the same messages have shown.
    fn answer(&mut self, Answer { id, tool, result }: Answer, unanswered: &mut VecDeque<usize>) {
        let is_answered = |at: &usize| {
            let Some(call) = self.items.get(*at).and_then(Item::call) else { return false };
            if id.is_empty() { tool.is_empty() || tool == call.tool } else { id == call.id }
        };
        let shown = unanswered.iter().take(SEARCHED).position(is_answered);
        let at =
            shown.and_then(|it| unanswered.remove(it)).or_else(|| self.by_id.get(&id).copied());
        if let Some(Event::Called(call)) =
            at.and_then(|at| self.items.get_mut(at)).map(|it| &mut it.event)
        {
            call.result.get_or_insert(result);
        }
    }
}

/// Whether nothing rules out that `item` is this call.
fn fits(item: &Item, call: &Call) -> bool {
    item.call().is_some_and(|known| {
        known.tool == call.tool
            && (known.id == call.id || known.id.is_empty() || call.id.is_empty())
    })
}

/// The events that count. An agent that runs as a tool talks to its caller, and not to the user.
fn told(span: &Entry, events: Vec<Event>) -> impl Iterator<Item = Event> {
    events.into_iter().filter(|event| match event {
        Event::Time(_) | Event::Round => false,
        Event::Said(..) => span.in_tool.is_none(),
        _ => true,
    })
}
