//! Which read shows the record that a write changes, as far as names and schemas tell.

use std::cmp::Reverse;

use super::sighting::{Key, Match, Sighting};
use super::tool::{Argument, Kind, Tool};
use super::wording::{
    Action, Shows, argument_nouns, is_bare_id, is_id, is_issued_id, singular, words,
};

/// A write, and the reads that belong before it.
#[derive(Debug)]
pub(super) struct Pairing<'t> {
    /// The read that the agent is told to make.
    pub(super) read: &'t str,
    pub(super) keys: Vec<Key<'t>>,
    /// Among the keys, the write's argument that picks out the record.
    pub(super) id: &'t str,
    /// Calls that do as well as the read.
    pub(super) alternatives: Vec<Sighting<'t>>,
    /// The write may create its record, which cannot be read before it exists.
    pub(super) may_create: bool,
    pub(super) doubt: Option<Doubt>,
}

/// Why a pairing may be wrong, from the least reason to the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    MayCreate,
    OtherRecord,
    ReadsMany,
    ReadsOther,
    RarelyRead,
    FewCases,
}

impl<'t> Pairing<'t> {
    pub(super) fn find(write: &Tool<'t>, reads: &[Tool<'t>], writes: &[Tool<'t>]) -> Option<Self> {
        // Some servers mark every tool as a write.
        if write.wording.reads() {
            return None;
        }
        let fits: Vec<_> = reads.iter().filter_map(|read| Fit::new(read, write)).collect();
        let best = fits.iter().min_by_key(|fit| fit.rank())?;
        let (may_create, doubt) = match best.creation() {
            Creation::Always => return None,
            Creation::Never => (false, best.doubt()),
            Creation::WhereMissing => (true, best.doubt()),
            Creation::Unclear => (false, best.doubt().or(Some(Doubt::MayCreate))),
        };
        if doubt.is_some() && write.wording.action == Action::Create {
            return None;
        }
        let other_read = |read: &Tool<'t>| {
            let fit = fits.iter().find(|fit| fit.read.name == read.name);
            let by_same_id = fit.filter(|fit| fit.does_as_well_as(best)).map(Fit::sighting);
            by_same_id.or_else(|| best.batch(read)).or_else(|| best.search(read))
        };
        let other_reads = reads.iter().filter(|read| read.name != best.read.name);
        // It may take a title in place of the id.
        let by_other_key = best.search(best.read);
        let creators = writes.iter().filter_map(|creator| best.creator(creator));
        Some(Self {
            read: best.read.name,
            keys: best.keys.clone(),
            id: best.id.write,
            alternatives: other_reads
                .filter_map(other_read)
                .chain(by_other_key)
                .chain(creators)
                .collect(),
            may_create,
            doubt,
        })
    }

    /// The read, and then its alternatives.
    pub(super) fn sightings(&self) -> Vec<Sighting<'t>> {
        let read = Sighting { tool: self.read, by: Match::Arguments(self.keys.clone()) };
        [read].into_iter().chain(self.alternatives.iter().cloned()).collect()
    }
}

/// Whether a write creates the record that a read shows.
enum Creation {
    Never,
    Always,
    /// A lookup can tell whether it is missing.
    WhereMissing,
    Unclear,
}

/// A read that can be called with a write's values, and whose name is about something related.
struct Fit<'a, 't> {
    read: &'a Tool<'t>,
    write: &'a Tool<'t>,
    keys: Vec<Key<'t>>,
    /// The key that is likeliest to pick out the read's record.
    id: Key<'t>,
}

impl<'a, 't> Fit<'a, 't> {
    fn new(read: &'a Tool<'t>, write: &'a Tool<'t>) -> Option<Self> {
        if !read.wording.prefix.iter().all(|word| write.wording.mentions(word)) {
            return None;
        }
        let key = |own: &Argument<'t>| counterpart(own, read, write);
        let mut keys = Vec::new();
        for own in read.required() {
            match key(own) {
                Some(key) => keys.push(key),
                // The agent may choose any.
                None if own.is_choice() => {}
                None => return None,
            }
        }
        let picks_out = |key: &Key<'t>| picks_out_record(key.earlier, read);
        if !keys.iter().any(picks_out) {
            // A `path` may be optional, with the root as its default.
            let optional = read.arguments.iter().filter(|own| !own.is_required && is_id(own.name));
            keys.extend(optional.filter_map(key).find(picks_out));
        }
        keys.sort_by_key(|key| write.position(key.write));
        let may_name_a_record = |key: &Key<'t>| {
            write.required().any(|it| it.name == key.write && it.may_name_a_record())
        };
        let ids = || keys.iter().rev().copied().filter(may_name_a_record);
        let id = ids().find(picks_out).or_else(|| ids().find(|key| is_id(key.earlier)))?;
        let fit = Self { read, write, keys, id };
        let is_related = fit.shared_nouns() > 0 || fit.unknown_nouns() == 0;
        (is_related && !fit.subject().is_empty()).then_some(fit)
    }

    /// The kind of record that the read shows.
    fn subject(&self) -> &[String] {
        &self.read.wording.nouns
    }

    /// Whether the write's name, or an argument that it shares with the read, has this noun.
    fn is_known(&self, noun: &String) -> bool {
        self.write.wording.mentions(noun)
            || self.keys.iter().any(|key| argument_nouns(key.write).contains(noun))
    }

    fn shared_nouns(&self) -> usize {
        self.subject().iter().filter(|noun| self.write.wording.mentions(noun)).count()
    }

    fn unknown_nouns(&self) -> usize {
        self.subject().iter().filter(|noun| !self.is_known(noun)).count()
    }

    /// Less is better.
    fn rank(&self) -> impl Ord + use<> {
        let doubt = self.doubt();
        let quality = (self.read.is_deprecated(), self.read.wording.shows);
        (doubt.is_some(), Reverse(self.shared_nouns()), doubt, self.unknown_nouns(), quality)
    }

    fn doubt(&self) -> Option<Doubt> {
        if self.unknown_nouns() > 0 || !picks_out_record(self.id.earlier, self.read) {
            Some(Doubt::ReadsOther)
        } else if self.read.wording.is_about_many {
            Some(Doubt::ReadsMany)
        } else {
            (!self.is_the_writes_record()).then_some(Doubt::OtherRecord)
        }
    }

    fn is_the_writes_record(&self) -> bool {
        let is_compared = |name| self.keys.iter().any(|key| key.write == name);
        let ids = self.write.required().filter(|it| it.may_name_a_record() && is_id(it.name));
        let mut other_ids = ids.map(|it| it.name).filter(|name| !is_compared(*name));
        if is_bare_id(self.id.write) {
            // The `id` of `delete_user_session` is no user's, and beside a `user_id`, a `name` may
            // be the new one.
            is_about(self.write, self.read) && !other_ids.any(|id| picks_out_record(id, self.read))
        } else if self.subject().iter().all(|noun| self.write.wording.mentions(noun)) {
            !other_ids.any(|id| is_issued_id(id) && argument_nouns(id) == self.subject())
        } else {
            // `refund(order_id)` is about the order, but `suspend(customer_id, line_id)` need not
            // be about the customer.
            is_issued_id(self.id.write) && other_ids.next().is_none()
        }
    }

    fn creation(&self) -> Creation {
        let name = &self.write.wording;
        let is_same_kind = is_about(self.write, self.read);
        let is_subkind = name.nouns.ends_with(self.subject());
        let is_key = |own| self.keys.iter().any(|key| key.earlier == own);
        let can_look_up = self.read.definition.required().all(is_key);
        match name.action {
            Action::Create if self.subject().iter().any(|noun| name.mentions(noun)) => {
                Creation::Always
            }
            Action::CreateOrReplace if is_same_kind && can_look_up => Creation::WhereMissing,
            Action::CreateOrReplace if is_same_kind || is_subkind => Creation::Unclear,
            Action::Create | Action::Unknown if !is_issued_id(self.id.write) => Creation::Unclear,
            _ => Creation::Never,
        }
    }

    /// Whether it shows the same record as `best`, or a part that the write is about.
    fn does_as_well_as(&self, best: &Self) -> bool {
        let shows_less =
            self.read.wording.shows == Shows::Metadata && best.read.wording.shows == Shows::Content;
        let is_subkind = self.subject().ends_with(best.subject());
        self.id.write == best.id.write
            && picks_out_record(self.id.earlier, self.read)
            && (self.unknown_nouns() == 0 || is_subkind)
            && !shows_less
    }

    fn sighting(&self) -> Sighting<'t> {
        Sighting { tool: self.read.name, by: Match::Arguments(self.keys.clone()) }
    }

    /// `other`, if it reads a list of such records, as `read_files(paths)` does.
    fn batch(&self, other: &Tool<'t>) -> Option<Sighting<'t>> {
        let is_list_of_ids = |own: &&Argument<'t>| {
            own.kind == Kind::List && words(&singular(own.name)) == words(self.id.earlier)
        };
        let list = other.required().find(is_list_of_ids).filter(|_| is_about(other, self.read))?;
        let key = Key { earlier: list.name, write: self.id.write };
        Some(Sighting { tool: other.name, by: Match::List(key) })
    }

    /// `other`, if it finds such records without their id, as `list_orders` does.
    fn search(&self, other: &Tool<'t>) -> Option<Sighting<'t>> {
        let name = &other.wording;
        let takes_id = other.required().any(|own| picks_out_record(own.name, other));
        let finds_anything = name.action == Action::List && self.has_words(other, &[]);
        let is_of_children =
            self.has_words(other, &[self.subject(), &["children".to_owned()]].concat());
        let finds = is_about(other, self.read) && !takes_id || finds_anything || is_of_children;
        self.by_result(other).filter(|_| finds)
    }

    /// An id that the system gives out is known only to whoever has been shown its record.
    fn by_result(&self, other: &Tool<'t>) -> Option<Sighting<'t>> {
        let id = self.id.write;
        let is_key = !is_bare_id(id) && words(id).last().is_some_and(|word| word == "key");
        (is_issued_id(id) || is_key).then_some(Sighting { tool: other.name, by: Match::Result(id) })
    }

    /// Whether a name has only the read's prefix and these nouns, besides a verb or HTTP's `post`.
    fn has_words(&self, other: &Tool<'t>, nouns: &[String]) -> bool {
        let own = other.wording.prefix.iter().chain(&other.wording.nouns);
        own.filter(|word| *word != "post").eq(self.read.wording.prefix.iter().chain(nouns))
    }

    /// `other`, if it makes such a record. An agent knows what it has just made.
    fn creator(&self, other: &Tool<'t>) -> Option<Sighting<'t>> {
        let creates = matches!(other.wording.action, Action::Create | Action::CreateOrReplace);
        let posts =
            other.wording.mentions(&"post".to_owned()) && self.has_words(other, self.subject());
        if !(creates && is_about(other, self.read) || posts) {
            return None;
        }
        let takes = |key: &Key<'t>| other.required().any(|own| own.name == key.earlier);
        if self.keys.iter().all(takes) {
            return Some(Sighting { tool: other.name, by: Match::Arguments(self.keys.clone()) });
        }
        self.by_result(other)
    }
}

/// Whether the two names are about the very same kind of record.
fn is_about(tool: &Tool<'_>, read: &Tool<'_>) -> bool {
    tool.wording.prefix == read.wording.prefix && tool.wording.nouns == read.wording.nouns
}

/// Whether the argument says which record `read` shows, and not merely where to look for it.
fn picks_out_record(argument: &str, read: &Tool<'_>) -> bool {
    let is_named_for_record = |name: &str| {
        let nouns = argument_nouns(name);
        !nouns.is_empty() && nouns.iter().all(|noun| read.wording.nouns.contains(noun))
    };
    // In `read_range(path, range)`, the `path` is not that of the range.
    let has_better = || read.arguments.iter().any(|own| is_named_for_record(own.name));
    is_named_for_record(argument) || is_bare_id(argument) && !has_better()
}

/// The required argument of `write` that means what `own` does in `read`.
pub(super) fn counterpart<'t>(
    own: &Argument<'t>,
    read: &Tool<'t>,
    write: &Tool<'t>,
) -> Option<Key<'t>> {
    // The `id` of `get_order` is an `order_id`.
    let in_full = |argument: &Argument<'t>, tool: &Tool<'t>| {
        let nouns = if is_bare_id(argument.name) { tool.wording.nouns.as_slice() } else { &[] };
        [nouns, &words(argument.name)].concat()
    };
    let alike = || write.required().filter(|other| other.is_like(own));
    let other = alike()
        .find(|other| words(other.name) == in_full(own, read))
        .or_else(|| alike().find(|other| words(other.name) == words(own.name)))
        .or_else(|| alike().find(|other| in_full(other, write) == words(own.name)))?;
    Some(Key { earlier: own.name, write: other.name })
}
