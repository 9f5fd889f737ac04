//! `acknowledgeMode: CLIENT`: a file waits for its jobs, and those that failed run again before the next file.

use super::items::LATEST;
use super::{Load, Step, Ticket};
use crate::rules::Failure;
use crate::store::cohort::Members;
use crate::store::lane::ERROR;
use crate::store::sql::args;
use crate::store::{Actor, Change, Db, Result, Tx};

/// Items restarted in one statement.
const PAGE: usize = 2000;

impl Db<'_> {
    /// The loads of every parser whose files wait for their jobs.
    pub(in crate::store) fn awaited_loads(&self) -> Result<Vec<i64>> {
        self.all("SELECT id FROM loads WHERE kind = 'PARSER' AND step IS NOT NULL AND step = 'AWAIT'", &[])
    }

    /// A parser's waiting loads, each with its unfinished items and whether it has had its restart for the next file.
    fn awaiting(&self, parser: &str) -> Result<Vec<(i64, i64, bool)>> {
        let sql = "SELECT id, open_items, was_restarted FROM loads
                   WHERE kind = 'PARSER' AND source = ?1 AND step IS NOT NULL AND step = 'AWAIT' ORDER BY id";
        self.all(sql, args![parser])
    }

    /// The jobs whose last attempt ended in this way.
    fn failed_jobs(&self, load: i64, failure: Failure) -> Result<Vec<i64>> {
        let (first, last) = self.item_span(load)?;
        let sql = format!("SELECT last, size FROM {LATEST} WHERE lane = {ERROR} AND failure = ?4");
        Ok(self.all(&sql, args![load, first, last, failure])?.into_iter().flat_map(Members::ids).collect())
    }
}

impl Tx<'_> {
    /// Another change in this commit may have restarted an item, which is not counted in the row yet.
    fn open_now(&self, load: i64, stored: i64) -> i64 {
        stored + self.open_items.get(&load).unwrap_or(&0)
    }

    /// Gives the load, ready for its file to be put away, if its jobs allow that. If not, it waits without a runner.
    pub fn acknowledge(&mut self, ticket: Ticket) -> Result<Option<Load>> {
        let id = self.held_load(ticket)?.id;
        let stored = self.number("SELECT open_items FROM loads WHERE id = ?1", args![id])?;
        if self.open_now(id, stored.unwrap_or(0)) == 0
            && self.failed_jobs(id, Failure::System)?.is_empty()
            && self.failed_jobs(id, Failure::Unknown)?.is_empty()
        {
            let load = self.note_load(ticket, Step::File, None, None)?;
            return self.announce_load(id).map(|()| Some(load));
        }
        self.execute("UPDATE loads SET runner = NULL, is_due = 0 WHERE id = ?1", args![id])?;
        Ok(None)
    }

    /// Restarts a parser's jobs that ended in a SYSTEM error. `for_next_file` counts that as their attempt before it.
    pub fn restart_failed_jobs(&mut self, parser: &str, for_next_file: bool) -> Result<()> {
        for (load, ..) in self.awaiting(parser)? {
            self.restart_jobs_of(load, parser, for_next_file)?;
        }
        Ok(())
    }

    /// Says whether any was restarted.
    fn restart_jobs_of(&mut self, load: i64, parser: &str, for_next_file: bool) -> Result<bool> {
        let (restart, mut has_restarted) = (&Change::Restart { set: serde_json::Map::new(), unknown: false }, false);
        for page in self.failed_jobs(load, Failure::System)?.chunks(PAGE) {
            has_restarted |= self.change_each(page, restart, &Actor::local(parser))?.values().any(Result::is_ok);
        }
        self.execute("UPDATE loads SET was_restarted = ?2 WHERE id = ?1", args![load, has_restarted && for_next_file])?;
        Ok(has_restarted)
    }

    /// Gives the load whose jobs a new file has to wait for, if there is one. Otherwise that file goes now.
    pub(super) fn make_way(&mut self, parser: &str) -> Result<Option<i64>> {
        let awaiting = self.awaiting(parser)?;
        let is_open = |(load, open, _): &&(i64, i64, bool)| self.open_now(*load, *open) > 0;
        let mut first = awaiting.iter().find(is_open).map(|(load, ..)| *load);
        if first.is_some() {
            return Ok(first);
        }
        for (load, ..) in awaiting.iter().filter(|(.., was_restarted)| !was_restarted) {
            if self.restart_jobs_of(*load, parser, true)? {
                first.get_or_insert(*load);
            }
        }
        if first.is_none() {
            let loads: Vec<_> = awaiting.iter().map(|(load, ..)| *load).collect();
            self.execute("UPDATE loads SET was_restarted = 0 WHERE id = ANY(?1)", args![loads])?;
        }
        Ok(first)
    }
}
