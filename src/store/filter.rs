//! Lists a pool's items page by page, in the order of their ids, at a cost that does not grow with the pool.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::cohort::{Fate, Members};
use super::item::ItemRow;
use super::lane::{ERROR, Lane};
use super::sql::args;
use super::{Db, Item, Pool, Result};
use crate::clock::Millis;
use crate::manifest::ItemState;
use crate::rules::{Counts, ErrorType, Failure};

/// Rows read at a time while few of them match.
const SCAN: usize = 2000;
/// A glance ends once it has looked at this many rows.
pub(super) const GLANCE: usize = 10_000;
/// Errors are grouped among this many of the latest.
pub const ERRORS_GROUPED: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ItemFilter {
    pub pool: String,
    /// Any state, if empty.
    pub states: Vec<ItemState>,
    /// Fields, with the values that they must have.
    pub equal: Vec<(String, String)>,
    /// Text that some value must hold, in any letter case.
    pub search: Option<String>,
    pub load: Option<i64>,
    pub task: Option<i64>,
    pub error_type: Option<ErrorType>,
    pub message: Option<String>,
    pub newest_first: bool,
}

impl ItemFilter {
    fn has_state(&self, lane: Lane) -> bool {
        self.states.is_empty() || self.states.contains(&lane.state())
    }

    /// Whether only the states narrow it, so that the pool's counts tell how many items match.
    pub fn is_by_state_alone(&self) -> bool {
        let Self { equal, search, load, task, error_type, message, .. } = self;
        equal.is_empty() && search.is_none() && load.or(*task).is_none() && error_type.is_none() && message.is_none()
    }

    pub(super) fn admits(&self, row: &ItemRow) -> bool {
        let holds = |text: &String| row.cells.to_lowercase().contains(&escaped(&text.to_lowercase()));
        let fate = &*row.fate;
        self.has_state(fate.lane)
            && self.load.is_none_or(|load| fate.load == Some(load))
            && self.task.is_none_or(|task| fate.task == Some(task))
            && self.error_type.is_none_or(|wanted| fate.failure.map(Failure::error_type) == Some(wanted))
            && self.message.as_ref().is_none_or(|wanted| fate.message.as_deref().unwrap_or_default() == wanted)
            && self.search.as_ref().is_none_or(holds)
    }

    fn admits_values(&self, pool: &Pool, values: &Map<String, Value>) -> bool {
        self.equal.iter().all(|(name, wanted)| {
            let kind = pool.spec().schema.iter().find(|field| field.name == *name).map(|field| field.field_type);
            values.get(name).is_some_and(|value| spells(wanted, value, kind))
        })
    }
}

/// Text as it stands inside a JSON string.
fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Whether `text` is a way to write `value`. In a DECIMAL field, 10.5 is a way to write 10.50.
fn spells(text: &str, value: &Value, kind: Option<crate::value::FieldType>) -> bool {
    let decimal = |text: &str| rust_decimal::Decimal::from_str_exact(text).ok();
    match value {
        Value::Null => text.is_empty(),
        Value::String(own) if kind == Some(crate::value::FieldType::Decimal) => decimal(own) == decimal(text),
        Value::String(own) => own == text,
        Value::Number(own) if own.is_f64() => own.as_f64() == text.parse().ok(),
        other => other.to_string().eq_ignore_ascii_case(text),
    }
}

/// What a look of bounded cost has found.
pub struct Found<T> {
    pub rows: Vec<T>,
    /// The id at which it ended, if that was before it had found enough or seen all.
    pub cut_at: Option<i64>,
}

impl<T> From<Vec<T>> for Found<T> {
    fn from(rows: Vec<T>) -> Self {
        Self { rows, cut_at: None }
    }
}

/// The first `limit` ids past `after`, in one direction.
#[derive(Clone, Copy)]
struct Stretch {
    after: i64,
    falls: bool,
    limit: usize,
    /// The cohorts that hold them end past this id.
    edge: i64,
}

impl Stretch {
    /// How to compare with the edge, and how to sort.
    fn sql(&self) -> (&'static str, &'static str) {
        if self.falls { ("<", "DESC") } else { (">", "") }
    }

    /// The first cohort that is found may hold none of the ids.
    fn cohorts_needed(&self) -> usize {
        self.limit + 1
    }

    fn ids_in(&self, cohorts: Vec<Members>) -> Vec<i64> {
        let (cohorts, Self { after, limit, .. }) = (cohorts.into_iter(), *self);
        if self.falls {
            cohorts.flat_map(|own| (own.first()..=own.last.min(after.saturating_sub(1))).rev()).take(limit).collect()
        } else {
            cohorts.flat_map(|own| own.first().max(after.saturating_add(1))..=own.last).take(limit).collect()
        }
    }
}

impl Db<'_> {
    /// Up to `limit` matching items past the id `after`.
    pub fn items(&self, filter: &ItemFilter, after: Option<i64>, limit: usize) -> Result<Vec<Item>> {
        let (pool, rows) = self.matching_rows(filter, after, limit)?;
        self.items_of(&pool, rows)
    }

    /// The same, but quick even if few items match. Only a search in values goes on to the pool's end.
    pub fn glance_at_items(&self, filter: &ItemFilter, after: Option<i64>, limit: usize) -> Result<Found<Item>> {
        let (pool, state) = self.pool_named(&filter.pool)?;
        let budget = if filter.search.is_some() { usize::MAX } else { GLANCE };
        let Found { rows, cut_at } = self.scan_within(budget, &pool, state.counts, filter, after, limit)?;
        Ok(Found { rows: self.items_of(&pool, rows)?, cut_at })
    }

    pub(super) fn matching_rows(
        &self,
        filter: &ItemFilter,
        after: Option<i64>,
        limit: usize,
    ) -> Result<(Pool, Vec<ItemRow>)> {
        let (pool, state) = self.pool_named(&filter.pool)?;
        let rows = self.scan(&pool, state.counts, filter, after, limit)?;
        Ok((pool, rows))
    }

    /// `counts` tells which lanes are empty.
    pub(super) fn scan(
        &self,
        pool: &Pool,
        counts: Counts,
        filter: &ItemFilter,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<ItemRow>> {
        Ok(self.scan_within(usize::MAX, pool, counts, filter, after, limit)?.rows)
    }

    /// Looks at little more than `budget` rows.
    pub(super) fn scan_within(
        &self,
        mut budget: usize,
        pool: &Pool,
        counts: Counts,
        filter: &ItemFilter,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Found<ItemRow>> {
        let span = match filter.task {
            Some(task) => self.claimed_span(task)?,
            None => 1..=i64::MAX - 1,
        };
        let mut after = if filter.newest_first {
            after.unwrap_or(i64::MAX).min(span.end() + 1)
        } else {
            after.unwrap_or(0).max(span.start() - 1)
        };
        let load = self.load_to_walk(filter, counts)?;
        let (mut found, mut step) = (Vec::new(), limit.min(SCAN));
        while found.len() < limit {
            let stretch = self.stretch(after, filter.newest_first, step)?;
            let mut ids = match load {
                Some(load) => self.ids_of_load(pool, load, &stretch)?,
                None => self.ids_in_lanes(pool, counts, filter, &stretch)?,
            };
            ids.sort_unstable_by_key(|id| if filter.newest_first { -id } else { *id });
            ids.dedup();
            ids.truncate(step);
            ids.retain(|id| span.contains(id));
            let Some(last) = ids.last() else { break };
            if budget == 0 {
                return Ok(Found { rows: found, cut_at: Some(after) });
            }
            (after, step, budget) = (*last, SCAN, budget.saturating_sub(ids.len()));
            let mut rows = self.item_rows(&ids)?;
            rows.retain(|row| filter.admits(row));
            if !filter.equal.is_empty() {
                let context = self.context(&rows)?;
                rows.retain(|row| context.values(row).is_ok_and(|values| filter.admits_values(pool, &values)));
            }
            if filter.newest_first {
                rows.reverse();
            }
            found.append(&mut rows);
        }
        found.truncate(limit);
        Ok(found.into())
    }

    /// The filter's load, unless its states hold fewer items than that does.
    fn load_to_walk(&self, filter: &ItemFilter, counts: Counts) -> Result<Option<i64>> {
        let Some(load) = filter.load.filter(|_| !filter.states.is_empty()) else { return Ok(filter.load) };
        let ((first, last), in_states) = (self.item_span(load)?, filter.states.iter().map(|state| counts.of(*state)));
        Ok((last - first < in_states.sum()).then_some(load))
    }

    /// The ids between which the items lie that a task claimed.
    fn claimed_span(&self, task: i64) -> Result<RangeInclusive<i64>> {
        let sql = "SELECT first_item, last_item FROM tasks WHERE id = ?1 AND first_item IS NOT NULL";
        let (first, last) = self.one(sql, args![task])?.unwrap_or_default();
        Ok(first..=last)
    }

    fn stretch(&self, after: i64, falls: bool, limit: usize) -> Result<Stretch> {
        let sql = "SELECT last + 1 FROM cohorts WHERE last >= ?1 ORDER BY last LIMIT 1";
        let edge = if falls { self.number(sql, args![after])? } else { None };
        Ok(Stretch { after, falls, limit, edge: edge.unwrap_or(after) })
    }

    /// The next ids of each lane. Among them are the next of the whole pool.
    fn ids_in_lanes(
        &self,
        pool: &Pool,
        mut counts: Counts,
        filter: &ItemFilter,
        stretch: &Stretch,
    ) -> Result<Vec<i64>> {
        let ((past, order), edge, limit) = (stretch.sql(), stretch.edge, stretch.cohorts_needed());
        let mut ids = Vec::new();
        if counts.pending() > 0 && filter.has_state(super::lane::HELD) {
            let sql = format!(
                "SELECT last, size FROM cohorts WHERE pool = ?1 AND place < last AND last {past} ?2
                 ORDER BY last {order} LIMIT ?3"
            );
            ids = stretch.ids_in(self.all(&sql, args![pool.id, edge, limit])?);
        }
        let sql = format!(
            "SELECT last, size FROM cohorts WHERE pool = ?1 AND lane = ?2 AND place {past} ?3 AND place - last = 0
             ORDER BY place {order} LIMIT ?4"
        );
        for lane in Lane::all().filter(|lane| filter.has_state(*lane) && *lane.count_in(&mut counts) > 0) {
            ids.extend(stretch.ids_in(self.all(&sql, args![pool.id, lane, edge, limit])?));
        }
        Ok(ids)
    }

    fn ids_of_load(&self, pool: &Pool, load: i64, stretch: &Stretch) -> Result<Vec<i64>> {
        let ((past, order), edge, limit) = (stretch.sql(), stretch.edge, stretch.cohorts_needed());
        let (first, last) = self.item_span(load)?;
        let (first, last) = if stretch.falls {
            (first, last.min(edge.saturating_sub(1)))
        } else {
            (first.max(edge.saturating_add(1)), last)
        };
        // The `+ 0` keeps both databases off the pool's index.
        let own = format!(
            "SELECT last, size FROM cohorts WHERE last BETWEEN ?3 AND ?4 AND load = ?1 AND pool + 0 = ?2
             ORDER BY last {order} LIMIT ?5"
        );
        let derived = format!(
            "SELECT last, size FROM cohorts WHERE load = ?1 AND (to_parent IS NOT NULL OR to_origin IS NOT NULL)
             AND pool + 0 = ?2 AND last {past} ?3 ORDER BY last {order} LIMIT ?4"
        );
        Ok([
            stretch.ids_in(self.all(&own, args![load, pool.id, first, last, limit])?),
            stretch.ids_in(self.all(&derived, args![load, pool.id, edge, limit])?),
        ]
        .concat())
    }

    /// A pool's latest errors, up to `limit`, and the latest first.
    fn latest_errors(&self, pool: &Pool, limit: usize) -> Result<Vec<(i64, Arc<Fate>)>> {
        let condition = format!("pool = ?1 AND lane = {ERROR} ORDER BY place DESC LIMIT ?2");
        let cohorts = self.cohorts_where(&condition, args![pool.id, limit])?;
        let errors = cohorts.iter().flat_map(|cohort| cohort.members.ids().rev().map(|id| (id, cohort.fate.clone())));
        Ok(errors.take(limit).collect())
    }

    /// How many of a pool's latest errors ended at or after `since` and were not tried again, whether there can be no
    /// more than that, and the last of them.
    pub fn failures_since(&self, pool: &Pool, since: Millis) -> Result<Option<(i64, bool, Item)>> {
        let mut errors = self.latest_errors(pool, SCAN)?;
        let is_all = errors.get(SCAN - 1).is_none_or(|(_, fate)| fate.finished_at < Some(since));
        errors.retain(|(_, fate)| fate.to_child.is_none() && fate.finished_at >= Some(since));
        let last = errors.iter().max_by_key(|(id, fate)| (fate.finished_at, id));
        last.map(|(id, _)| Ok((errors.len() as i64, is_all, self.item(*id)?))).transpose()
    }

    /// The messages of a pool's latest errors that were not tried again, the most frequent first.
    pub fn error_messages(&self, pool: &Pool) -> Result<Vec<(String, i64)>> {
        let mut counts: HashMap<String, i64> = HashMap::new();
        for (_, fate) in self.latest_errors(pool, ERRORS_GROUPED)?.iter().filter(|(_, fate)| fate.to_child.is_none()) {
            *counts.entry(fate.message.clone().unwrap_or_default()).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        Ok(counts)
    }
}
