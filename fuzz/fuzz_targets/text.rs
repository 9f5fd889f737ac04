//! The readers of delimited, positional and JSON text, on a whole file and on a growing one.
//!
//! The first byte chooses the format, the second the encoding and line ends, and the third where the file is cut.

#![no_main]

use std::sync::LazyLock;

use nightdesk::format::{FileHeader, Position, Progress, Reader, Settings};
use nightdesk::manifest::EndOfLine;
use nightdesk_fuzz::{examine, file_of, read, readers};
use serde_json::json;

static READERS: LazyLock<Vec<Vec<Reader>>> = LazyLock::new(|| {
    let typed = json!([
        {"name": "a", "type": "DECIMAL"}, {"name": "b", "type": "DATETIME"}, {"name": "c", "type": "INTEGER"},
        {"name": "d", "required": true},
    ]);
    let placed = json!([
        {"name": "a", "start": 1, "length": 2}, {"name": "b", "start": 2, "length": 3, "type": "DOUBLE", "scale": 1},
        {"name": "c", "start": 5, "length": 6, "type": "DATE", "pattern": "%y%m%d"},
    ]);
    let (mark, sum) = (json!({"name": "t"}), "sum(../entry[amount > 0]/amount) mod 1000");
    let nested = json!([
        {"name": "batch", "match": {"t": ["B"]}, "fields": [mark, {"name": "company"}]},
        {"name": "entry", "parent": "batch", "match": {"t": ["E"]}, "fields": [mark, {"name": "amount", "type": "DECIMAL"}]},
        {"name": "control", "parent": "batch", "match": {"t": ["C"]}, "required": true,
            "fields": [mark, {"name": "total", "type": "DECIMAL", "equals": sum}]},
    ]);
    let formats = json!([
        {}, {"fields": typed}, {"type": "JSONL"}, {"type": "JSONL", "fields": typed},
        {"type": "POSITIONAL", "fields": placed}, {"type": "POSITIONAL", "unit": "BYTES", "fields": placed},
        {"type": "POSITIONAL", "recordLength": 10, "fields": placed},
        {"delimiter": ",", "header": false, "records": nested},
        {"header": false}, {"header": false, "fields": typed},
        {"delimiter": ";;", "quote": "é"}, {"delimiter": " ", "repeatingDelimiter": true, "trim": true},
    ]);
    let encoded = |name| Settings { encoding: Some(name), ..Settings::default() };
    let ended = |end_of_line| Settings { end_of_line, user_defined_eol: Some("~~"), ..Settings::default() };
    let encodings = ["UTF-8", "Shift_JIS", "UTF-16LE", "ISO8859-1", "GB18030"].map(encoded);
    let ends = [EndOfLine::UserDefined, EndOfLine::SystemAndUserDefined].map(ended);
    encodings.into_iter().chain(ends).map(|settings| readers(&formats, settings)).collect()
});

fn follow(reader: &Reader, bytes: &[u8], cut: usize) {
    let (mut position, progress) = (Position::default(), Progress::default());
    for (written, flush) in [(&bytes[..cut.min(bytes.len())], false), (bytes, true)] {
        let (growing, mut copy) = (file_of(written), Vec::new());
        if let Ok(Some(increment)) = reader.increment(&growing, "", position, flush, &progress) {
            assert!(position.offset < increment.to.offset && increment.to.offset <= written.len() as u64);
            position = increment.to;
            increment.copy(&growing, &mut copy).unwrap();
            examine(reader.check_increment(file_of(&copy), &increment, &FileHeader::default(), &progress));
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [format, settings, cut, bytes @ ..] = input else { return };
    let readers = &READERS[usize::from(*settings) % READERS.len()];
    let reader = &readers[usize::from(*format) % readers.len()];
    read(reader, bytes);
    if !reader.is_strict() && *cut > 0 {
        follow(reader, bytes, usize::from(*cut));
    }
});
