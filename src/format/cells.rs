//! One row's cells, found by column, by position or by key.

use super::fault::{Code, Flaw};
use super::layout::{Column, Layout, Place};
use super::rows::{Batch, Cell, Container, Measure, Origin, Row, Span, Splitter};

/// Stands among the indices for a position that is inside a character.
const INSIDE: u32 = u32::MAX;

/// What a row has for a column, if not written text.
#[derive(Clone, Copy)]
pub(super) enum Other {
    /// A cell that has a type of its own, in a workbook or in JSON.
    Native(Cell),
    Absent,
    CutByLineEnd,
    CutInCharacter,
}

pub(super) struct Cells<'a> {
    text: &'a str,
    all: &'a [Cell],
    container: &'a Container,
    /// For a positional row, where each position is in the text, and then its end. Empty when they are the same.
    indices: &'a [u32],
}

impl<'a> Cells<'a> {
    /// Positions past `reach` are never asked for.
    #[inline]
    pub fn new(layout: &'a Layout, batch: &'a Batch, row: &Row, reach: usize, indices: &'a mut Vec<u32>) -> Self {
        let (text, cells) = (batch.text.as_str(), batch.cells_of(row));
        indices.clear();
        if let (Container::Text(Splitter::Positional { measure, .. }), [line]) = (&layout.container, cells)
            && !measure.counts_indices(&text.as_bytes()[line.span.range()])
        {
            index_positions(line.span.of(text), *measure, reach, indices);
        }
        Self { text, all: cells, container: &layout.container, indices }
    }

    #[inline]
    pub fn are_empty(&self, layout: &Layout, row: &Row) -> bool {
        match self.container {
            Container::Text(Splitter::Json) => self.all.is_empty(),
            Container::Text(_) if layout.keeps_empty_rows && self.all.len() > 1 => false,
            _ => self.are_blank_from(0) && !(layout.keeps_quoted_rows && self.starts_quoted(row)),
        }
    }

    /// For a row of blank cells, before the first of which nothing else can stand.
    fn starts_quoted(&self, row: &Row) -> bool {
        let (Container::Text(Splitter::Delimited(_)), Some(first)) = (self.container, self.all.first()) else {
            return false;
        };
        !self.text[row.raw.range().start..first.span.range().start].trim_ascii().is_empty()
    }

    #[inline]
    fn are_blank_from(&self, column: usize) -> bool {
        let is_blank = |cell: &Cell| self.text.as_bytes()[cell.span.range()].iter().all(u8::is_ascii_whitespace);
        self.all.iter().skip(column).all(is_blank)
    }

    /// Whether it has just this many values, or positions.
    pub fn has_size(&self, size: usize) -> bool {
        match self.container {
            Container::Text(Splitter::Json) => self.all.len() == size * 2,
            Container::Text(Splitter::Positional { .. }) => self.length() == size,
            _ => self.all.len() == size,
        }
    }

    #[inline]
    pub fn check_count(&self, layout: &Layout, size: usize) -> Result<(), Flaw> {
        let fits = match self.container {
            Container::Text(Splitter::Delimited(_)) => self.all.len() >= size && self.are_blank_from(size),
            Container::Sheet(_) => self.are_blank_from(size),
            Container::Text(_) => true,
        };
        if fits { Ok(()) } else { Err(self.wrong_count(layout, size)) }
    }

    #[cold]
    fn wrong_count(&self, layout: &Layout, size: usize) -> Flaw {
        let count = self.all.len();
        let values = if count == 1 { "value" } else { "values" };
        let expected = if layout.header_line > 0 { "the header has" } else { "its type has" };
        let advice = match self.container {
            _ if size == 1 && layout.keeps_empty_rows => "; if a title stands above the header, declare the `fields`",
            Container::Text(_) if count > size => "; put quotes around a value that holds the `delimiter`",
            _ => "",
        };
        Code::WrongFieldCount.because(format!("the row has {count} {values}, but {expected} {size}{advice}"))
    }

    /// The column's text. `position` is the column's own, and the first place to look for a key.
    #[inline]
    pub fn written(&self, column: &Column, position: usize) -> Result<Span, Other> {
        let cell = match column.place {
            Place::Positions(start, end) => return self.between(column, start, end),
            Place::Cell(index) if index >= self.all.len() => return Ok(Span::default()),
            Place::Cell(index) => self.all.get(index),
            Place::Untitled(index) => self.all.get(index).filter(|cell| !cell.span.is_empty()),
            Place::Key(_) => self.member(column, position).map(|member| &self.all[member * 2 + 1]),
            Place::Missing => None,
        };
        match cell {
            Some(Cell { span, origin: Origin::Written }) => Ok(*span),
            other => Err(other.map_or(Other::Absent, |cell| Other::Native(*cell))),
        }
    }

    /// The column's text, to compare with a `match`.
    pub fn mark(&self, column: &Column, position: usize) -> Option<&'a str> {
        match self.written(column, position) {
            Ok(span) | Err(Other::Native(Cell { span, .. })) => Some(span.trimmed(self.text).of(self.text)),
            Err(_) => None,
        }
    }

    pub fn first_text(&self) -> &'a str {
        self.all.first().map_or("", |cell| cell.span.of(self.text))
    }

    /// The keys that none of `columns` takes.
    pub fn keys_besides(&self, columns: &[Column]) -> impl Iterator<Item = &'a str> {
        let mut is_taken = vec![false; self.all.len() / 2];
        for member in columns.iter().enumerate().filter_map(|(position, column)| self.member(column, position)) {
            is_taken[member] = true;
        }
        self.keys().zip(is_taken).filter(|(_, is_taken)| !is_taken).map(|(key, _)| key)
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let text = self.text;
        self.all.iter().step_by(2).map(move |cell| cell.span.of(text))
    }

    #[inline(never)]
    fn member(&self, column: &Column, guess: usize) -> Option<usize> {
        let Place::Key(wanted) = &column.place else { return None };
        if self.keys().nth(guess) == Some(wanted) {
            return Some(guess);
        }
        self.keys().position(|key| key == wanted).or_else(|| {
            column.field_type.and_then(|_| self.keys().position(|key| key.trim().eq_ignore_ascii_case(wanted)))
        })
    }

    /// A positional row's length.
    #[inline]
    fn length(&self) -> usize {
        self.indices.len().checked_sub(1).unwrap_or(self.all[0].span.len())
    }

    /// The text between two positions, without its padding.
    #[inline]
    fn between(&self, column: &Column, start: usize, end: usize) -> Result<Span, Other> {
        let (offset, length) = (self.all[0].span.start as usize, self.length());
        if end > length && start < length && column.typed().is_some() {
            return Err(Other::CutByLineEnd);
        }
        let (start, end) = (start.min(length), end.min(length));
        if self.indices.is_empty() {
            return Ok(Span::new(offset + start, offset + end).unpadded(self.text));
        }
        if self.indices[start] == INSIDE || self.indices[end] == INSIDE {
            return Err(Other::CutInCharacter);
        }
        let span = Span::new(offset + self.indices[start] as usize, offset + self.indices[end] as usize);
        Ok(without_any_blanks(span, self.text))
    }
}

/// Double-byte text is padded with wide blanks.
#[inline(never)]
fn without_any_blanks(span: Span, text: &str) -> Span {
    let span = span.unpadded(text);
    let front = span.of(text).trim_end();
    let end = span.range().start + front.len();
    Span::new(end - front.trim_start().len(), end)
}

#[inline(never)]
fn index_positions(line: &str, measure: Measure, reach: usize, indices: &mut Vec<u32>) {
    let mut index = 0;
    while index < line.len() && indices.len() <= reach + 1 {
        let rest = &line.as_bytes()[index..];
        // A run of ASCII is one position a byte, except in UTF-16.
        let run = encoding_rs::Encoding::ascii_valid_up_to(&rest[..rest.len().min(reach + 2)]);
        if run > 0 && measure.width(' ') == 1 {
            indices.extend(index as u32..(index + run) as u32);
            index += run;
        } else if let Some(character) = line[index..].chars().next() {
            indices.push(index as u32);
            indices.extend(std::iter::repeat_n(INSIDE, measure.width(character) - 1));
            index += character.len_utf8();
        }
    }
    indices.push(index as u32);
}
