//! A pool's counts and health, which the store keeps in step with its items.

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::clock::Millis;
use crate::manifest::{Datapool, ItemState};

/// So many items in a row left unreported by processes that ended mean a broken bot, not a bad item.
const LOSSES_THAT_STALL: i64 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolState {
    pub counts: Counts,
    pub totals: Totals,
    pub deadlines: Deadlines,
    /// Why the pool is inactive.
    pub halt: Option<Halt>,
    /// Why the pool starts no task.
    pub stall: Option<String>,
    /// Tasks that ALWAYS made and that have not started.
    pub waiting_tasks: i64,
    /// The latest task that NO_TASK_ACTIVE made.
    pub last_task: i64,
    /// The minute in which an item last finished.
    pub minute: i64,
    /// Processes that exited as if all was well while they held items, since a task last succeeded.
    pub walkouts_in_row: i64,
    /// DONE items whose output was refused, and that have not been restarted.
    pub stranded: i64,
    errors_in_row: i64,
    losses_in_row: i64,
}

/// The items that the pool holds now. The first three are PENDING.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// Due and not held back. They are ready while the pool is active.
    pub queued: i64,
    pub delayed: i64,
    /// Behind an older item with the same sequence key.
    pub held: i64,
    pub processing: i64,
    pub timeout: i64,
    pub done: i64,
    pub error: i64,
    pub canceled: i64,
}

/// What has ever happened in the pool. These only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub added: i64,
    pub readied: i64,
    pub done: i64,
    pub errors: i64,
    /// Errors that were not retried.
    pub failed: i64,
    pub timeouts: i64,
    pub outputs_refused: i64,
    pub processing_ms: i64,
}

/// Times before which nothing of each kind falls due. They may be early, never late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deadlines {
    pub wake: Option<Millis>,
    pub time_out: Option<Millis>,
    pub give_up: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Halt {
    Declared,
    PausedBy(String),
    AbortedAfter(i64),
    Dropped,
}

impl Counts {
    pub fn pending(&self) -> i64 {
        self.queued + self.delayed + self.held
    }

    pub fn unfinished(&self) -> i64 {
        self.pending() + self.processing + self.timeout
    }

    pub fn of(&self, state: ItemState) -> i64 {
        match state {
            ItemState::Pending => self.pending(),
            ItemState::Processing => self.processing,
            ItemState::Timeout => self.timeout,
            ItemState::Done => self.done,
            ItemState::Error => self.error,
            ItemState::Canceled => self.canceled,
        }
    }
}

impl Deadlines {
    pub fn next(&self) -> Option<Millis> {
        [self.wake, self.time_out, self.give_up].into_iter().flatten().min()
    }

    /// Brings `deadline` forward to `time`, unless it is earlier already.
    pub fn no_later(deadline: &mut Option<Millis>, time: Millis) {
        *deadline = Some(deadline.map_or(time, |known| known.min(time)));
    }
}

impl PoolState {
    pub fn is_active(&self) -> bool {
        self.halt.is_none()
    }

    pub fn ready(&self) -> i64 {
        if self.is_active() { self.counts.queued } else { 0 }
    }

    pub fn activate(&mut self) {
        self.halt = None;
        self.errors_in_row = 0;
        self.end_stall();
    }

    pub fn end_stall(&mut self) {
        if self.stall.take().is_some() {
            (self.losses_in_row, self.walkouts_in_row) = (0, 0);
        }
    }

    /// Counts an item that ended as DONE (`None`) or in a failure. Returns whether that aborts the pool.
    pub fn note_outcome(&mut self, pool: &Datapool, failure: Option<Failure>) -> bool {
        if failure != Some(Failure::Unknown) {
            self.losses_in_row = 0;
        }
        self.totals.done += i64::from(failure.is_none());
        self.totals.errors += i64::from(failure.is_some());
        self.errors_in_row = match failure {
            Some(Failure::System | Failure::Unknown) => self.errors_in_row + 1,
            Some(Failure::Business) | None => 0,
        };
        let aborts = self.is_active()
            && pool.abort_on_error.is_some_and(|abort| self.errors_in_row >= i64::from(abort.after_errors));
        if aborts {
            self.halt = Some(Halt::AbortedAfter(self.errors_in_row));
        }
        aborts
    }

    /// Returns whether that stalls the pool. A bot that answers one item and exits would otherwise lose every other.
    pub fn note_walkout(&mut self) -> bool {
        self.walkouts_in_row += 1;
        self.walkouts_in_row >= LOSSES_THAT_STALL
    }

    /// Counts items that a process left unreported. Returns how many there were in a row, if that stalls the pool.
    pub fn note_losses(&mut self, items: i64) -> Option<i64> {
        self.losses_in_row += items;
        Some(self.losses_in_row).filter(|&losses| losses >= LOSSES_THAT_STALL)
    }
}
