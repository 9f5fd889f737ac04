//! Applies a workflow as the next revision, whole or not at all.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::sql::{args, record};
use super::{Actor, Db, Error, Plan, Pool, Result, Standing, Tx};
use crate::clock::Timestamp;
use crate::manifest::{Datapool, Trigger};
use crate::rules::{Deadlines, Halt, TaskState};
use crate::workflow::{self, Workflow};

record! {
    #[derive(Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Revision {
        pub id: i64,
        pub applied_at: Timestamp,
        pub applied_by: String,
        pub git_commit: Option<String>,
        /// What it added, changed and dropped.
        pub summary: String,
        pub digest: String,
    }
}

#[derive(Clone)]
pub struct Application {
    pub workflow: Arc<Workflow>,
    /// Allows it to drop things.
    pub prune: bool,
    pub actor: Actor,
    pub git_commit: Option<String>,
}

pub struct Applied {
    pub revision: i64,
    pub plan: Plan,
}

impl Db<'_> {
    pub fn revisions(&self) -> Result<Vec<Revision>> {
        self.all(&format!("SELECT {} FROM revisions ORDER BY id", Revision::COLUMNS), &[])
    }
}

impl Tx<'_> {
    /// The same manifests again make no new revision, but still give stalled pools another chance.
    pub fn apply(&mut self, application: &Application) -> Result<Applied> {
        let Application { workflow, prune, actor, git_commit } = application;
        let plan = self.plan(workflow)?;
        let obstacles: Vec<_> = plan.obstacles(*prune).map(|impact| format!("\n  {impact}")).collect();
        if !obstacles.is_empty() {
            return Err(Error::Conflict(format!("nothing was applied:{}", obstacles.concat())));
        }
        let before = self.open_all_pools()?;
        let (digest, root) = (workflow.digest(), workflow.root().to_string_lossy().into_owned());
        let unchanged = "UPDATE revisions SET root = ?3 WHERE id = ?1 AND digest = ?2";
        if self.execute(unchanged, args![self.revision, digest, root])? == 0 {
            let (old, id) = (self.workflow()?, self.next_id("revision")?);
            self.execute(
                "INSERT INTO revisions (id, digest, root, applied_at, applied_by, git_commit, summary, workflow)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                args![id, digest, root, self.now, actor.name, git_commit, plan.summary(), workflow.to_json()],
            )?;
            self.db.revision = id;
            // An earlier try at this transaction may have compiled other manifests under the same number.
            self.shared.catalog.forget(id);
            self.declare_pools(workflow, &before)?;
            self.resume_changed_parsers(workflow)?;
            self.declare_datasources(&old, workflow)?;
            self.declare_schedules()?;
        }
        self.shared.catalog.forget(self.revision);
        for pool in self.open_all_pools()? {
            self.state(&pool).end_stall();
            self.reconsider(&pool);
        }
        self.wake();
        crate::crash::point("apply.written");
        Ok(Applied { revision: self.revision, plan })
    }

    fn declare_pools(&mut self, workflow: &Workflow, before: &[Pool]) -> Result<()> {
        for old in before {
            match workflow.pool(old.name()) {
                Some(definition) => self.redefine_pool(old, definition, Standing::Declared)?,
                None if old.standing == Standing::Declared => self.drop_pool(old)?,
                None => {}
            }
        }
        let known: std::collections::HashSet<_> = before.iter().map(Pool::name).collect();
        for definition in workflow.pools().filter(|pool| !known.contains(pool.name.as_str())) {
            self.create_pool(definition.clone(), Standing::Declared)?;
        }
        Ok(())
    }

    pub(super) fn drop_pool(&mut self, pool: &Pool) -> Result<()> {
        self.redefine_pool(pool, &pool.definition, Standing::Dropped)?;
        self.state(pool).halt = Some(Halt::Dropped);
        Ok(())
    }

    pub(super) fn redefine_pool(
        &mut self,
        old: &Pool,
        definition: &Arc<workflow::Pool>,
        standing: Standing,
    ) -> Result<()> {
        let new = Pool { id: old.id, standing, definition: definition.clone() };
        self.pools.entry(new.id).and_modify(|open| open.pool = new.clone());
        let spec: &Datapool = new.spec();
        if spec == old.spec() && standing == old.standing {
            return Ok(());
        }
        self.execute(
            "UPDATE pools SET standing = ?2, automation = ?3, spec = ?4 WHERE id = ?1",
            args![new.id, standing, spec.default_automation, serde_json::to_string(spec)?],
        )?;
        // A pause or an abort outlasts every `apply` that does not speak of `active`.
        if spec.active != old.spec().active || old.standing == Standing::Dropped {
            self.state(&new).activate();
            self.state(&new).halt = (!spec.active).then_some(Halt::Declared);
        }
        self.refit_items(old, &new)?;
        if old.triggered_by(Trigger::Always) != new.triggered_by(Trigger::Always) {
            self.dismiss_tasks("queue = ?1", new.id, TaskState::Canceled, "the pool's trigger changed")?;
            self.top_up_tasks(&new)?;
        }
        if old.triggered_by(Trigger::NoTaskActive) != new.triggered_by(Trigger::NoTaskActive) {
            let made_by_it = "queue = 0 AND cause = 'NO_TASK_ACTIVE' AND pool = ?1";
            self.dismiss_tasks(made_by_it, new.id, TaskState::Canceled, "the pool's trigger changed")?;
        }
        // Its time limits may be shorter now.
        let now = Some(self.now);
        self.state(&new).deadlines = Deadlines { wake: now, time_out: now, give_up: now };
        self.sweep_pool(&new)
    }
}
