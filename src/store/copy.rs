//! Copies of a SQLite store: a backup file, or its move to PostgreSQL.

use std::path::Path;

use indexmap::IndexMap;

use super::new_file::NewFile;
use super::sql::{Access, Cell, Column, Connection, args};
use super::{Db, Error, Location, Result, Store, migrate, moved};

/// Rows are sent once they add up to this many bytes.
const SLICE_BYTES: usize = 2 << 20;

/// A cell that outlives its row.
enum Kept {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

impl Kept {
    /// Also gives its size.
    fn of(cell: Cell) -> (Self, usize) {
        match cell {
            Cell::Integer(number) => (Self::Integer(number), 0),
            Cell::Text(text) => (Self::Text(text.into()), text.len()),
            Cell::Bytes(bytes) => (Self::Bytes(bytes.into()), bytes.len()),
            Cell::Null | Cell::Integers(_) | Cell::Texts(_) => (Self::Null, 0),
        }
    }

    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(number) => Cell::Integer(*number),
            Self::Text(text) => Cell::Text(text),
            Self::Bytes(bytes) => Cell::Bytes(bytes),
        }
    }
}

impl Store {
    /// Writes the store as it is at one moment, while it goes on working. `file` appears whole or not at all.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        if self.uses_leases() {
            return Err(Error::Invalid("back up a PostgreSQL store with `pg_dump`".into()));
        }
        let unwritable = |error: std::io::Error| Error::Invalid(format!("cannot write `{}`: {error}", file.display()));
        if file.exists() {
            return Err(Error::Conflict(format!("`{}` exists; a backup overwrites nothing", file.display())));
        }
        let new = NewFile::begin(file).map_err(unwritable)?;
        self.location().connect()?.execute("VACUUM INTO ?1", args![*new.hidden.path().to_string_lossy()])?;
        new.finish().map_err(unwritable)
    }

    /// Copies everything to an unused store, in one transaction, and closes this one to changes. Returns the number of rows.
    pub fn move_to(&self, target: &Location) -> Result<usize> {
        let (Location::Folder(_), Location::Postgres(_)) = (self.location(), target) else {
            return Err(Error::Invalid(
                "`copy` goes from a SQLite store to a `postgres://` URL; see also `backup`".into(),
            ));
        };
        let _lock = self.lock_for_runner()?;
        let connection = target.connect()?;
        migrate::migrate(&*connection, target)?;
        // Holding this store's write lock keeps out a change that the copy would miss.
        let (source, time) = self.shared.begin(None, Access::Write)?;
        let db = Db::open(&*source, &self.shared, time)?;
        self.refuse_spooled_loads(&db)?;
        connection.begin(Access::Write)?;
        let others = Db::open(&*connection, &self.shared, time)?
            .number("SELECT count(*) FROM counters WHERE name <> 'version'", &[])?;
        if others > Some(0) {
            return Err(Error::Conflict(format!("`{target}` is in use already; copy to an empty database or schema")));
        }
        connection.execute("DELETE FROM counters", &[])?;
        let sql = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'";
        let mut tables: IndexMap<String, Vec<String>> = IndexMap::new();
        for (table, column) in db.all::<(String, String)>(sql, &[])? {
            tables.entry(table).or_default().push(format!("\"{column}\""));
        }
        let rows = tables
            .iter()
            .map(|(table, columns)| copy_table(&*source, &*connection, table, columns))
            .sum::<Result<_>>()?;
        // Closed first, so that a crash never leaves both stores open.
        moved::mark(&*source, target)?;
        source.commit()?;
        match connection.commit() {
            Ok(()) => Ok(rows),
            Err(Error::InDoubt(why)) => Err(Error::InDoubt(format!(
                "{why}; if `{target}` is empty, run `nightdesk copy --undo`, and copy again"
            ))),
            Err(error) => moved::unmark(&*source).and(Err(error)),
        }
    }

    /// A script's output lies beside the database, so a load that has to go on from it could not in the copy.
    fn refuse_spooled_loads(&self, db: &Db) -> Result<()> {
        let is_spooled = |id: i64| self.spool_folder().is_some_and(|folder| folder.join(id.to_string()).exists());
        let mut obstacles = Vec::new();
        for id in db.all("SELECT id FROM loads WHERE kind = 'DATASOURCE' AND state <> 'LOADED' ORDER BY id", &[])? {
            let load = db.load(id)?;
            if load.has_output() && is_spooled(id) {
                let retry =
                    if load.step.is_none() { format!("`nightdesk loads retry {id}` and ") } else { String::new() };
                obstacles
                    .push(format!("\n  {} is half loaded; finish it with {retry}`nightdesk run --once`", load.title()));
            }
        }
        if obstacles.is_empty() {
            Ok(())
        } else {
            Err(Error::Conflict(format!("nothing was copied:{}", obstacles.concat())))
        }
    }
}

fn copy_table(source: &dyn Connection, target: &dyn Connection, table: &str, names: &[String]) -> Result<usize> {
    let send = |rows: &[Vec<Kept>]| {
        let columns = names.iter().enumerate().map(|(at, name)| Column::each(name, rows, |row| row[at].cell()));
        target.insert(table, rows.len(), &columns.collect::<Vec<_>>())
    };
    let (mut rows, mut bytes, mut total) = (Vec::new(), 0, 0);
    source.query(&format!("SELECT {} FROM {table}", names.join(", ")), &[], &mut |row| {
        let mut cells = Vec::with_capacity(names.len());
        for _ in names {
            let (kept, size) = Kept::of(row.cell()?);
            bytes += size + size_of::<Kept>();
            cells.push(kept);
        }
        rows.push(cells);
        total += 1;
        if bytes >= SLICE_BYTES {
            bytes = 0;
            send(&std::mem::take(&mut rows))?;
        }
        Ok(())
    })?;
    send(&rows).map(|()| total)
}
