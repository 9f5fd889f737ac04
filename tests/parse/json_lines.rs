use serde_json::json;

use super::parse;
use crate::support::Desk;

#[test]
fn undeclared_values_keep_their_digits_and_their_nesting() {
    let lines = "{\"a\":1.10,\"b\":[{\"c\":null}]}\n{\"a\":123456789012345678901234567890,\"é\":\"\\n\"}\n";
    assert_eq!(Desk::new().write("a.jsonl", lines).run("parse a.jsonl").ok().stdout, lines);
}

#[test]
fn declared_fields_are_converted_exactly() {
    let format = "format: {type: JSONL, fields: [{name: d, type: DECIMAL}, {name: x, type: DOUBLE}, {name: t}]}";
    parse(format, "{\"t\": 7, \"x\": \"2000\", \"d\": 12345678901234567.80}\n\n{\"d\": \"1.249\", \"more\": true}\n")
        .ok()
        .gives(json!([
            {"d": "12345678901234567.80", "x": 2000.0, "t": "7"},
            {"d": "1.249", "x": null, "t": null, "more": true},
        ]));
}

#[test]
fn a_line_that_is_no_sound_object_is_rejected() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(64), "]".repeat(64));
    parse("format: {type: JSONL}", format!("[1]\n{{\"a\":1,\"a\":2}}\n{{\"a\":\n{deep}\n{{\"a\":5}}\n"))
        .exits(3)
        .gives(json!([{"a": 5}]))
        .says("the key `a` comes twice")
        .says("1 read, 4 rejected");
}

#[test]
fn blanks_and_escapes_are_read_and_near_misses_are_rejected() {
    let sound = [r#" { "a" : "x\"y" , "\u0062" : [ 1 ] } "#, r#"{"a":"}","b":-1}"#];
    let broken = [r#"{"a":1,}"#, r#"{"a":1 "b":2}"#, r#"{"a":1}}"#, "{1:2}", r#"{"a":1x}"#, "{\"a\":\"\t\"}"];
    parse("format: {type: JSONL}", [&sound[..], &broken].concat().join("\n"))
        .exits(3)
        .gives(json!([{"a": "x\"y", "b": [1]}, {"a": "}", "b": -1}]))
        .says("2 read, 6 rejected");
}
