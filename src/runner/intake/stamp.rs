//! What the system tells about a file without reading it.

use std::fs::{File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Differs whenever a file has been written, replaced or renamed, even if its writer has set its time back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub inode: u64,
    pub size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
        Self { inode: file.ino(), size: file.len(), modified, changed }
    }

    /// None unless there is a regular file, or a link to one.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(Metadata::is_file).as_ref().map(Self::of)
    }
}

/// Linux refuses a read lease on a file that is open for writing. It cannot tell for another user's file.
pub(super) fn is_open_for_writing(file: &File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    /// NFS, CIFS and SMB2 also refuse a lease when their server has not granted one.
    const NETWORK_TYPES: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];
    // SAFETY: these commands take an integer, and the descriptor is open.
    let control = |command, argument: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } == 0;
    // A writer that comes during the lease raises a signal, which must be one that is ignored.
    if !control(F_SETSIG, libc::SIGURG) {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
        && rustix::fs::fstatfs(file).is_ok_and(|system| !NETWORK_TYPES.contains(&(system.f_type as u32)))
}
