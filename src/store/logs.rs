//! What tasks' processes wrote, in pieces that each belong to the task and perhaps to one of its items.

use schemars::JsonSchema;
use serde::Serialize;

use super::sql::{args, record};
use super::{Db, Result, Tx};
use crate::clock::Timestamp;

record! {
    #[derive(Debug, Serialize, JsonSchema)]
    pub struct LogEntry {
        pub id: i64,
        pub item: Option<i64>,
        pub at: Timestamp,
        pub text: String,
    }
}

impl Db<'_> {
    /// Up to `limit` pieces of a task's log past the piece `after`.
    pub fn task_log(&self, task: i64, after: i64, limit: usize) -> Result<Vec<LogEntry>> {
        let sql = format!("SELECT {} FROM logs WHERE task = ?1 AND id > ?2 ORDER BY id LIMIT ?3", LogEntry::COLUMNS);
        self.all(&sql, args![task, after, limit])
    }

    /// The last pieces of a task's log, until they hold `bytes`, and whether any come before them.
    pub fn task_log_tail(&self, task: i64, bytes: usize) -> Result<(Vec<LogEntry>, bool)> {
        let sql =
            format!("SELECT {} FROM logs WHERE task = ?1 AND id < ?2 ORDER BY id DESC LIMIT 50", LogEntry::COLUMNS);
        let (mut tail, mut size) = (Vec::<LogEntry>::new(), 0);
        loop {
            let earlier: Vec<LogEntry> =
                self.all(&sql, args![task, tail.first().map_or(i64::MAX, |first| first.id)])?;
            if earlier.is_empty() {
                return Ok((tail, false));
            }
            for entry in earlier {
                if size >= bytes {
                    return Ok((tail, true));
                }
                size += entry.text.len();
                tail.insert(0, entry);
            }
        }
    }

    pub fn item_log(&self, item: i64) -> Result<String> {
        Ok(self.all::<String>("SELECT text FROM logs WHERE item = ?1 ORDER BY id", args![item])?.concat())
    }
}

impl Tx<'_> {
    pub fn append_log(&mut self, task: i64, item: Option<i64>, text: &str) -> Result<()> {
        let sql = "INSERT INTO logs (id, task, item, at, text) VALUES (?1, ?2, ?3, ?4, ?5)";
        self.execute(sql, args![self.next_id("logs")?, task, item, self.now, text]).map(drop)
    }
}
