//! Mistakes in source text: their words, their place and their help.

use crate::evaluation::compile;

/// Each row is a source, the text that its first problem marks, and the problem with its help.
#[track_caller]
fn check(rows: &[(&str, &str, &str)]) {
    let found = |source: &str| {
        let problem = compile(source).1.into_iter().next()?;
        let help = problem.help.map(|help| format!("; {help}")).unwrap_or_default();
        Some((source.get(problem.span)?.to_owned(), problem.message + &help))
    };
    let wrong: Vec<_> = rows
        .iter()
        .map(|row| (row, found(row.0)))
        .filter(|((_, marked, text), found)| *found != Some(((*marked).into(), (*text).into())))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn syntax_errors() {
    check(&[
        (" ", " ", "the expression is empty"),
        ("args.a >\n", ">", "the expression ends too early"),
        ("size(args", "s", "the expression ends too early"),
        ("args.a = 1", "=", "syntax error at `=`; compare with `==`"),
        ("args.a and args.b", "and", "syntax error at `and`; write `&&`"),
        ("args.a not in [1]", "not", "syntax error at `not`; write `!`, as in `!(x in list)`"),
        ("not args.a", "args", "syntax error at `args`; write `!` for `not`"),
        ("args == ‘a’", "‘", "syntax error at `‘`; use straight quotes"),
        (
            "args == 'a",
            "'",
            "syntax error at `'`; close the string, and write a backslash in it as `\\\\`",
        ),
        (
            r"args.matches('\d')",
            r"'\d'",
            r"a backslash in this string starts no escape; write it as `\\`, or put `r` before the string, as in `r'\d+'`",
        ),
        ("if args then 1", "if", "`if` is a reserved word; write `condition ? a : b`"),
        ("1 + 9223372036854775808", "9223372036854775808", "the number does not fit in 64 bits"),
        ("Order{id: 1}", "{", "syntax error at `{`"),
        (&"1".repeat(20_000), "1", "the expression passes the limit of 16384 bytes"),
    ]);
}

#[test]
fn habits_of_other_languages() {
    check(&[
        (
            "args.all(x => x)",
            "=",
            "syntax error at `=`; name the item first, as in `list.all(x, x > 1)`",
        ),
        ("args !== 1", "=", "syntax error at `=`; write `!=`"),
        (
            "args is None",
            "is",
            "syntax error at `is`; compare with `==` or `!=`, as in `x == null`",
        ),
        ("1 if args else 2", "if", "syntax error at `if`; write `condition ? a : b`"),
        ("args - 24h", "h", "syntax error at `h`; write a length of time as `duration('24h')`"),
        ("args?.s", "s", "the expression ends too early; an optional field is written `x.?f`"),
        ("args.lower()", "lower", "unknown function `lower`; did you mean `lowerAscii`?"),
    ]);
}

#[test]
fn what_would_silently_switch_part_of_a_rule_off() {
    let comment = "this is a comment, and ends the expression; \
        put a comment above the code, under `|` and not `>`; to divide, write `/`";
    let backspace = "invalid pattern: its `\\b` was read as a backspace; \
        write the string as `r'…'`, and not inside YAML's double quotes";
    check(&[
        ("args > 0 // positive && args < 9\n", "// positive && args < 9", comment),
        ("args // 2 == 1", "// 2 == 1", comment),
        (r"args.matches('\bdrop\b')", r"'\bdrop\b'", backspace),
        ("args.matches('/^P/')", "'/^P/'", "invalid pattern: leave out the slashes around it"),
    ]);
    for source in
        ["args > 0 // positive\n&& args < 9", "args == 'a://b'", r"args.matches(r'\b\$/')"]
    {
        assert_eq!(compile(source).1, []);
    }
}

#[test]
fn places_hold_after_text_that_is_not_ascii() {
    check(&[
        ("'é😀' == args or true", "or", "syntax error at `or`; write `||`"),
        ("'é😀' == args\r\n  && 'ü' or true", "or", "syntax error at `or`; write `||`"),
        ("'é😀' == arg", "arg", "unknown name `arg`; did you mean `args`?"),
        ("// é\n'日本'.sise()", "sise", "unknown function `sise`; did you mean `size`?"),
        ("'é'.matches('(é')", "'(é'", "invalid pattern: unclosed group"),
    ]);
}

#[test]
fn suggestions() {
    check(&[
        ("True", "True", "unknown name `True`; did you mean `true`?"),
        (
            "cabin",
            "cabin",
            "unknown name `cabin`; an argument is written `args.cabin`, and a string `'cabin'`",
        ),
        ("args.all(item, itme)", "itme", "unknown name `itme`; did you mean `item`?"),
        ("len(args)", "len", "unknown function `len`; did you mean `size`?"),
        ("args.exist(x, x)", "exist", "unknown function `exist`; did you mean `exists`?"),
        ("args.int()", "int", "unknown function `int`; write it as `int(x)`"),
        ("math.flor(1)", "math.flor", "unknown function `math.flor`; did you mean `math.floor`?"),
        ("max(1, 2)", "max", "unknown function `max`; use `math.least` or `math.greatest`"),
    ]);
}

#[test]
fn wrong_arguments() {
    check(&[
        ("size(1, 2)", "size", "`size` takes 1 argument, not 2"),
        ("args.split()", "split", "`split` takes 1 to 2 arguments, not 0"),
        ("has(args)", "has", "wrong arguments for `has`; write it as `has(x.field)`"),
        ("args.all(true)", "all", "wrong arguments for `all`; write it as `list.all(x, …)`"),
        ("args.map(1, 2)", "1", "expected a new name, such as `x`"),
        ("duration('1w')", "'1w'", "`1w` is not a duration such as `90s`, `1h30m` or `7d`"),
    ]);
}
