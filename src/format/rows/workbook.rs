//! Streams a worksheet's cells as text.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use parking_lot::Mutex;

use super::formulas::Formulas;
use super::look::Look;
use super::shown::show;
use super::{Batch, Cell, MAX_COLUMNS, MAX_RECORD_BYTES, Progress, Row, Span, Take, too_long};
use crate::format::fault::{Code, FileFault, ReadError};

/// Real workbooks unpack to between 5 and 30 times their size.
const MAX_GROWTH: u64 = 100;
const ALWAYS_ALLOWED: u64 = 16 << 20;
/// All but the worksheets is held in memory, the shared strings above all.
const MAX_HELD: u64 = 256 << 20;

pub struct Workbook {
    parts: Mutex<Xlsx<BufReader<File>>>,
    size: u64,
    formulas: Formulas,
}

impl Workbook {
    pub fn open(file: &File, size: u64, progress: &Progress) -> Result<Self, ReadError> {
        let mut formulas = Formulas::default();
        refuse_bomb(file, size, progress, |name, bytes| formulas.note(name, bytes))?;
        let parts = Xlsx::new(BufReader::new(file.try_clone()?)).map_err(unreadable)?;
        Ok(Self { parts: Mutex::new(parts), size, formulas })
    }

    pub fn sheets(&self) -> Vec<(String, bool)> {
        let parts = self.parts.lock();
        let sheets = parts.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).collect()
    }

    pub fn refuse_unsaved_formulas(&self, sheet: &str) -> Result<(), FileFault> {
        if !self.formulas.are_suspect() {
            return Ok(());
        }
        let mut parts = self.parts.lock();
        let found = parts.worksheet_cells_reader(sheet).and_then(|cells| self.formulas.first_unsaved(cells));
        let Some((row, column)) = found.map_err(unreadable)? else { return Ok(()) };
        let message = format!(
            "the formula in column {} of the sheet `{sheet}` has no saved result; open the workbook and save it",
            u64::from(column) + 1
        );
        Err(Code::BadWorkbook.because(message).at(u64::from(row) + 1))
    }

    pub fn scan(&self, sheet: &str, block: usize, progress: &Progress, take: &mut Take) -> Result<(), ReadError> {
        let mut parts = self.parts.lock();
        let mut cells = parts.worksheet_cells_reader(sheet).map_err(unreadable)?;
        let looks: Vec<Look> = cells.styles().iter().map(Look::of).collect();
        let lines = u64::from(cells.dimensions().end.0) + 1;
        let (mut batch, mut row_start) = (Batch::default(), 0);
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(unreadable)? {
            if *cell.get_value() == DataRef::Empty {
                continue;
            }
            let (line, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
            if batch.rows.last().is_none_or(|row| row.line != line) {
                if batch.text.len() + batch.cells.len() > block {
                    progress.reach(self.size * line.min(lines) / lines)?;
                    if !take(&mut batch) {
                        return Ok(());
                    }
                    batch.clear();
                }
                let cells = Span::new(batch.cells.len(), batch.cells.len());
                batch.rows.push(Row { line, raw: Span::default(), cells, flaw: None });
                row_start = batch.text.len();
            }
            let start = batch.text.len();
            let origin = show(cell.get_value(), looks.get(style).unwrap_or(&Look::General), &mut batch.text);
            let Some(row) = batch.rows.last_mut() else { continue };
            if column < row.cells.len() || column >= MAX_COLUMNS {
                return Err(unreadable(format!("a cell of row {line} is out of place")).into());
            }
            if batch.text.len() - row_start > MAX_RECORD_BYTES {
                return Err(too_long().at(line).into());
            }
            batch.cells.resize(row.cells.range().start + column, Cell::written(Span::default()));
            batch.cells.push(Cell { span: Span::new(start, batch.text.len()), origin });
            row.cells.end = batch.cells.len() as u32;
        }
        take(&mut batch);
        progress.reach(self.size)
    }
}

fn unreadable(cause: impl Display) -> FileFault {
    Code::BadWorkbook.in_file(format!("not a readable workbook ({cause}); save it as `.xlsx`, without a password"))
}

/// Unpacks every part without keeping it, as the sizes that an archive declares may be false.
fn refuse_bomb(file: &File, size: u64, progress: &Progress, mut see: impl FnMut(&str, &[u8])) -> Result<(), ReadError> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(unreadable)?;
    let beyond = |limit: &str| Code::LimitExceeded.in_file(format!("the workbook {limit}; save it as CSV")).into();
    let (mut unpacked, mut held) = (0, 0);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
        let (is_held, is_media) = (!name.contains("worksheets/"), name.contains("media/"));
        let mut part = BufReader::with_capacity(64 << 10, part);
        let mut since_tag = 0;
        while let bytes @ [_, ..] = part.fill_buf().map_err(|error: io::Error| unreadable(error))? {
            let length = bytes.len();
            since_tag = memchr::memrchr(b'<', bytes).map_or(since_tag + length, |at| length - at);
            unpacked += length as u64;
            held += if is_held && !is_media { length as u64 } else { 0 };
            if unpacked > ALWAYS_ALLOWED.max(size * MAX_GROWTH) {
                return Err(beyond("unpacks to more than the limit of 100 times its size"));
            } else if held > MAX_HELD {
                return Err(beyond("holds more than the limit of 256 MiB of shared text"));
            } else if since_tag > MAX_RECORD_BYTES {
                return Err(beyond("has a value longer than the limit of 16 MiB"));
            }
            see(&name, bytes);
            part.consume(length);
            progress.reach(0)?;
        }
    }
    Ok(())
}
