//! What time alone does: delayed items become ready, slow ones TIMEOUT, and those nobody reports ERROR.
//!
//! Every write transaction begins with this, so it holds with no runner up. It costs nothing until a deadline is due.

use super::item::ItemRow;
use super::lane::{DELAYED, Lane, PROCESSING, TIMEOUT, TOP_PRIORITY};
use super::report::Finish;
use super::sql::{args, record};
use super::{Event, Pool, Result, Store, Tx};
use crate::clock::Millis;
use crate::manifest::EventType;
use crate::rules::{Deadlines, Failure};

/// Items given up in one transaction. The rest stay due for the next.
const GIVEN_UP_AT_ONCE: usize = 10_000;
/// How often an overdue item is looked at while the process that holds it lives.
const RECHECK: Millis = 1000;

record! {
    pub(super) struct Held {
        pub id: i64,
        pub pool: i64,
        pub task: Option<i64>,
        pub load: Option<i64>,
    }
}

impl Store {
    /// Brings the store up to the present, so that a read shows what a runner would have made of it by now.
    pub fn catch_up(&self) -> Result<()> {
        let is_behind = |db: &super::Db| {
            Ok(db.next_due <= db.now || !db.dead_runners()?.is_empty() || !db.abandoned_imports()?.is_empty())
        };
        if self.read(is_behind)? {
            self.write(|tx| {
                tx.fail_abandoned_imports()?;
                tx.dead_runners()?.iter().try_for_each(|runner| tx.bury_runner(runner))
            })
            .wait()?;
        }
        Ok(())
    }
}

impl Tx<'_> {
    pub(super) fn sweep(&mut self) -> Result<()> {
        if self.next_due > self.now {
            return Ok(());
        }
        for id in self.all("SELECT pool FROM pool_states WHERE due_at <= ?1", args![self.now])? {
            let pool = self.open_pool_with_id(id)?;
            self.sweep_pool(&pool)?;
        }
        Ok(())
    }

    /// Each step may make the next one due.
    pub(super) fn sweep_pool(&mut self, pool: &Pool) -> Result<()> {
        let now = self.now;
        let is_due = |deadline: Option<Millis>| deadline.is_some_and(|time| time <= now);
        if is_due(self.state(pool).deadlines.time_out) {
            self.time_out_slow_items(pool)?;
        }
        if is_due(self.state(pool).deadlines.give_up) {
            self.give_up(pool)?;
        }
        if is_due(self.state(pool).deadlines.wake) {
            self.wake_delayed(pool)?;
        }
        Ok(())
    }

    pub(super) fn wake_delayed(&mut self, pool: &Pool) -> Result<()> {
        let delayed = format!("pool + 0 = ?1 AND lane = {DELAYED}");
        let sql = format!("UPDATE items SET lane = {TOP_PRIORITY} - priority WHERE {delayed} AND not_before <= ?2");
        let woken = self.execute(&sql, args![pool.id, self.now])? as i64;
        if woken > 0 {
            self.count_move(pool, Some(DELAYED), Some(Lane::waiting(0, None, self.now)), woken);
        }
        let sql = format!("SELECT not_before FROM items WHERE {delayed} ORDER BY not_before LIMIT 1");
        self.state(pool).deadlines.wake = self.number(&sql, args![pool.id])?;
        Ok(())
    }

    fn time_out_slow_items(&mut self, pool: &Pool) -> Result<()> {
        let limit = pool.spec().item_max_processing_time;
        let processing = format!("FROM items WHERE pool = ?1 AND lane = {PROCESSING}");
        let sql = format!("SELECT {} {processing} AND started_at <= ?2", Held::COLUMNS);
        let slow = self.all(&sql, args![pool.id, self.now - limit.millis()])?;
        self.time_out(pool, &slow, &format!("no report within {limit}"))?;
        let oldest = self.number(&format!("SELECT min(started_at) {processing}"), args![pool.id])?;
        self.state(pool).deadlines.time_out = oldest.map(|start| start + limit.millis());
        Ok(())
    }

    /// Marks the outcome of items that are PROCESSING as unknown.
    pub(super) fn time_out(&mut self, pool: &Pool, items: &[Held], why: &str) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = items.iter().map(|item| item.id).collect();
        // The grace runs from when the limit passed, however much later that is noticed.
        let sql = format!(
            "UPDATE items SET lane = {TIMEOUT}, message = ?2,
                              timed_out_at = CASE WHEN started_at + ?3 < ?4 THEN started_at + ?3 ELSE ?4 END
             WHERE id = ANY(?1) RETURNING timed_out_at"
        );
        let limit = pool.spec().item_max_processing_time.millis();
        let first = self.all::<Millis>(&sql, args![ids, why, limit, self.now])?.into_iter().min().unwrap_or(self.now);
        self.count_move(pool, Some(PROCESSING), Some(TIMEOUT), ids.len() as i64);
        self.feed(pool, TIMEOUT.state(), ids.iter().copied())?;
        let state = self.state(pool);
        state.totals.timeouts += ids.len() as i64;
        Deadlines::no_later(&mut state.deadlines.give_up, first + pool.spec().timeout_grace.millis());
        for &Held { id, task, load, .. } in items {
            let message = format!("the outcome of item {id} in `{}` is unknown: {why}", pool.name());
            self.raise(Event {
                item: Some(id),
                task,
                load,
                ..Event::new(EventType::ItemTimeout, message).in_pool(pool)
            });
        }
        Ok(())
    }

    fn give_up(&mut self, pool: &Pool) -> Result<()> {
        let grace = pool.spec().timeout_grace;
        let timed_out = format!("FROM items WHERE pool = ?1 AND lane = {TIMEOUT}");
        let sql = format!(
            "SELECT {} {timed_out} AND timed_out_at <= ?2
             AND NOT EXISTS (SELECT 1 FROM workers WHERE workers.id = items.worker) ORDER BY place LIMIT ?3",
            ItemRow::COLUMNS
        );
        let rows: Vec<ItemRow> = self.all(&sql, args![pool.id, self.now - grace.millis(), GIVEN_UP_AT_ONCE])?;
        let explain =
            |row: &ItemRow| format!("{}, and none in the {grace} after", row.message.as_deref().unwrap_or_default());
        let messages: Vec<_> = rows.iter().map(explain).collect();
        let finishes: Vec<_> = (rows.iter().zip(&messages))
            .map(|(row, message)| Finish { row, failure: Some(Failure::Unknown), message: Some(message), output: None })
            .collect();
        if !finishes.is_empty() {
            self.finish(pool, &finishes)?;
        }
        let oldest = self.number(&format!("SELECT min(timed_out_at) {timed_out}"), args![pool.id])?;
        let now = self.now;
        let next = oldest.map(|time| time + grace.millis()).map(|due| if due > now { due } else { now + RECHECK });
        self.state(pool).deadlines.give_up = next;
        Ok(())
    }
}
