//! The one way that an item's row comes to be, whether it is loaded, added, put out by a bot, or another attempt.

use std::sync::Arc;

use super::cohort::{Cohort, Fate};
use super::item::ItemRow;
use super::lane::{DELAYED, HELD, Lane};
use super::sql::{Cell, Column, ToCell, args};
use super::{Pool, Result, Tx, tokens};
use crate::clock::Millis;
use crate::manifest::ItemState;
use crate::route::NewItem;
use crate::rules::Deadlines;

pub(super) struct Draft<'a> {
    pub id: i64,
    pub item: &'a NewItem,
    pub user: Option<&'a Arc<str>>,
    pub load: Option<i64>,
    pub line: Option<i64>,
    pub origin: Option<i64>,
    pub parent: Option<&'a ItemRow>,
}

impl<'a> Draft<'a> {
    /// The next attempt at `parent`.
    pub fn child(id: i64, item: &'a NewItem, parent: &'a ItemRow, user: Option<&'a Arc<str>>) -> Self {
        let (load, line, origin) = (parent.fate.load, parent.line, parent.origin());
        Self { id, item, user, load, line, origin, parent: Some(parent) }
    }

    fn fate(&self, pool: &Pool, lane: Lane, now: Millis) -> Fate {
        let Self { id, item, parent, .. } = *self;
        Fate {
            pool: pool.id,
            lane,
            priority: item.priority,
            attempt: parent.map_or(1, |parent| parent.fate.attempt + 1),
            created_at: now,
            load: self.load,
            to_origin: self.origin.map(|origin| origin - id),
            to_first_attempt: parent.map(|parent| parent.first_attempt() - id),
            to_parent: parent.map(|parent| parent.id - id),
            follows_work: parent.is_some_and(|parent| parent.fate.may_have_worked()).then_some(true),
            not_before: item.not_before,
            sequence_key: item.sequence_key.clone(),
            added_by: self.user.cloned(),
            ..Fate::default()
        }
    }
}

impl Tx<'_> {
    /// Inserts pending items, whose ids rise and whose keys the caller has seen to, and makes their tasks.
    pub(super) fn enqueue(&mut self, pool: &Pool, drafts: &[Draft]) -> Result<()> {
        if drafts.is_empty() {
            return Ok(());
        }
        let shapes = self.shapes_for(drafts)?;
        let columns = [
            Column::each("id", drafts, |draft| draft.id.to_cell()),
            Column::each("shape", &shapes, ToCell::to_cell),
            Column::each("line", drafts, |draft| draft.line.to_cell()),
            Column::each("unique_key", drafts, |draft| {
                draft.item.key.as_ref().map_or(Cell::Null, |key| key.text.to_cell())
            }),
            Column::each("reference", drafts, |draft| draft.item.reference.to_cell()),
            Column::each("cells", drafts, |draft| draft.item.values.cells.to_cell()),
        ];
        self.insert("items", drafts.len(), &columns)?;

        let mut cohorts: Vec<Cohort> = Vec::new();
        for (draft, lane) in drafts.iter().zip(self.lanes_for(pool, drafts)?) {
            let fate = draft.fate(pool, lane, self.now);
            match cohorts.last_mut() {
                Some(Cohort { members, fate: shared }) if members.last + 1 == draft.id && **shared == fate => {
                    (members.last, members.size) = (draft.id, members.size + 1);
                }
                _ => cohorts.push(Cohort::new(draft.id..=draft.id, fate)),
            }
        }
        // In this order, neighbours share the pages of the index that they touch.
        cohorts.sort_by(|a, b| a.fate.sequence_key.cmp(&b.fate.sequence_key));
        self.insert_cohorts(&cohorts)?;
        for Cohort { members, fate } in &cohorts {
            self.count_move(pool, None, Some(fate.lane), members.size);
            self.note_open_items(fate.own_load(), members.size);
            if let (DELAYED, Some(due)) = (fate.lane, fate.not_before) {
                Deadlines::no_later(&mut self.state(pool).deadlines.wake, due);
            }
        }
        let parents = drafts.iter().filter_map(|draft| draft.parent.map(|parent| (parent.id, draft.id - parent.id)));
        self.amend_each(parents.collect(), |fate, to_child| fate.to_child = Some(*to_child))?;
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
