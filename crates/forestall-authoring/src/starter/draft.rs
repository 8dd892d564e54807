//! What is known of a server's tools, from their definitions and from recordings.

use std::collections::{BTreeMap, HashSet};

use forestall_core::json::parse_result;
use forestall_core::tool_definitions::{ToolDefinition, ToolDefinitions};
use forestall_traces::RecordedCall;
use serde_json::Value as Json;

use super::StarterError;
use super::evidence::{Evidence, Made};
use super::pairing::Pairing;
use super::tool::{Tool, ToolFault};

/// The tools that a first policy will be drafted for.
#[derive(Debug)]
pub struct Draft<'t> {
    pub(super) reads: Vec<Tool<'t>>,
    pub(super) writes: Vec<Tool<'t>>,
    pub(super) left_out: Vec<(&'t ToolDefinition, ToolFault)>,
    /// By the name of the write.
    pub(super) pairings: BTreeMap<&'t str, Pairing<'t>>,
    pub(super) evidence: Evidence<'t>,
}

impl<'t> Draft<'t> {
    pub fn new(definitions: &'t ToolDefinitions) -> Result<Self, StarterError> {
        let mut reads = Vec::new();
        let mut writes = Vec::new();
        let mut left_out = Vec::new();
        let mut seen = HashSet::new();
        for definition in definitions.0.iter().filter(|tool| seen.insert(&tool.name)) {
            match Tool::new(definition, &definitions.0) {
                Ok(tool) if tool.reads() => reads.push(tool),
                Ok(tool) => writes.push(tool),
                Err(fault) => left_out.push((definition, fault)),
            }
        }
        let pair = |write: &Tool<'t>| Some((write.name, Pairing::find(write, &reads, &writes)?));
        let pairings = writes.iter().filter_map(pair).collect();
        let draft = Self { reads, writes, left_out, pairings, evidence: Evidence::default() };
        draft.check_usable().map(|()| draft)
    }

    /// A draft is of no use if it would leave out all the tools, or all that write.
    fn check_usable(&self) -> Result<(), StarterError> {
        let has_tools = self.tools().next().is_some();
        let is_needed = |tool: &ToolDefinition| {
            !has_tools || self.writes.is_empty() && tool.read_only == Some(false)
        };
        match self.left_out.iter().find(|(tool, _)| is_needed(tool)) {
            Some((tool, fault)) => {
                Err(StarterError::NothingToGate { tool: tool.name.clone(), fault: *fault })
            }
            None if has_tools => Ok(()),
            None => Err(StarterError::NoTools),
        }
    }

    /// Learns from the agent's calls in one conversation, each with its position there, less those
    /// that failed. Gives the number of them that are calls of these tools.
    pub fn observe<'c>(&mut self, calls: impl Iterator<Item = (usize, &'c RecordedCall)>) -> usize {
        let made = calls.filter_map(|(position, call)| {
            let tools = self.reads.iter().chain(&self.writes);
            let named = tools.filter(|tool| is_recorded_as(tool.name, &call.tool));
            Some(Made {
                tool: named.max_by_key(|tool| tool.name.len())?,
                args: &call.args,
                result: call.result.as_ref().map_or(Json::Null, |it| parse_result(&it.text)),
                position,
                pending_until: position + call.overlaps,
            })
        });
        let made: Vec<_> = made.collect();
        self.evidence.observe(&made, &self.pairings);
        made.len()
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = &Tool<'t>> {
        self.reads.iter().chain(&self.writes)
    }

    pub(super) fn tool(&self, name: &str) -> Option<&Tool<'t>> {
        self.tools().find(|tool| tool.name == name)
    }

    /// Whether the schema gate can cover every name, known or not.
    pub(super) fn all_schemas_are_usable(&self) -> bool {
        self.left_out.iter().all(|(_, fault)| *fault != ToolFault::NoObjectFits)
    }
}

/// Coding agents put the server's name first, as in `mcp__shop__refund`, `mcp_shop_refund` and
/// `shop-refund`.
fn is_recorded_as(tool: &str, recorded: &str) -> bool {
    recorded.strip_suffix(tool).is_some_and(|server| {
        server.is_empty()
            || server.ends_with('-')
            || server.starts_with("mcp_") && server.ends_with('_')
    })
}
