//! A view of the store inside one transaction, with the time and the revision that hold for all of it.

use std::sync::Arc;

use super::sql::{Cell, Connection, FromRow, args};
use super::{Error, Result, Shared};
use crate::clock::Millis;
use crate::manifest::time_from;
use crate::workflow::Workflow;

pub struct Db<'a> {
    pub(super) connection: &'a dyn Connection,
    pub(super) shared: &'a Shared,
    pub now: Millis,
    /// The database's own time, which leases go by even when a test has moved the clock.
    pub(super) real_now: Millis,
    /// 0 until the first `apply`.
    pub revision: i64,
    /// No timeout, retry or delay falls due before this.
    pub next_due: Millis,
    pub(super) is_moved: bool,
}

impl<'a> Db<'a> {
    pub(super) fn open(connection: &'a dyn Connection, shared: &'a Shared, real_now: Millis) -> Result<Self> {
        let now = shared.clock.reading_at(real_now);
        let db = Self { connection, shared, now, real_now, revision: 0, next_due: 0, is_moved: false };
        let sql = "SELECT (SELECT value FROM counters WHERE name = 'revision'),
                          (SELECT value FROM counters WHERE name = 'due'),
                          (SELECT value FROM counters WHERE name = 'moved')";
        let (revision, due, moved): (Option<i64>, Option<Millis>, Option<i64>) = db.one(sql, &[])?.unwrap_or_default();
        Ok(Self {
            revision: revision.unwrap_or(0),
            next_due: due.unwrap_or(Millis::MAX),
            is_moved: moved.is_some(),
            ..db
        })
    }

    /// The applied revision.
    pub fn workflow(&self) -> Result<Arc<Workflow>> {
        self.workflow_at(self.revision)
    }

    /// Reads a time as users write it: a duration from now, or a date or a time, in the settings' zone unless it has an offset.
    pub fn time_from(&self, text: &str) -> Result<Millis> {
        time_from(text, self.now, self.workflow()?.time_zone()).map_err(Error::Invalid)
    }

    pub(super) fn all<T: FromRow>(&self, sql: &str, args: &[Cell]) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.connection.query(sql, args, &mut |row| T::from_row(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    pub(super) fn one<T: FromRow>(&self, sql: &str, args: &[Cell]) -> Result<Option<T>> {
        Ok(self.all(sql, args)?.into_iter().next())
    }

    /// The one number that an aggregate gives, if it is not null.
    pub(super) fn number(&self, sql: &str, args: &[Cell]) -> Result<Option<i64>> {
        Ok(self.one::<Option<i64>>(sql, args)?.flatten())
    }

    pub(super) fn counter(&self, name: &str) -> Result<i64> {
        Ok(self.number("SELECT value FROM counters WHERE name = ?1", args![name])?.unwrap_or(0))
    }
}
