//! Splits lines of JSON into their keys and values.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Batch, Cell, MAX_KEYS, Origin, Span};
use crate::format::fault::{Code, Flaw};
use crate::value::{JsonValue, excerpt, is_too_deep};

/// Replaces each row's one cell by a key and a value for each member of its object.
pub fn split_members(batch: &mut Batch) {
    let lines = std::mem::take(&mut batch.cells);
    let mut members = Members { text: &batch.text, cells: &mut batch.cells, unescaped: String::new() };
    for (row, line) in batch.rows.iter_mut().zip(lines) {
        let first = members.cells.len();
        row.flaw = members.add_line(line.span.of(&batch.text)).err();
        row.cells = Span::new(first, members.cells.len());
    }
    let unescaped = members.unescaped;
    batch.text.push_str(&unescaped);
}

struct Members<'a> {
    text: &'a str,
    cells: &'a mut Vec<Cell>,
    unescaped: String,
}

impl<'a> Members<'a> {
    fn add_line(&mut self, line: &'a str) -> Result<(), Flaw> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let mut json = serde_json::Deserializer::from_str(line);
        json.deserialize_map(self).and_then(|()| json.end()).map_err(|error| {
            let reason = error.to_string().replace(" at line 1 column ", " at column ");
            Code::BadJson.because(format!("not a JSON object: {}", reason.chars().take(200).collect::<String>()))
        })
    }

    fn add(&mut self, value: &JsonValue<'a>) {
        let within = |part: &str| {
            let start = part.as_ptr().addr() - self.text.as_ptr().addr();
            Span::new(start, start + part.len())
        };
        self.cells.push(match value {
            JsonValue::Other(json) => Cell { span: within(json), origin: Origin::Json },
            JsonValue::Text(Cow::Borrowed(text)) => Cell::written(within(text)),
            JsonValue::Text(Cow::Owned(text)) => {
                let start = self.text.len() + self.unescaped.len();
                self.unescaped.push_str(text);
                Cell::written(Span::new(start, start + text.len()))
            }
        });
    }

    fn bytes(&self, cell: Cell) -> &[u8] {
        match cell.span.range().start.checked_sub(self.text.len()) {
            None => &self.text.as_bytes()[cell.span.range()],
            Some(start) => &self.unescaped.as_bytes()[start..start + cell.span.len()],
        }
    }
}

impl<'a> Visitor<'a> for &mut Members<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("one object a line")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        let first = self.cells.len();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let key = JsonValue::new(key).map_err(de::Error::custom)?;
            let (JsonValue::Text(name), earlier) = (&key, &self.cells[first..]) else { continue };
            if earlier.iter().step_by(2).any(|cell| self.bytes(*cell) == name.as_bytes()) {
                return Err(de::Error::custom(format!("the key `{}` comes twice", excerpt(name))));
            }
            if earlier.len() == MAX_KEYS * 2 || (value.get().starts_with(['[', '{']) && is_too_deep(value.get())) {
                return Err(de::Error::custom("past the limit of 1,024 keys, or of 64 levels of nesting"));
            }
            self.add(&key);
            self.add(&JsonValue::new(value).map_err(de::Error::custom)?);
        }
        Ok(())
    }
}
