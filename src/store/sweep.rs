//! What time alone does: delayed items become ready, slow ones TIMEOUT, and those nobody reports ERROR.
//!
//! Every write transaction begins with this, so it holds with no runner up. It costs nothing until a deadline is due.

use super::cohort::Cohort;
use super::lane::{DELAYED, Lane, PROCESSING, TIMEOUT, TOP_PRIORITY};
use super::report::Finish;
use super::sql::args;
use super::{Event, Pool, Result, Store, Tx};
use crate::clock::Millis;
use crate::manifest::EventType;
use crate::rules::{Deadlines, Failure};

/// Items given up in one transaction. The rest stay due for the next.
const GIVEN_UP_AT_ONCE: usize = 10_000;
/// How often an overdue item is looked at while the process that holds it lives.
const RECHECK: Millis = 1000;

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
        let sql = format!("SELECT CAST(sum(size) AS BIGINT) FROM cohorts WHERE {delayed} AND not_before <= ?2");
        if let Some(woken) = self.number(&sql, args![pool.id, self.now])? {
            let sql =
                format!("UPDATE cohorts SET lane = {TOP_PRIORITY} - priority WHERE {delayed} AND not_before <= ?2");
            self.execute(&sql, args![pool.id, self.now])?;
            self.count_move(pool, Some(DELAYED), Some(Lane::waiting(0, None, self.now)), woken);
        }
        let sql = format!("SELECT not_before FROM cohorts WHERE {delayed} ORDER BY not_before LIMIT 1");
        self.state(pool).deadlines.wake = self.number(&sql, args![pool.id])?;
        Ok(())
    }

    fn time_out_slow_items(&mut self, pool: &Pool) -> Result<()> {
        let limit = pool.spec().item_max_processing_time;
        let processing = format!("pool = ?1 AND lane = {PROCESSING}");
        let slow = format!("{processing} AND started_at <= ?2");
        let slow = self.cohorts_where(&slow, args![pool.id, self.now - limit.millis()])?;
        self.time_out(pool, &slow, &format!("no report within {limit}"))?;
        let oldest = self.number(&format!("SELECT min(started_at) FROM cohorts WHERE {processing}"), args![pool.id])?;
        self.state(pool).deadlines.time_out = oldest.map(|start| start + limit.millis());
        Ok(())
    }

    /// Marks the outcome of items that are PROCESSING as unknown.
    pub(super) fn time_out(&mut self, pool: &Pool, cohorts: &[Cohort], why: &str) -> Result<()> {
        let items: Vec<_> = cohorts.iter().flat_map(|cohort| cohort.members.ids().map(|id| (id, ()))).collect();
        let (count, limit) = (items.len() as i64, pool.spec().item_max_processing_time.millis());
        self.feed(pool, TIMEOUT.state(), items.iter().map(|(id, ())| *id))?;
        let timed_out = self.amend_within(cohorts, items, |fate, ()| {
            (fate.lane, fate.message) = (TIMEOUT, Some(why.to_owned()));
            // The grace runs from when the limit passed, however much later that is noticed.
            fate.timed_out_at = Some(fate.started_at.map_or(self.now, |start| self.now.min(start + limit)));
        })?;
        let Some(first) = timed_out.iter().filter_map(|cohort| cohort.fate.timed_out_at).min() else { return Ok(()) };
        self.count_move(pool, Some(PROCESSING), Some(TIMEOUT), count);
        let state = self.state(pool);
        state.totals.timeouts += count;
        Deadlines::no_later(&mut state.deadlines.give_up, first + pool.spec().timeout_grace.millis());
        for Cohort { members, fate } in cohorts {
            for id in members.ids() {
                let message = format!("the outcome of item {id} in `{}` is unknown: {why}", pool.name());
                let event = Event::new(EventType::ItemTimeout, message).in_pool(pool);
                self.raise(Event { item: Some(id), task: fate.task, load: fate.load, ..event });
            }
        }
        Ok(())
    }

    fn give_up(&mut self, pool: &Pool) -> Result<()> {
        let grace = pool.spec().timeout_grace;
        let timed_out = format!("pool = ?1 AND lane = {TIMEOUT}");
        let overdue = format!(
            "{timed_out} AND timed_out_at <= ?2
             AND NOT EXISTS (SELECT 1 FROM workers WHERE workers.id = cohorts.worker) ORDER BY place LIMIT ?3"
        );
        let cohorts = self.cohorts_where(&overdue, args![pool.id, self.now - grace.millis(), GIVEN_UP_AT_ONCE])?;
        let explain = |Cohort { fate, .. }: &Cohort| {
            format!("{}, and none in the {grace} after", fate.message.as_deref().unwrap_or_default())
        };
        let messages: Vec<_> = cohorts.iter().map(explain).collect();
        let finishes = cohorts.iter().zip(&messages).flat_map(|(Cohort { members, fate }, message)| {
            let (failure, message) = (Some(Failure::Unknown), Some(message.as_str()));
            members.ids().map(move |id| Finish { id, fate, failure, message, output: None })
        });
        self.finish(&cohorts, &finishes.take(GIVEN_UP_AT_ONCE).collect::<Vec<_>>())?;
        let oldest =
            self.number(&format!("SELECT min(timed_out_at) FROM cohorts WHERE {timed_out}"), args![pool.id])?;
        let now = self.now;
        let next = oldest.map(|time| time + grace.millis()).map(|due| if due > now { due } else { now + RECHECK });
        self.state(pool).deadlines.give_up = next;
        Ok(())
    }
}
