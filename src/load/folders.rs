//! Outputs to folders. A job's file is written hidden and synced, then its slice is committed, then it is renamed.
//!
//! A hidden name holds the load's turn, and only the files that the store lists are ever renamed. So each appears once,
//! whatever a crashed or fenced runner has left behind.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::Result;
use super::disk::{self, Failing};
use crate::format::{FileHeader, JobPlace, Record, Records, Writer};
use crate::manifest::OutputFormat;
use crate::route::Packed;
use crate::store::{Load, Staged, Store};
use crate::workflow::{Output, Target};
use crate::xpath::Object;

pub(super) struct Folders<'a> {
    load: &'a Load,
    outputs: &'a [Output],
    /// How the hidden names begin. The time sets them apart from another store's.
    prefix: String,
}

/// A hidden file that is being written.
pub(super) struct Draft {
    writer: Writer<File>,
    path: PathBuf,
    staged: Staged,
}

impl<'a> Folders<'a> {
    pub fn of(load: &'a Load, outputs: &'a [Output]) -> Self {
        Self { load, outputs, prefix: format!(".load-{}-{}-", load.id, load.created_at.0) }
    }

    fn target(&self, output: usize) -> Option<(&'a Path, OutputFormat)> {
        match &self.outputs.get(output)?.target {
            Target::Directory { path, format } => Some((path, *format)),
            Target::Pool(_) => None,
        }
    }

    fn hidden(&self, Staged { output, job, turn }: Staged) -> (PathBuf, OutputFormat) {
        let (folder, format) = self.target(output).expect("only a folder takes files");
        (folder.join(format!("{}{turn}-{output}-{job}.part", self.prefix)), format)
    }

    pub fn draft(&self, output: usize, place: JobPlace, header: &FileHeader) -> Result<Draft> {
        let staged = Staged { output, job: place.number, turn: self.load.turn };
        let (path, format) = self.hidden(staged);
        let writer = Writer::new(format, disk::create(&path)?, header, place.eof).failing("write", &path)?;
        Ok(Draft { writer, path, staged })
    }

    /// Syncs the folders that hold these files.
    pub fn sync(&self, files: &[Staged]) -> Result<()> {
        let folders: BTreeSet<_> = files.iter().filter_map(|file| Some(self.target(file.output)?.0)).collect();
        folders.into_iter().try_for_each(disk::sync_folder)
    }

    /// Renames those of the files that are still hidden.
    pub fn publish(&self, files: &[Staged]) -> Result<()> {
        for &file in files {
            let (path, format) = self.hidden(file);
            disk::reveal(&path, disk::output_name(&self.load.source, self.load.id, file.job as i64, format).as_ref())?;
            crate::crash::point("load.file-shown");
        }
        self.sync(files)
    }

    /// Removes those of the files that are still hidden.
    pub fn discard(&self, files: &[Staged]) -> Result<()> {
        files.iter().try_for_each(|file| disk::remove(&self.hidden(*file).0))
    }

    /// Shows the files that an earlier try committed, and removes those that it did not.
    pub fn recover(&self, store: &Store) -> Result<()> {
        if self.load.is_first_try() {
            return Ok(());
        }
        self.publish(self.load.staged.as_deref().unwrap_or_default())?;
        self.sweep(store)
    }

    /// Removes every hidden file of the load.
    pub fn sweep(&self, store: &Store) -> Result<()> {
        for (folder, _) in (0..self.outputs.len()).filter_map(|output| self.target(output)) {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let hidden: Vec<_> =
                entries.filter(|entry| entry.file_name().as_bytes().starts_with(self.prefix.as_bytes())).collect();
            // Asked after the listing, so that none of these can be a successor's.
            store.read(|db| db.held_load(self.load.ticket()))?;
            hidden.iter().try_for_each(|entry| disk::remove(&entry.path()))?;
        }
        Ok(())
    }
}

impl Draft {
    pub fn write(&mut self, record: Record) -> Result<()> {
        self.writer.write(record).failing("write", &self.path)
    }

    pub fn write_packed(&mut self, values: &Packed) -> Result<()> {
        let values = values.to_map().map_err(io::Error::from);
        values.and_then(|values| write_values(&mut self.writer, &values)).failing("write", &self.path)
    }

    pub fn finish(self) -> Result<Staged> {
        self.writer.finish().and_then(|file| file.sync_all()).failing("write", &self.path)?;
        Ok(self.staged)
    }
}

/// Writes values that come as JSON as one record.
pub fn write_values(writer: &mut Writer<impl Write>, values: &Map<String, Value>) -> io::Result<()> {
    writer.write(Records::copy_of(&Object::from(values)).as_job())
}
