//! Follows a growing file.
//!
//! Each increment is copied, under the file's header, to a file of its own, which is then read like any other. So a
//! load never depends on a file that is still being written, and can be read again after a crash.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use serde::{Deserialize, Serialize};

use super::check::Checked;
use super::fault::{Code, ReadError};
use super::head::Head;
use super::job::FileHeader;
use super::layout::Layout;
use super::reader::Reader;
use super::rows::{Container, Progress, Splitter, Text};
use crate::manifest::FormatType;

/// How much of a growing file has been taken. The default is its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// In the file's own bytes, whatever its encoding.
    pub offset: u64,
    /// The lines before that offset.
    pub lines: u64,
}

/// The records that a file has gained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Increment {
    /// The end of the byte-order mark and the header.
    header: Position,
    pub from: Position,
    /// Where the next increment starts.
    pub to: Position,
    /// It ends inside a quoted value, whose rest would pass for a record if the file went on.
    #[serde(skip)]
    pub ends_in_quote: bool,
}

impl Increment {
    /// Writes the header and the new records. It fails if the file has been cut short since.
    pub fn copy(&self, mut file: &File, mut copy: impl Write) -> io::Result<()> {
        for (start, end) in [(0, self.header.offset), (self.from.offset, self.to.offset)] {
            file.seek(SeekFrom::Start(start))?;
            if io::copy(&mut file.take(end - start), &mut copy)? < end - start {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }
}

impl Reader {
    /// The complete records after `from`, if there are any. `flush` counts an unfinished last one as complete.
    pub fn increment(
        &self,
        file: &File,
        file_name: &str,
        from: Position,
        flush: bool,
        progress: &Progress,
    ) -> Result<Option<Increment>, ReadError> {
        if self.type_of(file_name) == FormatType::Xlsx {
            return Err(Code::WrongFileType.in_file("a workbook cannot be followed; remove `deltaPublishing`").into());
        }
        let size = file.metadata()?.len();
        let mut source = self.open(file.try_clone()?, file_name, progress)?;
        source.is_growing = true;
        let head = Head::find(self, &source, file_name)?;
        let Container::Text(splitter) = &head.container else { return Ok(None) };
        if self.awaits_header(&head) {
            return Ok(None);
        }
        if !head.preamble.is_empty() {
            // A fuller header further down must not carry the position past records that were never taken.
            Layout::new(self, &head, false)?;
        }
        let text = source.as_text();
        let (length, lines) = head.last_row().map_or((0, 0), |row| (row.end, row.last_line));
        let header = Position { offset: text.offset_after(length)?, lines };
        let from = if from.offset < header.offset { header } else { from };

        let text = Text { start: from.offset, first_line: from.lines + 1, ..text };
        let (mut length, mut lines) = (0, from.lines);
        text.scan(splitter, progress, &mut |batch| {
            length += batch.rows.iter().map(|row| row.raw.len()).sum::<usize>();
            lines = batch.next_line - 1;
            true
        })?;
        let complete = text.offset_after(length)?;
        let to = Position { offset: if flush { complete.max(size) } else { complete }, lines };
        let unfinished = text.rows_of(splitter, text.between(complete, to.offset)?);
        let mut flaws = unfinished.rows.iter().filter_map(|row| row.flaw.as_ref());
        let ends_in_quote = flaws.any(|flaw| flaw.code() == Code::UnclosedQuote);
        Ok((to.offset > from.offset).then_some(Increment { header, from, to, ends_in_quote }))
    }

    /// Checks the copy of an increment. Its lines are numbered as in the growing file, its spellings are declared or
    /// plain, and it does not fail for holding only bad records.
    pub fn check_increment(
        &self,
        copy: File,
        increment: &Increment,
        header: &FileHeader,
        progress: &Progress,
    ) -> Result<Checked<'_>, ReadError> {
        let mut source = self.open(copy, &header.file_name, progress)?;
        source.first_line += increment.from.lines.saturating_sub(increment.header.lines);
        self.survey(source, header, false, progress)?.within_max_rejected()
    }

    /// Whether the header is not written yet, though lines above it may be.
    fn awaits_header(&self, head: &Head) -> bool {
        let has_header = self.format.header && self.types.len() == 1;
        let is_delimited = matches!(head.container, Container::Text(Splitter::Delimited(_)));
        has_header && is_delimited && head.rows.is_empty() && head.header.as_ref().is_none_or(|row| row.is_title(self))
    }
}
