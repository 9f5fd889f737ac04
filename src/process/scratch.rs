//! Private folders for the files that processes are given. None outlasts its owner, however that ends.
//!
//! The owner removes its own. If it is killed, its guard does. If both are, the next to make one does, and knows an
//! abandoned folder by its lock being free.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::guard::{MARKER, MARKER_PREFIX, Ward};

pub struct Scratch(Mutex<Locked>);

struct Locked {
    folder: TempDir,
    _lock: File,
}

impl Locked {
    fn new() -> io::Result<Self> {
        loop {
            let folder = private().prefix(&prefix(&MARKER)).tempdir()?;
            let lock = File::open(folder.path()).and_then(|lock| lock.lock().map(|()| lock));
            // Until it was locked, another runner could take it for abandoned.
            if folder.path().exists() {
                return Ok(Self { folder, _lock: lock? });
            }
        }
    }
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        for other in folders(MARKER_PREFIX) {
            if let Ok(folder) = File::open(&other)
                && folder.try_lock().is_ok()
            {
                let _ = fs::remove_dir_all(other);
            }
        }
        Ok(Self(Mutex::new(Locked::new()?)))
    }

    /// A new folder, if whatever cleans the temporary files has removed the last.
    pub fn path(&self) -> PathBuf {
        let mut current = self.0.lock();
        if !current.folder.path().exists()
            && let Ok(new) = Locked::new()
        {
            *current = new;
        }
        current.folder.path().into()
    }

    /// A folder inside it, which the guard has in its care before any process is started.
    pub fn subfolder(&self) -> io::Result<TempDir> {
        Ward::new()?;
        private().prefix("run-").tempdir_in(self.path())
    }
}

fn private() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o700));
    builder
}

fn prefix(marker: &str) -> String {
    marker.to_lowercase().replace(['_', '='], "-")
}

/// This user's folders of the processes whose markers begin like this.
fn folders(marker: &str) -> impl Iterator<Item = PathBuf> {
    let (prefix, user) = (prefix(marker), rustix::process::geteuid().as_raw());
    let entries = std::env::temp_dir().read_dir().into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .filter(move |entry| entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user))
        .map(|entry| entry.path())
}

pub(super) fn remove_those_of(marker: &str) {
    folders(marker).for_each(|folder| _ = fs::remove_dir_all(folder));
}
