//! The seam between the store and its two databases.
//!
//! Statements are written once, in SQL that both accept, with `?1` for a parameter and `= ANY(?1)` for a set.
//! Columns are 64-bit integers, text or bytes. Write transactions run one at a time, on both.

mod cell;
mod id_set;
mod postgres;
mod postgres_doubt;
mod postgres_tls;
mod sqlite;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

pub use cell::{Cell, Column, FromCell, FromRow, Row, ToCell};
pub(crate) use cell::{args, record, stored_as_json, stored_as_text};
pub use id_set::IdSet;

use super::{Error, Result};
use crate::clock::Millis;

/// Where a store lives: a folder for SQLite, or a PostgreSQL URL.
#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Postgres(url::Url),
}

impl Location {
    /// Whether there may be a store there already.
    pub fn exists(&self) -> Result<bool> {
        match self {
            Self::Folder(folder) => folder
                .join(sqlite::FILE)
                .try_exists()
                .map_err(|error| Error::Unavailable(format!("cannot look into `{}`: {error}", folder.display()))),
            Self::Postgres(_) => Ok(true),
        }
    }

    pub(super) fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Folder(folder) => Box::new(sqlite::Sqlite::open(folder)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::open(url)?),
        })
    }
}

impl FromStr for Location {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://") {
            None => Ok(Self::Folder(text.into())),
            Some(("postgres" | "postgresql", _)) => {
                text.parse().map(Self::Postgres).map_err(|error| format!("the store's URL cannot be read: {error}"))
            }
            Some((scheme, _)) => Err(format!("a store is a folder or a `postgres://` URL, not `{scheme}://`")),
        }
    }
}

/// Never shows a password, which a URL may hold before its host or among its parameters.
impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(out),
            Self::Postgres(url) => {
                let mut shown = url.clone();
                let _ = shown.set_password(None);
                shown.set_query(None);
                shown.fmt(out)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// One consistent view, which blocks nobody.
    Read,
    /// The only write transaction of the whole store.
    Write,
}

pub trait Connection: Send {
    /// Starts a transaction and gives the database's time.
    fn begin(&self, access: Access) -> Result<Millis>;
    /// Starts a write transaction, unless that would mean waiting. A database across a network always would.
    fn begin_at_once(&mut self) -> Option<Millis> {
        None
    }
    /// Returns once the transaction is on disk.
    fn commit(&self) -> Result<()>;
    fn rollback(&self) -> Result<()>;
    fn execute(&self, sql: &str, args: &[Cell]) -> Result<u64>;
    fn query(&self, sql: &str, args: &[Cell], each: &mut dyn FnMut(&mut Row) -> Result<()>) -> Result<()>;
    /// Inserts `rows` rows, given column by column.
    fn insert(&self, table: &str, rows: usize, columns: &[Column]) -> Result<()>;
    /// Runs the statements of a migration.
    fn define(&self, script: &str) -> Result<()>;
    /// Whether the connection has been lost, so that only a new one can help.
    fn is_broken(&self) -> bool;
    fn has_table(&self, name: &str) -> Result<bool>;
    /// Makes other processes return from `await_announcement` when this transaction commits.
    fn announce(&self) -> Result<()>;
    /// Returns when another process may have announced a change, and at the latest after `limit`.
    fn await_announcement(&self, limit: Duration) -> Result<()>;
}

/// An insert of `rows` rows. The first parameters are the `fixed` cells, which all rows share.
fn insert_statement(table: &str, fixed: &[&Column], varying: &[&Column], rows: usize) -> String {
    let names: Vec<_> = fixed.iter().chain(varying).map(|column| column.name).collect();
    let mut sql = ["INSERT INTO ", table, " (", &names.join(","), ") VALUES "].concat();
    for row in 0..rows {
        let own = (1..=varying.len()).map(|column| fixed.len() + row * varying.len() + column);
        for (position, number) in (1..=fixed.len()).chain(own).enumerate() {
            sql.extend([if position == 0 { "(?" } else { ",?" }, itoa::Buffer::new().format(number)]);
        }
        sql.push_str(if row + 1 < rows { ")," } else { ")" });
    }
    sql
}
