//! Applies retention when the runner starts, and now and then after that.

use std::sync::Arc;

use super::shift::Running;
use super::{Duty, Outlook, Shift};
use crate::clock::Millis;
use crate::store::Result;

#[derive(Default)]
pub(super) struct Housekeeping {
    last: Option<Millis>,
    running: Running,
}

impl Duty for Housekeeping {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        let now = shift.store.clock().now();
        if self.running.count() == 0 && !shift.is_closing() && self.last.is_none_or(|last| (now - last).abs() >= 1000) {
            let workflow = shift.store.read(|db| db.workflow())?;
            // A tenth of the shortest retention is late enough not to matter.
            let shortest = workflow.pools().filter_map(|pool| pool.spec.retention).min();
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
