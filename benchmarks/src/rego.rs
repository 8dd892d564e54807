//! Rego on the `regorus` virtual machine. The host joins, and converts only what a rule reads.

use std::collections::BTreeMap;

use anyhow::Result;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::RegoVM;
use regorus::{Engine, Value};

use crate::workload::{NOW, Rule, Workload, items, text};
use crate::{Pass, timed};

fn object<'k>(fields: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    fields
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect::<BTreeMap<Value, _>>()
        .into()
}

pub fn pass<'w>(work: &'w Workload<'_>) -> Result<Pass<'w>> {
    let rule = if matches!(work.rule, Rule::Cancellation) {
        "data.gates.cancel"
    } else {
        "data.gates.book"
    };
    let mut engine = Engine::new();
    engine.add_policy("gates.rego".to_owned(), include_str!("../rules/gates.rego").to_owned())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(
        &engine.compile_with_entrypoint(&rule.into())?,
        &[rule],
    )?);
    let now = i64::try_from(NOW.as_nanosecond())?;
    let pick = |record: &serde_json::Value, names: &[&'static str]| {
        object(names.iter().map(|name| (*name, text(&record[name]).into())))
    };
    Ok(timed(&work.calls, move |args| {
        machine.set_input(match work.rule {
            Rule::Cancellation => {
                let booking = work.booking(args);
                let statuses: Vec<_> = work.statuses(booking).map(Value::from).collect();
                object([
                    ("now", now.into()),
                    ("statuses", statuses.into()),
                    ("booking", pick(booking, &["created_at", "cabin", "insurance"])),
                ])
            }
            Rule::PaymentMix => {
                let saved = work.saved_methods(args).as_object().into_iter().flatten();
                let saved =
                    object(saved.map(|(id, method)| (id.as_str(), pick(method, &["source"]))));
                let used: Vec<_> = items(&args["payment_methods"])
                    .iter()
                    .map(|one| pick(one, &["payment_id"]))
                    .collect();
                object([("saved", saved), ("used", used.into())])
            }
        });
        Ok(machine.execute()? == Value::Bool(true))
    }))
}
