//! Named points at which a test can end the process as a power cut would.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// Whether this build obeys the environment variables that tests use.
pub const TEST_HOOKS: bool = cfg!(any(debug_assertions, feature = "test-hooks"));

/// `NIGHTDESK_CRASH_AT=name`, or `name:3` for the third time that the point is reached.
static ARMED: LazyLock<Option<(String, AtomicU64)>> = LazyLock::new(|| {
    let setting = std::env::var("NIGHTDESK_CRASH_AT").ok()?;
    let (name, visit) = setting.split_once(':').unwrap_or((&setting, "1"));
    Some((name.to_owned(), AtomicU64::new(visit.parse().ok()?)))
});

pub fn point(name: &str) {
    if TEST_HOOKS
        && let Some((armed, visits_left)) = &*ARMED
        && armed == name
        && visits_left.fetch_sub(1, Ordering::SeqCst) == 1
    {
        let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}
