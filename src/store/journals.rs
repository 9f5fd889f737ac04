//! The logs that bots keep for themselves: tables with a label, whose rows are posts.
//!
//! A log is created by its first entry, and gains a column for each key that it lacks, so that no value is lost.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::sql::{args, record, stored_as_json};
use super::{Actor, Db, Error, NewPost, Post, PostKind, Result, Tx};
use crate::clock::{Millis, Timestamp};
use crate::value::excerpt;

const MOST_COLUMNS: usize = 1000;
const LONGEST_LABEL: usize = 255;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JournalColumn {
    /// The key of its values in an entry.
    pub label: String,
    /// Its heading.
    pub name: String,
    pub width: i64,
}

impl JournalColumn {
    pub fn plain(label: &str) -> Self {
        Self { label: label.into(), name: label.into(), width: 100 }
    }
}

stored_as_json!(Vec<JournalColumn>);

record! {
    pub struct Journal {
        pub label: String,
        pub columns: Vec<JournalColumn>,
        pub created_at: Timestamp,
    }
}

impl Db<'_> {
    pub fn journals(&self) -> Result<Vec<Journal>> {
        self.all(&format!("SELECT {} FROM journals ORDER BY label", Journal::COLUMNS), &[])
    }

    pub fn journal(&self, label: &str) -> Result<Journal> {
        self.find_journal(label)?
            .ok_or_else(|| Error::NotFound(format!("there is no log `{}`; its first entry creates it", excerpt(label))))
    }

    fn find_journal(&self, label: &str) -> Result<Option<Journal>> {
        self.one(&format!("SELECT {} FROM journals WHERE label = ?1", Journal::COLUMNS), args![label])
    }

    /// Up to `limit` entries that were written at or after `since`, past the id `after`.
    pub fn journal_entries(&self, label: &str, since: Millis, after: i64, limit: usize) -> Result<Vec<Post>> {
        let sql = format!(
            "SELECT {} FROM posts WHERE kind = 'LOG' AND message = ?1 AND id > ?2 AND at >= ?3 ORDER BY id LIMIT ?4",
            Post::COLUMNS
        );
        self.all(&sql, args![label, after, since, limit])
    }
}

impl Tx<'_> {
    /// Creates the log, or lays these columns over those that it has.
    pub fn define_journal(&mut self, label: &str, columns: &[JournalColumn]) -> Result<Journal> {
        if label.is_empty() || label.len() > LONGEST_LABEL {
            return Err(Error::Invalid(format!("a log's label is 1 to {LONGEST_LABEL} bytes long")));
        }
        let known = self.find_journal(label)?.map(|journal| journal.columns).unwrap_or_default();
        let merged: IndexMap<_, _> = known.iter().chain(columns).map(|column| (&column.label, column)).collect();
        if merged.len() > MOST_COLUMNS {
            return Err(Error::Invalid(format!(
                "the log `{label}` would have more than {MOST_COLUMNS} columns; each key of an entry makes one"
            )));
        }
        self.execute(
            "INSERT INTO journals (label, columns, created_at) VALUES (?1, ?2, ?3)
             ON CONFLICT (label) DO UPDATE SET columns = excluded.columns",
            args![label, serde_json::to_string(&merged.values().collect::<Vec<_>>())?, self.now],
        )?;
        self.journal(label)
    }

    pub fn add_journal_entry(&mut self, label: &str, values: &Map<String, Value>, actor: &Actor) -> Result<()> {
        let journal = self.find_journal(label)?;
        let is_new = |key: &&String| !journal.iter().flat_map(|known| &known.columns).any(|known| known.label == **key);
        let added: Vec<_> = values.keys().filter(is_new).map(|key| JournalColumn::plain(key)).collect();
        if journal.is_none() || !added.is_empty() {
            self.define_journal(label, &added)?;
        }
        let entry = NewPost { kind: PostKind::Log, task: None, message: label.into(), details: values.clone() };
        self.add_post(&entry, actor).map(drop)
    }

    pub fn delete_journal(&mut self, label: &str) -> Result<()> {
        self.journal(label)?;
        self.execute("DELETE FROM posts WHERE kind = 'LOG' AND message = ?1", args![label])?;
        self.execute("DELETE FROM journals WHERE label = ?1", args![label]).map(drop)
    }
}
