//! Each rule as Rust over the same JSON, with the same messages.

use std::hint::black_box;

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value as Json;

use crate::workload::{NOW, Rule, Workload, text};
use crate::{Pass, timed};

pub fn pass<'w>(work: &'w Workload<'_>) -> Pass<'w> {
    timed(&work.calls, move |args| {
        let objection = match work.rule {
            Rule::Cancellation => cancel(work, args)?,
            Rule::PaymentMix => book(work, args),
        };
        Ok(black_box(objection).is_none())
    })
}

fn cancel(work: &Workload<'_>, args: &Json) -> Result<Option<String>> {
    let (id, booking) = (text(&args["reservation_id"]), work.booking(args));
    let statuses: Vec<_> = work.statuses(booking).collect();
    if statuses.iter().any(|status| matches!(*status, "flying" | "landed")) {
        return Ok(Some(format!(
            "Part of {id} has been flown. Transfer the user to a human agent."
        )));
    }
    let (created, cabin) = (text(&booking["created_at"]), text(&booking["cabin"]));
    let age = NOW.duration_since(Offset::UTC.to_timestamp(created.parse::<DateTime>()?)?);
    let allowed = age <= SignedDuration::from_hours(24)
        || cabin == "business"
        || booking["insurance"] == "yes"
        || statuses.contains(&"cancelled");
    Ok((!allowed).then(|| {
        format!("{id} is an uninsured {cabin} fare booked at {created}, over 24 hours ago. It cannot be cancelled; tell the user why.")
    }))
}

fn book(work: &Workload<'_>, args: &Json) -> Option<String> {
    match work.method_counts(args) {
        [(1..), ..] => {
            Some(format!("A payment method is not in the profile of {}.", text(&args["user_id"])))
        }
        [_, ..=1, ..=1, ..=3] => None,
        _ => Some("Use at most one certificate, one credit card and three gift cards.".to_owned()),
    }
}
