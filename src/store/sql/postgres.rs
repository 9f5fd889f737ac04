//! PostgreSQL, for several runners. An advisory lock makes write transactions take turns, as SQLite's do.
//!
//! The client blocks on a runtime of its own, so it is never used or dropped in async code.

use std::borrow::Cow;
use std::cell::{Cell as Flag, RefCell};
use std::collections::HashMap;
use std::error::Error as _;
use std::time::{Duration, Instant};

use postgres::binary_copy::BinaryCopyInWriter;
use postgres::error::{Severity, SqlState};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::private::BytesMut;
use postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, SimpleQueryMessage, SimpleQueryRow, Statement};

use super::postgres_doubt::{SERVER_RUN, was_committed};
use super::{Access, Cell, Column, Connection, Row, insert_statement, postgres_tls};
use crate::clock::Millis;
use crate::store::{Error, Result};

/// Commits are synced, and only `remote_apply` promises more than `on`.
///
/// Every statement has an index made for it. The planner is held to those, because a queue's statistics are always stale.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply';
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_sort = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET jit = off;
    SET max_parallel_workers_per_gather = 0;
    SET plan_cache_mode = force_generic_plan";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// The timeouts keep a frozen or cut-off client from holding the lock for long.
const BEGIN_WRITE: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '3s';
    SET LOCAL lock_timeout = '2s';
    SELECT pg_advisory_xact_lock(hashtext('nightdesk'), hashtext(current_schema()))";
/// No timeout reaches a client that froze in the middle of a message, so whoever waits behind it ends its session.
const END_FROZEN_WRITER: &str = "
    ROLLBACK;
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database() AND usename = current_user
      AND (classid, objid) = (hashtext('nightdesk')::oid, hashtext(current_schema())::oid)
      AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '3s'";
/// A plan that was made for an empty table must not outlive the load that fills it.
const PLAN_LIFE: Duration = Duration::from_secs(2);
const LOCK_ATTEMPTS: usize = 5;
const FEW_ROWS: usize = 8;
const NOW: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

pub struct Postgres {
    client: RefCell<Client>,
    statements: RefCell<HashMap<String, Statement>>,
    listening: Flag<bool>,
    planned: Flag<Instant>,
    url: url::Url,
    server_run: String,
    /// The id of the write transaction that was begun last.
    transaction: Flag<Option<String>>,
}

impl Postgres {
    pub fn open(url: &url::Url) -> Result<Self> {
        let mut client = postgres_tls::connect(url)?;
        let facts = client.simple_query(&format!("{SETTINGS}; SELECT {SERVER_RUN}, getdatabaseencoding()"))?;
        let facts = last_row(&facts)?;
        if let Some(encoding) = facts.get(1).filter(|encoding| *encoding != "UTF8") {
            return Err(Error::Invalid(format!(
                "the database's encoding is {encoding}, and nightdesk needs UTF8; make one with \
                 `createdb --encoding UTF8 --template template0`"
            )));
        }
        Ok(Self {
            client: client.into(),
            statements: RefCell::default(),
            listening: Flag::new(false),
            planned: Flag::new(Instant::now()),
            url: url.clone(),
            server_run: facts.get(0).unwrap_or_default().into(),
            transaction: Flag::new(None),
        })
    }

    fn prepare(&self, sql: &str, args: &[Cell]) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        // Left to itself, PostgreSQL takes a number beside a literal for 32 bits.
        let types: Vec<_> =
            args.iter().map(|cell| if matches!(cell, Cell::Integer(_)) { Type::INT8 } else { Type::UNKNOWN }).collect();
        let statement = self.client.borrow_mut().prepare_typed(&sql.replace('?', "$"), &types)?;
        self.statements.borrow_mut().insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.client.borrow_mut().batch_execute(sql)?)
    }
}

fn last_row(messages: &[SimpleQueryMessage]) -> Result<&SimpleQueryRow> {
    let row = messages.iter().rev().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    });
    row.ok_or_else(|| Error::Broken("PostgreSQL gave no row".into()))
}

fn as_params<'a>(args: &'a [Cell]) -> Vec<&'a (dyn ToSql + Sync)> {
    args.iter().map(|cell| cell as _).collect()
}

impl Connection for Postgres {
    fn begin(&self, access: Access) -> Result<Millis> {
        if self.planned.get().elapsed() > PLAN_LIFE {
            self.script("DISCARD PLANS")?;
            self.planned.set(Instant::now());
        }
        let (begin, id) =
            if access == Access::Write { (BEGIN_WRITE, "pg_current_xact_id()") } else { (BEGIN_READ, "NULL") };
        let mut attempts = 1..LOCK_ATTEMPTS;
        let messages = loop {
            let answer = self.client.borrow_mut().simple_query(&format!("{begin}; {NOW}, {id}"));
            match answer {
                Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) && attempts.next().is_some() => {
                    self.script(END_FROZEN_WRITER)?;
                }
                answer => break answer?,
            }
        };
        let row = last_row(&messages)?;
        self.transaction.set(row.get(1).map(Into::into));
        let now = row.get(0).and_then(|now| now.parse().ok());
        now.ok_or_else(|| Error::Broken("PostgreSQL did not tell the time".into()))
    }

    fn commit(&self) -> Result<()> {
        let Err(error) = self.client.borrow_mut().batch_execute("COMMIT") else { return Ok(()) };
        // Any other failure has ended the session, before or after the commit.
        let is_refusal = error.as_db_error().is_some_and(|db| db.parsed_severity() == Some(Severity::Error));
        let Some(id) = self.transaction.take().filter(|_| !is_refusal) else { return Err(error.into()) };
        match was_committed(&self.url, &self.server_run, &id) {
            Some(true) => Ok(()),
            Some(false) => Err(Error::Unavailable(reason(&error))),
            None => Err(Error::InDoubt(reason(&error))),
        }
    }

    fn rollback(&self) -> Result<()> {
        self.script("ROLLBACK")
    }

    fn execute(&self, sql: &str, args: &[Cell]) -> Result<u64> {
        let statement = self.prepare(sql, args)?;
        Ok(self.client.borrow_mut().execute(&statement, &as_params(args))?)
    }

    fn query(&self, sql: &str, args: &[Cell], each: &mut dyn FnMut(&mut Row) -> Result<()>) -> Result<()> {
        let statement = self.prepare(sql, args)?;
        let rows = self.client.borrow_mut().query(&statement, &as_params(args))?;
        rows.iter().try_for_each(|row| each(&mut Row::new(&|index| Ok(row.try_get(index)?))))
    }

    fn insert(&self, table: &str, rows: usize, columns: &[Column]) -> Result<()> {
        let columns: Vec<_> = columns.iter().filter(|column| !column.is_null()).collect();
        let cells_of = |row| columns.iter().map(move |column| column.cell(row));
        match rows {
            0 => {}
            // One round trip, where COPY takes two.
            1..=FEW_ROWS => {
                let cells: Vec<_> = (0..rows).flat_map(cells_of).collect();
                self.execute(&insert_statement(table, &[], &columns, rows), &cells)?;
            }
            _ => {
                let names = columns.iter().map(|column| column.name).collect::<Vec<_>>().join(",");
                let layout = self.prepare(&format!("SELECT {names} FROM {table}"), &[])?;
                let types: Vec<_> = layout.columns().iter().map(|column| column.type_().clone()).collect();
                let copy = self.prepare(&format!("COPY {table} ({names}) FROM STDIN BINARY"), &[])?;
                let mut client = self.client.borrow_mut();
                let mut writer = BinaryCopyInWriter::new(client.copy_in(&copy)?, &types);
                for row in 0..rows {
                    writer.write_raw(cells_of(row))?;
                }
                writer.finish()?;
            }
        }
        Ok(())
    }

    fn define(&self, script: &str) -> Result<()> {
        self.script(script)
    }

    fn is_broken(&self) -> bool {
        self.script("").is_err()
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1";
        Ok(self.client.borrow_mut().query_opt(sql, &[&name])?.is_some())
    }

    fn announce(&self) -> Result<()> {
        self.script("NOTIFY nightdesk")
    }

    fn await_announcement(&self, limit: Duration) -> Result<()> {
        if !self.listening.replace(true) {
            return self.script("LISTEN nightdesk");
        }
        let mut client = self.client.borrow_mut();
        let mut notifications = client.notifications();
        notifications.timeout_iter(limit).next()?;
        notifications.iter().count()?;
        Ok(())
    }
}

type Converted<T> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

impl ToSql for Cell<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match *self {
            Cell::Null => Ok(IsNull::Yes),
            Cell::Integer(number) => number.to_sql_checked(kind, out),
            Cell::Text(text) => without_nul(text).to_sql_checked(kind, out),
            Cell::Bytes(bytes) => bytes.to_sql_checked(kind, out),
            Cell::Integers(set) => set.to_sql_checked(kind, out),
            Cell::Texts(set) => set.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// PostgreSQL's text cannot hold NUL. Values and keys never do; a log line or a message may.
fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Converted<Self> {
        match *kind {
            Type::INT8 => i64::from_sql(kind, raw).map(Cell::Integer),
            Type::INT4 => i32::from_sql(kind, raw).map(|number| Cell::Integer(number.into())),
            Type::BOOL => bool::from_sql(kind, raw).map(|flag| Cell::Integer(flag.into())),
            Type::TEXT => <&str>::from_sql(kind, raw).map(Cell::Text),
            Type::BYTEA => Ok(Cell::Bytes(raw)),
            _ => Err(format!("a column of type {kind} needs a cast").into()),
        }
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Cell::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        /// Lost connections, ended sessions, lack of resources, lock timeouts, shutdowns and I/O errors.
        const PASSING_CLASSES: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58"];
        let is_passing = match (error.as_db_error(), error.source()) {
            (Some(db), _) => PASSING_CLASSES.contains(&&db.code().code()[..2]),
            (None, cause) => cause.is_none_or(|cause| cause.is::<std::io::Error>()),
        };
        if is_passing { Self::Unavailable(reason(&error)) } else { Self::Broken(reason(&error)) }
    }
}

fn reason(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(db), _) => db.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
