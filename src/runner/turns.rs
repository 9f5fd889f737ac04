//! A runner whose duties take turns, so that the same input always meets them in the same order.
//!
//! Each duty works until it is at rest before the next begins. Nothing happens between two calls of `settle`.

use std::sync::Arc;
use std::time::Instant;

use super::{Duty, Options, Shift, Shutdown, TICK, duties};
use crate::store::{Result, Store};

pub struct Turns {
    shift: Arc<Shift>,
    duties: Vec<Box<dyn Duty>>,
}

impl Turns {
    pub fn begin(store: &Store, options: &Options, shutdown: &Shutdown) -> Result<Self> {
        Ok(Self { shift: Shift::begin(store, options, shutdown)?, duties: duties() })
    }

    /// Does all that there is to do without waiting for the store's clock. Says whether that was done by `deadline`.
    pub fn settle(&mut self, deadline: Instant) -> Result<bool> {
        let changes = self.shift.store.changes();
        for duty in &mut self.duties {
            duty.take_turns();
        }
        loop {
            let before = changes.generation();
            for duty in &mut self.duties {
                duty.finds_more();
                loop {
                    let seen = changes.generation();
                    if !duty.attend(&self.shift)?.busy && changes.generation() == seen {
                        break;
                    }
                    if Instant::now() > deadline {
                        return Ok(false);
                    }
                    changes.wait(seen, TICK);
                }
            }
            if changes.generation() == before {
                return Ok(true);
            }
        }
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        self.shift.abort.trigger();
        // A last pass tells the duties' threads to stop.
        for duty in &mut self.duties {
            let _ = duty.attend(&self.shift);
        }
        self.shift.end(true);
    }
}
