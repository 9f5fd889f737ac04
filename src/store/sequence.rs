//! Items with one sequence key run one at a time, oldest first.
//!
//! Of the unfinished items with a key, exactly one is outside the HELD lane: the one at work, or else the oldest.

use std::collections::{BTreeSet, HashSet};

use super::cohort::Cohort;
use super::lane::{DELAYED, DONE, HELD, Lane};
use super::sql::args;
use super::{Pool, Result, Tx};
use crate::manifest::ItemState;
use crate::rules::Deadlines;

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
            "SELECT sequence_key FROM cohorts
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
        // The lanes before HELD come first, so this is the head and the oldest held items, or just held ones.
        let first_two =
            format!("pool + 0 = ?1 AND sequence_key = ?2 AND lane + 0 < {DONE} ORDER BY lane, place LIMIT 2");
        let place = |cohort: &Cohort| cohort.fate.place_of(cohort.members.first());
        let (mut cohorts, mut moves) = (Vec::new(), Vec::new());
        for key in keys {
            let mut found = self.cohorts_where(&first_two, args![pool.id, key])?;
            let next = match &found[..] {
                [oldest, ..] if oldest.fate.lane == HELD => oldest,
                [head, oldest] if head.fate.lane.state() == ItemState::Pending && place(oldest) < place(head) => {
                    self.count_move(pool, Some(head.fate.lane), Some(HELD), 1);
                    moves.push((head.members.first(), HELD));
                    oldest
                }
                _ => continue,
            };
            let lane = Lane::waiting(next.fate.priority, next.fate.not_before, self.now);
            if let (DELAYED, Some(due)) = (lane, next.fate.not_before) {
                Deadlines::no_later(&mut self.state(pool).deadlines.wake, due);
            }
            self.count_move(pool, Some(HELD), Some(lane), 1);
            moves.push((next.members.first(), lane));
            cohorts.append(&mut found);
        }
        self.amend_within(&cohorts, moves, |fate, lane| fate.lane = *lane).map(drop)
    }
}
