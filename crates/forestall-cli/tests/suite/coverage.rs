//! Citations: `coverage`, and what `lint` says of them.

use std::fs;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, repository, shared_data};

const DOCUMENT: &str = "# Desk

Be kind. Refund at most **$500**, e.g. for a
late parcel. Don't refund <b>twice</b>.

## Refunds

Before you refund:

- Ask for the order's id.

## Returns

- Ask for the order's id.

| Item | Days |
|---|---|
| Shoes | 30 |

## Background

We sell shoes. We ship daily.
";

const POLICY: &str = "
version: 1
source: desk.md
gates:
  - {name: cap, tools: refund, rules: [{require: args.n <= 500, cites: refund at most $500}]}
  - {name: id, tools: refund, mode: warn, cites: Refunds > order’s id, rules: [{require: has(args.id)}]}
  - {name: idle, tools: refund, mode: 'off', rules: [{require: args.n > 0, cites: Shoes | 30}]}
waived:
  - {cites: [Be kind, Background > *], reason: No call can break it.}
";

fn desk(document: &str) -> Folder {
    Folder::new().with("gates.yaml", POLICY).with("desk.md", document)
}

/// The line and the status of each sentence.
fn statuses(folder: &Folder) -> Json {
    let coverage =
        folder.run(&["coverage", "gates.yaml", "--json"]).exits(0).json_lines().remove(0);
    let passages = coverage["documents"][0]["passages"].as_array().unwrap().iter();
    let sentences = passages.filter(|it| !it["status"].is_null());
    sentences.map(|it| json!([it["line"], it["status"]])).collect()
}

#[test]
fn each_sentence_has_its_status_however_the_document_was_saved() {
    let expected = json!([
        [3, "waived"],
        [3, "enforced"],
        [4, "uncovered"],
        [10, "warned"],
        [14, "uncovered"],
        [18, "uncovered"],
        [22, "waived"],
        [22, "waived"]
    ]);
    assert_eq!(statuses(&desk(DOCUMENT)), expected);
    assert_eq!(statuses(&desk(&format!("\u{feff}{}", DOCUMENT.replace('\n', "\r\n")))), expected);
    let folder = desk(DOCUMENT);
    folder.run(&["lint", "gates.yaml"]).exits(0);
    let counts = "8 sentences: 1 enforced, 1 warned, 3 waived, 3 uncovered";
    folder.run(&["coverage", "gates.yaml", "--html", "page.html"]).exits(0).prints(counts);
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("twice") && !page.contains("<b>"), "{page}");
    let gaps = folder.run(&["coverage", "gates.yaml", "--uncovered"]).exits(2).prints("desk.md:14");
    assert!(!gaps.stdout.contains("Be kind"));
}

#[test]
fn an_edit_of_the_quoted_words_fails_lint() {
    for amount in ["$400", "$5000", "$500,000", "$500.50", "€500"] {
        let folder = desk(&DOCUMENT.replace("$500", amount));
        let lint = folder.run(&["lint", "gates.yaml"]).exits(2).prints("missing-citation");
        lint.prints("gates.yaml:5:").prints("desk.md:3").prints(amount);
        folder.run(&["coverage", "gates.yaml"]).exits(1).complains("not in `desk.md`");
    }
    let lint = |policy: &str| {
        desk(DOCUMENT).with("gates.yaml", policy).run(&["lint", "gates.yaml"]).exits(2)
    };
    lint(&POLICY.replace("Refunds > ", "")).prints("desk.md:10, and again at desk.md:14");
    lint(&POLICY.replace("Background", "History")).prints("missing-citation");
    lint(&POLICY.replace("Be kind", "''")).prints("missing-citation");
    lint(&POLICY.replace("desk.md", "gone.md")).prints("unreadable-source");
    lint(&POLICY.replace("source: desk.md", "")).prints("name the document under `source`");
}

#[test]
fn a_url_is_not_fetched_and_a_copy_stands_in_for_it() {
    let folder =
        desk(DOCUMENT).with("gates.yaml", POLICY.replace("desk.md", "https://a.invalid/d"));
    folder.run(&["lint", "gates.yaml"]).exits(0).prints("were not checked: pass `--source`");
    folder.run(&["coverage", "gates.yaml"]).exits(1).complains("`--source FILE`");
    folder.run(&["coverage", "gates.yaml", "--source", "desk.md"]).exits(0).prints("1 enforced");
}

#[test]
fn each_file_cites_its_own_document() {
    let team = "version: 1\nsource: desk.md\nwaived: [{cites: Be kind, reason: Ours.}]";
    let folder = desk(DOCUMENT)
        .with("gates.yaml", format!("{POLICY}include: team/gates.yaml"))
        .with("team/gates.yaml", team)
        .with("team/desk.md", "Be kind. Be quick.");
    let counts = "10 sentences: 1 enforced, 1 warned, 4 waived, 4 uncovered";
    folder.run(&["coverage", "gates.yaml"]).exits(0).prints("team/desk.md").prints(counts);
}

#[test]
fn the_examples_quote_their_documents() {
    let Some(data) = shared_data() else { return };
    for (name, file, counts) in [
        ("airline", "all.yaml", [38, 9, 51, 0]),
        ("retail", "all.yaml", [26, 3, 47, 1]),
        ("telecom", "gates.yaml", [8, 0, 92, 5]),
    ] {
        let paths = [
            repository().join("examples").join(name).join(file),
            data.join(name).join("policy.md"),
        ];
        let [policy, document] = paths.each_ref().map(|path| path.to_str().unwrap());
        let ran = Folder::new().run(&["coverage", policy, "--source", document, "--json"]).exits(0);
        let found = ran.json_lines().remove(0);
        let found = ["enforced", "warned", "waived", "uncovered"].map(|key| found[key].clone());
        assert_eq!(found, counts, "{name}");
    }
}

#[test]
fn a_document_is_cut_as_a_reader_would_cut_it() {
    let document = "---
title: Desk
---
Ask Dr. Lee, as Sec. 4 says. Sell in the U.S. Never abroad.

Never pay over $900 unless:
(a) once only;
b. with a receipt; and
(iii) not for food.
• Be brief. <!-- Be long. --> ~~Be loud.~~

<!--
Be rude.
-->
";
    let folder =
        Folder::new().with("gates.yaml", "version: 1\nsource: d.txt").with("d.txt", document);
    let coverage =
        folder.run(&["coverage", "gates.yaml", "--json"]).exits(0).json_lines().remove(0);
    let passages = coverage["documents"][0]["passages"].as_array().unwrap();
    let expected = [
        "Ask Dr. Lee, as Sec. 4 says.",
        "Sell in the U.S.",
        "Never abroad.",
        "Never pay over $900 unless:",
        "(a) once only;",
        "b. with a receipt; and",
        "(iii) not for food.",
        "• Be brief.",
    ];
    assert_eq!(passages.iter().map(|it| &it["text"]).collect::<Vec<_>>(), expected);
    assert_eq!(coverage["uncovered"], expected.len());
}

#[test]
fn a_sign_a_strike_or_a_comment_changes_a_quotation() {
    let policy = "version: 1\nsource: d.md\nwaived: [{cites: go to -50, reason: None.}]";
    let lint = |document: &str| {
        Folder::new().with("gates.yaml", policy).with("d.md", document).run(&["lint", "gates.yaml"])
    };
    lint("It may go to −50.").exits(0);
    for edited in
        ["It may go to 50.", "It may ~~go to -50~~ not.", "No. <!-- It may go to -50. -->"]
    {
        lint(edited).exits(2).prints("missing-citation");
    }
    let folder = desk(DOCUMENT).with("gates.yaml", POLICY.replace("Background", "History"));
    folder.run(&["lint", "gates.yaml"]).prints("no heading is `History`");
}
