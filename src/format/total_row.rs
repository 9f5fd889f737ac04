//! Recognises the total that people put under a table, which must not become a payment of its own.
//!
//! The label alone proves nothing, as a company may be called Total. So the row must also be the last, and add up.

use super::fault::{Code, Flaw, ReadError};
use super::layout::Layout;
use super::reader::Reader;
use super::rows::{Batch, Progress, Row, Source};
use super::typing::Typist;
use crate::value::Value;
use crate::xpath::Record;

const LABELS: [&str; 11] = [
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
    "合計",
];

pub(super) fn flaw() -> Flaw {
    Code::TotalRow.because("this looks like the total of the rows above it, and not like a record")
}

pub(super) fn is_labelled(batch: &Batch, row: &Row) -> bool {
    let mut cells = batch.cells_of(row).iter().map(|cell| cell.span.of(&batch.text).trim());
    cells
        .find(|cell| !cell.is_empty())
        .is_some_and(|label| LABELS.contains(&label.trim_end_matches(':').to_lowercase().as_str()))
}

/// Whether a number in the record on `line` is about the sum of its column. With rejects, any sum may be meant.
pub(super) fn adds_up(
    reader: &Reader,
    layout: &Layout,
    source: &Source,
    line: u64,
    progress: &Progress,
) -> Result<bool, ReadError> {
    let mut typist = Typist::new(reader, layout);
    let mut sums = vec![0.0; layout.rows[0].columns.len()];
    let (mut has_rejects, mut adds_up) = (false, false);
    source.each_batch(&layout.container, progress, |batch| {
        for row in &batch.rows {
            let outcome = typist.record(batch, row);
            has_rejects |= outcome.is_err();
            let Ok(Some(record)) = outcome else { continue };
            for (position, sum) in sums.iter_mut().enumerate() {
                let number = match record.field(position) {
                    Value::Integer(number) => number as f64,
                    Value::Double(number) => number,
                    Value::Decimal(number) => number.try_into().unwrap_or_default(),
                    _ => continue,
                };
                // The total may be of values that were rounded afterwards.
                adds_up |= row.line == line && (has_rejects || (number - *sum).abs() < number.abs() / 1000.0);
                *sum += number;
            }
        }
        Ok::<_, ReadError>(())
    })?;
    Ok(adds_up)
}
