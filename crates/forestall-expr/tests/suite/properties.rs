//! Seeded properties over generated source text and JSON.

use forestall_expr::Syntax;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::evaluation::{compile, diagnosed, evaluate, shown, typed};

const TOKENS: &str = "args x 1 1e9 0x 1u ' \" ''' r b \\ \\u é 😀 ` ( ) [ ] { } . .? ? : , ! - + \
    == && || in // \n \r has all size null ${";

const NUMBERS: &str = "0 1 -1 2.5 -0.0 1e28 1e400 1e-28 9223372036854775807 -9223372036854775808 \
    79228162514264337593543950335 253402300799";

const TEXTS: &str = "a b ab é😀 3 %s %.9f 1d -128:00 9999-12-31T23:59:59Z ../a (";

/// Each `_` is an operand.
const OVER_DATA: &str = "_+_ _-_ _*_ _/_ _%_ -_ !_ _==_ _<_ (_)in(_) _||_ _?_:_ _[_] _[?_] _.a _.ac \
    _.?b has(_.a) [_,_] {_:_} _.map(x,x) _.filter(x,x==_) _.all(k,v,v>_) _.sum() size(_) int(_) \
    uint(_) double(_) string(_) timestamp(_) duration(_) timestamp(_).getHours(_) _.charAt(_) \
    _.substring(_,_) _.lastIndexOf(_,_) _.split(_,_) _.replace(_,_) _.join(_) _.format([_]) \
    _.matches(_) math.least(_) math.round(_) math.abs(_) math.bitShiftLeft(_,_) paths.inside(_,_)";

const NUMERIC: &str = "_+_ _-_ _*_ _/_ _%_ -_ _<_?_:_ _==_||_>=_?_:_ !(_!=_)&&_<=_?_:_ [_,_][_] \
    (_)in[_,_]?_:_ size([_,_].filter(x,x>_)) [_,_].map(x,x+_)[1] {'a':_}.a int(double(_)/2.0) \
    size(string(_)+'a') [_,_].exists(x,x==_)?_:_";

const INFIX: &str = "+ - * / % + - * <5?1: ==7||2>1&&1>2?3: >0&&!true||1<2?4:";
const OPERANDS: &str = "2 3 -5 --11 0x1F -[2,3][1] -(4) size('a\\x41')";
const IN_STRINGS: &str = "a 7 é 😀 \r \n \" ` // \\\\ \\a \\b \\f \\n \\r \\t \\v \\? \\` \\\" \\x41 \\Xe9 \
    \\101 \\377 \\u00e9 \\U0001F600";

fn words(text: &'static str) -> impl Strategy<Value = String> {
    select(text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>())
        .prop_map(String::from)
}

fn source(leaves: &'static str, forms: &'static str) -> impl Strategy<Value = String> {
    words(leaves).prop_recursive(3, 12, 2, move |operand| {
        (words(forms), vec(operand, 6)).prop_map(|(form, operands)| {
            let mut operands = operands.into_iter().map(|operand| format!("({operand})"));
            let filled = form.chars().map(|c| match c {
                '_' => operands.next().unwrap(),
                other => other.to_string(),
            });
            filled.collect()
        })
    })
}

fn over_data() -> impl Strategy<Value = String> {
    source("args args.a args.b args.ab 1 0.5 'a'", OVER_DATA)
}

fn arguments() -> impl Strategy<Value = Json> {
    let scalar = prop_oneof![
        4 => words(NUMBERS).prop_map(|number| number.parse::<Json>().unwrap()),
        4 => words(TEXTS).prop_map(Json::from),
        1 => any::<Option<bool>>().prop_map(Json::from),
    ];
    let value = scalar.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Json::from),
            vec((words(TEXTS), inner), 0..4).prop_map(Json::from_iter),
        ]
    });
    vec(value, 3).prop_map(|values| json!({"a": values[0], "b": values[1], "ab": values[2]}))
}

fn reversed(json: &Json) -> Json {
    match json {
        Json::Array(items) => items.iter().map(reversed).collect(),
        Json::Object(fields) => fields.iter().rev().map(|(key, v)| (key, reversed(v))).collect(),
        scalar => scalar.clone(),
    }
}

fn agree_with_the_cel_crate(source: &str) -> Result<(), TestCaseError> {
    let (expression, problems) = compile(source);
    prop_assert_eq!(problems, []);
    let ours = evaluate(&expression, &Json::Null, typed).ok();
    let program = cel::Env::stdlib().compile(source).unwrap();
    let theirs = program.execute(&cel::Context::default()).ok();
    prop_assert_eq!(ours, theirs.map(|value| format!("{value:?}")));
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_runs_or_has_a_problem_in_place(tokens in vec(words(TOKENS), 0..10)) {
        let source = tokens.concat();
        let (expression, problems) = compile(&source);
        for problem in problems {
            prop_assert!(source.get(problem.span.clone()).is_some(), "{problem:?}");
        }
        prop_assert_ne!(shown(&expression, &json!({})), "");
    }

    #[test]
    fn the_cel_crate_accepts_the_same_texts(tokens in vec(words(TOKENS), 1..7)) {
        let source = tokens.concat();
        let parser = cel::Env::default().parser();
        let theirs = parser.enable_optional_syntax(true).enable_ident_escape_syntax(true).parse(&source);
        // Ours has no message literals, and no list or map that holds only a comma.
        if !source.contains(['{', ',']) {
            prop_assert_eq!(Syntax::parse(&source).is_ok(), theirs.is_ok());
        }
    }

    #[test]
    fn operators_bind_as_in_the_cel_crate(chain in vec((words(INFIX), words(OPERANDS)), 1..6)) {
        let links: Vec<_> = chain.iter().map(|(operator, operand)| format!("{operator} {operand}")).collect();
        agree_with_the_cel_crate(&format!("7 {}", links.join(" ")))?;
    }

    #[test]
    fn strings_read_as_in_the_cel_crate(raw in "r?", pieces in vec(words(IN_STRINGS), 0..6)) {
        agree_with_the_cel_crate(&format!("{raw}'''{}'''", pieces.concat()))?;
    }

    #[test]
    fn the_order_of_keys_changes_nothing(source in over_data(), all in vec(arguments(), 5)) {
        let (expression, _) = compile(&source);
        for args in all {
            prop_assert_eq!(shown(&expression, &args), shown(&expression, &reversed(&args)));
        }
    }

    #[test]
    fn a_diagnosis_finds_the_failure_of_the_evaluator(source in over_data(), all in vec(arguments(), 5)) {
        let (expression, _) = compile(&source);
        for args in all {
            let faults = diagnosed(&expression, &args);
            match evaluate(&expression, &args, |_, _| Ok(())) {
                Ok(()) => prop_assert!(faults.is_empty(), "{faults:?}"),
                Err(failure) => prop_assert!(faults.contains(&failure.to_string()), "{failure}: {faults:?}"),
            }
        }
    }

    #[test]
    fn literals_agree_with_the_cel_crate(source in source("0 1 2 -3 7 1000003", NUMERIC)) {
        agree_with_the_cel_crate(&source)?;
    }
}

#[test]
fn hints_and_copies_ignore_the_order_of_keys() {
    let wide: Json = (0..30).map(|n| (format!("field{n}"), n)).collect();
    let expression = compile("args.field").0;
    assert_eq!(shown(&expression, &wide), shown(&expression, &reversed(&wide)));
    let copied = |json: &Json| {
        evaluate(&compile("0").0, json, |_, workspace| Ok(format!("{:?}", workspace.copy(json)?)))
    };
    assert_eq!(copied(&wide).unwrap(), copied(&reversed(&wide)).unwrap());
}
