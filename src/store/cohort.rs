//! Items with ids in a row that have fared alike so far form a *cohort*, and share one row for all but their contents.
//!
//! A slice of a load, a claim of many and a bulk change then each write a row or two, however many items they move.
//! A change to some of a cohort's items splits it. Every item is in exactly one, which may hold it alone.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::lane::{DONE, Lane, TIMEOUT};
use super::sql::{Cell, Column, FromRow, IdSet, Row, ToCell, args, record, stored_as_text};
use super::{Db, Result, Tx};
use crate::clock::Millis;
use crate::manifest::ItemState;
use crate::rules::Failure;

stored_as_text!(Failure);

record! {
    /// What the items of a cohort have in common. Another item is named by how far its id is from one's own.
    #[derive(Clone, Default, PartialEq)]
    pub(super) struct Fate {
        pub pool: i64,
        pub lane: Lane,
        pub priority: u8,
        pub attempt: i64,
        pub created_at: Millis,
        pub load: Option<i64>,
        pub to_origin: Option<i64>,
        pub to_first_attempt: Option<i64>,
        pub to_parent: Option<i64>,
        pub to_child: Option<i64>,
        pub follows_work: Option<bool>,
        pub task: Option<i64>,
        pub worker: Option<i64>,
        pub not_before: Option<Millis>,
        pub started_at: Option<Millis>,
        pub timed_out_at: Option<Millis>,
        pub finished_at: Option<Millis>,
        pub failure: Option<Failure>,
        pub sequence_key: Option<String>,
        pub added_by: Option<Arc<str>>,
        pub message: Option<String>,
        pub output: Option<String>,
    }
}

impl Fate {
    /// The load that such an item stands for a record of, if it does. One that an automation put out does not.
    pub fn own_load(&self) -> Option<i64> {
        self.load.filter(|_| self.to_origin.is_none())
    }

    /// Whether this attempt or an earlier one was DONE, or ended with an unknown outcome, or was canceled as done.
    pub fn may_have_worked(&self) -> bool {
        self.lane == DONE || self.outcome_unknown() || self.follows_work.is_some()
    }

    pub fn outcome_unknown(&self) -> bool {
        self.lane == TIMEOUT || self.failure == Some(Failure::Unknown)
    }

    /// An item's position in its lane. A pending retry waits where its first attempt did.
    pub fn place_of(&self, id: i64) -> i64 {
        id + self.to_first_attempt.filter(|_| self.lane.state() == ItemState::Pending).unwrap_or(0)
    }
}

record! {
    /// Which items a cohort holds. It goes by the last, so that a claim from its front leaves its place in the index.
    #[derive(Clone, Copy)]
    pub(super) struct Members {
        pub last: i64,
        pub size: i64,
    }
}

impl Members {
    pub fn first(self) -> i64 {
        self.last - self.size + 1
    }

    pub fn ids(self) -> RangeInclusive<i64> {
        self.first()..=self.last
    }
}

impl FromRow for Cohort {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { members: Members::from_row(row)?, fate: Arc::new(Fate::from_row(row)?) })
    }
}

pub(super) struct Cohort {
    pub members: Members,
    pub fate: Arc<Fate>,
}

impl Cohort {
    pub fn new(ids: RangeInclusive<i64>, fate: impl Into<Arc<Fate>>) -> Self {
        Self { members: Members { last: *ids.end(), size: ids.end() - ids.start() + 1 }, fate: fate.into() }
    }

    /// Among cohorts in the order of their ids, the fate of this item.
    pub fn fate_of(cohorts: &[Self], id: i64) -> Option<&Arc<Fate>> {
        let cohort = cohorts.get(cohorts.partition_point(|cohort| cohort.members.last < id))?;
        (cohort.members.first() <= id).then_some(&cohort.fate)
    }
}

impl Db<'_> {
    pub(super) fn cohorts_where(&self, condition: &str, args: &[Cell]) -> Result<Vec<Cohort>> {
        self.all(&["SELECT ", Members::COLUMNS, ", ", Fate::COLUMNS, " FROM cohorts WHERE ", condition].concat(), args)
    }

    /// In order, the cohorts that hold these items. For one that does not exist, it may give the next.
    pub(super) fn cohorts_of(&self, ids: &[i64]) -> Result<Vec<Cohort>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        // Mostly a cohort's last item is among them, so one statement finds all.
        let set = IdSet::of("last", ids);
        let mut cohorts = self.cohorts_where(&set.to_string(), &set.and(&[]))?;
        cohorts.sort_by_key(|cohort| cohort.members.last);
        let (mut others, mut seen_up_to) = (Vec::new(), i64::MIN);
        // Of a range, only the last id can be in a cohort that ends outside it.
        for &id in &set.ids()[if set.range().is_some() { set.ids().len() - 1 } else { 0 }..] {
            if id > seen_up_to && Cohort::fate_of(&cohorts, id).is_none() {
                let Some(next) = self.cohorts_where("last >= ?1 ORDER BY last LIMIT 1", args![id])?.pop() else {
                    break;
                };
                seen_up_to = next.members.last;
                others.extend(set.ids().binary_search(&seen_up_to).is_err().then_some(next));
            }
        }
        cohorts.append(&mut others);
        cohorts.sort_by_key(|cohort| cohort.members.last);
        Ok(cohorts)
    }

    pub(super) fn fate(&self, id: i64) -> Result<Option<Arc<Fate>>> {
        Ok(Cohort::fate_of(&self.cohorts_of(&[id])?, id).cloned())
    }
}

impl Tx<'_> {
    pub(super) fn insert_cohorts(&self, cohorts: &[Cohort]) -> Result<()> {
        macro_rules! columns {
            ($($name:ident),*) => {{
                // A field that is left out does not compile.
                let _ = |Fate { $($name: _),* }: Fate| ();
                [
                    Column::each("last", cohorts, |cohort| cohort.members.last.to_cell()),
                    Column::each("size", cohorts, |cohort| cohort.members.size.to_cell()),
                    Column::each("place", cohorts, |cohort| Cell::Integer(cohort.fate.place_of(cohort.members.last))),
                    $(Column::each(stringify!($name), cohorts, |cohort| cohort.fate.$name.to_cell()),)*
                ]
            }};
        }
        #[rustfmt::skip]
        let columns = columns!(
            pool, lane, priority, attempt, created_at, load, to_origin, to_first_attempt, to_parent, to_child,
            follows_work, task, worker, not_before, started_at, timed_out_at, finished_at, failure, sequence_key,
            added_by, message, output
        );
        self.insert("cohorts", cohorts.len(), &columns)
    }

    /// Changes the fate of these items. The caller keeps the pools' counts in step.
    pub(super) fn amend(&self, ids: &[i64], change: impl Fn(&mut Fate)) -> Result<()> {
        self.amend_each(ids.iter().map(|id| (*id, ())).collect(), |fate, ()| change(fate))
    }

    /// The same, with a value of its own for each item.
    pub(super) fn amend_each<V: PartialEq>(&self, items: Vec<(i64, V)>, change: impl Fn(&mut Fate, &V)) -> Result<()> {
        let cohorts = self.cohorts_of(&items.iter().map(|(id, _)| *id).collect::<Vec<_>>())?;
        self.amend_within(&cohorts, items, change).map(drop)
    }

    /// The same again, for a caller that has just read the items' cohorts. Gives new ones that hold them all.
    pub(super) fn amend_within<V: PartialEq>(
        &self,
        cohorts: &[Cohort],
        items: Vec<(i64, V)>,
        change: impl Fn(&mut Fate, &V),
    ) -> Result<Vec<Cohort>> {
        self.carve(cohorts, items, |fate, value| {
            let mut fate = fate.clone();
            change(&mut fate, value);
            Some(fate)
        })
    }

    /// Deletes these items, contents and all.
    pub(super) fn erase(&self, ids: &[i64]) -> Result<()> {
        self.carve(&self.cohorts_of(ids)?, ids.iter().map(|id| (*id, ())).collect(), |_, ()| None)?;
        let set = IdSet::of("id", ids);
        self.execute(&format!("DELETE FROM items WHERE {set}"), &set.and(&[])).map(drop)
    }

    /// Cuts items out of their cohorts. Neighbours with equal values stay together, under the fate that `next` gives.
    fn carve<V: PartialEq>(
        &self,
        cohorts: &[Cohort],
        mut items: Vec<(i64, V)>,
        next: impl Fn(&Fate, &V) -> Option<Fate>,
    ) -> Result<Vec<Cohort>> {
        items.sort_by_key(|(id, _)| *id);
        items.dedup_by_key(|(id, _)| *id);
        let (mut used_up, mut pieces) = (Vec::new(), Vec::new());
        for Cohort { members, fate } in cohorts {
            let [start, end] = [members.first(), members.last + 1].map(|id| items.partition_point(|item| item.0 < id));
            let mut rest = members.first();
            for run in items[start..end].chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1) {
                let ((first, value), last) = (&run[0], run[run.len() - 1].0);
                pieces.extend((rest < *first).then(|| Cohort::new(rest..=first - 1, fate.clone())));
                pieces.extend(next(fate, value).map(|fate| Cohort::new(*first..=last, fate)));
                rest = last + 1;
            }
            if rest > members.last {
                used_up.push(members.last);
            } else if start < end {
                let sql = "UPDATE cohorts SET size = ?2 WHERE last = ?1";
                self.execute(sql, args![members.last, members.last - rest + 1])?;
            }
        }
        if !used_up.is_empty() {
            let set = IdSet::of("last", &used_up);
            self.execute(&format!("DELETE FROM cohorts WHERE {set}"), &set.and(&[]))?;
        }
        self.insert_cohorts(&pieces).map(|()| pieces)
    }
}
