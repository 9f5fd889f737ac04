//! A condition on a column of ids. Items that travel together mostly have ids in a row, and a range is walked without a search
//! for each of them.

use std::fmt;

use super::Cell;

/// It takes the parameters `?1` and `?2`.
pub struct IdSet {
    column: &'static str,
    /// Sorted, and each once.
    ids: Vec<i64>,
}

impl IdSet {
    pub fn of(column: &'static str, ids: &[i64]) -> Self {
        let mut ids = ids.to_vec();
        ids.sort_unstable();
        ids.dedup();
        Self { column, ids }
    }

    pub fn ids(&self) -> &[i64] {
        &self.ids
    }

    pub fn range(&self) -> Option<(i64, i64)> {
        let (first, last) = (*self.ids.first()?, *self.ids.last()?);
        (last.abs_diff(first) == self.ids.len() as u64 - 1).then_some((first, last))
    }

    /// The statement's parameters: its own two, and then `others`.
    pub fn and<'a>(&'a self, others: &[Cell<'a>]) -> Vec<Cell<'a>> {
        let own = match self.range() {
            Some((first, last)) => [Cell::Integer(first), Cell::Integer(last)],
            None => [Cell::Integers(&self.ids), Cell::Integer(0)],
        };
        [&own, others].concat()
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // PostgreSQL wants every parameter used.
        let test = if self.range().is_some() { "BETWEEN ?1 AND ?2" } else { "= ANY(?1) AND CAST(?2 AS BIGINT) = 0" };
        write!(out, "{} {test}", self.column)
    }
}
