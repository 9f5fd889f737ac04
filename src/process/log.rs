//! What a process says for people to read: masked, passed on as it comes, and the end of stderr kept.

use super::{Mask, MaskedStream, Sink};

const TAIL: usize = 4096;

pub(super) struct Log {
    stdout: MaskedStream,
    stderr: MaskedStream,
    tail: Vec<u8>,
}

impl Log {
    pub fn new(mask: &Mask) -> Self {
        Self { stdout: mask.stream(), stderr: mask.stream(), tail: Vec::new() }
    }

    pub fn stdout(&mut self, bytes: &[u8], sink: Sink) {
        pass(self.stdout.push(bytes), sink);
    }

    pub fn stderr(&mut self, bytes: &[u8], sink: Sink) {
        self.tail.extend_from_slice(pass(self.stderr.push(bytes), sink));
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
    }

    /// Passes on what was held back, and gives the end of stderr.
    pub fn finish(&mut self, sink: Sink) -> String {
        pass(self.stdout.finish(), sink);
        self.tail.extend_from_slice(pass(self.stderr.finish(), sink));
        String::from_utf8_lossy(&self.tail).into_owned()
    }
}

fn pass<'b>(shown: &'b [u8], sink: Sink) -> &'b [u8] {
    if !shown.is_empty() {
        sink(shown);
    }
    shown
}
