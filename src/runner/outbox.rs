//! Writes the files of automations' `directory` outputs: hidden and synced, then committed, then renamed.
//!
//! A hidden name holds its writer's id, and only the one that the store names is ever renamed, so each file appears once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::shift::Running;
use super::{Duty, Outlook, Shift};
use crate::format::Writer;
use crate::load::disk::{self, Failing};
use crate::load::{self, write_values};
use crate::manifest::OutputFormat;
use crate::store::{self, Db, Letter, Result};
use crate::workflow::Target;

const LETTERS_AT_ONCE: usize = 256;
/// How long a folder that cannot be written is left alone.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Outbox {
    running: Running,
    seen: Option<u64>,
    /// When each folder last failed.
    troubles: Arc<Mutex<HashMap<store::Outbox, Instant>>>,
}

struct Folder {
    outbox: store::Outbox,
    path: PathBuf,
    format: OutputFormat,
}

impl Duty for Outbox {
    fn attend(&mut self, shift: &Arc<Shift>) -> Result<Outlook> {
        let generation = shift.store.changes().generation();
        let is_paused = |since: &Instant| since.elapsed() < PAUSE;
        let is_stale = self.seen != Some(generation) || !self.troubles.lock().values().all(is_paused);
        if is_stale && self.running.count() == 0 && !shift.is_closing() {
            let mut folders = shift.store.read(|db| folders(db, shift))?;
            self.seen = Some(generation);
            let mut troubles = self.troubles.lock();
            troubles.retain(|outbox, _| folders.iter().any(|folder| folder.outbox == *outbox));
            folders.retain(|folder| !troubles.get(&folder.outbox).is_some_and(is_paused));
            if !folders.is_empty() {
                let troubles = self.troubles.clone();
                shift.spawn(&self.running, move |shift| {
                    for folder in folders {
                        let Some(why) = folder.write_some(shift)? else {
                            troubles.lock().remove(&folder.outbox);
                            continue;
                        };
                        if troubles.lock().insert(folder.outbox.clone(), Instant::now()).is_none() {
                            tracing::error!("{}: {why}", folder.outbox.automation);
                        }
                    }
                    Ok(())
                })?;
            }
        }
        Ok(Outlook { busy: self.running.count() > 0, ..Outlook::default() })
    }
}

/// The folders for which this runner has something to write.
fn folders(db: &Db, shift: &Shift) -> Result<Vec<Folder>> {
    let mut folders = Vec::new();
    for outbox in db.outboxes(&shift.runner)? {
        let workflow = db.workflow_at(outbox.revision)?;
        let automation =
            workflow.automation(&outbox.automation).filter(|bot| shift.runner.has_labels(&bot.spec.runs_on));
        let output = automation.and_then(|automation| automation.outputs.get(outbox.output as usize));
        if let Some(Target::Directory { path, format }) = output.map(|output| &output.target) {
            folders.push(Folder { outbox, path: path.clone(), format: *format });
        }
    }
    Ok(folders)
}

impl Folder {
    /// Gives what kept it from writing, if anything did.
    fn write_some(&self, shift: &Shift) -> Result<Option<String>> {
        let (runner, outbox) = (shift.runner.clone(), self.outbox.clone());
        let letters = shift.persist(move |tx| tx.claim_letters(&runner, &outbox, LETTERS_AT_ONCE))?;
        let ids: Vec<_> = letters.iter().map(|letter| letter.id).collect();
        match self.deliver(shift, &letters, ids.clone()) {
            Ok(()) => shift.persist(move |tx| tx.remove_letters(&ids)).map(|()| None),
            Err(load::Error::Store(error)) => Err(error),
            Err(error) => {
                let why = error.to_string();
                shift.persist(move |tx| tx.hold_letters(&ids, &why)).map(|()| Some(error.to_string()))
            }
        }
    }

    fn deliver(&self, shift: &Shift, letters: &[Letter], ids: Vec<i64>) -> load::Result<()> {
        let runner = shift.runner.clone();
        let own = runner.id;
        for letter in letters.iter().filter(|letter| letter.staged_by.is_none()) {
            self.write(letter, &self.hidden(letter, own))?;
            crate::crash::point("outbox.file-written");
        }
        disk::sync_folder(&self.path)?;
        crate::crash::point("outbox.written");
        shift.persist(move |tx| tx.stage_letters(&runner, &ids))?;
        crate::crash::point("outbox.staged");
        for letter in letters {
            disk::reveal(&self.hidden(letter, letter.staged_by.unwrap_or(own)), self.name(letter).as_ref())?;
            crate::crash::point("outbox.shown");
        }
        if letters.iter().any(|letter| letter.runner.is_some()) {
            self.sweep(letters)?;
        }
        disk::sync_folder(&self.path)
    }

    /// Removes what any number of earlier runners wrote of these letters, which have been shown.
    fn sweep(&self, letters: &[Letter]) -> load::Result<()> {
        let stems: HashSet<_> = letters.iter().map(|letter| self.hidden_stem(letter)).collect();
        for entry in self.path.read_dir().failing("read the folder", &self.path)?.flatten() {
            if entry.file_name().to_string_lossy().rsplit_once('-').is_some_and(|(stem, _)| stems.contains(stem)) {
                disk::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    fn name(&self, letter: &Letter) -> String {
        disk::output_name(&self.outbox.automation, letter.load.unwrap_or(0), letter.item, self.format)
    }

    fn hidden_stem(&self, letter: &Letter) -> String {
        format!(".{}.{}", self.name(letter), letter.id)
    }

    fn hidden(&self, letter: &Letter, runner: i64) -> PathBuf {
        self.path.join(format!("{}-{runner}.part", self.hidden_stem(letter)))
    }

    fn write(&self, letter: &Letter, path: &Path) -> load::Result<()> {
        let writer =
            Writer::new(self.format, disk::create(path)?, &letter.header.clone().unwrap_or_default(), letter.eof);
        let written = writer.and_then(|mut writer| {
            write_values(&mut writer, &letter.record)?;
            writer.finish()?.sync_all()
        });
        written.failing("write in", &self.path)
    }
}
