//! The pages that `audit` and `compare` write with `--html`.

use serde_json::{Value as Json, json};

use crate::harness::Folder;

/// Text that would close an attribute and an element, then run, if it were not escaped.
const MARKUP: &str = "\"></pre><script>alert(1)</script>";
const ESCAPED: &str = "&#60;script&#62;alert(1)&#60;/script&#62;";

const POLICY: &str = "\
version: 1
writes: [refund]
gates:
  - name: refund_limit
    tools: [refund]
    rules:
      - require: args.amount <= 100
        message: 'Too much for ${args.note}.'
";

/// A conversation with one blocked refund of 500, whose task expects a refund of `expected`.
fn run(task: &str, expected: u32, text: &str) -> (Json, Json) {
    let action = json!({"name": "refund", "arguments": {"amount": expected}});
    let call = json!({"id": "1", "name": "refund", "arguments": {"amount": 500, "note": text}});
    let simulation = json!({
        "id": format!("run {task} {text}"), "task_id": task, "trial": 0,
        "reward_info": {"reward": 0.0},
        "messages": [
            {"role": "user", "content": format!("user {text}")},
            {"role": "assistant", "content": format!("agent {text}"), "tool_calls": [call]},
            {"role": "tool", "id": "1", "content": format!("result {text}"), "error": false},
        ],
    });
    (json!({"id": task, "evaluation_criteria": {"actions": [action]}}), simulation)
}

fn audit_folder(runs: Vec<(Json, Json)>) -> Folder {
    let (tasks, simulations): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
    let info = json!({"llm_args": {"api_key": "not-for-sharing"}});
    let results = json!({"info": info, "tasks": tasks, "simulations": simulations});
    Folder::new().with("gates.yaml", POLICY).with("runs.json", results.to_string())
}

fn audit_page(runs: Vec<(Json, Json)>) -> String {
    page(&audit_folder(runs), &["audit", "gates.yaml", "runs.json"])
}

/// Results with a trial of each of ten tasks, of which the first `successes` succeed.
fn arm(successes: usize) -> String {
    let trial = |task| json!({"task": task, "trial": 0, "success": task < successes}).to_string();
    (0..10).map(trial).collect::<Vec<_>>().join("\n")
}

fn comparison_page(name: &str, baseline: usize, successes: usize) -> String {
    let folder = Folder::new().with("a.jsonl", arm(baseline)).with("b.jsonl", arm(successes));
    page(&folder, &["compare", "plain=a.jsonl", &format!("{name}=b.jsonl")])
}

/// Runs the command with `--html`, and checks that the page stands alone.
fn page(folder: &Folder, arguments: &[&str]) -> String {
    folder.run(&[arguments, &["--html", "page.html"]].concat()).exits(0);
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains(r#"Content-Security-Policy" content="default-src 'none';"#));
    for unwanted in ["<script", "src=", "href=", "url(", "@import", "NaN"] {
        assert!(!page.contains(unwanted), "`{unwanted}` in:\n{page}");
    }
    page
}

#[test]
fn markup_in_a_transcript_shows_as_text() {
    let page = audit_page(vec![run(MARKUP, 500, MARKUP)]);
    for place in ["Task", "user", "agent", "result", "Too much for"] {
        let text = format!("{place} &#34;&#62;&#60;/pre&#62;{ESCAPED}");
        assert!(page.contains(&text), "no `{text}` in:\n{page}");
    }
}

#[test]
fn markup_in_the_name_of_an_arm_shows_as_text() {
    assert!(comparison_page(MARKUP, 1, 9).contains(ESCAPED));
}

#[test]
fn false_blocks_come_before_true_ones() {
    let page = audit_page(vec![run("wrong", 50, "hello"), run("right", 500, "hello")]);
    let order = ["<h2>False blocks", "Task right", "<h2>True blocks", "Task wrong"];
    assert!(order.map(|text| page.find(text).unwrap()).is_sorted());
}

#[test]
fn precision_is_drawn_on_its_interval() {
    let page = audit_page(vec![run("wrong", 50, "hello"), run("right", 500, "hello")]);
    assert!(page.contains(r#"<circle cx="50%""#));
    assert!(page.contains(r#"<line x1="9.45%" x2="90.55%""#));
}

#[test]
fn a_page_holds_nothing_of_the_configuration() {
    assert!(!audit_page(vec![run("1", 500, "hello")]).contains("not-for-sharing"));
}

#[test]
fn a_difference_is_claimed_only_if_its_interval_excludes_zero() {
    assert!(comparison_page("gated", 1, 9).contains("“gated” beats “plain” by 80.0 points"));
    assert!(comparison_page("gated", 9, 1).contains("“gated” trails “plain” by 80.0 points"));
    assert!(comparison_page("gated", 4, 5).contains("No clear difference"));
    assert!(comparison_page("gated", 0, 0).contains("No clear difference"));
}

#[test]
fn a_page_that_cannot_be_written_is_named() {
    audit_folder(vec![run("1", 500, "hello")])
        .run(&["audit", "gates.yaml", "runs.json", "--html", "absent/page.html"])
        .exits(1)
        .complains("cannot write `absent/page.html`");
}
