//! A point in time, as users write it.

use jiff::tz::TimeZone;

use super::Span;
use crate::clock::Millis;
use crate::value::{FieldType, Value, excerpt};

/// Reads a date or a time, which is in `zone` unless it has an offset.
pub fn instant(text: &str, zone: &TimeZone) -> Option<Millis> {
    match FieldType::DateTime.read(text)? {
        Value::DateTime(moment) => moment.instant(zone),
        _ => None,
    }
}

/// Reads an [`instant`], or a duration from `now`.
pub fn time_from(text: &str, now: Millis, zone: &TimeZone) -> Result<Millis, String> {
    let time = text.parse::<Span>().ok().map(|span| now + span.millis()).or_else(|| instant(text, zone));
    time.ok_or_else(|| {
        format!("`{}` is not a time; write one like 2027-03-01T08:00, or a duration like 2h", excerpt(text))
    })
}
