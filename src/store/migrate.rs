//! Creates the store, or brings it up to this version. A released migration is never edited.

use super::sql::{Access, Connection, args};
use super::{Error, Location, Result};

const MIGRATIONS: &[&str] = &[include_str!("migrations/0001.sql")];

pub(super) fn migrate(connection: &dyn Connection, location: &Location) -> Result<()> {
    if version(connection, location)? == MIGRATIONS.len() {
        return Ok(());
    }
    connection.begin(Access::Write)?;
    // Another process may have migrated while this one waited for the lock.
    for script in &MIGRATIONS[version(connection, location)?..] {
        connection.define(script)?;
    }
    connection.execute(super::tx::SET_COUNTER, args!["version", MIGRATIONS.len()])?;
    connection.commit()
}

fn version(connection: &dyn Connection, location: &Location) -> Result<usize> {
    let mut version = 0;
    if connection.has_table("counters")? {
        connection.query("SELECT value FROM counters WHERE name = 'version'", &[], &mut |row| {
            version = row.take::<i64>()? as usize;
            Ok(())
        })?;
    }
    if version > MIGRATIONS.len() {
        return Err(Error::Conflict(format!(
            "the store `{location}` was written by a newer nightdesk (format {version}; this one reads up to {}); \
             upgrade nightdesk",
            MIGRATIONS.len()
        )));
    }
    Ok(version)
}
