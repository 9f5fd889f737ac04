//! What a bot says about a task or an item that is under way: how it went, what it has so far, stop soon, run again.
//!
//! A running task ends only with its process, so that its token stays good. What its bot said is applied then.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{Display, VariantArray};

use super::actions::Subject;
use super::add::check_priority;
use super::lane::{PROCESSING, TIMEOUT};
use super::sql::{args, stored_as_json};
use super::{Actor, Db, Error, Result, Role, Task, Tx};
use crate::rules::{Halt, TaskState};

/// How a bot says that its task went.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskFinish {
    pub status: FinishStatus,
    pub message: Option<String>,
    pub total_items: Option<i64>,
    pub processed_items: Option<i64>,
    pub failed_items: Option<i64>,
}

stored_as_json!(TaskFinish);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum FinishStatus {
    Success,
    Failed,
    PartiallyCompleted,
}

impl TaskFinish {
    /// The state and message of a task that ends with this. A process that failed is not talked out of it.
    pub(super) fn verdict(&self, process_failure: Option<&str>) -> (TaskState, Option<String>) {
        let said = self.message.clone().filter(|message| !message.is_empty());
        match (self.status, process_failure) {
            (FinishStatus::Failed, _) => (TaskState::Failed, said.or_else(|| Some("its bot said so".into()))),
            (_, Some(failure)) => (TaskState::Failed, Some(failure.into())),
            (_, None) => (TaskState::Succeeded, said),
        }
    }
}

impl std::fmt::Display for TaskFinish {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.status)?;
        let counters =
            [(self.total_items, "in all"), (self.processed_items, "processed"), (self.failed_items, "failed")];
        for (count, what) in counters {
            count.map_or(Ok(()), |count| write!(out, ", {count} {what}"))?;
        }
        self.message.iter().filter(|message| !message.is_empty()).try_for_each(|message| write!(out, ": {message}"))
    }
}

impl Actor {
    /// An operator steers every task; a task steers itself and those that it created.
    pub(super) fn steers(&self, task: &Task) -> bool {
        self.role == Role::Operator
            || self.holder.is_some_and(|own| own.task == task.id || task.user.as_ref() == Some(&self.name))
    }
}

impl Db<'_> {
    fn task_to_steer(&self, id: i64, actor: &Actor) -> Result<Task> {
        self.vouch_for(actor)?;
        Some(self.task(id)?).filter(|task| actor.steers(task)).ok_or_else(|| {
            Error::Forbidden(format!("only task {id} itself, the task that created it or an OPERATOR can change it"))
        })
    }
}

impl Tx<'_> {
    /// The last word stands.
    pub fn finish_task(&mut self, id: i64, finish: &TaskFinish, actor: &Actor) -> Result<()> {
        let task = self.task_to_steer(id, actor)?;
        self.execute("UPDATE tasks SET finish = ?2 WHERE id = ?1", args![id, serde_json::to_string(finish)?])?;
        let (state, message) = finish.verdict(None);
        match task.state {
            TaskState::Pending => {
                let why = message.unwrap_or_else(|| format!("finished by {}", actor.name));
                self.dismiss_tasks("id = ?1", id, state, &why)?;
            }
            TaskState::Succeeded | TaskState::Failed => {
                let sql = "UPDATE tasks SET state = ?2, message = ?3 WHERE id = ?1 AND failed = 0";
                self.execute(sql, args![id, state, message])?;
            }
            TaskState::Running | TaskState::Canceled | TaskState::Skipped => {}
        }
        self.record_action(actor, "finished", Subject::Task(id), Some(&finish.to_string()))
    }

    /// Sets a flag that the bot may look at. Nothing is ended.
    pub fn interrupt_task(&mut self, id: i64, actor: &Actor) -> Result<()> {
        self.task_to_steer(id, actor)?;
        self.execute("UPDATE tasks SET interrupted_by = ?2 WHERE id = ?1", args![id, actor.name])?;
        self.record_action(actor, "interrupted", Subject::Task(id), None)
    }

    /// Queues a task again under the same id: now, or when its process has ended.
    pub fn restart_task(&mut self, id: i64, actor: &Actor) -> Result<()> {
        let task = self.task_to_steer(id, actor)?;
        if task.state == TaskState::Pending {
            return Ok(());
        }
        self.execute("UPDATE tasks SET restarts = 1 WHERE id = ?1", args![id])?;
        let message = task.message.map(|message| format!(": {message}")).unwrap_or_default();
        self.record_action(actor, "restarted", Subject::Task(id), Some(&format!("it was {}{message}", task.state)))?;
        if task.state.is_finished() { self.requeue_if_restarted(id) } else { Ok(()) }
    }

    pub(super) fn requeue_if_restarted(&mut self, id: i64) -> Result<()> {
        let sql =
            "UPDATE tasks SET state = 'PENDING', queue = 0, cause = 'MANUAL', restarts = 0, claimed = 0, failed = 0,
                          revision = NULL, runner = NULL, started_at = NULL, finished_at = NULL, exit_code = NULL,
                          message = NULL, finish = NULL, stopped_by = NULL, interrupted_by = NULL
                   WHERE id = ?1 AND restarts = 1";
        if self.execute(sql, args![id])? > 0 {
            self.wake();
        }
        Ok(())
    }

    /// Pauses or activates a pool. A task may undo only a pause that a task of its own automation made.
    pub fn switch_pool(&mut self, name: &str, active: bool, actor: &Actor) -> Result<()> {
        let pool = self.open_pool(name)?;
        if let Some(own) = actor.holder {
            let automation = self.task_to_steer(own.task, actor)?.automation;
            match (active, &self.state(&pool).halt) {
                (true, None) | (false, Some(_)) => return Ok(()),
                (false, None) => {}
                (true, Some(Halt::PausedBy(who))) if Actor::names_a_task_of(who, &automation) => {}
                (true, Some(_)) => {
                    return Err(Error::Forbidden(format!(
                        "`{automation}` did not pause the pool `{name}`; only an OPERATOR can activate it"
                    )));
                }
            }
        }
        self.set_pool_active(name, active, actor)
    }

    /// A label for people and bots. The task runs like any other.
    pub fn mark_as_test(&mut self, id: i64) -> Result<()> {
        self.execute("UPDATE tasks SET test = 1 WHERE id = ?1", args![id]).map(drop)
    }

    /// Keeps what a bot has so far of an item that it has yet to report. The priority is that of a later attempt.
    pub fn save_progress(
        &mut self,
        id: i64,
        output: Option<&Map<String, Value>>,
        message: Option<&str>,
        priority: u8,
    ) -> Result<()> {
        check_priority(priority)?;
        let output = output.map(serde_json::to_string).transpose()?;
        self.amend(&[id], |fate| {
            if matches!(fate.lane, PROCESSING | TIMEOUT) {
                fate.message = message.map(str::to_owned).or(fate.message.take());
                (fate.output, fate.priority) = (output.clone(), priority);
            }
        })
    }
}
