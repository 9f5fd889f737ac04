//! One worker at work. Each step, from a bot's report to the next item or even the next task, is one commit.

use std::sync::Arc;

use parking_lot::Mutex;

use super::log::TaskLog;
use super::{Roster, command, item, stream};
use crate::manifest::Mode;
use crate::process::{Command, End, Finished, Stdout, Stop};
use crate::runner::shift::machine_error;
use crate::runner::{Shift, secrets};
use crate::store::{Actor, Assignment, Claim, Ending, Error, Exchange, Item, Report, Result};

pub(super) struct Worker<'w> {
    pub shift: &'w Shift,
    pub assignment: &'w Assignment,
    pub log: &'w TaskLog,
    stop: &'w Stop,
}

/// What a worker has to tell the store.
#[derive(Default)]
pub(super) struct Step {
    pub reports: Vec<Report>,
    /// A process has ended, and left its item without a report.
    pub loss: Option<Ending>,
    /// How many more items it can take.
    pub room: usize,
    /// How the worker ends, if it gets no more.
    pub unless_fed: Option<Ending>,
}

pub(super) enum Next {
    /// The worker goes on, with these further items.
    Items(Vec<Item>),
    /// The worker has ended, and its thread may have another assignment.
    Retired(Option<Box<Assignment>>),
}

pub(super) fn work(shift: &Shift, roster: &Roster, first: Assignment) -> Result<()> {
    let mut next = Some(Box::new(first));
    while let Some(mut assignment) = next {
        let holder = assignment.holder;
        let (stop, log) = (Stop::new().map_err(machine_error)?, Arc::new(TaskLog::new(holder.task)));
        roster.lock().insert(holder, (stop.clone(), log.clone()));
        tracing::debug!(task = holder.task, automation = assignment.automation.name, "starting a bot");
        let items = std::mem::take(&mut assignment.items);
        let outcome = Worker { shift, assignment: &assignment, log: &log, stop: &stop }.run(items);
        roster.lock().remove(&holder);
        next = outcome?;
    }
    Ok(())
}

pub(super) fn runner_stopped() -> Ending {
    Ending::Lost("its runner stopped".into())
}

impl Worker<'_> {
    fn run(&self, items: Vec<Item>) -> Result<Option<Box<Assignment>>> {
        let command = match command::for_task(self.shift, self.assignment, self.stop) {
            Ok(command) => command,
            Err(error) => return self.retire(Ending::Unstartable(error.to_string())),
        };
        if self.shift.is_aborted() {
            return self.retire(runner_stopped());
        }
        let _shared = match secrets::SharedMask::new(&self.shift.store, self.assignment, &command.mask) {
            Ok(shared) => shared,
            Err(error) => return self.retire(Ending::Unstartable(error.to_string())),
        };
        match self.assignment.automation.spec.mode {
            Mode::Item => item::work_off(self, command, items),
            Mode::Stream => stream::work_off(self, &command, &items),
            Mode::Plain | Mode::Maestro => {
                self.retire(match command.run(&[], Stdout::Log, &mut |bytes| self.log.write(bytes)) {
                    Ok(finished) => self.ending(&finished),
                    Err(error) => Ending::Unstartable(error.to_string()),
                })
            }
        }
    }

    pub fn ending(&self, finished: &Finished) -> Ending {
        match finished.end {
            End::Exited(0) => Ending::Finished(Some(0)),
            End::Stopped if self.stop.is_triggered() => Ending::Stopped,
            End::Stopped => runner_stopped(),
            end => Ending::Failed(format!("it {}", finished.account()), end.exit_code()),
        }
    }

    pub fn hide_secrets(command: &Command, mut report: Report) -> Report {
        secrets::hide_in_report(&command.mask, &mut report);
        report
    }

    pub fn retire(&self, ending: Ending) -> Result<Option<Box<Assignment>>> {
        self.log.turn_to(None);
        match self.step(Step { unless_fed: Some(ending), ..Step::default() })? {
            Next::Retired(successor) => Ok(successor),
            Next::Items(_) => Ok(None),
        }
    }

    pub fn step(&self, step: Step) -> Result<Next> {
        let Step { reports, loss, room, unless_fed } = step;
        let Assignment { holder, actor, pool, drains, automation, .. } = self.assignment;
        for report in &reports {
            tracing::debug!(item = report.id, state = ?report.state, detail = report.message, "reported");
        }
        if let Some(Ending::Failed(why, _) | Ending::Unstartable(why)) = loss.as_ref().or(unless_fed.as_ref()) {
            tracing::warn!("task {} of `{}` failed: {why}", holder.task, automation.name);
        }
        let is_open = !self.shift.is_closing();
        let feeds = *drains && room > 0 && is_open && !self.stop.is_triggered();
        let claim = pool.clone().filter(|_| feeds).map(|pool| Claim { pool, max: room, unless_stalled: true });
        let exchange = Exchange { actor: actor.clone(), reports, claim };
        let (cause, automation) = (self.assignment.cause, automation.clone());
        let (holder, log, runner) = (*holder, self.log.take(), self.shift.runner.clone());
        let claimed_before = Mutex::new(Vec::new());
        self.shift.persist(move |tx| {
            // If an earlier try was committed and only its answer was lost, its items are this worker's.
            if let Some(items) = tx.still_held(holder, &claimed_before.lock())? {
                return Ok(Next::Items(items));
            }
            log.store(tx)?;
            if let Some(loss) = &loss {
                tx.end_process(holder, loss)?;
            }
            let is_fed = match &exchange.claim {
                Some(claim) => tx.open_pool(&claim.pool)?.still_feeds(cause, &automation.name),
                None => true,
            };
            let reports_only = |actor| Exchange { actor, reports: exchange.reports.clone(), claim: None };
            let exchanged =
                if is_fed { tx.exchange(&exchange) } else { tx.exchange(&reports_only(exchange.actor.clone())) };
            let items = match exchanged {
                // Others have given this worker up. What its bot reported is still the truth about those items.
                Err(Error::Expired(_)) => tx.exchange(&reports_only(Actor::local(&exchange.actor.name)))?.items,
                exchanged => exchanged?.items,
            };
            *claimed_before.lock() = items.iter().map(|item| item.id).collect();
            let Some(ending) = unless_fed.as_ref().filter(|_| items.is_empty()) else { return Ok(Next::Items(items)) };
            tx.retire(holder, ending)?;
            let successor = match tx.dispatch(&runner, usize::from(is_open)) {
                Err(Error::Expired(_)) => None,
                assignments => assignments?.pop(),
            };
            Ok(Next::Retired(successor.map(Box::new)))
        })
    }
}
