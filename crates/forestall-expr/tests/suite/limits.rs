//! Size never turns into an ordinary error, which `on_error: allow` would excuse.

use crate::evaluation::{check, run};

#[track_caller]
fn assert_limit(source: &str, args: &str, words: &str) {
    let found = run(source, args);
    assert!(found.starts_with("limit: ") && found.contains(words), "{source}: {found}");
}

#[test]
fn work_and_memory_are_bounded_by_steps() {
    let steps = "the limit of 100000 steps was passed";
    let list = format!("{:?}", (0..1000).collect::<Vec<_>>());
    for source in [
        "args.all(a, args.all(b, args.all(c, true)))",
        "args.map(a, args.map(b, b))",
        "args.all(a, a in args) || true",
        "args.exists(a, args != args)",
        "args.missing || args.all(a, args.sum() > 0)",
    ] {
        assert_limit(source, &list, steps);
    }
    let text = format!("{:?}", "a".repeat(10_000));
    for source in ["args.replace('', args)", "args.split('').join(args)"] {
        assert_limit(source, &text, steps);
    }
}

#[test]
fn doubling_is_stopped() {
    for (double, last) in
        [("x + x + x + x", "x"), ("[x, x, x, x]", "x == x"), ("[x, x, x, x]", "'%s'.format([x])")]
    {
        let binds = format!("cel.bind(x, {double}, ").repeat(16);
        let source = format!("cel.bind(x, args, {binds}{last}{}", ")".repeat(17));
        for args in [r#""ab""#, "[1]"] {
            assert_limit(&source, args, "steps");
        }
    }
}

#[test]
fn a_number_too_wide_passes_a_limit() {
    for number in ["1e400", "-1e400", "1e-400", "1e99999999999", &"9".repeat(40)] {
        for source in ["args[0] <= 100 || true", "args.sum()", "1 in args", "args.all(n, n < 1)"] {
            assert_limit(source, &format!("[{number}]"), "passes the limit of 28 digits");
        }
    }
    for text in [r#""1e400""#, r#""NaN""#, r#""-inf""#] {
        assert_limit("double(args) > 100", text, "28 digits");
    }
    assert_limit("args * args", "1e20", "the result passes the limit of 28 digits");
}

#[test]
fn a_huge_index_or_count_passes_a_limit() {
    for number in ["1e20", "-1e20", "9223372036854775808"] {
        for source in [
            "[1][args]",
            "'a'.charAt(args)",
            "'a'.substring(0, args)",
            "'a'.indexOf('a', args)",
            "'a'.split('', args)",
            "'a'.replace('a', 'b', args)",
            "'%x'.format([args])",
            "math.bitShiftLeft(1, args)",
            "math.bitAnd(args, 1)",
            "int(args)",
            "int(string(args))",
        ] {
            assert_limit(source, number, "the number does not fit in 64 bits");
        }
    }
    check("9223372036854775807", &[("'ab'.split('', args)", "[\"a\", \"b\"]")]);
}

#[test]
fn a_time_out_of_range_passes_a_limit() {
    assert_limit("timestamp(args)", "1e20", "the timestamp is out of range");
    assert_limit("timestamp(args) + duration('2d')", r#""9999-12-31""#, "out of range");
    for digits in [9, 20, 40] {
        let days = format!("\"{}d\"", "9".repeat(digits));
        assert_limit("duration(args)", &days, "the duration is out of range");
    }
}

#[test]
fn a_huge_pattern_passes_a_limit() {
    assert_limit("'a'.matches(args)", r#""(a{1000}){1000}""#, "the compiled pattern passes");
}
