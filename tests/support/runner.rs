use std::fs::File;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::Desk;

/// A `nightdesk run` in the background. It is killed when the test ends.
pub struct Runner {
    child: Child,
    log: NamedTempFile,
    pub url: String,
}

impl Desk {
    /// Starts `run` with these further arguments, and returns once it has signed on.
    pub fn start(&self, arguments: &str) -> Runner {
        let arguments = ["run", "--listen", "127.0.0.1:0"].into_iter().chain(arguments.split_whitespace());
        Runner::start(self, &mut self.command(&arguments.collect::<Vec<_>>()))
    }
}

impl Runner {
    /// Does not wait for it to sign on, so it has no `url`.
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(log.path()).unwrap();
        let child = command.stdout(output()).stderr(output()).spawn().unwrap();
        Self { child, log, url: String::new() }
    }

    pub fn start(desk: &Desk, command: &mut Command) -> Self {
        let mut runner = Self::spawn(command);
        let suffix = format!(":{}", runner.id());
        wait_until("the runner signs on", || {
            assert!(runner.child.try_wait().unwrap().is_none(), "the runner ended");
            let status = desk.run("status -o json").json().pop().unwrap_or_default();
            let mut runners = status["runners"].as_array().into_iter().flatten();
            let own = runners.find(|known| known["name"].as_str().unwrap().ends_with(&suffix));
            own.map(|own| runner.url = own["url"].as_str().unwrap().into()).is_some()
        });
        runner
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end, and gives its exit code.
    pub fn wait(&mut self) -> Option<i32> {
        wait_until("the runner ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    /// Asks it to stop, as a service manager would.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal(Signal::TERM);
        assert_eq!(self.wait(), Some(0));
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the runner's log:\n{}", self.log());
        } else {
            assert!(!self.log().contains("panicked at"), "{}", self.log());
        }
    }
}

/// Looks again and again until `has_happened`. The limit only keeps a failing test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
