//! `forestall compare`.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, shared_data};

/// How many of the paper's 50 tasks had 0 to 5 successes, derived from its table of pass^k.
const VANILLA: [usize; 6] = [21, 8, 8, 6, 3, 4];
const GATED: [usize; 6] = [19, 7, 3, 5, 3, 13];

/// JSON Lines for tasks given as successes and trials, where `fired` gives each task's field.
fn lines(tasks: impl IntoIterator<Item = (usize, usize)>, fired: fn(usize) -> Json) -> String {
    let mut text = String::new();
    for (task, (successes, trials)) in tasks.into_iter().enumerate() {
        for trial in 0..trials {
            let (success, fired) = (trial < successes, fired(task));
            let line = json!({"task": task, "trial": trial, "success": success, "fired": fired});
            text += &(line.to_string() + "\n");
        }
    }
    text
}

fn plain(tasks: &[(usize, usize)]) -> String {
    lines(tasks.iter().copied(), |_| Json::Null)
}

/// The paper's counts. Which tasks pair up, and which of them fire, is our own construction.
fn paper() -> [String; 2] {
    let [vanilla, gated] = [VANILLA, GATED].map(|counts| {
        (0..6).flat_map(|successes| vec![(successes, 5); counts[successes]]).collect::<Vec<_>>()
    });
    let mixed = (0..50).map(|task| gated[if task % 3 == 0 { (task + 15) % 51 } else { task }]);
    [plain(&vanilla), lines(mixed, |task| if task >= 24 { json!(["bags"]) } else { json!([]) })]
}

fn arms([vanilla, gated]: [String; 2]) -> Folder {
    Folder::new().with("a", vanilla).with("b", gated)
}

fn report(folder: &Folder, arguments: &[&str]) -> Json {
    folder.run(&[&["compare", "--json"], arguments].concat()).exits(0).json_lines().remove(0)
}

#[track_caller]
fn assert_near(actual: &Json, expected: &[f64], tolerance: f64) {
    let values = actual.as_array().cloned().unwrap_or_else(|| vec![actual.clone()]);
    let near = |(value, expected): (&Json, _)| f64::abs(value.as_f64().unwrap() - expected);
    assert_eq!(values.len(), expected.len(), "{actual} is not {expected:?}");
    let agree = values.iter().zip(expected).map(near).all(|gap| gap <= tolerance);
    assert!(agree, "{actual} is not {expected:?}");
}

#[test]
fn gives_the_published_figures_of_tau_bench() {
    let Some(data) = shared_data() else { return };
    let arm = format!("gpt-4o={}", data.join("airline/tau1/gpt-4o.json").display());
    Folder::new().run(&["compare", &arm]).exits(0).prints("0.420   0.273   0.220   0.200\n");
}

#[test]
fn reproduces_the_table_of_the_paper() {
    let report = report(&arms(paper()), &["vanilla=a", "gated=b"]);
    assert_near(&report["arms"][0]["pass_k"], &[0.296, 0.168, 0.116, 0.092, 0.080], 1e-12);
    assert_near(&report["arms"][1]["pass_k"], &[0.420, 0.332, 0.294, 0.272, 0.260], 1e-12);
    assert_near(&report["differences"][0]["delta"], &[0.124], 1e-12);
}

/// The references are from `scipy.stats.bootstrap` 1.17.1 on `paper()`, with `paired=True`,
/// `method="percentile"`, `n_resamples=20000` and `rng=0`; P is twice its smaller tail.
#[test]
fn intervals_agree_with_scipy() {
    let report = report(&arms(paper()), &["vanilla=a", "gated=b"]);
    let difference = &report["differences"][0];
    for (estimate, tasks, ci, p) in [
        (difference, 50, [0.024, 0.220], 0.0195),
        (&difference["fired"], 26, [-0.0538, 0.2923], 0.1871),
        (&difference["not_fired"], 24, [0.050, 0.2167], 0.0002),
    ] {
        assert_eq!(estimate["tasks"], tasks);
        // A resampled mean moves in steps of one success, and two generators may differ by one.
        assert_near(&estimate["ci"], &ci, 0.2 / f64::from(tasks) + 1e-4);
        // Three standard errors of the difference between two such estimates.
        assert_near(&estimate["p"], &[p], 3.0 * f64::sqrt(4.0 * p / 20_000.0));
    }
}

/// A separate implementation of the generator finds 218 resamples at or below zero.
#[test]
fn a_seed_gives_the_same_figures_in_every_release() {
    let report = report(&arms(paper()), &["a", "b"]);
    assert_near(&report["differences"][0]["p"], &[2.0 * 219.0 / 20_001.0], 1e-12);
}

#[test]
fn only_the_seed_changes_the_result() {
    let clean = report(&arms(paper()), &["a", "b"]);
    let resave = |text: String| {
        format!("\u{feff}{}", text.lines().rev().collect::<Vec<_>>().join("\r\n\r\n"))
    };
    assert_eq!(report(&arms(paper().map(resave)), &["a", "b"]), clean);
    assert_ne!(
        report(&arms(paper()), &["a", "b", "--seed=1"])["differences"],
        clean["differences"]
    );
}

#[test]
fn each_task_weighs_the_same_whatever_its_trials() {
    let report = report(&arms([plain(&[(1, 2), (3, 4)]), plain(&[(3, 3), (1, 1)])]), &["a", "b"]);
    assert_near(&report["arms"][0]["pass_k"], &[0.625, 0.25], 1e-12);
    assert_near(&report["differences"][0]["delta"], &[0.375], 1e-12);
    assert_eq!(report["differences"][0]["not_fired"], Json::Null);
}

#[test]
fn an_arm_does_not_differ_from_itself() {
    let same = &report(&arms(paper()), &["one=b", "other=b"])["differences"][0];
    assert_eq!(json!([same["delta"], same["ci"], same["p"]]), json!([0.0, [0.0, 0.0], 1.0]));
}

#[test]
fn lists_the_tasks_that_fired_and_lost_ground() {
    let gated = lines([(1, 2), (0, 2), (0, 2), (2, 2)], |task| json!(task != 2));
    let folder = arms([plain(&[(2, 2); 4]), gated]);
    let lost = |task, rate| json!({"task": task, "baseline": 1.0, "rate": rate, "gates": []});
    let found = &report(&folder, &["a", "b"])["differences"][0]["lost_ground"];
    assert_eq!(*found, json!([lost("1", 0.0), lost("0", 0.5)]));
    folder.run(&["compare", "a", "b"]).prints("where a gate fired").prints("task 1 ");
}

#[test]
fn a_leave_one_out_arm_is_compared_with_its_whole_arm() {
    let folder = arms([plain(&[(0, 2); 10]), plain(&[(2, 2); 10])]).with("c", plain(&[(1, 2); 10]));
    let names = ["off=a", "on=b", "half=c", "on-without-x=c", "without-y=b"];
    let report = report(&folder, &names);
    let brief =
        |at: usize| json!(["gate", "whole", "delta"].map(|key| &report["removals"][at][key]));
    assert_eq!([brief(0), brief(1)], [json!(["x", "on", -0.5]), json!(["y", "half", 0.5])]);
    folder.run(&[&["compare"], &names[..]].concat()).prints("x from on").prints("-50.0 to -50.0");
    folder.run(&[&["compare", "--html", "page.html"], &names[..]].concat()).exits(0);
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    let rows = page.split_once("Leaving one gate out").unwrap().1.split("<li>").skip(1).take(2);
    let is_red = |row: &str| row.contains("whisker bad");
    assert_eq!(rows.map(is_red).collect::<Vec<_>>(), [false, true], "x helps, and y does harm");
    folder.run(&["compare", "a", "without-x=b"]).exits(0).complains("`without-x` has no whole arm");
}

#[test]
fn reads_tau2_results_and_copies_none_of_their_configuration() {
    let results = json!({"info": {"api_key": "sk-secret"}, "simulations": [
        {"task_id": "0", "trial": 0, "reward_info": {"reward": 0.5}, "fired": ["bags"]},
        {"task_id": "0", "trial": 1, "reward_info": {"reward": 1.0}},
        {"task_id": "0", "trial": 2, "reward_info": null},
    ]});
    let folder = arms([plain(&[(1, 1)]), format!("{results:#}")]);
    let ran = folder.run(&["compare", "a", "b", "--json"]).prints(r#""rate":0.5,"gates":["bags"]"#);
    assert!(!ran.complains("`b`: left out 1 of its trials").stdout.contains("sk-secret"));
}

#[test]
fn names_the_tasks_that_differ() {
    let folder = arms([plain(&[(1, 1); 3]), plain(&[(1, 1)])]);
    folder.run(&["compare", "a", "b"]).exits(1).complains("tasks differ: `b` lacks `1`, `2`;");
    assert_eq!(report(&folder, &["a", "b", "--skip-tasks", "1,2"])["arms"][0]["tasks"], 1);
    folder.run(&["compare", "x=a", "x=a"]).exits(1).complains("two arms are named `x`");
}

#[test]
fn bad_results_are_refused_with_their_place() {
    let first = plain(&[(1, 1)]);
    for (second, message) in [
        (first.as_str(), "a:2: trial `0` of task `0` is already on line 1"),
        (r#"{"task":1,"trial":0}"#, "a:2: `success` is missing"),
        (r#"{"task":1,"success":1}"#, "a:2: `trial` is missing"),
        (r#"{"task":1,"trial":0,"success":0.5}"#, "a:2: `success` must be `true`, `false`, 1 or 0"),
        (r#"{"task":1,"trial":0,"success":1,"fired":"x"}"#, "a:2: `fired` must be a list of gate"),
        ("7", "a:2: this is not a trial"),
        ("{]", "invalid JSON: key must be a string at line 2"),
    ] {
        let folder = Folder::new().with("a", first.clone() + second);
        folder.run(&["compare", "a"]).exits(1).complains(message);
    }
    Folder::new().with("a", "").run(&["compare", "a"]).exits(1).complains("has no scored trials");
}

#[test]
fn few_tasks_get_a_warning_and_no_claim() {
    for (tasks, is_enough) in [(1, false), (9, false), (10, true)] {
        let folder = arms([plain(&vec![(0, 1); tasks]), plain(&vec![(1, 1); tasks])]);
        let ran = folder.run(&["compare", "a", "b", "--html", "page.html"]).exits(0);
        let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
        let warning = format!("a difference: that takes 10, and the arms have {tasks}");
        assert_eq!(ran.stderr.contains(&warning), !is_enough);
        let claims =
            [ran.stdout.contains("0.0001"), page.contains("beats"), page.contains("interval of")];
        assert_eq!(claims, [is_enough; 3]);
    }
}

#[test]
fn an_unknown_task_to_skip_is_among_the_reports_warnings() {
    let trial = |task| format!(r#"{{"task": {task}, "trial": 0, "success": true}}"#);
    let folder = Folder::new().with("a", [1, 2].map(trial).join("\n"));
    let report = folder.run(&["compare", "a", "--skip-tasks", "9, 2", "--json"]).json_lines();
    assert_eq!(report[0]["arms"][0]["tasks"], 1);
    assert_eq!(report[0]["warnings"], json!(["`--skip-tasks`: no arm has the task `9`"]));
}
