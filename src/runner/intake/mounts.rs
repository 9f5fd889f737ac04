//! Tells a share from the bare mount point that it leaves behind, where a file would seem to have gone.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::trip::Trip;
use crate::load::{Error, Result, disk};
use crate::workflow::Parser;

/// Which of a parser's folders were mount points when a file was claimed, and on which machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mounts {
    host: String,
    input: bool,
    working: bool,
}

impl Mounts {
    pub fn of(parser: &Parser, host: &str) -> Self {
        let (input, working) = (is_mounted(&parser.input_directory), is_mounted(&parser.working_directory));
        Self { host: host.into(), input, working }
    }
}

impl Trip<'_> {
    pub fn require_input(&self) -> Result<()> {
        self.require(&self.parser.input_directory, self.notes.mounts.input)
    }

    pub fn require_working(&self) -> Result<()> {
        self.require(&self.parser.working_directory, self.notes.mounts.working)
    }

    fn require(&self, folder: &Path, was_mounted: bool) -> Result<()> {
        disk::require_folder(folder)?;
        let is_bare = || !is_mounted(folder) && folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if was_mounted && self.notes.mounts.host == self.shift.runner.host() && is_bare() {
            let advice = "mount it or, if it is gone for good, create a folder in it";
            return Err(Error::Disk(format!("the folder `{}` is no longer mounted; {advice}", folder.display())));
        }
        Ok(())
    }
}

fn is_mounted(folder: &Path) -> bool {
    let device = |path: &Path| path.metadata().ok().map(|folder| folder.dev());
    device(folder).zip(device(&folder.join(".."))).is_some_and(|(own, above)| own != above)
}
