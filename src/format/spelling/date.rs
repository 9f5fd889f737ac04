//! Dates as people write them. The year must have four digits: with two, any of the three parts could be it.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;

use super::Spelling;
use crate::value::{FieldType, Moment, Value};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[inline]
pub fn starts_with_year(text: &str) -> bool {
    text.as_bytes().first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit))
}

pub fn read(field_type: FieldType, text: &str, order: &Spelling) -> Option<Value<'static>> {
    let Some((before, minutes)) = text.split_once(':') else {
        let date = day(text, order)?;
        return Some(match field_type {
            FieldType::Date => Value::Date(date),
            _ => Value::DateTime(date.to_datetime(Time::midnight()).into()),
        });
    };
    let (date, hour) = before.rsplit_once([' ', 'T'])?;
    let hour: u8 = hour.parse().ok()?;
    let suffix = minutes.split_at_checked(minutes.len().saturating_sub(2));
    let (hour, minutes) = match suffix.filter(|_| (1..=12).contains(&hour)) {
        Some((minutes, half)) if half.eq_ignore_ascii_case("am") => (hour % 12, minutes.trim_end()),
        Some((minutes, half)) if half.eq_ignore_ascii_case("pm") => (hour % 12 + 12, minutes.trim_end()),
        _ => (hour, minutes),
    };
    field_type.read_bare(&format!("{}T{hour:02}:{minutes}", day(date, order)?))
}

fn day(text: &str, order: &Spelling) -> Option<Date> {
    let is_separator = |c| matches!(c, '/' | '-' | '.' | ' ' | ',' | '年' | '月' | '日');
    let mut parts = text.split(is_separator).filter(|part| !part.is_empty());
    let (year, month, day) = match [parts.next()?, parts.next().unwrap_or(""), parts.next().unwrap_or("")] {
        [compact, "", ""] if compact.len() == 8 && matches!(compact.get(..2)?, "19" | "20") => {
            (compact.get(..4)?, compact.get(4..6)?, compact.get(6..)?)
        }
        [year, month, day] if starts_with_year(year) => (year, month, day),
        [month, day, year] if month_named(month).is_some() => (year, month, day),
        // Nobody who writes points puts the month first.
        [day, month, year] if *order == Spelling::DayFirst || text.contains('.') || month_named(month).is_some() => {
            (year, month, day)
        }
        [month, day, year] => (year, month, day),
    };
    if parts.next().is_some() || year.len() != 4 || !starts_with_year(year) {
        return None;
    }
    Date::new(year.parse().ok()?, small(month).or_else(|| month_named(month))?, small(day)?).ok()
}

fn small(digits: &str) -> Option<i8> {
    digits.parse().ok().filter(|_| digits.len() <= 2 && !digits.starts_with('+'))
}

/// An English month, in full or cut to three letters or more.
fn month_named(name: &str) -> Option<i8> {
    if name.len() < 3 {
        return None;
    }
    let is_start_of = |month: &&str| month.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    MONTHS.iter().position(is_start_of).map(|index| index as i8 + 1)
}

pub fn read_pattern(field_type: FieldType, text: &str, pattern: &str) -> Option<Value<'static>> {
    let parts = BrokenDownTime::parse(pattern, text).ok()?;
    let date = parts.to_date().ok()?;
    // `%Y` would take `27` for the year 27, and a sign too. The plain spelling has no place for an offset's seconds.
    let is_whole_year = date.year() >= 1000 || (date.year() >= 0 && text.contains(&format!("{:04}", date.year())));
    if !is_whole_year || parts.offset().is_some_and(|offset| offset.seconds() % 60 != 0) {
        return None;
    }
    Some(match field_type {
        FieldType::Date => Value::Date(date),
        _ => Value::DateTime(Moment { civil: parts.to_datetime().ok()?, offset: parts.offset() }),
    })
}
