//! Which tools have results that a rule can read. Working that out walks every rule, and each
//! ungated call asks, so the answers are remembered.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::mutex::locked;

/// The agent chooses the names, so what is kept of them is bounded.
const MAX_TOOLS: usize = 1024;
const MAX_NAME_BYTES: usize = 256;

/// Clones share their answers. A policy whose gates change takes a new one.
#[derive(Clone, Debug, Default)]
pub(super) struct ReadResults(Arc<Mutex<HashMap<String, bool>>>);

impl ReadResults {
    pub(super) fn includes(&self, tool: &str, work_out: impl FnOnce() -> bool) -> bool {
        if let Some(&is_read) = locked(&self.0).get(tool) {
            return is_read;
        }
        let is_read = work_out();
        let mut known = locked(&self.0);
        if known.len() < MAX_TOOLS && tool.len() <= MAX_NAME_BYTES {
            known.insert(tool.to_owned(), is_read);
        }
        is_read
    }
}
