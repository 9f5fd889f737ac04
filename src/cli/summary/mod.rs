//! What `run --once` did, and what it leaves.

mod loads;

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::Exit;
use super::output::{Output, grid, optional, printable};
use crate::clock::{Millis, spelled};
use crate::manifest::counted;
use crate::rules::Totals;
use crate::store::{PoolStatus, Store, Task};

const TASKS_NAMED: usize = 10;

/// How things stood before the run.
pub struct Baseline {
    at: Millis,
    pools: HashMap<String, PoolStatus>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    #[serde(flatten)]
    intake: loads::Summary,
    datapools: Vec<PoolSummary>,
    succeeded_tasks: i64,
    failed_tasks: Vec<Task>,
    elapsed_ms: Millis,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PoolSummary {
    name: String,
    added: i64,
    done: i64,
    retried: i64,
    failed: i64,
    timeout: i64,
    outputs_refused: i64,
    left: i64,
    /// Why some are left.
    reason: Option<String>,
    #[serde(skip)]
    is_halted: bool,
}

impl PoolSummary {
    fn between(before: Option<&PoolStatus>, now: PoolStatus) -> Self {
        let (then, totals) = (before.map_or_else(Totals::default, |pool| pool.state.totals), now.state.totals);
        let (failed, left) = (totals.failed - then.failed, now.state.counts.unfinished());
        let is_halted = now.stalled || (now.aborted && (left > 0 || totals.errors > then.errors));
        Self {
            added: totals.added - then.added,
            done: totals.done - then.done,
            retried: totals.errors - then.errors - failed,
            failed,
            timeout: (totals.timeouts - then.timeouts).min(now.state.counts.timeout),
            outputs_refused: totals.outputs_refused - then.outputs_refused,
            left,
            reason: now.reason.filter(|_| left > 0 || is_halted),
            is_halted,
            name: now.name,
        }
    }

    fn figures(&self) -> [i64; 6] {
        [self.added, self.done, self.retried, self.failed, self.timeout, self.left]
    }

    fn needs_attention(&self) -> bool {
        self.failed + self.timeout + self.outputs_refused > 0 || self.is_halted
    }
}

impl Baseline {
    pub fn take(store: &Store) -> Result<Self> {
        let (at, status) = store.read(|db| Ok((db.now, db.status()?)))?;
        Ok(Self { at, pools: status.datapools.into_iter().map(|pool| (pool.name.clone(), pool)).collect() })
    }

    pub fn summarize(self, store: &Store, output: Output) -> Result<Exit> {
        let mut summary = store.read(|db| {
            let status = db.status()?;
            let intake = loads::Summary::since(db, self.at, &status)?;
            let pools = status.datapools.into_iter();
            Ok(Summary {
                intake,
                datapools: pools.map(|pool| PoolSummary::between(self.pools.get(&pool.name), pool)).collect(),
                succeeded_tasks: db.tasks_succeeded_since(self.at)?,
                failed_tasks: db.tasks_failed_since(self.at, TASKS_NAMED)?,
                elapsed_ms: db.now - self.at,
            })
        })?;
        summary.datapools.retain(|pool| pool.figures() != [0; 6] || pool.needs_attention());
        let is_troubled = summary.intake.needs_attention()
            || !summary.failed_tasks.is_empty()
            || summary.datapools.iter().any(PoolSummary::needs_attention);
        let printed = output.show(&summary, Summary::describe);
        // A reader that has left does not make a failure a success.
        if summary.intake.is_blocked() {
            return Ok(Exit::CouldNot);
        }
        if is_troubled { Ok(Exit::NeedsAttention) } else { printed.map(|()| Exit::Fine) }
    }
}

impl Summary {
    fn describe(&self) -> String {
        let (mut text, remarks) = (self.intake.table(), self.intake.remarks());
        if text.is_empty() && self.datapools.is_empty() && self.succeeded_tasks == 0 && self.failed_tasks.is_empty() {
            return printable(&remarks) + if self.intake.is_blocked() { "" } else { "nothing to do\n" };
        }
        let row =
            |pool: &PoolSummary| [pool.name.clone()].into_iter().chain(pool.figures().map(|n| n.to_string())).collect();
        if !self.datapools.is_empty() {
            text += &grid(
                &["DATAPOOL", "ADDED", "DONE", "RETRIED", "FAILED", "TIMEOUT", "LEFT"],
                self.datapools.iter().map(row),
            );
            text.push('\n');
        } else if self.succeeded_tasks > 0 {
            let _ = writeln!(text, "{} succeeded", counted(self.succeeded_tasks as usize, "task"));
        }
        text += &remarks;
        for pool in &self.datapools {
            let (name, word) = (&pool.name, crate::rules::shell_word(&pool.name));
            if pool.failed > 0 {
                let items = counted(pool.failed as usize, "item");
                let _ = writeln!(text, "{name}: {items} failed; see `nightdesk items list {word} --state ERROR`");
            }
            if pool.outputs_refused > 0 {
                let items = counted(pool.outputs_refused as usize, "item");
                let _ = writeln!(
                    text,
                    "{name}: the output of {items} was refused; see `nightdesk items list {word} --state DONE`"
                );
            }
            if let Some(reason) = &pool.reason {
                let _ = writeln!(text, "{name}: {reason}");
            }
        }
        for Task { id, automation, message, .. } in self.failed_tasks.iter().rev() {
            let _ = writeln!(
                text,
                "task {id} of {automation} failed: {}; see `nightdesk tasks logs {id}`",
                optional(message.as_ref())
            );
        }
        let _ = writeln!(text, "finished in {}", spelled(self.elapsed_ms));
        printable(&text)
    }
}
