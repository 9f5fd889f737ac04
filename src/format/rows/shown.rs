//! A workbook's cell as text.
//!
//! A number gets the leading and trailing zeros that its cell shows, but loses no more than binary noise to them.

use std::fmt::{Display, Write};

use calamine::{DataRef, ExcelDateTime};

use super::Origin;
use super::look::Look;

pub fn show(value: &DataRef, look: &Look, text: &mut String) -> Origin {
    // A template's points and commas mean what its author had in mind, like those of text.
    let of_number = if matches!(look, Look::Template(_)) { Origin::Written } else { Origin::Plain };
    let (shown, origin): (&dyn Display, _) = match value {
        DataRef::Empty => (&"", Origin::Written),
        DataRef::String(written) => (written, Origin::Written),
        DataRef::SharedString(written) => (written, Origin::Written),
        DataRef::DateTimeIso(plain) | DataRef::DurationIso(plain) => (plain, Origin::Plain),
        DataRef::Bool(truth) => (if *truth { &"TRUE" } else { &"FALSE" }, Origin::Plain),
        DataRef::Error(error) => (error, Origin::Error),
        DataRef::Int(number) => (&show_number(*number as f64, look), of_number),
        DataRef::Float(number) => (&show_number(*number, look), of_number),
        DataRef::DateTime(date) => (&show_date(date, look), Origin::Plain),
    };
    let _ = write!(text, "{shown}");
    origin
}

fn show_number(number: f64, look: &Look) -> String {
    // The last digits of such a number are lost, and its exponent keeps it out of an INTEGER or a DECIMAL.
    if number.abs() >= 1e15 {
        return format!("{number:E}").replace('E', "E+");
    }
    let mut digits = number.abs().to_string();
    if digits.len() > 13 {
        digits = without_noise(number.abs(), &digits, look).to_string();
    }
    let sign = if number < 0.0 && digits != "0" { "-" } else { "" };
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    match look {
        Look::Padded(before, 0) if fraction.is_empty() => format!("{sign}{whole:0>before$}"),
        Look::Padded(before, after) => format!("{sign}{whole:0>before$}.{fraction:0<after$}"),
        Look::Template(template) => {
            let places = template.iter().filter(|place| place.is_none()).count();
            let padded = "0".repeat(places.saturating_sub(whole.len())) + whole;
            let (surplus, rest) = padded.split_at(padded.len() - places);
            let mut rest = rest.chars();
            let filled: String = template.iter().filter_map(|place| place.or_else(|| rest.next())).collect();
            format!("{sign}{surplus}{filled}{}", &digits[whole.len()..])
        }
        _ => format!("{sign}{digits}"),
    }
}

/// A spreadsheet keeps 15 digits, but a difference of larger numbers has noise among those too. It is told by having
/// more digits than people type, and by lying far closer to what the cell shows than its last place.
fn without_noise(number: f64, digits: &str, look: &Look) -> f64 {
    let (places, may_be_zero) = match look {
        Look::Padded(_, after) => (*after, true),
        Look::Template(_) => (0, true),
        _ => (6, false),
    };
    let shown: f64 = format!("{number:.places$}").parse().unwrap_or(number);
    let is_long = digits.trim_start_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count() >= 13;
    let is_close = (shown - number).abs() < 0.1_f64.powi(places.max(2) as i32 + 4);
    if is_long && is_close && (may_be_zero || shown != 0.0) {
        return shown;
    }
    format!("{number:.14e}").parse().unwrap_or(number)
}

fn show_date(date: &ExcelDateTime, look: &Look) -> String {
    let days = date.as_f64();
    let has_time = matches!(look, Look::Clock) || (matches!(look, Look::DayOrClock) && days.fract() != 0.0);
    if date.is_duration() || (days < 1.0 && has_time) {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    // Past the year 9999, it is no date.
    if !(0.0..2_958_466.0).contains(&days) {
        return show_number(days, &Look::General);
    }
    let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
    let day = format!("{year:04}-{month:02}-{day:02}");
    match (has_time, milli) {
        (true, 0) => format!("{day}T{hour:02}:{minute:02}:{second:02}"),
        (true, _) => format!("{day}T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
        _ => day,
    }
}
