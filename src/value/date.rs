//! Dates and times in ISO 8601.

use std::io::Write;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};

/// A date and time as it was written: with an offset from UTC only if it had one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub civil: DateTime,
    pub offset: Option<Offset>,
}

impl Moment {
    /// The day, if the time says nothing more.
    pub fn as_date(self) -> Option<Date> {
        (self.civil.time() == Time::midnight()).then(|| self.civil.date())
    }

    /// Milliseconds since the Unix epoch. Without an offset of its own, it is a time in `zone`.
    pub fn instant(self, zone: &TimeZone) -> Option<i64> {
        let instant =
            self.offset.map_or_else(|| zone.to_timestamp(self.civil), |offset| offset.to_timestamp(self.civil));
        instant.ok().map(jiff::Timestamp::as_millisecond)
    }

    pub(super) fn write(self, out: &mut Vec<u8>) {
        let time = self.civil.time();
        write_date(self.civil.date(), out);
        let ([h, hh], [m, mm], [s, ss]) = (pair(time.hour()), pair(time.minute()), pair(time.second()));
        out.extend_from_slice(&[b'T', h, hh, b':', m, mm, b':', s, ss]);
        if time.subsec_nanosecond() != 0 {
            let _ = write!(out, ".{:09}", time.subsec_nanosecond());
            while out.pop_if(|digit| *digit == b'0').is_some() {}
        }
        match self.offset.map(|offset| offset.seconds() / 60) {
            None => {}
            Some(0) => out.push(b'Z'),
            Some(minutes) => {
                let ([h, hh], [m, mm]) = (pair((minutes.abs() / 60) as i8), pair((minutes.abs() % 60) as i8));
                out.extend_from_slice(&[if minutes < 0 { b'-' } else { b'+' }, h, hh, b':', m, mm]);
            }
        }
    }
}

impl From<DateTime> for Moment {
    fn from(civil: DateTime) -> Self {
        Self { civil, offset: None }
    }
}

/// A time of midnight is accepted, as databases and spreadsheets add one.
#[inline]
pub fn date(text: &str) -> Option<Date> {
    if text.len() == 10 { day(text.as_bytes()) } else { moment(text)?.as_date() }
}

/// A day alone stands for its midnight.
pub fn moment(text: &str) -> Option<Moment> {
    let (date, rest) = text.as_bytes().split_at_checked(10)?;
    let date = day(date)?;
    let (time, offset) = match rest {
        [] => (Time::midnight(), None),
        [b'T' | b't' | b' ', rest @ ..] => time_and_offset(rest)?,
        _ => return None,
    };
    Some(Moment { civil: DateTime::from_parts(date, time), offset })
}

#[inline]
fn day(text: &[u8]) -> Option<Date> {
    let &[c, cc, y, yy, b'-', m, mm, b'-', d, dd] = text else { return None };
    Date::new(i16::from(number(c, cc)?) * 100 + i16::from(number(y, yy)?), number(m, mm)?, number(d, dd)?).ok()
}

fn time_and_offset(text: &[u8]) -> Option<(Time, Option<Offset>)> {
    let &[h, hh, b':', m, mm, ref rest @ ..] = text else { return None };
    let (second, (nanoseconds, rest)) = match *rest {
        [b':', s, ss, b'.' | b',', ref rest @ ..] => (number(s, ss)?, fraction(rest)?),
        [b':', s, ss, ref rest @ ..] => (number(s, ss)?, (0, rest)),
        _ => (0, (0, rest)),
    };
    let offset = match *rest.trim_ascii_start() {
        [] => None,
        [b'Z' | b'z'] | [b'U', b'T', b'C'] => Some(Offset::UTC),
        [sign, h, hh] => Some(offset(sign, number(h, hh)?, 0)?),
        [sign, h, hh, b':', m, mm] | [sign, h, hh, m, mm] => Some(offset(sign, number(h, hh)?, number(m, mm)?)?),
        _ => return None,
    };
    Some((Time::new(number(h, hh)?, number(m, mm)?, second, nanoseconds).ok()?, offset))
}

/// The nanoseconds that the leading digits stand for, and what follows them.
fn fraction(text: &[u8]) -> Option<(i32, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    (1..=9).contains(&digits.len()).then(|| {
        let value = digits.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0'));
        (value * 10_i32.pow(9 - digits.len() as u32), rest)
    })
}

fn offset(sign: u8, hours: i8, minutes: i8) -> Option<Offset> {
    let seconds = (minutes < 60).then_some(i32::from(hours) * 3600 + i32::from(minutes) * 60)?;
    match sign {
        b'+' => Offset::from_seconds(seconds).ok(),
        b'-' => Offset::from_seconds(-seconds).ok(),
        _ => None,
    }
}

#[inline]
fn number(tens: u8, ones: u8) -> Option<i8> {
    (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| ((tens - b'0') * 10 + (ones - b'0')) as i8)
}

#[inline]
fn pair(number: i8) -> [u8; 2] {
    [b'0' + number as u8 / 10, b'0' + number as u8 % 10]
}

#[inline]
pub fn write_date(date: Date, out: &mut Vec<u8>) {
    if date.year() < 0 {
        let _ = write!(out, "{date}");
        return;
    }
    let ([c, cc], [y, yy]) = (pair((date.year() / 100) as i8), pair((date.year() % 100) as i8));
    let ([m, mm], [d, dd]) = (pair(date.month()), pair(date.day()));
    out.extend_from_slice(&[c, cc, y, yy, b'-', m, mm, b'-', d, dd]);
}
