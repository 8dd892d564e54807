//! Searching the log, and the calls that no gate looked at.

use std::time::Duration;

use forestall_core::{Timestamp, Verdict};
use forestall_store::{Filter, Store};
use serde_json::json;

use crate::desk::Desk;
use crate::{first_schema, raw_sql};

const POLICY: &str = "
version: 1
redact: [card]
gates:
  - {name: trial, tools: cancel, mode: warn, rules: [{require: '!has(args.late)', message: Tardy.}]}
  - {name: cap, tools: cancel, rules: [{require: '!has(args.late)', message: Basic economy stays.}]}
";

fn searching(text: &str) -> Filter {
    Filter { search: Some(text.parse().unwrap()), ..Filter::default() }
}

async fn found(store: &Store, text: &str) -> Vec<i64> {
    store.oldest(&searching(text), 1000).await.unwrap().iter().map(|it| it.id).collect()
}

async fn sessions(store: &Store, text: &str) -> Vec<String> {
    let calls = store.sessions_matching(&searching(text), 9).await.unwrap();
    calls.into_iter().map(|call| call.session).collect()
}

async fn each_term_matches_from_the_start_of_a_word_in_any_case(location: &str) {
    let desk = Desk::open(location, POLICY);
    let long = "a-very-long-id-that-goes-on-past-the-end-of-a-key-1";
    let file: Vec<_> = (0..2000).map(|number| format!("line{number}")).collect();
    for (session, args) in [
        ("chat-Alpha", json!({"id": "4NQLHD", "late": true, "card": "4242424242"})),
        ("chat-beta", json!({"to": [{"user": "nora_quill_2041"}], "order": "#W55", "n": 70312})),
        ("chat-gamma", json!({"name": "ÉLODIE ΟΔΟΣ", "note": "注文4nqlhdを確認\0%", "id": long})),
        ("", json!({"text": file.join(" ")})),
    ] {
        desk.call(session, "cancel", args).await;
    }
    let store = desk.keeper.store();
    let cases: [(&str, &[i64]); 20] = [
        ("4NQLHD", &[1, 3]),
        ("\"4nq\",", &[1, 3]),
        ("NQLHD", &[]),
        ("4nqlhd alpha", &[1]),
        ("chat-", &[1, 2, 3]),
        ("economy basic", &[1]),
        ("tardy", &[1]),
        ("nora_quill_2041", &[2]),
        ("quill", &[2]),
        ("nora_2041", &[]),
        ("#w55", &[2]),
        ("7031", &[2]),
        ("élodie οδος", &[3]),
        ("確認", &[3]),
        (long, &[3]),
        (&long.replace('1', "2"), &[]),
        ("line1999", &[4]),
        ("4242", &[]),
        ("4%d", &[]),
        ("' OR 1=1 --", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(found(store, text).await, expected, "{text}");
    }
    let rejected = Filter { verdict: Some(Verdict::Reject), ..searching("4nq") };
    assert_eq!(store.newest(&rejected, 9).await.unwrap().len(), 1);
}

async fn pages_follow_each_other_across_segments(location: &str) {
    let desk = Desk::open(location, POLICY);
    let store = desk.keeper.store();
    for last_id in [8100, 8190, 40_000] {
        desk.call("s", "cancel", json!({"id": "other"})).await;
        let skip = if location.contains("://") {
            format!("ALTER TABLE decisions ALTER id RESTART WITH {}", last_id + 1)
        } else {
            format!("UPDATE sqlite_sequence SET seq = {last_id} WHERE name = 'decisions'")
        };
        raw_sql::execute(location, &skip).await;
        for number in 0..70 {
            desk.call("s", "cancel", json!({"id": format!("ord{number}")})).await;
        }
        store.update_search_index().await.unwrap();
    }
    let all = found(store, "ord").await;
    assert_eq!(all.len(), 210);
    let mut paged = Vec::new();
    loop {
        let filter = Filter { before_id: paged.last().copied(), ..searching("ord") };
        let page = store.newest(&filter, 33).await.unwrap();
        if page.is_empty() {
            break;
        }
        paged.extend(page.iter().map(|record| record.id));
    }
    paged.reverse();
    assert_eq!(paged, all);
    assert_eq!(found(store, "ord69").await, [8170, 8260, 40_070]);
}

async fn ungated_calls_are_found_and_pruning_leaves_no_word_behind(location: &str) {
    let desk = Desk::open(location, POLICY);
    for session in ["reader", "other", "reader"] {
        desk.call(session, "read", json!({"id": "4NQLHD"})).await;
    }
    desk.call("writer", "cancel", json!({"id": "4NQLHD"})).await;
    let store = desk.keeper.store();
    assert_eq!(sessions(store, "4nq").await, ["reader", "other"]);
    assert_eq!(sessions(store, "oth").await, ["other"]);
    assert_eq!(found(store, "4nq").await, [1]);

    let later = Timestamp::now() + Duration::from_hours(48);
    store.prune(later, later).await.unwrap();
    for table in ["search_words", "search_segments", "ungated_calls"] {
        assert_eq!(raw_sql::number(location, &format!("SELECT count(*) FROM {table}")).await, 0);
    }
    desk.call("again", "read", json!({"id": "4NQLHD"})).await;
    assert_eq!(sessions(store, "4nq").await, ["again"]);
}

async fn an_index_that_cannot_be_written_changes_no_answer(location: &str) {
    let desk = Desk::open(location, POLICY);
    let store = desk.keeper.store();
    desk.call("s", "cancel", json!({"id": "ord1"})).await;
    store.update_search_index().await.unwrap();
    let refuse = if location.contains("://") {
        "ALTER TABLE search_words ADD CHECK (entry < 2)"
    } else {
        "CREATE TRIGGER t BEFORE INSERT ON search_words BEGIN SELECT raise(ABORT, 'no'); END"
    };
    raw_sql::execute(location, refuse).await;
    for id in ["other", "ord2"] {
        desk.call("s", "cancel", json!({"id": id})).await;
    }
    assert!(store.update_search_index().await.is_err());
    assert_eq!(found(store, "ord").await, [1, 3]);
}

async fn the_first_releases_ungated_calls_are_found(location: &str) {
    first_schema::create(location).await;
    let call =
        r#"INSERT INTO calls VALUES ('c', 'old', 1, 1, 0, 'read', '{"id":"4NQLHD"}', 1, '0')"#;
    raw_sql::execute(location, call).await;
    assert_eq!(sessions(&Store::at(Some(location)).unwrap(), "4nq").await, ["old"]);
}

on_both_stores!(
    each_term_matches_from_the_start_of_a_word_in_any_case,
    pages_follow_each_other_across_segments,
    ungated_calls_are_found_and_pruning_leaves_no_word_behind,
    an_index_that_cannot_be_written_changes_no_answer,
    the_first_releases_ungated_calls_are_found,
);
