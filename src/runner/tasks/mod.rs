//! Runs tasks: a thread for each worker, which goes from one assignment to the next.

mod command;
mod item;
mod log;
mod stream;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Duty, Outlook, Shift};
use crate::clock::Millis;
use crate::manifest::Trigger;
use crate::process::Stop;
use crate::store::{Db, Ending, Holder, Result};
use log::TaskLog;

/// `run --once` waits for a retry that is due this soon.
const WORTH_WAITING: Millis = 60_000;
/// A worker's thread takes its assignment up well within this time.
const UNCLAIMED_AFTER: Duration = Duration::from_secs(3);
const LOG_FLUSH: Duration = Duration::from_millis(200);

/// What the loop needs of each worker that is at work.
type Roster = Arc<Mutex<HashMap<Holder, (Stop, Arc<TaskLog>)>>>;

#[derive(Default)]
pub(super) struct Tasks {
    roster: Roster,
    /// Workers that the store has and no thread does, because a commit's answer was lost or a thread gave up.
    strays: HashMap<Holder, Instant>,
    /// The generation of changes that the last dispatch saw, and when a delayed task is due.
    dispatched: Option<(u64, Option<Millis>)>,
    flushed: Option<Instant>,
}

impl Duty for Tasks {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        let generation = shift.store.changes().generation();
        self.flush_logs(shift);
        shift.store.catch_up()?;
        let (now, next_due, workers, expecting) = shift.store.read(|db| {
            let expecting = shift.options.once && retry_is_near(db, shift)?;
            Ok((db.now, db.next_due, db.workers_of(&shift.runner)?, expecting))
        })?;
        self.supervise(shift, &workers)?;

        let free = shift.free_processes();
        let is_stale =
            self.dispatched.is_none_or(|(seen, due)| seen != generation || due.is_some_and(|due| due <= now));
        if free > 0 && is_stale && !shift.is_closing() {
            let runner = shift.runner.clone();
            let (assignments, due) =
                shift.store.write(move |tx| Ok((tx.dispatch(&runner, free)?, tx.next_task_due()?))).wait()?;
            self.dispatched = Some((generation, due));
            for assignment in assignments {
                let roster = self.roster.clone();
                shift.spawn(&shift.bots, move |shift| worker::work(shift, &roster, assignment))?;
            }
        }
        let due = self.dispatched.and_then(|(_, due)| due).map_or(next_due, |due| due.min(next_due));
        let again_in = Some(Duration::from_millis(due.saturating_sub(now).max(1) as u64));
        Ok(Outlook { busy: shift.bots.count() > 0 || !self.strays.is_empty(), expecting, again_in })
    }
}

impl Tasks {
    fn flush_logs(&mut self, shift: &Shift) {
        if self.flushed.is_none_or(|flushed| flushed.elapsed() >= LOG_FLUSH) {
            self.flushed = Some(Instant::now());
            self.roster.lock().values().for_each(|(_, log)| log.flush(&shift.store));
        }
    }

    fn supervise(&mut self, shift: &Shift, workers: &[(Holder, bool)]) -> Result<()> {
        let mut strays = HashMap::new();
        for (holder, is_stopped) in workers {
            match self.roster.lock().get(holder) {
                Some((stop, _)) if *is_stopped => stop.trigger(),
                Some(_) => {}
                None => drop(strays.insert(*holder, self.strays.get(holder).copied().unwrap_or_else(Instant::now))),
            }
        }
        self.strays = strays;
        for (&holder, _) in self.strays.iter().filter(|(_, since)| since.elapsed() > UNCLAIMED_AFTER) {
            let ending = Ending::Lost("its runner lost track of it".into());
            shift.store.write(move |tx| tx.retire(holder, &ending)).wait()?;
        }
        Ok(())
    }
}

/// Whether an item will soon be due that this runner would start a bot for.
fn retry_is_near(db: &Db, shift: &Shift) -> Result<bool> {
    if db.next_due > db.now + WORTH_WAITING {
        return Ok(false);
    }
    let workflow = db.workflow()?;
    Ok(db.pools()?.iter().any(|(pool, state)| {
        let automation = pool.spec().default_automation.as_ref().and_then(|name| workflow.automation(name));
        pool.spec().trigger != Trigger::Never
            && automation.is_some_and(|automation| shift.runner.has_labels(&automation.spec.runs_on))
            && state.is_active()
            && state.stall.is_none()
            && state.counts.delayed > 0
            && state.deadlines.wake.is_some_and(|due| due <= db.now + WORTH_WAITING)
    }))
}
