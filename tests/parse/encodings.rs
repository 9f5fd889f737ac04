use serde_json::json;

use super::{parse, parse_undeclared};

#[test]
fn every_named_encoding_is_read() {
    let cases: [(&str, &[u8], &str); 11] = [
        ("ASCII", b"a\nx", "x"),
        ("ISO8859-1", b"a\n\xa9\x80", "©\u{80}"),
        ("windows-1252", b"a\n\xa9\x80", "©€"),
        ("UTF16_BigEndian", b"\0a\0\n\x02\xa4", "ʤ"),
        ("UTF16_LittleEndian", b"a\0\n\0\xa4\x02", "ʤ"),
        ("UTF-8", b"a\n\xc3\xa9", "é"),
        ("Shift JIS(CP943)", b"a\n\x82\xa0", "あ"),
        ("Shift JIS (TIBCO)", b"a\n\x82\xa0", "あ"),
        ("EUC-JP", b"a\n\xa4\xa2", "あ"),
        ("Big5", b"a\n\xa4\xa4", "中"),
        ("koi8-r", b"a\n\xc4", "д"),
    ];
    for (name, bytes, text) in cases {
        parse(&format!("encoding: {name}"), bytes).ok().gives(json!([{"a": text}]));
    }
}

#[test]
fn a_byte_order_mark_wins_and_is_no_part_of_the_first_title() {
    for bytes in [&b"\xef\xbb\xbfid\n\xc3\xa9"[..], b"\xff\xfei\0d\0\n\0\xe9\0", b"\xfe\xff\0i\0d\0\n\0\xe9"] {
        parse("encoding: Big5", bytes).ok().gives(json!([{"id": "é"}]));
    }
}

#[test]
fn a_trail_byte_is_no_delimiter() {
    parse("encoding: Shift_JIS", b"a|b\n\x83\x7c|\x87\x40\n").ok().gives(json!([{"a": "ポ", "b": "①"}]));
}

#[test]
fn bad_bytes_fail_the_file_at_their_line() {
    parse_undeclared(b"a\n1\n\"2\n\xe9\"\n").fails_with("BAD_ENCODING").says("line 4").says("`encoding`");
    parse_undeclared(b"a\r1\r\xc3").fails_with("BAD_ENCODING").says("line 3");
    parse("encoding: ASCII", "a\né\n").fails_with("BAD_ENCODING").says("line 2");
    parse_undeclared(b"a\0,\0b\0\n\0").fails_with("BAD_ENCODING").says("UTF-16");
}

#[test]
fn bytes_are_counted_as_the_file_has_them() {
    let fields = "[{name: a, start: 1, length: 4}, {name: n, start: 5, length: 6, type: INTEGER}]";
    let keys = |name: &str| format!("encoding: {name}\nformat: {{type: POSITIONAL, unit: BYTES, fields: {fields}}}");
    let cases: [(&str, &[u8], &str); 5] = [
        ("GBK", b"\x95\x32\x82\x36", "𠀀"),
        ("GBK", b"\x80   ", "€"),
        ("gb18030", b"\xa2\xe3  ", "€"),
        ("EUC-JP", b"\x8f\xb0\xa1 ", "丂"),
        ("Shift_JIS", b"\xf0\x40  ", "\u{e000}"),
    ];
    for (name, bytes, text) in cases {
        parse(&keys(name), [bytes, b"12345678\n"].concat()).ok().gives(json!([{"a": text, "n": 123_456}]));
    }
    parse(&keys("GBK"), b"abcd123456\n\xa2\xe3  12345678\n").fails_with("BAD_ENCODING").says("line 2");
    super::desk_with(&keys("ISO-2022-JP")).run("validate").exits(1).says("`unit: BYTES` cannot count");
}
