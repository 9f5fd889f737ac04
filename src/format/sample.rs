//! A file of which nothing is declared, opened to learn its layout and to look at its values.
//!
//! With no titles to go by, the header is told by the shape of the table. That is a guess, so only `init` uses it,
//! and writes it down for a person to read.

use std::fs::File;

use super::fault::{Code, ReadError};
use super::head::{Head, HeadRow};
use super::reader::Reader;
use super::rows::{Container, Origin, Progress, Source, Splitter};
use super::total_row;

pub struct Sample {
    source: Source,
    head: Head,
}

/// A cell, without the blanks around it.
#[derive(Clone, Copy)]
pub struct SampleCell<'a> {
    pub text: &'a str,
    /// A workbook's own number, date or boolean, which is in the plain spelling.
    pub is_native: bool,
}

impl Sample {
    pub fn open(reader: &Reader, file: File, file_name: &str) -> Result<Self, ReadError> {
        let source = reader.open(file, file_name, &Progress::default())?;
        let mut head = Head::find_by(reader, &source, file_name, take_likely_header)?;
        let Some(header) = &head.header else {
            return Err(Code::NoReadableRecord.in_file("it holds no table").into());
        };
        if header.holds_values() {
            head.rows.splice(..0, head.header.take());
        }
        Ok(Self { source, head })
    }

    pub fn delimiter(&self) -> Option<&str> {
        match &self.head.container {
            Container::Text(Splitter::Delimited(delimited)) => Some(&delimited.delimiter),
            _ => None,
        }
    }

    /// The visible sheets of a workbook, starting with the one that is read.
    pub fn sheets(&self) -> Vec<String> {
        let Container::Sheet(own) = &self.head.container else { return Vec::new() };
        let others = self.source.sheets().into_iter().filter(|(name, is_visible)| *is_visible && name != own);
        std::iter::once(own.clone()).chain(others.map(|(name, _)| name)).collect()
    }

    /// `None` if its first row is a record.
    pub fn titles(&self) -> Option<&[String]> {
        self.head.header.as_ref().map(|header| &header.cells[..header.width()])
    }

    pub fn width(&self) -> usize {
        self.titles().map_or_else(|| self.head.rows[0].cells.len(), <[String]>::len)
    }

    /// Gives the line and the cells of each row that would be a record.
    pub fn each_row(&self, mut take: impl FnMut(u64, &[SampleCell])) -> Result<(), ReadError> {
        let first_line = match (&self.head.header, &self.head.rows[..]) {
            (None, rows) => rows[0].line,
            (_, [first, second, ..]) if holds_units(first) && second.holds_values() => second.line,
            (Some(header), _) => header.line + 1,
        };
        let (width, is_sheet) = (self.width(), self.delimiter().is_none());
        self.source.each_batch(&self.head.container, &Progress::default(), |batch| {
            let mut cells = Vec::new();
            for row in batch.rows.iter().filter(|row| row.line >= first_line && row.flaw.is_none()) {
                cells.clear();
                cells.extend(batch.cells_of(row).iter().map(|cell| SampleCell {
                    text: cell.span.of(&batch.text).trim(),
                    is_native: cell.origin == Origin::Plain,
                }));
                let filled = cells.iter().rposition(|cell| !cell.text.is_empty());
                let fits = filled.is_some_and(|last| last < width) && (is_sheet || cells.len() >= width);
                if fits && total_row::label(batch, row).is_none() {
                    cells.resize(width, SampleCell { text: "", is_native: false });
                    take(row.line, &cells);
                }
            }
            Ok(())
        })
    }
}

/// Takes the first row that is as wide as the table, and mostly filled. What stands above it are titles.
fn take_likely_header(head: &mut Head) {
    let rows_as_wide = |width: usize| head.rows.iter().filter(|row| row.width() == width).count();
    // A row counts by its width, so that many lines of title do not outweigh a short table.
    let Some(width) = head.rows.iter().map(HeadRow::width).max_by_key(|width| (rows_as_wide(*width) * width, *width))
    else {
        return;
    };
    let spans =
        |row: &HeadRow| row.width() >= width && row.cells.iter().filter(|cell| !cell.is_empty()).count() * 2 >= width;
    let mut spanning = head.rows.iter().enumerate().filter(|(_, row)| spans(row));
    let index = match [spanning.next(), spanning.next(), spanning.next()] {
        // Such as `Printed on;2027-01-04` above a table of two columns.
        [Some((_, first)), Some((index, second)), Some((_, third))]
            if first.holds_values() && !second.holds_values() && third.holds_values() =>
        {
            index
        }
        // A record is not made the header while a row stands above it: this is more likely the wrong delimiter.
        [Some((index @ 1.., first)), ..] if first.holds_values() => index - 1,
        [first, ..] => first.map_or(0, |(index, _)| index),
    };
    head.header = head.rows.drain(..=index).next_back();
}

/// Whether it is like `,EUR,kg` or `(text),[EUR]`.
fn holds_units(row: &HeadRow) -> bool {
    let is_bracketed = |cell: &String| cell.is_empty() || cell.starts_with(['(', '[']);
    !row.holds_values() && (row.cells.first().is_some_and(String::is_empty) || row.cells.iter().all(is_bracketed))
}
