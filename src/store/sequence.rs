//! Items with one sequence key run one at a time, oldest first.
//!
//! Of the unfinished items with a key, exactly one is outside the HELD lane: the one at work, or else the oldest.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::lane::{DELAYED, DONE, HELD, Lane};
use super::sql::{args, record};
use super::{Pool, Result, Tx};
use crate::clock::Millis;
use crate::manifest::ItemState;
use crate::rules::Deadlines;

record! {
    struct Member {
        id: i64,
        lane: Lane,
        place: i64,
        priority: u8,
        not_before: Option<Millis>,
    }
}

impl Tx<'_> {
    /// Those of `keys` that an unfinished item has.
    pub(super) fn sequences_under_way<'k>(
        &self,
        pool: &Pool,
        keys: impl Iterator<Item = &'k str>,
    ) -> Result<HashSet<String>> {
        let mut keys: Vec<_> = keys.collect();
        if keys.is_empty() {
            return Ok(HashSet::new());
        }
        keys.sort_unstable();
        keys.dedup();
        let sql = format!(
            "SELECT sequence_key FROM items
             WHERE pool + 0 = ?1 AND sequence_key = ANY(?2) AND sequence_key IS NOT NULL AND lane + 0 < {DONE} AND lane <= {}",
            super::lane::TIMEOUT
        );
        Ok(self.all(&sql, args![pool.id, keys])?.into_iter().collect())
    }

    /// Restores the rule above, after items with these keys have finished, gone or come back.
    pub(super) fn resequence<'k>(&mut self, pool: &Pool, keys: impl Iterator<Item = &'k str>) -> Result<()> {
        let keys: BTreeSet<_> = keys.collect();
        if keys.is_empty() || self.state(pool).counts.held == 0 {
            return Ok(());
        }
        // The lanes before HELD come first, so this is the head and the oldest held item, or the two oldest held.
        let sql = format!(
            "SELECT {} FROM items WHERE pool + 0 = ?1 AND sequence_key = ?2 AND lane + 0 < {DONE} ORDER BY lane, place LIMIT 2",
            Member::COLUMNS
        );
        let mut moves: BTreeMap<Lane, Vec<i64>> = BTreeMap::new();
        for key in keys {
            let members = self.all::<Member>(&sql, args![pool.id, key])?;
            let next = match &members[..] {
                [oldest, ..] if oldest.lane == HELD => oldest,
                [head, oldest] if head.lane.state() == ItemState::Pending && oldest.place < head.place => {
                    self.count_move(pool, Some(head.lane), Some(HELD), 1);
                    moves.entry(HELD).or_default().push(head.id);
                    oldest
                }
                _ => continue,
            };
            let lane = Lane::waiting(next.priority, next.not_before, self.now);
            if let (DELAYED, Some(due)) = (lane, next.not_before) {
                Deadlines::no_later(&mut self.state(pool).deadlines.wake, due);
            }
            self.count_move(pool, Some(next.lane), Some(lane), 1);
            moves.entry(lane).or_default().push(next.id);
        }
        for (lane, ids) in moves {
            self.execute("UPDATE items SET lane = ?2 WHERE id = ANY(?1)", args![ids, lane])?;
        }
        Ok(())
    }
}
