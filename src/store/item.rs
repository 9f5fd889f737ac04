//! An item as it is stored, and as users see it.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::cohort::{Cohort, Fate};
use super::sql::{IdSet, args, record};
use super::{Action, Db, Error, Pool, Result};
use crate::clock::{Millis, Timestamp};
use crate::manifest::ItemState;
use crate::route::{Packed, Written};
use crate::rules::{ErrorType, Failure};
use crate::value::keeping_digits;

record! {
    pub(super) struct Contents {
        pub id: i64,
        pub shape: i64,
        pub line: Option<i64>,
        pub unique_key: Option<String>,
        pub reference: Option<String>,
        pub output_refused: Option<String>,
        pub cells: String,
    }
}

pub(super) struct ItemRow {
    pub contents: Contents,
    pub fate: Arc<Fate>,
}

impl Deref for ItemRow {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        &self.contents
    }
}

impl ItemRow {
    pub fn first_attempt(&self) -> i64 {
        self.id + self.fate.to_first_attempt.unwrap_or(0)
    }

    pub fn parent(&self) -> Option<i64> {
        self.fate.to_parent.map(|offset| self.id + offset)
    }

    pub fn child(&self) -> Option<i64> {
        self.fate.to_child.map(|offset| self.id + offset)
    }

    pub fn origin(&self) -> Option<i64> {
        self.fate.to_origin.map(|offset| self.id + offset)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub id: i64,
    pub datapool: Arc<str>,
    pub state: ItemState,
    pub priority: u8,
    #[schemars(with = "Map<String, Value>")]
    pub values: Box<RawValue>,
    /// 1 for the first run; each retry or restart is a new item with the next number.
    pub attempt: i64,
    pub parent: Option<i64>,
    pub child: Option<i64>,
    /// The task that claimed it.
    pub task: Option<i64>,
    /// Who or what added it.
    pub user: Option<Arc<str>>,
    pub reference: Option<String>,
    pub error_type: Option<ErrorType>,
    /// Nobody reported how its work ended.
    pub outcome_unknown: bool,
    pub message: Option<String>,
    #[schemars(with = "Option<Map<String, Value>>")]
    pub output: Option<Box<RawValue>>,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub processing_ms: Option<Millis>,
    pub lifecycle_ms: Option<Millis>,
    pub source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence_key: Option<String>,
    /// The item whose output this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<i64>,
    /// Why its output did not reach the next pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_refused: Option<String>,
}

impl Item {
    pub fn values_map(&self) -> Map<String, Value> {
        serde_json::from_str(&keeping_digits(self.values.get())).unwrap_or_default()
    }
}

/// An item with its history.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ItemDetail {
    #[serde(flatten)]
    pub item: Item,
    /// Every attempt at its work, first to last.
    pub attempts: Vec<Item>,
    pub actions: Vec<Action>,
    /// What its bot wrote about it, in ITEM and STREAM mode.
    pub log: String,
}

/// Where an item's record was read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub load: i64,
    pub line: Option<i64>,
    /// The header fields of the file.
    #[serde(flatten)]
    pub header: Arc<Map<String, Value>>,
    /// It is the load's last job.
    pub eof: bool,
}

pub(super) fn no_such_item(id: i64) -> Error {
    Error::NotFound(format!("there is no item {id}"))
}

/// What the rows of a page share, so that each is fetched once.
pub(super) struct Context {
    shapes: HashMap<i64, Arc<str>>,
    loads: HashMap<i64, super::loads::Provenance>,
}

impl Context {
    pub fn packed(&self, row: &ItemRow) -> Packed {
        Packed { names: self.names(row).clone(), cells: row.cells.clone() }
    }

    pub fn values(&self, row: &ItemRow) -> Result<Map<String, Value>> {
        Ok(Packed::read_map(self.names(row), &row.cells)?)
    }

    pub fn written(&self, row: &ItemRow) -> Result<Written> {
        Ok(Packed::read_written(self.names(row))?)
    }

    /// Its values with its bot's output laid over them, and what of that is still a file's text.
    pub fn outcome(&self, row: &ItemRow) -> Result<(Map<String, Value>, Written)> {
        let output = row.fate.output.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        let (mut values, written) = (self.values(row)?, self.written(row)?.without(&output));
        values.extend(output);
        Ok((values, written))
    }

    fn names(&self, row: &ItemRow) -> &Arc<str> {
        &self.shapes[&row.shape]
    }

    pub fn source(&self, row: &ItemRow) -> Option<Source> {
        let (&load, provenance) = self.loads.get_key_value(&row.fate.load?)?;
        let eof = row.line.is_some() && row.line == provenance.last_line;
        Some(Source { load, line: row.line, header: provenance.header.clone(), eof })
    }

    pub fn item(&self, datapool: &Arc<str>, row: ItemRow) -> Result<Item> {
        let (parent, child, origin, source) = (row.parent(), row.child(), row.origin(), self.source(&row));
        let mut values = String::new();
        Packed::write_json(self.names(&row), &row.cells, &mut values);
        let ItemRow { contents, fate } = row;
        let loader = || fate.load.and_then(|load| self.loads.get(&load)).map(|provenance| provenance.user.clone());
        let since = |start: Millis| fate.finished_at.map(|end| end - start);
        Ok(Item {
            id: contents.id,
            datapool: datapool.clone(),
            state: fate.lane.state(),
            priority: fate.priority,
            values: RawValue::from_string(values)?,
            attempt: fate.attempt,
            parent,
            child,
            task: fate.task,
            user: fate.added_by.clone().or_else(loader),
            error_type: fate.failure.map(Failure::error_type),
            outcome_unknown: fate.outcome_unknown(),
            created_at: Timestamp(fate.created_at),
            started_at: fate.started_at.map(Timestamp),
            finished_at: fate.finished_at.map(Timestamp),
            processing_ms: fate.started_at.and_then(since),
            lifecycle_ms: since(fate.created_at),
            source,
            not_before: fate.not_before.map(Timestamp),
            origin,
            reference: contents.reference,
            message: fate.message.clone(),
            output: fate.output.clone().map(RawValue::from_string).transpose()?,
            unique_key: contents.unique_key,
            sequence_key: fate.sequence_key.clone(),
            output_refused: contents.output_refused,
        })
    }
}

fn distinct(ids: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

impl Db<'_> {
    pub fn item(&self, id: i64) -> Result<Item> {
        self.items_with_ids(&[id])?.pop().ok_or_else(|| no_such_item(id))
    }

    pub fn item_detail(&self, id: i64) -> Result<ItemDetail> {
        let item = self.item(id)?;
        let actions = self.item_actions(&self.pool_named(&item.datapool)?.0, id)?;
        Ok(ItemDetail { item, attempts: self.attempts(id)?, actions, log: self.item_log(id)? })
    }

    /// Those of the items that exist, in the order of their ids.
    pub fn items_with_ids(&self, ids: &[i64]) -> Result<Vec<Item>> {
        let rows = self.item_rows(ids)?;
        let pools = distinct(rows.iter().map(|row| row.fate.pool));
        let names: HashMap<i64, Arc<str>> =
            self.all("SELECT id, name FROM pools WHERE id = ANY(?1)", args![pools])?.into_iter().collect();
        let context = self.context(&rows)?;
        rows.into_iter().map(|row| context.item(&names[&row.fate.pool], row)).collect()
    }

    /// Every attempt at the work of this item that is still stored, first to last.
    pub fn attempts(&self, id: i64) -> Result<Vec<Item>> {
        let mut chain = vec![id];
        for link in [|fate: &Fate| fate.to_parent, |fate: &Fate| fate.to_child] {
            let mut at = id;
            while let Some(offset) = self.fate(at)?.as_deref().and_then(link) {
                at += offset;
                chain.push(at);
            }
        }
        self.items_with_ids(&chain)
    }

    /// Those of the items that exist, in the order of their ids.
    pub(super) fn item_rows(&self, ids: &[i64]) -> Result<Vec<ItemRow>> {
        self.rows_within(&self.cohorts_of(ids)?, ids)
    }

    /// The same, given their cohorts in that order.
    pub(super) fn rows_within(&self, cohorts: &[Cohort], ids: &[i64]) -> Result<Vec<ItemRow>> {
        let set = IdSet::of("id", ids);
        let mut all: Vec<Contents> =
            self.all(&format!("SELECT {} FROM items WHERE {set}", Contents::COLUMNS), &set.and(&[]))?;
        all.sort_by_key(|contents| contents.id);
        let mut rows = Vec::with_capacity(all.len());
        for contents in all {
            let lost = || Error::Broken(format!("item {} is in no cohort", contents.id));
            rows.push(ItemRow { fate: Cohort::fate_of(cohorts, contents.id).ok_or_else(lost)?.clone(), contents });
        }
        Ok(rows)
    }

    pub(super) fn items_of(&self, pool: &Pool, rows: Vec<ItemRow>) -> Result<Vec<Item>> {
        let (context, name) = (self.context(&rows)?, pool.name().into());
        let mut items = Vec::with_capacity(rows.len());
        for row in rows {
            items.push(context.item(&name, row)?);
        }
        Ok(items)
    }

    pub(super) fn context<'r>(&self, rows: impl IntoIterator<Item = &'r ItemRow> + Clone) -> Result<Context> {
        let shapes = distinct(rows.clone().into_iter().map(|row| row.shape));
        let shapes = match shapes.as_slice() {
            [] => Vec::new(),
            ids => self.all("SELECT id, names FROM shapes WHERE id = ANY(?1)", args![ids])?,
        };
        let loads = self.provenances(&distinct(rows.into_iter().filter_map(|row| row.fate.load)))?;
        Ok(Context { shapes: shapes.into_iter().collect(), loads })
    }
}
