//! Where in the file each compiled expression was written.

use forestall_expr::{Expression, Problem};

use crate::diagnostic::Diagnostic;
use crate::document::Place;
use crate::policy::Policy;

pub(super) struct Places<'p>(Vec<Written<'p>>);

struct Written<'p> {
    expression: &'p Expression,
    /// The string that holds it.
    place: Place<'p>,
    /// Where it starts in that string.
    offset: usize,
}

impl<'p> Places<'p> {
    pub(super) fn of(policy: &'p Policy) -> Self {
        let root = policy.document.root();
        let mut all = Vec::new();
        let mut add = |expression: Option<&'p Expression>, place| {
            all.extend(expression.map(|expression| Written { expression, place, offset: 0 }));
        };
        for (name, body) in &policy.definitions {
            add(Some(body), root.field("definitions").field(name).field("expr"));
        }
        add(policy.keep_result_if.as_deref(), root.field("keep_result_if"));
        for lookup in policy.lookups.iter() {
            let place = root.field("lookups").field(&lookup.name);
            add(lookup.select.as_ref(), place.field("select"));
            add(lookup.snapshot.as_ref(), place.field("snapshot"));
        }
        for total in policy.totals.iter() {
            let place = root.field("totals").field(&total.name);
            add(total.key.as_ref(), place.field("key"));
            add(total.amount.as_ref(), place.field("amount"));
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
                let place = place.field("message");
                placeholders.extend(inner.map(|(expression, offset)| Written {
                    expression,
                    place,
                    offset,
                }));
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
        let written = self.0.iter().find(|one| std::ptr::eq(one.expression, expression))?;
        Some(written.place.problem(problem.shifted(written.offset)))
    }
}
