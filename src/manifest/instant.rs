//! A point in time, as users write it.

use jiff::tz::TimeZone;

use crate::clock::Millis;
use crate::value::{FieldType, Value};

/// Reads a date or a time, which is in `zone` unless it has an offset.
pub fn instant(text: &str, zone: &TimeZone) -> Option<Millis> {
    match FieldType::DateTime.read(text)? {
        Value::DateTime(moment) => moment.instant(zone),
        _ => None,
    }
}
