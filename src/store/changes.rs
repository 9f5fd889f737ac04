//! Wakes those who wait for work when a commit may have made some. A wake-up only saves time: waiters look again anyway.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use super::sql::Connection;
use super::{Result, Store};

/// How long a lost notification can go unnoticed.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

pub struct Changes {
    generation: Mutex<u64>,
    threads: Condvar,
    futures: Notify,
}

impl Changes {
    pub(super) fn new() -> Self {
        Self { generation: Mutex::new(0), threads: Condvar::new(), futures: Notify::new() }
    }

    /// Read this before looking for work, and wait on it afterwards, so that no change in between is missed.
    pub fn generation(&self) -> u64 {
        *self.generation.lock()
    }

    pub fn signal(&self) {
        *self.generation.lock() += 1;
        self.threads.notify_all();
        self.futures.notify_waiters();
    }

    /// Blocks until there is a change after `seen`, or for `limit`.
    pub fn wait(&self, seen: u64, limit: Duration) {
        self.threads.wait_while_for(&mut self.generation.lock(), |generation| *generation == seen, limit);
    }

    pub async fn after(&self, seen: u64) {
        let notified = self.futures.notified();
        if self.generation() == seen {
            notified.await;
        }
    }
}

impl Store {
    /// From now on, changes by other processes are signalled too.
    pub fn watch_other_processes(&self) {
        let (shared, writer) = (self.shared.clone(), Arc::downgrade(&self.writer));
        std::thread::spawn(move || {
            let mut seen = 0;
            let mut watch = |connection: &dyn Connection| -> Result<()> {
                while writer.strong_count() > 0 {
                    connection.await_announcement(LONGEST_SILENCE)?;
                    connection.query("SELECT value FROM counters WHERE name = 'changes'", &[], &mut |row| {
                        let count: i64 = row.take()?;
                        if std::mem::replace(&mut seen, count) != count {
                            shared.changes.signal();
                        }
                        Ok(())
                    })?;
                }
                Ok(())
            };
            // The runner's own operations report an outage; this only has to come back after it.
            while shared.location.connect().and_then(|connection| watch(&*connection)).is_err() {
                std::thread::sleep(LONGEST_SILENCE);
            }
        });
    }
}
