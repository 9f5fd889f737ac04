//! An exchange of lines with a running process.

use std::time::Instant;

use super::child::Child;
use super::{Finished, Sink};

const LONGEST_LINE: usize = 16 << 20;

/// The timeout and the stops act only within `receive` and `finish`. Dropping it kills the process's tree.
pub struct Conversation {
    child: Child,
    /// What has come after the last line that was handed out.
    unread: Vec<u8>,
    /// How much of `unread` has been handed out, and goes before the next read.
    handed_out: usize,
    /// The rest of a line that was too long is still coming.
    skipping: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Heard<'c> {
    /// One or more whole lines, each with its line feed.
    Lines(&'c [u8]),
    /// The deadline has passed.
    Nothing,
    /// A line is longer than 16 MiB. It is dropped.
    TooLong,
    /// Stdout has ended, and all of its lines have been handed out.
    Closed,
}

impl Conversation {
    pub(super) fn new(child: Child) -> Self {
        Self { child, unread: Vec::new(), handed_out: 0, skipping: false }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Queues whole lines, with their line feeds, for stdin. It never blocks.
    pub fn send(&mut self, lines: &[u8]) {
        self.child.send(lines);
    }

    /// Closes stdin once all that is queued has been written.
    pub fn close_stdin(&mut self) {
        self.child.close_stdin();
    }

    /// Waits for the next lines on stdout. `log` is given stderr, masked.
    pub fn receive(&mut self, deadline: Option<Instant>, log: Sink) -> Heard<'_> {
        self.unread.drain(..std::mem::take(&mut self.handed_out));
        let (mut searched, mut has_looked) = (0, false);
        loop {
            let first_end = memchr::memchr(b'\n', &self.unread[searched..]).map(|at| searched + at);
            if self.skipping || first_end.unwrap_or(self.unread.len()) > LONGEST_LINE {
                self.unread.drain(..first_end.map_or(self.unread.len(), |end| end + 1));
                if !std::mem::replace(&mut self.skipping, first_end.is_none()) {
                    return Heard::TooLong;
                }
                if first_end.is_some() {
                    continue;
                }
            } else if first_end.is_some() {
                self.handed_out = memchr::memrchr(b'\n', &self.unread).map_or(0, |end| end + 1);
                return Heard::Lines(&self.unread[..self.handed_out]);
            }
            searched = self.unread.len();
            if !self.child.stdout_is_open() {
                if self.unread.is_empty() {
                    return Heard::Closed;
                }
                self.unread.push(b'\n');
            } else if has_looked && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Heard::Nothing;
            } else {
                self.child.turn(deadline, &mut Some(&mut |bytes| self.unread.extend_from_slice(bytes)), log);
                has_looked = true;
            }
        }
    }

    /// Ends the process as a `Stop` would. What it still says can be received.
    pub fn stop(&mut self) {
        self.child.stop();
    }

    /// Closes stdin and waits for the end. What it writes to stdout from now on goes to the log.
    pub fn finish(self, log: Sink) -> Finished {
        self.child.finish(None, log)
    }
}
