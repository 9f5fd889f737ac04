//! What a script says: logged line by line as it comes, and its end kept for the load.

use std::collections::VecDeque;

const KEPT: usize = 64 << 10;
/// A longer line is logged in parts.
const LONGEST_LINE: usize = 8 << 10;

pub(super) struct Stderr<'a> {
    datasource: &'a str,
    line: Vec<u8>,
    kept: VecDeque<u8>,
    left_out: usize,
}

impl<'a> Stderr<'a> {
    pub fn of(datasource: &'a str) -> Self {
        Self { datasource, line: Vec::new(), kept: VecDeque::new(), left_out: 0 }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            // A progress bar ends its lines with a carriage return.
            let ends_line = matches!(byte, b'\n' | b'\r');
            if ends_line || (self.line.len() >= LONGEST_LINE && byte & 0xc0 != 0x80) || self.line.len() >= KEPT {
                self.log_line();
            }
            self.line.extend((!ends_line).then_some(byte));
        }
        self.kept.extend(bytes);
        self.left_out += self.kept.drain(..self.kept.len().saturating_sub(KEPT)).len();
    }

    fn log_line(&mut self) {
        if !self.line.trim_ascii().is_empty() {
            tracing::info!("{}: {}", self.datasource, String::from_utf8_lossy(&self.line));
        }
        self.line.clear();
    }

    pub fn finish(mut self) -> String {
        self.log_line();
        // PostgreSQL's text cannot hold a NUL.
        let text = String::from_utf8_lossy(self.kept.make_contiguous()).replace('\0', "");
        if self.left_out == 0 { text } else { format!("[{} bytes left out]\n{text}", self.left_out) }
    }
}
