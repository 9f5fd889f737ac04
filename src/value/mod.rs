//! Field types, and the values that have them.
//!
//! Everything here reads and writes the one plain spelling of each type: a point as the decimal mark, and ISO 8601
//! dates. A conversion is exact or it fails.

mod date;
mod json;
mod number;
mod scan;

use std::fmt;

use jiff::civil::Date;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use date::Moment;
pub use json::{JsonValue, each_member, plain, write_json_string};
pub use scan::{MAX_DEPTH, depth_of, is_too_deep, keeping_digits, rounded_numbers};

/// The type of a field's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum FieldType {
    /// Any text. Leading zeros are kept.
    #[default]
    Text,
    /// A whole number of up to 64 bits.
    Integer,
    /// A floating-point number.
    Double,
    /// An exact number of up to 28 digits, for money.
    Decimal,
    /// True or false, yes or no, 1 or 0.
    Boolean,
    /// A day of the calendar.
    Date,
    /// A day and a time, with or without an offset from UTC.
    DateTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Text(&'a str),
    Integer(i64),
    /// Always finite.
    Double(f64),
    Decimal(Decimal),
    Boolean(bool),
    Date(Date),
    DateTime(Moment),
    /// Valid JSON, as it was written: a list, an object, or a number that no field gives a type.
    Json(&'a str),
}

/// A value that is not of the type that its field asks for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{found}` is not {}", expected.description())]
pub struct ValueError {
    pub found: String,
    pub expected: FieldType,
}

impl FieldType {
    /// Reads the plain spelling. Blanks around anything but text are dropped, and nothing at all is null.
    pub fn parse(self, text: &str) -> Result<Value<'_>, ValueError> {
        self.read(text).ok_or_else(|| self.refuse(text))
    }

    /// Like `parse`, for callers that have another spelling to try.
    #[inline]
    pub fn read(self, text: &str) -> Option<Value<'_>> {
        match (self, text.trim_ascii()) {
            (Self::Text, _) => Some(Value::Text(text)),
            (_, "") => Some(Value::Null),
            (_, bare) => self.read_bare(bare),
        }
    }

    /// Reads any type but TEXT, from text that has no blanks around it.
    pub fn read_bare(self, text: &str) -> Option<Value<'static>> {
        let mut value = Value::Null;
        self.read_into(text, &mut value).then_some(value)
    }

    /// `read_bare` for hot loops: moving a value that has just been made costs more than reading it did.
    #[inline]
    pub fn read_into(self, text: &str, value: &mut Value<'static>) -> bool {
        let read = match self {
            Self::Text => None,
            Self::Integer => number::integer(text).map(|number| *value = Value::Integer(number)),
            Self::Double => number::double(text).map(|number| *value = Value::Double(number)),
            Self::Decimal => match number::short_decimal(text) {
                Some(number) => {
                    *value = Value::Decimal(number);
                    Some(())
                }
                // An exponent that calls for added zeros is how a spreadsheet writes a number whose end it has lost.
                None => number::long_decimal(text, false).map(|number| *value = Value::Decimal(number)),
            },
            Self::Boolean => boolean(text).map(|truth| *value = Value::Boolean(truth)),
            Self::Date => date::date(text).map(|date| *value = Value::Date(date)),
            Self::DateTime => date::moment(text).map(|moment| *value = Value::DateTime(moment)),
        };
        read.is_some()
    }

    pub fn refuse(self, found: &str) -> ValueError {
        ValueError { found: excerpt(found), expected: self }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Double | Self::Decimal)
    }

    pub fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::DateTime)
    }

    fn description(self) -> &'static str {
        match self {
            Self::Text => "TEXT",
            Self::Integer => "an INTEGER (a whole number of up to 64 bits)",
            Self::Double => "a DOUBLE (a number of about 15 digits at most)",
            Self::Decimal => "a DECIMAL (a number of up to 28 digits)",
            Self::Boolean => "a BOOLEAN (true, false, yes, no, 1 or 0)",
            Self::Date => "a DATE (such as 2027-01-25)",
            Self::DateTime => "a DATETIME (such as 2027-01-25T09:30:00)",
        }
    }
}

impl<'a> Value<'a> {
    /// Whether `required` refuses it.
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Null | Self::Text(""))
    }

    /// Whether it is text such as `2.000`, which is a thousand times more where points stand between thousands.
    pub fn has_two_readings(&self) -> bool {
        let Self::Text(text) = self else { return false };
        let Some((whole, fraction)) = text.trim_ascii().trim_start_matches(['-', '+']).split_once('.') else {
            return false;
        };
        fraction.len() == 3
            && (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
    }

    pub fn field_type(&self) -> Option<FieldType> {
        match self {
            Self::Null | Self::Json(_) => None,
            Self::Text(_) => Some(FieldType::Text),
            Self::Integer(_) => Some(FieldType::Integer),
            Self::Double(_) => Some(FieldType::Double),
            Self::Decimal(_) => Some(FieldType::Decimal),
            Self::Boolean(_) => Some(FieldType::Boolean),
            Self::Date(_) => Some(FieldType::Date),
            Self::DateTime(_) => Some(FieldType::DateTime),
        }
    }

    /// The same value, unless it borrows text.
    pub fn without_text(self) -> Option<Value<'static>> {
        Some(match self {
            Self::Text(_) | Self::Json(_) => return None,
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(number),
            Self::Double(number) => Value::Double(number),
            Self::Decimal(number) => Value::Decimal(number),
            Self::Boolean(truth) => Value::Boolean(truth),
            Self::Date(date) => Value::Date(date),
            Self::DateTime(moment) => Value::DateTime(moment),
        })
    }

    /// The same value as another type. Text that has to be made is kept in `scratch`.
    pub fn convert(self, to: FieldType, scratch: &'a mut String) -> Result<Self, ValueError> {
        use fmt::Write;
        match self {
            Self::Null => Ok(self),
            _ if self.field_type() == Some(to) => Ok(self),
            Self::Text(text) => to.parse(text),
            Self::Json(json) => json::typed(json, to),
            _ => {
                scratch.clear();
                let _ = write!(scratch, "{self}");
                to.parse(scratch)
            }
        }
    }

    #[inline]
    pub fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Text(text) => write_json_string(text, out),
            Self::Json(json) => json::write_on_one_line(json, out),
            Self::Double(number) => number::write_double(*number, out),
            Self::Integer(_) | Self::Boolean(_) => self.write_text(out),
            Self::Decimal(_) | Self::Date(_) | Self::DateTime(_) => {
                out.push(b'"');
                self.write_text(out);
                out.push(b'"');
            }
        }
    }

    /// Appends the plain spelling, which is nothing for null.
    #[inline]
    pub fn write_text(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Text(text) | Self::Json(text) => out.extend_from_slice(text.as_bytes()),
            Self::Integer(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
            Self::Double(number) => number::write_double_in_full(*number, out),
            Self::Decimal(number) => number::write_decimal(*number, out),
            Self::Boolean(true) => out.extend_from_slice(b"true"),
            Self::Boolean(false) => out.extend_from_slice(b"false"),
            Self::Date(date) => date::write_date(*date, out),
            Self::DateTime(moment) => moment.write(out),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Text(text) | Self::Json(text) = self {
            return formatter.write_str(text);
        }
        let mut text = Vec::new();
        self.write_text(&mut text);
        formatter.write_str(&String::from_utf8_lossy(&text))
    }
}

/// The start of a user's text, fit to stand in a one-line message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::new();
    for (index, character) in text.chars().take(LONGEST + 1).enumerate() {
        match character {
            _ if index == LONGEST => shown.push('…'),
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

#[inline]
fn boolean(text: &str) -> Option<bool> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if is("true") || is("yes") || is("1") { Some(true) } else { (is("false") || is("no") || is("0")).then_some(false) }
}
