//! The `cel` crate's own evaluator. The host joins, and converts only the fields that a rule reads.

use std::collections::HashMap;

use anyhow::Result;
use cel::{Context, Program};

use crate::workload::{Rule, Workload, items, text};
use crate::{Pass, timed};

const CANCEL: &str = "statuses.all(s, !(s in ['flying', 'landed']))
    && (now - timestamp(created_at + 'Z') <= window || cabin == 'business' || insurance == 'yes' || 'cancelled' in statuses)";
const BOOK: &str = "used.all(id, id in saved)
    && size(used.filter(id, saved[id] == 'certificate')) <= 1
    && size(used.filter(id, saved[id] == 'credit_card')) <= 1
    && size(used.filter(id, saved[id] == 'gift_card')) <= 3";

pub fn pass<'w>(work: &'w Workload<'_>) -> Result<Pass<'w>> {
    let program =
        Program::compile(if matches!(work.rule, Rule::Cancellation) { CANCEL } else { BOOK })?;
    let mut shared = Context::default();
    for (name, source) in
        [("now", "timestamp('2024-05-15T15:00:00Z')"), ("window", "duration('24h')")]
    {
        let value = Program::compile(source)?.execute(&shared)?;
        shared.add_variable_from_value(name, value);
    }
    Ok(timed(&work.calls, move |args| {
        let mut context = shared.new_inner_scope();
        match work.rule {
            Rule::Cancellation => {
                let booking = work.booking(args);
                context.add_variable_from_value(
                    "statuses",
                    work.statuses(booking).collect::<Vec<_>>(),
                );
                for field in ["created_at", "cabin", "insurance"] {
                    context.add_variable_from_value(field, text(&booking[field]));
                }
            }
            Rule::PaymentMix => {
                let saved = work.saved_methods(args).as_object().into_iter().flatten();
                let saved: HashMap<_, _> =
                    saved.map(|(id, method)| (id.as_str(), text(&method["source"]))).collect();
                let used =
                    items(&args["payment_methods"]).iter().map(|one| text(&one["payment_id"]));
                context.add_variable_from_value("saved", saved);
                context.add_variable_from_value("used", used.collect::<Vec<_>>());
            }
        }
        Ok(program.execute(&context)? == true.into())
    }))
}
