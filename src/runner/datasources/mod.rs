//! Runs datasources: a thread for each load, which runs the script and then loads what it printed.
//!
//! Until its output is safe, an interrupted run starts again from its input. After that it goes on from that output,
//! and the script, which might print something else, is not asked twice.

mod input;
mod script;
mod spool;
mod stderr;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Duty, Outlook, Shift, secrets};
use crate::crash;
use crate::format::{FileHeader, Progress};
use crate::load::{self, Input, Loader, Recipe};
use crate::process::Mask;
use crate::store::{Conclusion, Db, Error, Load, Result};
use crate::workflow::{Datasource, NodeKind, Workflow};
use spool::Spool;

/// A load that this runner could not bring to an end is not begun more often than this.
const REST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Datasources {
    /// For `reload`: only this one, and those that it feeds.
    only: Option<String>,
    has_begun: bool,
    /// The latest try of each. Its thread shares the `Progress` while it lives.
    tries: HashMap<String, (Arc<Progress>, Instant)>,
}

impl Duty for Datasources {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        if shift.is_aborted() {
            self.tries.values().for_each(|(progress, _)| progress.stop());
        }
        let mut expecting = false;
        if !shift.is_closing() {
            self.begin(shift)?;
            let ready = shift.store.read(|db| self.ready(db, shift))?;
            // While bots fill every place, they keep `run --once` going.
            for load in ready.into_iter().take(shift.free_processes()) {
                let is_resting = load.runner.is_some()
                    && self.tries.get(&load.source).is_some_and(|(_, since)| since.elapsed() < REST);
                expecting |= is_resting;
                if !is_resting {
                    self.start(shift, &load)?;
                }
            }
        }
        Ok(Outlook { busy: shift.scripts.count() > 0, expecting, ..Outlook::default() })
    }
}

impl Datasources {
    pub fn only(name: &str) -> Self {
        Self { only: Some(name.to_owned()), ..Self::default() }
    }

    fn begin(&mut self, shift: &Shift) -> Result<()> {
        if !self.has_begun {
            spool::sweep(&shift.store)?;
            if shift.options.once && self.only.is_none() {
                let runner = shift.runner.clone();
                shift.store.write(move |tx| tx.request_runs_for_once(&runner)).wait()?;
            }
            self.has_begun = true;
        }
        Ok(())
    }

    /// The loads that this runner could begin now, oldest first.
    fn ready(&self, db: &Db, shift: &Shift) -> Result<Vec<Load>> {
        let mut ready = Vec::new();
        for load in db.next_runs()? {
            let is_at_work = self.tries.get(&load.source).is_some_and(|(progress, _)| Arc::strong_count(progress) > 1);
            if is_at_work || load.runner.is_some_and(|holder| holder != shift.runner.id) {
                continue;
            }
            let workflow = db.workflow_at(if load.has_output() { load.revision } else { db.revision })?;
            let labels = workflow.datasource(&load.source).map_or(&[][..], |datasource| &datasource.spec.runs_on);
            let is_ready = shift.runner.has_labels(labels)
                && match &self.only {
                    Some(name) => descends_from(&workflow, &load.source, name),
                    None if load.upstream.is_some() => true,
                    None => shift.order.allows(db, NodeKind::Datasource, &load.source)?,
                };
            if is_ready {
                ready.push(load);
            }
        }
        Ok(ready)
    }

    fn start(&mut self, shift: &Arc<Shift>, load: &Load) -> Result<()> {
        let (id, runner) = (load.id, shift.runner.clone());
        let Some(load) = shift.store.write(move |tx| tx.begin_run(id, &runner)).wait()? else { return Ok(()) };
        crash::point("datasource.begun");
        let progress = Arc::<Progress>::default();
        self.tries.insert(load.source.clone(), (progress.clone(), Instant::now()));
        shift.spawn(&shift.scripts, move |shift| drive(shift, &load, &progress))
    }
}

fn descends_from(workflow: &Workflow, name: &str, first: &str) -> bool {
    let feeder = |name: &&str| match workflow.datasource(name)?.feeder() {
        Some((NodeKind::Datasource, feeder)) => Some(feeder),
        _ => None,
    };
    std::iter::successors(Some(name), feeder).any(|name| name == first)
}

/// One try at one load.
struct Run<'a> {
    shift: &'a Shift,
    load: &'a Load,
    workflow: &'a Workflow,
    datasource: &'a Datasource,
    mask: Mask,
}

fn drive(shift: &Shift, load: &Load, progress: &Progress) -> Result<()> {
    let workflow = &shift.store.read(|db| db.workflow_at(load.revision))?;
    let lacking = || Error::Broken(format!("the revision of {} lacks its datasource", load.title()));
    let datasource = workflow.datasource(&load.source).ok_or_else(lacking)?;
    let run = Run { shift, load, workflow, datasource, mask: secrets::mask(workflow, &[]) };
    let ended = run.work(progress).or_else(|error| match error {
        load::Error::Disk(why) => run.fail("DISK_ERROR", "a file cannot be read or written", &why),
        other => Err(other),
    });
    match ended {
        Ok(load) if load.has_output() => Ok(()),
        Ok(load) => {
            spool::discard(&shift.store, load.id);
            Ok(())
        }
        Err(load::Error::Store(error)) => Err(error),
        // The load goes back to the queue when this runner signs off.
        Err(_) => Ok(()),
    }
}

impl Run<'_> {
    fn work(&self, progress: &Progress) -> load::Result<Load> {
        let (store, ticket) = (&self.shift.store, self.load.ticket());
        if self.load.has_output() {
            let Some(spool) = Spool::reopen(store, self.load)? else {
                let (records, why) = (self.load.records, "the script's output is gone from the store's `spool` folder");
                let message = format!("{why}, and only its first {records} records were loaded");
                return self.fail("OUTPUT_LOST", "the script's output is lost", &message);
            };
            return self.read(self.load, spool, progress);
        }
        let mut spool = Spool::create(store, self.load)?;
        let last_note = match script::run(self, &mut spool)? {
            script::Outcome::Succeeded { last_note } => last_note,
            script::Outcome::Failed(why) => return self.fail("SCRIPT_FAILED", "the script failed", &why),
        };
        crash::point("datasource.script-ended");
        spool.secure(store, ticket)?;
        crash::point("datasource.output-kept");
        let load = self.shift.persist(move |tx| tx.note_output_is_safe(ticket, last_note))?;
        crash::point("datasource.output-noted");
        self.read(&load, spool, progress)
    }

    fn read(&self, load: &Load, spool: Spool, progress: &Progress) -> load::Result<Load> {
        let name = format!("{}.out", load.source);
        let mut input = Input::new(spool.into_file(), Path::new(&name))?;
        // The same on whichever runner resumes it.
        input.header =
            FileHeader { full_name: name.clone(), file_name: name, size: input.size(), ..FileHeader::default() };
        let recipe = Recipe { mask: Some(&self.mask), ..Recipe::of_datasource(self.datasource) };
        Loader { store: &self.shift.store, load, recipe, input: &input, progress, on_slice: &|| () }.run()
    }

    fn fail(&self, code: &str, summary: &str, why: &str) -> load::Result<Load> {
        load::end(&self.shift.store, self.load, Conclusion::failed(code, summary, &self.mask.hide(why)))
    }
}
