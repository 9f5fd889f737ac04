use serde_json::json;

use super::parse;

fn format(keys: &str, fields: &str) -> String {
    format!("format: {{type: POSITIONAL, {keys} fields: [{fields}]}}")
}

const TWO_AND_FOUR: &str = "{name: a, start: 1, length: 2}, {name: b, start: 3, length: 4}";

#[test]
fn widths_are_in_characters() {
    parse(&format("", TWO_AND_FOUR), "12°456\n 1 é  ignored\n")
        .ok()
        .gives(json!([{"a": "12", "b": "°456"}, {"a": "1", "b": "é"}]));
}

#[test]
fn widths_may_be_in_the_files_own_bytes() {
    let bytes = format("unit: BYTES,", TWO_AND_FOUR);
    parse(&format!("encoding: Shift_JIS\n{bytes}"), b"\x82\xa0\xb1x\x81\x40z\n1\x82\xa0\n")
        .exits(3)
        .gives(json!([{"a": "あ", "b": "ｱx"}]))
        .says("line 2: `a`: the field starts or ends inside a character");
    parse(&bytes, "é°45z\n").ok().gives(json!([{"a": "é", "b": "°45"}]));
}

#[test]
fn short_lines_are_padded_but_a_number_is_never_cut() {
    parse(&format("", "{name: a, start: 1, length: 5}"), "ab\ncd\n").ok().gives(json!([{"a": "ab"}, {"a": "cd"}]));
    parse(
        &format("", "{name: a, start: 1, length: 1}, {name: n, start: 2, length: 3, type: INTEGER}"),
        "a\nb12\nc123\n",
    )
    .exits(3)
    .gives(json!([{"a": "a", "n": null}, {"a": "c", "n": 123}]))
    .says("CUT_FIELD");
}

#[test]
fn decimals_may_be_implied() {
    parse(&format("", "{name: n, start: 1, length: 6, type: DECIMAL, scale: 2}"), "012490\n00005-\n 12.50\n  12.5\n")
        .exits(3)
        .gives(json!([{"n": "124.90"}, {"n": "-0.05"}, {"n": "12.50"}]))
        .says("line 4");
}

#[test]
fn a_date_of_zeros_is_null_and_fields_may_overlap() {
    let fields = "{name: day, start: 1, length: 6, type: DATE, pattern: '%y%m%d'}, {name: year, start: 1, length: 2}";
    parse(&format("", fields), "270125\n000000\n")
        .ok()
        .gives(json!([{"day": "2027-01-25", "year": "27"}, {"day": null, "year": "00"}]));
}

#[test]
fn records_of_a_fixed_length_need_no_line_ends() {
    for file in ["ab°defghijkl", "ab°def\r\nghijkl\r\n"] {
        parse(&format("recordLength: 6,", TWO_AND_FOUR), file)
            .ok()
            .gives(json!([{"a": "ab", "b": "°def"}, {"a": "gh", "b": "ijkl"}]));
    }
}

#[test]
fn record_types_may_be_told_by_their_length() {
    let format = "record: long\nformat:\n  type: POSITIONAL\n  records:\n  \
        - {name: short, fields: [{name: a, start: 1, length: 2}]}\n  - {name: long, fields: [{name: b, start: 1, length: 3}]}";
    parse(format, "éa\néab\néabc\n").exits(3).gives(json!([{"b": "éab"}])).says("line 3");
}
