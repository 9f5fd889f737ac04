//! A load's rows with their outcomes, as CSV that is safe to open in a spreadsheet.

use std::io::{self, Write};

use serde_json::Value;

use crate::format::spreadsheet_safe;
use crate::store::{Load, SourceRow, Store};

const OUTCOME: [&str; 8] = ["line", "state", "errorType", "message", "output", "datapool", "item", "text"];

/// The source's own columns come first. It streams, so an error may come after some of it is written.
pub fn write_csv(store: &Store, load: &Load, out: impl Write) -> io::Result<()> {
    let mut pages = store.load_rows(load.id).peekable();
    if let Some(Err(error)) = pages.peek() {
        return Err(io::Error::other(error.clone()));
    }
    let fields = load.field_names.as_deref().unwrap_or_default();
    // A title of ours gives way to one of the source's.
    let own =
        |title: &str| (0..=fields.len()).map(|marks| "_".repeat(marks) + title).find(|title| !fields.contains(title));
    let mut csv = csv::Writer::from_writer(out);
    let mut write = |cells: &mut dyn Iterator<Item = String>| {
        let written = csv.write_record(cells.map(|cell| spreadsheet_safe(&cell).into_owned()));
        written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    };
    write(&mut fields.iter().cloned().chain(OUTCOME.into_iter().filter_map(own)))?;
    for page in pages {
        for row in page.map_err(io::Error::other)? {
            write(&mut fields.iter().map(|name| plain(row.values.get(name))).chain(outcome(&row)))?;
        }
    }
    csv.flush()
}

fn outcome(row: &SourceRow) -> [String; OUTCOME.len()] {
    let SourceRow { line, state, error_type, message, output, datapool, item, text, .. } = row;
    [
        line.to_string(),
        state.to_string(),
        error_type.map(|kind| kind.to_string()).unwrap_or_default(),
        message.clone().unwrap_or_default(),
        plain(output.as_ref()),
        datapool.clone().unwrap_or_default(),
        item.map(|id| id.to_string()).unwrap_or_default(),
        text.clone().unwrap_or_default(),
    ]
}

fn plain(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}
