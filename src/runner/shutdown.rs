//! A request to stop. The first lets running work finish for a while; the second ends it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const GRACE: Duration = Duration::from_secs(30);

/// Holds the time at which whatever still runs is ended.
#[derive(Clone, Default)]
pub struct Shutdown(Arc<Mutex<Option<Instant>>>);

impl Shutdown {
    pub fn request(&self) {
        let mut deadline = self.0.lock();
        if deadline.is_none() {
            tracing::info!("stopping: running bots have {} s to finish; a second signal ends them", GRACE.as_secs());
        }
        *deadline = Some(Instant::now() + if deadline.is_none() { GRACE } else { Duration::ZERO });
    }

    pub fn is_requested(&self) -> bool {
        self.0.lock().is_some()
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.0.lock().is_some_and(|deadline| deadline <= Instant::now())
    }
}
