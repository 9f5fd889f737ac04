//! Anything that serializes as an object, as rows of CSV that are safe to open in a spreadsheet.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::value::RawValue;

use super::spreadsheet_safe;

/// Values stay as they were serialized, so that no number passes through a double.
type Members = IndexMap<String, Box<RawValue>>;

/// The first page sets the columns. Whatever later rows have beyond them goes into `more`, as JSON.
#[derive(Default)]
pub struct FlatCsv {
    columns: Option<IndexSet<String>>,
}

impl FlatCsv {
    pub fn write<T: Serialize>(&mut self, page: &[T], out: &mut dyn Write) -> io::Result<()> {
        let rows = page.iter().map(flattened).collect::<serde_json::Result<Vec<_>>>()?;
        let mut csv = csv::Writer::from_writer(Vec::new());
        if self.columns.is_none() && !rows.is_empty() {
            let columns = self.columns.insert(rows.iter().flat_map(Members::keys).cloned().collect());
            csv.write_record(columns.iter().map(String::as_str).chain(["more"]))?;
        }
        for mut row in rows {
            for column in self.columns.iter().flatten() {
                let text = match row.swap_remove(column) {
                    Some(json) if json.get().starts_with('"') => serde_json::from_str(json.get())?,
                    Some(json) if json.get() != "null" => Box::<str>::from(json).into(),
                    _ => String::new(),
                };
                csv.write_field(&*spreadsheet_safe(&text))?;
            }
            csv.write_record([if row.is_empty() { String::new() } else { serde_json::to_string(&row)? }])?;
        }
        out.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

/// A row's keys, with those of its objects as `values.amount`.
fn flattened<T: Serialize>(row: &T) -> serde_json::Result<Members> {
    let mut flat = Members::new();
    for (key, value) in serde_json::from_str::<Members>(&serde_json::to_string(row)?)? {
        if value.get().starts_with('{') {
            let inner: Members = serde_json::from_str(value.get())?;
            flat.extend(inner.into_iter().map(|(name, value)| (format!("{key}.{name}"), value)));
        } else {
            flat.insert(key, value);
        }
    }
    Ok(flat)
}
