//! Rewrites those values of a rejected record that only the rest of its file gave a meaning.

use std::cmp::Reverse;

use crate::format::cells::Cells;
use crate::format::check::Checked;
use crate::format::layout::Column;
use crate::format::rows::{Container, Span, Splitter, sheet_line};
use crate::format::spelling::Spelling;
use crate::format::typing::identify;

/// Takes a `Reject::text`. A row whose columns are in doubt stays as it is.
pub fn respelled(source: &Checked, text: &str) -> String {
    let mut respelled = text.to_owned();
    let mut changes = changes(source, text).unwrap_or_default();
    changes.sort_by_key(|(span, _)| Reverse(span.start));
    for (span, value) in changes {
        respelled.replace_range(span.range(), &value);
    }
    respelled
}

fn changes(Checked { reader, source, layout, .. }: &Checked, text: &str) -> Option<Vec<(Span, String)>> {
    let batch = match &layout.container {
        Container::Text(splitter) => source.as_text().rows_of(splitter, text.to_owned()),
        Container::Sheet(_) => sheet_line::read(text),
    };
    let (row, mut indices) = (batch.rows.first().filter(|row| row.flaw.is_none())?, Vec::new());
    let cells = Cells::new(layout, &batch, row, layout.rows.iter().map(|row| row.size).max()?, &mut indices);
    let kind = &layout.rows[identify(reader, layout, &cells).ok()?];
    cells.check_count(layout, kind.size).ok()?;

    let written = |(position, column)| Some((column, cells.written(column, position).ok()?.trimmed(&batch.text)));
    let values: Vec<_> = kind.columns.iter().enumerate().filter_map(written).collect();
    let change = |&(column, span): &(&Column, Span)| {
        let old = text.get(span.range())?;
        let new = with_one_reading(column, old.trim())?;
        // Another field that reads the same text must keep it.
        let is_shared = values.iter().filter(|(_, other)| other.start < span.end && span.start < other.end).count() > 1;
        let new = match &layout.container {
            _ if is_shared => None,
            Container::Text(Splitter::Positional { .. }) => {
                (old.is_ascii() && new.len() <= old.len()).then(|| format!("{new:>0$}", old.len()))
            }
            Container::Text(Splitter::Delimited(how))
                if new.contains(&how.delimiter) && !old.contains(&how.delimiter) =>
            {
                None
            }
            _ => Some(new),
        };
        Some((span, new?))
    };
    Some(values.iter().filter_map(change).collect())
}

/// `None` if it has no second reading.
fn with_one_reading(column: &Column, text: &str) -> Option<String> {
    let field_type = column.field_type.filter(|_| column.is_open)?;
    let [one, other] = Spelling::rivals(field_type)?.each_ref().map(|rival| rival.read(field_type, text));
    if one? == other? {
        return None;
    }
    if field_type.is_date() {
        return Some(column.spelling.read(field_type, text)?.to_string());
    }
    let between_thousands = if column.spelling == Spelling::Comma { '.' } else { ',' };
    if text.contains(between_thousands) {
        return Some(text.replace(between_thousands, ""));
    }
    // No group of thousands starts with a zero, and one in front keeps the scale.
    let (sign, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    Some(format!("{sign}0{digits}"))
}
