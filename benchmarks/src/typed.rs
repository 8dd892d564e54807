//! The limit: each rule as Rust over typed structs, with the same messages. The database and the
//! calls are converted before the clock starts.

use std::collections::HashMap;
use std::hint::black_box;

use anyhow::{Context, Result};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::workload::{NOW, Rule, Workload};
use crate::{Pass, timed};

#[derive(Deserialize)]
struct Airline {
    reservations: HashMap<String, Booking>,
    flights: HashMap<String, Flight>,
    users: HashMap<String, User>,
}

#[derive(Deserialize)]
struct Booking {
    flights: Vec<Leg>,
    created_at: DateTime,
    cabin: String,
    insurance: Insurance,
}

#[derive(Deserialize)]
struct Leg {
    flight_number: String,
    date: Date,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Insurance {
    Yes,
    No,
}

#[derive(Deserialize)]
struct Flight {
    dates: HashMap<Date, Departure>,
}

#[derive(Deserialize)]
struct Departure {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Flying,
    Landed,
    Cancelled,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct User {
    payment_methods: HashMap<String, SavedMethod>,
}

#[derive(Deserialize)]
struct SavedMethod {
    source: Source,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Certificate,
    CreditCard,
    GiftCard,
}

#[derive(Deserialize)]
struct Cancel {
    reservation_id: String,
}

#[derive(Deserialize)]
struct Book {
    user_id: String,
    payment_methods: Vec<Payment>,
}

#[derive(Deserialize)]
struct Payment {
    payment_id: String,
}

pub fn pass<'w>(work: &Workload<'_>) -> Result<Pass<'w>> {
    match work.rule {
        Rule::Cancellation => pass_of(work, cancel),
        Rule::PaymentMix => pass_of(work, book),
    }
}

fn pass_of<'w, Args: DeserializeOwned + 'w>(
    work: &Workload<'_>,
    rule: impl Fn(&Airline, &Args) -> Result<Option<String>> + 'w,
) -> Result<Pass<'w>> {
    let airline = Airline::deserialize(work.state)?;
    let calls = work.calls.iter().map(Args::deserialize).collect::<Result<Vec<_>, _>>()?;
    Ok(timed(calls, move |args| Ok(black_box(rule(&airline, args)?).is_none())))
}

fn cancel(airline: &Airline, Cancel { reservation_id: id }: &Cancel) -> Result<Option<String>> {
    let booking = airline.reservations.get(id).context("no such reservation")?;
    let mut has_cancelled_leg = false;
    for leg in &booking.flights {
        let flight = airline.flights.get(&leg.flight_number).context("no such flight")?;
        match flight.dates.get(&leg.date).context("no such date")?.status {
            Status::Flying | Status::Landed => {
                return Ok(Some(format!(
                    "Part of {id} has been flown. Transfer the user to a human agent."
                )));
            }
            Status::Cancelled => has_cancelled_leg = true,
            Status::Other => {}
        }
    }
    let Booking { created_at, cabin, insurance, .. } = booking;
    let age = NOW.duration_since(Offset::UTC.to_timestamp(*created_at)?);
    let allowed = age <= SignedDuration::from_hours(24)
        || cabin == "business"
        || *insurance == Insurance::Yes
        || has_cancelled_leg;
    Ok((!allowed).then(|| {
        format!("{id} is an uninsured {cabin} fare booked at {created_at}, over 24 hours ago. It cannot be cancelled; tell the user why.")
    }))
}

fn book(airline: &Airline, Book { user_id, payment_methods }: &Book) -> Result<Option<String>> {
    let saved = &airline.users.get(user_id).context("no such user")?.payment_methods;
    let mut counts = [0; 3];
    for payment in payment_methods {
        let Some(method) = saved.get(&payment.payment_id) else {
            return Ok(Some(format!("A payment method is not in the profile of {user_id}.")));
        };
        counts[method.source as usize] += 1;
    }
    let [certificates, credit_cards, gift_cards] = counts;
    let allowed = certificates <= 1 && credit_cards <= 1 && gift_cards <= 3;
    Ok((!allowed)
        .then(|| "Use at most one certificate, one credit card and three gift cards.".to_owned()))
}
