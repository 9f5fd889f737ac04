//! Gives a runner work for its free processes: pending tasks first, then a hand in the tasks that drain a pool.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::sql::{args, record};
use super::tasks::is_fed;
use super::workers::{Crew, Worker};
use super::{Actor, Holder, Item, Pool, Result, Runner, Tx, tokens};
use crate::clock::Millis;
use crate::manifest::Mode;
use crate::rules::{Cause, TaskState, Turn, turn};
use crate::workflow::{Automation, Workflow};

/// One process's worth of a task.
pub struct Assignment {
    pub holder: Holder,
    pub actor: Actor,
    pub token: String,
    /// The revision that the task began under.
    pub workflow: Arc<Workflow>,
    pub automation: Arc<Automation>,
    pub pool: Option<String>,
    pub parameters: Map<String, Value>,
    /// In ITEM and STREAM mode, the first items, which are claimed already. There is at least one.
    pub items: Vec<Item>,
    /// It goes on to claim more until the pool has none ready.
    pub drains: bool,
    pub cause: Cause,
}

record! {
    struct Candidate {
        id: i64,
        automation: String,
        pool: Option<i64>,
        queue: i64,
        cause: Cause,
        revision: Option<i64>,
        parameters: Option<Map<String, Value>>,
    }
}

struct Round<'r> {
    runner: &'r Runner,
    free: usize,
    crew: Crew,
    assignments: Vec<Assignment>,
}

impl Round<'_> {
    fn is_full(&self) -> bool {
        self.assignments.len() >= self.free
    }

    fn has_room_for(&self, automation: &Automation) -> bool {
        !self.is_full()
            && self.runner.has_labels(&automation.spec.runs_on)
            && self.crew.working_on(&automation.spec.name) < automation.spec.concurrency as usize
    }
}

impl super::Db<'_> {
    /// When the next task with a delayed start is due.
    pub fn next_task_due(&self) -> Result<Option<Millis>> {
        let sql = "SELECT min(not_before) FROM tasks WHERE state = 'PENDING' AND queue = 0 AND not_before > ?1";
        self.number(sql, args![self.now])
    }
}

impl Tx<'_> {
    pub fn dispatch(&mut self, runner: &Runner, free: usize) -> Result<Vec<Assignment>> {
        self.fence(runner)?;
        let mut round = Round { runner, free, crew: self.crew()?, assignments: Vec::new() };
        self.decide_triggers()?;
        let columns = Candidate::COLUMNS;
        let sql = format!(
            "SELECT {columns} FROM tasks WHERE state = 'PENDING' AND queue = 0 AND coalesce(not_before, 0) <= ?1
             ORDER BY priority DESC, id"
        );
        for task in self.all(&sql, args![self.now])? {
            self.give_turn(&mut round, &task)?;
        }
        // The pools under ALWAYS take turns, the one with the oldest task first, until none can start another.
        let sql =
            format!("SELECT {columns} FROM tasks WHERE state = 'PENDING' AND queue > ?1 ORDER BY queue, id LIMIT 1");
        let mut moved = true;
        while moved && !round.is_full() {
            let mut heads: Vec<Candidate> = Vec::new();
            while let Some(head) = self.one(&sql, args![heads.last().map_or(0, |head| head.queue)])? {
                heads.push(head);
            }
            heads.sort_by_key(|head| head.id);
            moved = false;
            for head in &heads {
                moved |= self.give_turn(&mut round, head)?;
            }
        }
        self.join_drains(&mut round)?;
        Ok(round.assignments)
    }

    /// Returns whether the task has left the queue.
    fn give_turn(&mut self, round: &mut Round, task: &Candidate) -> Result<bool> {
        let workflow = self.workflow()?;
        let Some(automation) = workflow.automation(&task.automation) else {
            self.dismiss_tasks(
                "automation = ?1",
                &task.automation,
                TaskState::Canceled,
                "its automation is not declared",
            )?;
            return Ok(true);
        };
        if !round.has_room_for(automation) {
            return Ok(false);
        }
        let mode = automation.spec.mode;
        let pool = task.pool.map(|pool| self.open_pool_with_id(pool)).transpose()?;
        let state = pool.as_ref().map(|pool| self.state(pool).clone()).unwrap_or_default();
        match turn(task.cause, mode, &state, round.crew.spoken_for(task.queue)) {
            Turn::Wait => return Ok(false),
            // None of a pool's other waiting tasks would find an item either.
            Turn::Skip if task.queue != 0 => {
                self.dismiss_tasks("queue = ?1", task.queue, TaskState::Skipped, "no item was left")?;
            }
            Turn::Skip => self.dismiss_tasks("id = ?1", task.id, TaskState::Skipped, "no item was left")?,
            Turn::Start if is_fed(mode) && (state.ready() == 0 || state.stall.is_some()) => {
                let why = match (&state.halt, &state.stall) {
                    (Some(_), _) => "its pool is inactive",
                    (_, Some(_)) => "its pool is stalled",
                    (None, None) => "no item was ready",
                };
                self.dismiss_tasks("id = ?1", task.id, TaskState::Succeeded, why)?;
            }
            Turn::Start => {
                self.execute(
                    "UPDATE tasks SET state = 'RUNNING', revision = ?2, runner = ?3, started_at = ?4, readied_at_start = ?5 WHERE id = ?1",
                    args![task.id, self.revision, round.runner.name, self.now, state.totals.readied],
                )?;
                if let Some(pool) = pool.as_ref().filter(|_| task.queue != 0) {
                    self.state(pool).waiting_tasks -= 1;
                }
                self.assign(round, task, &workflow, automation, pool.as_ref())?;
            }
        }
        Ok(true)
    }

    fn join_drains(&mut self, round: &mut Round) -> Result<()> {
        let ids: Vec<_> = round.crew.0.iter().filter(|worker| worker.queue == 0).map(|worker| worker.task).collect();
        if round.is_full() || ids.is_empty() {
            return Ok(());
        }
        let sql =
            format!("SELECT {} FROM tasks WHERE id = ANY(?1) AND stopped_by IS NULL ORDER BY id", Candidate::COLUMNS);
        let mut tasks: Vec<Candidate> = self.all(&sql, args![ids])?;
        while !tasks.is_empty() {
            for task in std::mem::take(&mut tasks) {
                let workflow = self.workflow_at(task.revision.unwrap_or(self.revision))?;
                let fed = workflow.automation(&task.automation).filter(|automation| is_fed(automation.spec.mode));
                let (Some(automation), Some(pool)) = (fed, task.pool) else { continue };
                let pool = self.open_pool_with_id(pool)?;
                let has_work = self.state(&pool).ready() > 0 && self.state(&pool).stall.is_none();
                if has_work && round.has_room_for(automation) && pool.still_feeds(task.cause, &task.automation) {
                    self.assign(round, &task, &workflow, automation, Some(&pool))?;
                    tasks.push(task);
                }
            }
        }
        Ok(())
    }

    fn assign(
        &mut self,
        round: &mut Round,
        task: &Candidate,
        workflow: &Arc<Workflow>,
        automation: &Arc<Automation>,
        pool: Option<&Pool>,
    ) -> Result<()> {
        let (holder, token) = (Holder { task: task.id, worker: self.next_id("workers")? }, tokens::new_secret()?);
        self.execute(
            "INSERT INTO workers (id, task, runner, token_digest) VALUES (?1, ?2, ?3, ?4)",
            args![holder.worker, task.id, round.runner.id, tokens::digest(&token)],
        )?;
        let drains = task.cause != Cause::Always;
        let wanted = if automation.spec.mode == Mode::Stream && drains { automation.spec.prefetch as usize } else { 1 };
        let items = match pool.filter(|_| is_fed(automation.spec.mode)) {
            Some(pool) => self.claim(pool, &[(Some(holder), wanted)])?.swap_remove(0),
            None => Vec::new(),
        };
        round.crew.0.push(Worker {
            task: task.id,
            automation: task.automation.clone(),
            pool: task.pool,
            queue: task.queue,
            claimed: items.len() as i64,
        });
        let mut parameters = automation.spec.parameters.clone();
        parameters.extend(task.parameters.clone().unwrap_or_default());
        round.assignments.push(Assignment {
            holder,
            actor: Actor::of_task(&task.automation, holder),
            token,
            workflow: workflow.clone(),
            automation: automation.clone(),
            pool: pool.map(|pool| pool.name().to_owned()),
            parameters,
            items,
            drains,
            cause: task.cause,
        });
        Ok(())
    }
}
