//! A load's source rows with their outcomes, put together a slice at a time.
//!
//! A row whose item holds it as it was read is stored nowhere else. Any other is a line in its slice's `others`.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use strum::{Display, EnumString};

use crate::manifest::ItemState;
use crate::rules::ErrorType;
use crate::store::sql::args;
use crate::store::{Db, Error, Item, Result, Store};

/// The state of a row's latest item, or why it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display, EnumString)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum RowState {
    Pending,
    Processing,
    Timeout,
    Done,
    Error,
    Canceled,
    /// Its item has been deleted, or has expired.
    Removed,
    /// It went to a folder, and to no pool.
    Written,
    Duplicate,
    Filtered,
    Rejected,
}

impl From<ItemState> for RowState {
    fn from(state: ItemState) -> Self {
        match state {
            ItemState::Pending => Self::Pending,
            ItemState::Processing => Self::Processing,
            ItemState::Timeout => Self::Timeout,
            ItemState::Done => Self::Done,
            ItemState::Error => Self::Error,
            ItemState::Canceled => Self::Canceled,
        }
    }
}

/// A row that went to several pools stands once for each.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceRow {
    pub line: i64,
    pub values: Map<String, Value>,
    pub state: RowState,
    pub error_type: Option<ErrorType>,
    pub message: Option<String>,
    pub output: Option<Value>,
    pub datapool: Option<String>,
    /// Its latest attempt or, for a duplicate, the item that had its key.
    pub item: Option<i64>,
    /// A rejected row as it stands in the file.
    pub text: Option<String>,
}

impl SourceRow {
    fn new(line: i64, state: RowState) -> Self {
        let values = Map::new();
        Self {
            line,
            values,
            state,
            error_type: None,
            message: None,
            output: None,
            datapool: None,
            item: None,
            text: None,
        }
    }
}

/// Rows as lines of text: the line, the state, an item if any and the values, with tabs between.
#[derive(Default)]
pub(super) struct Others(String);

impl Others {
    pub fn push(&mut self, line: i64, state: RowState, item: Option<i64>, values: &str) {
        let _ = writeln!(self.0, "{line}\t{state}\t{}\t{values}", item.unwrap_or(0));
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn read(stored: &str) -> Option<SourceRow> {
        let mut parts = stored.splitn(4, '\t');
        let row = SourceRow::new(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let item = parts.next()?.parse().ok().filter(|item| *item > 0);
        let values = parts.next().filter(|json| !json.is_empty()).map(serde_json::from_str).transpose().ok()?;
        Some(SourceRow { item, values: values.unwrap_or_default(), ..row })
    }
}

impl Store {
    /// A load's rows in the order of its file, in pages that are each read at their own moment.
    pub fn load_rows(&self, load: i64) -> impl Iterator<Item = Result<Vec<SourceRow>>> {
        let mut after = Some(0);
        std::iter::from_fn(move || {
            let checkpoint = after.take()?;
            let page = self.read(|db| db.rows_of_slice(load, checkpoint)).transpose()?;
            Some(page.map(|(end, rows)| {
                after = Some(end);
                rows
            }))
        })
    }
}

impl Db<'_> {
    /// The rows of the first slice past the checkpoint `after`, and the checkpoint after it.
    fn rows_of_slice(&self, load: i64, after: i64) -> Result<Option<(i64, Vec<SourceRow>)>> {
        let Some((end, rejects)) = self.rejects_of_slice(load, after)? else {
            if after == 0 && self.load(load)?.checkpoint > 0 {
                return Err(Error::NotFound(format!("the rows of load {load} are past their `retention`")));
            }
            return Ok(None);
        };
        let sql = "SELECT first_item, last_item, others FROM load_slices WHERE load = ?1 AND checkpoint = ?2";
        let (first, last, others): (Option<i64>, Option<i64>, String) =
            self.one(sql, args![load, end])?.unwrap_or_default();
        let others: Option<BTreeMap<_, _>> =
            others.lines().map(|row| Others::read(row).map(|row| (row.line, row))).collect();
        let mut others = others.ok_or_else(|| Error::Broken(format!("the rows of load {load} cannot be read")))?;
        for reject in rejects {
            let row = others.entry(reject.line).or_insert_with(|| SourceRow::new(reject.line, RowState::Rejected));
            (row.message, row.text) = (Some(reject.message), Some(reject.text.0.trim_end_matches(['\r', '\n']).into()));
        }

        let ids: Vec<_> = first.zip(last).into_iter().flat_map(|(first, last)| first..=last).collect();
        let mut rows = Vec::with_capacity(ids.len() + others.len());
        for item in self.items_with_ids(&ids)? {
            let line = item.source.as_ref().and_then(|source| source.line).unwrap_or_default();
            let values = others.get(&line).map_or_else(|| item.values_map(), |row| row.values.clone());
            let latest = if item.child.is_some() { self.attempts(item.id)?.pop().unwrap_or(item) } else { item };
            let Item { id, datapool, state, error_type, message, output, .. } = latest;
            let output = output.map(|output| serde_json::from_str(output.get())).transpose()?;
            let (datapool, item) = (Some(datapool.to_string()), Some(id));
            rows.push(SourceRow {
                values,
                error_type,
                message,
                output,
                datapool,
                item,
                ..SourceRow::new(line, state.into())
            });
        }
        let lines: HashSet<_> = rows.iter().map(|row| row.line).collect();
        rows.extend(others.into_values().filter(|row| !lines.contains(&row.line)));
        rows.sort_by_key(|row| row.line);
        Ok(Some((end, rows)))
    }
}
