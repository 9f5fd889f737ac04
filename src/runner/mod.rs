//! The long-running work of `run`.
//!
//! One loop attends to each [`Duty`] whenever the store changes or a deadline comes. A duty starts threads for what
//! takes time and never blocks the loop, so a pass in which no duty is busy and nothing changed means all is done.

mod datasources;
mod housekeeping;
mod intake;
mod lease;
mod order;
mod outbox;
mod schedules;
pub mod secrets;
mod shift;
mod shutdown;
mod tasks;
mod turns;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use shutdown::Shutdown;
pub use turns::Turns;

use crate::store::{Error, Result, Store};
use shift::{Patience, Shift};

/// The BotCity SDK wants an organization as its fourth argument, and only sends it back.
pub const ORGANIZATION: &str = "nightdesk";

/// The longest that the loop sleeps.
const TICK: Duration = Duration::from_millis(250);
/// While the store changes without a break, passes keep this far apart. Workers find their next work by themselves.
const PACE: Duration = Duration::from_millis(10);
/// How many passes may follow each other at once.
const BURST: u32 = 20;

#[derive(Clone)]
pub struct Options {
    /// Ends when there is nothing left that it could do.
    pub once: bool,
    pub labels: Vec<String>,
    pub max_processes: usize,
    /// Where its bots reach it.
    pub url: String,
    /// How long others wait for a sign of life before they take over its work.
    pub lease: Duration,
}

trait Duty {
    /// Starts what is due. Once the shift is closing it starts nothing, and only says whether it is still busy.
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook>;

    /// Asked before `run --once` ends: whether work has come from outside the store since it last looked.
    fn finds_more(&mut self) -> bool {
        false
    }

    /// Called before each run of [`Turns`]: it is to look at everything again, and to do one thing at a time.
    fn take_turns(&mut self) {}
}

#[derive(Clone, Copy, Default)]
struct Outlook {
    /// Threads of its own are at work.
    busy: bool,
    /// Work is coming for which `run --once` waits.
    expecting: bool,
    /// When it wants the next pass, if sooner than a tick.
    again_in: Option<Duration>,
}

impl Outlook {
    fn and(self, other: Self) -> Self {
        let again_in = self.again_in.into_iter().chain(other.again_in).min();
        Self { busy: self.busy || other.busy, expecting: self.expecting || other.expecting, again_in }
    }
}

/// Datasources come first: `run --once` must have queued them before a schedule asks what is upstream of it.
fn duties() -> Vec<Box<dyn Duty>> {
    vec![
        Box::new(datasources::Datasources::default()),
        Box::new(schedules::Schedules::default()),
        Box::new(intake::Intake::default()),
        Box::new(tasks::Tasks::default()),
        Box::new(outbox::Outbox::default()),
        Box::new(housekeeping::Housekeeping::default()),
    ]
}

/// Works until it is told to stop or, with `once`, until it is done. A runner that loses its lease signs on again.
pub fn run(store: &Store, options: &Options, shutdown: &Shutdown) -> Result<()> {
    serve(store, options, shutdown, &duties)
}

/// Works off the queued loads of one datasource and of those that it feeds, and does nothing else.
pub fn reload(store: &Store, options: &Options, shutdown: &Shutdown, datasource: &str) -> Result<()> {
    serve(store, options, shutdown, &|| vec![Box::new(datasources::Datasources::only(datasource))])
}

fn serve(store: &Store, options: &Options, shutdown: &Shutdown, duties: &dyn Fn() -> Vec<Box<dyn Duty>>) -> Result<()> {
    store.watch_other_processes();
    loop {
        let shift = Shift::begin(store, options, shutdown)?;
        let outcome = work(&shift, duties());
        shift.end(outcome.is_ok());
        if outcome.is_err() || shutdown.is_requested() || !shift.is_lost() {
            return outcome;
        }
    }
}

fn work(shift: &Arc<Shift>, mut duties: Vec<Box<dyn Duty>>) -> Result<()> {
    let (mut patience, changes) = (Patience::of(shift), shift.store.changes());
    let mut paced = Instant::now();
    loop {
        let now = Instant::now();
        paced = paced.max(now) + PACE;
        std::thread::sleep((paced - now).saturating_sub(PACE * BURST));
        let seen = changes.generation();
        if shift.shutdown.is_overdue() {
            shift.abort.trigger();
        }
        let mut outlook = Outlook::default();
        let mut trouble = None;
        for duty in &mut duties {
            match duty.attend(shift) {
                Ok(own) => outlook = outlook.and(own),
                Err(Error::Expired(why)) => shift.lose(&why),
                Err(error) => trouble = Some(error),
            }
        }
        if let Some(fatal) = shift.fatal_error() {
            return Err(fatal);
        }
        if shift.is_closing() && shift.threads() == 0 {
            return Ok(());
        }
        if let Some(error) = trouble {
            patience.wait_out(error)?;
            continue;
        }
        patience.recover();
        if shift.options.once && !outlook.busy && !outlook.expecting && changes.generation() == seen {
            if duties.iter_mut().any(|duty| duty.finds_more())
                || shift.order.release(&*shift.store.read(|db| db.workflow())?)
            {
                continue;
            }
            return Ok(());
        }
        changes.wait(seen, outlook.again_in.unwrap_or(TICK).min(TICK));
    }
}
