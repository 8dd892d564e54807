//! Decisions in the library, against peers. Every contender runs in one process, in turns, and
//! only after all have given the same verdicts.

mod cedar;
mod cel_crate;
mod hand_written;
mod library;
mod python;
mod rego;
mod typed;
mod workload;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

use crate::workload::{Rule, Workload};

const ROUNDS: usize = 31;

/// Decides every call of a workload once, and says how long that took.
type Pass<'w> = Box<dyn FnMut() -> Result<(Duration, Vec<bool>)> + 'w>;

fn timed<'w, T>(
    calls: impl AsRef<[T]> + 'w,
    mut allows: impl FnMut(&T) -> Result<bool> + 'w,
) -> Pass<'w> {
    Box::new(move || {
        let started = Instant::now();
        let verdicts = calls.as_ref().iter().map(&mut allows).collect::<Result<_>>()?;
        Ok((started.elapsed(), verdicts))
    })
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("usage: forestall-benchmarks AIRLINE_DB_JSON")?;
    let state: Json = serde_json::from_slice(&std::fs::read(path)?)?;
    for rule in [Rule::Cancellation, Rule::PaymentMix] {
        let work = &Workload::new(rule, &state);
        let contenders = vec![
            ("Rust over typed structs", typed::pass(work)?),
            ("Rust over JSON", hand_written::pass(work)),
            ("Forestall", library::plain(work)?),
            ("Python predicate", python::pass(work)?),
            ("`cel`", cel_crate::pass(work)?),
            ("`cedar-policy`", cedar::pass(work)?),
            ("`regorus` VM", rego::pass(work)?),
        ];
        race(&format!("{rule:?}"), contenders)?;
    }
    let work = &Workload::new(Rule::Cancellation, &state);
    let gates = vec![
        ("Plain", library::plain(work)?),
        ("1,000 gates on other tools", library::among_other_gates(work, 1000)?),
    ];
    race("More gates", gates)?;
    let histories = vec![
        ("2,000 calls", library::with_history(work, 0)?),
        ("12,000 calls", library::with_history(work, 10_000)?),
    ];
    race("Longer history behind `called()`", histories)
}

/// Prints each contender's median time, and the median of its ratios to the first in each round.
fn race(title: &str, mut contenders: Vec<(&str, Pass<'_>)>) -> Result<()> {
    let (mut expected, mut rounds) = (None, Vec::new());
    for _ in 0..ROUNDS {
        let mut times = Vec::new();
        for (name, pass) in &mut contenders {
            // The first pass warms the caches, which the contender before has emptied.
            let (_, verdicts) = pass()?;
            ensure!(
                *expected.get_or_insert_with(|| verdicts.clone()) == verdicts,
                "{name} disagrees"
            );
            times.push(pass()?.0.as_secs_f64() / verdicts.len() as f64);
        }
        rounds.push(times);
    }
    let verdicts = expected.unwrap_or_default();
    let allowed = verdicts.iter().filter(|allowed| **allowed).count();
    println!("\n{title}: all agree on {} calls, {allowed} allowed\n", verdicts.len());
    println!("| Contender | ns per decision | Ratio |\n|---|--:|--:|");
    for (at, (name, _)) in contenders.iter().enumerate() {
        let time = median(rounds.iter().map(|times| times[at] * 1e9));
        println!(
            "| {name} | {time:.0} | {:.2} |",
            median(rounds.iter().map(|times| times[at] / times[0]))
        );
    }
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
