//! Durations, as manifests and flags write them: `500ms`, `30s`, `1h30m`, `90d`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::text::written_as_text;

const UNITS: [(&str, i64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
/// A thousand years. Longer spans are cut to it, so that adding one to a time always gives a date.
const LONGEST: i64 = 365_000 * UNITS[0].1;
const ADVICE: &str = "write a whole number and a unit, such as `500ms`, `30s`, `10m`, `24h` or `90d`";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(i64);

impl Span {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds * 1000)
    }

    pub const fn hours(hours: i64) -> Self {
        Self::seconds(hours * 3600)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn duration(self) -> Duration {
        Duration::from_millis(self.0 as u64)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut rest, mut total) = (text, 0_i64);
        loop {
            let (digits, tail) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            let (unit, tail) = tail.split_at(tail.bytes().take_while(u8::is_ascii_lowercase).count());
            let (Ok(count), Some((_, size))) = (digits.parse::<i64>(), UNITS.iter().find(|(name, _)| *name == unit))
            else {
                return Err(format!("`{text}` is not a duration; {ADVICE}"));
            };
            total = total.saturating_add(count.saturating_mul(*size));
            if tail.is_empty() {
                return Ok(Self(total.min(LONGEST)));
            }
            rest = tail;
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // One day reads better as `24h`.
        let units = &UNITS[usize::from(self.0 == UNITS[0].1)..];
        let whole = units.iter().find(|(_, size)| self.0 != 0 && self.0 % size == 0);
        let (unit, size) = whole.unwrap_or(&("s", 1000));
        write!(f, "{}{unit}", self.0 / size)
    }
}

written_as_text!(Span, {
    "title": "duration",
    "type": "string",
    "pattern": "^([0-9]{1,15}(ms|s|m|h|d))+$",
    "patternErrorMessage": ADVICE,
});
