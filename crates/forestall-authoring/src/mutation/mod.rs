//! Mutation testing: which small changes to a policy its cases do not notice.

mod change;
mod enums;
mod mutant;
mod sites;

use forestall_core::Policy;
use rayon::prelude::*;
use serde::Serialize;

pub use self::change::{Change, Mark};
use self::enums::Enums;
use self::mutant::Mutant;
use crate::cases::{Cases, is_tested_elsewhere};

#[derive(Debug)]
pub struct MutationReport {
    pub mutants: usize,
    /// In the order of the policy's text.
    pub survivors: Vec<Survivor>,
    /// The marks that match no survivor.
    pub unused_marks: Vec<Mark>,
}

/// A mutant with which every case still passes.
#[derive(Debug, Serialize)]
pub struct Survivor {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The gate, `gate.let`, definition, constant or total that is changed.
    #[serde(rename = "in")]
    pub owner: String,
    #[serde(flatten)]
    pub change: Change,
    /// The reason of the mark that calls it equivalent.
    pub equivalent: Option<String>,
    /// The policy with the change.
    #[serde(skip)]
    pub policy: Policy,
}

enum Fate {
    /// The change does not load, or no verdict rests on what it changes.
    NoMutant,
    Noticed,
    Survived(Box<Survivor>),
}

/// Runs `cases`, which must pass with `policy`, against each of its mutants.
pub fn run(policy: &Policy, cases: &Cases) -> MutationReport {
    let sites = sites::of(policy.root());
    let enums = Enums::of(policy, &sites);
    let mut candidates: Vec<_> = sites.iter().flat_map(|it| Mutant::all_at(it, &enums)).collect();
    candidates.retain(|mutant| !is_tested_elsewhere(policy, mutant.place().file()));
    // Neighbouring mutants are mostly noticed by the same case, so that one is tried first.
    let fates = candidates
        .par_iter()
        .map_init(|| 0, |likely_case, mutant| fate(mutant, policy, cases, likely_case));
    let mut mutants = 0;
    let mut survivors = Vec::new();
    for fate in fates.collect::<Vec<_>>() {
        match fate {
            Fate::NoMutant => continue,
            Fate::Noticed => {}
            Fate::Survived(survivor) => survivors.push(*survivor),
        }
        mutants += 1;
    }
    survivors.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    let unused_marks = apply_marks(&cases.marks, &mut survivors);
    MutationReport { mutants, survivors, unused_marks }
}

fn fate(mutant: &Mutant<'_>, original: &Policy, cases: &Cases, likely_case: &mut usize) -> Fate {
    let Some(policy) = mutant.policy(original).filter(|policy| decides_otherwise(policy, original))
    else {
        return Fate::NoMutant;
    };
    if let Some(case) = cases.find_failure(&policy, *likely_case) {
        *likely_case = case;
        return Fate::Noticed;
    }
    let place = mutant.place();
    Fate::Survived(Box::new(Survivor {
        file: place.file().to_owned(),
        line: place.line(),
        column: place.column(),
        owner: mutant.site.owner.clone(),
        change: mutant.change.clone(),
        equivalent: None,
        policy,
    }))
}

/// A gate's version covers all that its verdict rests on, and not what only a message or a lock uses.
fn decides_otherwise(mutant: &Policy, original: &Policy) -> bool {
    mutant.active_gates().zip(original.active_gates()).any(|(a, b)| a.version != b.version)
}

/// Gives the marks that are left over. Each excuses one survivor, so that it cannot come to hide
/// a second that reads the same.
fn apply_marks(marks: &[Mark], survivors: &mut [Survivor]) -> Vec<Mark> {
    let mut unused = Vec::new();
    for mark in marks {
        let mut unmarked = survivors.iter_mut().filter(|survivor| survivor.equivalent.is_none());
        match unmarked.find(|it| it.owner == mark.owner && it.change == mark.change) {
            Some(survivor) => survivor.equivalent = Some(mark.reason.clone()),
            None => unused.push(mark.clone()),
        }
    }
    unused
}
