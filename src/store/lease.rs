//! Tells live runners from dead ones. On PostgreSQL a lease does. On SQLite a file lock does, and at once.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use super::{Db, Error, Location, Result, Runner, Store};

/// Keeps a second runner off a SQLite store for as long as it is held.
pub struct RunnerLock(#[expect(dead_code, reason = "closing the file frees the lock")] Option<File>);

const LOCK_FILE: &str = "runner.lock";

fn lock_file(folder: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).open(folder.join(LOCK_FILE))
}

impl Store {
    /// Whether runners of this store must renew a lease to count as alive.
    pub fn uses_leases(&self) -> bool {
        matches!(self.location(), Location::Postgres(_))
    }

    /// Takes the runner's place, and buries whoever held it before.
    pub fn lock_for_runner(&self) -> Result<RunnerLock> {
        let lock = self.lock()?;
        if let Location::Folder(folder) = self.location() {
            // Without it the runner works all the same, and its log tells of an outage.
            let _ = super::outage::reserve_room(folder);
            self.write(|tx| tx.runners()?.iter().try_for_each(|runner| tx.bury_runner(runner))).wait()?;
        }
        Ok(lock)
    }

    pub(super) fn lock(&self) -> Result<RunnerLock> {
        let Location::Folder(folder) = self.location() else { return Ok(RunnerLock(None)) };
        let unusable =
            |error| Error::Unavailable(format!("cannot lock `{}`: {error}", folder.join(LOCK_FILE).display()));
        let file = lock_file(folder).map_err(unusable)?;
        // Other commands take the lock for an instant, to see whether a runner lives.
        for _ in 0..50 {
            match file.try_lock() {
                Ok(()) => return Ok(RunnerLock(Some(file))),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(unusable(error)),
            }
        }
        let other =
            self.read(|db| db.runners())?.pop().map(|runner| format!(" (`{}`)", runner.name)).unwrap_or_default();
        Err(Error::Conflict(format!(
            "another runner{other} is using the store `{}`; stop it first, or use PostgreSQL for several runners",
            folder.display()
        )))
    }
}

impl Db<'_> {
    pub(super) fn dead_runners(&self) -> Result<Vec<Runner>> {
        let mut runners = self.runners()?;
        runners.retain(|runner| match &self.shared.location {
            Location::Folder(folder) => lock_file(folder).is_ok_and(|file| file.try_lock_shared().is_ok()),
            Location::Postgres(_) => runner.lease_until.0 < self.real_now,
        });
        Ok(runners)
    }
}
