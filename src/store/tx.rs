//! A write transaction. It is the only one, so what it has read stays true until it commits.
//!
//! It begins by settling whatever has fallen due. It ends by drawing the consequences of all its changes: events,
//! triggers and counts are committed together with their causes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use super::pools::OpenPool;
use super::sql::{Cell, Column, args};
use super::{Db, Error, Event, Result};

pub(super) const SET_COUNTER: &str =
    "INSERT INTO counters (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";

pub struct Tx<'a> {
    pub(super) db: Db<'a>,
    /// The pools that it has touched, by id. Their rows are written once, at the end.
    pub(super) pools: BTreeMap<i64, OpenPool>,
    /// Automations whose NO_TASK_ACTIVE pools must be decided again.
    pub(super) undecided: BTreeSet<String>,
    /// By how much each load's count of unfinished items has changed.
    pub(super) open_items: BTreeMap<i64, i64>,
    pub(super) events: Vec<Event>,
    wakes: bool,
}

impl<'a> Deref for Tx<'a> {
    type Target = Db<'a>;

    fn deref(&self) -> &Db<'a> {
        &self.db
    }
}

impl<'a> Tx<'a> {
    pub(super) fn open(db: Db<'a>) -> Result<Self> {
        db.refuse_if_moved()?;
        let mut tx = Self {
            db,
            pools: BTreeMap::new(),
            undecided: BTreeSet::new(),
            open_items: BTreeMap::new(),
            events: Vec::new(),
            wakes: false,
        };
        tx.sweep()?;
        Ok(tx)
    }

    /// Writes what is outstanding. Returns whether anyone who waits for work should look again.
    pub(super) fn conclude(mut self) -> Result<bool> {
        self.count_open_items()?;
        self.deliver_events()?;
        self.decide_triggers()?;
        self.save_pools()?;
        if self.wakes {
            self.next_id("changes")?;
            self.connection.announce()?;
        }
        Ok(self.wakes)
    }

    /// Has runners and waiting consumers look again after the commit.
    pub fn wake(&mut self) {
        self.wakes = true;
    }

    pub(super) fn execute(&self, sql: &str, args: &[Cell]) -> Result<u64> {
        self.connection.execute(sql, args)
    }

    pub(super) fn insert(&self, table: &str, rows: usize, columns: &[Column]) -> Result<()> {
        self.connection.insert(table, rows, columns)
    }

    pub(super) fn set_counter(&self, name: &str, value: i64) -> Result<()> {
        self.execute(SET_COUNTER, args![name, value]).map(drop)
    }

    pub(super) fn next_id(&self, table: &str) -> Result<i64> {
        self.reserve_ids(table, 1)
    }

    /// The first of `count` new ids in a row.
    pub(super) fn reserve_ids(&self, table: &str, count: usize) -> Result<i64> {
        let sql = "INSERT INTO counters (name, value) VALUES (?1, ?2)
                   ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value RETURNING value";
        let last = self.number(sql, args![table, count])?;
        Ok(last.ok_or_else(|| Error::Broken(format!("no id was given for {table}")))? - count as i64 + 1)
    }

    pub(super) fn next_ids(&self, table: &str, count: usize) -> Result<Vec<i64>> {
        Ok((self.reserve_ids(table, count)?..).take(count).collect())
    }
}
