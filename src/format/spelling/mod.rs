//! How a column spells its numbers or dates, and how a whole file settles that.
//!
//! Each type has two rival spellings. A value that only one of them can read is evidence for it. A value that they
//! read differently is never guessed at: the column's other values must all speak for one side.

mod date;
mod number;

use crate::value::{FieldType, Value, excerpt};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `1249.90` and `2027-01-25`, and nothing else.
    Plain,
    /// `1,249.90`
    Point,
    /// `1.249,90`
    Comma,
    /// `25/01/2027`
    DayFirst,
    /// `01/25/2027`
    MonthFirst,
    /// In strftime's notation.
    Pattern(String),
}

impl Spelling {
    /// The two between which a file must decide. The first stands when nothing speaks for either.
    pub fn rivals(field_type: FieldType) -> Option<&'static [Self; 2]> {
        if field_type.is_number() {
            Some(&[Self::Point, Self::Comma])
        } else {
            field_type.is_date().then_some(&[Self::DayFirst, Self::MonthFirst])
        }
    }

    /// Whether one of the rivals reads it.
    pub(super) fn any_reads(field_type: FieldType, text: &str) -> bool {
        Self::rivals(field_type).into_iter().flatten().any(|rival| rival.read(field_type, text).is_some())
    }

    /// Reads any type but TEXT, from text that has no blanks around it.
    pub fn read(&self, field_type: FieldType, text: &str) -> Option<Value<'static>> {
        let mut value = Value::Null;
        self.read_into(field_type, text, &mut value).then_some(value)
    }

    #[inline]
    pub(super) fn read_into(&self, field_type: FieldType, text: &str, value: &mut Value<'static>) -> bool {
        let includes_plain = match self {
            Self::Comma | Self::Pattern(_) => false,
            // No other value can show that `1.000` is not a thousand.
            Self::Plain => field_type != FieldType::Integer || !Value::Text(text).has_two_readings(),
            _ => true,
        };
        (includes_plain && field_type.read_into(text, value)) || self.read_own(field_type, text, value)
    }

    /// Reads what the plain spelling does not.
    #[inline(never)]
    fn read_own(&self, field_type: FieldType, text: &str, value: &mut Value<'static>) -> bool {
        let read = match self {
            Self::Plain => None,
            Self::Point => number::read(field_type, text, '.'),
            Self::Comma => number::read(field_type, text, ','),
            Self::DayFirst | Self::MonthFirst => date::read(field_type, text, self),
            Self::Pattern(pattern) => date::read_pattern(field_type, text, pattern),
        };
        read.map(|read| *value = read).is_some()
    }

    /// Whether the pattern gives a whole date.
    pub(super) fn is_usable_pattern(pattern: &str) -> bool {
        let sample =
            jiff::Timestamp::from_second(1_800_000_000).unwrap_or_default().to_zoned_datetime(jiff::tz::TimeZone::UTC);
        jiff::fmt::strtime::format(pattern, &sample)
            .is_ok_and(|text| date::read_pattern(FieldType::Date, &text, pattern).is_some())
    }
}

/// What a column's values say about its spelling.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// For each rival, the values that it alone reads.
    votes: [u64; 2],
    /// The line and text of the first value that the rivals read differently.
    doubt: Option<(u64, String)>,
}

impl Evidence {
    /// Takes note of a value. `read_as` is a rival that is already known to read it, which saves work.
    #[inline]
    pub fn note(&mut self, field_type: FieldType, text: &str, line: u64, read_as: Option<&Spelling>) {
        if field_type.is_date() {
            if !date::starts_with_year(text) {
                self.weigh(field_type, text, line);
            }
            return;
        }
        match (number::digits_after_last_mark(text), read_as) {
            (None, _) => {}
            (Some(3), _) | (_, None) => self.weigh(field_type, text, line),
            (_, Some(spelling)) => self.votes[usize::from(matches!(spelling, Spelling::Comma))] += 1,
        }
    }

    #[inline(never)]
    fn weigh(&mut self, field_type: FieldType, text: &str, line: u64) {
        let Some([first, second]) = Spelling::rivals(field_type) else { return };
        match (first.read(field_type, text), second.read(field_type, text)) {
            (Some(_), None) => self.votes[0] += 1,
            (None, Some(_)) => self.votes[1] += 1,
            (one, other) if one != other && self.doubt.is_none() => self.doubt = Some((line, excerpt(text))),
            _ => {}
        }
    }

    /// Adds what was noted in another part of the file.
    pub fn merge(&mut self, other: Self) {
        self.votes = [self.votes[0] + other.votes[0], self.votes[1] + other.votes[1]];
        self.doubt = self.doubt.take().into_iter().chain(other.doubt).min();
    }

    /// The spelling that most values speak for. Those that it cannot read are bad values.
    pub fn leaning(&self, field_type: FieldType) -> &'static Spelling {
        Spelling::rivals(field_type)
            .map_or(&Spelling::Plain, |rivals| &rivals[usize::from(self.votes[1] > self.votes[0])])
    }

    /// The line and text of a value whose meaning the column does not settle.
    pub fn unsettled(&self) -> Option<(u64, &str)> {
        let is_one_sided = (self.votes[0] == 0) != (self.votes[1] == 0);
        self.doubt.as_ref().filter(|_| !is_one_sided).map(|(line, text)| (*line, text.as_str()))
    }
}
