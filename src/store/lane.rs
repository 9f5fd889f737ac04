//! An item's lane is its state, with PENDING split by readiness and priority.
//!
//! One index on pool, lane and place then serves every claim and list, and a claim never passes over an item that it
//! cannot take. The numbers are stored, and the partial indexes name some of them.

use std::fmt;

use super::sql::{Cell, FromCell, ToCell};
use crate::clock::Millis;
use crate::manifest::ItemState;
use crate::rules::Counts;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Lane(u8);

/// Lanes 0 to 10 hold the queued items of priorities 10 to 0.
pub(super) const DELAYED: Lane = Lane(11);
pub(super) const PROCESSING: Lane = Lane(12);
pub(super) const TIMEOUT: Lane = Lane(13);
pub(super) const HELD: Lane = Lane(14);
pub(super) const DONE: Lane = Lane(15);
pub(super) const ERROR: Lane = Lane(16);
pub(super) const CANCELED: Lane = Lane(17);

pub(super) const TOP_PRIORITY: u8 = 10;

impl Lane {
    /// Where a pending item belongs when no other holds it back.
    pub fn waiting(priority: u8, not_before: Option<Millis>, now: Millis) -> Self {
        if not_before.is_some_and(|due| due > now) { DELAYED } else { Self(TOP_PRIORITY.saturating_sub(priority)) }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..=CANCELED.0).map(Self)
    }

    pub fn is_queued(self) -> bool {
        self < DELAYED
    }

    pub fn is_finished(self) -> bool {
        self >= DONE
    }

    pub fn state(self) -> ItemState {
        match self {
            PROCESSING => ItemState::Processing,
            TIMEOUT => ItemState::Timeout,
            DONE => ItemState::Done,
            ERROR => ItemState::Error,
            CANCELED => ItemState::Canceled,
            _ => ItemState::Pending,
        }
    }

    pub fn count_in(self, counts: &mut Counts) -> &mut i64 {
        match self {
            DELAYED => &mut counts.delayed,
            PROCESSING => &mut counts.processing,
            TIMEOUT => &mut counts.timeout,
            HELD => &mut counts.held,
            DONE => &mut counts.done,
            ERROR => &mut counts.error,
            CANCELED => &mut counts.canceled,
            _ => &mut counts.queued,
        }
    }
}

/// Statements spell lanes out, because a partial index is used only when its condition is in the text.
impl fmt::Display for Lane {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl ToCell for Lane {
    fn to_cell(&self) -> Cell<'_> {
        self.0.to_cell()
    }
}

impl FromCell for Lane {
    fn from_cell(cell: Cell) -> Option<Self> {
        u8::from_cell(cell).map(Self)
    }
}
