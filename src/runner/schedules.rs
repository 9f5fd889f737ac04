//! Fires the schedules that are due. It only looks for them: the store decides, in the transaction that fires one.

use std::sync::Arc;
use std::time::Duration;

use super::{Duty, Outlook, Shift};
use crate::clock::Millis;
use crate::crash;
use crate::store::{Db, Result, Timed, Timer};
use crate::workflow::{NodeKind, Parser};

/// How long a file that lies in the input folder may take to be picked up before it counts as missing.
const PICK_UP: Millis = 60_000;

#[derive(Default)]
pub(super) struct Schedules {
    /// The revision whose schedules were last worked out on this machine, and the latest time seen since.
    declared: Option<(i64, Millis)>,
}

impl Duty for Schedules {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        if shift.is_closing() {
            return Ok(Outlook::default());
        }
        let (revision, now, next, ready) =
            shift.store.read(|db| Ok((db.revision, db.now, db.next_timer_due()?, ready_timers(db, shift)?)))?;
        let is_stale = self.declared.is_none_or(|(known, latest)| known != revision || now < latest);
        if is_stale {
            shift.store.write(|tx| tx.declare_schedules()).wait()?;
            shift.store.changes().signal();
        } else if !ready.is_empty() {
            crash::point("schedule.due");
            shift.store.write(move |tx| ready.iter().try_for_each(|timer| tx.fire(timer))).wait()?;
            crash::point("schedule.fired");
        }
        self.declared = Some((revision, now));
        Ok(Outlook { again_in: next.map(|due| Duration::from_millis((due - now) as u64)), ..Outlook::default() })
    }
}

fn ready_timers(db: &Db, shift: &Shift) -> Result<Vec<Timer>> {
    // `run --once` takes no time that comes while it runs, or a frequent schedule would keep it from ending.
    let by = if shift.options.once { shift.runner.started_at.0.min(db.now) } else { db.now };
    let (workflow, mut ready) = (db.workflow()?, Vec::new());
    for timer in db.due_timers(by)? {
        let is_ready = shift.runner.has_labels(timer.labels(&workflow))
            && !db.would_overlap(&timer)?
            && match timer.kind {
                Timed::Automation => shift.order.allows(db, NodeKind::Automation, &timer.name)?,
                Timed::Datasource => true,
                Timed::Parser if shift.options.once => shift.order.allows(db, NodeKind::Parser, &timer.name)?,
                Timed::Parser => {
                    let since = timer.next_run.map_or(0, |due| due.0).max(shift.runner.started_at.0);
                    db.now >= since + PICK_UP || !workflow.parser(&timer.name).is_some_and(|it| has_file_waiting(it))
                }
            };
        if is_ready {
            ready.push(timer);
        }
    }
    Ok(ready)
}

fn has_file_waiting(parser: &Parser) -> bool {
    let mut entries = parser.input_directory.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| parser.recognition.matches(&entry.file_name().to_string_lossy()) && entry.path().is_file())
}
