//! A load's progress file. It is for people to read: nothing depends on it, so it is not synced and cannot fail a load.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;

use super::trip::Trip;
use crate::load::disk::{self, Failing};
use crate::store::{Load, LoadState, Store};

const EVERY: Duration = Duration::from_millis(500);

pub(super) struct ProgressFile {
    path: Option<PathBuf>,
    load: i64,
    written: Mutex<Instant>,
}

impl ProgressFile {
    pub fn of(trip: &Trip) -> Self {
        let (load, folder) = (trip.load.id, trip.parser.progress_directory.as_ref());
        let path = folder.map(|folder| folder.join(format!("{}-{load}.json", trip.parser.name)));
        Self { path, load, written: Mutex::new(Instant::now()) }
    }

    /// Writes it now and then, while the load is read.
    pub fn update(&self, store: &Store, percent: u64) {
        let mut written = self.written.lock();
        if self.path.is_some()
            && written.elapsed() >= EVERY
            && let Ok(load) = store.read(|db| db.load(self.load))
        {
            *written = Instant::now();
            self.write(&load, Some(percent));
        }
    }

    pub fn write(&self, load: &Load, percent: Option<u64>) {
        let Some(path) = &self.path else { return };
        let mut progress = json!(load);
        progress["percent"] = percent.unwrap_or(if load.state == LoadState::Loaded { 100 } else { 0 }).into();
        let hidden = path.with_file_name(format!(".load-{}.progress", load.id));
        let written = disk::make_folder(disk::folder_of(path)).and_then(|()| {
            fs::write(&hidden, format!("{progress:#}\n"))
                .and_then(|()| fs::rename(&hidden, path))
                .failing("write", path)
        });
        if let Err(error) = written {
            tracing::warn!("{error}");
        }
    }
}
