//! Cuts what a process says into lines for the runner's log.

/// A longer line is given in parts.
const LONGEST_LINE: usize = 8 << 10;

pub struct Lines<F> {
    take: F,
    line: Vec<u8>,
}

impl<F: FnMut(&str)> Lines<F> {
    /// `take` gets each line that is not blank, without its end.
    pub fn new(take: F) -> Self {
        Self { take, line: Vec::new() }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        // A progress bar ends its lines with a carriage return.
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for piece in bytes.split_inclusive(is_end) {
            self.line.extend_from_slice(piece);
            if piece.last().is_some_and(is_end) || self.line.len() >= LONGEST_LINE {
                self.flush();
            }
        }
    }

    pub fn flush(&mut self) {
        let line = self.line.trim_ascii_end();
        if !line.is_empty() {
            (self.take)(&String::from_utf8_lossy(line));
        }
        self.line.clear();
    }
}
