//! Lets `status` say that the runner waits for a SQLite store, which is the one thing that the store cannot record.
//!
//! The runner writes why into a file, and keeps it locked for as long as it waits. The file has its full length from
//! the runner's start, so that a full disk can still take the words.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::{Db, Error, Location, Store};

const FILE: &str = "outage";
const LENGTH: usize = 512;

/// Lasts until it is dropped, or its process ends.
pub struct Outage(#[expect(dead_code, reason = "closing the file frees the lock")] File);

pub(super) fn reserve_room(folder: &Path) -> std::io::Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(folder.join(FILE))?;
    file.write_all_at(&[b' '; LENGTH], 0)
}

impl Store {
    /// Gives nothing if another thread is saying so already.
    pub fn announce_outage(&self, error: &Error) -> Option<Outage> {
        let Location::Folder(folder) = self.location() else { return None };
        let file = File::options().write(true).open(folder.join(FILE)).ok()?;
        file.try_lock().ok()?;
        file.write_all_at(format!("{:LENGTH$}", error.to_string()).as_bytes(), 0).ok()?;
        Some(Outage(file))
    }
}

impl Db<'_> {
    pub(super) fn outage(&self) -> Option<String> {
        let Location::Folder(folder) = &self.shared.location else { return None };
        let file = File::open(folder.join(FILE)).ok()?;
        file.try_lock_shared().err()?;
        Some(format!("the runner waits, because {}", std::io::read_to_string(file).ok()?.trim_end()))
    }
}
