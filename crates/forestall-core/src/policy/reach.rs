//! Which earlier calls a gate can read, and which of their fields, worked out from its rules.

use forestall_expr::{Arena, Fields, Guess, Subject, Survey, Template, Value};

use super::{CALLED, Check, Gate, Policy, RETURNED, Variable};
use crate::server::Server;

/// An earlier call of which only the tool is known, and the call that a gate is judging.
struct EarlierCall<'a> {
    tool: &'a str,
    /// `None` stands for any tool.
    judged_tool: Option<&'a str>,
}

impl<'a> Subject<'a> for EarlierCall<'a> {
    fn variable(&self, id: usize) -> Guess<'a> {
        match (Variable::ALL.get(id), self.judged_tool) {
            (Some((_, Variable::History)), _) => Guess::ListWith(Guess::Item.into()),
            (Some((_, Variable::Tool)), Some(tool)) => Guess::Known(Value::String(tool)),
            _ => Guess::Unknown,
        }
    }

    fn field(&self, name: &str) -> Option<Value<'a>> {
        (name == "tool").then_some(Value::String(self.tool))
    }

    fn read_by(&self, id: usize, arguments: &[Guess<'a>]) -> Option<Fields> {
        if id == RETURNED {
            let is_other = arguments.get(1).and_then(Guess::text).is_some_and(|it| it != self.tool);
            return (!is_other).then_some(Fields::Whole);
        }
        let (tool, patterns) = arguments.split_first().filter(|_| id == CALLED)?;
        if tool.text().is_some_and(|tool| tool != self.tool) {
            return None;
        }
        let mut read = Fields::NONE;
        for (side, pattern) in ["args", "result"].into_iter().zip(patterns) {
            let Guess::Map(keys) = pattern else {
                read.absorb(Fields::Whole.at(&[side]));
                continue;
            };
            read.absorb(Fields::NONE.at(&[side]));
            for key in keys {
                read.absorb(Fields::Whole.at(&[side, key]));
            }
        }
        Some(read)
    }
}

#[doc(hidden)]
impl Policy {
    /// What the gates of these names can read of an earlier call of `earlier`, as they judge a call
    /// of `tool`. `None` if they would decide the same without it.
    pub fn reach(&self, gates: &[String], tool: &str, earlier: &str) -> Option<Fields> {
        let named = self.gates.iter().filter(|gate| gates.contains(&gate.name));
        union(named.map(|gate| self.reach_of(gate, Some(tool), earlier)))
    }

    /// Likewise for all gates, whatever they judge.
    pub fn widest_reach(&self, earlier: &str) -> Option<Fields> {
        let readers = self.gates.iter().filter(|gate| gate.reads_history());
        union(readers.map(|gate| match gate.tools.only_names().filter(|_| !gate.is_finish) {
            Some(tools) => union(tools.iter().map(|tool| self.reach_of(gate, Some(tool), earlier))),
            None => self.reach_of(gate, None, earlier),
        }))
    }

    /// Whether the store keeps the results of a tool.
    pub fn keeps_results_of(&self, tool: &str, server: Option<&Server>) -> bool {
        let is_read = |name: &str| {
            let work_out = || self.widest_reach(name).is_some_and(|it| it.of("result").is_some());
            self.read_results.includes(name, work_out)
        };
        self.is_gated(tool)
            || self.settings.keep_results.matches(tool)
            || is_read(tool)
            // Behind another server, the same policy knows the tool by its full name.
            || server.is_some_and(|server| is_read(&server.qualify(tool)))
    }

    pub(crate) fn reach_of(
        &self,
        gate: &Gate,
        tool: Option<&str>,
        earlier: &str,
    ) -> Option<Fields> {
        if matches!(gate.check, Check::Closure(_)) {
            return Some(Fields::Whole);
        }
        let arena = Arena::new();
        let workspace = &mut self.settings.workspace(&arena);
        let subject = EarlierCall { tool: earlier, judged_tool: tool };
        let mut survey = Survey::new(&subject, workspace);
        for lock in &gate.locks {
            survey.add(lock);
        }
        if gate.when.as_ref().and_then(|when| survey.add(when)) == Some(false) {
            return survey.finish();
        }
        for rule in gate.rules() {
            if rule.when.as_ref().and_then(|when| survey.add(when)) == Some(false) {
                continue;
            }
            survey.add(&rule.require);
            for (placeholder, _) in rule.message.iter().flat_map(Template::placeholders) {
                survey.add(placeholder);
            }
        }
        survey.finish()
    }
}

fn union(parts: impl Iterator<Item = Option<Fields>>) -> Option<Fields> {
    parts.flatten().reduce(|mut all, part| {
        all.absorb(part);
        all
    })
}
