//! The one way that an item's row comes to be, whether it is loaded, added, put out by a bot, or another attempt.

use std::sync::Arc;

use super::item::ItemRow;
use super::lane::{DELAYED, HELD, Lane};
use super::sql::{Cell, Column, ToCell, args};
use super::{Pool, Result, Tx, tokens};
use crate::manifest::ItemState;
use crate::route::NewItem;
use crate::rules::Deadlines;

pub(super) struct Draft<'a> {
    pub id: i64,
    pub item: &'a NewItem,
    pub user: Option<&'a str>,
    pub load: Option<i64>,
    pub line: Option<i64>,
    pub origin: Option<i64>,
    pub parent: Option<&'a ItemRow>,
}

impl<'a> Draft<'a> {
    /// The next attempt at `parent`.
    pub fn child(id: i64, item: &'a NewItem, parent: &'a ItemRow, user: Option<&'a str>) -> Self {
        Self { id, item, user, load: parent.load, line: parent.line, origin: parent.origin, parent: Some(parent) }
    }

    fn root(&self) -> Option<i64> {
        self.parent.map(ItemRow::first_attempt)
    }
}

fn number(value: Option<i64>) -> Cell<'static> {
    value.map_or(Cell::Null, Cell::Integer)
}

fn text(value: Option<&str>) -> Cell<'_> {
    value.map_or(Cell::Null, Cell::Text)
}

impl Tx<'_> {
    /// Inserts pending items, whose ids rise and whose keys the caller has seen to, and makes their tasks.
    pub(super) fn enqueue(&mut self, pool: &Pool, drafts: &[Draft]) -> Result<()> {
        if drafts.is_empty() {
            return Ok(());
        }
        let lanes = self.lanes_for(pool, drafts)?;
        let shapes = self.shapes_for(drafts)?;
        let columns = [
            Column::each("id", drafts, |draft| draft.id.to_cell()),
            Column::same("pool", &pool.id),
            Column::each("lane", &lanes, ToCell::to_cell),
            Column::each("place", drafts, |draft| Cell::Integer(draft.root().unwrap_or(draft.id))),
            Column::each("priority", drafts, |draft| draft.item.priority.to_cell()),
            Column::each("attempt", drafts, |draft| Cell::Integer(draft.parent.map_or(1, |parent| parent.attempt + 1))),
            Column::each("shape", &shapes, ToCell::to_cell),
            Column::same("created_at", &self.now),
            Column::each("load", drafts, |draft| number(draft.load)),
            Column::each("line", drafts, |draft| number(draft.line)),
            Column::each("origin", drafts, |draft| number(draft.origin)),
            Column::each("root", drafts, |draft| number(draft.root())),
            Column::each("parent", drafts, |draft| number(draft.parent.map(|parent| parent.id))),
            Column::each("follows_work", drafts, |draft| {
                number(draft.parent.is_some_and(ItemRow::may_have_worked).then_some(1))
            }),
            Column::each("not_before", drafts, |draft| number(draft.item.not_before)),
            Column::each("sequence_key", drafts, |draft| draft.item.sequence_key.to_cell()),
            Column::each("unique_key", drafts, |draft| text(draft.item.key.as_ref().map(|key| key.text.as_str()))),
            Column::each("added_by", drafts, |draft| text(draft.user)),
            Column::each("reference", drafts, |draft| draft.item.reference.to_cell()),
            Column::each("cells", drafts, |draft| draft.item.values.cells.to_cell()),
        ];
        self.insert("items", drafts.len(), &columns)?;

        for run in lanes.chunk_by(PartialEq::eq) {
            self.count_move(pool, None, Some(run[0]), run.len() as i64);
        }
        let delayed = drafts.iter().zip(&lanes).filter(|(_, lane)| **lane == DELAYED);
        if let Some(due) = delayed.filter_map(|(draft, _)| draft.item.not_before).min() {
            Deadlines::no_later(&mut self.state(pool).deadlines.wake, due);
        }
        let own_load = |draft: &Draft| draft.load.filter(|_| draft.origin.is_none());
        for run in drafts.chunk_by(|a, b| own_load(a) == own_load(b)) {
            self.note_open_items(own_load(&run[0]), run.len() as i64);
        }
        if drafts.iter().any(|draft| draft.parent.is_some()) {
            let sql = "UPDATE items SET child = made.id FROM items AS made
                       WHERE made.id BETWEEN ?1 AND ?2 AND items.id = made.parent + 0";
            self.execute(sql, args![drafts[0].id, drafts[drafts.len() - 1].id])?;
        }
        self.feed(pool, ItemState::Pending, drafts.iter().map(|draft| draft.id))?;
        self.create_task_for_each(pool, drafts.len())
    }

    fn lanes_for(&self, pool: &Pool, drafts: &[Draft]) -> Result<Vec<Lane>> {
        let keys = drafts.iter().filter_map(|draft| draft.item.sequence_key.as_deref());
        let mut taken = self.sequences_under_way(pool, keys)?;
        let lane_for = |draft: &Draft| match &draft.item.sequence_key {
            Some(key) if taken.contains(key) || !taken.insert(key.clone()) => HELD,
            _ => Lane::waiting(draft.item.priority, draft.item.not_before, self.now),
        };
        Ok(drafts.iter().map(lane_for).collect())
    }

    fn shapes_for(&self, drafts: &[Draft]) -> Result<Vec<i64>> {
        let names = |draft: &Draft| draft.item.values.names.clone();
        let alike = |a: &Draft, b: &Draft| {
            let (a, b) = (&a.item.values.names, &b.item.values.names);
            Arc::ptr_eq(a, b) || a == b
        };
        let mut shapes = Vec::with_capacity(drafts.len());
        for run in drafts.chunk_by(alike) {
            shapes.extend(std::iter::repeat_n(self.shape_of(&names(&run[0]))?, run.len()));
        }
        Ok(shapes)
    }

    /// The id under which these field names are stored.
    pub(super) fn shape_of(&self, names: &str) -> Result<i64> {
        let digest = tokens::digest(names);
        if let Some(id) = self.number("SELECT id FROM shapes WHERE digest = ?1", args![digest])? {
            return Ok(id);
        }
        let id = self.next_id("shapes")?;
        self.execute("INSERT INTO shapes (id, digest, names) VALUES (?1, ?2, ?3)", args![id, digest, names])?;
        Ok(id)
    }
}
