//! Expressions over JSON: numbers, absence, times and paths.

use forestall_expr::{canonical_number, parse_timestamp};
use jiff::tz::TimeZone;

use crate::evaluation::{check, run};

#[test]
fn numbers_are_exact() {
    check(
        r#"{"a": 0.1, "b": 0.2, "n": 25, "id": 9007199254740993, "price": "19.99"}"#,
        &[
            ("args.a + args.b == 0.3", "true"),
            ("args.n / 2", "12.5"),
            ("args.n + 1", "26"),
            ("args.n * 1.1 + 1u", "28.5"),
            ("args.id", "9007199254740993"),
            ("args.id == 9007199254740992", "false"),
            ("[args.a, args.b, 1].sum()", "1.3"),
            ("double(args.price) * 100", "1999"),
            ("math.round(args.n / 2)", "13"),
            ("'%.2f'.format([args.n])", "\"25.00\""),
            ("size(args) / 2", "2"),
            ("args.n / 0", "error: division by zero in `args.n / 0`"),
        ],
    );
}

#[test]
fn every_spelling_of_a_number_behaves_alike() {
    for spelling in ["250", "250.0", "2.5e2", "25000E-2", "250.000000000000000000000000000000"] {
        check(
            spelling,
            &[
                ("args == 250 && args == 250.0 && args in [250u] && args in {250: 1}", "true"),
                ("[args % 100, args / 4, int(args), ['a'][args - 250]]", "[50, 62.5, 250, \"a\"]"),
                ("string(args) + '%d'.format([args])", "\"250250\""),
                ("type(args)", "double"),
            ],
        );
        assert_eq!(canonical_number(&spelling.parse().unwrap()), "250");
    }
}

#[test]
fn what_floats_leave_near_zero_is_rounded_and_keeps_its_sign() {
    for (spelling, rounded) in [
        ("5.551115123125783e-17", "0.0000000000000000555111512313"),
        ("-0.00000000000000005551115123125783", "-0.0000000000000000555111512313"),
        ("5e-324", "0.0000000000000000000000000001"),
        ("-1e-30", "-0.0000000000000000000000000001"),
    ] {
        check(spelling, &[("args", rounded), ("args != 0 && args < 0.01", "true")]);
    }
}

#[test]
fn literals_alone_follow_cel() {
    check(
        "null",
        &[
            ("25 / 2", "12"),
            ("0.1 + 0.2 == 0.3", "false"),
            ("'3' == 3", "false"),
            ("1 + 1.0", "error: `+` does not mix `int` and `double` literals in `1 + 1.0`"),
        ],
    );
}

#[test]
fn a_string_does_not_compare_with_a_number() {
    for source in ["args == 3", "args != 3", "args < 3", "args in [3]", "[args] == [3]"] {
        let wanted = "error: cannot compare a string (`\"3\"`) with a number (`3`)";
        assert_eq!(run(source, r#""3""#), format!("{wanted} in `{source}`"));
    }
    check(r#""3""#, &[("int(args) == 3", "true"), ("args in [3, '3']", "true")]);
}

#[test]
fn a_missing_field_is_an_error_unless_allowed_for() {
    check(
        r#"{"cabin": "economy", "bags": [], "user": null}"#,
        &[
            ("args.fare == 'x'", "error: no field `fare` in `args.fare`"),
            ("args.cabn", "error: no field `cabn` (there is `cabin`) in `args.cabn`"),
            ("args.bags[0]", "error: no entry `0` in `args.bags[0]`"),
            ("has(args.fare) && args.fare == 'x'", "false"),
            ("args.?fare.amount.orValue(0)", "0"),
            ("args.bags[?0].hasValue()", "false"),
            ("args.fare == 'x' || true", "true"),
        ],
    );
}

#[test]
fn null_is_a_value_without_fields() {
    check(
        r#"{"user": null}"#,
        &[
            ("args.user == null && has(args.user) && args.user != 0", "true"),
            ("args.user.id", "error: null has no field `id` in `args.user.id`"),
            ("has(args.user.id)", "false"),
            ("args.user.?id.orValue('none')", "\"none\""),
            ("args.?user.orValue(1)", "1"),
            ("args[?'user'].hasValue()", "false"),
            ("args.user < 1", "error: cannot compare null with a number (`1`) in `args.user < 1`"),
        ],
    );
}

#[test]
fn times_need_no_offset_and_durations_have_days() {
    check(
        r#"{"at": "2024-05-15T15:00:00", "day": "2024-05-14", "never": "9999-12-31T23:59:59"}"#,
        &[
            ("timestamp(args.at) == timestamp('2024-05-15T10:00:00-05:00')", "true"),
            ("timestamp(args.at) - timestamp(args.day) == duration('1d15h')", "true"),
            ("timestamp(args.day) + duration('1.5d')", "2024-05-15T12:00:00Z"),
            ("timestamp(args.never) - timestamp(args.at) > duration('7d')", "true"),
            ("timestamp(args.at).getHours('America/New_York')", "11"),
            ("string([duration('1d'), duration('1s')].sum())", "\"86401s\""),
        ],
    );
    let zone = TimeZone::get("America/New_York").unwrap();
    assert_eq!(parse_timestamp("2024-05-15", &zone).unwrap().to_string(), "2024-05-15T04:00:00Z");
}

#[test]
fn the_whole_text_must_be_a_time() {
    for text in ["24h junk", "24", "", "h", "1.2.3s", "1w"] {
        let wanted = "is not a duration such as `90s`, `1h30m` or `7d` in `duration(args)`";
        assert_eq!(
            run("duration(args)", &format!("{text:?}")),
            format!("error: `{text}` {wanted}")
        );
    }
    for text in ["2024-05-15 junk", "2024-02-30", "tomorrow"] {
        let found = run("timestamp(args)", &format!("{text:?}"));
        assert!(found.starts_with(&format!("error: `{text}` is not a timestamp")), "{found}");
    }
}

#[test]
fn paths_are_resolved_as_text() {
    for (path, resolved, inside) in [
        ("src/./a.rs", "/app/src/a.rs", true),
        ("/app", "/app", true),
        ("../app//a", "/app/a", true),
        ("/application", "/application", false),
        ("a/../../../b", "/b", false),
        ("..\\b", "/b", false),
        ("..", "/", false),
        ("~/notes", "~/notes", false),
        ("C:\\a", "C:/a", false),
    ] {
        let source = "[paths.resolve(args, '/app/'), paths.inside(args, '/app/')]";
        assert_eq!(run(source, &format!("{path:?}")), format!("[{resolved:?}, {inside}]"));
    }
    check("0", &[("paths.inside('a', '.')", "true"), ("paths.inside('../a', '.')", "false")]);
}

#[test]
fn a_long_decimal_keeps_its_digits() {
    check(
        r#"{"one": 1, "nines": 0.999999999999999999}"#,
        &[
            ("args.one <= 0.999999999999999999", "false"),
            ("args.nines == 0.999999999999999999", "true"),
            ("-args.nines == -9.99999999999999999e-1", "true"),
            ("args.one < 1e100", "true"),
        ],
    );
}
