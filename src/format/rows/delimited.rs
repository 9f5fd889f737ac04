//! Splits delimited text, strictly.
//!
//! A quote opens a value only at its start, blanks aside; anywhere else it is an ordinary character. Inside a quoted
//! value a quote is doubled, and after the closing one only blanks may stand.

use super::lines::{LineEnd, LineEnds};
use super::marks::Marks;
use super::{Batch, Cell, MAX_COLUMNS, Row, Span};
use crate::format::fault::{Code, Flaw};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delimited {
    /// Never empty.
    pub delimiter: String,
    pub repeating: bool,
    /// Empty when values are never quoted.
    pub quote: String,
}

impl Delimited {
    /// Adds each complete row of the batch's text, and gives the bytes used.
    pub(super) fn split(&self, ends: &LineEnds, batch: &mut Batch, last: bool) -> usize {
        let [feed, carriage, custom] = ends.first_bytes();
        let (delimiter, quote) = (Token::new(&self.delimiter), Token::new(&self.quote));
        let mut cursor = Cursor {
            text: &batch.text,
            marks: Marks::new(batch.text.as_bytes(), [delimiter.first, quote.first, feed, carriage, custom]),
            delimiter,
            quote,
            ends,
            is_simple: self.delimiter.len() == 1 && !self.repeating && delimiter.first != custom,
            repeating: self.repeating,
            last,
            cells: &mut batch.cells,
            unescaped: String::new(),
            flaw: None,
            inner_lines: 0,
        };
        let mut start = 0;
        while start < batch.text.len() {
            let first = cursor.cells.len();
            let Some(next) = cursor.row(start) else { break };
            let cells = Span::new(first, cursor.cells.len());
            let flaw = cursor.flaw.take();
            batch.rows.push(Row { line: batch.next_line, raw: Span::new(start, next), cells, flaw });
            batch.next_line += 1 + std::mem::take(&mut cursor.inner_lines);
            start = next;
        }
        let unescaped = cursor.unescaped;
        batch.text.push_str(&unescaped);
        start
    }
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    first: u8,
}

impl<'a> Token<'a> {
    fn new(text: &'a str) -> Self {
        // This byte never occurs in UTF-8.
        Self { text, first: text.bytes().next().unwrap_or(0xFF) }
    }

    /// Where the token ends, if it stands at `at`.
    #[inline]
    fn end(self, bytes: &[u8], at: usize) -> Option<usize> {
        let is_here = bytes.get(at) == Some(&self.first)
            && (self.text.len() == 1 || bytes[at..].starts_with(self.text.as_bytes()));
        is_here.then_some(at + self.text.len())
    }
}

struct Cursor<'a> {
    text: &'a str,
    marks: Marks<'a, 5>,
    delimiter: Token<'a>,
    quote: Token<'a>,
    ends: &'a LineEnds,
    /// The delimiter's first byte always ends a value.
    is_simple: bool,
    repeating: bool,
    last: bool,
    cells: &'a mut Vec<Cell>,
    unescaped: String,
    flaw: Option<Flaw>,
    /// The line ends inside the row's quoted values.
    inner_lines: u64,
}

impl Cursor<'_> {
    /// Adds the cells of the row at `start`, and gives the start of the next. `None` if it is not complete yet.
    #[inline]
    fn row(&mut self, mut start: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let first = self.cells.len();
        let mut quoted = None;
        while let Some(at) = self.marks.next() {
            if at < start {
                continue;
            }
            if self.is_simple && bytes[at] == self.delimiter.first {
                self.add_cell(first, start, at, quoted.take());
                start = at + 1;
                continue;
            }
            match self.ends.at_start_of(&bytes[at..], self.last) {
                LineEnd::No => {}
                LineEnd::Undecided => return None,
                LineEnd::Length(length) => {
                    self.add_cell(first, start, at, quoted);
                    return Some(at + length);
                }
            }
            if let Some(after) = self.quote.end(bytes, at) {
                if quoted.is_none() && is_blank(&bytes[start..at]) {
                    let (value, after) = self.quoted(after)?;
                    (quoted, start) = (Some(value), after);
                }
            } else if let Some(after) = self.delimiter.end(bytes, at) {
                let is_repeat = self.repeating && at == start && quoted.is_none();
                // Columns that are lined up with blanks may be indented.
                if !(is_repeat && (self.cells.len() > first || self.delimiter.text == " ")) {
                    self.add_cell(first, start, at, quoted.take());
                }
                start = after;
            }
        }
        self.last.then(|| {
            self.add_cell(first, start, bytes.len(), quoted);
            bytes.len()
        })
    }

    /// Adds `start..end`, or the quoted value that comes just before it.
    #[inline]
    fn add_cell(&mut self, first: usize, start: usize, end: usize, quoted: Option<Span>) {
        if quoted.is_some() && !is_blank(&self.text.as_bytes()[start..end]) {
            self.note_text_after_quote();
        }
        if self.cells.len() - first < MAX_COLUMNS {
            self.cells.push(Cell::written(quoted.unwrap_or(Span::new(start, end))));
        } else {
            self.note(Code::LimitExceeded, "a record has more than the limit of 16,384 values");
        }
    }

    /// Reads a quoted value from just past its opening quote. Gives it, and the place after its closing quote.
    #[inline]
    fn quoted(&mut self, start: usize) -> Option<(Span, usize)> {
        let bytes = self.text.as_bytes();
        let own_start = self.unescaped.len();
        // The start of the text that is not yet copied, once a doubled quote has made a copy necessary.
        let mut piece = start;
        let mut may_span_lines = false;
        for at in self.marks.by_ref() {
            if at < piece {
                continue;
            }
            let Some(after) = self.quote.end(bytes, at) else {
                may_span_lines |= !self.is_simple || bytes[at] != self.delimiter.first;
                continue;
            };
            if let Some(after_second) = self.quote.end(bytes, after) {
                self.unescaped.push_str(&self.text[piece..after]);
                piece = after_second;
                continue;
            }
            if may_span_lines {
                self.inner_lines += self.ends.count(&bytes[start..at]);
            }
            if piece == start {
                return Some((Span::new(start, at), after));
            }
            self.unescaped.push_str(&self.text[piece..at]);
            return Some((Span::new(bytes.len() + own_start, bytes.len() + self.unescaped.len()), after));
        }
        self.note(Code::UnclosedQuote, UNCLOSED);
        self.last.then_some((Span::new(start, bytes.len()), bytes.len()))
    }

    #[cold]
    fn note_text_after_quote(&mut self) {
        // Across lines, a stray quote has most likely swallowed whole records.
        if self.inner_lines > 0 {
            self.note(Code::UnclosedQuote, UNCLOSED);
        } else {
            self.note(Code::BadQuote, "text follows a closing quote; double each quote inside a quoted value");
        }
    }

    #[cold]
    fn note(&mut self, code: Code, message: &'static str) {
        if self.flaw.as_ref().is_none_or(|flaw| code.fails_file() && !flaw.code().fails_file()) {
            self.flaw = Some(code.because(message));
        }
    }
}

const UNCLOSED: &str =
    "a quote opens a value and is not closed; close it, or set `quote: \"\"` if quotes are plain text";

#[inline]
fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b' ' | b'\t'))
}
