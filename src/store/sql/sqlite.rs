//! The embedded database: one file in write-ahead mode, synced at every commit.

use std::borrow::Cow;
use std::cell::Cell as Slot;
use std::fs::{DirBuilder, File};
use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::rc::Rc;
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};

use super::{Access, Cell, Column, Connection, Row, insert_statement};
use crate::clock::{Millis, real_time};
use crate::store::{Error, Result};

pub const FILE: &str = "nightdesk.db";
const SYNCED: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;";
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA cache_size = -16000;
    PRAGMA journal_size_limit = 67108864;";
const LOCK_POLL: Duration = Duration::from_micros(500);
const LOCK_POLLS: i32 = 20_000;
const CHANGE_POLL: Duration = Duration::from_millis(40);
const ROWS_PER_INSERT: usize = 100;
/// A commit that inserts this many rows is likely to be followed by more of its kind.
const BULK: usize = 5000;

pub struct Sqlite {
    connection: rusqlite::Connection,
    /// Held while waiting for the write lock. SQLite keeps no queue, so a long load would starve other processes.
    turnstile: File,
    /// Rows, since the transaction began.
    inserted: Slot<usize>,
    checkpoint: Slot<Option<JoinHandle<rusqlite::Result<()>>>>,
}

impl Sqlite {
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable = |error| Error::Unavailable(format!("cannot use the folder `{}`: {error}", folder.display()));
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
        let turnstile = File::open(folder).map_err(unusable)?;
        let mut connection = rusqlite::Connection::open(folder.join(FILE))?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(256);
        // Without this, a statement is compiled again whenever a value that its plan looked at, such as a limit, is bound.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        rusqlite::vtab::array::load_module(&connection)?;
        let sqlite = Self { connection, turnstile, inserted: Slot::new(0), checkpoint: Slot::new(None) };
        // Two processes that turn a new file to write-ahead mode at once would not wait for each other.
        sqlite.in_turn(|| Ok(sqlite.connection.execute_batch(&[SETTINGS, SYNCED].concat())?))?;
        Ok(sqlite)
    }

    fn in_turn<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let since = Instant::now();
        // The turnstile is only a courtesy, so a process that froze in it holds nobody up for long.
        while self.turnstile.try_lock().is_err() && since.elapsed() < Duration::from_secs(1) {
            sleep(LOCK_POLL);
        }
        let outcome = step();
        let _ = self.turnstile.unlock();
        outcome
    }

    /// Copies the log into the database while the next slice is inserted, which leaves little for the checkpoint that
    /// SQLite makes inside a commit. That one also makes up for any failure here.
    fn checkpoint_aside(&self) -> Option<JoinHandle<rusqlite::Result<()>>> {
        let path = self.connection.path()?.to_owned();
        let checkpoint = move || {
            let connection = rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.execute_batch(SYNCED)?;
            connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
        };
        std::thread::Builder::new().spawn(checkpoint).ok()
    }

    /// Whether the column holds ids in a row, above all that the table has.
    fn are_next_ids(&self, table: &str, column: &Column) -> Result<bool> {
        let Some(first) = column.counts_from().filter(|_| column.name == "id") else { return Ok(false) };
        Ok(!self.connection.prepare_cached(&format!("SELECT 1 FROM {table} WHERE id > ?1"))?.exists([first])?)
    }

    fn insert_rows(&self, table: &str, rows: Range<usize>, columns: &[Column], at_once: usize) -> Result<()> {
        let (varying, fixed): (Vec<_>, Vec<_>) =
            columns.iter().filter(|column| !column.is_null()).partition(|column| column.varies());
        let fixed_cells: Vec<_> = fixed.iter().map(|column| column.cell(0)).collect();
        let mut statement = self.prepare(&insert_statement(table, &fixed, &varying, at_once), &fixed_cells)?;
        for first in rows.step_by(at_once) {
            let mut index = fixed.len();
            for row in first..first + at_once {
                for column in &varying {
                    index += 1;
                    bind(&mut statement, index, column.cell(row))?;
                }
            }
            statement.raw_execute()?;
        }
        Ok(())
    }

    fn prepare(&self, sql: &str, args: &[Cell]) -> Result<CachedStatement<'_>> {
        let has_set = args.iter().any(|cell| matches!(cell, Cell::Integers(_) | Cell::Texts(_)));
        let sql = if has_set { Cow::Owned(sql.replace("= ANY(", "IN rarray(")) } else { Cow::Borrowed(sql) };
        // OR FAIL spares the statement journal; a failure undoes the whole transaction anyway.
        let sql = match sql.split_at_checked("UPDATE".len()) {
            Some((verb @ ("UPDATE" | "INSERT"), rest)) => Cow::Owned([verb, " OR FAIL", rest].concat()),
            _ => sql,
        };
        let mut statement = self.connection.prepare_cached(&sql)?;
        for (index, cell) in args.iter().enumerate() {
            bind(&mut statement, index + 1, *cell)?;
        }
        Ok(statement)
    }
}

fn wait_for_lock(polls: i32) -> bool {
    sleep(LOCK_POLL);
    polls < LOCK_POLLS
}

fn bind(statement: &mut CachedStatement, index: usize, cell: Cell) -> rusqlite::Result<()> {
    match cell {
        Cell::Null => statement.raw_bind_parameter(index, rusqlite::types::Null),
        Cell::Integer(number) => statement.raw_bind_parameter(index, number),
        Cell::Text(text) => statement.raw_bind_parameter(index, text),
        Cell::Bytes(bytes) => statement.raw_bind_parameter(index, bytes),
        Cell::Integers(set) => {
            statement.raw_bind_parameter(index, Rc::new(set.iter().copied().map(Value::Integer).collect::<Vec<_>>()))
        }
        Cell::Texts(set) => statement
            .raw_bind_parameter(index, Rc::new(set.iter().map(|&text| Value::Text(text.into())).collect::<Vec<_>>())),
    }
}

impl Connection for Sqlite {
    fn begin(&self, access: Access) -> Result<Millis> {
        self.inserted.set(0);
        match access {
            Access::Read => self.execute("BEGIN", &[])?,
            Access::Write => self.in_turn(|| self.execute("BEGIN IMMEDIATE", &[]))?,
        };
        Ok(real_time())
    }

    fn begin_at_once(&mut self) -> Option<Millis> {
        self.inserted.set(0);
        self.turnstile.try_lock().ok()?;
        let _ = self.connection.busy_handler(Some(|_| false));
        let begun = self.execute("BEGIN IMMEDIATE", &[]);
        let _ = (self.turnstile.unlock(), self.connection.busy_handler(Some(wait_for_lock)));
        begun.ok().map(|_| real_time())
    }

    fn commit(&self) -> Result<()> {
        if self.inserted.get() < BULK {
            return self.execute("COMMIT", &[]).map(drop);
        }
        // Checkpoints that always overlapped a commit would never let the log start over.
        drop(self.checkpoint.take().map(JoinHandle::join));
        self.execute("COMMIT", &[])?;
        self.checkpoint.set(self.checkpoint_aside());
        Ok(())
    }

    fn rollback(&self) -> Result<()> {
        // A full disk rolls back by itself.
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK", &[])?;
        }
        Ok(())
    }

    fn execute(&self, sql: &str, args: &[Cell]) -> Result<u64> {
        Ok(self.prepare(sql, args)?.raw_execute()? as u64)
    }

    fn query(&self, sql: &str, args: &[Cell], each: &mut dyn FnMut(&mut Row) -> Result<()>) -> Result<()> {
        let mut statement = self.prepare(sql, args)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            each(&mut Row::new(&|index| match row.get_ref(index)? {
                ValueRef::Null => Ok(Cell::Null),
                ValueRef::Integer(number) => Ok(Cell::Integer(number)),
                ValueRef::Blob(bytes) => Ok(Cell::Bytes(bytes)),
                other => other.as_str().map(Cell::Text).map_err(|error| Error::Broken(error.to_string())),
            }))?;
        }
        Ok(())
    }

    fn insert(&self, table: &str, rows: usize, columns: &[Column]) -> Result<()> {
        self.inserted.set(self.inserted.get() + rows);
        match columns {
            _ if rows == 0 => Ok(()),
            // A row without an id gets the next one, and is appended without a search for its place.
            [ids, others @ ..] if rows > ROWS_PER_INSERT && self.are_next_ids(table, ids)? => {
                let odd = (rows - 1) % ROWS_PER_INSERT + 1;
                self.insert_rows(table, 0..odd, columns, 1)?;
                self.insert_rows(table, odd..rows, others, ROWS_PER_INSERT)
            }
            // Several rows with their own ids would have each page that they change copied to a statement journal.
            _ => self.insert_rows(table, 0..rows, columns, 1),
        }
    }

    fn define(&self, script: &str) -> Result<()> {
        let script = script
            .replace("BIGINT", "INTEGER")
            .replace("BYTEA", "BLOB")
            .replace(r#" COLLATE "C""#, "")
            .replace("/* clustered */", "WITHOUT ROWID");
        Ok(self.connection.execute_batch(&script)?)
    }

    fn is_broken(&self) -> bool {
        false
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        // Asked by a query, since the connection's own copy of the schema may be older than another process's change.
        Ok(self.connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?1")?.exists([name])?)
    }

    fn announce(&self) -> Result<()> {
        Ok(())
    }

    fn await_announcement(&self, limit: Duration) -> Result<()> {
        sleep(limit.min(CHANGE_POLL));
        Ok(())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        // What could not be synced is in the log all the same, and may be found there after a crash.
        if error.sqlite_error().is_some_and(|error| error.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_FSYNC) {
            return Self::InDoubt(error.to_string());
        }
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Unavailable("its disk is full; free some space".into()),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Self::Unavailable("another process keeps it locked".into())
            }
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
                Self::Unavailable(format!("{error}; check its folder's permissions and free space"))
            }
            _ => Self::Broken(error.to_string()),
        }
    }
}
