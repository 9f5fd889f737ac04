//! Streams a worksheet's cells as text in the plain spelling.
//!
//! A number gets the leading and trailing zeros that its cell shows, but is never rounded to them.

use std::fmt::{Display, Write};
use std::fs::File;
use std::io::{self, BufRead, BufReader};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};
use parking_lot::Mutex;

use super::{Batch, Cell, MAX_COLUMNS, MAX_RECORD_BYTES, Origin, Progress, Row, Span, Take, too_long};
use crate::format::fault::{Code, FileFault, ReadError};

/// Real workbooks unpack to between 5 and 30 times their size.
const MAX_GROWTH: u64 = 100;
const ALWAYS_ALLOWED: u64 = 16 << 20;
/// All but the worksheets is held in memory, the shared strings above all.
const MAX_HELD: u64 = 256 << 20;

pub struct Workbook {
    parts: Mutex<Xlsx<BufReader<File>>>,
    size: u64,
}

impl Workbook {
    pub fn open(file: &File, size: u64, progress: &Progress) -> Result<Self, ReadError> {
        refuse_bomb(file, size, progress)?;
        let parts = Xlsx::new(BufReader::new(file.try_clone()?)).map_err(unreadable)?;
        Ok(Self { parts: Mutex::new(parts), size })
    }

    pub fn sheets(&self) -> Vec<(String, bool)> {
        let parts = self.parts.lock();
        let sheets = parts.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).collect()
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
fn refuse_bomb(file: &File, size: u64, progress: &Progress) -> Result<(), ReadError> {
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
            part.consume(length);
            progress.reach(0)?;
        }
    }
    Ok(())
}

/// What a cell's number format adds to its value.
enum Look {
    General,
    /// At least this many digits before and after the point: `00000`, `#,##0.00`.
    Padded(usize, usize),
    /// Digits set into a template: `00000-0000`.
    Template(String),
    /// A date that shows its time, midnight included.
    Clock,
}

impl Look {
    fn of(style: &Style) -> Self {
        let Some(format) = &style.number_format else { return Self::General };
        let code = format.format_code.split(';').next().unwrap_or_default();
        // Quotes and brackets hold currencies, colours and locales.
        let bare: String = code.split(['"', '[', ']']).step_by(2).flat_map(str::chars).filter(|c| *c != '\\').collect();
        let zeros = |part: &str| part.matches('0').count().min(30);
        let digits = bare.trim_matches([' ', '-']);
        if bare.contains(':') {
            Self::Clock
        } else if bare.contains(['%', 'E', 'e']) {
            Self::General
        } else if digits.contains([' ', '-']) && digits.chars().all(|c| matches!(c, '0' | ' ' | '-')) {
            Self::Template(digits.to_owned())
        } else {
            let (whole, fraction) = bare.split_once('.').unwrap_or((&bare, ""));
            Self::Padded(zeros(whole), zeros(fraction))
        }
    }
}

fn show(value: &DataRef, look: &Look, text: &mut String) -> Origin {
    let (shown, origin): (&dyn Display, _) = match value {
        DataRef::Empty => (&"", Origin::Written),
        DataRef::String(written) => (written, Origin::Written),
        DataRef::SharedString(written) => (written, Origin::Written),
        DataRef::DateTimeIso(plain) | DataRef::DurationIso(plain) => (plain, Origin::Plain),
        DataRef::Bool(truth) => (if *truth { &"TRUE" } else { &"FALSE" }, Origin::Plain),
        DataRef::Error(error) => (error, Origin::Error),
        DataRef::Int(number) => (&show_number(*number as f64, look), Origin::Plain),
        DataRef::Float(number) => (&show_number(*number, look), Origin::Plain),
        DataRef::DateTime(date) => (&show_date(date, look), Origin::Plain),
    };
    let _ = write!(text, "{shown}");
    origin
}

fn show_number(number: f64, look: &Look) -> String {
    // The last digits of such a number are lost, and its exponent keeps it out of an INTEGER or a DECIMAL.
    if number.abs() >= 1e15 {
        return format!("{number:E}").replace('E', "E+");
    }
    let mut digits = number.abs().to_string();
    if digits.len() > 16 {
        // A spreadsheet shows 15 digits, which hides the noise of binary fractions.
        digits = format!("{:.14e}", number.abs()).parse().unwrap_or(number.abs()).to_string();
    }
    let sign = if number < 0.0 { "-" } else { "" };
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    match look {
        Look::Padded(before, 0) if fraction.is_empty() => format!("{sign}{whole:0>before$}"),
        Look::Padded(before, after) => format!("{sign}{whole:0>before$}.{fraction:0<after$}"),
        Look::Template(template) if number >= 0.0 && fraction.is_empty() => {
            let places = template.matches('0').count();
            let padded = "0".repeat(places.saturating_sub(whole.len())) + whole;
            let (surplus, rest) = padded.split_at(padded.len() - places);
            let mut rest = rest.chars();
            surplus
                .chars()
                .chain(template.chars().filter_map(|c| if c == '0' { rest.next() } else { Some(c) }))
                .collect()
        }
        _ => format!("{sign}{digits}"),
    }
}

fn show_date(date: &ExcelDateTime, look: &Look) -> String {
    let days = date.as_f64();
    if date.is_duration() || (days < 1.0 && matches!(look, Look::Clock)) {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    // Past the year 9999, it is no date.
    if !(0.0..2_958_466.0).contains(&days) {
        return show_number(days, &Look::General);
    }
    let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
    let day = format!("{year:04}-{month:02}-{day:02}");
    match (look, milli) {
        (Look::Clock, 0) => format!("{day}T{hour:02}:{minute:02}:{second:02}"),
        (Look::Clock, _) => format!("{day}T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
        _ => day,
    }
}
