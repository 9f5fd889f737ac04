//! A script's output, kept until its load has ended.
//!
//! With SQLite it is a synced file in the store's folder. With PostgreSQL the next runner may be on another machine,
//! so the file is a nameless one, and its content is saved in the database.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::load::disk::{self, Failing};
use crate::load::{Result, unsaved};
use crate::store::{self, Load, OWN_OUTPUT, Store, Ticket};

pub(super) struct Spool {
    file: File,
    /// Where the file is, for a message.
    folder: PathBuf,
}

impl Spool {
    pub fn create(store: &Store, load: &Load) -> Result<Self> {
        let Some(folder) = store.spool_folder() else {
            let folder = std::env::temp_dir();
            return Ok(Self { file: tempfile::tempfile_in(&folder).failing("write in", &folder)?, folder });
        };
        disk::make_folder(&std::path::absolute(&folder).failing("find", &folder)?)?;
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(true).mode(0o600);
        Ok(Self { file: options.open(folder.join(load.id.to_string())).failing("write in", &folder)?, folder })
    }

    pub fn reopen(store: &Store, load: &Load) -> Result<Option<Self>> {
        if let Some(folder) = store.spool_folder() {
            return match File::open(folder.join(load.id.to_string())) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                opened => Ok(Some(Self { file: opened.failing("read in", &folder)?, folder })),
            };
        }
        let mut spool = Self::create(store, load)?;
        Ok(store.read_stream(load.id, OWN_OUTPUT, |bytes| spool.append(bytes))?.then_some(spool))
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).failing("write in", &self.folder)
    }

    /// From its start.
    pub fn content(&self) -> io::Result<&File> {
        (&self.file).rewind().map(|()| &self.file)
    }

    /// Makes it outlast this process and this machine's power.
    pub fn secure(&self, store: &Store, ticket: Ticket) -> Result<()> {
        if store.spool_folder().is_some() {
            self.file.sync_all().failing("write in", &self.folder)?;
            return disk::sync_folder(&self.folder);
        }
        let mut stream = store.save_stream(ticket, OWN_OUTPUT);
        self.content()
            .and_then(|mut file| io::copy(&mut file, &mut stream))
            .and_then(|_| stream.flush())
            .map_err(unsaved)
    }

    pub fn into_file(self) -> File {
        self.file
    }
}

pub(super) fn discard(store: &Store, load: i64) {
    if let Some(Err(error)) = store.spool_folder().map(|folder| disk::remove(&folder.join(load.to_string()))) {
        tracing::warn!("{error}");
    }
}

/// Removes what an earlier runner left of loads that no longer need it.
pub(super) fn sweep(store: &Store) -> store::Result<()> {
    let entries = store.spool_folder().as_deref().map(Path::read_dir).into_iter().flatten().flatten().flatten();
    for id in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        match store.read(|db| db.load(id)) {
            Ok(load) if load.has_output() => {}
            Err(error) if error.is_the_stores() => return Err(error),
            _ => discard(store, id),
        }
    }
    Ok(())
}
