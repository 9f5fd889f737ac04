//! Anything that serializes as an object, as rows of CSV that are safe to open in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};

use indexmap::IndexSet;
use serde::Serialize;

use super::spreadsheet_safe;
use crate::value::{JsonValue, each_member, write_json_string};

/// The first page sets the columns. Whatever later rows have beyond them goes into `more`, as JSON.
#[derive(Default)]
pub struct FlatCsv {
    columns: IndexSet<String>,
}

impl FlatCsv {
    pub fn write<T: Serialize>(&mut self, page: &[T], out: &mut dyn Write) -> io::Result<()> {
        // Values stay as they were serialized, so that no number passes through a double.
        let rows = page.iter().map(serde_json::to_string).collect::<serde_json::Result<Vec<_>>>()?;
        let mut csv = csv::Writer::from_writer(Vec::new());
        if self.columns.is_empty() && !rows.is_empty() {
            for row in &rows {
                each_cell(row, |name, _| _ = self.columns.insert(name.to_owned()))?;
            }
            csv.write_record(self.columns.iter().map(String::as_str).chain(["more"]))?;
        }
        for row in &rows {
            let (mut cells, mut more, mut next) = (vec![Cow::Borrowed(""); self.columns.len()], Vec::new(), 0);
            each_cell(row, |name, value| {
                let is_next = self.columns.get_index(next).is_some_and(|column| column == name);
                let Some(column) = is_next.then_some(next).or_else(|| self.columns.get_index_of(name)) else {
                    return add_member(&mut more, name, &value);
                };
                next = column + 1;
                cells[column] = match value {
                    JsonValue::Text(text) => text,
                    JsonValue::Other("null") => "".into(),
                    JsonValue::Other(json) => json.into(),
                };
            })?;
            for cell in &cells {
                csv.write_field(&*spreadsheet_safe(cell))?;
            }
            csv.write_record([more])?;
        }
        out.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

/// Gives each of a row's keys, and those of its objects as `values.amount`.
fn each_cell<'j>(row: &'j str, mut take: impl FnMut(&str, JsonValue<'j>)) -> io::Result<()> {
    let whole = |is_object: bool| is_object.then_some(()).ok_or_else(|| io::Error::other("a row is not an object"));
    let mut name = String::new();
    let is_object = each_member(row, |key, value| match value {
        JsonValue::Other(json) if json.starts_with('{') => {
            let is_object = each_member(json, |inner, value| {
                name.clear();
                name.extend([&*key, ".", &*inner]);
                take(&name, value);
                Ok(())
            });
            is_object.and_then(whole)
        }
        value => {
            take(&key, value);
            Ok(())
        }
    });
    is_object.and_then(whole)
}

/// `object` is empty, or a whole JSON object.
fn add_member(object: &mut Vec<u8>, name: &str, value: &JsonValue) {
    let opening = if object.pop().is_some() { b',' } else { b'{' };
    object.push(opening);
    write_json_string(name, object);
    object.push(b':');
    match value {
        JsonValue::Text(text) => write_json_string(text, object),
        JsonValue::Other(json) => object.extend_from_slice(json.as_bytes()),
    }
    object.push(b'}');
}
