//! How records are grouped into jobs, and what a job says about its file.

use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::value::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JobSize {
    #[default]
    Record,
    /// At least one.
    Records(u64),
    File,
}

impl JobSize {
    /// The place of the record with this index, among `total` good ones.
    #[inline]
    pub(super) fn place(self, index: u64, total: u64) -> JobPlace {
        let (job, within, size) = match self {
            Self::Record => (index, 0, 1),
            Self::Records(size) => (index / size, index % size, size),
            Self::File => (0, index, total),
        };
        JobPlace {
            number: job + 1,
            is_first: within == 0,
            is_last: within + 1 == size || index + 1 == total,
            eof: (job + 1) * size >= total,
        }
    }
}

/// Where a record stands in its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobPlace {
    /// The job's number in the file, from 1.
    pub number: u64,
    pub is_first: bool,
    pub is_last: bool,
    /// The job is the file's last.
    pub eof: bool,
}

/// The fields of a job's header that are the same for the whole file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileHeader {
    pub full_name: String,
    pub file_name: String,
    pub location: String,
    pub read_protected: bool,
    pub write_protected: bool,
    pub size: u64,
    pub last_modified: String,
}

impl FileHeader {
    /// `path` is where the file arrived, which need not be where it is read.
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let mode = metadata.permissions().mode();
        let modified = metadata.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
        Self {
            full_name: path.display().to_string(),
            file_name: path.file_name().unwrap_or_default().display().to_string(),
            location: path.parent().unwrap_or(&path).display().to_string(),
            read_protected: mode & 0o444 == 0,
            write_protected: mode & 0o222 == 0,
            size: metadata.len(),
            last_modified: modified.map(|time| format!("{time:.3}")).unwrap_or_default(),
        }
    }

    /// The values of `xpath::HEADER`.
    pub fn values(&self, eof: bool) -> [Value<'_>; 8] {
        [
            Value::Text(&self.full_name),
            Value::Text(&self.file_name),
            Value::Text(&self.location),
            Value::Boolean(self.read_protected),
            Value::Boolean(self.write_protected),
            Value::Integer(self.size as i64),
            Value::Text(&self.last_modified),
            Value::Boolean(eof),
        ]
    }
}
