//! What applying a workflow would change, and what that would do to the data in the store.

use std::fmt;

use serde::Serialize;

use super::{Db, Pool, Result};
use crate::manifest::{Kind, OnChange, counted};
use crate::rules::{PoolState, shell_word};
use crate::workflow::{self, Action, Difference, Workflow, diff};

pub struct Plan {
    pub difference: Difference,
    pub impacts: Vec<Impact>,
}

#[derive(Serialize)]
pub struct Impact {
    pub kind: Kind,
    pub name: String,
    pub message: String,
    pub gravity: Gravity,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Gravity {
    Note,
    NeedsPrune,
    Refused,
}

impl fmt::Display for Impact {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} `{}`: {}", self.kind, self.name, self.message)
    }
}

impl Plan {
    /// The impacts that keep it from being applied.
    pub fn obstacles(&self, prune: bool) -> impl Iterator<Item = &Impact> {
        let blocks = move |gravity| gravity == Gravity::Refused || (gravity == Gravity::NeedsPrune && !prune);
        self.impacts.iter().filter(move |impact| blocks(impact.gravity))
    }

    pub fn summary(&self) -> String {
        let count = |action| self.difference.with(action).count();
        format!("{} added, {} changed, {} dropped", count(Action::Add), count(Action::Change), count(Action::Drop))
    }
}

impl Db<'_> {
    pub fn plan(&self, workflow: &Workflow) -> Result<Plan> {
        let difference = diff(&*self.workflow()?, workflow);
        let pools = self.pools()?;
        let mut impacts = Vec::new();
        for change in &difference.changes {
            let stored = pools.iter().find(|(pool, _)| change.kind == Kind::Datapool && pool.name() == change.name);
            let unfinished = stored.map_or(0, |(_, state)| state.counts.unfinished());
            let found = match (change.action, stored, workflow.pool(&change.name)) {
                (Action::Drop, ..) if unfinished > 0 => {
                    let items = counted(unfinished as usize, "unfinished item");
                    let message = format!(
                        "drops a pool with {items}, which nothing would work off; finish or cancel them, or add `--prune`, which keeps them"
                    );
                    vec![(Gravity::NeedsPrune, message)]
                }
                (Action::Drop, ..) => {
                    vec![(Gravity::NeedsPrune, "no manifest declares it; add `--prune` to drop it".into())]
                }
                (_, Some((pool, state)), Some(new)) => self.impacts_on(pool, state, new)?,
                _ => Vec::new(),
            };
            let name = || change.name.clone();
            impacts.extend(found.into_iter().map(|(gravity, message)| Impact {
                kind: change.kind,
                name: name(),
                message,
                gravity,
            }));
        }
        Ok(Plan { difference, impacts })
    }

    pub(super) fn impacts_on(
        &self,
        pool: &Pool,
        state: &PoolState,
        new: &workflow::Pool,
    ) -> Result<Vec<(Gravity, String)>> {
        let (old, name) = (pool.spec(), shell_word(pool.name()));
        let items = |count: i64, kind: &str| counted(count as usize, format!("{kind} item").trim_start());
        let (survey, pending) = (self.survey(pool, new)?, state.counts.pending());
        let mut impacts = Vec::new();
        if let Some((id, why)) = &survey.first_misfit {
            let (kind, advice) = match survey.misfits_at_work {
                0 => ("pending", ""),
                _ => ("unfinished", "; one that is PROCESSING or TIMEOUT has to be reported or settled first"),
            };
            impacts.push((Gravity::Refused, format!(
                "{} would not fit the new schema, such as item {id}: {why}; work them off first, correct them with `nightdesk items set`, or cancel them{advice}",
                items(survey.misfits, kind)
            )));
        }
        if let Some((id, key)) = &survey.first_repeat {
            impacts.push((Gravity::Refused, format!(
                "the new unique key repeats in {}, such as `{key}` in item {id}; finish or cancel them first (`nightdesk items list {name}`)",
                items(survey.repeats, "")
            )));
        }
        if let Some((field, count)) = &survey.sequenced {
            impacts.push((Gravity::Refused, format!(
                "sequence keys are made of `{field}`, whose type changes, so new items could run beside {} of their sequences; finish or cancel those first (`nightdesk items list {name}`)",
                items(*count, "unfinished")
            )));
        }
        if survey.keys_lost > 0 {
            let keys = counted(survey.keys_lost as usize, "unique key");
            let loss = match &survey.respelled {
                Some(field) => format!(
                    "{keys} cannot be made anew, because `{field}` becomes TEXT and its stored values have lost their spelling (as `007` is stored as 7)"
                ),
                None => format!("{keys} of finished items cannot be made anew"),
            };
            let message = format!("{loss}, so their records could be added again; add `--prune` to forget them");
            impacts.push((Gravity::NeedsPrune, message));
        }
        if survey.digests_lost > 0 && new.spec.on_change != OnChange::Ignore {
            impacts.push((Gravity::Note, format!(
                "the fields that `onChange` compares change, so for {} of removed items a record with other values will count as a duplicate",
                counted(survey.digests_lost as usize, "unique key")
            )));
        }
        if pending > 0 && old.sequence_key != new.spec.sequence_key {
            impacts
                .push((Gravity::Note, format!("{} will keep the sequence key of before", items(pending, "pending"))));
        }
        if pending > 0 && (old.trigger, &old.default_automation) != (new.spec.trigger, &new.spec.default_automation) {
            let fate = match &new.spec.default_automation {
                Some(automation) if new.spec.trigger != crate::manifest::Trigger::Never => {
                    format!("go to `{automation}`")
                }
                _ => "start no task".into(),
            };
            impacts.push((Gravity::Note, format!("{} will {fate}", items(pending, "pending"))));
        }
        let finished = state.counts.done + state.counts.error + state.counts.canceled;
        if let Some(age) = new.spec.retention.filter(|age| finished > 0 && old.retention.is_none_or(|old| *age < old)) {
            impacts.push((
                Gravity::Note,
                format!("of {}, those older than {age} will be removed", items(finished, "finished")),
            ));
        }
        Ok(impacts)
    }
}
