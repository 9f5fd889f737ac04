//! One running process, driven by one `poll` loop over its pipes, its exit and its stops.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread, retry_on_intr};
use rustix::process::{Pid, PidfdFlags, WaitOptions, WaitStatus, pidfd_open, test_kill_process_group, waitpid};

use super::guard::Ward;
use super::log::Log;
use super::spawn::spawn;
use super::tree::{GLANCE, Tree};
use super::{Command, End, Finished, Sink, StartError, Stop};

const READ_SIZE: usize = 64 * 1024;

/// How long a process that still holds a pipe, such as a `tee`, may go on writing after the leader has exited.
const LINGER: Duration = Duration::from_millis(500);

pub(super) struct Child {
    pid: Pid,
    /// Readable once the leader has exited.
    exit: OwnedFd,
    is_reaped: bool,
    ward: Ward,
    stdin: Option<PipeWriter>,
    unsent: Vec<u8>,
    /// How much of `unsent` has been written after all.
    sent: usize,
    closing_stdin: bool,
    /// Stdout and stderr, until they end.
    outputs: [Option<PipeReader>; 2],
    buffer: Vec<u8>,
    log: Log,
    stops: Vec<Stop>,
    grace: Duration,
    phase: Phase,
    /// When the phase next needs attention.
    due: Option<Instant>,
    end: Option<End>,
    left_processes: bool,
}

enum Phase {
    Running,
    /// The leader has exited, and its pipes are being read to their end.
    Lingering,
    Ending(Tree),
    Over,
}

impl Child {
    pub fn start(command: &Command, stdout_file: Option<&File>) -> Result<Self, StartError> {
        let failed = |error: io::Error| StartError::new(command, &error);
        let ward =
            Ward::new().map_err(|error| StartError::new(command, &format!("its guard did not start: {error}")))?;
        let (its_stdin, stdin) = io::pipe().map_err(failed)?;
        let (stdout, its_stdout) = io::pipe().map_err(failed)?;
        let (stderr, its_stderr) = io::pipe().map_err(failed)?;
        ioctl_fionbio(&stdin, true).map_err(|error| failed(error.into()))?;
        let streams = [its_stdin.as_fd(), stdout_file.map_or(its_stdout.as_fd(), AsFd::as_fd), its_stderr.as_fd()];
        let pid = spawn(command, &ward.marker, streams)?;
        drop((its_stdin, its_stdout, its_stderr));
        let exit = pidfd_open(pid, PidfdFlags::empty()).map_err(|error| {
            kill(pid, &ward, false);
            StartError::new(command, &format!("its exit cannot be watched, which takes Linux 5.3 or later: {error}"))
        })?;
        ward.list(&exit, Some(pid));
        Ok(Self {
            pid,
            exit,
            is_reaped: false,
            ward,
            stdin: Some(stdin),
            unsent: Vec::new(),
            sent: 0,
            closing_stdin: false,
            outputs: [Some(stdout), Some(stderr)],
            buffer: Vec::new(),
            log: Log::new(&command.mask),
            stops: command.stops.clone(),
            grace: command.grace,
            phase: Phase::Running,
            due: command.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            end: None,
            left_processes: false,
        })
    }

    pub fn id(&self) -> u32 {
        self.pid.as_raw_pid() as u32
    }

    /// Writes what the pipe takes now, and the rest in later turns. What the process will not read is dropped.
    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
        self.write();
    }

    /// Closes stdin once all has been sent.
    pub fn close_stdin(&mut self) {
        self.closing_stdin = true;
        self.write();
    }

    pub fn stdout_is_open(&self) -> bool {
        self.outputs[0].is_some()
    }

    /// Closes stdin and waits for the end. Without a sink of its own, stdout goes to the log.
    pub fn finish(mut self, mut stdout: Option<Sink>, log: Sink) -> Finished {
        self.close_stdin();
        while !matches!(self.phase, Phase::Over) {
            self.turn(None, &mut stdout, log);
        }
        let end = self.end.unwrap_or(End::Stopped);
        Finished { end, stderr_tail: self.log.finish(log), left_processes: self.left_processes }
    }

    /// Waits until something happens, or until `deadline`, and deals with it.
    pub fn turn(&mut self, deadline: Option<Instant>, stdout: &mut Option<Sink>, log: Sink) {
        let [writable, has_stdout, has_stderr, has_exited] = self.poll(deadline.into_iter().chain(self.due).min());
        if writable {
            self.write();
        }
        for (stream, _) in [has_stdout, has_stderr].into_iter().enumerate().filter(|(_, ready)| *ready) {
            self.read(stream, READ_SIZE, stdout, log);
        }
        if has_exited {
            self.reap();
        }
        if self.advance() {
            self.drain(stdout, log);
            self.ward.list(&self.exit, None);
            self.phase = Phase::Over;
        }
    }

    /// Which of stdin, stdout, stderr and the exit are ready.
    fn poll(&self, deadline: Option<Instant>) -> [bool; 4] {
        let [stdout, stderr] =
            self.outputs.each_ref().map(|pipe| pipe.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        let stdin =
            self.stdin.as_ref().filter(|_| !self.unsent.is_empty()).map(|pipe| PollFd::new(pipe, PollFlags::OUT));
        let wanted = [stdin, stdout, stderr, (!self.is_reaped).then(|| PollFd::new(&self.exit, PollFlags::IN))];
        let is_wanted = wanted.each_ref().map(Option::is_some);
        let stops = self.stops.iter().filter(|_| matches!(self.phase, Phase::Running));
        let mut watched: Vec<_> =
            wanted.into_iter().flatten().chain(stops.map(|stop| PollFd::new(stop, PollFlags::IN))).collect();
        let timeout =
            deadline.and_then(|deadline| Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok());
        // An interrupted poll has found nothing, and the next turn repeats it.
        let _ = poll(&mut watched, timeout.as_ref());
        let mut ready = watched.iter().map(|watched| !watched.revents().is_empty());
        is_wanted.map(|is_wanted| is_wanted && ready.next() == Some(true))
    }

    fn write(&mut self) {
        if let Some(stdin) = self.stdin.as_ref().filter(|_| !self.unsent.is_empty()) {
            match rustix::io::write(stdin, &self.unsent[self.sent..]) {
                Ok(length) => self.sent += length,
                Err(Errno::AGAIN | Errno::INTR) => {}
                Err(_) => self.stdin = None,
            }
        }
        if self.stdin.is_none() {
            self.sent = self.unsent.len();
        }
        if self.sent * 2 >= self.unsent.len() {
            self.unsent.drain(..std::mem::take(&mut self.sent));
        }
        if self.unsent.is_empty() && self.closing_stdin {
            self.stdin = None;
        }
    }

    /// Reads once from a pipe that is known to be ready.
    fn read(&mut self, stream: usize, size: usize, stdout: &mut Option<Sink>, log: Sink) {
        let Some(pipe) = &self.outputs[stream] else { return };
        self.buffer.clear();
        self.buffer.reserve(size);
        match (retry_on_intr(|| rustix::io::read(pipe, spare_capacity(&mut self.buffer))), stream, stdout) {
            (Ok(0) | Err(_), ..) => self.outputs[stream] = None,
            (Ok(_), 0, Some(sink)) => sink(&self.buffer),
            (Ok(_), 0, None) => self.log.stdout(&self.buffer, log),
            (Ok(_), ..) => self.log.stderr(&self.buffer, log),
        }
    }

    /// Takes what the pipes hold now, and waits for no process that still has them open.
    fn drain(&mut self, stdout: &mut Option<Sink>, log: Sink) {
        for stream in 0..self.outputs.len() {
            if let Some(Ok(waiting @ 1..)) = self.outputs[stream].as_ref().map(ioctl_fionread) {
                self.read(stream, waiting as usize, stdout, log);
            }
            self.outputs[stream] = None;
        }
    }

    fn reap(&mut self) {
        let status = reap(self.pid);
        self.is_reaped = true;
        self.stdin = None;
        self.end.get_or_insert(status);
        self.due = Some(Instant::now());
        if matches!(self.phase, Phase::Running) {
            (self.phase, self.due) = (Phase::Lingering, Some(Instant::now() + LINGER));
        }
    }

    /// Moves to the next phase if it is time. Returns whether nothing of the tree is left.
    fn advance(&mut self) -> bool {
        let is_due = self.due.is_some_and(|due| Instant::now() >= due);
        match &mut self.phase {
            Phase::Running if self.stops.iter().any(Stop::is_triggered) => self.end = Some(End::Stopped),
            Phase::Running if is_due => self.end = Some(End::TimedOut),
            Phase::Lingering if is_due || self.outputs.iter().all(Option::is_none) => {
                if self.outputs.iter().all(Option::is_none) && test_kill_process_group(self.pid).is_err() {
                    return true;
                }
            }
            Phase::Ending(tree) if is_due => {
                let has_ended = tree.has_ended();
                self.due = Some(Instant::now() + GLANCE);
                return has_ended && self.is_reaped;
            }
            _ => return false,
        }
        self.terminate();
        false
    }

    pub fn stop(&mut self) {
        if matches!(self.phase, Phase::Running) {
            self.end = Some(End::Stopped);
            self.terminate();
        }
    }

    fn terminate(&mut self) {
        let tree = Tree::terminate(vec![self.pid], self.ward.marker.as_bytes_with_nul(), self.grace);
        self.left_processes = self.is_reaped && !tree.was_empty();
        (self.phase, self.due) = (Phase::Ending(tree), Some(Instant::now()));
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !matches!(self.phase, Phase::Over) {
            kill(self.pid, &self.ward, self.is_reaped);
            self.ward.list(&self.exit, None);
        }
    }
}

fn kill(leader: Pid, ward: &Ward, is_reaped: bool) {
    Tree::terminate(vec![leader], ward.marker.as_bytes_with_nul(), Duration::ZERO).wait();
    if !is_reaped {
        reap(leader);
    }
}

fn reap(pid: Pid) -> End {
    let status = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty())).ok().flatten().map(|(_, status)| status);
    match status.and_then(WaitStatus::exit_status) {
        Some(code) => End::Exited(code),
        None => End::Signaled(status.and_then(WaitStatus::terminating_signal).unwrap_or(0)),
    }
}
