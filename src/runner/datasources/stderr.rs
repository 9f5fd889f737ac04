//! The end of what a script says, which is kept with its load.

use std::collections::VecDeque;

const KEPT: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Tail {
    kept: VecDeque<u8>,
    left_out: usize,
}

impl Tail {
    pub fn write(&mut self, bytes: &[u8]) {
        self.kept.extend(bytes);
        self.left_out += self.kept.drain(..self.kept.len().saturating_sub(KEPT)).len();
    }

    pub fn into_text(mut self) -> String {
        // PostgreSQL's text cannot hold a NUL.
        let text = String::from_utf8_lossy(self.kept.make_contiguous()).replace('\0', "");
        if self.left_out == 0 { text } else { format!("[{} bytes left out]\n{text}", self.left_out) }
    }
}
