//! Reads one cell as its column's type.

use super::cells::Other;
use super::fault::{Code, Flaw};
use super::layout::{Column, Place};
use super::record::Slot;
use super::rows::{Cell, Origin, Span};
use super::spelling::{Evidence, Spelling};
use crate::value::{FieldType, JsonValue, Value, excerpt};

impl Column {
    /// Its type, unless that is text.
    #[inline]
    pub fn typed(&self) -> Option<FieldType> {
        self.field_type.filter(|field_type| *field_type != FieldType::Text)
    }

    /// Puts the value of written text into `slot`.
    #[inline]
    pub fn fill(
        &self,
        slot: &mut Slot,
        span: Span,
        text: &str,
        trim: bool,
        line: u64,
        evidence: Option<&mut Evidence>,
    ) -> Result<(), Flaw> {
        let Some(field_type) = self.typed() else {
            let span = if trim { span.trimmed(text) } else { span };
            *slot = Slot::Text(span);
            return if self.required && span.is_empty() { Err(self.missing()) } else { Ok(()) };
        };
        let (text, value) = (span.trimmed(text).of(text), slot.make_other());
        if text.is_empty() || !self.spelling.read_into(field_type, text, value) {
            return self.fill_from_odd(value, field_type, text, line, evidence);
        }
        if let Some(evidence) = evidence.filter(|_| self.is_open) {
            evidence.note(field_type, text, line, Some(&self.spelling));
        }
        match self.scale {
            None => Ok(()),
            Some(scale) => self.imply_decimals(value, text, scale),
        }
    }

    /// Text that the column's spelling does not read as it stands.
    #[inline(never)]
    fn fill_from_odd(
        &self,
        value: &mut Value<'static>,
        field_type: FieldType,
        text: &str,
        line: u64,
        evidence: Option<&mut Evidence>,
    ) -> Result<(), Flaw> {
        // No-break and wide blanks go too.
        let text = text.trim();
        if text.is_empty() || (field_type.is_date() && is_zero_date(text)) {
            return if self.required { Err(self.missing()) } else { Ok(()) };
        }
        if let Some(evidence) = evidence.filter(|_| self.is_open) {
            evidence.note(field_type, text, line, None);
        }
        *value = self.spelling.read(field_type, text).ok_or_else(|| self.bad_value(field_type, text))?;
        self.scale.map_or(Ok(()), |scale| self.imply_decimals(value, text, scale))
    }

    #[inline(never)]
    pub fn fill_from_other(&self, slot: &mut Slot, other: Other, text: &str) -> Result<(), Flaw> {
        *slot = match other {
            Other::Native(cell) => self.slot_of_native(cell, text)?,
            Other::Absent if self.field_type.is_none() => Slot::Absent,
            Other::Absent => Slot::Other(Value::Null),
            Other::CutByLineEnd => return Err(self.flaw(Code::CutField, "the line ends inside this field")),
            Other::CutInCharacter => {
                return Err(self.flaw(Code::CutField, "the field starts or ends inside a character; see `unit`"));
            }
        };
        if self.required && slot.value(text).is_missing() { Err(self.missing()) } else { Ok(()) }
    }

    /// Moves the point of a number that has none. One that is written must stand where it would be implied.
    #[inline(never)]
    fn imply_decimals(&self, value: &mut Value<'static>, text: &str, scale: u32) -> Result<(), Flaw> {
        match value {
            Value::Decimal(number) if number.scale() == scale => {}
            Value::Decimal(number) if !text.contains(['.', ',']) => {
                number.set_scale(scale).map_err(|_| self.bad_value(FieldType::Decimal, text))?;
            }
            Value::Double(number) => {
                let mut exact = self.spelling.read(FieldType::Decimal, text).unwrap_or_default();
                self.imply_decimals(&mut exact, text, scale)?;
                *number = exact.to_string().parse().unwrap_or(*number);
            }
            _ => {
                let message =
                    format!("`{}` must have no decimal mark, or the {scale} decimals of `scale`", excerpt(text));
                return Err(self.flaw(Code::BadValue, &message));
            }
        }
        Ok(())
    }

    /// A cell that has a type of its own, in a workbook or in JSON.
    fn slot_of_native(&self, Cell { span, origin }: Cell, text: &str) -> Result<Slot, Flaw> {
        let written = span.of(text);
        let json = JsonValue::Other(written);
        let read = match (origin, self.field_type) {
            (Origin::Error, Some(_)) => {
                return Err(self.flaw(Code::BadValue, &format!("the cell shows the error `{written}`")));
            }
            (Origin::Json, None) => Some(json.untyped()),
            (Origin::Json, Some(field_type)) => json.typed(field_type).ok(),
            (_, field_type) => field_type.unwrap_or_default().read(written),
        };
        let field_type = self.field_type.unwrap_or_default();
        // A date may be kept as a number, such as 20270125.
        let read = read.or_else(|| self.spelling.read(field_type, written).filter(|_| field_type.is_date()));
        let mut value = match read.ok_or_else(|| self.bad_value(field_type, written))? {
            Value::Text(_) => return Ok(Slot::Text(span)),
            Value::Json(_) => return Ok(Slot::Json(span)),
            other => other.without_text().unwrap_or_default(),
        };
        if let Some(scale) = self.scale.filter(|_| value != Value::Null) {
            self.imply_decimals(&mut value, written, scale)?;
        }
        Ok(Slot::Other(value))
    }

    #[cold]
    fn missing(&self) -> Flaw {
        self.flaw(Code::MissingValue, "a value is required")
    }

    #[cold]
    fn bad_value(&self, field_type: FieldType, text: &str) -> Flaw {
        let refusal = field_type.refuse(text);
        let is_spelled_otherwise = Spelling::any_reads(field_type, text);
        let message = match &self.spelling {
            Spelling::Pattern(pattern) => format!("`{}` is not a date of the `pattern` `{pattern}`", refusal.found),
            _ if is_spelled_otherwise && self.is_open => {
                format!("`{}` is not spelled like the rest of its column", refusal.found)
            }
            _ if is_spelled_otherwise && field_type.is_number() => format!("{refusal}; see the format's `decimalMark`"),
            _ if field_type.is_date() => format!("{refusal}; for another spelling, set the field's `pattern`"),
            _ => refusal.to_string(),
        };
        self.flaw(Code::BadValue, &message)
    }

    #[cold]
    pub fn flaw(&self, code: Code, message: &str) -> Flaw {
        let title = if let Place::Key(key) = &self.place { key } else { &self.name };
        code.because(format!("`{}`: {message}", excerpt(title)))
    }
}

/// How mainframes and some databases write "no date".
fn is_zero_date(text: &str) -> bool {
    text.starts_with("00") && text.bytes().all(|byte| matches!(byte, b'0' | b'-' | b'/' | b'.' | b':' | b' ' | b'T'))
}
