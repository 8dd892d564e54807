//! Schemas as real generators write them, which the schema gate must read as their servers do.

use forestall::{Cause, Verdict};
use serde_json::{Value as Json, json};

use crate::fixture::{decide, summary};
use crate::schema_gate::{POLICY, load, tools};

/// Asserts which values of the argument `v` fit, with each of these at the root of the schema.
#[track_caller]
fn reads_in(roots: &[Json], schema: &Json, fitting: &Json, unfitting: &Json) {
    for root in roots {
        let mut root = root.clone();
        root["properties"] = json!({"v": schema});
        let policy = load(POLICY, &tools(&root)).unwrap();
        for (values, verdict) in [(fitting, Verdict::Allow), (unfitting, Verdict::Reject)] {
            for value in values.as_array().unwrap() {
                let decision = decide(&policy, json!({"v": value}));
                assert_eq!(decision.verdict, verdict, "{value} in {root}: {}", summary(&decision));
            }
        }
    }
}

/// Each row is a schema, what fits it and what does not, whatever draft it claims.
#[track_caller]
fn reads(rows: &Json) {
    let drafts = [
        None,
        Some("http://json-schema.org/draft-03/schema#"),
        Some("http://json-schema.org/draft-04/schema#"),
        Some("http://json-schema.org/draft-07/schema#"),
        Some("https://json-schema.org/draft/2020-12/schema"),
        Some("https://spec.openapis.org/oas/3.1/dialect/base"),
    ];
    let roots = drafts.map(|draft| {
        json!({
            "$schema": draft,
            "$defs": {"Id": {"type": "integer"}, "Odd": {"type": "file"}},
            "components": {"schemas": {"A note": {"type": "STRING", "nullable": true}}},
        })
    });
    for row in rows.as_array().unwrap() {
        reads_in(&roots, &row[0], &row[1], &row[2]);
    }
}

#[test]
fn null_fits_wherever_a_schema_says_that_it_does() {
    let id = json!({"$ref": "#/$defs/Id"});
    reads(&json!([
        [{"type": "string", "nullable": true}, [null, "a"], [1]],
        [{"type": "string", "nullable": false}, ["a"], [null]],
        [{"type": "string", "x-nullable": true}, [null], [1]],
        [{"type": "string", "default": null}, [null], [1]],
        [{"type": "string", "enum": ["a"], "nullable": true}, [null, "a"], ["b"]],
        [{"type": ["string", "null"], "enum": ["a"]}, [null, "a"], ["b"]],
        [{"const": "a", "nullable": true}, [null, "a"], ["b"]],
        [{"$ref": "#/$defs/Id", "nullable": true}, [null, 1], ["a"]],
        [{"allOf": [id], "nullable": true}, [null, 1], ["a"]],
        [{"anyOf": [id, {"type": "boolean"}], "nullable": true}, [null, 1, true], ["a"]],
        [{"oneOf": [id, {"type": "boolean"}], "nullable": true}, [null, 1, true], ["a"]],
        [{"oneOf": [true, {"type": "null"}]}, [null, 1], []],
        [{"$ref": "#/components/schemas/A%20note"}, [null, "a"], [1]],
    ]));
}

#[test]
fn older_drafts_and_openapi_are_read_whatever_the_schema_claims() {
    let pair = json!([{"type": "string"}, {"$ref": "#/properties/v/items/0"}]);
    reads(&json!([
        [{"minimum": 0, "exclusiveMinimum": true}, [0.5], [0]],
        [{"maximum": 9, "exclusiveMaximum": false}, [9], [10]],
        [{"exclusiveMinimum": 0}, [1], [0]],
        [{"multipleOf": 0.01}, [0.07, 19.99], [0.001]],
        [{"properties": {"a": {"required": true}, "b": {"required": false}}}, [{"a": 1}], [{"b": 1}]],
        [{"properties": {"id": {"readOnly": true}}, "required": ["id", "a", "a"]}, [{"a": 1}], [{}]],
        [{"items": pair}, [["a", "b", 3]], [["a", 2]]],
        [{"items": pair, "additionalItems": false}, [["a", "b"]], [["a", "b", "c"]]],
        [{"dependencies": {"a": ["b"], "c": {"required": ["d"]}}}, [{"b": 1}], [{"a": 1}, {"c": 1}]],
        [{"type": "any"}, [1, null], []],
    ]));
}

#[test]
fn geminis_dialect_and_other_languages_habits_are_read() {
    reads(&json!([
        [{"type": "ARRAY", "items": {"type": "STRING"}, "minItems": "1"}, [["a"]], [[], [1], "a"]],
        [{"type": "INTEGER", "format": "enum", "enum": ["101"]}, [101], [102]],
        [{"any_of": [{"type": "STRING", "max_length": 1}], "enum": null}, ["a"], ["ab", 1]],
        [{"type": "dict", "properties": {"a": {"type": "int"}}}, [{"a": 1}], [{"a": "1"}]],
        [{"type": "object", "properties": [], "required": null, "title": 5}, [{"a": 1}], [1]],
        [{"properties": {"type": {"const": {"type": "A"}}}}, [{"type": {"type": "A"}}], [{"type": 1}]],
    ]));
}

#[test]
fn a_format_only_describes_in_every_draft() {
    let dates = json!([{"type": "string", "format": "date"}, {"type": "string", "format": "time"}]);
    reads(&json!([
        [{"type": "string", "format": "date-time"}, ["2024-05-15T15:00:00", "soon"], [1]],
        [{"type": "string", "contentEncoding": "base64"}, ["a-_"], [1]],
        [{"oneOf": dates}, ["2024-05-15"], [1]],
    ]));
}

#[test]
fn patterns_match_as_in_python_or_javascript() {
    let rows = json!([
        [r"^[\w-.]+$", ["a-b.c", "é"], ["a b", "a,b"]],
        [r"^[+-\d]+$", ["+1-"], [","]],
        [r"^[\w-.]{1,255}$", ["é"], [""]],
        [r"^[^\w]$", ["é", "-"], ["a"]],
        [r"\A(?P<year>\d{4})-(?P=year)\Z", ["2024-2024"], ["2024-2025"]],
        [r"^a{,2}$", ["", "aa"], ["aaa"]],
        [r"^{\w+}$", ["{id}"], ["id"]],
        [r"^[^]+$", ["a\nb"], [""]],
        [r"^[][]+$", ["[]"], ["a"]],
        [r"^\<\_\/\é\>$", ["<_/é>"], ["_/é"]],
        [r"^(?!-)[\p{L}-]+(?<!-)$", ["ü-a"], ["-a", "a-"]],
        [r"^[[:alpha:]]+$", ["ab"], ["1"]],
        [r"/^ab$/i", ["AB"], ["abc"]],
    ]);
    for row in rows.as_array().unwrap() {
        reads_in(&[json!({})], &json!({"pattern": row[0]}), &row[1], &row[2]);
    }
    let keyed = json!({"patternProperties": {r"^[\w-.]+$": {"type": "integer"}}, "additionalProperties": false});
    reads(&json!([[keyed, [{"a.b": 1}], [{"a.b": "1"}, {"a b": 1}]]]));
}

#[test]
fn what_cannot_be_checked_leaves_the_rest_checked_and_rejects_nothing() {
    let odd = json!({"$ref": "#/$defs/Odd"});
    reads(&json!([
        [{"type": "string", "pattern": "(", "maxLength": 2}, ["a"], ["abc", 1]],
        [{"type": "string", "minimum": "2024-01-01"}, ["a"], [1]],
        [{"type": "array", "items": {"$ref": "#/$defs/Absent"}}, [[1]], [1]],
        [{"type": "array", "items": {"$ref": "other.json"}}, [[1]], [1]],
        [{"type": "array", "enum": ["a", "b"]}, [["a"]], ["a"]],
        [{"type": "string", "not": {"pattern": "("}}, ["a"], [1]],
        [{"type": "string", "if": odd, "then": false}, ["a"], [1]],
        [{"oneOf": [odd, {"type": "string"}]}, ["a"], []],
        [{"patternProperties": {"(": true}, "additionalProperties": false}, [{"a": 1}], []],
        [{"allOf": [{"$ref": "#/absent"}], "unevaluatedProperties": false}, [{"a": 1}], []],
    ]));
}

#[test]
fn a_sound_schema_is_checked_in_full() {
    let tree = json!({"items": {"$ref": "#/properties/v"}, "type": "array"});
    let pasted = json!({"$defs": {"Own": {"type": "string"}}, "items": {"$ref": "#/$defs/Own"}});
    reads(&json!([
        [{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}], [{}, {"a": 1, "b": 1}]],
        [{"not": {"pattern": "^a"}}, ["b"], ["a"]],
        [{"if": {"minimum": 5}, "then": {"multipleOf": 5}}, [4, 10], [6]],
        [tree, [[[], [[]]]], [[[1]]]],
        [pasted, [["a"]], [[1]]],
        [{"prefixItems": [{"$anchor": "a", "type": "string"}, {"$ref": "#a"}]}, [["a", "b"]], [["a", 1]]],
        [{"prefixItems": [{"$id": "A", "type": "string"}, {"$ref": "A"}]}, [["a", "b"]], [["a", 1]]],
    ]));
}

#[test]
fn a_fault_within_a_nullable_object_is_named() {
    let address = json!({"type": "object", "properties": {"zip": {"pattern": r"^\d+$"}}});
    let properties = json!({
        "to": {"$ref": "#/$defs/Address", "nullable": true},
        "note": {"type": "STRING", "nullable": true},
    });
    let schema = json!({"properties": properties, "$defs": {"Address": address}});
    assert_eq!(
        summary(&decide(&load(POLICY, &tools(&schema)).unwrap(), json!({"to": {"zip": "x"}}))),
        r#"reject by g: The arguments do not fit write(to?, note?: string | null): args.to.zip: "x" does not match "^\d+$". Correct them and try again."#
    );
}

#[test]
fn the_cause_of_an_error_is_found_from_the_same_reading() {
    let policy = "version: 1\ntools: tools.json\n\
                  gates: [{name: g, tools: write, rules: [{require: \"args.v != 'x'\"}]}]";
    let schema =
        json!({"type": "OBJECT", "properties": {"v": {"type": "STRING", "nullable": true}}});
    let policy = load(policy, &tools(&schema)).unwrap();
    assert_eq!(summary(&decide(&policy, json!({"v": null}))), "allow");
    assert_eq!(decide(&policy, json!({"v": ["x"]})).errors[0].cause, Cause::Call);
}
