//! When each schedule last fired, and when it is due.
//!
//! A schedule fires in a write transaction and by that transaction's time, so it fires once however many runners
//! look. `since` never moves back, so a clock that does fires nothing twice.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr};

use super::sql::{args, record, stored_as_text};
use super::{Db, Event, NewTask, Result, Runner, Tx};
use crate::clock::{Millis, Timestamp};
use crate::manifest::{EventType, Schedule};
use crate::rules::Cause;
use crate::workflow::Workflow;

/// A schedule that last fired this far in the future did so by a wrong clock, and is not left to wait for that day.
const WRONG_CLOCK: Millis = 7 * 24 * 3_600_000;

/// What has a schedule. A parser's is its `expectBy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Timed {
    Automation,
    Datasource,
    Parser,
}

stored_as_text!(Timed);

record! {
    #[derive(Clone, Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Timer {
        pub kind: Timed,
        pub name: String,
        pub schedule: String,
        /// The zone that the settings name.
        #[serde(skip)]
        zone: Option<String>,
        /// When it last fired, or else when it was declared.
        #[serde(skip)]
        since: Millis,
        /// In the past while it waits for a runner, or for an earlier run to end. Null if it has no time left.
        pub next_run: Option<Timestamp> = "due_at",
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ScheduleStatus {
    #[serde(flatten)]
    pub timer: Timer,
    /// Why it has not fired, though it is due.
    pub reason: Option<String>,
}

impl Timer {
    /// The labels that a runner needs to fire it. Any runner may report a missing file.
    pub fn labels<'w>(&self, workflow: &'w Workflow) -> &'w [String] {
        let labels = match self.kind {
            Timed::Automation => workflow.automation(&self.name).map(|automation| &automation.spec.runs_on),
            Timed::Datasource => workflow.datasource(&self.name).map(|datasource| &datasource.spec.runs_on),
            Timed::Parser => None,
        };
        labels.map_or(&[], Vec::as_slice)
    }

    pub fn is_due_by(&self, time: Millis) -> bool {
        self.next_run.is_some_and(|due| due.0 <= time)
    }
}

fn declared(workflow: &Workflow) -> impl Iterator<Item = (Timed, &str, &Schedule)> {
    let automations = workflow.automations().map(|it| (Timed::Automation, &it.name, &it.spec.schedule));
    let datasources = workflow.datasources().map(|it| (Timed::Datasource, &it.name, &it.spec.schedule));
    let parsers = workflow.parsers().map(|it| (Timed::Parser, &it.name, &it.spec.expect_by));
    let all = automations.chain(datasources).chain(parsers);
    all.filter_map(|(kind, name, schedule)| Some((kind, name.as_str(), schedule.as_ref()?)))
}

impl Db<'_> {
    fn timers(&self) -> Result<Vec<Timer>> {
        self.all(&format!("SELECT {} FROM schedules ORDER BY kind, name", Timer::COLUMNS), &[])
    }

    pub fn due_timers(&self, by: Millis) -> Result<Vec<Timer>> {
        self.all(&format!("SELECT {} FROM schedules WHERE due_at <= ?1 ORDER BY due_at", Timer::COLUMNS), args![by])
    }

    pub fn next_timer_due(&self) -> Result<Option<Millis>> {
        self.number("SELECT min(due_at) FROM schedules WHERE due_at > ?1", args![self.now])
    }

    /// Whether it has to wait for an earlier run to end. A datasource never does: its next load waits in its place.
    pub fn would_overlap(&self, timer: &Timer) -> Result<bool> {
        Ok(timer.kind == Timed::Automation && self.has_active_task(&timer.name)?)
    }

    /// The parsers that missed their `expectBy` and have had no file since, each with the time that it missed last.
    pub fn overdue_parsers(&self) -> Result<Vec<(String, Timestamp)>> {
        let sql = "SELECT name, missed_at FROM schedules WHERE missed_at IS NOT NULL ORDER BY name";
        let mut overdue = Vec::new();
        for (name, missed) in self.all::<(String, Timestamp)>(sql, &[])? {
            if !self.has_file_since(&name, missed.0)? {
                overdue.push((name, missed));
            }
        }
        Ok(overdue)
    }

    fn has_file_since(&self, parser: &str, since: Millis) -> Result<bool> {
        let sql = "SELECT created_at FROM loads WHERE source = ?1 AND kind || '' = 'PARSER' ORDER BY id DESC LIMIT 1";
        Ok(self.number(sql, args![parser])?.is_some_and(|latest| latest > since))
    }

    pub(super) fn schedule_statuses(&self, workflow: &Workflow, runners: &[Runner]) -> Result<Vec<ScheduleStatus>> {
        let describe = |timer: Timer| {
            let reason = match super::status::lack_of_runners(runners, timer.labels(workflow)) {
                _ if !timer.is_due_by(self.now) => None,
                None if self.would_overlap(&timer)? => Some("it is due, and waits for the earlier task to end".into()),
                lack => lack.map(|lack| format!("it is due, but {lack}")),
            };
            Ok(ScheduleStatus { timer, reason })
        };
        self.timers()?.into_iter().map(describe).collect()
    }
}

impl Tx<'_> {
    /// Makes the stored schedules those of the applied revision. One that is new or changed starts from now.
    ///
    /// A runner does this too, as the time zone that counts when none is named is that of its own machine.
    pub fn declare_schedules(&mut self) -> Result<()> {
        let workflow = self.workflow()?;
        let mut stored: HashMap<_, _> =
            self.timers()?.into_iter().map(|timer| ((timer.kind, timer.name.clone()), timer)).collect();
        for (kind, name, schedule) in declared(&workflow) {
            let text = schedule.to_string();
            let zone = workflow.settings().time_zone.clone().filter(|_| !schedule.names_its_zone());
            let kept = (stored.remove(&(kind, name.to_owned())))
                .filter(|old| old.schedule == text && old.zone == zone && old.since < self.now + WRONG_CLOCK);
            let since = kept.as_ref().map_or(self.now, |old| old.since);
            let due = schedule.next_after(since, workflow.time_zone()).map(Timestamp);
            if kept.is_none_or(|old| old.next_run != due) {
                self.execute(
                    "INSERT INTO schedules (kind, name, schedule, zone, since, due_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                     ON CONFLICT (kind, name) DO UPDATE SET schedule = ?3, zone = ?4, since = ?5, due_at = ?6",
                    args![kind, name, text, zone, since, due],
                )?;
            }
        }
        for (kind, name) in stored.into_keys() {
            self.execute("DELETE FROM schedules WHERE kind = ?1 AND name = ?2", args![kind, name])?;
        }
        Ok(())
    }

    /// Fires a schedule if it is still due as `seen` shows it. All the times that it has missed make one run.
    pub fn fire(&mut self, seen: &Timer) -> Result<()> {
        let Timer { kind, name, .. } = seen;
        let workflow = self.workflow()?;
        let Some((.., schedule)) = declared(&workflow).find(|(own, called, _)| own == kind && called == name) else {
            return Ok(());
        };
        let sql = "UPDATE schedules SET since = ?4, due_at = ?5 WHERE kind = ?1 AND name = ?2 AND since = ?3 AND due_at <= ?4";
        let next = schedule.next_after(self.now, workflow.time_zone());
        if self.would_overlap(seen)? || self.execute(sql, args![kind, name, seen.since, self.now, next])? == 0 {
            return Ok(());
        }
        self.wake();
        match kind {
            Timed::Automation => {
                let new = NewTask { automation: name.clone(), ..NewTask::default() };
                self.start_task(&new, Cause::Schedule, None).map(drop)
            }
            Timed::Datasource => self.request_run(name).map(drop),
            Timed::Parser => self.expect_file(seen, schedule, workflow.time_zone()),
        }
    }

    /// Judges the latest time that is due. After downtime, a file from before the time before it does not count.
    fn expect_file(&mut self, timer: &Timer, schedule: &Schedule, zone: &TimeZone) -> Result<()> {
        let first = timer.next_run.map_or(self.now, |due| due.0);
        let due = schedule.last_by(self.now, zone).map_or(first, |last| last.max(first));
        let since = schedule.last_by(due - 1, zone).filter(|before| *before >= first).unwrap_or(timer.since);
        if !self.has_file_since(&timer.name, since)? {
            let (name, since, due) = (&timer.name, Timestamp(since), Timestamp(due));
            self.execute(
                "UPDATE schedules SET missed_at = ?3 WHERE kind = ?1 AND name = ?2",
                args![timer.kind, name, due],
            )?;
            let mut event = Event::new(
                EventType::FileOverdue,
                format!("`{name}` expected a file by {due}, and has had none since {since}"),
            );
            event.details.insert("source".into(), name.as_str().into());
            self.raise(event);
        }
        Ok(())
    }
}
