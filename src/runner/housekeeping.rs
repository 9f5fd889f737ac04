//! Applies retention when the runner starts, and now and then after that.

use std::sync::Arc;

use super::shift::Running;
use super::{Duty, Outlook, Shift};
use crate::clock::Millis;
use crate::store::Result;

#[derive(Default)]
pub(super) struct Housekeeping {
    looked: Option<Millis>,
    last: Option<Millis>,
    running: Running,
}

impl Duty for Housekeeping {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        let now = shift.store.clock().now();
        if self.running.count() == 0 && !shift.is_closing() && self.looked.is_none_or(|then| (now - then).abs() >= 1000)
        {
            let shortest = shift.store.read(|db| db.shortest_retention())?;
            self.looked = Some(now);
            // A tenth of the shortest retention is late enough not to matter.
            let period = shortest.map(|age| (age.millis() / 10).min(600_000));
            if period.is_none_or(|period| self.last.is_none_or(|last| (now - last).abs() >= period)) {
                self.last = Some(now);
                if period.is_some() {
                    shift.spawn(&self.running, |shift| shift.store.expire(|| !shift.is_closing()))?;
                }
            }
        }
        Ok(Outlook { busy: self.running.count() > 0, ..Outlook::default() })
    }
}
