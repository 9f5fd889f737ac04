//! Reads a text file in blocks: decodes first, then splits, and carries an unfinished row over to the next block.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::{Batch, Delimited, LineEnds, MAX_RECORD_BYTES, Measure, Progress, Take, json, too_long};
use crate::format::encoding::Encoding;
use crate::format::fault::{Code, FileFault, ReadError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Splitter {
    Delimited(Delimited),
    Positional { record_length: Option<usize>, measure: Measure },
    Json,
}

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub file: &'a File,
    pub encoding: Encoding,
    pub ends: &'a LineEnds,
    /// The offset of a row's start, past any byte-order mark.
    pub start: u64,
    pub first_line: u64,
    /// The bytes in one read.
    pub block: usize,
    /// Leaves an unfinished last row out, and passes over bad bytes: only the rows' bounds are of interest.
    pub is_growing: bool,
    /// It is a script's output, for which no `encoding` can be set.
    pub is_printed: bool,
}

impl Text<'_> {
    pub fn scan(&self, splitter: &Splitter, progress: &Progress, take: &mut Take) -> Result<(), ReadError> {
        let mut decoder = self.encoding.decoder();
        let mut batch = Batch { next_line: self.first_line, ..Batch::default() };
        let (mut offset, mut bytes, mut unfinished) = (self.start, Vec::new(), String::new());
        loop {
            // An unfinished row is split again after each read, so a long one gets longer reads.
            bytes.resize(self.block.max(batch.text.len().min(1 << 20)), 0);
            if batch.text.len() > 1 << 19 {
                // Room for the longest record at once, as each step of growth would leave a copy behind.
                batch.text.reserve((MAX_RECORD_BYTES + (4 << 20)).saturating_sub(batch.text.len()));
            }
            let read = self.file.read_at(&mut bytes, offset)?;
            offset += read as u64;
            progress.reach(offset)?;
            let is_sound = if self.is_growing {
                decoder.decode_past_faults(&bytes[..read], &mut batch.text);
                true
            } else {
                decoder.decode(&bytes[..read], read == 0, &mut batch.text).is_ok()
            };
            if !is_sound {
                // Settles whether a CR just before the bad bytes ends its line.
                batch.text.push(char::REPLACEMENT_CHARACTER);
            }
            let last = read == 0 && is_sound && !self.is_growing;
            // DOS programs and mainframe transfers end a file with Ctrl-Z.
            if last && batch.text.ends_with('\x1a') {
                batch.text.pop();
            }
            let length = batch.text.len();
            let used = self.split(splitter, &mut batch, last);
            let line = batch.next_line;
            if batch.rows.is_empty() {
                batch.text.truncate(length);
                batch.cells.clear();
            } else {
                batch.text[used..length].clone_into(&mut unfinished);
                if !take(&mut batch) {
                    return Ok(());
                }
                batch.clear();
                batch.text.push_str(&unfinished);
                batch.next_line = line;
            }
            if !is_sound {
                return Err(self.bad_bytes(line + self.ends.count(batch.text.as_bytes())).into());
            }
            if batch.text.len() > MAX_RECORD_BYTES {
                return Err(too_long().at(line).into());
            }
            if read == 0 {
                return Ok(());
            }
        }
    }

    /// The rows of `text`, as if it were all of the file.
    pub fn rows_of(&self, splitter: &Splitter, text: String) -> Batch {
        let mut batch = Batch { text, ..Batch::default() };
        self.split(splitter, &mut batch, true);
        batch
    }

    /// The text of the bytes from `start` to `end`, with a stand-in for each bad sequence.
    pub fn between(&self, start: u64, end: u64) -> io::Result<String> {
        let (mut bytes, mut text) = (vec![0; end.saturating_sub(start) as usize], String::new());
        self.file.read_exact_at(&mut bytes, start)?;
        self.encoding.decoder().decode_past_faults(&bytes, &mut text);
        Ok(text)
    }

    fn split(&self, splitter: &Splitter, batch: &mut Batch, last: bool) -> usize {
        let used = match splitter {
            Splitter::Delimited(delimited) => delimited.split(self.ends, batch, last),
            Splitter::Positional { record_length, measure } => {
                self.ends.split(batch, record_length.map(|length| (length, *measure)), last)
            }
            Splitter::Json => {
                let used = self.ends.split(batch, None, last);
                json::split_members(batch);
                used
            }
        };
        // Only the first row can have grown over several reads.
        if let Some(row) = batch.rows.first_mut().filter(|row| row.raw.len() > MAX_RECORD_BYTES) {
            row.flaw = Some(too_long());
        }
        used
    }

    fn bad_bytes(&self, line: u64) -> FileFault {
        let name = self.encoding.name();
        let advice = if self.is_printed {
            "have the script print UTF-8"
        } else {
            "set `encoding` to the one that the file was saved in, such as `windows-1252`"
        };
        Code::BadEncoding.because(format!("the bytes are not valid {name}; {advice}")).at(line)
    }

    /// The offset in the file at which the first `length` bytes of decoded text end.
    pub fn offset_after(&self, mut length: usize) -> io::Result<u64> {
        let mut decoder = self.encoding.decoder();
        let (mut offset, mut bytes, mut text) = (self.start, vec![0; self.block], String::new());
        while length > 0 {
            // No byte decodes to more than four, so this cannot go past the end.
            let step = (length / 8).clamp(1, bytes.len());
            self.file.read_exact_at(&mut bytes[..step], offset)?;
            offset += step as u64;
            text.clear();
            decoder.decode_past_faults(&bytes[..step], &mut text);
            length = length.saturating_sub(text.len());
        }
        Ok(offset)
    }
}
