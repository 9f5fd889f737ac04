//! An open file that is to be loaded, and what tells whether it is still the same.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::disk::{self, Failing};
use super::{Error, Result};
use crate::format::{Checked, Code, FileFault, FileHeader, Increment, Progress, ReadError, Reader};

pub struct Input {
    file: File,
    metadata: Metadata,
    pub header: FileHeader,
    pub digest: String,
    /// Set for the copy of what a growing file has gained.
    pub increment: Option<Increment>,
}

impl Input {
    /// `arrival` is the path that the header names. Its extension may tell the file's type.
    pub fn new(file: File, arrival: &Path) -> Result<Self> {
        let metadata = file.metadata().failing("read", arrival)?;
        let (header, digest) = (FileHeader::of(arrival, &metadata), digest(&file).failing("read", arrival)?);
        Ok(Self { file, metadata, header, digest, increment: None })
    }

    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    pub(super) fn check<'r>(&self, reader: &'r Reader, progress: &Progress) -> Result<Checked<'r>, ReadError> {
        let file = self.file.try_clone()?;
        match &self.increment {
            Some(increment) => reader.check_increment(file, increment, &self.header, progress),
            None => reader.check(file, &self.header, progress),
        }
    }

    pub(super) fn has_changed(&self) -> Result<bool, Error> {
        let now = self.file.metadata().failing("read", Path::new(&self.header.full_name))?;
        Ok(!disk::is_unchanged(&self.metadata, &now))
    }
}

pub fn digest(file: &File) -> io::Result<String> {
    let (mut hash, mut block, mut offset) = (Xxh3::new(), vec![0; 64 << 10], 0);
    loop {
        let read = file.read_at(&mut block, offset)?;
        if read == 0 {
            return Ok(format!("{:032x}", hash.digest128()));
        }
        hash.update(&block[..read]);
        offset += read as u64;
    }
}

/// `released` records had been committed by then.
pub(super) fn changed(released: i64) -> FileFault {
    let message = match released {
        0 => "the file changed while it was read; load it again once it is complete".to_owned(),
        _ => format!("the file changed after its first {released} records were loaded; load only the rest of it again"),
    };
    FileFault { code: Code::FileChanged, line: None, message }
}
