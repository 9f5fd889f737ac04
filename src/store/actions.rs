//! The record of who changed what by hand.

use schemars::JsonSchema;
use serde::Serialize;

use super::sql::{Column, ToCell, args, record};
use super::{Actor, Db, Pool, Result, Tx};
use crate::clock::Timestamp;

record! {
    #[derive(Debug, Serialize, JsonSchema)]
    pub struct Action {
        pub at: Timestamp,
        pub user: String = "actor",
        /// Such as `restarted`, `edited` or `deactivated`.
        pub action: String = "verb",
        pub item: Option<i64>,
        pub detail: Option<String>,
    }
}

#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Pool(i64),
    Items { pool: i64, ids: &'a [i64] },
    Task(i64),
}

impl Db<'_> {
    pub fn item_actions(&self, pool: &Pool, item: i64) -> Result<Vec<Action>> {
        let sql = format!("SELECT {} FROM actions WHERE pool = ?1 AND item = ?2 ORDER BY id", Action::COLUMNS);
        self.all(&sql, args![pool.id, item])
    }

    /// What was done to the pool itself, latest first.
    pub fn pool_actions(&self, pool: &Pool, limit: usize) -> Result<Vec<Action>> {
        let columns = Action::COLUMNS;
        let sql = format!("SELECT {columns} FROM actions WHERE pool = ?1 AND item IS NULL ORDER BY id DESC LIMIT ?2");
        self.all(&sql, args![pool.id, limit])
    }

    pub fn task_actions(&self, task: i64) -> Result<Vec<Action>> {
        self.all(&format!("SELECT {} FROM actions WHERE task = ?1 ORDER BY id", Action::COLUMNS), args![task])
    }
}

impl Tx<'_> {
    pub(super) fn record_action(
        &self,
        actor: &Actor,
        verb: &str,
        subject: Subject,
        detail: Option<&str>,
    ) -> Result<()> {
        let (pool, items, task) = match subject {
            Subject::Pool(pool) => (Some(pool), &[][..], None),
            Subject::Items { pool, ids } => (Some(pool), ids, None),
            Subject::Task(task) => (None, &[][..], Some(task)),
        };
        let ids = self.next_ids("actions", items.len().max(1))?;
        let columns = [
            Column::each("id", &ids, ToCell::to_cell),
            Column::same("at", &self.now),
            Column::same("actor", &actor.name),
            Column::same("verb", verb),
            Column::same("pool", &pool),
            Column::each("item", items, ToCell::to_cell),
            Column::same("task", &task),
            Column::same("detail", &detail),
        ];
        self.insert("actions", ids.len(), &columns)
    }
}
