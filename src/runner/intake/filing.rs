//! Puts a file away once its load has ended: into the completion folder, into the error folder, or nowhere.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::trip::{FILE_MISSING, Filed, Trip, subfolder_name};
use crate::load::Result;
use crate::load::disk::{self, Failing};
use crate::manifest::PostProcessing;
use crate::store::{self, Load, LoadState, Step, Store};
use crate::workflow::Parser;

impl Trip<'_> {
    pub fn put_away(&mut self) -> Result<()> {
        let (parser, is_loaded) = (self.parser.clone(), self.load.state == LoadState::Loaded);
        // An increment that failed is nowhere else to be had.
        let stays = parser.leaves_files() && (is_loaded || self.notes.increment.is_none());
        let path = match parser.spec.post_processing {
            _ if stays => Some(self.arrival()),
            _ if !is_loaded => self.move_to(&parser.error_directory)?,
            PostProcessing::Move => self.move_to(&parser.completion_directory)?,
            PostProcessing::Delete | PostProcessing::Leave => Some(self.kept()),
        };
        crate::crash::point("intake.moved");
        if let Some(name) = path.as_deref().and_then(Path::file_name).filter(|_| !is_loaded) {
            self.write_reason(name)?;
        }
        let hook = parser.post_script.as_ref().filter(|_| self.load.state != LoadState::Skipped);
        let failure = hook
            .map(|hook| self.run_post_script(hook, &path.clone().unwrap_or_else(|| self.kept())))
            .transpose()?
            .flatten();
        crate::crash::point("intake.post-script-ran");
        // A load that can be retried must be closed with nothing left, and any other with nothing missing.
        if !is_loaded && path.is_some() {
            self.hold()?;
            clear(&self.subfolder())?;
            self.require_working_folder()?;
        }
        let last_path =
            path.map_or(self.load.path.clone(), |path| (path != self.kept()).then(|| path.display().to_string()));
        let ticket = self.load.ticket();
        self.load = self.write(move |tx| tx.close_load(ticket, last_path.as_deref(), failure.as_deref()))?;
        crate::crash::point("intake.closed");
        remove_subfolder(&self.load, &self.subfolder())
    }

    /// Gives the file's new path, unless it has gone missing. Its name is committed first, so it is moved only once.
    fn move_to(&mut self, folder: &Path) -> Result<Option<PathBuf>> {
        let kept = self.kept();
        let mut planned = self
            .notes
            .filed
            .clone()
            .filter(|filed| filed.retries == self.load.retries)
            .map(|filed| folder.join(filed.name));
        while disk::exists(&kept)? {
            disk::make_folder(folder)?;
            let to = match planned.take() {
                Some(to) => to,
                None => self.plan(folder)?,
            };
            self.hold()?;
            if disk::rename(&kept, &to)? {
                return Ok(Some(to));
            }
            if disk::copy(&kept, &to, &self.hidden_in(folder))? || disk::have_same_content(&kept, &to) {
                crate::crash::point("intake.copied-away");
                return disk::remove_synced(&kept).map(|()| Some(to));
            }
        }
        self.require_working_folder().map(|()| planned)
    }

    /// Unless the load has failed for the lack of its file, and so says where to look.
    fn require_working_folder(&self) -> Result<()> {
        let is_missed = self.load.fault.as_ref().is_some_and(|fault| fault["msgCode"] == FILE_MISSING);
        if is_missed { Ok(()) } else { self.require_working() }
    }

    fn plan(&mut self, folder: &Path) -> Result<PathBuf> {
        let is_stamped = self.parser.spec.add_timestamp && self.load.state == LoadState::Loaded;
        let wanted = if is_stamped { self.timestamped() } else { self.notes.name.clone() };
        let name = disk::free_name(folder, &wanted, &format!(".{}", self.load.id))?;
        let to = folder.join(&name);
        self.notes.filed = Some(Filed { name, revision: self.load.revision, retries: self.load.retries });
        let (ticket, path, notes) = (self.load.ticket(), to.display().to_string(), json!(self.notes));
        self.load = self.write(move |tx| tx.note_load(ticket, Step::File, Some(&path), Some(&notes)))?;
        crate::crash::point("intake.planned");
        Ok(to)
    }

    /// With YYYYMMDDHHMMSS and hundredths of a second after it.
    fn timestamped(&self) -> OsString {
        let now = self.shift.store.clock().now();
        let time = jiff::Timestamp::from_millisecond(now)
            .unwrap_or_default()
            .to_zoned_datetime(self.workflow.time_zone().clone());
        disk::marked(&self.notes.name, "", &format!(".{}{:02}", time.strftime("%Y%m%d%H%M%S"), now % 1000 / 10))
    }

    fn write_reason(&self, name: &OsStr) -> Result<()> {
        let Load { id, state, fault, message, file_name, .. } = &self.load;
        let mut reason = fault.clone().unwrap_or_else(|| json!({"msg": message}));
        for (key, value) in [("load", json!(id)), ("state", json!(state)), ("fileName", json!(file_name))] {
            reason[key] = value;
        }
        let hidden = self.hidden_in(&self.parser.error_directory);
        disk::write_once(&hidden, &disk::marked(name, "", disk::REASON), |mut file| {
            writeln!(file, "{reason:#}").failing("write", &hidden)
        })?;
        crate::crash::point("intake.reason-written");
        Ok(())
    }
}

fn clear(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.failing("remove", folder),
    }
}

/// Removes the subfolder of a load that is closed. That of a failed one goes only if it is empty.
fn remove_subfolder(load: &Load, folder: &Path) -> Result<()> {
    if load.state == LoadState::Loaded {
        return clear(folder);
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}

/// Removes the subfolders that a crash has left behind after their loads were closed.
pub(super) fn tidy(store: &Store, parser: &Parser) -> Result<()> {
    for entry in fs::read_dir(&parser.working_directory).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(id) = name.split_once('-').and_then(|(id, _)| id.parse().ok()) else { continue };
        match store.read(|db| db.load(id)) {
            Ok(load) if load.step.is_none() && subfolder_name(&load) == name => remove_subfolder(&load, &entry.path())?,
            Ok(_) | Err(store::Error::NotFound(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
