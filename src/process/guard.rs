//! The guard: a second process that ends all trees started from this one as soon as this one is gone, however it went.
//!
//! Its stdin is a pipe that nothing is written to and that closes when we die. Its stdout is a file in memory that
//! lists the live leaders, so that it sleeps through every start and exit. A process that is not listed yet, or that
//! outlived its leader, is found by its marker.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;

use super::tree::Tree;

const SUBCOMMAND: &str = "__guard";

pub(super) const MARKER_PREFIX: &str = "NIGHTDESK_TREE_";

/// Short, because another runner may soon take over the dead one's items.
const GRACE: Duration = Duration::from_secs(1);

static GUARD: Mutex<Option<Guard>> = Mutex::new(None);

/// The variable's name is ours alone, so that a runner started by a bot adds its marker beside it.
pub(super) static MARKER: LazyLock<String> = LazyLock::new(|| {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{MARKER_PREFIX}{}_{:X}=", std::process::id(), since_epoch.as_micros())
});

struct Guard {
    program: PathBuf,
    process: Option<Child>,
    leaders: Option<Arc<File>>,
}

/// Names the nightdesk binary that is run as the guard, when the first process starts.
pub fn guard_with(program: PathBuf) {
    GUARD.lock().get_or_insert(Guard { program, process: None, leaders: None });
}

/// One tree's place in the guard's care.
pub(super) struct Ward {
    /// An entry for the tree's environment.
    pub marker: CString,
    leaders: Option<Arc<File>>,
}

impl Ward {
    /// Starts the guard if it is not running.
    pub fn new() -> io::Result<Self> {
        static TREES: AtomicU64 = AtomicU64::new(0);
        let marker = CString::new(format!("{}{}", *MARKER, TREES.fetch_add(1, Ordering::Relaxed)))?;
        Ok(Self { marker, leaders: GUARD.lock().as_mut().map(Guard::awake).transpose()? })
    }

    /// Lists or clears a leader. A descriptor that stays open meanwhile has a number that no other tree uses.
    pub fn list(&self, slot: &OwnedFd, leader: Option<Pid>) {
        if let Some(leaders) = &self.leaders {
            // Should memory run out, the marker still leads the guard to the tree.
            let _ = leaders.write_all_at(&Pid::as_raw(leader).to_ne_bytes(), slot.as_raw_fd() as u64 * 4);
        }
    }
}

impl Guard {
    fn awake(&mut self) -> io::Result<Arc<File>> {
        let leaders = match &self.leaders {
            Some(leaders) => leaders,
            None => self.leaders.insert(Arc::new(memfd_create("leaders", MemfdFlags::CLOEXEC)?.into())),
        };
        if !self.process.as_mut().is_some_and(|process| matches!(process.try_wait(), Ok(None))) {
            let mut command = Command::new(&self.program);
            command.arg0("nightdesk").args([SUBCOMMAND, &MARKER]).env_clear().current_dir("/");
            command.env("TMPDIR", std::path::absolute(std::env::temp_dir())?);
            command.stdin(Stdio::piped()).stdout(leaders.try_clone()?).stderr(Stdio::null());
            // SAFETY: `setsid` is a bare system call. It keeps signals to our group or terminal from the guard.
            unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
            self.process = Some(command.spawn()?);
        }
        Ok(Arc::clone(leaders))
    }
}

pub(super) fn serve_if_asked() {
    let arguments: Vec<_> = std::env::args_os().collect();
    let [_, subcommand, marker] = arguments.as_slice() else { return };
    let marker = marker.to_string_lossy();
    if subcommand != SUBCOMMAND || !marker.starts_with(MARKER_PREFIX) || !marker.ends_with('=') {
        return;
    }
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let mut list = Vec::new();
    let _ = io::stdout().as_fd().try_clone_to_owned().and_then(|file| File::from(file).read_to_end(&mut list));
    let leaders = list.as_chunks().0.iter().map(|id| i32::from_ne_bytes(*id)).filter(|&id| id > 1);
    Tree::terminate(leaders.filter_map(Pid::from_raw).collect(), marker.as_bytes(), GRACE).wait();
    super::scratch::remove_those_of(&marker);
    std::process::exit(0);
}
