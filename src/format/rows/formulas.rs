//! Finds formulas that were never worked out, as programs write them. They would pass for empty cells, or for zeros.

use std::io::{Read, Seek};

use calamine::{DataRef, XlsxCellReader, XlsxError};
use memchr::memmem;

/// What is kept of the bytes seen, so that no mark is cut in two.
const OVERLAP: usize = 24;

/// What the bytes of a workbook suggest, which spares most workbooks a search of their cells.
#[derive(Default)]
pub struct Formulas {
    window: Vec<u8>,
    are_any: bool,
    may_lack_result: bool,
    /// The writer asks for all to be worked out on opening, so a result of 0 is its placeholder.
    are_stale: bool,
}

impl Formulas {
    /// Takes the next bytes of the archive's part `name`.
    pub fn note(&mut self, name: &str, bytes: &[u8]) {
        let window = &mut self.window;
        window.extend_from_slice(bytes);
        let end = window.len().saturating_sub(OVERLAP);
        if name.ends_with("workbook.xml") {
            let marks = [r#"fullCalcOnLoad="1""#, r#"fullCalcOnLoad="true""#];
            self.are_stale |= marks.iter().any(|mark| memmem::find(window, mark.as_bytes()).is_some());
        }
        for at in memmem::find_iter(window, b"f>").filter(|at| (1..=end).contains(at)) {
            if matches!(window[at - 1], b'/' | b':') {
                self.are_any = true;
                self.may_lack_result |= !matches!(window[at + 2..], [b'<', b'v', b'>', first, ..] if first != b'<');
            }
        }
        window.drain(..end);
    }

    pub fn are_suspect(&self) -> bool {
        self.may_lack_result || (self.are_any && self.are_stale)
    }

    /// The row and column, from 0, of the first that has no result.
    pub fn first_unsaved(&self, mut cells: XlsxCellReader<impl Read + Seek>) -> Result<Option<(u32, u32)>, XlsxError> {
        while let Some(cell) = cells.next_cell_with_formula_metadata()? {
            let is_unsaved = match cell.value {
                DataRef::Empty => true,
                DataRef::Float(number) => self.are_stale && number == 0.0,
                DataRef::DateTime(date) => self.are_stale && date.as_f64() == 0.0,
                _ => false,
            };
            if is_unsaved && cell.formula.is_some() {
                return Ok(Some(cell.pos));
            }
        }
        Ok(None)
    }
}
