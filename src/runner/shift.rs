//! One registration of a runner with the store, and what its duties share for as long as that lasts.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::order::Order;
use super::{Options, Shutdown, TICK, lease};
use crate::clock::millis;
use crate::process::{Scratch, Stop};
use crate::store::{Error, Outage, Result, Runner, RunnerSpec, Store, Tx};

pub(super) struct Shift {
    pub store: Store,
    pub runner: Runner,
    pub options: Options,
    pub shutdown: Shutdown,
    /// Ends every process that this shift started.
    pub abort: Stop,
    pub order: Order,
    /// The threads of tasks and of datasources, which each stand for a process.
    pub bots: Running,
    pub scripts: Running,
    scratch: Scratch,
    /// A moment before its lease was last renewed.
    pub renewed: Mutex<Instant>,
    lost: AtomicBool,
    fatal: Mutex<Option<Error>>,
    threads: AtomicUsize,
}

/// A failure of this machine, such as a lack of threads or descriptors.
pub(super) fn machine_error(error: impl std::fmt::Display) -> Error {
    Error::Broken(format!("the runner lacks what it needs: {error}"))
}

impl Shift {
    pub fn begin(store: &Store, options: &Options, shutdown: &Shutdown) -> Result<Arc<Self>> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let spec = RunnerSpec {
            name: format!("{host}:{}", std::process::id()),
            labels: options.labels.clone(),
            url: options.url.clone(),
            max_processes: options.max_processes,
            lease: millis(options.lease),
        };
        let since = Instant::now();
        let runner = Patience::new(store, options, shutdown).persist(move |tx| tx.register_runner(&spec))?;
        let shift = Arc::new(Self {
            store: store.clone(),
            runner,
            options: options.clone(),
            shutdown: shutdown.clone(),
            abort: Stop::new().map_err(machine_error)?,
            order: Order::new(options.once),
            bots: Running::default(),
            scripts: Running::default(),
            scratch: Scratch::new().map_err(machine_error)?,
            renewed: Mutex::new(since),
            lost: AtomicBool::new(false),
            fatal: Mutex::new(None),
            threads: AtomicUsize::new(0),
        });
        if store.uses_leases() {
            lease::keep(&shift);
        }
        Ok(shift)
    }

    /// Ends what still runs, and signs off.
    pub fn end(&self, store_is_well: bool) {
        self.abort.trigger();
        while self.threads() > 0 {
            self.store.changes().wait(self.store.changes().generation(), TICK / 10);
        }
        let runner = self.runner.clone();
        // If this fails, the next runner or command finds this one dead, and does the same.
        let buried = self.store.write(move |tx| tx.bury_runner(&runner)).wait();
        if let (Err(error), true) = (buried, store_is_well) {
            tracing::warn!("could not sign off: {error}");
        }
    }

    /// A private folder, which goes with the shift.
    pub fn scratch(&self) -> PathBuf {
        self.scratch.path()
    }

    /// A folder of its own for the files of one process.
    pub fn private_folder(&self) -> std::io::Result<TempDir> {
        self.scratch.subfolder()
    }

    pub fn free_processes(&self) -> usize {
        self.options.max_processes.saturating_sub(self.bots.count() + self.scripts.count())
    }

    /// Whether it is to start nothing more.
    pub fn is_closing(&self) -> bool {
        self.shutdown.is_requested() || self.is_aborted()
    }

    /// Whether its processes are to end. It looks at the lease itself, because a runner that wakes from a freeze must
    /// not start one more bot while the thread that watches the lease is still asleep.
    pub fn is_aborted(&self) -> bool {
        // The last third of the lease is for its processes to end in.
        if self.store.uses_leases() && self.renewed.lock().elapsed() > self.options.lease * 2 / 3 {
            self.lose("the runner could not renew its lease");
        }
        self.abort.is_triggered()
    }

    pub fn is_lost(&self) -> bool {
        self.lost.load(Ordering::SeqCst)
    }

    pub fn is_over(&self) -> bool {
        self.abort.is_triggered() && self.threads() == 0
    }

    /// Others may take over its work now, so its processes must end.
    pub fn lose(&self, why: &str) {
        if !self.lost.swap(true, Ordering::SeqCst) {
            tracing::warn!("{why}; ending its processes, and signing on again");
            self.abort.trigger();
            self.store.changes().signal();
        }
    }

    /// An error on a thread that `run --once` cannot go on from.
    pub fn fatal_error(&self) -> Option<Error> {
        self.fatal.lock().take()
    }

    /// Writes, and tries again for as long as the store is unavailable. `change` must bear being committed twice,
    /// since a connection may be lost between a commit and its answer.
    pub fn persist<T: Send + 'static>(
        &self,
        change: impl Fn(&mut Tx) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        Patience::of(self).persist(change)
    }

    pub fn threads(&self) -> usize {
        self.threads.load(Ordering::SeqCst)
    }

    /// Runs `work` on a thread, for which the shift waits at its end. `running` counts it meanwhile.
    pub fn spawn(
        self: &Arc<Self>,
        running: &Running,
        work: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let presence = Presence::new(self, running);
        let body = move || match work(&presence.shift) {
            Ok(()) => {}
            Err(Error::Expired(why)) => presence.shift.lose(&why),
            Err(error) if presence.shift.options.once => *presence.shift.fatal.lock() = Some(error),
            Err(error) => tracing::error!("{error}"),
        };
        std::thread::Builder::new().spawn(body).map(drop).map_err(machine_error)
    }
}

/// How many threads a duty has at work.
#[derive(Clone, Default)]
pub(super) struct Running(Arc<AtomicUsize>);

impl Running {
    pub fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

/// Counts a thread until it ends, even by a panic.
struct Presence {
    shift: Arc<Shift>,
    running: Running,
}

impl Presence {
    fn new(shift: &Arc<Shift>, running: &Running) -> Self {
        shift.threads.fetch_add(1, Ordering::SeqCst);
        running.0.fetch_add(1, Ordering::SeqCst);
        Self { shift: shift.clone(), running: running.clone() }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        // Signalled before as well: a pass that finds the thread gone must know that it came too early for its work.
        self.shift.store.changes().signal();
        self.running.0.fetch_sub(1, Ordering::SeqCst);
        self.shift.threads.fetch_sub(1, Ordering::SeqCst);
        self.shift.store.changes().signal();
    }
}

/// Waits out a store that is full, locked or restarting. Only `run --once` and a forced stop give up.
pub(super) struct Patience<'a> {
    store: &'a Store,
    shutdown: &'a Shutdown,
    limit: Duration,
    since: Option<Instant>,
    announced: Option<Outage>,
}

impl<'a> Patience<'a> {
    fn new(store: &'a Store, options: &Options, shutdown: &'a Shutdown) -> Self {
        let limit = match (options.once, store.uses_leases()) {
            (false, _) => Duration::MAX,
            (true, true) => Duration::from_mins(1),
            (true, false) => Duration::from_secs(1),
        };
        Self { store, shutdown, limit, since: None, announced: None }
    }

    pub fn of(shift: &'a Shift) -> Self {
        Self::new(&shift.store, &shift.options, &shift.shutdown)
    }

    /// Sleeps for a time that grows with the outage, or gives `error` back.
    pub fn wait_out(&mut self, error: Error) -> Result<()> {
        let is_first = self.since.is_none();
        let outage = self.since.get_or_insert_with(Instant::now).elapsed();
        let may_pass = matches!(error, Error::Unavailable(_) | Error::InDoubt(_));
        if !may_pass || outage > self.limit || self.shutdown.is_overdue() {
            return Err(error);
        }
        if is_first {
            tracing::warn!("{error}; waiting for it");
        }
        self.announced = self.announced.take().or_else(|| self.store.announce_outage(&error));
        std::thread::sleep((outage / 2).clamp(Duration::from_millis(20), Duration::from_secs(1)));
        Ok(())
    }

    pub fn recover(&mut self) {
        self.announced = None;
        if self.since.take().is_some() {
            tracing::info!("the store is back");
        }
    }

    fn persist<T: Send + 'static>(
        mut self,
        change: impl Fn(&mut Tx) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let change = Arc::new(change);
        loop {
            let change = change.clone();
            match self.store.write(move |tx| change(tx)).wait() {
                Ok(value) => return Ok(value),
                Err(error) => self.wait_out(error)?,
            }
        }
    }
}
