//! A gate that reads a total by another key than its calls are counted by, and so always finds 0.

use super::Linter;

impl Linter<'_> {
    pub(super) fn check_total_keys(&mut self) {
        let policy = self.policy;
        for total in policy.totals.iter() {
            let Some(key) = &total.key else { continue };
            // A gate on other tools may well have other names for the same things.
            let readers = policy.gates.iter().filter(|gate| {
                gate.uses.names.contains(&total.name)
                    && !gate.tools.names.is_empty()
                    && gate.tools.names.iter().all(|tool| total.tools.matches(tool))
            });
            for gate in readers {
                let Some(field) = key.uses().words.difference(&gate.uses.words).next() else {
                    continue;
                };
                let place = policy.document.root().field("totals").field(&total.name).field("key");
                let finding = place.error(format!(
                    "`{}` counts by `{field}`, which gate `{}` never reads",
                    total.name, gate.name
                ));
                let help = "call the total with the same key as it counts by".to_owned();
                self.report("other-key", finding.with_help(help));
            }
        }
    }
}
