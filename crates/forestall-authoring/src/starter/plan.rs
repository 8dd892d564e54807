//! Which tools read and which write, and which read belongs before which write.

use std::collections::HashSet;

use forestall_core::tool_definitions::{ToolDefinition, ToolDefinitions};

use super::quoting::{identifier, is_plain_name};
use super::wording::{self, Action, is_id, nouns};

pub(super) struct Plan<'t> {
    pub(super) reads: Vec<Read<'t>>,
    pub(super) writes: Vec<&'t ToolDefinition>,
    pub(super) gates: Vec<ReadFirst<'t>>,
    /// Tools whose name cannot stand in a gate's `tools`, or whose schema is invalid.
    pub(super) left_out: Vec<&'t ToolDefinition>,
    /// Whether the schema gate can cover every name, known or not.
    pub(super) all_schemas_are_valid: bool,
}

/// A read tool, and the name of the lookup that it answers.
#[derive(Clone)]
pub(super) struct Read<'t> {
    pub(super) tool: &'t ToolDefinition,
    pub(super) lookup: String,
}

/// A gate that asks for a record to be read before it is written.
pub(super) struct ReadFirst<'t> {
    pub(super) name: String,
    pub(super) write: &'t ToolDefinition,
    /// The read that the agent is told to make.
    pub(super) read: Read<'t>,
    /// Reads that do as well.
    pub(super) alternatives: Vec<&'t str>,
    /// The write may create its record, which cannot be read before it exists.
    pub(super) may_create: bool,
}

impl<'t> Plan<'t> {
    pub(super) fn new(tools: &'t ToolDefinitions) -> Self {
        let has_valid_schema =
            |tool: &ToolDefinition| jsonschema::validator_for(&tool.input).is_ok();
        let mut seen = HashSet::new();
        let (usable, left_out): (Vec<_>, Vec<_>) = (tools.0.iter())
            .filter(|tool| seen.insert(&tool.name))
            .partition(|tool| is_plain_name(&tool.name) && has_valid_schema(tool));
        let (reads, writes): (Vec<_>, Vec<_>) = usable.into_iter().partition(|tool| {
            tool.read_only.unwrap_or_else(|| wording::action(&tool.name) == Action::Read)
        });
        let mut taken = HashSet::new();
        let reads: Vec<_> = (reads.into_iter())
            .map(|tool| Read { tool, lookup: identifier(&lookup_name(&tool.name), &mut taken) })
            .collect();
        let gates = writes.iter().filter_map(|write| ReadFirst::find(write, &reads, &mut taken));
        Self {
            gates: gates.collect(),
            all_schemas_are_valid: tools.0.iter().all(has_valid_schema),
            reads,
            writes,
            left_out,
        }
    }

    pub(super) fn uses(&self, read: &Read<'_>) -> bool {
        self.gates.iter().any(|gate| gate.may_create && gate.read.lookup == read.lookup)
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = &'t ToolDefinition> {
        self.reads.iter().map(|read| read.tool).chain(self.writes.iter().copied())
    }
}

/// Built-in names, such as `size` and `history`, are single words.
fn lookup_name(tool: &str) -> String {
    let words = wording::words(tool);
    if words.len() > 1 { words.join("_") } else { format!("{}_result", words.concat()) }
}

impl<'t> ReadFirst<'t> {
    fn find(
        write: &'t ToolDefinition,
        reads: &[Read<'t>],
        taken: &mut HashSet<String>,
    ) -> Option<Self> {
        let fits = || reads.iter().filter_map(|read| Some((fit(read.tool, write)?, read)));
        let best = fits().map(|(fit, _)| fit).max()?;
        let mut equals: Vec<_> =
            fits().filter(|(fit, _)| *fit == best).map(|(_, read)| read).collect();
        let is_equal =
            |read: &&Read<'_>, other: &Read<'_>| read.tool.required().eq(other.tool.required());
        equals.sort_by_key(|read| is_deprecated(read.tool));
        let (&read, others) = equals.split_first()?;
        // `book_flight(user_id)` creates a record, but not the one that `get_user` reads.
        let writes_what_is_read = shared(&nouns(&write.name), &nouns(&read.tool.name)) > 0;
        let may_create = match wording::action(&write.name) {
            Action::Create if writes_what_is_read => return None,
            Action::CreateOrReplace => true,
            _ => false,
        };
        let alternatives = others.iter().filter(|other| is_equal(other, read));
        Some(Self {
            name: identifier(&format!("read_before_{}", write.name), taken),
            write,
            read: read.clone(),
            alternatives: alternatives.map(|other| other.tool.name.as_str()).collect(),
            may_create,
        })
    }

    /// The arguments that the read and the write share.
    pub(super) fn ids(&self) -> impl Iterator<Item = &'t str> {
        self.read.tool.required()
    }
}

/// How well a read shows the record that a write changes. Greater is better, field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// How many nouns the read's name shares with the write's.
    by_name: usize,
    /// How many it shares with its own ids.
    by_id: usize,
    shows_content: bool,
}

/// `None` if `read` cannot show that record at all.
fn fit(read: &ToolDefinition, write: &ToolDefinition) -> Option<Fit> {
    let kind = |tool: &ToolDefinition, name: &str| {
        let is_required = tool.required().any(|required| required == name);
        let (_, schema) = tool.arguments().find(|(own, _)| is_required && *own == name)?;
        Some(schema.get("type").cloned())
    };
    let is_shared = |name| kind(read, name).is_some_and(|own| Some(own) == kind(write, name));
    if !read.required().all(is_shared) || !read.required().any(is_id) {
        return None;
    }
    // A bare `id` or `path` may be of anything, so the names must agree on a kind of record.
    let subject = nouns(&read.name);
    let of_ids: Vec<_> = read.required().filter(|name| is_id(name)).flat_map(nouns).collect();
    let by_name = shared(&subject, &nouns(&write.name));
    let by_id = shared(&subject, &of_ids);
    let shows_content = wording::words(&read.name).iter().any(|word| word == "read");
    (by_name + by_id > 0).then_some(Fit { by_name, by_id, shows_content })
}

fn shared(words: &[String], others: &[String]) -> usize {
    words.iter().filter(|word| others.contains(word)).count()
}

fn is_deprecated(tool: &ToolDefinition) -> bool {
    tool.description.as_ref().is_some_and(|text| text.to_lowercase().contains("deprecated"))
}
