//! Recognises the totals that people put into a table, which must not become payments of their own.
//!
//! The label alone proves nothing, as a company may be called Total. So the row must also add up.

use super::fault::{Code, Flaw, ReadError};
use super::layout::Layout;
use super::reader::Reader;
use super::rows::{Batch, Progress, Row, Source};
use super::typing::Typist;
use crate::value::{FieldType, Value};
use crate::xpath::Record;

const TOTALS: [&str; 12] = [
    "total",
    "totals",
    "grand total",
    "total geral",
    "total général",
    "totale",
    "totaal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "合計",
];
const SUBTOTALS: [&str; 8] =
    ["subtotal", "sub-total", "sub total", "subtotale", "subtotaal", "sous-total", "zwischensumme", "小計"];

pub(super) fn flaw() -> Flaw {
    Code::TotalRow.because("this looks like the total of the rows above it, and not like a record")
}

/// Whether it is a table under a header, with a column of numbers.
pub(super) fn may_occur(layout: &Layout) -> bool {
    let [row] = &layout.rows[..] else { return false };
    layout.header_line > 0 && row.columns.iter().any(|column| column.field_type.is_some_and(FieldType::is_number))
}

/// The label that the row starts with, if it is that of a total.
#[inline]
pub(super) fn label(batch: &Batch, row: &Row) -> Option<&'static str> {
    let first = batch.cells_of(row).iter().map(|cell| cell.span.trimmed(&batch.text)).find(|span| !span.is_empty())?;
    // Every row is asked, and its first byte rules out most. Both Japanese labels start with 0xE5.
    let may_be = matches!(batch.text.as_bytes()[first.range().start] | 0x20, b'g' | b's' | b't' | b'z' | 0xE5);
    may_be.then(|| known_label(first.of(&batch.text))).flatten()
}

fn known_label(text: &str) -> Option<&'static str> {
    let text = text.trim_end().trim_end_matches(':');
    let is_same =
        |label: &&str| label.len() == text.len() && text.chars().flat_map(char::to_lowercase).eq(label.chars());
    TOTALS.into_iter().chain(SUBTOTALS).find(is_same)
}

/// The lines of the labelled records that have about the sum of a column: of all of it, or since the total before.
///
/// After a reject any sum may be meant, so then a subtotal's label is enough, and any label on the last record.
pub(super) fn lines(
    reader: &Reader,
    layout: &Layout,
    source: &Source,
    progress: &Progress,
) -> Result<Vec<u64>, ReadError> {
    let mut typist = Typist::new(reader, layout);
    let mut sums = vec![[0.0_f64; 2]; layout.rows[0].columns.len()];
    let (mut lines, mut has_rejects, mut if_last) = (Vec::new(), false, None);
    source.each_batch(&layout.container, progress, |batch| {
        for row in &batch.rows {
            let outcome = typist.record(batch, row);
            has_rejects |= outcome.is_err();
            let Ok(Some(record)) = outcome else { continue };
            let numbers = (0..sums.len()).filter_map(|at| Some((at, number(record.field(at))?)));
            let label = label(batch, row).filter(|_| numbers.clone().next().is_some());
            // The total may be of values that were rounded afterwards.
            let adds_up =
                |(at, number): (usize, f64)| sums[at].iter().any(|sum| (number - sum).abs() < number.abs() / 1000.0);
            if label.is_some_and(|label| (has_rejects && SUBTOTALS.contains(&label)) || numbers.clone().any(adds_up)) {
                lines.push(row.line);
                if_last = None;
                for [_, since_total] in &mut sums {
                    *since_total = 0.0;
                }
            } else {
                if_last = (has_rejects && label.is_some()).then_some(row.line);
                for (at, number) in numbers {
                    sums[at] = sums[at].map(|sum| sum + number);
                }
            }
        }
        Ok::<_, ReadError>(())
    })?;
    lines.extend(if_last);
    Ok(lines)
}

fn number(value: Value) -> Option<f64> {
    match value {
        Value::Integer(number) => Some(number as f64),
        Value::Double(number) => Some(number),
        Value::Decimal(number) => number.try_into().ok(),
        _ => None,
    }
}
