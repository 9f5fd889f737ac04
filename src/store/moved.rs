//! A store that was copied to another takes no change, because the same items must not be worked off in both.
//!
//! The mark is the counter `moved`, which every transaction reads. A second counter has the successor in its name.

use super::sql::{Access, Connection, args};
use super::tx::SET_COUNTER;
use super::{Db, Error, Location, Result, Store};

const MOVED_TO: &str = "moved to ";

pub(super) fn mark(connection: &dyn Connection, successor: &Location) -> Result<()> {
    let names = ["moved".to_owned(), format!("{MOVED_TO}{successor}")];
    names.iter().try_for_each(|name| connection.execute(SET_COUNTER, args![name, 1_i64]).map(drop))
}

/// In a transaction of its own. Says whether there was a mark.
pub(super) fn unmark(connection: &dyn Connection) -> Result<bool> {
    connection.begin(Access::Write)?;
    let marks = connection.execute("DELETE FROM counters WHERE name LIKE 'moved%'", &[])?;
    connection.commit().map(|()| marks > 0)
}

impl Db<'_> {
    pub(super) fn refuse_if_moved(&self) -> Result<()> {
        if !self.is_moved {
            return Ok(());
        }
        let name: Option<String> = self.one("SELECT name FROM counters WHERE name LIKE ?1 || '%'", args![MOVED_TO])?;
        Err(Error::Conflict(format!(
            "this store was copied to `{}`, and takes no change, since its items could be worked off twice; use that \
             store or, if the copy failed or you have given it up, run `nightdesk copy --undo`",
            name.unwrap_or_default().trim_start_matches(MOVED_TO)
        )))
    }
}

impl Store {
    /// Lets a store that was copied take changes again. Says whether it had been copied.
    pub fn undo_move(&self) -> Result<bool> {
        // A copy that is under way holds this lock.
        let _lock = self.lock()?;
        unmark(&*self.location().connect()?)
    }
}
