//! What agents read before each write, counted over recordings. No recorded value is kept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value as Json;

use super::pairing::{Pairing, counterpart};
use super::sighting::{Key, Match, Sighting};
use super::tool::{Argument, Kind, Tool};
use super::wording::{Action, is_id};

/// Fewer cases than this show no habit.
const ENOUGH_CASES: usize = 10;
const NEARLY_ALWAYS_PERCENT: usize = 95;
/// A sighting that explains only one case may be chance.
const REPEATED: usize = 2;
/// With more, a rule would only say that some tool had mentioned the value.
const MAX_BY_RESULT: usize = 2;

/// For each write and each of its ids, the recorded cases.
#[derive(Debug, Default)]
pub(super) struct Evidence<'t>(BTreeMap<(&'t str, &'t str), Cases<'t>>);

/// How many records were written after each set of sightings. A record counts once in a
/// conversation, so that retries add no weight.
#[derive(Debug, Default)]
pub(super) struct Cases<'t>(BTreeMap<BTreeSet<Sighting<'t>>, usize>);

/// What agents nearly always did before a write, for the record that `id` names.
pub(super) struct Habit<'t> {
    pub(super) id: &'t str,
    /// The most frequent comes first.
    pub(super) sightings: Vec<Sighting<'t>>,
    pub(super) has_enough_cases: bool,
}

/// A recorded call of a defined tool, which did not fail.
pub(super) struct Made<'a, 't> {
    pub(super) tool: &'a Tool<'t>,
    pub(super) args: &'a Json,
    pub(super) result: Json,
    pub(super) position: usize,
    /// The position of the last call that was made without its result.
    pub(super) pending_until: usize,
}

impl<'t> Evidence<'t> {
    /// Counts the writes among the calls of one conversation.
    pub(super) fn observe(
        &mut self,
        calls: &[Made<'_, 't>],
        pairings: &BTreeMap<&str, Pairing<'t>>,
    ) {
        let mut counted = HashSet::new();
        for write in calls.iter().filter(|call| !call.tool.reads()) {
            let pairing = pairings.get(write.tool.name);
            for id in ids(write.tool, pairing) {
                let value = write.args.get(id.name).filter(|it| it.is_string() || it.is_number());
                if value.is_some_and(|value| counted.insert((write.tool.name, id.name, value))) {
                    let paired = pairing.filter(|it| it.id == id.name).map(Pairing::sightings);
                    let seen = sightings_before(write, id, &paired.unwrap_or_default(), calls);
                    let cases = self.0.entry((write.tool.name, id.name)).or_default();
                    *cases.0.entry(seen).or_default() += 1;
                }
            }
        }
    }

    pub(super) fn cases(&self, write: &'t str, id: &'t str) -> Option<&Cases<'t>> {
        self.0.get(&(write, id))
    }

    /// Of several ids, the likeliest to be the record's is one that agents asked for, and then the
    /// last, as ids go from parent to child.
    pub(super) fn habit(&self, write: &Tool<'t>) -> Option<Habit<'t>> {
        let habits = write.required().filter_map(|id| {
            let cases = self.cases(write.name, id.name)?;
            let mut sightings = cases.widened(Vec::new());
            sightings.sort_by_key(|it| Reverse(cases.met_by(std::slice::from_ref(it))));
            let habit = Habit { id: id.name, sightings, has_enough_cases: cases.are_enough() };
            cases.nearly_all_met_by(&habit.sightings).then_some(habit)
        });
        habits.max_by_key(|it| {
            (it.has_enough_cases, !it.sightings.iter().any(Sighting::is_by_result))
        })
    }
}

impl<'t> Cases<'t> {
    pub(super) fn total(&self) -> usize {
        self.0.values().sum()
    }

    pub(super) fn are_enough(&self) -> bool {
        self.total() >= ENOUGH_CASES
    }

    /// How many came after any of `sightings`.
    pub(super) fn met_by(&self, sightings: &[Sighting<'t>]) -> usize {
        let met = self.0.iter().filter(|(seen, _)| sightings.iter().any(|it| seen.contains(it)));
        met.map(|(_, count)| count).sum()
    }

    fn nearly_all_met_by(&self, sightings: &[Sighting<'t>]) -> bool {
        100 * self.met_by(sightings) >= NEARLY_ALWAYS_PERCENT * self.total()
    }

    /// `sightings`, with those that it takes to explain nearly all cases, as far as any do. A
    /// result may only mention a record, so results come last.
    pub(super) fn widened(&self, mut sightings: Vec<Sighting<'t>>) -> Vec<Sighting<'t>> {
        if self.nearly_all_met_by(&sightings) {
            return sightings;
        }
        let seen: BTreeSet<_> =
            self.0.keys().flatten().filter(|it| !sightings.contains(it)).collect();
        let (by_result, by_call): (Vec<_>, Vec<_>) =
            seen.into_iter().cloned().partition(Sighting::is_by_result);
        let is_repeated = |it: &Sighting<'t>| self.met_by(std::slice::from_ref(it)) >= REPEATED;
        sightings.extend(by_call.into_iter().filter(is_repeated));
        for _ in 0..MAX_BY_RESULT {
            let gain = |next: &&Sighting<'t>| {
                let together = [sightings.as_slice(), std::slice::from_ref(*next)].concat();
                self.met_by(&together) - self.met_by(&sightings)
            };
            match by_result.iter().max_by_key(gain).filter(|next| gain(next) >= REPEATED) {
                Some(next) if !self.nearly_all_met_by(&sightings) => sightings.push(next.clone()),
                _ => break,
            }
        }
        sightings
    }
}

/// The arguments that may pick out the write's record. Where none is named like an id, it may be
/// any text, such as a `ticker`.
fn ids<'a, 't>(write: &'a Tool<'t>, pairing: Option<&Pairing<'t>>) -> Vec<&'a Argument<'t>> {
    let possible = || write.required().filter(|it| it.may_name_a_record());
    let is_paired = |name: &str| pairing.is_some_and(|pairing| pairing.id == name);
    let ids: Vec<_> = possible().filter(|it| is_id(it.name) || is_paired(it.name)).collect();
    if ids.is_empty() { possible().filter(|it| it.kind == Kind::Text).collect() } else { ids }
}

/// How the agent had seen the record that `id` names, of the ways that are `paired` and any others.
fn sightings_before<'t>(
    write: &Made<'_, 't>,
    id: &Argument<'t>,
    paired: &[Sighting<'t>],
    calls: &[Made<'_, 't>],
) -> BTreeSet<Sighting<'t>> {
    let mut seen = BTreeSet::new();
    let mut possible = BTreeMap::new();
    for earlier in calls.iter().filter(|call| call.pending_until < write.position) {
        let tool = earlier.tool;
        let possible = possible.entry(tool.name).or_insert_with(|| {
            let mut all = possible_sightings(tool, write.tool, id);
            all.extend(paired.iter().filter(|it| it.tool == tool.name).cloned());
            all
        });
        let is_met =
            |it: &mut Sighting<'t>| it.is_met_by(earlier.args, &earlier.result, write.args);
        seen.extend(possible.extract_if(.., is_met));
    }
    seen
}

/// Each way in which a call of `tool` could show the record that the write's `id` names.
fn possible_sightings<'t>(
    tool: &Tool<'t>,
    write: &Tool<'t>,
    id: &Argument<'t>,
) -> Vec<Sighting<'t>> {
    let by_argument = |own: &Argument<'t>| {
        let key = Key { earlier: own.name, write: id.name };
        if own.kind == Kind::List {
            return own.is_required.then_some(Match::List(key));
        }
        // A path is the same file only in the same repository.
        let others = tool.required().filter(|other| other.name != own.name);
        let scope = others.filter_map(|other| counterpart(other, tool, write));
        let keys = scope.filter(|other| other.write != id.name).chain([key]);
        let mut keys: Vec<_> = keys.collect();
        keys.sort_by_key(|key| write.position(key.write));
        (own.kind == id.kind && own.may_name_a_record()).then_some(Match::Arguments(keys))
    };
    let by_arguments = tool.arguments.iter().filter(|_| tool.reads()).filter_map(by_argument);
    let gives_ids = tool.reads() || tool.wording.action == Action::Create;
    let by_result = (gives_ids && is_id(id.name)).then_some(Match::Result(id.name));
    by_arguments.chain(by_result).map(|by| Sighting { tool: tool.name, by }).collect()
}
