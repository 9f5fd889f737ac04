//! The time, which tests can set.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Milliseconds since the Unix epoch, or a span of them.
pub type Millis = i64;

pub const MINUTE: Millis = 60_000;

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

/// A time that is shown in UTC, to the millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub Millis);

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        jiff::Timestamp::deserialize(deserializer).map(|time| Self(time.as_millisecond()))
    }
}

impl JsonSchema for Timestamp {
    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}

/// A span as people say it, in its two largest units.
pub fn spelled(span: Millis) -> String {
    let seconds = span / 1000;
    match seconds {
        ..1 => format!("{span}ms"),
        1..60 => format!("{:.1}s", span as f64 / 1000.0),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
