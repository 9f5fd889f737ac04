//! The time, which tests can set.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

/// Milliseconds since the Unix epoch, or a span of them.
pub type Millis = i64;

#[derive(Clone, Debug)]
pub enum Clock {
    System,
    /// Stands still until it is set.
    Manual(Arc<AtomicI64>),
    /// Runs ahead by the milliseconds written in a file, so that a test can move the time of a running binary.
    Shifted(PathBuf),
}

impl Clock {
    pub fn from_env() -> Self {
        match std::env::var_os("NIGHTDESK_CLOCK_SHIFT") {
            Some(file) if crate::crash::TEST_HOOKS => Self::Shifted(file.into()),
            _ => Self::System,
        }
    }

    pub fn manual(start: Millis) -> Self {
        Self::Manual(Arc::new(AtomicI64::new(start)))
    }

    /// Moves a manual clock forward. Other clocks move by themselves.
    pub fn advance(&self, span: Millis) {
        if let Self::Manual(now) = self {
            now.fetch_add(span, Ordering::SeqCst);
        }
    }

    pub fn now(&self) -> Millis {
        self.reading_at(real_time())
    }

    /// What this clock shows when the machine's, or the database's, shows `real`.
    pub fn reading_at(&self, real: Millis) -> Millis {
        match self {
            Self::System => real,
            Self::Manual(now) => now.load(Ordering::SeqCst),
            Self::Shifted(file) => {
                let shift = std::fs::read_to_string(file).ok().and_then(|text| text.trim().parse().ok());
                real + shift.unwrap_or(0)
            }
        }
    }
}

pub fn real_time() -> Millis {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// A span in milliseconds, capped so that adding it to a time cannot overflow.
pub fn millis(span: Duration) -> Millis {
    span.as_millis().min(1 << 60) as Millis
}
