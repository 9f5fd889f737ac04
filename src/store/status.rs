//! How everything stands, and why whatever is not moving is not. It reads no item, so it costs the same at any size.

use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::lane::DELAYED;
use super::sql::args;
use super::workers::Crew;
use super::{DatasourceStatus, Db, ParserStatus, Pool, Result, Runner, ScheduleStatus, Standing, Timed};
use crate::clock::Timestamp;
use crate::manifest::{ItemState, Mode, Trigger};
use crate::rules::{Halt, PoolState, Workforce, why_not_moving};
use crate::workflow::{Automation, Workflow};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Status {
    /// 0 until the first `apply`.
    pub revision: i64,
    /// Why nothing at all is moving: the store is full or locked.
    pub reason: Option<String>,
    pub datapools: Vec<PoolStatus>,
    pub automations: Vec<AutomationStatus>,
    pub parsers: Vec<ParserStatus>,
    pub datasources: Vec<DatasourceStatus>,
    pub schedules: Vec<ScheduleStatus>,
    pub runners: Vec<Runner>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolStatus {
    pub name: String,
    pub active: bool,
    pub standing: Standing,
    pub trigger: Trigger,
    pub automation: Option<String>,
    pub counts: IndexMap<ItemState, i64>,
    /// The PENDING items that can be claimed now.
    pub ready: i64,
    /// The DONE items whose output was refused, and that have not been restarted.
    pub outputs_refused: i64,
    pub stalled: bool,
    pub aborted: bool,
    /// Why it is not moving, and what to do.
    pub reason: Option<String>,
    #[serde(skip)]
    pub state: PoolState,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutomationStatus {
    pub name: String,
    pub mode: Mode,
    pub concurrency: u32,
    /// Its processes now.
    pub running: usize,
    /// Its tasks that have not started.
    pub pending: i64,
    /// Records of DONE items that have yet to be written to its output folders.
    pub unwritten: i64,
    /// When its schedule is due.
    pub next_run: Option<Timestamp>,
    /// Why its pending tasks do not start, or its records are not written.
    pub reason: Option<String>,
}

impl PoolStatus {
    /// In one word.
    pub fn condition(&self) -> &'static str {
        match self.state.halt {
            Some(Halt::AbortedAfter(_)) => "aborted",
            Some(Halt::Dropped) => "dropped",
            Some(Halt::Declared | Halt::PausedBy(_)) => "inactive",
            None if self.stalled => "stalled",
            None => "active",
        }
    }
}

/// Why nothing that needs these labels can start, if that is so.
pub fn lack_of_runners(runners: &[Runner], labels: &[String]) -> Option<String> {
    if runners.is_empty() {
        return Some("no runner is up; start one with `nightdesk run`".to_owned());
    }
    let is_served = runners.iter().any(|runner| runner.has_labels(labels));
    (!is_served).then(|| format!("no runner has the labels {}", labels.join(", ")))
}

struct Scene<'a> {
    workflow: &'a Workflow,
    crew: Crew,
    runners: &'a [Runner],
    unwritten: HashMap<String, (i64, Option<String>)>,
}

impl Scene<'_> {
    fn fitting_runners(&self, automation: &Automation) -> usize {
        self.runners.iter().filter(|runner| runner.has_labels(&automation.spec.runs_on)).count()
    }

    fn pool(&self, pool: &Pool, state: PoolState) -> PoolStatus {
        let spec = pool.spec();
        let automation = spec.default_automation.as_ref().and_then(|name| self.workflow.automation(name));
        let working_here = self.crew.0.iter().filter(|worker| worker.pool == Some(pool.id)).count();
        let working = automation.map_or(0, |automation| self.crew.working_on(&automation.spec.name));
        let workforce = Workforce {
            automation: automation.map(|automation| &automation.spec),
            working_here,
            working_elsewhere: working.saturating_sub(working_here),
            runners: self.runners.len(),
            fitting_runners: automation.map_or(0, |automation| self.fitting_runners(automation)),
        };
        PoolStatus {
            name: spec.name.clone(),
            active: state.is_active(),
            standing: pool.standing,
            trigger: spec.trigger,
            automation: spec.default_automation.clone(),
            counts: ItemState::ALL.iter().map(|&each| (each, state.counts.of(each))).collect(),
            ready: state.ready(),
            outputs_refused: state.stranded,
            stalled: state.stall.is_some(),
            aborted: matches!(state.halt, Some(Halt::AbortedAfter(_))),
            reason: why_not_moving(spec, &state, &workforce),
            state,
        }
    }

    fn automation(&self, automation: &Automation, pending: i64, next_run: Option<Timestamp>) -> AutomationStatus {
        let (unwritten, trouble) = self.unwritten.get(&automation.name).cloned().unwrap_or_default();
        let spec = &automation.spec;
        let reason = lack_of_runners(self.runners, &spec.runs_on).filter(|_| pending > 0 || unwritten > 0);
        let running = self.crew.working_on(&spec.name);
        AutomationStatus {
            name: spec.name.clone(),
            mode: spec.mode,
            concurrency: spec.concurrency,
            running,
            pending,
            unwritten,
            next_run,
            reason: trouble.or(reason),
        }
    }
}

impl Db<'_> {
    pub fn status(&self) -> Result<Status> {
        let (workflow, runners) = (self.workflow()?, self.runners()?);
        let scene = Scene { workflow: &workflow, crew: self.crew()?, runners: &runners, unwritten: self.unwritten()? };
        let sql = "SELECT automation, count(*) FROM tasks WHERE state = 'PENDING' AND queue = 0 GROUP BY automation";
        let mut pending: IndexMap<String, i64> = self.all(sql, &[])?.into_iter().collect();
        let mut datapools = Vec::new();
        for (pool, state) in self.pools()? {
            if let Some(automation) = &pool.spec().default_automation {
                *pending.entry(automation.clone()).or_default() += state.waiting_tasks;
            }
            if pool.standing != Standing::Dropped || state.counts.unfinished() > 0 {
                datapools.push(scene.pool(&pool, state));
            }
        }
        let schedules = self.schedule_statuses(&workflow, &runners)?;
        let due: IndexMap<_, _> =
            schedules.iter().map(|it| ((it.timer.kind, &it.timer.name), it.timer.next_run)).collect();
        let next_run = |kind: Timed, name: &String| due.get(&(kind, name)).copied().flatten();
        let automations = (workflow.automations())
            .map(|it| {
                scene.automation(it, pending.get(&it.name).copied().unwrap_or(0), next_run(Timed::Automation, &it.name))
            })
            .collect();
        let parsers = self.parser_statuses(&workflow, &runners)?;
        let datasources = (workflow.datasources())
            .map(|it| self.datasource_status(it, &runners, next_run(Timed::Datasource, &it.name)))
            .collect::<Result<_>>()?;
        let (revision, reason) = (self.revision, self.outage());
        Ok(Status { revision, reason, datapools, automations, parsers, datasources, schedules, runners })
    }

    pub fn pool_status(&self, name: &str) -> Result<PoolStatus> {
        let (workflow, runners, (pool, state)) = (self.workflow()?, self.runners()?, self.pool_named(name)?);
        Ok(Scene { workflow: &workflow, crew: self.crew()?, runners: &runners, unwritten: HashMap::new() }
            .pool(&pool, state))
    }

    /// When the item that has been ready the longest was added.
    pub fn oldest_ready(&self, pool: &Pool) -> Result<Option<Timestamp>> {
        let sql = "SELECT created_at FROM cohorts WHERE pool = ?1 AND lane = ?2 ORDER BY place LIMIT 1";
        let heads =
            super::lane::Lane::all().take_while(|lane| *lane < DELAYED).map(|lane| self.one(sql, args![pool.id, lane]));
        Ok(heads.collect::<Result<Vec<_>>>()?.into_iter().flatten().min())
    }
}
