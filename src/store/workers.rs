//! The end of a worker: what becomes of the items that it holds, of its task, and of a pool whose bot is broken.

use super::cohort::Cohort;
use super::lane::{Lane, PROCESSING, TIMEOUT};
use super::sql::{args, record};
use super::{Db, Event, Holder, Item, Result, Runner, TaskFinish, Tx};
use crate::manifest::{EventType, Trigger};
use crate::rules::{Cause, TaskState};

/// Workers with their tasks. A left join can only begin with the workers, which are few.
pub(super) const WORKERS: &str = "workers LEFT JOIN tasks ON tasks.id = workers.task";

record! {
    pub(super) struct Worker {
        pub task: i64,
        pub automation: String,
        pub pool: Option<i64>,
        pub queue: i64,
        pub claimed: i64,
    }
}

/// The workers of all runners.
pub(super) struct Crew(pub Vec<Worker>);

impl Crew {
    pub fn working_on(&self, automation: &str) -> usize {
        self.0.iter().filter(|worker| worker.automation == automation).count()
    }

    /// The running ALWAYS tasks of a pool that have yet to claim their item.
    pub fn spoken_for(&self, pool: i64) -> i64 {
        self.0.iter().filter(|worker| worker.queue == pool && worker.claimed == 0).count() as i64
    }
}

/// How a worker's process ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// By itself, and well. `None` if its exit codes were reports.
    Finished(Option<i32>),
    /// With this message, and an exit code unless a signal ended it.
    Failed(String, Option<i32>),
    /// Its command could not be started, so its items are untouched.
    Unstartable(String),
    /// Its task was stopped.
    Stopped,
    /// Its runner ended, through no fault of the bot.
    Lost(String),
}

record! {
    struct Running {
        automation: String,
        pool: Option<i64>,
        queue: i64,
        cause: Cause,
        claimed: i64,
        readied_at_start: i64,
        stopped_by: Option<String>,
        failed: bool,
        finish: Option<TaskFinish>,
        message: Option<String>,
    }
}

impl Db<'_> {
    pub(super) fn crew(&self) -> Result<Crew> {
        self.all(&format!("SELECT {} FROM {WORKERS}", Worker::COLUMNS), &[]).map(Crew)
    }

    /// These items, which were claimed together, if this worker holds them.
    pub fn still_held(&self, holder: Holder, ids: &[i64]) -> Result<Option<Vec<Item>>> {
        let Some(first) = ids.first() else { return Ok(None) };
        let worker = self.fate(*first)?.and_then(|fate| fate.worker);
        (worker == Some(holder.worker)).then(|| self.items_with_ids(ids)).transpose()
    }

    /// How many items a task has claimed and not reported.
    pub fn items_held_by(&self, task: i64) -> Result<i64> {
        let sql = format!(
            "SELECT CAST(sum(size) AS BIGINT) FROM cohorts
             WHERE pool IN (SELECT id FROM pools) AND lane = {PROCESSING} AND task = ?1"
        );
        Ok(self.number(&sql, args![task])?.unwrap_or(0))
    }

    /// This runner's workers, each with whether its task is to be stopped.
    pub fn workers_of(&self, runner: &Runner) -> Result<Vec<(Holder, bool)>> {
        let sql = format!("SELECT task, workers.id, stopped_by IS NOT NULL FROM {WORKERS} WHERE workers.runner = ?1");
        let rows = self.all(&sql, args![runner.id])?;
        Ok(rows.into_iter().map(|(task, worker, stop)| (Holder { task, worker }, stop)).collect())
    }
}

impl Tx<'_> {
    /// A process of this worker has ended. What it still holds becomes TIMEOUT, or PENDING if it never began.
    pub fn end_process(&mut self, holder: Holder, ending: &Ending) -> Result<()> {
        self.flag_work()?;
        let pools: Vec<i64> = self.all("SELECT id FROM pools WHERE has_work = 1", &[])?;
        let held = "worker = ?1 AND pool = ANY(?2) AND lane = ?3";
        let mut items = self.cohorts_where(held, args![holder.worker, pools, PROCESSING])?;
        items.sort_by_key(|cohort| cohort.fate.pool);
        let task = holder.task;
        let (exit_code, failure) = match ending {
            Ending::Finished(code) if items.is_empty() => (*code, None),
            Ending::Finished(code) => (*code, Some("it ended without reporting every item")),
            Ending::Failed(why, code) => (*code, Some(why.as_str())),
            Ending::Unstartable(why) | Ending::Lost(why) => (None, Some(why.as_str())),
            Ending::Stopped => (None, Some("it was stopped")),
        };
        for items in items.chunk_by(|a, b| a.fate.pool == b.fate.pool) {
            let pool = self.open_pool_with_id(items[0].fate.pool)?;
            let count = items.iter().map(|cohort| cohort.members.size).sum();
            let why = failure.unwrap_or_default();
            if matches!(ending, Ending::Unstartable(_)) {
                self.put_back(&pool, holder, items)?;
                continue;
            }
            self.time_out(&pool, items, &format!("task {task} left no report: {why}"))?;
            if matches!(ending, Ending::Finished(_) | Ending::Failed(..))
                && let Some(losses) = self.state(&pool).note_losses(count)
            {
                self.stall(
                    &pool,
                    format!("{losses} items in a row were left without a report, the last by task {task} ({why})"),
                );
            }
            if matches!(ending, Ending::Finished(_)) && self.state(&pool).note_walkout() {
                self.stall(&pool, format!("its bot keeps exiting while it holds items, lastly in task {task}"));
            }
        }
        if let Ending::Failed(..) = ending {
            // The worker may go on, but the process that could have reported these is gone.
            self.execute(
                &format!("UPDATE cohorts SET worker = NULL WHERE {held}"),
                args![holder.worker, pools, TIMEOUT],
            )?;
        }
        // The first failure is the task's.
        let sql = "UPDATE tasks SET failed = ?2, message = coalesce(?3, message), exit_code = ?4 WHERE id = ?1 AND failed = 0";
        self.execute(sql, args![task, failure.is_some(), failure, exit_code.map(i64::from)]).map(drop)
    }

    fn put_back(&mut self, pool: &super::Pool, holder: Holder, cohorts: &[Cohort]) -> Result<()> {
        let ids: Vec<_> = cohorts.iter().flat_map(|cohort| cohort.members.ids()).collect();
        self.amend(&ids, |fate| {
            fate.lane = Lane::waiting(fate.priority, None, self.now);
            (fate.started_at, fate.task, fate.worker) = (None, None, None);
        })?;
        self.execute("UPDATE tasks SET claimed = claimed - ?2 WHERE id = ?1", args![holder.task, ids.len()])?;
        self.count_move(pool, Some(PROCESSING), Some(Lane::waiting(0, None, self.now)), ids.len() as i64);
        Ok(())
    }

    /// The worker's last process has ended. Its task ends with its last worker. Doing this twice is harmless.
    pub fn retire(&mut self, holder: Holder, ending: &Ending) -> Result<()> {
        if self.execute("DELETE FROM workers WHERE id = ?1", args![holder.worker])? == 0 {
            return Ok(());
        }
        self.end_process(holder, ending)?;
        self.wake();
        let id = holder.task;
        let Some(task) =
            self.one::<Running>(&format!("SELECT {} FROM tasks WHERE id = ?1", Running::COLUMNS), args![id])?
        else {
            return Ok(());
        };
        let pool = task.pool.map(|pool| self.open_pool_with_id(pool)).transpose()?;
        if let (Ending::Unstartable(why), Some(pool)) = (ending, &pool) {
            self.stall(pool, why.clone());
            self.create_task_for_each(pool, usize::from(task.cause == Cause::Always))?;
        }
        if self.number("SELECT id FROM workers WHERE task = ?1 LIMIT 1", args![id])?.is_some() {
            return Ok(());
        }
        self.undecided.insert(task.automation.clone());
        if matches!(ending, Ending::Lost(_)) && task.claimed == 0 && task.stopped_by.is_none() && task.finish.is_none()
        {
            if let Some(pool) = pool.as_ref().filter(|_| task.queue != 0) {
                self.state(pool).waiting_tasks += 1;
            }
            let sql = "UPDATE tasks SET state = 'PENDING', runner = NULL, started_at = NULL, failed = 0, restarts = 0, message = NULL WHERE id = ?1";
            return self.execute(sql, args![id]).map(drop);
        }
        self.close_task(id, &task, pool.as_ref())?;
        self.requeue_if_restarted(id)
    }

    fn close_task(&mut self, id: i64, task: &Running, pool: Option<&super::Pool>) -> Result<()> {
        let (state, message) = match (&task.stopped_by, &task.finish) {
            (Some(user), _) => (TaskState::Canceled, Some(format!("stopped by {user}"))),
            (_, Some(finish)) => finish.verdict(task.message.as_deref().filter(|_| task.failed)),
            _ if task.failed => (TaskState::Failed, task.message.clone()),
            _ => (TaskState::Succeeded, task.message.clone()),
        };
        let sql = "UPDATE tasks SET state = ?2, message = ?3, finished_at = ?4 WHERE id = ?1";
        self.execute(sql, args![id, state, message, self.now])?;
        if state == TaskState::Failed {
            let message =
                format!("task {id} of `{}` failed: {}", task.automation, message.as_deref().unwrap_or_default());
            let datapool = pool.map(|pool| pool.name().to_owned());
            self.raise(Event { task: Some(id), datapool, ..Event::new(EventType::TaskFailed, message) });
        }
        if let Some(pool) = pool.filter(|_| state == TaskState::Succeeded) {
            self.state(pool).walkouts_in_row = 0;
        }
        let idle = task.cause == Cause::NoTaskActive && task.claimed == 0;
        if let Some(pool) = pool.filter(|pool| idle && pool.triggered_by(Trigger::NoTaskActive).is_some())
            && self.state(pool).ready() > 0
            && self.state(pool).totals.readied == task.readied_at_start
        {
            let how = message.map(|message| format!(" ({message})")).unwrap_or_default();
            self.stall(pool, format!("task {id} ended without claiming an item{how}, see `nightdesk tasks logs {id}`"));
        }
        Ok(())
    }
}
