//! Tasks as users see them, and starting and stopping one by hand.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::actions::Subject;
use super::add::check_priority;
use super::pools::unknown;
use super::sql::{ToCell, args, record, stored_as_text};
use super::{Action, Actor, Artifact, Db, Error, Found, Pool, Post, Result, TaskFinish, Tx};
use crate::clock::{Millis, Timestamp};
use crate::manifest::Mode;
use crate::rules::{Cause, TaskState};

/// A glance looks at this many tasks.
const GLANCE: i64 = 200_000;

stored_as_text!(TaskState, Cause);

record! {
    #[derive(Clone, Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Task {
        pub id: i64,
        pub automation: String,
        pub datapool: Option<String> = "(SELECT name FROM pools WHERE pools.id = tasks.pool)",
        pub state: TaskState,
        pub cause: Cause,
        pub priority: u8,
        /// How many items it claimed.
        pub items: i64 = "claimed",
        pub exit_code: Option<i64>,
        pub message: Option<String>,
        pub runner: Option<String>,
        /// Who started it by hand.
        pub user: Option<String> = "created_by",
        pub stopped_by: Option<String>,
        /// Who asked its bot to stop by itself.
        pub interrupted_by: Option<String>,
        /// How its bot said that it went.
        pub finish: Option<TaskFinish>,
        /// It was created as a test.
        pub test: bool,
        /// Laid over the automation's own.
        pub parameters: Map<String, Value> = "coalesce(parameters, '{}')",
        /// The revision that it runs under.
        pub revision: Option<i64>,
        pub created_at: Timestamp,
        pub not_before: Option<Timestamp>,
        pub started_at: Option<Timestamp>,
        pub finished_at: Option<Timestamp>,
    }
}

/// A task with what was done to it, and what its bot posted.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: Task,
    pub actions: Vec<Action>,
    pub posts: Vec<Post>,
    pub artifacts: Vec<Artifact>,
}

#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub automation: Option<String>,
    pub pool: Option<String>,
    pub state: Option<TaskState>,
    pub newest_first: bool,
}

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub automation: String,
    /// By default, the pools that name the automation.
    pub pool: Option<String>,
    pub parameters: Map<String, Value>,
    pub priority: u8,
    pub not_before: Option<Millis>,
}

/// Whether the runner hands this mode its items, so that it cannot run without a pool.
pub(super) fn is_fed(mode: Mode) -> bool {
    matches!(mode, Mode::Item | Mode::Stream)
}

impl Db<'_> {
    pub fn task(&self, id: i64) -> Result<Task> {
        self.one(&format!("SELECT {} FROM tasks WHERE id = ?1", Task::COLUMNS), args![id])?
            .ok_or_else(|| Error::NotFound(format!("there is no task {id}; see `nightdesk tasks list`")))
    }

    /// With its first `limit` posts, and as many artifacts.
    pub fn task_detail(&self, id: i64, limit: usize) -> Result<TaskDetail> {
        let (posts, artifacts) = (self.posts(Some(id), 0, limit)?, self.artifacts(Some(id), 0, limit)?);
        Ok(TaskDetail { task: self.task(id)?, actions: self.task_actions(id)?, posts, artifacts })
    }

    /// Up to `limit` matching tasks past the id `after`.
    pub fn tasks(&self, filter: &TaskFilter, after: Option<i64>, limit: usize) -> Result<Vec<Task>> {
        self.tasks_within(i64::MAX, filter, after, limit).map(|found| found.rows)
    }

    /// The same, but quick even if few tasks match.
    pub fn glance_at_tasks(&self, filter: &TaskFilter, after: Option<i64>, limit: usize) -> Result<Found<Task>> {
        let has_index = matches!(filter.state, Some(TaskState::Running | TaskState::Failed));
        self.tasks_within(if has_index { i64::MAX } else { GLANCE }, filter, after, limit)
    }

    /// Looks at no more than `span` ids.
    fn tasks_within(&self, span: i64, filter: &TaskFilter, after: Option<i64>, limit: usize) -> Result<Found<Task>> {
        let newest = self.counter("tasks")?;
        let (order, low, high, end) = if filter.newest_first {
            let high = after.map_or(newest, |after| after.saturating_sub(1).clamp(0, newest));
            ("DESC", high - span, high, Some(high - span).filter(|low| *low > 1))
        } else {
            let low = after.unwrap_or(0).saturating_add(1);
            let high = low.saturating_add(span);
            ("", low, high, Some(high).filter(|high| *high < newest))
        };
        let pool = filter.pool.as_deref().map(|name| self.pool_named(name)).transpose()?.map_or(0, |(pool, _)| pool.id);
        let running: Vec<_> = self.crew()?.0.iter().map(|worker| worker.task).collect();
        let (state, set) = match filter.state {
            None => (String::new(), None),
            Some(TaskState::Running) => ("AND id = ANY(?6)".into(), Some(running.to_cell())),
            Some(state) => (format!("AND state = '{state}'"), None),
        };
        let sql = format!(
            "SELECT {} FROM tasks WHERE id BETWEEN ?1 AND ?5 {state} AND (?2 = '' OR automation = ?2) AND (?3 = 0 OR pool + 0 = ?3)
             ORDER BY id {order} LIMIT ?4",
            Task::COLUMNS
        );
        let automation = filter.automation.as_deref().unwrap_or_default();
        let rows: Vec<Task> =
            self.all(&sql, &[&args![low, automation, pool, limit, high][..], set.as_slice()].concat())?;
        if rows.is_empty() && !automation.is_empty() {
            self.check_automation(automation)?;
        }
        Ok(Found { cut_at: end.filter(|_| rows.len() < limit), rows })
    }

    /// One that is no longer declared is still known by its tasks.
    fn check_automation(&self, name: &str) -> Result<()> {
        let (workflow, sql) = (self.workflow()?, "SELECT id FROM tasks WHERE automation = ?1 LIMIT 1");
        if workflow.automation(name).is_some() || self.number(sql, args![name])?.is_some() {
            return Ok(());
        }
        Err(unknown("automation", name, workflow.automations().map(|known| known.name.as_str())))
    }

    /// How many tasks succeeded at or after `since`.
    pub fn tasks_succeeded_since(&self, since: Millis) -> Result<i64> {
        // Asked pool by pool, as the index is.
        let count = |pool| {
            format!("(SELECT count(*) FROM tasks WHERE pool {pool} AND finished_at >= ?1 AND state = 'SUCCEEDED')")
        };
        let sql = format!("SELECT {} + {}", count("IS NULL"), count("IN (SELECT id FROM pools)"));
        Ok(self.number(&sql, args![since])?.unwrap_or(0))
    }

    /// The tasks that failed at or after `since`, latest first.
    pub fn tasks_failed_since(&self, since: Millis, limit: usize) -> Result<Vec<Task>> {
        let sql = format!(
            "SELECT {} FROM tasks WHERE state = 'FAILED' AND finished_at >= ?1 ORDER BY id DESC LIMIT ?2",
            Task::COLUMNS
        );
        self.all(&sql, args![since, limit])
    }
}

impl Tx<'_> {
    /// Queues a task, or in ITEM and STREAM mode one for each pool that the automation works off.
    pub fn start_task(&mut self, new: &NewTask, cause: Cause, actor: Option<&Actor>) -> Result<Vec<Task>> {
        check_priority(new.priority)?;
        let workflow = self.workflow()?;
        let name = &new.automation;
        let automation = (workflow.automation(name))
            .ok_or_else(|| unknown("automation", name, workflow.automations().map(|known| known.spec.name.as_str())))?;
        let pools = match &new.pool {
            Some(pool) => vec![self.open_pool(pool)?],
            None => self.pools_of(name)?,
        };
        let pools: Vec<_> = match (is_fed(automation.spec.mode), &pools[..]) {
            (true, []) => {
                return Err(Error::Invalid(format!(
                    "`{name}` works on items, and no pool has it as its `defaultAutomation`; name a pool with `--pool`"
                )));
            }
            (true, _) | (false, [_]) => pools.iter().map(Some).collect(),
            (false, _) => vec![None],
        };
        let mut tasks = Vec::new();
        for pool in pools {
            if let (Some(pool), Cause::Manual) = (pool, cause) {
                self.state(pool).end_stall();
            }
            let id = self.create_task(new, pool, cause, actor)?;
            tasks.push(self.task(id)?);
        }
        Ok(tasks)
    }

    pub(super) fn create_task(
        &mut self,
        new: &NewTask,
        pool: Option<&Pool>,
        cause: Cause,
        actor: Option<&Actor>,
    ) -> Result<i64> {
        let id = self.next_id("tasks")?;
        let parameters = (!new.parameters.is_empty()).then(|| serde_json::to_string(&new.parameters)).transpose()?;
        let (pool, user) = (pool.map(|pool| pool.id), actor.map(|actor| &actor.name));
        self.execute(
            "INSERT INTO tasks (id, automation, pool, queue, cause, state, priority, created_at, created_by, not_before, parameters)
             VALUES (?1, ?2, ?3, 0, ?4, 'PENDING', ?5, ?6, ?7, ?8, ?9)",
            args![id, new.automation, pool, cause, new.priority, self.now, user, new.not_before, parameters],
        )?;
        self.wake();
        Ok(id)
    }

    /// Cancels a pending task, or has the runners end a running one's processes.
    pub fn stop_task(&mut self, id: i64, actor: &Actor) -> Result<Task> {
        let task = self.task(id)?;
        if task.state.is_finished() {
            return Err(Error::Conflict(format!("task {id} is {} already", task.state)));
        }
        self.execute("UPDATE tasks SET stopped_by = ?2, restarts = 0 WHERE id = ?1", args![id, actor.name])?;
        if task.state == TaskState::Pending {
            self.dismiss_tasks("id = ?1", id, TaskState::Canceled, &format!("stopped by {}", actor.name))?;
        }
        self.record_action(actor, "stopped", Subject::Task(id), None)?;
        self.wake();
        self.task(id)
    }

    /// Ends the pending tasks that meet `condition`, without running them.
    pub(super) fn dismiss_tasks(
        &mut self,
        condition: &str,
        value: impl super::sql::ToCell,
        state: TaskState,
        why: &str,
    ) -> Result<()> {
        let pending = format!("state = 'PENDING' AND {condition}");
        let sql = format!("SELECT automation, queue, count(*) FROM tasks WHERE {pending} GROUP BY automation, queue");
        for (automation, queue, tasks) in self.all::<(String, i64, i64)>(&sql, args![value])? {
            if queue != 0 {
                let pool = self.open_pool_with_id(queue)?;
                self.state(&pool).waiting_tasks -= tasks;
            }
            self.undecided.insert(automation);
            self.wake();
        }
        let sql = format!("UPDATE tasks SET state = ?2, message = ?3, finished_at = ?4 WHERE {pending}");
        self.execute(&sql, args![value, state, why, self.now]).map(drop)
    }
}
