//! Starts commands, feeds and drains their pipes, hides secrets in what they say, and ends their process trees.
//!
//! Everything blocks the calling thread, and starts no other. When a call returns a `Finished`, or its process is
//! dropped, the process has been reaped and its group is gone. Should this process die first, the guard ends them.

mod child;
mod conversation;
mod environment;
mod guard;
mod init;
mod lines;
mod log;
mod mask;
mod scratch;
mod spawn;
mod stop;
mod tree;

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

pub use conversation::{Conversation, Heard};
pub use environment::{Environment, SecretError, secret_from_env, secret_from_file};
pub use guard::guard_with;
pub use lines::Lines;
pub use mask::{Mask, MaskedStream};
pub use scratch::Scratch;
pub use spawn::StartError;
pub use stop::Stop;

use child::Child;

/// The first call in `main`, while there is only one thread. In the guard and in PID 1 it does not return.
pub fn prepare() {
    // A parent that ignores this signal passes that on, and exit statuses would then be thrown away.
    // SAFETY: restoring a signal's default action has no precondition.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    guard::serve_if_asked();
    init::serve_if_pid_one();
    guard_with("/proc/self/exe".into());
}

/// Takes bytes as they come, in pieces that need not end with a line or a character.
pub type Sink<'s> = &'s mut dyn FnMut(&[u8]);

/// What to start. It can be run any number of times, from any number of threads.
#[derive(Clone, Debug)]
pub struct Command {
    /// The program and its arguments. A program with a slash is relative to `folder`; any other is looked up in PATH.
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    pub environment: Environment,
    /// Applied to all that goes to the log.
    pub mask: Mask,
    pub timeout: Option<Duration>,
    /// The time between TERM and KILL.
    pub grace: Duration,
    /// Any of these ends the process.
    pub stops: Vec<Stop>,
}

/// Where a process's stdout goes.
pub enum Stdout<'s> {
    /// To the log, masked, beside stderr.
    Log,
    Sink(Sink<'s>),
    File(&'s File),
}

impl Command {
    pub fn new(
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        folder: impl Into<PathBuf>,
        environment: Environment,
    ) -> Self {
        Self {
            arguments: arguments.into_iter().map(Into::into).collect(),
            folder: folder.into(),
            environment,
            mask: Mask::default(),
            timeout: None,
            grace: Duration::from_secs(5),
            stops: Vec::new(),
        }
    }

    /// Runs it to its end. `log` is given its stderr, masked.
    pub fn run(&self, stdin: &[u8], stdout: Stdout, log: Sink) -> Result<Finished, StartError> {
        let (file, sink) = match stdout {
            Stdout::Log => (None, None),
            Stdout::Sink(sink) => (None, Some(sink)),
            Stdout::File(file) => (Some(file), None),
        };
        let mut child = Child::start(self, file)?;
        child.send(stdin);
        Ok(child.finish(sink, log))
    }

    /// Starts it for an exchange of lines.
    pub fn converse(&self) -> Result<Conversation, StartError> {
        Child::start(self, None).map(Conversation::new)
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub end: End,
    /// The last few kilobytes of stderr, masked.
    pub stderr_tail: String,
    /// It exited while processes that it had started were still running, and those were ended.
    pub left_processes: bool,
}

impl Finished {
    /// The last line of stderr that is not blank.
    pub fn last_line(&self) -> Option<&str> {
        self.stderr_tail.rsplit(['\n', '\r']).map(str::trim).find(|line| !line.is_empty())
    }

    /// How it ended and what it said last, to complete a sentence such as "the script …".
    pub fn account(&self) -> String {
        self.last_line().map_or_else(|| self.end.to_string(), |line| format!("{}: {line}", self.end))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    /// By a signal that did not come from here.
    Signaled(i32),
    TimedOut,
    Stopped,
}

impl End {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }

    pub fn exit_code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            _ => None,
        }
    }

    /// The signal that its exit code tells of: a shell exits with 128 plus the one that ended its command.
    pub fn relayed_signal(self) -> Option<i32> {
        use libc::{SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
        const HARMLESS: [i32; 8] = [SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH];
        Some(self.exit_code()? - 128).filter(|signal| (1..32).contains(signal) && !HARMLESS.contains(signal))
    }
}

/// Completes a sentence such as "the script …".
impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => match self.relayed_signal() {
                Some(signal) => write!(f, "exited with code {code}, which stands for an end by signal {signal}"),
                None => write!(f, "exited with code {code}"),
            },
            Self::Signaled(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("ran past its `timeout` and was ended"),
            Self::Stopped => f.write_str("was stopped"),
        }
    }
}
