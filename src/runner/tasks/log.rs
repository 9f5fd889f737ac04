//! A worker's output on its way to the store, in parts: one for each item, or one for the whole process.
//!
//! Of a part that is too long, the start and the end are kept.

use parking_lot::Mutex;

use crate::store::{Result, Store, Tx};

const PART_HEAD: usize = 1 << 20;
const PART_TAIL: usize = 64 << 10;
/// Once a worker has logged this much, each further part is held to `LATE_PART` at either end.
const WORKER_BUDGET: usize = 16 << 20;
const LATE_PART: usize = 1 << 10;

pub(super) struct TaskLog {
    task: i64,
    buffer: Mutex<Buffer>,
}

#[derive(Default)]
struct Buffer {
    item: Option<i64>,
    /// Finished parts, and then what has come of the present one.
    ready: Vec<(Option<i64>, String)>,
    unsent: Vec<u8>,
    tail: Vec<u8>,
    part_size: usize,
    left_out: usize,
    earlier_parts: usize,
}

/// Text that has been taken from a log, to be stored.
pub(super) struct Pieces {
    task: i64,
    pieces: Vec<(Option<i64>, String)>,
}

impl Pieces {
    pub fn store(&self, tx: &mut Tx) -> Result<()> {
        self.pieces.iter().try_for_each(|(item, text)| tx.append_log(self.task, *item, text))
    }
}

impl TaskLog {
    pub fn new(task: i64) -> Self {
        Self { task, buffer: Mutex::default() }
    }

    pub fn write(&self, bytes: &[u8]) {
        let buffer = &mut *self.buffer.lock();
        let (head, tail) =
            if buffer.earlier_parts < WORKER_BUDGET { (PART_HEAD, PART_TAIL) } else { (LATE_PART, LATE_PART) };
        let (kept, rest) = bytes.split_at(bytes.len().min(head - buffer.part_size));
        buffer.part_size += kept.len();
        buffer.unsent.extend_from_slice(kept);
        buffer.tail.extend_from_slice(rest);
        let excess = buffer.tail.len().saturating_sub(tail);
        buffer.left_out += buffer.tail.drain(..excess).len();
    }

    /// Ends the present part. What comes next belongs to `item`.
    pub fn turn_to(&self, item: Option<i64>) {
        let buffer = &mut *self.buffer.lock();
        if buffer.left_out > 0 {
            let gap = format!("\n[{} bytes left out]\n", std::mem::take(&mut buffer.left_out));
            buffer.unsent.extend_from_slice(gap.as_bytes());
        }
        buffer.earlier_parts += std::mem::take(&mut buffer.part_size) + buffer.tail.len();
        buffer.unsent.append(&mut buffer.tail);
        buffer.cut(buffer.unsent.len());
        buffer.item = item;
    }

    pub fn take(&self) -> Pieces {
        Pieces { task: self.task, pieces: std::mem::take(&mut self.buffer.lock().ready) }
    }

    /// Stores what has come so far, so that it can be followed.
    pub fn flush(&self, store: &Store) {
        // Held until the write is queued, so that no later piece overtakes it.
        let mut buffer = self.buffer.lock();
        // A character may be waiting for its last bytes.
        let unfinished = buffer.unsent.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let whole = buffer.unsent.len() - unfinished;
        buffer.cut(whole);
        if !buffer.ready.is_empty() {
            let pieces = Pieces { task: self.task, pieces: std::mem::take(&mut buffer.ready) };
            drop(store.write(move |tx| pieces.store(tx)));
        }
    }
}

impl Buffer {
    fn cut(&mut self, length: usize) {
        if length > 0 {
            let text = String::from_utf8_lossy(self.unsent.drain(..length).as_slice()).into_owned();
            self.ready.push((self.item, text));
        }
    }
}
