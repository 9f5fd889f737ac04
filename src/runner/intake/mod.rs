//! Watches the parsers' folders, and takes each file through its load.
//!
//! Each parser gets a round, on a thread of its own, whenever its polling interval is up, the file system hints at a
//! change, or the store has a load for it to resume. A round never relies on a hint, or on what an earlier one did.

mod delta;
mod fetch;
mod filing;
mod hints;
mod mounts;
mod progress;
mod round;
mod scan;
mod scripts;
mod stamp;
mod trip;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::shift::Running;
use super::{Duty, Outlook, Shift};
use crate::clock::Millis;
use crate::format::Progress;
use crate::store::{LoadKind, Result, Ticket};
use hints::Hints;

/// Each may hold a few slices in memory.
const ROUNDS_AT_ONCE: usize = 8;

#[derive(Default)]
pub(super) struct Intake {
    watches: HashMap<String, Arc<Watch>>,
    hints: Option<Arc<Hints>>,
    /// The generation of changes and the revision that it last read.
    seen: Option<(u64, i64)>,
    /// The due loads for which it has called a round already.
    called: HashSet<Ticket>,
    stopped: Vec<String>,
    takes_turns: bool,
}

/// What the loop and the rounds of one parser share.
#[derive(Default)]
struct Watch {
    running: Running,
    /// The store has something for it.
    is_called: AtomicBool,
    /// Its folder may have changed.
    is_hinted: AtomicBool,
    progress: Progress,
    next: Mutex<Next>,
    memory: Mutex<round::Memory>,
}

/// What a round leaves for the loop.
#[derive(Default)]
struct Next {
    /// The next round is due outside this span, which a clock that is set back leaves too.
    rest: std::ops::Range<Millis>,
    /// Hints wait until then, so that a busy folder is not scanned without a break.
    deaf_until: Option<Instant>,
    /// A file is settling.
    is_expecting: bool,
    /// The folder, and a digest of the names that the round found in it.
    listing: Option<(PathBuf, u64)>,
}

impl Watch {
    /// How long until its next round.
    fn due_in(&self, now: Millis) -> Duration {
        let next = self.next.lock();
        if self.is_called.load(Ordering::SeqCst) || !next.rest.contains(&now) {
            return Duration::ZERO;
        }
        let polled = Duration::from_millis((next.rest.end - now) as u64);
        let hinted = next.deaf_until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()));
        if self.is_hinted.load(Ordering::SeqCst) { polled.min(hinted) } else { polled }
    }

    fn call(&self) {
        self.is_called.store(true, Ordering::SeqCst);
    }
}

impl Duty for Intake {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        let at_work = |watch: &&Arc<Watch>| watch.running.count() > 0;
        if shift.is_closing() {
            self.watches.values().for_each(|watch| watch.progress.stop());
            return Ok(Outlook { busy: self.watches.values().any(|watch| at_work(&watch)), ..Outlook::default() });
        }
        self.consult_store(shift)?;
        let (now, mut rounds) = (shift.store.clock().now(), self.watches.values().filter(at_work).count());
        let (mut outlook, mut due) = (Outlook { busy: rounds > 0, ..Outlook::default() }, Vec::new());
        for (name, watch) in self.watches.iter().filter(|(_, watch)| !at_work(watch)) {
            let (wait, expecting) = (watch.due_in(now), watch.next.lock().is_expecting);
            outlook = outlook.and(Outlook {
                busy: wait.is_zero(),
                expecting,
                again_in: Some(wait).filter(|wait| !wait.is_zero()),
            });
            due.extend(wait.is_zero().then_some((name, watch)));
        }
        due.sort_by_cached_key(|(name, watch)| (watch.next.lock().rest.start, *name));
        for (name, watch) in due {
            if rounds == if self.takes_turns { 1 } else { ROUNDS_AT_ONCE } {
                break;
            }
            rounds += 1;
            watch.is_called.store(false, Ordering::SeqCst);
            let (name, shared, hints) = (name.clone(), watch.clone(), self.hints.clone());
            shift.spawn(&watch.running, move |shift| round::run(shift, &name, &shared, hints.as_deref()))?;
        }
        Ok(outlook)
    }

    fn take_turns(&mut self) {
        self.takes_turns = true;
        self.watches.values().for_each(|watch| watch.call());
    }

    /// A bot or another parser may have dropped a file since a folder was scanned.
    fn finds_more(&mut self) -> bool {
        let has_changed = |watch: &&Arc<Watch>| {
            let listing = &watch.next.lock().listing;
            listing
                .as_ref()
                .is_some_and(|(folder, then)| scan::names_in(folder).is_ok_and(|now| scan::digest(&now) != *then))
        };
        self.watches.values().filter(has_changed).inspect(|watch| watch.call()).count() > 0
    }
}

impl Intake {
    fn consult_store(&mut self, shift: &Arc<Shift>) -> Result<()> {
        if self.seen.is_none() {
            // A dead runner's loads go before any new file.
            shift.store.catch_up()?;
        }
        let generation = shift.store.changes().generation();
        if self.seen.is_some_and(|(seen, _)| seen == generation) {
            return Ok(());
        }
        let (revision, workflow, due, stopped) = shift
            .store
            .read(|db| Ok((db.revision, db.workflow()?, db.due_loads(LoadKind::Parser)?, db.stopped_parsers()?)))?;
        if self.seen.replace((generation, revision)).is_none_or(|(_, seen)| seen != revision) {
            let own: Vec<_> =
                workflow.parsers().filter(|parser| shift.runner.has_labels(&parser.spec.runs_on)).collect();
            for parser in &own {
                self.watches.entry(parser.name.clone()).or_default();
            }
            self.watches.values().for_each(|watch| watch.call());
            let watched = own.iter().map(|parser| (&***parser, self.watches[&parser.name].clone()));
            self.hints = if shift.options.once || self.takes_turns || own.is_empty() {
                None
            } else {
                Hints::new(&shift.store, watched)
            };
        }
        // A parser that has been dropped still brings its loads to their end.
        for (parser, _) in due.iter().filter(|(_, ticket)| !self.called.contains(ticket)) {
            self.watches.entry(parser.clone()).or_default().call();
        }
        self.called = due.into_iter().map(|(_, ticket)| ticket).collect();
        let resumed = self.stopped.iter().filter(|parser| !stopped.contains(parser));
        resumed.filter_map(|parser| self.watches.get(parser)).for_each(|watch| watch.call());
        self.stopped = stopped;
        Ok(())
    }
}
