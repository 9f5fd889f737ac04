//! Records that DONE items have sent to folders. A row goes only once its file is there.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::sql::{args, record};
use super::{Db, Result, Runner, Tx};
use crate::format::FileHeader;

/// Rows that no other live runner than `?1` has.
const FREE: &str = "(runner IS NULL OR runner = ?1 OR runner NOT IN (SELECT id FROM runners))";

record! {
    /// One output of one automation, as a revision defines it.
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    pub struct Outbox {
        pub revision: i64,
        pub automation: String,
        pub output: i64,
    }
}

record! {
    /// A record on its way to a file.
    pub struct Letter {
        pub id: i64,
        pub item: i64,
        pub load: Option<i64>,
        pub header: Option<FileHeader> = "(SELECT header FROM loads WHERE loads.id = outbox.load)",
        pub eof: bool,
        /// The runner that had it before this claim.
        pub runner: Option<i64>,
        /// The runner whose hidden file is complete, and only has to be renamed.
        pub staged_by: Option<i64>,
        pub record: Map<String, Value>,
    }
}

impl Db<'_> {
    /// Those that hold something for this runner to write, if it has the labels.
    pub fn outboxes(&self, runner: &Runner) -> Result<Vec<Outbox>> {
        self.all(&format!("SELECT DISTINCT {} FROM outbox WHERE {FREE}", Outbox::COLUMNS), args![runner.id])
    }

    /// For each automation, how many of its records are not written yet, and why.
    pub(super) fn unwritten(&self) -> Result<HashMap<String, (i64, Option<String>)>> {
        Ok(self
            .all("SELECT automation, count(*), max(trouble) FROM outbox GROUP BY automation", &[])?
            .into_iter()
            .collect())
    }
}

impl Tx<'_> {
    pub fn claim_letters(&mut self, runner: &Runner, outbox: &Outbox, limit: usize) -> Result<Vec<Letter>> {
        self.fence(runner)?;
        let sql = format!(
            "SELECT {} FROM outbox WHERE revision = ?2 AND automation = ?3 AND output = ?4 AND {FREE} ORDER BY id LIMIT ?5",
            Letter::COLUMNS
        );
        let letters: Vec<Letter> =
            self.all(&sql, args![runner.id, outbox.revision, outbox.automation, outbox.output, limit])?;
        let ids: Vec<_> = letters.iter().map(|letter| letter.id).collect();
        self.execute("UPDATE outbox SET runner = ?2 WHERE id = ANY(?1)", args![ids, runner.id])?;
        Ok(letters)
    }

    /// Notes that this runner's hidden files are complete.
    pub fn stage_letters(&mut self, runner: &Runner, ids: &[i64]) -> Result<()> {
        self.fence(runner)?;
        self.execute("UPDATE outbox SET staged_by = coalesce(staged_by, ?2) WHERE id = ANY(?1)", args![ids, runner.id])
            .map(drop)
    }

    pub fn remove_letters(&mut self, ids: &[i64]) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE id = ANY(?1)", args![ids]).map(drop)
    }

    /// Notes why these could not be written, for `status`.
    pub fn hold_letters(&mut self, ids: &[i64], trouble: &str) -> Result<()> {
        self.execute("UPDATE outbox SET trouble = ?2 WHERE id = ANY(?1)", args![ids, trouble]).map(drop)
    }
}
