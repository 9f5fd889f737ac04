//! Lets go of a load's stored rows once it is as old as its pools' `retention`, and its items are gone. The receipt stays.

use super::LoadKind;
use crate::store::sql::args;
use crate::store::{Db, Pool, Result, Store, Tx};
use crate::workflow::Output;

const LOADS_AT_ONCE: usize = 200;
const SLICES_AT_ONCE: usize = 8;

impl Store {
    pub(in crate::store) fn expire_load_rows<'p>(
        &self,
        pools: impl Iterator<Item = &'p Pool>,
        go_on: impl Fn() -> bool,
    ) -> Result<()> {
        let (now, workflow) = self.read(|db| Ok((db.now, db.workflow()?)))?;
        // A pool that keeps its items for ever keeps the rows too.
        let longest = |outputs: &[Output]| {
            let ages = outputs.iter().filter_map(Output::pool).map(|pool| pool.spec.retention);
            ages.collect::<Option<Vec<_>>>()?.into_iter().max()
        };
        let sources = (pools.map(|pool| (LoadKind::Import, pool.name(), pool.spec().retention)))
            .chain(workflow.parsers().map(|parser| (LoadKind::Parser, &*parser.name, longest(&parser.outputs))))
            .chain(
                workflow.datasources().map(|source| (LoadKind::Datasource, &*source.name, longest(&source.outputs))),
            );
        let sql = "SELECT id FROM loads WHERE kind = ?1 AND source = ?2 AND has_rows = 1 AND id > ?3
                   AND state = 'LOADED' AND step IS NULL AND finished_at + 0 <= ?4 ORDER BY id LIMIT ?5";
        for (kind, source, age) in sources {
            let (Some(age), mut after) = (age, 0) else { continue };
            while go_on() {
                let old: Vec<i64> =
                    self.read(|db| db.all(sql, args![kind, source, after, now - age.millis(), LOADS_AT_ONCE]))?;
                let Some(&last) = old.last() else { break };
                after = last;
                for load in old {
                    let mut has_more = !self.read(|db| db.has_items(load))?;
                    while has_more && go_on() {
                        has_more = self.write(move |tx| tx.remove_some_rows(load)).wait()?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Db<'_> {
    fn has_items(&self, load: i64) -> Result<bool> {
        let (first, last) = self.item_span(load)?;
        let sql = "SELECT last FROM cohorts WHERE last BETWEEN ?2 AND ?3 AND load + 0 = ?1 LIMIT 1";
        Ok(self.number(sql, args![load, first, last])?.is_some())
    }
}

impl Tx<'_> {
    /// Says whether there may be more.
    fn remove_some_rows(&self, load: i64) -> Result<bool> {
        let sql = "SELECT checkpoint FROM load_slices WHERE load = ?1 ORDER BY checkpoint LIMIT ?2";
        let slices: Vec<i64> = self.all(sql, args![load, SLICES_AT_ONCE])?;
        let (end, has_more) = (slices.last().copied().unwrap_or(0), slices.len() == SLICES_AT_ONCE);
        self.execute("DELETE FROM load_slices WHERE load = ?1 AND checkpoint <= ?2", args![load, end])?;
        self.execute("DELETE FROM load_rejects WHERE load = ?1 AND number <= ?2", args![load, end])?;
        self.execute("UPDATE loads SET has_rows = ?2 WHERE id = ?1", args![load, has_more])?;
        Ok(has_more)
    }
}
