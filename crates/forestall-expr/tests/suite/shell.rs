//! Shell lines as rules see them. The starter's cases try many more.

use forestall_expr::FailureKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::evaluation::{compile, evaluate};

#[expect(clippy::redundant_closure_for_method_calls, reason = "a method fits only one lifetime")]
fn try_value(source: &str, args: &Json) -> Result<Json, FailureKind> {
    let (expression, problems) = compile(source);
    assert!(problems.is_empty(), "{problems:?}");
    evaluate(&expression, args, |value, workspace| value.to_json(workspace)).map_err(|it| it.kind())
}

fn each(line: &str, of_command: &str) -> Json {
    let source = format!("shell.commands(args, '/app', '/home/ann').map(c, {of_command})");
    try_value(&source, &line.into()).unwrap()
}

#[test]
fn a_command_has_its_parts() {
    let line = "cd sub && X=1 timeout 5 /usr/bin/git -C .. push -fu -o a 'ori'gin >> ~/log 2>&1";
    let expected = json!({
        "program": "git",
        "arguments": ["-C", "..", "push", "-fu", "-o", "a", "origin"],
        "options": ["-f", "-u", "-o"],
        "operands": ["push", "origin"],
        "wrappers": ["timeout"],
        "folder": "/app",
        "redirects": [{"operator": ">>", "path": "/home/ann/log"}],
        "input": null,
        "reads": [],
        "writes": ["/home/ann/log"],
        "deletes": [],
        "needs": [0],
        "is_background": false,
        "exit_code_counts": true,
    });
    assert_eq!(each(line, "c")[1], expected);
}

#[test]
fn commands_are_found_wherever_they_stand() {
    let line = "a $(b `c`) <(d) | e; f() { g; }; case $(h) in x) i;; esac; [[ $(j) ]]; k ${X:-$(l)}
                while m; do n; done; o <<E\n$(p)\nE\nq <<'E'\n$(no)\nE";
    assert_eq!(each(line, "c.program"), json!("cbdaeghijlkmnpoq".chars().collect::<Vec<_>>()));
    assert_eq!(each("sudo sh -c 'nice a'", "c.wrappers"), json!([["sudo", "sh", "nice"]]));
}

#[test]
fn an_exit_code_counts_only_if_the_line_fails_with_it() {
    let counted = [
        ("a; b", "b"),
        ("a && b", "ab"),
        ("a || b", ""),
        ("a || b && c", "c"),
        ("a | b", "b"),
        ("set -o pipefail; a | b", "ab"),
        ("set -e; a; b && c; d", "setad"),
        ("bash -ec 'a; b'", "ab"),
        ("set -e; sh -c 'a; b'", "setb"),
        ("(a; b) && { c; d; }", "bd"),
        ("a || exit 1; b", "ab"),
        ("a || exit 0; b", "b"),
        ("b $(a)", "b"),
        ("a &", ""),
        ("! a", ""),
        ("if a; then b; fi", ""),
    ];
    for (line, programs) in counted {
        let found = each(line, "c.exit_code_counts ? c.program : ''");
        let found: String =
            found.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        assert_eq!(found, programs, "{line}");
    }
}

#[test]
fn a_name_is_a_program_with_its_first_operands() {
    let names = [
        ("kubectl -n prod delete po", "kubectl delete", true),
        ("docker compose -f a.yml down", "docker compose down", true),
        ("kubectl get po delete", "kubectl delete", false),
        ("git --no-pager log push", "git push", false),
        ("mvn clean test", "mvn ** test", true),
        ("mvn clean", "mvn ** test", false),
        ("python3 manage.py test:a", "python* manage.py test*", true),
        ("node --test a", "node --test", true),
        ("node a", "node --test", false),
        ("/app/scripts/test", "./scripts/test", true),
        ("test a", "scripts/test", false),
    ];
    for (line, name, fits) in names {
        assert_eq!(each(line, &format!("shell.runs(c, '{name}')")), json!([fits]), "{line}");
    }
}

#[test]
fn a_path_that_starts_with_something_unknown_is_inside_no_folder() {
    assert_eq!(each("rm $A/b c/$D", "c.deletes"), json!([["/$A/b", "/app/c/$D"]]));
    assert_eq!(each("cd $(a); rm b", "c.deletes")[2], json!(["/$(a)/b"]));
}

#[test]
fn a_line_past_a_limit_is_refused() {
    let doubling = format!("a=xxxxxxxx; {}", "a=$a$a; ".repeat(40));
    let loops = format!("{} :; {}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(9), "done; ".repeat(9));
    let hidden = format!("{}a{}", "$(: ')'; ".repeat(3000), ")".repeat(3000));
    let blocks = format!("{}a{}", "if a; then ".repeat(3000), "; fi".repeat(3000));
    let wrapped = format!("{}a", "nice ".repeat(100));
    for line in [doubling, loops, hidden, blocks, wrapped, "(".repeat(100_000), "a;".repeat(2000)] {
        let outcome = try_value("shell.commands(args)", &line.as_str().into());
        assert_eq!(outcome, Err(FailureKind::Limit), "{line:.40}");
    }
}

#[test]
fn what_would_hang_or_crash_the_parser_is_refused() {
    let brackets = format!("{}a", "(".repeat(28));
    let empty_tags = ["<<''<<''a[[ ", "$(<<  a ", "$(<< <a ", "<<E$[ ]] "];
    let hiding = "a $(b <<  E\nc\nE\n); d";
    let indexes = "a[".repeat(60);
    let others =
        [hiding, &indexes, "$(<<- &<= ${", "99999999999> a", "${a[${a[${a[${a[}}}}", &brackets];
    for line in empty_tags.into_iter().chain(others) {
        assert!(try_value("shell.commands(args)", &line.into()).is_err(), "{line}");
    }
    assert_eq!(each("echo $((1 << $n)) \"a << $b\"; c", "c.program"), json!(["echo", "c"]));
    assert_eq!(each("a ${b[${c[$(d)]}]} <<''\ne\n\nf", "c.program"), json!(["d", "a", "f"]));
    assert_eq!(each("a \\<<<'' b ", "c.operands"), json!([["<", "b"]]));
}

#[test]
fn paths_and_lists_are_as_documented() {
    let truths = [
        r"paths.inside(r'C:\Users\Kim\a.py', ['/x', '/c:/users/kim'])",
        "!paths.inside('/Users/a', '/users')",
        "paths.matches('/a/.aws/credentials', ['x', '.aws/cred*s'])",
        "paths.matches('/a/b/c', '/a/*') && !paths.matches('/x/a/b', '/a')",
        "!paths.matches('a.env.rs', ['*.env', '', 'a*a*env'])",
        "[1, 2, 3].findLast(x, x < 3) == 2 && [1].findLast(x, x > 1) == null",
        "['a', 1].findLast(x, x > 0) == 1",
        "[[1], 2, [[3]]].flatten() == [1, 2, [3]]",
        "[1, 2, 3].slice(1, 3) == [2, 3]",
        "[5, 6, 7].transformList(i, x, x > 5, i) == [1, 2]",
        "shell.isValid('a') && !shell.isValid('a \"')",
    ];
    for source in truths {
        assert_eq!(try_value(source, &Json::Null), Ok(true.into()), "{source}");
    }
    for source in ["[1, 'a'].findLast(x, x > 0)", "[1].slice(0, 2)", "[1].slice(-1, 1)"] {
        assert!(try_value(source, &Json::Null).is_err(), "{source}");
    }
}

const PIECES: [&str; 40] = [
    "a",
    " ",
    " ",
    "\n",
    ";",
    "&&",
    "|",
    "&",
    "(",
    ")",
    "$(",
    "${",
    "$((",
    "{ ",
    "}",
    "`",
    "'",
    "\"",
    "\\",
    "<<E",
    "\nE\n",
    ">",
    "<",
    "2",
    "99999999999",
    "é",
    "~",
    "=",
    "-",
    "if ",
    "then ",
    "fi",
    "[[ ",
    " ]]",
    "sh -c ",
    "find -exec ",
    "cd ",
    "$a",
    ",",
    "#",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_line_is_read_or_refused(pieces in prop::collection::vec(prop::sample::select(&PIECES), 0..16)) {
        let line = pieces.concat().into();
        let is_read = try_value("shell.commands(args)", &line).is_ok();
        prop_assert_eq!(try_value("shell.isValid(args)", &line), Ok(is_read.into()));
    }
}
