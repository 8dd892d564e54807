//! Facts are asked for lazily, and as many at once as can be found.

use std::sync::Arc;

use forestall_expr::{
    Arena, Evaluator, Expression, Failure, FailureKind, Host, Outcome, Symbol, Value, Workspace,
};
use jiff::tz::TimeZone;

use crate::evaluation::{STEPS, scope};

/// `next(n)` is `n + 1`, once it has been fetched.
#[derive(Default)]
struct Successors {
    fetched: Vec<i64>,
    needed: Vec<i64>,
    answers: usize,
}

impl<'a> Host<'a> for Successors {
    fn variable(&mut self, _: usize, _: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        Ok(Value::Null)
    }

    fn call(&mut self, _: usize, key: &[Value<'a>], _: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        let [Value::Int(key)] = *key else { panic!("{key:?} is not a key") };
        if self.fetched.contains(&key) {
            self.answers += 1;
            return Ok(Value::Int(key + 1));
        }
        self.needed.push(key);
        Err(Failure::new(FailureKind::Pending, "not fetched"))
    }
}

/// The keys fetched in each round, the value, and how many facts were read on the way.
fn settle(source: &str) -> (String, String, usize) {
    let mut scope = scope();
    let mut problems = Vec::new();
    scope.define("next", Symbol::Function(0, 1..=1));
    let ten = Expression::compile("next(9)", &[], &scope, &mut problems);
    scope.define("ten", Symbol::Let(0, Arc::new(ten)));
    let expression = Expression::compile(source, &[], &scope, &mut problems);
    assert_eq!(problems, []);
    let mut host = Successors::default();
    let mut rounds = Vec::new();
    loop {
        let arena = Arena::new();
        let zone = TimeZone::UTC;
        let mut workspace = Workspace::new(&arena, &zone, STEPS);
        let value = match Evaluator::new(&mut host, &mut workspace).evaluate(&expression, &[]) {
            Err(failure) if failure.kind() == FailureKind::Pending => {
                host.needed.dedup();
                rounds.push(host.needed.clone());
                host.fetched.append(&mut host.needed);
                continue;
            }
            Err(failure) => failure.to_string(),
            Ok(value) => value.quoted(100),
        };
        return (format!("{rounds:?}"), value, host.answers);
    }
}

#[test]
fn each_round_asks_for_all_that_it_can_find() {
    for (source, rounds, value) in [
        ("next(1) + next(2)", "[[1, 2]]", "5"),
        ("[1, 2, 3].map(n, next(n))", "[[1, 2, 3]]", "[2, 3, 4]"),
        ("[1, 2].all(n, next(n) > 0) && next(3) > 0", "[[1, 2, 3]]", "true"),
        ("{next(1): math.least(next(2), next(3))}", "[[1, 2, 3]]", "{2: 3}"),
        ("next(next(1)) + next(5)", "[[1, 5], [2]]", "9"),
        ("next(1) == 2 ? next(3) : next(4)", "[[1], [3]]", "4"),
        ("args.missing || next(1) == 2", "[[1]]", "true"),
        ("true || ten > 0", "[]", "true"),
        ("next(1) > 0 && false", "[]", "false"),
    ] {
        let (found_rounds, found_value, _) = settle(source);
        assert_eq!((&*found_rounds, &*found_value), (rounds, value), "{source}");
    }
}

#[test]
fn a_let_name_is_evaluated_once() {
    assert_eq!(settle("ten + ten + ten"), ("[[9]]".to_owned(), "30".to_owned(), 1));
}
