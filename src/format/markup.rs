//! Tells JSON, XML and HTML from delimited text, as which they would be read without a fault, into rows of nonsense.

use std::os::unix::fs::FileExt;

use super::fault::{Code, ReadError};
use super::rows::Source;

pub(super) fn refuse(source: &Source) -> Result<(), ReadError> {
    let (text, mut bytes, mut start) = (source.as_text(), [0; 4096], String::new());
    let length = text.file.read_at(&mut bytes, text.start)?;
    text.encoding.decoder().decode_past_faults(&bytes[..length], &mut start);
    let start = start.trim_start();
    let what = if is_json(start) {
        "JSON; if it has one object a line, set `format: {type: JSONL}`, and otherwise convert it"
    } else if is_markup(start) {
        "XML or HTML; if it opens as a spreadsheet, save it as `.xlsx` or CSV, and otherwise convert it"
    } else {
        return Ok(());
    };
    Err(Code::WrongFileType.in_file(format!("this is not delimited text, but {what}")).into())
}

/// A title may stand in brackets, as `[id]` does.
fn is_json(start: &str) -> bool {
    let opens = |bracket, next: &[char]| {
        start.strip_prefix(bracket).is_some_and(|rest: &str| rest.trim_start().starts_with(next))
    };
    opens('{', &['"', '}']) || opens('[', &['{', '[', '"', ']'])
}

/// So may `<DATE>`, but then nothing closes it.
fn is_markup(start: &str) -> bool {
    let opens = |mark: &str| start.get(..mark.len()).is_some_and(|found| found.eq_ignore_ascii_case(mark));
    ["<?xml", "<!", "<html", "mime-version:"].into_iter().any(opens)
        || (opens("<") && (start.contains("</") || start.contains("/>")))
}
