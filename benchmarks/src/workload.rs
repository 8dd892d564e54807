//! The calls to decide, and the joins that a host does for an engine that has no lookups.

use jiff::Timestamp;
use serde_json::{Value as Json, json};

pub const NOW: Timestamp = Timestamp::constant(1_715_785_200, 0);

#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Cancellation,
    PaymentMix,
}

pub struct Workload<'s> {
    pub rule: Rule,
    pub tool: &'static str,
    pub state: &'s Json,
    /// The arguments of each call.
    pub calls: Vec<Json>,
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn values(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_object().into_iter().flat_map(|map| map.values())
}

impl<'s> Workload<'s> {
    /// Cancels each reservation, or pays for each user with their first one to four methods.
    pub fn new(rule: Rule, state: &'s Json) -> Self {
        let cancel = |booking: &Json| json!({"reservation_id": booking["reservation_id"]});
        let book = |user: &Json, count| {
            let saved = values(&user["payment_methods"]).map(|method| text(&method["id"]));
            let used = saved
                .chain(["gift_card_0"])
                .take(count)
                .map(|id| json!({"payment_id": id, "amount": 100}));
            json!({"user_id": user["user_id"], "payment_methods": used.collect::<Json>()})
        };
        let (tool, calls) = match rule {
            Rule::Cancellation => {
                ("cancel_reservation", values(&state["reservations"]).map(cancel).collect())
            }
            Rule::PaymentMix => (
                "book_reservation",
                values(&state["users"])
                    .flat_map(|user| (1..=4).map(move |count| book(user, count)))
                    .collect(),
            ),
        };
        Self { rule, tool, state, calls }
    }

    pub fn booking(&self, args: &Json) -> &'s Json {
        &self.state["reservations"][text(&args["reservation_id"])]
    }

    pub fn statuses(&self, booking: &'s Json) -> impl Iterator<Item = &'s str> {
        let flights = &self.state["flights"];
        items(&booking["flights"]).iter().map(move |leg| {
            text(&flights[text(&leg["flight_number"])]["dates"][text(&leg["date"])]["status"])
        })
    }

    pub fn saved_methods(&self, args: &Json) -> &'s Json {
        &self.state["users"][text(&args["user_id"])]["payment_methods"]
    }

    /// How many of the methods used are unknown, certificates, credit cards and gift cards.
    pub fn method_counts(&self, args: &Json) -> [i64; 4] {
        let (saved, mut counts) = (self.saved_methods(args), [0; 4]);
        for used in items(&args["payment_methods"]) {
            counts[match text(&saved[text(&used["payment_id"])]["source"]) {
                "certificate" => 1,
                "credit_card" => 2,
                "gift_card" => 3,
                _ => 0,
            }] += 1;
        }
        counts
    }
}
