//! The calls that a session has let through.

mod called;
mod returned;
mod value;

use std::collections::HashMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::called::Index;
pub(crate) use self::value::{NOT_KEPT, WantedResults};
use crate::call::Call;
use crate::json::size_in_memory;

/// An earlier call that was let through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastCall {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Json,
    /// What it returned, or its error. `null` while it is pending.
    pub result: Json,
    /// When it was made.
    pub at: Timestamp,
    /// Whether it has succeeded.
    pub ok: bool,
    /// Whether it is still in flight.
    pub pending: bool,
}

/// Why a call that has ended has no result in a copy of a stored history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// No rule has asked for it yet.
    NotRead,
    /// No rule could read it when the call was made.
    NotKept,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(crate) calls: Vec<PastCall>,
    /// By entry.
    absent: HashMap<usize, Absence>,
    /// Built when `called` is first used.
    index: OnceLock<Index>,
    /// About how much memory the calls take.
    pub(crate) bytes: usize,
}

impl History {
    pub(crate) fn begin(&mut self, Call { tool, args, at, .. }: Call) -> usize {
        self.bytes += size_of::<PastCall>() + tool.len() + size_in_memory(&args);
        self.calls.push(PastCall { tool, args, result: Json::Null, at, ok: false, pending: true });
        self.calls.len() - 1
    }

    /// Only the first ending counts.
    pub(crate) fn finish(&mut self, entry: usize, ok: bool, result: Result<Json, Absence>) {
        let Some(call) = self.calls.get_mut(entry).filter(|call| call.pending) else { return };
        call.ok = ok;
        call.pending = false;
        if let Some(index) = self.index.get_mut() {
            index.add_call(entry, call);
        }
        self.set_result(entry, result);
    }

    pub(crate) fn set_result(&mut self, entry: usize, result: Result<Json, Absence>) {
        let Some(call) = self.calls.get_mut(entry) else { return };
        match result {
            Ok(result) => {
                self.absent.remove(&entry);
                self.bytes += size_in_memory(&result);
                call.result = result;
                if let Some(index) = self.index.get_mut() {
                    index.add_result(entry, call);
                }
            }
            Err(absence) => drop(self.absent.insert(entry, absence)),
        }
    }

    pub(crate) fn absence(&self, entry: usize) -> Option<Absence> {
        self.absent.get(&entry).copied()
    }
}
