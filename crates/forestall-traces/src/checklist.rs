//! Ticking off a task's expected actions, each by one call.

use serde_json::Value as Json;

use crate::conversation::Action;

/// A call may fit several actions. It gives way to a later call that fits only one of them, so the
/// number that are ticked does not depend on the calls' order.
#[derive(Clone, Debug)]
pub struct Checklist<'a> {
    actions: &'a [Action],
    /// For each action, the tool and the arguments of the call that ticked it.
    ticked_by: Vec<Option<(&'a str, &'a Json)>>,
}

impl<'a> Checklist<'a> {
    /// A list with nothing ticked.
    pub fn new(actions: &'a [Action]) -> Self {
        Self { actions, ticked_by: vec![None; actions.len()] }
    }

    /// The position of the action that the call ticks. `None` if no action is left for it.
    pub fn tick(&mut self, tool: &'a str, args: &'a Json) -> Option<usize> {
        self.place((tool, args), &mut vec![false; self.actions.len()])
    }

    /// The actions that no call has ticked, with their positions.
    pub fn left(&self) -> impl Iterator<Item = (usize, &'a Action)> {
        let all = self.actions.iter().zip(&self.ticked_by).enumerate();
        all.filter(|(_, (_, call))| call.is_none()).map(|(at, (action, _))| (at, action))
    }

    /// Kuhn's search for an augmenting path.
    fn place(&mut self, call: (&'a str, &'a Json), tried: &mut [bool]) -> Option<usize> {
        let fits = |(_, action): &(usize, &Action)| action.is_met_by(call.0, call.1);
        let free = self.left().find(fits).map(|(at, _)| at);
        let at = free.or_else(|| {
            self.actions.iter().enumerate().filter(fits).find_map(|(at, _)| {
                let holder = (*self.ticked_by.get(at)?)?;
                let is_new = !std::mem::replace(tried.get_mut(at)?, true);
                (is_new && self.place(holder, tried).is_some()).then_some(at)
            })
        })?;
        *self.ticked_by.get_mut(at)? = Some(call);
        Some(at)
    }
}
