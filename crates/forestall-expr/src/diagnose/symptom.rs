//! What is wrong with the operands of a step that failed.
//!
//! The kinds that would have worked are found by trying the step on a sample of each, so no
//! operation has to describe itself twice.

use super::origin::{Origin, Traced};
use super::step::{FailedStep, Step};
use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::failure::FailureKind;
use crate::kinds::Kinds;
use crate::tree::Operation;
use crate::value::Value;
use crate::workspace::Workspace;

/// One value of each kind that data can have, but `null`.
const SAMPLES: [Value<'static>; 5] =
    [Value::Int(1), Value::String("1"), Value::Bool(true), Value::List(&[]), Value::Map(&[])];

/// What is wrong with an operation's operands.
#[derive(Debug)]
pub enum Symptom<'a> {
    /// The map has no field of this name.
    Absent(Traced<'a>, &'a str),
    /// Each of these would have worked, had it been of another kind.
    WrongKind(Vec<Suspect<'a>>),
    /// These are of the right kinds, but their values cannot be used.
    Unusable(&'a [Traced<'a>]),
    /// The host could not get a value for these arguments.
    Unavailable(&'a [Traced<'a>]),
    /// No other data would have helped.
    Invalid,
}

/// A value of the wrong kind.
#[derive(Clone, Copy, Debug)]
pub struct Suspect<'a> {
    /// The value.
    pub operand: Traced<'a>,
    /// The kinds that would have worked in its place.
    pub wanted: Kinds,
}

impl<'a> Symptom<'a> {
    pub(super) fn of(failed: &FailedStep<'a>, workspace: &mut Workspace<'a>) -> Self {
        let FailedStep { failure, step, operands } = failed;
        match (failure.kind(), step) {
            (FailureKind::Invalid, _) => Self::Invalid,
            (FailureKind::Unavailable | FailureKind::Pending, _) => Self::Unavailable(operands),
            (FailureKind::Mismatch, Step::Apply(_) | Step::Expect(_)) => {
                Substitution { step: *step, operands, workspace }.symptom()
            }
            (_, Step::Apply(operation)) => Self::of_values(operation, operands),
            _ => Self::Unusable(operands),
        }
    }

    fn of_values(operation: &'a Operation, operands: &'a [Traced<'a>]) -> Self {
        match (operation, operands) {
            (Operation::Field { name, .. }, [map]) => Self::Absent(*map, &name.text),
            (
                Operation::Index { .. },
                [map, Traced { value: Value::String(name), origin: Origin::Written }],
            ) => Self::Absent(*map, name),
            (
                Operation::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder, _),
                [_, divisor @ ..],
            ) => Self::Unusable(divisor),
            _ => Self::Unusable(operands),
        }
    }
}

/// Tries a step again, with samples in place of its operands.
struct Substitution<'t, 'a> {
    step: Step<'a>,
    operands: &'a [Traced<'a>],
    workspace: &'t mut Workspace<'a>,
}

impl<'a> Substitution<'_, 'a> {
    fn symptom(mut self) -> Symptom<'a> {
        let mut suspects = Vec::new();
        for (at, &operand) in self.operands.iter().enumerate() {
            let whole = self.suspect(operand, |other| other == at, |sample| sample);
            let is_list = whole.is_some_and(|whole| whole.wanted.overlaps(Kinds::LIST));
            suspects.extend(is_list.then(|| self.odd_item(at, operand)).flatten().or(whole));
        }
        // As in `args.a - args.b`, several may be wrong at once.
        if suspects.is_empty() {
            let operands = self.operands;
            let is_given = |at: usize| operands.get(at).is_some_and(is_from_variable);
            for &operand in operands.iter().filter(|operand| is_from_variable(operand)) {
                suspects.extend(self.suspect(operand, is_given, |sample| sample));
            }
        }
        // Another value of its own kind would have worked, as `"3"` does where `int("three")` fails.
        let is_unreadable = |it: &&Suspect<'a>| it.wanted.overlaps(it.operand.value.kind());
        match suspects.iter().find(is_unreadable) {
            Some(suspect) => Symptom::Unusable(self.workspace.arena.alloc([suspect.operand])),
            None => Symptom::WrongKind(suspects),
        }
    }

    /// The first item of a list that is enough to make the step fail.
    fn odd_item(&mut self, at: usize, list: Traced<'a>) -> Option<Suspect<'a>> {
        let arena = self.workspace.arena;
        let alone = |item| Value::List(arena.alloc([item]));
        let items = list.items(self.workspace).ok()?;
        let odd = items.into_iter().find(|it| !self.takes(|other| other == at, alone(it.value)))?;
        self.suspect(odd, |other| other == at, alone)
    }

    fn suspect(
        &mut self,
        mut operand: Traced<'a>,
        is_replaced: impl Fn(usize) -> bool + Copy,
        wrap: impl Fn(Value<'a>) -> Value<'a>,
    ) -> Option<Suspect<'a>> {
        let working = SAMPLES.into_iter().filter(|&sample| self.takes(is_replaced, wrap(sample)));
        let mut wanted = working.fold(Kinds::NONE, |kinds, sample| kinds.or(sample.kind()));
        // Other kinds give no error here, but they are never equal.
        if let Step::Apply(Operation::Compare(
            Comparison::Equal | Comparison::NotEqual | Comparison::In,
            _,
        )) = self.step
            && wanted.overlaps(Kinds::BOOL)
            && wanted.overlaps(Kinds::MAP)
        {
            wanted = wanted.and(Kinds::NUMBER.or(Kinds::STRING).or(operand.value.kind()));
        }
        while let Origin::Joined([first, ..]) = operand.origin {
            operand = *first;
        }
        (wanted != Kinds::NONE).then_some(Suspect { operand, wanted })
    }

    /// Whether the step takes the kinds of its operands, with `sample` in place of some.
    fn takes(&mut self, is_replaced: impl Fn(usize) -> bool, sample: Value<'a>) -> bool {
        let operands = self.operands.iter().enumerate();
        let values: Vec<_> =
            operands.map(|(at, own)| if is_replaced(at) { sample } else { own.value }).collect();
        let outcome = self.step.run(&values, self.workspace);
        !outcome.is_err_and(|failure| failure.kind() == FailureKind::Mismatch)
    }
}

fn is_from_variable(operand: &Traced<'_>) -> bool {
    matches!(operand.path().0.origin, Origin::Variable(_) | Origin::Parameter(_))
}
