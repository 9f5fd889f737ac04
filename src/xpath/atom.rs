//! Single values during evaluation, and XPath's conversions and comparisons between them.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::number::Number;
use super::syntax::Comparison;
use super::{Cell, EvalError};
use crate::value::{FieldType, Moment, Value};

#[derive(Clone, Debug)]
pub(super) enum Atom<'a> {
    Text(Cow<'a, str>),
    Number(Number),
    Boolean(bool),
    /// An element that is neither text nor a parent. As text it keeps its spelling, so a DECIMAL keeps its scale.
    Typed(Value<'a>),
}

impl<'a> From<Value<'a>> for Atom<'a> {
    fn from(value: Value<'a>) -> Self {
        match value {
            Value::Text(text) => Self::Text(text.into()),
            Value::Null => Self::Text("".into()),
            _ => Self::Typed(value),
        }
    }
}

impl<'a> Atom<'a> {
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string().into(),
            Self::Boolean(truth) => if truth { "true" } else { "false" }.into(),
            Self::Typed(value) => value.to_string().into(),
        }
    }

    pub fn number(&self) -> Result<Number, EvalError> {
        Ok(match *self {
            Self::Text(ref text) => Number::parse(text)?,
            Self::Number(number) => number,
            Self::Boolean(truth) | Self::Typed(Value::Boolean(truth)) => Number::Integer(truth.into()),
            Self::Typed(Value::Integer(integer)) => Number::Integer(integer),
            Self::Typed(Value::Decimal(decimal)) => Number::Decimal(decimal),
            Self::Typed(Value::Double(double)) => Number::Double(double),
            Self::Typed(json @ Value::Json(digits)) => match json.convert(FieldType::Decimal, &mut String::new()) {
                Ok(Value::Decimal(decimal)) => Number::Decimal(decimal),
                _ if digits.contains(['e', 'E']) => Number::Double(digits.parse().unwrap_or(f64::NAN)),
                _ => return Err(EvalError::TooManyDigits),
            },
            Self::Typed(_) => Number::Double(f64::NAN),
        })
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => number.is_true(),
            Self::Boolean(truth) => *truth,
            Self::Typed(_) if self.is_number() => self.number().map_or(true, Number::is_true),
            Self::Typed(value) => *value != Value::Boolean(false),
        }
    }

    pub fn into_cell(self) -> Result<Cell<'a>, EvalError> {
        Ok(Cell::Lent(match self {
            Self::Text(Cow::Owned(text)) => return Ok(Cell::Text(text)),
            Self::Text(Cow::Borrowed(text)) => Value::Text(text),
            Self::Boolean(truth) => Value::Boolean(truth),
            Self::Typed(value) => value,
            Self::Number(Number::Integer(integer)) => Value::Integer(integer),
            Self::Number(Number::Decimal(decimal)) => Value::Decimal(decimal),
            Self::Number(Number::Double(double)) if double.is_finite() => Value::Double(double),
            Self::Number(Number::Double(_)) => return Err(EvalError::NotANumber),
            Self::Number(Number::Absent) => Value::Null,
        }))
    }

    pub fn compare(&self, how: Comparison, other: &Self) -> Result<bool, EvalError> {
        let either = |test: fn(&Self) -> bool| test(self) || test(other);
        let order = if !how.is_ordering() && either(|atom| matches!(atom, Self::Boolean(_))) {
            Some(self.is_true().cmp(&other.is_true()))
        } else if either(Self::is_date) {
            self.compare_moments(other)
        } else if how.is_ordering() || either(Self::is_number) {
            self.number()?.compare(other.number()?).or_else(|| self.compare_moments(other))
        } else if let (Self::Text(left), Self::Text(right)) = (self, other) {
            (left == right).then_some(Ordering::Equal)
        } else {
            Some(self.clone().into_text().cmp(&other.clone().into_text()))
        };
        Ok(how.accepts(order))
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Self::Boolean(_) | Self::Typed(Value::Boolean(_)))
    }

    pub fn is_date(&self) -> bool {
        matches!(self, Self::Typed(Value::Date(_) | Value::DateTime(_)))
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Number(_) | Self::Typed(Value::Integer(_) | Value::Decimal(_) | Value::Double(_) | Value::Json(_))
        )
    }

    pub fn moment(&self) -> Option<Moment> {
        let value = match self {
            Self::Text(text) => FieldType::DateTime.read(text)?,
            Self::Typed(value) => *value,
            Self::Number(_) | Self::Boolean(_) => return None,
        };
        match value {
            Value::Date(date) => Some(date.at(0, 0, 0, 0).into()),
            Value::DateTime(moment) => Some(moment),
            _ => None,
        }
    }

    /// Offsets from UTC count when both sides have one. Otherwise the times are compared as they are written.
    fn compare_moments(&self, other: &Self) -> Option<Ordering> {
        let (left, right) = (self.moment()?, other.moment()?);
        Some(match left.offset.zip(right.offset) {
            Some((from, to)) => left.civil.duration_since(right.civil).cmp(&from.duration_since(to)),
            None => left.civil.cmp(&right.civil),
        })
    }
}
