//! Brings a claimed file into its load's working folder. Its source goes only once it is safe there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::delta;
use super::stamp::Stamp;
use super::trip::{Notes, Trip};
use crate::load::disk::{self, Failing};
use crate::load::{Error, Result};
use crate::workflow::Parser;

pub(super) enum Fetched {
    /// The file is in the working folder.
    Safe,
    Gone,
    /// The file cannot be taken out of the input folder, for this reason, though others may be.
    Stuck(String),
}

impl Trip<'_> {
    /// Where an earlier try put the file, if one did.
    fn set_aside(&self) -> Result<Option<PathBuf>> {
        let Some(filed) = &self.notes.filed else { return Ok(None) };
        let workflow = self.shift.store.read(|db| db.workflow_at(filed.revision))?;
        Ok(workflow.parser(&self.load.source).map(|parser| parser.error_directory.join(&filed.name)))
    }

    /// Where the file is to be fetched from, if it is there and is the one that was claimed.
    pub fn origin(&self) -> Result<Option<PathBuf>> {
        if let Some(path) = self.set_aside()? {
            return Ok(path.is_file().then_some(path));
        }
        let is_wanted = |stamp| stamp == self.notes.stamp || (self.load.retries > 0 && self.parser.leaves_files());
        let is_there = self.notes.increment.is_none() && Stamp::at(&self.arrival()).is_some_and(is_wanted);
        Ok(is_there.then(|| self.arrival()))
    }

    pub fn fetch(&mut self, growing: Option<&File>) -> Result<Fetched> {
        let (kept, hidden) = (self.kept(), self.hidden_in(&self.subfolder()));
        // The file may be in there already. Only a load that is withdrawn would leave it there unnoticed.
        if self.load.retries == 0 && self.origin()?.is_none() {
            self.require_working()?;
        }
        disk::make_folder(&self.subfolder())?;
        self.hold()?;
        let (origin, is_there) = (self.origin()?, disk::exists(&kept)?);
        let stays = self.parser.leaves_files() && self.notes.filed.is_none();
        match (&origin, growing.zip(self.notes.increment.as_ref())) {
            _ if is_there => {}
            (_, Some((file, (increment, mark)))) => {
                _ = disk::put(&kept, &hidden, |copy| delta::copy(file, increment, mark, copy))?;
            }
            (Some(from), None) if stays => {
                self.notes.stamp = Stamp::at(from).unwrap_or_default();
                disk::copy(from, &kept, &hidden)?;
            }
            (Some(from), None) => match disk::rename(from, &kept) {
                Ok(is_moved) => _ = is_moved || disk::copy(from, &kept, &hidden)?,
                Err(error) => return self.stuck(error),
            },
            (None, None) => {}
        }
        if !disk::exists(&kept)? {
            return Ok(Fetched::Gone);
        }
        crate::crash::point("intake.fetched");
        // It is still there if it had to be copied. A namesake that has come since is not its origin.
        if let Some(from) =
            self.origin()?.filter(|from| !stays && (self.notes.filed.is_none() || disk::have_same_content(from, &kept)))
        {
            if let Err(error) = disk::remove_synced(&from) {
                return self.stuck(error);
            }
        } else if !stays && self.load.retries == 0 {
            self.require_input()?;
        }
        crate::crash::point("intake.source-removed");
        if let Some(path) = self.set_aside()?.filter(|path| !path.exists()) {
            disk::remove(&path.with_file_name(disk::marked(path.file_name().unwrap_or_default(), "", disk::REASON)))?;
        } else if self.load.retries == 0 {
            remove_triggers(&self.parser, &self.notes)?;
        }
        Ok(Fetched::Safe)
    }

    /// Gives the error back unless it is the fault of this file alone, which is still as it was dropped.
    fn stuck(&self, error: Error) -> Result<Fetched> {
        let can_write = |folder: &Path| access(folder, Access::WRITE_OK).is_ok();
        let is_its_own =
            self.load.retries == 0 && can_write(&self.parser.input_directory) && can_write(&self.subfolder());
        if is_its_own && self.origin()?.is_some() { Ok(Fetched::Stuck(error.to_string())) } else { Err(error) }
    }

    /// Forgets the load of a file that is stuck, and only then its copy, which another runner might have gone on with.
    pub fn abandon(&self) -> Result<()> {
        let ticket = self.load.ticket();
        self.write(move |tx| tx.withdraw_load(ticket))?;
        if self.origin()?.is_some() {
            disk::remove(&self.kept())?;
        }
        let _ = fs::remove_dir(self.subfolder());
        Ok(())
    }

    /// Forgets the load of a file that went away, or changed, before it was fetched. A later scan sees it anew.
    pub fn withdraw(&self) -> Result<()> {
        disk::remove(&self.hidden_in(&self.subfolder()))?;
        // This fails if a runner that was thought dead has just moved the file in.
        if fs::remove_dir(self.subfolder()).is_err() && disk::exists(&self.kept())? {
            return Ok(());
        }
        self.require_working()?;
        let ticket = self.load.ticket();
        self.write(move |tx| tx.withdraw_load(ticket))
    }
}

/// Fails if the file, or a trigger of it, is known not to be removable, as another user's is in a sticky folder. That
/// spares a claim, and perhaps a copy, at every scan.
pub(super) fn check_removable(parser: &Parser, notes: &Notes) -> Result<()> {
    let own = (!parser.leaves_files()).then_some(&notes.name);
    for name in own.into_iter().chain(notes.triggers.iter().map(|trigger| &trigger.name)) {
        let path = parser.input_directory.join(name);
        // This removes no file: Linux checks the right to remove an entry before it sees that it is no folder.
        if rustix::fs::rmdir(&path) == Err(Errno::PERM) {
            return Err(Errno::PERM.into()).failing("move", &path);
        }
    }
    Ok(())
}

/// Removes the trigger files that have done their job. One that has come with a new file of the same name stays.
pub(super) fn remove_triggers(parser: &Parser, notes: &Notes) -> Result<()> {
    let stamp_of = |name| Stamp::at(&parser.input_directory.join(name));
    for trigger in &notes.triggers {
        let is_new = stamp_of(&notes.name).is_some_and(|stamp| stamp != notes.stamp)
            && stamp_of(&trigger.name) != Some(trigger.stamp);
        if !is_new && trigger.others.iter().all(|other| stamp_of(other).is_none()) {
            disk::remove_synced(&parser.input_directory.join(&trigger.name))?;
        }
    }
    Ok(())
}
