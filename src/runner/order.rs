//! The order of `run --once`: what runs once in it waits until all that is upstream of it has drained.
//!
//! Where the store shows a branch to be empty, its next step starts while other branches work. Where it cannot, as
//! with files that may be on their way or items that nothing will take, the step waits until all else is at rest.

use std::collections::HashSet;

use parking_lot::Mutex;

use crate::manifest::Trigger;
use crate::store::{Db, Result};
use crate::workflow::{Node, NodeKind, Workflow};

type Step = (NodeKind, String);

pub(super) struct Order {
    /// A runner that stays up keeps no order, since its branches need never drain.
    is_kept: bool,
    held: Mutex<HashSet<Step>>,
    released: Mutex<HashSet<Step>>,
}

impl Order {
    pub fn new(is_kept: bool) -> Self {
        Self { is_kept, held: Mutex::default(), released: Mutex::default() }
    }

    /// Whether this step's turn has come. One that is refused is held until it asks again or is released.
    pub fn allows(&self, db: &Db, kind: NodeKind, name: &str) -> Result<bool> {
        let step = (kind, name.to_owned());
        if !self.is_kept || self.released.lock().contains(&step) || has_drained(db, kind, name)? {
            self.held.lock().remove(&step);
            return Ok(true);
        }
        self.held.lock().insert(step);
        Ok(false)
    }

    /// When all else is at rest: releases the held steps that wait for no other. Returns whether any was held.
    pub fn release(&self, workflow: &Workflow) -> bool {
        let held = std::mem::take(&mut *self.held.lock());
        let is_first = |(kind, name): &&Step| {
            !workflow.upstream_of(*kind, name).iter().any(|node| held.contains(&(node.kind, node.name.clone())))
        };
        // Anything may raise an event, so whatever follows from events comes last.
        let (last, first): (Vec<_>, Vec<_>) =
            held.iter().filter(is_first).cloned().partition(|(kind, name)| follows_events(workflow, *kind, name));
        self.released.lock().extend(if first.is_empty() { last } else { first });
        !held.is_empty()
    }
}

fn follows_events(workflow: &Workflow, kind: NodeKind, name: &str) -> bool {
    let Some(events) = &workflow.settings().events else { return false };
    workflow.upstream_of(kind, name).iter().any(|node| node.kind == NodeKind::Datapool && node.name == events.datapool)
}

fn has_drained(db: &Db, kind: NodeKind, name: &str) -> Result<bool> {
    let workflow = db.workflow()?;
    let upstream = workflow.upstream_of(kind, name);
    let has_files = kind == NodeKind::Parser || upstream.iter().any(|node| node.kind == NodeKind::Parser);
    if has_files || follows_events(&workflow, kind, name) {
        return Ok(false);
    }
    let due = db.due_timers(db.now)?;
    for node in upstream {
        if due.iter().any(|timer| timer.name == node.name) || !is_at_rest(db, node)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_at_rest(db: &Db, node: &Node) -> Result<bool> {
    Ok(match node.kind {
        NodeKind::Datasource => !db.has_unfinished_run(&node.name)?,
        NodeKind::Automation => !db.has_active_task(&node.name)?,
        NodeKind::Datapool => {
            let (pool, state) = db.pool_named(&node.name)?;
            pool.spec().trigger == Trigger::Never || state.counts.unfinished() == 0
        }
        NodeKind::Parser | NodeKind::Directory => false,
    })
}
