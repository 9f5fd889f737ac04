//! Proves that byte positions can be counted in decoded text, where an encoding has two codes for one character.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use super::{Progress, Text};
use crate::format::fault::{Code, ReadError};

impl Text<'_> {
    /// Fails at a line that does not have as many bytes as its characters' widths add up to.
    pub fn refuse_miscount(&self, progress: &Progress) -> Result<(), ReadError> {
        let mut file = BufReader::new(self.file);
        file.seek(SeekFrom::Start(self.start))?;
        let (mut decoder, mut bytes, mut text) = (self.encoding.decoder(), Vec::new(), String::new());
        let (mut line, mut read, mut counted) = (self.first_line, 0, 0);
        loop {
            bytes.clear();
            text.clear();
            read += file.by_ref().take(1 << 16).read_until(b'\n', &mut bytes)?;
            progress.reach(read as u64)?;
            // Bad bytes are reported when the rows are read.
            if decoder.decode(&bytes, bytes.is_empty(), &mut text).is_err() {
                return Ok(());
            }
            counted += text.chars().map(|character| self.encoding.width(character)).sum::<usize>();
            match bytes.last() {
                None | Some(b'\n') if counted != read => {
                    let message = format!(
                        "a character is not written in its usual {} code, so `unit: BYTES` would shift the fields; \
                         check `encoding`, or replace the character",
                        self.encoding.name()
                    );
                    return Err(Code::BadEncoding.because(message).at(line).into());
                }
                None => return Ok(()),
                Some(last) => line += u64::from(*last == b'\n'),
            }
        }
    }
}
