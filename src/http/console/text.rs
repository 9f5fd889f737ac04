//! How numbers, times and the product's own messages are written.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::fmt::strtime;
use maud::{Markup, html};
use regex::Regex;

use super::visit::Visit;
use crate::clock::{Millis, Timestamp, spelled};

/// Such as "1,250,000".
pub fn number(count: i64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// Such as "1.2M", where there is little room.
pub fn compact(count: i64) -> String {
    match count {
        ..10_000 => number(count),
        10_000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{}.{}M", count / 1_000_000, count / 100_000 % 10),
    }
}

/// Such as "1 item" or "1,250 items".
pub fn counted(count: i64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub fn bytes(size: i64) -> String {
    match size {
        ..1000 => counted(size, "byte"),
        1000..1_000_000 => format!("{:.1} kB", size as f64 / 1e3),
        _ => format!("{:.1} MB", size as f64 / 1e6),
    }
}

/// At most `most` characters, of which the last is an ellipsis if any were left out.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().skip(most.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some((cut, _)), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

pub fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// One of the product's messages as a sentence, with what stands in backticks set as code.
pub fn prose(message: &str) -> Markup {
    let message = capitalized(&shortened(message, 2000));
    html! {
        @if message.matches('`').count() % 2 == 1 { (message) } @else {
            @for (position, part) in message.split('`').enumerate() {
                @if position % 2 == 1 { code { (part) } } @else { (part) }
            }
        }
    }
}

/// Without the sequences that colour a terminal.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;?]*[A-Za-z]").expect("it is a pattern"));
    ESCAPE.replace_all(text, "")
}

pub fn span(millis: Option<Millis>) -> Option<String> {
    millis.map(spelled)
}

impl Visit {
    /// A time in the workflow's zone, by a `strftime` pattern.
    pub fn clock(&self, time: Timestamp, pattern: &str) -> String {
        let instant = jiff::Timestamp::from_millisecond(time.0).unwrap_or(jiff::Timestamp::MAX);
        strtime::format(pattern, &instant.to_zoned_datetime(self.zone.clone())).unwrap_or_default()
    }

    fn exactly(&self, time: Timestamp) -> String {
        self.clock(time, "%Y-%m-%d %H:%M:%S %Z")
    }

    fn relatively(&self, time: Timestamp) -> String {
        let seconds = (self.now - time.0).abs() / 1000;
        let distance = match seconds {
            ..5 => return "just now".into(),
            5..60 => format!("{seconds}s"),
            60..3600 => format!("{}m", seconds / 60),
            3600..172_800 => format!("{}h", seconds / 3600),
            _ => format!("{}d", seconds / 86_400),
        };
        if time.0 > self.now { format!("in {distance}") } else { format!("{distance} ago") }
    }

    /// Such as "5m ago", with the exact time on hover.
    pub fn time(&self, time: Timestamp) -> Markup {
        html! { time datetime=(time) title=(self.exactly(time)) { (self.relatively(time)) } }
    }

    pub fn next_run(&self, time: Option<Timestamp>) -> Markup {
        html! { @if let Some(time) = time { span.quiet { "Next run " (self.time(time)) } } }
    }

    /// The exact time, and how long ago that is.
    pub fn full_time(&self, time: Timestamp) -> Markup {
        html! { time datetime=(time) { (self.exactly(time)) } " " span.quiet { (self.relatively(time)) } }
    }
}
