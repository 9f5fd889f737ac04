//! Finds and ends all that descends from a started process. This reads `/proc`, so it runs only when there is
//! something to end.
//!
//! A process belongs to the tree if it is in a leader's session, if it inherited the tree's marker variable, or if
//! its parent belongs. Only one that left the session, lost its parent and cleared its environment escapes.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// How often a tree that is being ended is looked at.
pub(super) const GLANCE: Duration = Duration::from_millis(20);

/// How long killed processes are waited for. One that outlasts this is stuck in the kernel, or is another user's.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Tree {
    leaders: Vec<Pid>,
    /// How the marker's entry in an environment starts.
    marker: Vec<u8>,
    /// Ids with start times, so that members are still known after their parents have gone, and no successor is.
    members: HashSet<(i32, u64)>,
    kill_at: Instant,
}

struct Entry {
    pid: i32,
    parent: i32,
    group: i32,
    session: i32,
    started: u64,
}

impl Tree {
    /// Sends TERM to the whole tree.
    pub fn terminate(leaders: Vec<Pid>, marker: &[u8], grace: Duration) -> Self {
        let mut tree =
            Self { leaders, marker: marker.to_vec(), members: HashSet::new(), kill_at: Instant::now() + grace };
        let living = tree.living();
        tree.signal(&living, Signal::TERM);
        // A suspended process would not act on it.
        tree.signal(&living, Signal::CONT);
        tree
    }

    /// Whether there was nothing to end.
    pub fn was_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Whether there is nothing more to wait for. Once the grace is over, this sends KILL to what is left.
    pub fn has_ended(&mut self) -> bool {
        let living = self.living();
        if Instant::now() >= self.kill_at {
            self.signal(&living, Signal::KILL);
        }
        living.is_empty() || Instant::now() >= self.kill_at + PATIENCE
    }

    pub fn wait(mut self) {
        while !self.has_ended() {
            std::thread::sleep(GLANCE);
        }
    }

    /// Each process gets the signal once, since many take a second TERM as an order to skip their clean-up.
    fn signal(&self, living: &[Entry], signal: Signal) {
        for &leader in &self.leaders {
            let _ = kill_process_group(leader, signal);
        }
        for pid in living.iter().filter(|entry| !self.leads(entry.group)).filter_map(|entry| Pid::from_raw(entry.pid)) {
            let _ = kill_process(pid, signal);
        }
    }

    fn leads(&self, id: i32) -> bool {
        self.leaders.iter().any(|leader| leader.as_raw_pid() == id)
    }

    fn living(&mut self) -> Vec<Entry> {
        let (mut living, mut others): (Vec<_>, Vec<_>) = processes().partition(|entry| {
            self.leads(entry.session) || self.members.contains(&(entry.pid, entry.started)) || self.is_marked(entry.pid)
        });
        let mut next = 0;
        while let Some(parent) = living.get(next).map(|entry| entry.pid) {
            living.extend(others.extract_if(.., |entry| entry.parent == parent));
            next += 1;
        }
        self.members.extend(living.iter().map(|entry| (entry.pid, entry.started)));
        living
    }

    fn is_marked(&self, pid: i32) -> bool {
        fs::read(format!("/proc/{pid}/environ")).is_ok_and(|entries| {
            entries.split_inclusive(|&byte| byte == 0).any(|entry| entry.starts_with(&self.marker))
        })
    }
}

fn processes() -> impl Iterator<Item = Entry> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|file| read_entry(file.ok()?.file_name().to_str()?.parse().ok()?))
}

/// None for a process that has ended, even if nobody has reaped it.
fn read_entry(pid: i32) -> Option<Entry> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name, in parentheses, may hold anything.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_ascii_whitespace().collect();
    let [state, parent, group, session, ..] = fields[..] else { return None };
    let (threads, started) = (*fields.get(17)?, fields.get(19)?.parse().ok()?);
    let has_ended = matches!(state, "Z" | "X") && matches!(threads, "0" | "1");
    let (parent, group, session) = (parent.parse().ok()?, group.parse().ok()?, session.parse().ok()?);
    (!has_ended).then_some(Entry { pid, parent, group, session, started })
}
