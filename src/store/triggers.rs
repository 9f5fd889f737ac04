//! Makes the tasks that pools ask for, in the transaction that changes the pool.

use super::sql::{Column, ToCell, args};
use super::{Db, NewTask, Pool, Result, Standing, Tx};
use crate::manifest::Trigger;
use crate::rules::{Cause, TaskState};

impl Pool {
    /// Whether a running task may take more items. One that a trigger made may not, once that trigger has changed.
    pub fn still_feeds(&self, cause: Cause, automation: &str) -> bool {
        cause != Cause::NoTaskActive || self.triggered_by(Trigger::NoTaskActive) == Some(automation)
    }

    /// The automation that this pool starts, if it has this trigger.
    pub(super) fn triggered_by(&self, trigger: Trigger) -> Option<&str> {
        let applies = self.spec().trigger == trigger && self.standing != Standing::Dropped;
        self.spec().default_automation.as_deref().filter(|_| applies)
    }
}

impl Tx<'_> {
    /// Has the triggers that depend on this pool decided again before the commit.
    pub(super) fn reconsider(&mut self, pool: &Pool) {
        if let Some(automation) = pool.spec().default_automation.as_ref().filter(|name| !self.undecided.contains(*name))
        {
            self.undecided.insert(automation.clone());
        }
        self.wake();
    }

    /// The pools whose `defaultAutomation` this is.
    pub(super) fn pools_of(&mut self, automation: &str) -> Result<Vec<Pool>> {
        self.open_pools_where("automation = ?1", automation)
    }

    fn open_pools_where(&mut self, condition: &str, automation: &str) -> Result<Vec<Pool>> {
        let sql = format!("SELECT id FROM pools WHERE {condition} AND standing <> 'DROPPED' ORDER BY id");
        self.all(&sql, args![automation])?.into_iter().map(|id| self.open_pool_with_id(id)).collect()
    }

    /// ALWAYS: one task for each new item.
    pub(super) fn create_task_for_each(&mut self, pool: &Pool, items: usize) -> Result<()> {
        let Some(automation) = pool.triggered_by(Trigger::Always).filter(|_| items > 0) else { return Ok(()) };
        let ids = self.next_ids("tasks", items)?;
        let columns = [
            Column::each("id", &ids, ToCell::to_cell),
            Column::same("automation", automation),
            Column::same("pool", &pool.id),
            Column::same("queue", &pool.id),
            Column::same("cause", &Cause::Always),
            Column::same("state", &TaskState::Pending),
            Column::same("created_at", &self.now),
        ];
        self.insert("tasks", items, &columns)?;
        self.state(pool).waiting_tasks += items as i64;
        self.reconsider(pool);
        Ok(())
    }

    /// ALWAYS: a task for each pending item that has none, because the trigger is new or its task was wasted.
    pub(super) fn top_up_tasks(&mut self, pool: &Pool) -> Result<()> {
        if pool.triggered_by(Trigger::Always).is_none() {
            return Ok(());
        }
        let spoken_for = self.crew()?.spoken_for(pool.id);
        let state = self.state(pool);
        let missing = state.counts.pending() - state.waiting_tasks - spoken_for;
        self.create_task_for_each(pool, missing.max(0) as usize)
    }

    /// NO_TASK_ACTIVE: one task for an automation that has none, if a pool has an item ready for it.
    pub(super) fn decide_triggers(&mut self) -> Result<()> {
        while let Some(automation) = self.undecided.pop_first() {
            let (mut asking, mut busy) = (Vec::new(), false);
            self.flag_work()?;
            for pool in self.open_pools_where("has_work = 1 AND automation = ?1", &automation)? {
                let state = self.state(&pool);
                let has_work = state.ready() > 0 && state.stall.is_none();
                // ALWAYS tasks that are waiting for their items hold nobody up.
                busy |= has_work && state.waiting_tasks > 0;
                if has_work && pool.triggered_by(Trigger::NoTaskActive).is_some() {
                    asking.push((state.last_task, pool));
                }
            }
            // The pool that has waited longest goes first, so that a busy one cannot starve the others.
            let Some((_, pool)) = asking.into_iter().min_by_key(|(last_task, _)| *last_task) else { continue };
            if !busy && !self.has_active_task(&automation)? {
                let new = NewTask { automation, ..NewTask::default() };
                let task = self.create_task(&new, Some(&pool), Cause::NoTaskActive, None)?;
                self.state(&pool).last_task = task;
            }
        }
        Ok(())
    }
}

impl Db<'_> {
    /// Whether a task of this automation runs, or is due and waits only for a process. ALWAYS tasks that wait are not counted.
    pub fn has_active_task(&self, automation: &str) -> Result<bool> {
        let sql = "SELECT task FROM workers WHERE (SELECT automation FROM tasks WHERE tasks.id = task) = ?1
                   UNION ALL
                   SELECT id FROM tasks WHERE state = 'PENDING' AND queue = 0 AND automation = ?1 AND coalesce(not_before, 0) <= ?2
                   LIMIT 1";
        Ok(self.number(sql, args![automation, self.now])?.is_some())
    }
}
