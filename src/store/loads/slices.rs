//! Commits a stretch of a load's jobs: its items, its rejects, its part of the receipt and the checkpoint, as one.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rows::{Others, RowState};
use super::{LoadState, Ticket};
use crate::store::sql::{Cell, Column, FromCell, ToCell, args, record, stored_as_json};
use crate::store::{Batch, Db, Error, Placement, Result, Tx};

#[derive(Default)]
pub struct Slice {
    /// The checkpoints before and after it.
    pub span: Range<i64>,
    pub batch: Batch,
    pub jobs: Vec<Job>,
    pub rejects: Vec<Reject>,
    /// The hidden files that its jobs have written, and synced.
    pub files: Vec<Staged>,
    /// What the jobs' ranges point into.
    pub text: Vec<u8>,
    /// Given with the first slice: the content's digest and the records' fields.
    pub opening: Option<(String, Vec<String>)>,
    /// The line of the load's last job, if that is among these.
    pub last_line: Option<i64>,
}

pub struct Job {
    /// Its place among the load's jobs and bad records, from 1.
    pub number: i64,
    pub line: i64,
    pub records: i64,
    /// How many of the batch's entries, and of the files, are its own. Both are in the order of the jobs.
    pub entries: usize,
    pub files: usize,
    /// Its values as JSON. Empty if its one item holds them as they are.
    pub values: Range<usize>,
    /// As it stands in the file. Only kept if a pool may still refuse it.
    pub raw: Range<usize>,
}

/// An output file that is written but hidden.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Staged {
    pub output: usize,
    pub job: u64,
    pub turn: i64,
}

stored_as_json!(Vec<Staged>);

record! {
    /// A RecordParserException.
    #[derive(Clone, Debug, Serialize, JsonSchema)]
    pub struct Reject {
        /// Its place among the load's jobs and bad records, from 1.
        pub number: i64,
        pub line: i64,
        /// More than 1 for a job of several records.
        pub records: i64,
        #[serde(rename = "msgCode")]
        pub code: String,
        #[serde(rename = "msg")]
        pub message: String,
        /// The record as it stands in the file, with its line end.
        #[serde(rename = "errorRecords")]
        pub text: Verbatim,
    }
}

/// Text that is stored as bytes, since PostgreSQL's text cannot hold a NUL.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Verbatim(pub String);

impl FromCell for Verbatim {
    fn from_cell(cell: Cell) -> Option<Self> {
        String::from_utf8(Vec::from_cell(cell)?).ok().map(Self)
    }
}

impl Reject {
    pub fn new(number: i64, line: i64, code: &dyn std::fmt::Display, message: &str, text: &str) -> Self {
        Self { number, line, records: 1, code: code.to_string(), message: message.into(), text: Verbatim(text.into()) }
    }
}

#[derive(Default)]
struct Receipt {
    added: i64,
    duplicates: i64,
    filtered: i64,
    conflicts: Vec<Reject>,
    others: Others,
    files: Vec<Staged>,
}

impl Slice {
    fn text(&self, range: &Range<usize>) -> &str {
        std::str::from_utf8(&self.text[range.clone()]).unwrap_or_default()
    }

    /// Counts each job once: as rejected; else added if any output took it; else a duplicate; else filtered.
    fn receipt(&self, placements: &[Placement]) -> Receipt {
        let (mut receipt, mut entry, mut file) = (Receipt::default(), 0, 0);
        for job in &self.jobs {
            let (placed, files) = (&placements[entry..][..job.entries], &self.files[file..][..job.files]);
            let has_item = placed.iter().any(|placement| matches!(placement, Placement::Added(_)));
            let (state, holder) = match placed.first() {
                Some(Placement::Rejected(why)) => {
                    let reject = Reject::new(job.number, job.line, &"KEY_CONFLICT", why, self.text(&job.raw));
                    receipt.conflicts.push(Reject { records: job.records, ..reject });
                    (RowState::Rejected, None)
                }
                _ if has_item || !files.is_empty() => {
                    receipt.added += job.records;
                    receipt.files.extend(files);
                    (if has_item { RowState::Removed } else { RowState::Written }, None)
                }
                Some(Placement::Duplicate(holder)) => {
                    receipt.duplicates += job.records;
                    (RowState::Duplicate, Some(*holder))
                }
                _ => {
                    receipt.filtered += job.records;
                    (RowState::Filtered, None)
                }
            };
            if !job.values.is_empty() || placed.is_empty() {
                receipt.others.push(job.line, state, holder, self.text(&job.values));
            } else if !has_item {
                receipt.others.push(job.line, state, holder, &self.batch.entries[entry].item.values.to_json());
            }
            (entry, file) = (entry + job.entries, file + job.files);
        }
        receipt
    }
}

impl Db<'_> {
    /// Up to `limit` of a load's rejects past the number `after`.
    pub fn load_rejects(&self, load: i64, after: i64, limit: usize) -> Result<Vec<Reject>> {
        let condition = "load = ?1 AND number > ?2 ORDER BY number LIMIT ?3";
        self.all(&format!("SELECT {} FROM load_rejects WHERE {condition}", Reject::COLUMNS), args![load, after, limit])
    }

    /// The rejects of the first slice past the checkpoint `after`, and the checkpoint after it. Their size is bounded.
    pub fn rejects_of_slice(&self, load: i64, after: i64) -> Result<Option<(i64, Vec<Reject>)>> {
        let sql = "SELECT checkpoint FROM load_slices WHERE load = ?1 AND checkpoint > ?2 ORDER BY checkpoint LIMIT 1";
        let Some(end) = self.number(sql, args![load, after])? else { return Ok(None) };
        let condition = "load = ?1 AND number > ?2 AND number <= ?3 ORDER BY number";
        let sql = format!("SELECT {} FROM load_rejects WHERE {condition}", Reject::COLUMNS);
        Ok(Some((end, self.all(&sql, args![load, after, end])?)))
    }
}

impl Tx<'_> {
    /// Gives the files that may now be shown. A slice that is committed twice adds nothing the second time.
    pub fn commit_slice(&mut self, ticket: Ticket, slice: &Slice) -> Result<Vec<Staged>> {
        let (load, Range { start, end }) = (self.held_load(ticket)?, slice.span.clone());
        if load.checkpoint == end {
            return Ok(load.staged.unwrap_or_default());
        }
        if load.checkpoint != start || load.state != LoadState::Loading {
            return Err(Error::Conflict(format!("a slice of load {} came out of turn", load.id)));
        }
        let before = self.counter("items")?;
        let placements = if slice.batch.entries.is_empty() { Vec::new() } else { self.add_batch(&slice.batch)? };
        let items = placements.iter().filter(|placement| matches!(placement, Placement::Added(_))).count();
        let (first, last) = (items > 0).then_some((before + 1, self.counter("items")?)).unzip();
        let Receipt { added, duplicates, filtered, conflicts, others, files } = slice.receipt(&placements);

        let rejects: Vec<_> = slice.rejects.iter().chain(&conflicts).collect();
        let columns = [
            Column::same("load", &load.id),
            Column::each("number", &rejects, |reject| reject.number.to_cell()),
            Column::each("line", &rejects, |reject| reject.line.to_cell()),
            Column::each("records", &rejects, |reject| reject.records.to_cell()),
            Column::each("code", &rejects, |reject| reject.code.to_cell()),
            Column::each("message", &rejects, |reject| reject.message.to_cell()),
            Column::each("text", &rejects, |reject| reject.text.0.as_bytes().to_cell()),
        ];
        self.insert("load_rejects", rejects.len(), &columns)?;
        self.execute(
            "INSERT INTO load_slices (load, checkpoint, first_item, last_item, others) VALUES (?1, ?2, ?3, ?4, ?5)",
            args![load.id, end, first, last, others.as_str()],
        )?;
        if let Some((digest, names)) = &slice.opening {
            let sql = "UPDATE loads SET digest = ?2, field_names = ?3, has_rows = 1 WHERE id = ?1";
            self.execute(sql, args![load.id, digest, serde_json::to_string(names)?])?;
        }
        let (rejected, staged) =
            (rejects.iter().map(|reject| reject.records).sum::<i64>(), serde_json::to_string(&files)?);
        self.execute(
            "UPDATE loads SET checkpoint = ?2, added = added + ?3, duplicates = duplicates + ?4, filtered = filtered + ?5,
                 rejected = rejected + ?6, items = items + ?7, first_item = coalesce(first_item, ?8),
                 last_item = coalesce(?9, last_item), last_line = coalesce(?10, last_line), staged = ?11
             WHERE id = ?1",
            args![load.id, end, added, duplicates, filtered, rejected, items, first, last, slice.last_line, staged],
        )?;
        crate::crash::point("load.slice-written");
        Ok(files)
    }
}
