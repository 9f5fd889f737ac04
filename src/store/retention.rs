//! Removes finished items and tasks that are older than their pool's `retention`. Their keys stay.

use super::cohort::{Cohort, Members};
use super::lane::{CANCELED, DONE, ERROR, Lane, TIMEOUT};
use super::sql::args;
use super::{Db, Pool, Result, Store, Tx};
use crate::clock::Millis;
use crate::manifest::Span;

/// Rows removed in one transaction.
const SLICE: usize = 5000;

impl Db<'_> {
    pub fn shortest_retention(&self) -> Result<Option<Span>> {
        let (workflow, unmanaged) = (self.workflow()?, self.pools_where("standing = 'UNMANAGED'", &[])?);
        let pools = workflow.pools().chain(unmanaged.iter().map(|(pool, _)| &pool.definition));
        Ok(pools.filter_map(|pool| pool.spec.retention).min())
    }

    /// Those of the items that are in `lane`, unless one is all that is left of its record.
    fn removable(&self, lane: Lane, ids: &[i64]) -> Result<Vec<i64>> {
        let (cohorts, stranded) = (self.cohorts_of(ids)?, self.stranded(ids)?);
        let is_there = |id: &i64| Cohort::fate_of(&cohorts, *id).is_some_and(|fate| fate.lane == lane);
        Ok(ids.iter().copied().filter(|id| is_there(id) && stranded.binary_search(id).is_err()).collect())
    }
}

impl Store {
    /// Asks `go_on` between slices.
    pub fn expire(&self, go_on: impl Fn() -> bool) -> Result<()> {
        let (now, pools) = self.read(|db| Ok((db.now, db.pools()?)))?;
        for (pool, _) in &pools {
            let Some(retention) = pool.spec().retention else { continue };
            // What a datasource has yet to be passed stays.
            let (id, cutoff) = (pool.id, (now - retention.millis()).min(self.read(|db| db.passed_until(pool))? - 1));
            for lane in [DONE, ERROR, CANCELED] {
                let mut after = Some(0);
                while let Some(start) = after.filter(|_| go_on()) {
                    after = self.expire_slice(id, lane, start, cutoff)?;
                }
            }
            // An item that is settled as DONE goes through the outputs of the task that held it.
            let old_tasks = "SELECT id FROM tasks WHERE pool = ?1 AND finished_at <= ?2 AND id NOT IN (
                                 SELECT task FROM cohorts WHERE pool IN (SELECT id FROM pools) AND lane = ?4 AND task IS NOT NULL)
                             LIMIT ?3";
            while go_on() {
                let tasks: Vec<i64> = self.read(|db| db.all(old_tasks, args![id, cutoff, SLICE, TIMEOUT]))?;
                if tasks.is_empty() {
                    break;
                }
                self.write(move |tx| tx.remove_tasks(&tasks)).wait()?;
            }
        }
        self.expire_load_rows(pools.iter().map(|(pool, _)| pool), go_on)
    }

    /// Returns the id to go on from. Ids rise with time, so nothing past the first young item can have expired.
    fn expire_slice(&self, pool: i64, lane: Lane, after: i64, cutoff: Millis) -> Result<Option<i64>> {
        // A file that waits for its jobs is judged by their items, so those stay.
        let sql = "SELECT last, size, created_at, finished_at FROM cohorts WHERE pool = ?1 AND lane = ?2 AND place > ?3
                   AND NOT EXISTS (SELECT 1 FROM loads WHERE loads.id = cohorts.load AND step IS NOT NULL)
                   ORDER BY place LIMIT ?4";
        let cohorts: Vec<(Members, Millis, Millis)> = self.read(|db| db.all(sql, args![pool, lane, after, SLICE]))?;
        let rows = cohorts.iter().flat_map(|&(members, created, finished)| {
            (members.first().max(after + 1)..=members.last).map(move |id| (id, created, finished))
        });
        let rows: Vec<_> = rows.take(SLICE).collect();
        let expired: Vec<_> = rows.iter().filter(|(.., finished)| *finished <= cutoff).map(|(id, ..)| *id).collect();
        // Asked here too, or an item that stays would cost a commit at every pass.
        let expired = self.read(|db| db.removable(lane, &expired))?;
        if !expired.is_empty() {
            self.write(move |tx| {
                let pool = tx.open_pool_with_id(pool)?;
                tx.remove_items(&pool, lane, &expired)
            })
            .wait()?;
        }
        Ok(rows.last().filter(|(_, created, _)| *created <= cutoff).map(|(id, ..)| *id))
    }
}

impl Tx<'_> {
    fn remove_items(&mut self, pool: &Pool, lane: Lane, ids: &[i64]) -> Result<()> {
        // One may have been canceled since it was picked.
        let ids = self.removable(lane, ids)?;
        self.erase(&ids)?;
        self.count_move(pool, Some(lane), None, ids.len() as i64);
        self.execute("DELETE FROM logs WHERE item = ANY(?1) AND item IS NOT NULL", args![ids])?;
        self.execute("DELETE FROM actions WHERE pool = ?1 AND item = ANY(?2)", args![pool.id, ids]).map(drop)
    }

    fn remove_tasks(&self, ids: &[i64]) -> Result<()> {
        // One may have been restarted since it was picked.
        let ids: Vec<i64> = self.all("SELECT id FROM tasks WHERE id = ANY(?1) AND finished_at + 0 > 0", args![ids])?;
        self.execute("DELETE FROM logs WHERE task = ANY(?1)", args![ids])?;
        self.execute("DELETE FROM posts WHERE task = ANY(?1)", args![ids])?;
        self.remove_artifacts(&self.all("SELECT id FROM artifacts WHERE task = ANY(?1)", args![ids])?)?;
        self.execute("DELETE FROM actions WHERE task = ANY(?1) AND task IS NOT NULL", args![ids])?;
        self.execute("DELETE FROM tasks WHERE id = ANY(?1)", args![ids]).map(drop)
    }
}
