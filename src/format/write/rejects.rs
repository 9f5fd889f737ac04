//! A file of rejected records, which can be corrected and dropped again.

use std::io::{self, Seek, Write};

use super::respell::respelled;
use super::sheet::SheetWriter;
use crate::format::check::Checked;
use crate::format::rows::{Container, sheet_line};

/// Writes the header and each record in the form of their source: in its encoding, or as a workbook.
pub struct RejectsWriter<'a, W: Write + Seek> {
    source: &'a Checked<'a>,
    target: Target<W>,
}

enum Target<W: Write + Seek> {
    Text(W),
    Workbook(Box<SheetWriter<W>>),
}

impl<'a, W: Write + Seek> RejectsWriter<'a, W> {
    pub fn new(source: &'a Checked<'a>, out: W) -> io::Result<Self> {
        let target = match &source.layout.container {
            Container::Sheet(name) => Target::Workbook(Box::new(SheetWriter::new(name, out)?)),
            Container::Text(_) => Target::Text(out),
        };
        let mut writer = Self { source, target };
        if source.source.mark_length > 0 {
            writer.append("\u{feff}")?;
        }
        writer.append(source.header_text())?;
        Ok(writer)
    }

    /// Takes a `Reject::text`.
    pub fn write(&mut self, text: &str) -> io::Result<()> {
        self.append(&respelled(self.source, text))
    }

    fn append(&mut self, text: &str) -> io::Result<()> {
        match &mut self.target {
            Target::Text(out) => out.write_all(&self.source.source.encoding.encode(text)),
            Target::Workbook(sheet) => sheet.write(&sheet_line::read(text)),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        let mut out = match self.target {
            Target::Text(out) => out,
            Target::Workbook(sheet) => sheet.finish()?,
        };
        out.flush().map(|()| out)
    }
}
