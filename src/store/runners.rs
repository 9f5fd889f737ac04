//! Runners register, keep a lease, and are buried by whoever finds them dead.

use schemars::JsonSchema;
use serde::Serialize;

use super::sql::{args, record};
use super::{Db, Ending, Error, Result, Tx};
use crate::clock::{Millis, Timestamp};

#[derive(Clone)]
pub struct RunnerSpec {
    pub name: String,
    pub labels: Vec<String>,
    pub url: String,
    pub max_processes: usize,
    pub lease: Millis,
}

record! {
    #[derive(Clone, Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Runner {
        pub id: i64,
        pub name: String,
        pub labels: Vec<String>,
        pub url: String,
        pub max_processes: i64,
        /// How many of them its tasks use.
        pub processes: i64 = "(SELECT count(*) FROM workers WHERE workers.runner = runners.id)",
        pub started_at: Timestamp,
        pub lease_until: Timestamp,
    }
}

impl Runner {
    /// Its machine's name.
    pub fn host(&self) -> &str {
        self.name.rsplit_once(':').map_or(&self.name, |(host, _)| host)
    }

    pub fn has_labels(&self, wanted: &[String]) -> bool {
        wanted.iter().all(|label| self.labels.contains(label))
    }
}

impl Db<'_> {
    pub fn runners(&self) -> Result<Vec<Runner>> {
        self.all(&format!("SELECT {} FROM runners ORDER BY id", Runner::COLUMNS), &[])
    }

    /// Refuses a runner that has been given up for dead: others may have taken over its work.
    pub fn fence(&self, runner: &Runner) -> Result<()> {
        let known = self.number("SELECT id FROM runners WHERE id = ?1", args![runner.id])?;
        known.map(drop).ok_or_else(|| Error::Expired(format!("the runner `{}` has lost its lease", runner.name)))
    }
}

impl Tx<'_> {
    /// A runner's start gives every stalled pool another chance.
    pub fn register_runner(&mut self, spec: &RunnerSpec) -> Result<Runner> {
        let id = self.next_id("runners")?;
        self.execute(
            "INSERT INTO runners (id, name, labels, url, max_processes, started_at, lease_until) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            args![id, spec.name, serde_json::to_string(&spec.labels)?, spec.url, spec.max_processes, self.now, self.real_now + spec.lease],
        )?;
        for pool in self.open_all_pools()? {
            self.state(&pool).end_stall();
            self.reconsider(&pool);
        }
        self.runners()?.pop().ok_or_else(|| Error::Broken("the runner was not registered".into()))
    }

    pub fn renew_lease(&mut self, runner: &Runner, lease: Millis) -> Result<()> {
        self.fence(runner)?;
        self.execute("UPDATE runners SET lease_until = ?2 WHERE id = ?1", args![runner.id, self.real_now + lease])
            .map(drop)
    }

    /// Settles the tasks of a runner that has ended, and forgets it.
    pub fn bury_runner(&mut self, runner: &Runner) -> Result<()> {
        for (holder, _) in self.workers_of(runner)? {
            self.retire(holder, &Ending::Lost(format!("its runner `{}` ended", runner.name)))?;
        }
        self.release_loads_of(runner)?;
        self.execute("DELETE FROM runners WHERE id = ?1", args![runner.id])?;
        self.wake();
        Ok(())
    }
}
