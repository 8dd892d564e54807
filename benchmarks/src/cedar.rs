//! Cedar. It cannot join or count, so the host does both and hands it the results.

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request,
    RestrictedExpression as Value,
};

use crate::workload::{Rule, Workload, text};
use crate::{Pass, timed};

const CANCEL: &str = r#"permit(principal, action, resource) when {
    !context.statuses.containsAny(["flying", "landed"])
    && (datetime("2024-05-15T15:00:00Z").durationSince(datetime(context.created_at)) <= duration("24h")
        || context.cabin == "business" || context.insurance == "yes" || context.statuses.contains("cancelled"))
};"#;
const BOOK: &str = "permit(principal, action, resource) when {
    context.unknown == 0 && context.certificates <= 1 && context.credit_cards <= 1 && context.gift_cards <= 3
};";

pub fn pass<'w>(work: &'w Workload<'_>) -> Result<Pass<'w>> {
    let policies: PolicySet =
        if matches!(work.rule, Rule::Cancellation) { CANCEL } else { BOOK }.parse()?;
    let (anyone, action): (EntityUid, EntityUid) =
        (r#"Agent::"a""#.parse()?, r#"Action::"call""#.parse()?);
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    let string = |text: &str| Value::new_string(text.to_owned());
    Ok(timed(&work.calls, move |args| {
        let fields = match work.rule {
            Rule::Cancellation => {
                let booking = work.booking(args);
                [
                    ("statuses", Value::new_set(work.statuses(booking).map(string))),
                    ("created_at", Value::new_string(format!("{}Z", text(&booking["created_at"])))),
                    ("cabin", string(text(&booking["cabin"]))),
                    ("insurance", string(text(&booking["insurance"]))),
                ]
            }
            Rule::PaymentMix => {
                let [unknown, certificates, credit_cards, gift_cards] =
                    work.method_counts(args).map(Value::new_long);
                [
                    ("unknown", unknown),
                    ("certificates", certificates),
                    ("credit_cards", credit_cards),
                    ("gift_cards", gift_cards),
                ]
            }
        };
        let context = Context::from_pairs(fields.map(|(name, value)| (name.to_owned(), value)))?;
        let request = Request::new(anyone.clone(), action.clone(), anyone.clone(), context, None)?;
        Ok(authorizer.is_authorized(&request, &policies, &entities).decision() == Decision::Allow)
    }))
}
