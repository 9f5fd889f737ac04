//! Running totals of each source's loads. They only grow, and outlive retention.

use super::{Load, LoadKind, LoadState};
use crate::clock::Timestamp;
use crate::store::sql::{args, record};
use crate::store::{Db, Result, Tx};

record! {
    /// The loads of one source that ended in one state. A load that is retried counts each time that it ends.
    pub struct LoadTotals {
        pub kind: LoadKind,
        pub source: String,
        pub state: LoadState,
        pub loads: i64,
        pub added: i64,
        pub duplicates: i64,
        pub filtered: i64,
        pub rejected: i64,
        pub took_ms: i64,
        pub last_ended_at: Timestamp,
    }
}

impl Db<'_> {
    pub fn load_totals(&self) -> Result<Vec<LoadTotals>> {
        self.all(&format!("SELECT {} FROM load_totals", LoadTotals::COLUMNS), &[])
    }
}

impl Tx<'_> {
    pub(super) fn count_ended(&self, load: &Load) -> Result<()> {
        let Load { kind, source, state, added, duplicates, filtered, rejected, started_at, .. } = load;
        let sums = ["loads", "added", "duplicates", "filtered", "rejected", "took_ms"];
        let sql = format!(
            "INSERT INTO load_totals (kind, source, state, last_ended_at, {}) VALUES (?1, ?2, ?3, ?4, 1, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT (kind, source, state) DO UPDATE SET last_ended_at = excluded.last_ended_at, {}",
            sums.join(", "),
            sums.map(|sum| format!("{sum} = load_totals.{sum} + excluded.{sum}")).join(", ")
        );
        let took = (self.now - started_at).max(0);
        self.execute(&sql, args![kind, source, state, self.now, added, duplicates, filtered, rejected, took]).map(drop)
    }
}
