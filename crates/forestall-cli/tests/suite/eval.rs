//! `forestall eval`.

use crate::harness::{Folder, Ran};

const POLICY: &str = "
version: 1
constants: {fee: 2}
definitions:
  due: {params: [id], expr: order(id).total + fee}
lookups:
  order: {params: [id], snapshot: 'state.orders[id]'}
gates: []
";

fn eval(arguments: &[&str]) -> Ran {
    let state = r#"{"orders": {"A": {"total": 40}}}"#;
    let folder = Folder::new().with("p.yaml", POLICY).with("s.json", state);
    folder.run(&[&["eval"], arguments].concat())
}

#[test]
fn it_sees_the_call_and_the_state() {
    let flags = ["--args", r#"{"n": 0.1}"#, "--tool", "t", "--context", r#"{"user": "ann"}"#];
    eval(&[&["[args.n + 0.2, tool, context.user]"], &flags[..]].concat())
        .prints(r#"[0.3,"t","ann"]"#);
    eval(&["now.getFullYear()", "--now", "2024-05-15T15:00:00"]).prints("2024");
    let ran = eval(&["-state.orders.A.total", "--state", "s.json", "--json"]).exits(0);
    assert_eq!(ran.json_lines()[0]["value"], -40);
}

#[test]
fn a_policy_lends_its_names() {
    eval(&["due('A') + fee", "--policy", "p.yaml", "--state", "s.json"]).exits(0).prints("44");
    eval(&["due('A')", "--policy", "p.yaml"])
        .exits(1)
        .complains("no snapshot answers the lookup `order(\"A\")`");
}

#[test]
fn an_error_is_underlined() {
    eval(&["1 + args.nope"])
        .exits(1)
        .complains("expression:1:")
        .complains("^^^^")
        .complains("nope");
    eval(&["1 +"]).exits(1).complains("^");
    eval(&["1", "--args", "{"]).exits(1).complains("`--args` is not valid JSON");
}

#[test]
fn an_unknown_name_is_an_error_only_where_it_is_evaluated() {
    eval(&["true || arsg"]).exits(0).prints("true").complains("warning: unknown name `arsg`");
    eval(&["false || arsg"]).exits(1).complains("did you mean `args`?").complains("1:10");
}

#[test]
fn a_fact_answers_a_lookup() {
    let with = |fact| eval(&["due('a)=b')", "--policy", "p.yaml", "--fact", fact]);
    with(r#"order("a)=b") = {"total": 1}"#).exits(0).prints("3");
    with("order(1)=null").exits(1).complains(r#"`--fact 'order("a)=b")=JSON'`"#);
    with("order(A)=1").exits(1).complains("is not `NAME(ARGS)=JSON`");
    with("ordr(1)=1").exits(1).complains("no lookup is named `ordr`");
    with("order()=1").exits(1).complains("`order` takes `(id)`");
    with("order(1)={").exits(1).complains("`{` is not valid JSON");
}
