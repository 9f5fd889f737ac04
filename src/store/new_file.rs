//! Writes a file that appears whole or not at all, outlasts a power cut, and overwrites nothing.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Its content goes into `hidden`, which only its owner can read.
pub(super) struct NewFile<'a> {
    pub hidden: NamedTempFile,
    path: &'a Path,
    folder: &'a Path,
}

impl<'a> NewFile<'a> {
    pub fn begin(path: &'a Path) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Self { hidden: NamedTempFile::new_in(folder)?, path, folder })
    }

    /// Fails with `AlreadyExists` if the name is taken. Whatever has the name is synced all the same.
    pub fn finish(self) -> io::Result<()> {
        self.hidden.as_file().sync_all()?;
        let named = self.hidden.persist_noclobber(self.path);
        File::open(self.folder)?.sync_all()?;
        named.map(drop).map_err(|failure| failure.error)
    }
}
