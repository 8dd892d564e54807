//! A result that is stored as text reads as it would have if it had been parsed first.

use forestall_core::record::ToolResult;
use forestall_core::record_text::RecordText;

#[test]
fn a_record_is_what_parsing_it_would_give() {
    for text in [
        "{}",
        r#" [1.50, 1e400, "a\n b", {"type": "resource"}] "#,
        r#"{"text": "é\ud83d\ude00", "n": 18446744073709551617}"#,
        "{\r\n  \"a\": [\n    \" b \",\n    \"\u{a0}\"\n  ]\n}",
    ] {
        let record = RecordText::new(text).expect(text);
        assert_eq!(record.to_result(), ToolResult::new(text.into(), true));
    }
}

#[test]
fn our_own_writing_is_refused_for_its_keys_alone() {
    let is_record = |text: &str| RecordText::of_own_writing(text.to_owned()).is_some();
    assert!(is_record(r#"{"a":1}"#));
    assert!(!is_record(r#"{"content":[],"structuredContent":5}"#));
    assert!(!is_record(r#"[{"$serde_json::private::Number":"x"}]"#));
}

#[test]
fn what_is_unwrapped_mended_or_unreadable_is_no_record() {
    let too_deep = "[".repeat(128) + &"]".repeat(128);
    let keys: Vec<_> = (0..40).chain([30]).map(|key| format!(r#""{key}": 0"#)).collect();
    let repeated_late = format!("{{{}}}", keys.join(","));
    for text in [
        "",
        "5",
        r#""{}""#,
        "{} and more",
        "[unclosed",
        r#"{"content": [], "structuredContent": 5}"#,
        r#"{"c\u006Fntent": [], "structuredContent": 5}"#,
        r#"[{"type": "text", "text": "5"}]"#,
        r#"[{"type": "resource", "resource": {"\u0074ext": "5"}}]"#,
        r#"["\ud83d"]"#,
        r#"{"a": 1, "\u0041": 2, "A": 3}"#,
        r#"{"$serde_json::private::Number": "x"}"#,
        &repeated_late,
        &too_deep,
    ] {
        assert!(RecordText::new(text).is_none(), "{text}");
    }
}
