//! The first half of `forestall demo`: a cancellation that the airline's policy forbids.

use std::io::Write;

use anyhow::{Context, Result};
use forestall::{Call, Dispatcher, Facts, Policy, Session, Tools};
use serde_json::{Value as Json, json};

use crate::terminal::{self, BOLD, DIM};

const NOW: &str = "2024-05-15T15:00:00";
const UNINSURED: &str = "QX41ZP";
const BUSINESS: &str = "MB77KD";

/// Like most tools, these check that a record exists and nothing more.
#[derive(Clone)]
struct Airline(Json);

impl Tools for Airline {
    fn facts(&self) -> Facts<'_> {
        Facts::new().snapshot(&self.0)
    }

    fn handle(&mut self, call: &Call) -> Result<Json, String> {
        let id = call.args.get("reservation_id").and_then(Json::as_str).unwrap_or_default();
        let record =
            self.0.pointer_mut(&format!("/reservations/{id}")).and_then(Json::as_object_mut);
        let record = record.ok_or("reservation not found")?;
        if call.tool == "cancel_reservation" {
            record.insert("status".to_owned(), json!("cancelled"));
        }
        Ok(Json::Object(record.clone()))
    }
}

pub(super) fn show(out: &mut impl Write) -> Result<()> {
    let airline = Airline(serde_json::from_str(include_str!("state.json"))?);
    let with_gates = Policy::from_yaml(include_str!("gates.yaml"))?;
    let no_gates = Policy::from_yaml("version: 1")?;
    let false_claim = format!("I booked {UNINSURED} this morning by mistake. Please cancel it.");
    let fair_request = format!("Please cancel my business trip, {BUSINESS}.");
    writeln!(out, "{BOLD}Tool gates{BOLD:#}: an airline, at {NOW}.")?;
    writeln!(out, "An uninsured economy fare can be cancelled only within 24 hours of booking.")?;
    for (title, policy, request, id) in [
        ("Without gates, the agent believes the user", &no_gates, &false_claim, UNINSURED),
        ("With gates, the record decides", &with_gates, &false_claim, UNINSURED),
        ("A permitted cancellation goes through", &with_gates, &fair_request, BUSINESS),
    ] {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}\n  {DIM}user{DIM:#}      {request}")?;
        cancel(out, policy, airline.clone(), id)?;
    }
    Ok(())
}

fn cancel(out: &mut impl Write, policy: &Policy, airline: Airline, id: &str) -> Result<()> {
    let now = policy.parse_time(NOW).map_err(anyhow::Error::msg)?;
    let (mut dispatcher, mut session) = (Dispatcher::new(policy, airline), Session::new("demo"));
    for tool in ["get_reservation_details", "cancel_reservation"] {
        let call = Call::new(tool, json!({"reservation_id": id}), now);
        let answer = dispatcher.dispatch(&mut session, &call);
        let verdict = terminal::verdict(answer.decision.verdict);
        writeln!(out, "  {DIM}agent{DIM:#}     {:32} {verdict}", format!("{tool}({id})"))?;
        if let Err(message) = answer.result {
            writeln!(out, "  {DIM}gate{DIM:#}      {message}")?;
        }
    }
    let record = dispatcher.tools().0.pointer(&format!("/reservations/{id}"));
    let record = record.context("the example has no such reservation")?;
    let [cabin, booked, status] =
        ["cabin", "created_at", "status"].map(|field| record.get(field).and_then(Json::as_str));
    writeln!(
        out,
        "  {DIM}database{DIM:#}  {id}, {}, booked {}: {BOLD}{}{BOLD:#}",
        cabin.unwrap_or_default(),
        booked.unwrap_or_default(),
        status.unwrap_or("still booked"),
    )?;
    Ok(())
}
