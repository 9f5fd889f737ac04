//! Hands ready items out: highest priority first, then by the pool's policy.

use indexmap::IndexMap;

use super::item::ItemRow;
use super::lane::{DELAYED, PROCESSING};
use super::sql::{IdSet, args};
use super::{Holder, Item, Pool, Result, Tx};
use crate::manifest::ConsumptionPolicy;
use crate::rules::Deadlines;

impl Tx<'_> {
    /// Serves consumers in turn, each with up to as many items as it wants.
    pub(super) fn claim(&mut self, pool: &Pool, wishes: &[(Option<Holder>, usize)]) -> Result<Vec<Vec<Item>>> {
        let direction = if pool.spec().consumption_policy == ConsumptionPolicy::Lifo { "DESC" } else { "" };
        let next_in_top_lane = format!(
            "SELECT {} FROM items
             WHERE pool = ?1 AND lane = (SELECT lane FROM items WHERE pool = ?1 AND lane < {DELAYED} ORDER BY lane LIMIT 1)
             ORDER BY place {direction} LIMIT ?2",
            ItemRow::COLUMNS
        );
        let mut takers = wishes.iter().flat_map(|(holder, wanted)| std::iter::repeat_n(*holder, *wanted));
        let wanted = wishes.iter().map(|(_, wanted)| wanted).sum::<usize>().min(self.state(pool).ready() as usize);
        let (mut lanes, mut claimed) = (Vec::new(), 0);
        while claimed < wanted {
            let mut rows: Vec<ItemRow> = self.all(&next_in_top_lane, args![pool.id, wanted - claimed])?;
            let Some(lane) = rows.first().map(|row| row.lane) else { break };
            let mut by_holder: IndexMap<Option<Holder>, Vec<i64>> = IndexMap::new();
            for (row, holder) in rows.iter_mut().zip(&mut takers) {
                (row.lane, row.task, row.started_at) = (PROCESSING, holder.map(|holder| holder.task), Some(self.now));
                by_holder.entry(holder).or_default().push(row.id);
            }
            for (holder, ids) in by_holder {
                self.hand_over(holder, &ids)?;
            }
            self.count_move(pool, Some(lane), Some(PROCESSING), rows.len() as i64);
            self.feed(pool, PROCESSING.state(), rows.iter().map(|row| row.id))?;
            let deadline = self.now + pool.spec().item_max_processing_time.millis();
            Deadlines::no_later(&mut self.state(pool).deadlines.time_out, deadline);
            claimed += rows.len();
            lanes.push(self.items_of(pool, rows)?);
        }
        let mut items = lanes.into_iter().flatten();
        Ok(wishes.iter().map(|(_, wanted)| items.by_ref().take(*wanted).collect()).collect())
    }

    fn hand_over(&self, holder: Option<Holder>, ids: &[i64]) -> Result<()> {
        let (task, worker) = holder.map(|holder| (holder.task, holder.worker)).unzip();
        let set = IdSet::of(ids);
        let sql = format!(
            "UPDATE items SET lane = {PROCESSING}, place = id, started_at = ?3, task = ?4, worker = ?5 WHERE {set}"
        );
        self.execute(&sql, &set.and(args![self.now, task, worker]))?;
        if task.is_some() {
            let sql = "UPDATE tasks SET claimed = claimed + ?2,
                           first_item = CASE WHEN first_item < ?3 THEN first_item ELSE ?3 END,
                           last_item = CASE WHEN last_item > ?4 THEN last_item ELSE ?4 END
                       WHERE id = ?1";
            self.execute(sql, args![task, ids.len(), ids.iter().min().copied(), ids.iter().max().copied()])?;
        }
        Ok(())
    }
}
