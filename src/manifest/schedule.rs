//! Cron schedules. A time of day fires once on the nights when the clocks change.

use std::fmt;
use std::str::FromStr;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::text::written_as_text;
use crate::clock::Millis;

#[derive(Clone, Debug)]
pub struct Schedule {
    text: String,
    cron: Box<Cron>,
    zone: Option<TimeZone>,
}

impl Schedule {
    pub fn names_its_zone(&self) -> bool {
        self.zone.is_some()
    }

    /// The first time after `time` at which it fires. `default_zone` serves a schedule that names none.
    pub fn next_after(&self, time: Millis, default_zone: &TimeZone) -> Option<Millis> {
        Some(self.cron.find_next_occurrence(&self.zoned(time, default_zone)?, false).ok()?.timestamp().as_millisecond())
    }

    /// The last time at which it fired, up to and including `time`.
    pub fn last_by(&self, time: Millis, default_zone: &TimeZone) -> Option<Millis> {
        Some(
            self.cron
                .find_previous_occurrence(&self.zoned(time, default_zone)?, true)
                .ok()?
                .timestamp()
                .as_millisecond(),
        )
    }

    fn zoned(&self, time: Millis, default_zone: &TimeZone) -> Option<jiff::ZonedDateTime> {
        let zone = self.zone.as_ref().unwrap_or(default_zone).clone();
        Some(Timestamp::from_second(time.div_euclid(1000)).ok()?.to_zoned_datetime(zone))
    }
}

pub fn time_zone(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name).map_err(|_| format!("unknown time zone `{name}`; use a name such as `Europe/Berlin` or `UTC`"))
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (zone, pattern) = match text.trim().strip_prefix("CRON_TZ=") {
            Some(rest) => {
                let (name, pattern) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                (Some(time_zone(name)?), pattern)
            }
            None => (None, text),
        };
        // Otherwise a list of times would count as an interval, which skips a missing hour and repeats a doubled one.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(pattern).map_err(|error| {
            let reason = error.to_string().to_lowercase();
            format!(
                "`{text}` is not a cron schedule ({}); write minute, hour, day, month and weekday, as in \
                 `0 6 * * MON-FRI`",
                reason.trim_end_matches('.')
            )
        })?;
        let schedule = Self { text: text.to_owned(), cron: Box::new(cron), zone };
        // Not from now: a revision that was once valid has to stay so.
        match schedule.next_after(0, &TimeZone::UTC) {
            Some(_) => Ok(schedule),
            None => Err(format!("`{text}` never fires, since there is no such day; `L` is the last day of a month")),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Schedule {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

written_as_text!(Schedule, { "title": "cron schedule", "type": "string", "format": "cron" });
