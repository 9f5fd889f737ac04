//! Hands ready items out: highest priority first, then by the pool's policy.

use indexmap::IndexMap;

use super::cohort::Cohort;
use super::lane::{DELAYED, PROCESSING};
use super::sql::args;
use super::{Holder, Item, Pool, Result, Tx};
use crate::manifest::ConsumptionPolicy;
use crate::rules::Deadlines;

impl Tx<'_> {
    /// Serves consumers in turn, each with up to as many items as it wants.
    pub(super) fn claim(&mut self, pool: &Pool, wishes: &[(Option<Holder>, usize)]) -> Result<Vec<Vec<Item>>> {
        let mut takers = wishes.iter().flat_map(|(holder, wanted)| std::iter::repeat_n(*holder, *wanted));
        let wanted = wishes.iter().map(|(_, wanted)| wanted).sum::<usize>().min(self.state(pool).ready() as usize);
        let (mut lanes, mut claimed) = (Vec::new(), 0);
        while claimed < wanted {
            let (mut cohorts, ids) = self.next_in_top_lane(pool, wanted - claimed)?;
            let Some(lane) = cohorts.first().map(|cohort| cohort.fate.lane) else { break };
            let handed: Vec<_> = ids.iter().copied().zip(&mut takers).collect();
            self.note_claims(&handed)?;
            cohorts.sort_by_key(|cohort| cohort.members.last);
            let held = self.amend_within(&cohorts, handed, |fate, holder| {
                (fate.lane, fate.started_at) = (PROCESSING, Some(self.now));
                (fate.task, fate.worker) = holder.map(|holder| (holder.task, holder.worker)).unzip();
            })?;
            let mut rows = self.rows_within(&held, &ids)?;
            rows.sort_by_key(|row| if is_lifo(pool) { -row.first_attempt() } else { row.first_attempt() });
            self.count_move(pool, Some(lane), Some(PROCESSING), ids.len() as i64);
            self.feed(pool, PROCESSING.state(), ids.iter().copied())?;
            let deadline = self.now + pool.spec().item_max_processing_time.millis();
            Deadlines::no_later(&mut self.state(pool).deadlines.time_out, deadline);
            claimed += ids.len();
            lanes.push(self.items_of(pool, rows)?);
        }
        let mut items = lanes.into_iter().flatten();
        Ok(wishes.iter().map(|(_, wanted)| items.by_ref().take(*wanted).collect()).collect())
    }

    /// Up to `wanted` items of one priority, in their turn, and the cohorts that hold them.
    fn next_in_top_lane(&self, pool: &Pool, wanted: usize) -> Result<(Vec<Cohort>, Vec<i64>)> {
        let condition = format!(
            "pool = ?1 AND lane = (SELECT lane FROM cohorts WHERE pool = ?1 AND lane < {DELAYED} ORDER BY lane LIMIT 1)
             ORDER BY place {} LIMIT ?2",
            if is_lifo(pool) { "DESC" } else { "" }
        );
        let mut limit = wanted.min(2);
        loop {
            let (cohorts, mut ids) = (self.cohorts_where(&condition, args![pool.id, limit])?, Vec::new());
            for own in cohorts.iter().map(|cohort| cohort.members.ids()) {
                let room = wanted - ids.len();
                if is_lifo(pool) { ids.extend(own.rev().take(room)) } else { ids.extend(own.take(room)) }
            }
            if ids.len() == wanted || cohorts.len() < limit {
                return Ok((cohorts, ids));
            }
            // The others are likely to be as small as these.
            limit = (limit * wanted).div_ceil(ids.len()).max(2 * limit).min(wanted);
        }
    }

    fn note_claims(&self, handed: &[(i64, Option<Holder>)]) -> Result<()> {
        let mut by_task: IndexMap<i64, Vec<i64>> = IndexMap::new();
        for (id, holder) in handed.iter().filter_map(|(id, holder)| Some((*id, (*holder)?))) {
            by_task.entry(holder.task).or_default().push(id);
        }
        for (task, ids) in by_task {
            let sql = "UPDATE tasks SET claimed = claimed + ?2,
                           first_item = CASE WHEN first_item < ?3 THEN first_item ELSE ?3 END,
                           last_item = CASE WHEN last_item > ?4 THEN last_item ELSE ?4 END
                       WHERE id = ?1";
            self.execute(sql, args![task, ids.len(), ids.iter().min().copied(), ids.iter().max().copied()])?;
        }
        Ok(())
    }
}

fn is_lifo(pool: &Pool) -> bool {
    pool.spec().consumption_policy == ConsumptionPolicy::Lifo
}
