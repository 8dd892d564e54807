//! The gates and lookups of a draft, from what names suggest and what recordings show.

use std::collections::HashSet;

use super::Draft;
use super::evidence::Habit;
use super::pairing::{Doubt, Pairing};
use super::quoting::identifier;
use super::sighting::{Key, Sighting};
use super::tool::Tool;
use super::wording;

pub(super) struct Plan<'a, 't> {
    pub(super) draft: &'a Draft<'t>,
    /// Those in doubt come last.
    pub(super) gates: Vec<ReadFirst<'a, 't>>,
    pub(super) lookups: Vec<Lookup<'a, 't>>,
}

/// A gate that asks for a record to be read before it is written.
pub(super) struct ReadFirst<'a, 't> {
    pub(super) name: String,
    pub(super) write: &'a Tool<'t>,
    /// What the agent is told to do.
    pub(super) sighting: Sighting<'t>,
    /// What does as well.
    pub(super) alternatives: Vec<Sighting<'t>>,
    /// Set where the write may create its record, which cannot be read before it exists.
    pub(super) existence: Option<Existence<'a, 't>>,
    /// A gate in doubt is commented out.
    pub(super) doubt: Option<Doubt>,
    pub(super) support: Option<Support>,
}

/// How a gate asks whether its record exists.
pub(super) struct Existence<'a, 't> {
    pub(super) lookup: Lookup<'a, 't>,
    pub(super) keys: &'a [Key<'t>],
}

/// What recordings say of a gate.
#[derive(Clone, Copy)]
pub(super) struct Support {
    pub(super) written: usize,
    /// How many of the written records the gate would have let through.
    pub(super) seen: usize,
}

#[derive(Clone)]
pub(super) struct Lookup<'a, 't> {
    pub(super) name: String,
    pub(super) tool: &'a Tool<'t>,
    pub(super) arguments: Vec<&'t str>,
}

impl<'a, 't> Plan<'a, 't> {
    pub(super) fn new(draft: &'a Draft<'t>) -> Self {
        let mut plan = Self { draft, gates: Vec::new(), lookups: Vec::new() };
        let mut taken = HashSet::new();
        for write in &draft.writes {
            plan.add_gate(write, &mut taken);
        }
        plan.gates.sort_by_key(|gate| gate.doubt.is_some());
        for read in &draft.reads {
            if plan.lookups.iter().all(|lookup| lookup.tool.name != read.name) {
                plan.lookup(read, read.definition.required().collect(), &mut taken);
            }
        }
        plan
    }

    fn add_gate(&mut self, write: &'a Tool<'t>, taken: &mut HashSet<String>) {
        let draft = self.draft;
        let pairing = draft.pairings.get(write.name);
        let Some(Choice { id, sightings, doubt }) = Choice::new(write, pairing, draft) else {
            return;
        };
        let cases = draft.evidence.cases(write.name, id);
        let support = cases.map(|it| Support { written: it.total(), seen: it.met_by(&sightings) });
        let is_kept = |pairing: &&Pairing<'t>| sightings.iter().any(|it| it.tool == pairing.read);
        let existence = pairing.filter(|it| it.may_create).filter(is_kept).and_then(|pairing| {
            let arguments = pairing.keys.iter().map(|key| key.earlier).collect();
            let lookup = self.lookup(draft.tool(pairing.read)?, arguments, taken);
            Some(Existence { lookup, keys: &pairing.keys })
        });
        let Some((sighting, alternatives)) = sightings.split_first() else { return };
        self.gates.push(ReadFirst {
            name: identifier(&format!("read_before_{}", write.name), taken),
            write,
            sighting: sighting.clone(),
            alternatives: alternatives.to_vec(),
            existence,
            doubt,
            support,
        });
    }

    /// The lookup that calls `tool` with `arguments`, which is added if there is none yet.
    fn lookup(
        &mut self,
        tool: &'a Tool<'t>,
        arguments: Vec<&'t str>,
        taken: &mut HashSet<String>,
    ) -> Lookup<'a, 't> {
        let is_same = |it: &&Lookup<'a, 't>| it.tool.name == tool.name && it.arguments == arguments;
        if let Some(known) = self.lookups.iter().find(is_same) {
            return known.clone();
        }
        let name = identifier(&lookup_name(tool.name), taken);
        self.lookups.push_mut(Lookup { name, tool, arguments }).clone()
    }

    /// Whether a gate that is not commented out uses the lookup.
    pub(super) fn uses(&self, lookup: &Lookup<'_, '_>) -> bool {
        let sure = self.gates.iter().filter(|gate| gate.doubt.is_none());
        sure.filter_map(|gate| gate.existence.as_ref()).any(|it| it.lookup.name == lookup.name)
    }
}

/// Built-in names, such as `size` and `history`, are single words.
fn lookup_name(tool: &str) -> String {
    let words = wording::words(tool);
    if words.len() > 1 { words.join("_") } else { format!("{}_result", words.concat()) }
}

/// What a gate asks for before a write, for the record that `id` names.
struct Choice<'t> {
    id: &'t str,
    sightings: Vec<Sighting<'t>>,
    doubt: Option<Doubt>,
}

impl<'t> Choice<'t> {
    fn new(write: &Tool<'t>, pairing: Option<&Pairing<'t>>, draft: &Draft<'t>) -> Option<Self> {
        if let Some(sure) = pairing.filter(|pairing| pairing.doubt.is_none()) {
            return Some(Self::checked(write, sure, draft));
        }
        match draft.evidence.habit(write) {
            Some(Habit { id, sightings, has_enough_cases }) => {
                Some(Self { id, sightings, doubt: (!has_enough_cases).then_some(Doubt::FewCases) })
            }
            None => pairing.map(Self::by_names),
        }
    }

    fn by_names(pairing: &Pairing<'t>) -> Self {
        Self { id: pairing.id, sightings: pairing.sightings(), doubt: pairing.doubt }
    }

    /// A sure pairing, with the other reads that agents use in its place. Writes that follow no
    /// read are what the gate is for, so they count against it only if they are the rule.
    fn checked(write: &Tool<'t>, pairing: &Pairing<'t>, draft: &Draft<'t>) -> Self {
        let cases = draft.evidence.cases(write.name, pairing.id);
        let Some(cases) = cases.filter(|cases| cases.are_enough()) else {
            return Self::by_names(pairing);
        };
        let sightings = cases.widened(pairing.sightings());
        // A recording does not tell which of the unread records were new.
        let is_rare = !pairing.may_create && 2 * cases.met_by(&sightings) < cases.total();
        Self { id: pairing.id, sightings, doubt: is_rare.then_some(Doubt::RarelyRead) }
    }
}
