//! Line ends, and the splitting of text in which a line is a row.

use wide::u8x16;

use super::marks::Marks;
use super::{Batch, Cell, Row, Span};
use crate::format::encoding::Encoding;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineEnds {
    /// LF, CRLF and CR.
    pub system: bool,
    /// Never empty.
    pub custom: Option<String>,
}

pub(super) enum LineEnd {
    No,
    Length(usize),
    /// The next read may make it longer.
    Undecided,
}

impl LineEnds {
    pub const SYSTEM: Self = Self { system: true, custom: None };

    pub(super) fn first_bytes(&self) -> [u8; 3] {
        [b'\n', b'\r', self.custom.as_ref().map_or(b'\n', |custom| custom.as_bytes()[0])]
    }

    /// The line end with which `rest` begins. `last` says that no text follows it.
    #[inline]
    pub(super) fn at_start_of(&self, rest: &[u8], last: bool) -> LineEnd {
        if let Some(custom) = self.custom.as_ref().map(String::as_bytes) {
            if rest.starts_with(custom) && !(self.system && custom == b"\r") {
                return LineEnd::Length(custom.len());
            }
            if !last && custom.starts_with(rest) {
                return LineEnd::Undecided;
            }
        }
        match rest {
            _ if !self.system => LineEnd::No,
            [b'\r', b'\n', ..] => LineEnd::Length(2),
            [b'\r'] if !last => LineEnd::Undecided,
            [b'\n' | b'\r', ..] => LineEnd::Length(1),
            _ => LineEnd::No,
        }
    }

    /// How many lines end in `text`.
    pub(super) fn count(&self, text: &[u8]) -> u64 {
        let mut next = 0;
        let ends = Marks::new(text, self.first_bytes()).filter(|&at| match self.at_start_of(&text[at..], true) {
            LineEnd::Length(length) if at >= next => {
                next = at + length;
                true
            }
            _ => false,
        });
        ends.count() as u64
    }

    /// Makes a row of one cell from each complete line, or from each `length` of a longer one. Gives the bytes used.
    pub(super) fn split(&self, batch: &mut Batch, length: Option<(usize, Measure)>, last: bool) -> usize {
        let Batch { text, cells, rows, next_line } = batch;
        let mut add = |start: usize, end: usize, next: usize| {
            let (raw, own) = (Span::new(start, next), Span::new(cells.len(), cells.len() + 1));
            rows.push(Row { line: *next_line, raw, cells: own, flaw: None });
            cells.push(Cell::written(Span::new(start, end)));
            *next_line += 1;
        };
        let mut marks = Marks::new(text.as_bytes(), self.first_bytes());
        let mut start = 0;
        while start < text.len() {
            let (end, next) = loop {
                let Some(at) = marks.find(|&at| at >= start) else { break (text.len(), last.then_some(text.len())) };
                match self.at_start_of(&text.as_bytes()[at..], last) {
                    LineEnd::No => {}
                    LineEnd::Length(length) => break (at, Some(at + length)),
                    LineEnd::Undecided => break (at, None),
                }
            };
            while let Some(cut) = length.and_then(|(length, measure)| measure.cut(&text[start..end], length)) {
                add(start, start + cut, start + cut);
                start += cut;
            }
            let Some(next) = next else { break };
            add(start, end, next);
            start = next;
        }
        start
    }
}

/// What the positions in a fixed-width record count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Characters,
    Bytes(Encoding),
}

impl Measure {
    #[inline]
    pub fn width(self, character: char) -> usize {
        match self {
            Self::Characters => 1,
            Self::Bytes(encoding) => encoding.width(character),
        }
    }

    /// Whether a position in `text` is also its index.
    #[inline]
    pub fn counts_indices(self, text: &[u8]) -> bool {
        // The last bytes are read again as a whole chunk, where `is_ascii` would take them one by one.
        let is_ascii = text.last_chunk::<16>().map_or_else(
            || text.is_ascii(),
            |last| {
                let chunks = text.as_chunks().0.iter().map(|chunk| u8x16::from_array(*chunk));
                chunks.fold(u8x16::from_array(*last), |all, chunk| all | chunk).to_bitmask() == 0
            },
        );
        is_ascii && self.width(' ') == 1
    }

    /// The index at which a first record of `length` ends, if more text follows it.
    fn cut(self, text: &str, length: usize) -> Option<usize> {
        if text.as_bytes().get(..=length).is_some_and(|record| self.counts_indices(record)) {
            return Some(length);
        }
        let mut position = 0;
        text.char_indices().find_map(|(index, character)| {
            let is_past = position >= length;
            position += self.width(character);
            is_past.then_some(index)
        })
    }
}
