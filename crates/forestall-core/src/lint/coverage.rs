//! What no gate covers or uses: tools that write, lookups and totals.

use std::collections::BTreeSet;

use super::Linter;
use crate::document::Place;
use crate::policy::{Check, ToolPatterns};

impl Linter<'_> {
    /// Tools write if `writes` says so or, without it, if their server does.
    pub(super) fn check_coverage(&mut self) {
        let policy = self.policy;
        let root = self.policy.document.root();
        let writes = &policy.settings.writes;
        let defined = policy.tools.iter().flat_map(|tools| &tools.0);
        let writing = defined.filter(|tool| {
            if writes.is_empty() {
                tool.read_only == Some(false)
            } else {
                writes.matches(&tool.name)
            }
        });
        let named = writes.names.iter().filter(|_| policy.tools.is_none());
        for tool in writing.map(|tool| &tool.name).chain(named) {
            let names_it = |at: &Place<'_>| {
                ToolPatterns::new(&[at.json.as_str().unwrap_or_default().to_owned()])
                    .is_ok_and(|one| one.matches(tool))
            };
            if policy.gates_on(tool).next().is_none() {
                let place =
                    root.field("writes").items().find(names_it).unwrap_or(root.field("tools"));
                let finding = place.error(format!("`{tool}` writes, but no gate covers it"));
                self.report(
                    "ungated-write",
                    finding.with_help("add it to the `tools` of a gate that is not off".to_owned()),
                );
            } else if policy.gates_on(tool).all(|gate| matches!(gate.check, Check::Schema(_))) {
                self.notes.push(format!("`{tool}` writes, and only its schema is checked"));
            }
        }
    }

    pub(super) fn check_unused(&mut self) {
        let of_gates = self.policy.gates.iter().map(|gate| &gate.uses);
        let of_totals = self.policy.totals.iter().map(|total| &total.uses);
        let used: BTreeSet<_> = of_gates.chain(of_totals).flat_map(|uses| &uses.names).collect();
        for total in self.policy.totals.iter().filter(|total| !used.contains(&total.name)) {
            let place = self.policy.document.root().field("totals").field(&total.name);
            let finding = place.key_error(format!("no gate uses the total `{}`", total.name));
            self.report("unused-total", finding);
        }
        for lookup in self.policy.lookups.iter().filter(|lookup| !used.contains(&lookup.name)) {
            let place = self.policy.document.root().field("lookups").field(&lookup.name);
            self.report(
                "unused-lookup",
                place.key_error(format!("no gate uses the lookup `{}`", lookup.name)),
            );
        }
    }
}
