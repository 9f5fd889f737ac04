//! Numbers. Sums, differences, products and remainders of integers and decimals are exact, or an error.
//!
//! Binary floating point appears only with a DOUBLE operand, or a quotient that has no exact decimal form.

use std::cmp::Ordering;
use std::fmt;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::EvalError;

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Integer(i64),
    Decimal(Decimal),
    Double(f64),
    /// The NaN that comes from an empty element. It is null as a result, where any other NaN is an error.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy)]
pub(super) enum Rounding {
    Floor,
    Ceiling,
    HalfUp,
}

impl Number {
    /// XPath's `number()`: an optional minus, digits and a point. Any other text is NaN.
    pub fn parse(text: &str) -> Result<Self, EvalError> {
        let text = text.trim_ascii();
        if text.is_empty() {
            return Ok(Self::Absent);
        }
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit()) {
            return Ok(Self::Double(f64::NAN));
        }
        match text.parse() {
            Ok(integer) => Ok(Self::Integer(integer)),
            Err(_) => Decimal::from_str_exact(text).map(Self::Decimal).map_err(|_| EvalError::TooManyDigits),
        }
    }

    pub fn count(count: usize) -> Self {
        Self::Integer(count as i64)
    }

    fn exact(self) -> Option<Decimal> {
        match self {
            Self::Integer(integer) => Some(integer.into()),
            Self::Decimal(decimal) => Some(decimal),
            Self::Double(_) | Self::Absent => None,
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            // Both operands are exact in binary here, so the quotient is the nearest double.
            Self::Decimal(decimal) if decimal.mantissa().abs() < 1 << 53 && decimal.scale() <= 18 => {
                decimal.mantissa() as f64 / 10_u64.pow(decimal.scale()) as f64
            }
            Self::Decimal(decimal) => decimal.to_string().parse().unwrap_or(f64::NAN),
            Self::Double(double) => double,
            Self::Absent => f64::NAN,
        }
    }

    pub fn is_true(self) -> bool {
        self.compare(Self::Integer(0)).is_some_and(Ordering::is_ne)
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        if let (Self::Integer(left), Self::Integer(right)) = (self, other) {
            return Some(left.cmp(&right));
        }
        match self.exact().zip(other.exact()) {
            Some((left, right)) => Some(left.cmp(&right)),
            None => self.to_f64().partial_cmp(&other.to_f64()),
        }
    }

    pub fn apply(self, operator: Arithmetic, other: Self) -> Result<Self, EvalError> {
        if matches!(self, Self::Absent) || matches!(other, Self::Absent) {
            return Ok(Self::Absent);
        }
        if let (Self::Integer(left), Self::Integer(right)) = (self, other)
            && let Some(result) = operator.on_integers(left, right)
        {
            return Ok(Self::Integer(result));
        }
        if let Some((left, right)) = self.exact().zip(other.exact()) {
            let divides = operator == Arithmetic::Divide || (operator == Arithmetic::Remainder && right.is_zero());
            match operator.on_decimals(left, right) {
                Some(result) => return Ok(Self::Decimal(result)),
                None if !divides => return Err(EvalError::TooManyDigits),
                None => {}
            }
        }
        Ok(Self::Double(operator.on_doubles(self.to_f64(), other.to_f64())))
    }

    pub fn rounded(self, rounding: Rounding) -> Self {
        match self {
            Self::Integer(_) | Self::Absent => self,
            Self::Decimal(decimal) => {
                let whole = match rounding {
                    Rounding::Ceiling => decimal.ceil(),
                    Rounding::HalfUp if decimal - decimal.floor() >= Decimal::new(5, 1) => decimal.ceil(),
                    Rounding::Floor | Rounding::HalfUp => decimal.floor(),
                };
                whole.to_i64().map_or(Self::Decimal(whole), Self::Integer)
            }
            Self::Double(double) => {
                let whole = match rounding {
                    Rounding::Ceiling => double.ceil(),
                    Rounding::HalfUp if double - double.floor() >= 0.5 => double.ceil(),
                    Rounding::Floor | Rounding::HalfUp => double.floor(),
                };
                if whole.abs() < 2_f64.powi(53) { Self::Integer(whole as i64) } else { Self::Double(whole) }
            }
        }
    }
}

impl Arithmetic {
    /// A quotient is never an INTEGER, so that its type does not depend on the operands' values.
    fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => None,
            Self::Remainder => left.checked_rem(right),
        }
    }

    /// Works on the digits, because `Decimal`'s own operators round when they run out of them.
    fn on_decimals(self, left: Decimal, right: Decimal) -> Option<Decimal> {
        let scale = left.scale().max(right.scale());
        let aligned = |decimal: Decimal| decimal.mantissa().checked_mul(10_i128.pow(scale - decimal.scale()));
        let (mut digits, mut scale) = match self {
            Self::Add => (aligned(left)?.checked_add(aligned(right)?)?, scale),
            Self::Subtract => (aligned(left)?.checked_sub(aligned(right)?)?, scale),
            Self::Remainder => (aligned(left)?.checked_rem(aligned(right)?)?, scale),
            Self::Multiply => (left.mantissa().checked_mul(right.mantissa())?, left.scale() + right.scale()),
            Self::Divide => {
                let mut quotient = left.checked_div(right)?.normalize();
                quotient.rescale(quotient.scale().max(left.scale().saturating_sub(right.scale())));
                return (Self::Multiply.on_decimals(quotient, right)? == left).then_some(quotient);
            }
        };
        loop {
            match Decimal::try_from_i128_with_scale(digits, scale) {
                Ok(result) => return Some(result),
                Err(_) if scale > 0 && digits % 10 == 0 => (digits, scale) = (digits / 10, scale - 1),
                Err(_) => return None,
            }
        }
    }

    fn on_doubles(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
        }
    }
}

/// XPath's `string()` of a number: no exponent, no trailing zeros, no negative zero.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Decimal(decimal) => decimal.normalize().fmt(f),
            Self::Double(f64::INFINITY) => f.write_str("Infinity"),
            Self::Double(f64::NEG_INFINITY) => f.write_str("-Infinity"),
            Self::Double(double) => (double + 0.0).fmt(f),
            Self::Absent => f.write_str("NaN"),
        }
    }
}
