//! From a file's bytes to rows of untyped cells, a batch at a time.
//!
//! The rows never depend on how the file was cut into reads.

mod delimited;
mod formulas;
mod json;
mod lines;
mod look;
mod marks;
pub mod sheet_line;
mod shown;
mod source;
mod text;
mod widths;
mod workbook;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use wide::u8x16;

use super::fault::{Code, Flaw, ReadError};

pub use delimited::Delimited;
pub use lines::{LineEnds, Measure};
pub use marks::places_of;
pub use source::{Container, Share, Source};
pub use text::{Splitter, Text};

pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// As many as a worksheet has.
const MAX_COLUMNS: usize = 16_384;
pub const MAX_KEYS: usize = 1024;

pub(super) fn too_long() -> Flaw {
    Code::LimitExceeded.because(
        "a record is longer than the limit of 16 MiB; look for a quote that is not closed, \
         or set `endOfLine` or `recordLength`",
    )
}

/// Lets another thread watch a read, and stop it.
#[derive(Debug, Default)]
pub struct Progress {
    bytes: AtomicU64,
    stopped: AtomicBool,
}

impl Progress {
    /// How far into the file the current pass is.
    pub fn bytes_read(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    fn reach(&self, bytes: u64) -> Result<(), ReadError> {
        self.bytes.store(bytes, Ordering::Relaxed);
        if self.stopped.load(Ordering::Relaxed) { Err(ReadError::Stopped) } else { Ok(()) }
    }
}

/// A stretch of a batch's text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Appends `part` to `text`, and gives its place there.
    pub fn append(text: &mut String, part: &str) -> Self {
        text.push_str(part);
        Self::new(text.len() - part.len(), text.len())
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn of(self, text: &str) -> &str {
        &text[self.range()]
    }

    /// The same as `trimmed`, and quicker where there are blanks: it has no branch that depends on how many.
    #[inline]
    pub fn unpadded(self, text: &str) -> Self {
        let start = self.start as usize;
        let Some(window) = text.as_bytes()[start..].first_chunk::<32>().filter(|_| self.len() <= 32) else {
            return self.trimmed(text);
        };
        let filled = !marks::places_of(window, |lanes| lanes.simd_eq(u8x16::splat(b' '))) & ((1 << self.len()) - 1);
        let end = (u64::BITS - filled.leading_zeros()) as usize;
        Self::new(start + end.min(filled.trailing_zeros() as usize), start + end).trimmed(text)
    }

    /// Without the ASCII blanks around it.
    #[inline]
    pub fn trimmed(self, text: &str) -> Self {
        let bytes = &text.as_bytes()[self.range()];
        if bytes.first().is_some_and(|first| *first > b' ') && bytes.last().is_some_and(|last| *last > b' ') {
            return self;
        }
        let front = bytes.trim_ascii_end();
        let end = self.start as usize + front.len();
        Self::new(end - front.trim_ascii_start().len(), end)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub span: Span,
    pub origin: Origin,
}

impl Cell {
    #[inline]
    pub fn written(span: Span) -> Self {
        Self { span, origin: Origin::Written }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Text, in whatever spelling its author chose.
    Written,
    /// A workbook's number, date or boolean, put into the plain spelling.
    Plain,
    /// A workbook's `#N/A` or the like.
    Error,
    /// Any JSON but a string.
    Json,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Its text, with the line end. A workbook's row has none.
    pub raw: Span,
    /// Its cells among the batch's. A positional row is one cell; a JSON row has a key and a value for each member.
    pub cells: Span,
    pub flaw: Option<Flaw>,
}

#[derive(Debug, Default)]
pub struct Batch {
    /// The file's text, followed by the values that had to be unescaped.
    pub text: String,
    pub cells: Vec<Cell>,
    pub rows: Vec<Row>,
    /// The line after the last row.
    pub next_line: u64,
}

impl Batch {
    #[inline]
    pub fn cells_of(&self, row: &Row) -> &[Cell] {
        &self.cells[row.cells.range()]
    }

    /// The row as it would stand in a file of its own.
    pub fn raw_text(&self, row: &Row) -> std::borrow::Cow<'_, str> {
        if !row.raw.is_empty() {
            return row.raw.of(&self.text).into();
        }
        sheet_line::write(&self.text, self.cells_of(row)).into()
    }

    fn is_huge(&self) -> bool {
        self.text.len() > 2 << 20
    }

    fn copy_from(&mut self, other: &Self) {
        self.text.clone_from(&other.text);
        self.cells.clone_from(&other.cells);
        self.rows.clear();
        self.rows.extend_from_slice(&other.rows);
        self.next_line = other.next_line;
    }

    fn clear(&mut self) {
        self.text.clear();
        self.cells.clear();
        self.rows.clear();
    }
}

/// Takes each batch, and says whether it wants more. It may swap the batch for another.
pub type Take<'a> = dyn FnMut(&mut Batch) -> bool + 'a;
