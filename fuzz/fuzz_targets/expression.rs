//! The expression compiler and evaluator, on a nested record and on a flat one with a field of every type.

#![no_main]

use std::sync::LazyLock;

use nightdesk::format::{Checked, Entry, FileHeader, Progress, ReadError, Reader, Settings};
use nightdesk::value::Value;
use nightdesk::xpath::{Error, Expression, Record};
use serde_json::json;

const FILES: [&str; 2] = [
    "B,ACME\nE,0.10\nE,-79228162514264337593543950\nE,\nB,é😀\n",
    r#"{"i": -9223372036854775808, "f": 1e308, "d": "10.50", "b": false, "day": "9999-12-31", "at": "2027-01-25T01:00:00+02:00", "t": "é 7", "l": [{"q": 2, "p": [0.10, "a"]}, null]}"#,
];

static READERS: LazyLock<Vec<Reader>> = LazyLock::new(|| {
    let mark = json!({"name": "t"});
    let nested = json!([
        {"name": "batch", "match": {"t": ["B"]}, "fields": [mark, {"name": "company"}]},
        {"name": "entry", "parent": "batch", "match": {"t": ["E"]}, "fields": [mark, {"name": "d", "type": "DECIMAL"}]},
    ]);
    let types =
        [("i", "INTEGER"), ("f", "DOUBLE"), ("d", "DECIMAL"), ("b", "BOOLEAN"), ("day", "DATE"), ("at", "DATETIME")];
    let flat = types.map(|(name, kind)| json!({"name": name, "type": kind}));
    let formats = json!([{"delimiter": ",", "header": false, "records": nested}, {"type": "JSONL", "fields": flat}]);
    nightdesk_fuzz::readers(&formats, Settings::default())
});

thread_local! {
    static CHECKED: Vec<Checked<'static>> = READERS.iter().zip(FILES).map(|(reader, text)| {
        reader.check(nightdesk_fuzz::file_of(text.as_bytes()), &FileHeader::default(), &Progress::default()).unwrap()
    }).collect();
}

/// A refusal points at whole characters of the text, which a message underlines.
fn accepted<T>(outcome: Result<T, Error>, text: &str) -> Option<T> {
    outcome.inspect_err(|error| assert!(text.get(error.span.clone()).is_some(), "{error:?}")).ok()
}

fn evaluate<'a>(expression: &'a Expression, record: impl Record<'a>) {
    let header = &[Value::Text("/in/a.csv"), Value::Text("a.csv")];
    let _ = expression.test(record, header);
    for cell in [expression.value(record, header), expression.first(record, header)].into_iter().flatten() {
        let mut json = Vec::new();
        cell.get().write_json(&mut json);
        nightdesk_fuzz::assert_json(str::from_utf8(&json).unwrap());
    }
}

fn try_on(expression: &Expression, text: &str, reader: &Reader, file: &Checked) {
    let bound = accepted(expression.bind(&reader.shape()), text);
    let mut totals = accepted(expression.totals(&reader.shape()), text);
    let read = file.read(&Progress::default(), |entry| {
        let Entry::Record(record, _) = entry else { panic!("{entry:?}") };
        bound.iter().chain([expression]).for_each(|expression| evaluate(expression, record));
        if let Some(totals) = &mut totals {
            let _ = totals.feed(0, record, &[]);
            record.children().for_each(|entry| drop(totals.feed(1, entry, &[])));
            let _ = totals.mismatch(record.field(0), record, &[]);
        }
        Ok::<_, ReadError>(())
    });
    read.unwrap();
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(expression) = accepted(Expression::parse(text), text) else { return };
    CHECKED.with(|files| READERS.iter().zip(files).for_each(|(reader, file)| try_on(&expression, text, reader, file)));
});
