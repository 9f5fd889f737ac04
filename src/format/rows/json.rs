//! Splits lines of JSON into their keys and values.

use std::borrow::Cow;

use super::{Batch, Cell, MAX_KEYS, Origin, Span};
use crate::format::fault::{Code, Flaw};
use crate::value::{JsonValue, each_member, excerpt, is_too_deep};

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
        let (first, mut seen) = (self.cells.len(), 0_u64);
        let is_object = each_member(line, |key, value| {
            // A key is compared with the earlier ones only if one of them has its bit.
            let bit = 1_u64 << ((key.len() * 5 + usize::from(key.bytes().last().unwrap_or(0))) % 64);
            let earlier = &self.cells[first..];
            if seen & bit != 0 && earlier.iter().step_by(2).any(|cell| self.bytes(*cell) == key.as_bytes()) {
                return Err(format!("the key `{}` comes twice", excerpt(&key)));
            }
            let is_deep = matches!(value, JsonValue::Other(json) if json.starts_with(['[', '{']) && is_too_deep(json));
            if earlier.len() == MAX_KEYS * 2 || is_deep {
                return Err("past the limit of 1,024 keys, or of 64 levels of nesting".into());
            }
            seen |= bit;
            self.add(&JsonValue::Text(key));
            self.add(&value);
            Ok(())
        });
        let reason = match is_object {
            Ok(true) => return Ok(()),
            Ok(false) => syntax_error(line),
            Err(reason) => reason,
        };
        Err(Code::BadJson.because(format!("not a JSON object: {}", reason.chars().take(200).collect::<String>())))
    }

    #[inline]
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

fn syntax_error(line: &str) -> String {
    match serde_json::from_str::<serde::de::IgnoredAny>(line) {
        Err(error) => error.to_string().replace(" at line 1 column ", " at column "),
        Ok(_) if line.trim_ascii_start().starts_with('{') => "a `\\u` escape is half a character".into(),
        Ok(_) => "expected one object a line".into(),
    }
}
