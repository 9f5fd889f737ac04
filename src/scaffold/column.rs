//! What type a column has, and how it is spelled, as the reader's own spellings see its values.
//!
//! A type is given only if it reads every value, and in one way. All else stays TEXT, which loses nothing.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::naming;
use crate::format::{Evidence, SampleCell, Spelling};
use crate::value::{FieldType, Value};

/// A whole number of this many digits is more likely an account than a quantity.
const LONG: usize = 10;
/// A key is looked for in this many values.
const KEYS_COMPARED: usize = 20_000;
const DAYS: [&str; 11] = [
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
];
const TIMES: [&str; 5] = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"];
const SHORT_DAYS: [&str; 4] = ["%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"];

#[derive(Default)]
pub(super) struct Guess {
    pub field_type: FieldType,
    pub decimal_mark: Option<char>,
    pub pattern: Option<String>,
    /// Why it is TEXT though it looks like more.
    pub remark: Option<String>,
    /// A person has to decide its type.
    pub is_open: bool,
}

impl Guess {
    fn of(field_type: FieldType) -> Self {
        Self { field_type, ..Self::default() }
    }

    fn text(remark: impl Into<String>, is_open: bool) -> Self {
        Self { remark: Some(remark.into()), is_open, ..Self::default() }
    }
}

/// How the two rival spellings of one type fare on a column.
struct Trial {
    field_type: FieldType,
    evidence: Evidence,
    /// For each rival, whether it has read every value.
    reads_all: [bool; 2],
    /// The line of the first value that neither reads, and the number of those that either does.
    first_misfit: Option<u64>,
    fits: u64,
}

impl Trial {
    fn new(field_type: FieldType) -> Self {
        Self { field_type, evidence: Evidence::default(), reads_all: [true; 2], first_misfit: None, fits: 0 }
    }

    /// Gives what each rival makes of the value, which is the `count`th.
    fn note(&mut self, cell: SampleCell, line: u64, count: u64) -> [Option<Value<'static>>; 2] {
        let (kind, rivals) = (self.field_type, Spelling::rivals(self.field_type));
        let Some(rivals) = rivals.filter(|_| count - self.fits < 20) else { return [None; 2] };
        let values =
            rivals.each_ref().map(|rival| if cell.is_native { &Spelling::Plain } else { rival }.read(kind, cell.text));
        self.reads_all = [0, 1].map(|side| self.reads_all[side] && values[side].is_some());
        if values == [None; 2] {
            self.first_misfit.get_or_insert(line);
        } else {
            self.fits += 1;
            if !cell.is_native {
                self.evidence.note(kind, cell.text, line, None);
            }
        }
        values
    }
}

/// What has been seen of one column.
pub(super) struct Tally {
    filled: u64,
    pub has_gaps: bool,
    numbers: Trial,
    dates: Trial,
    /// For each rival, whether it found a fraction or a number beyond INTEGER.
    is_decimal: [bool; 2],
    looks: Looks,
    /// How many values say false and true.
    truths: [u64; 2],
    /// Those that have read every date as a rival did, each with the rivals for which that holds.
    patterns: Vec<(Spelling, [bool; 2])>,
    short_patterns: Vec<&'static str>,
    /// `None` once a value has come twice.
    distinct: Option<HashSet<u64>>,
}

#[derive(Default)]
struct Looks {
    /// What makes its digits a code.
    code: Option<&'static str>,
    has_time: bool,
    has_more_than_digits: bool,
}

impl Tally {
    pub fn new() -> Self {
        let patterns =
            DAYS.iter().flat_map(|day| TIMES.map(|time| (Spelling::Pattern(format!("{day}{time}")), [true; 2])));
        Self {
            filled: 0,
            has_gaps: false,
            numbers: Trial::new(FieldType::Decimal),
            dates: Trial::new(FieldType::DateTime),
            is_decimal: [false; 2],
            looks: Looks::default(),
            truths: [0; 2],
            patterns: patterns.collect(),
            short_patterns: SHORT_DAYS.into(),
            distinct: Some(HashSet::new()),
        }
    }

    pub fn note(&mut self, cell: SampleCell, line: u64) {
        let text = cell.text;
        if text.is_empty() {
            self.has_gaps = true;
            return;
        }
        self.filled += 1;
        self.distinct.take_if(|seen| seen.len() < KEYS_COMPARED && !seen.insert(xxh3_64(text.as_bytes())));
        if let (Some(Value::Boolean(truth)), 2..) = (FieldType::Boolean.read_bare(text), text.len()) {
            self.truths[usize::from(truth)] += 1;
        }
        let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        self.looks.has_more_than_digits |= !is_digits;
        self.looks.has_time |= text.contains(':');
        self.looks.code = self.looks.code.or(match text.as_bytes() {
            [b'0', b'0'..=b'9', ..] => Some("as it has leading zeros"),
            [b'+', rest @ ..] if rest.len() >= LONG && !text.contains(['.', ',']) => {
                Some("as it looks like a phone number")
            }
            digits if is_digits && digits.len() >= LONG => Some("as so many digits are likely a code"),
            _ => None,
        });
        for (is_decimal, value) in self.is_decimal.iter_mut().zip(self.numbers.note(cell, line, self.filled)) {
            *is_decimal |=
                matches!(value, Some(Value::Decimal(number)) if number.scale() > 0 || i64::try_from(number).is_err());
        }
        let dates = self.dates.note(cell, line, self.filled);
        self.patterns.retain_mut(|(pattern, agrees)| {
            let own = pattern.read(FieldType::DateTime, text).filter(|_| !cell.is_native);
            *agrees = [0, 1].map(|side| agrees[side] && own.is_some() && own == dates[side]);
            *agrees != [false; 2]
        });
        self.short_patterns
            .retain(|pattern| Spelling::Pattern((*pattern).into()).read(FieldType::Date, text).is_some());
    }

    /// Every row has a value of its own, and there are enough of them to tell.
    pub fn is_distinct(&self) -> bool {
        self.distinct.is_some() && !self.has_gaps && self.filled > 1
    }

    pub fn guess(&self, title: &str) -> Guess {
        let is_all = |trial: &Trial| trial.fits == self.filled;
        if self.filled == 0 {
            Guess::text("it is empty in the sample", false)
        } else if self.truths.iter().sum::<u64>() == self.filled && self.truths[1] > 0 {
            // With no yes at all, `NO` may be Norway.
            Guess::of(FieldType::Boolean)
        } else if is_all(&self.dates) && (self.looks.has_more_than_digits || naming::says_date(title)) {
            self.date()
        } else if is_all(&self.dates) && !naming::says_code(title) && !naming::says_money(title) {
            Guess::text("if these eight digits are a date, set `type: DATE`; if a number, `type: INTEGER`", true)
        } else if is_all(&self.numbers) {
            self.number(title)
        } else if !self.short_patterns.is_empty() {
            let patterns: Vec<_> =
                self.short_patterns.iter().map(|pattern| format!("`pattern: \"{pattern}\"`")).collect();
            Guess::text(format!("its years have two digits: set `type: DATE` with {}", patterns.join(" or ")), true)
        } else {
            self.near_miss(title)
        }
    }

    fn near_miss(&self, title: &str) -> Guess {
        let is_near = |trial: &Trial| trial.fits * 2 >= self.filled;
        let (what, trial) = match () {
            () if naming::says_code(title) => return Guess::default(),
            () if is_near(&self.dates) => ("date", &self.dates),
            () if is_near(&self.numbers) || naming::says_money(title) => ("number", &self.numbers),
            () => return Guess::default(),
        };
        let line = trial.first_misfit.unwrap_or_default();
        Guess::text(format!("line {line} holds no plain {what}; with a `type`, such records would be rejected"), true)
    }

    fn date(&self) -> Guess {
        let field_type = if self.looks.has_time { FieldType::DateTime } else { FieldType::Date };
        let pattern_of = |side: usize| {
            self.patterns.iter().find_map(|(spelling, agrees)| match spelling {
                Spelling::Pattern(pattern) if agrees[side] => Some(pattern.clone()),
                _ => None,
            })
        };
        let sides = [0, 1].map(|side| self.dates.reads_all[side].then(|| pattern_of(side)));
        match sides {
            [None, None] => Guess::text("it has the day first in some rows and the month first in others", true),
            [Some(pattern), None] | [None, Some(pattern)] => Guess { pattern, ..Guess::of(field_type) },
            [Some(one), Some(_)] if self.dates.evidence.unsettled().is_none() => {
                // A sample of `01/01/2027` alone fits either order, and must not fix one.
                let is_only = self.patterns.len() == 1;
                Guess { pattern: one.filter(|_| is_only), ..Guess::of(field_type) }
            }
            [Some(day), Some(month)] => {
                let (day, month) = (day.unwrap_or(DAYS[1].into()), month.unwrap_or(DAYS[2].into()));
                let choice = format!("`pattern: \"{day}\"` if the day comes first, or `\"{month}\"` if the month does");
                Guess::text(format!("set `type: {field_type}` with {choice}"), true)
            }
        }
    }

    fn number(&self, title: &str) -> Guess {
        let (side, decimal_mark) = match self.numbers.reads_all {
            _ if naming::says_code(title)
                && (!self.looks.has_more_than_digits || self.numbers.reads_all == [true; 2]) =>
            {
                return Guess::text("TEXT, as its title says that it is a code", false);
            }
            [false, false] => return Guess::text("it has a decimal point in some rows and a comma in others", true),
            [true, false] => (0, Some('.')),
            [false, true] => (1, Some(',')),
            [true, true] if self.numbers.evidence.unsettled().is_none() => (0, None),
            [true, true] => {
                let choice = "`decimalMark: \".\"` if 1,249 is over a thousand, or `\",\"` if 1.249 is";
                return Guess::text(format!("set `type: DECIMAL`, and in the format {choice}"), true);
            }
        };
        match self.looks.code {
            Some(why) if !naming::says_money(title) => Guess::text(format!("TEXT, {why}"), false),
            _ if self.is_decimal[side] || naming::says_money(title) => {
                Guess { decimal_mark, ..Guess::of(FieldType::Decimal) }
            }
            _ if naming::says_date(title) => {
                Guess::text("its title says date, but it holds numbers; export dates, or set `type: INTEGER`", true)
            }
            _ => Guess { decimal_mark, ..Guess::of(FieldType::Integer) },
        }
    }
}
