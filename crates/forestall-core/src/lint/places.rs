//! Where in the file each compiled expression was written.

use forestall_expr::{Expression, Problem};

use crate::diagnostic::Diagnostic;
use crate::document::Place;
use crate::policy::Policy;

/// Each expression, with the string that holds it and its offset there.
pub(super) struct Places<'p>(Vec<(&'p Expression, Place<'p>, usize)>);

impl<'p> Places<'p> {
    pub(super) fn of(policy: &'p Policy) -> Self {
        let (root, mut all) = (policy.document.root(), Vec::new());
        let mut add = |expression: Option<&'p Expression>, place| {
            all.extend(expression.map(|one| (one, place, 0)));
        };
        for (name, body) in &policy.definitions {
            add(Some(body), root.field("definitions").field(name).field("expr"));
        }
        for lookup in policy.lookups.iter() {
            let place = root.field("lookups").field(&lookup.name);
            add(lookup.select.as_ref(), place.field("select"));
            add(lookup.snapshot.as_ref(), place.field("snapshot"));
        }
        let mut placeholders = Vec::new();
        for (gate, place) in policy.gates.iter().zip(root.field("gates").items()) {
            add(gate.when.as_ref(), place.field("when"));
            gate.lets
                .iter()
                .for_each(|(name, body)| add(Some(body), place.field("let").field(name)));
            gate.locks
                .iter()
                .zip(place.field("lock").items())
                .for_each(|(lock, at)| add(Some(lock), at));
            for (rule, place) in gate.rules().iter().zip(place.field("rules").items()) {
                add(rule.when.as_ref(), place.field("when"));
                add(Some(&rule.require), place.field("require"));
                let inner = rule.message.iter().flat_map(forestall_expr::Template::placeholders);
                placeholders
                    .extend(inner.map(|(one, offset)| (one, place.field("message"), offset)));
            }
        }
        all.append(&mut placeholders);
        Self(all)
    }

    pub(super) fn diagnostic(
        &self,
        expression: &Expression,
        problem: Problem,
    ) -> Option<Diagnostic> {
        let (_, place, offset) = self.0.iter().find(|(one, ..)| std::ptr::eq(*one, expression))?;
        Some(place.problem(problem.shifted(*offset)))
    }
}
