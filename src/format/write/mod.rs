//! Writes records as XML, JSON lines or CSV, streaming.

mod flat;
mod json;
mod label;
mod rejects;
mod respell;
mod sheet;
mod xml;

use std::borrow::Cow;
use std::io::{self, Write};

use super::check::Checked;
use super::job::FileHeader;
use super::record::{Kind, Record, Slot};
use crate::manifest::OutputFormat;

pub use flat::FlatCsv;
pub(super) use json::write as json;
pub(super) use label::Labels;
pub use rejects::RejectsWriter;

const BUFFER: usize = 128 << 10;

/// Appends a record, without a line end.
pub(super) type Render = fn(Record, &mut Vec<u8>);

/// One document: a job, or a whole file. It needs no buffer around `out`, and is complete only after `finish`.
pub struct Writer<W: Write> {
    target: Target<W>,
    buffer: Vec<u8>,
}

enum Target<W: Write> {
    Xml(W),
    Json(W),
    Csv { out: Box<csv::Writer<W>>, has_titles: bool },
}

impl<W: Write> Writer<W> {
    /// Only XML holds the header.
    pub fn new(format: OutputFormat, out: W, header: &FileHeader, eof: bool) -> io::Result<Self> {
        let mut buffer = Vec::new();
        let target = match format {
            OutputFormat::Xml => {
                xml::begin(header, eof, &mut buffer)?;
                Target::Xml(out)
            }
            OutputFormat::Json => Target::Json(out),
            OutputFormat::Csv => {
                let out = csv::WriterBuilder::new().flexible(true).buffer_capacity(64 << 10).from_writer(out);
                Target::Csv { out: Box::new(out), has_titles: false }
            }
        };
        Ok(Self { target, buffer })
    }

    /// Writes CSV's titles now, so that a file without records has them too.
    pub fn announce(&mut self, file: &Checked) -> io::Result<()> {
        self.write_titles(&file.layout.kinds[file.reader.job_type], &file.layout.kinds)
    }

    /// Writes a record with its descendants, or each record of a job of several.
    #[inline]
    pub fn write(&mut self, record: Record) -> io::Result<()> {
        let Some(kind) = record.kind() else { return self.write_group(record) };
        let out = match &mut self.target {
            Target::Xml(out) => {
                xml::write(record, &mut self.buffer);
                out
            }
            Target::Json(out) => {
                json::write(record, &mut self.buffer);
                out
            }
            Target::Csv { .. } => return self.write_row(record, kind),
        };
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER {
            out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// How to make this writer's lines elsewhere, if that can be done.
    pub(super) fn render(&self) -> Option<Render> {
        match self.target {
            Target::Xml(_) => Some(xml::write),
            Target::Json(_) => Some(json::write),
            Target::Csv { .. } => None,
        }
    }

    pub(super) fn write_rendered(&mut self, lines: &[u8]) -> io::Result<()> {
        let (Target::Xml(out) | Target::Json(out)) = &mut self.target else { return Ok(()) };
        out.write_all(&self.buffer)?;
        self.buffer.clear();
        out.write_all(lines)
    }

    pub fn finish(mut self) -> io::Result<W> {
        if matches!(self.target, Target::Xml(_)) {
            self.buffer.extend_from_slice(xml::END.as_bytes());
        }
        match self.target {
            Target::Xml(mut out) | Target::Json(mut out) => {
                out.write_all(&self.buffer).and_then(|()| out.flush()).map(|()| out)
            }
            Target::Csv { out, .. } => out.into_inner().map_err(csv::IntoInnerError::into_error),
        }
    }

    fn write_group(&mut self, job: Record) -> io::Result<()> {
        crate::xpath::Record::children(job).try_for_each(|record| self.write(record))
    }

    fn write_titles(&mut self, kind: &Kind, kinds: &[Kind]) -> io::Result<()> {
        let Target::Csv { out, has_titles: has_titles @ false } = &mut self.target else { return Ok(()) };
        *has_titles = true;
        let lists = kind.children.iter().map(|child| &kinds[*child].name);
        let mut titles = kind.fields.iter().map(|field| &field.name).chain(lists).peekable();
        if titles.peek().is_none() { Ok(()) } else { out.write_record(titles).map_err(io_error) }
    }

    /// Descendants stand in one cell for each type, as JSON.
    fn write_row(&mut self, record: Record, kind: &Kind) -> io::Result<()> {
        self.write_titles(kind, record.tree.kinds)?;
        let Target::Csv { out, .. } = &mut self.target else { return Ok(()) };
        for slot in record.slots() {
            self.buffer.clear();
            Slot::value(*slot, record.tree.text).write_text(&mut self.buffer);
            out.write_field(&self.buffer).map_err(io_error)?;
        }
        for child in &kind.children {
            self.buffer.clear();
            json::write_list(record, Some(*child), &mut self.buffer);
            out.write_field(&self.buffer).map_err(io_error)?;
        }
        out.write_record(None::<&[u8]>).map_err(io_error)
    }
}

/// Keeps the kind of error, which the `csv` crate's own conversion hides.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// A cell that a spreadsheet shows as it is, and does not run as a formula. Numbers stay numbers.
pub fn spreadsheet_safe(cell: &str) -> Cow<'_, str> {
    let could_run = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    let is_number =
        || cell.len() > 1 && cell.bytes().skip(1).all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    if could_run && !(cell.starts_with('-') && is_number()) { format!("'{cell}").into() } else { cell.into() }
}
