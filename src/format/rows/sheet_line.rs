//! A worksheet's row as a line of CSV, and back. Text that looks like a number or an error is quoted, to stay text.

use super::{Batch, Cell, Delimited, LineEnds, Origin};

pub fn write(text: &str, cells: &[Cell]) -> String {
    let written = cells.iter().map(|cell| {
        let value = cell.span.of(text);
        let seems_native = cell.origin == Origin::Written && origin_unquoted(value) != Origin::Written;
        if seems_native || value.contains([',', '"', '\r', '\n']) {
            format!("\"{}\"", value.replace('"', "\"\""))
        } else {
            value.to_owned()
        }
    });
    written.collect::<Vec<_>>().join(",") + "\n"
}

/// Dates and booleans come back as text, which has only one reading.
pub fn read(line: &str) -> Batch {
    let mut batch = Batch { text: line.to_owned(), ..Batch::default() };
    Delimited { delimiter: ",".into(), repeating: false, quote: "\"".into() }.split(
        &LineEnds::SYSTEM,
        &mut batch,
        true,
    );
    for cell in &mut batch.cells {
        // A value that had to be unescaped stands after the line.
        if line.get(..cell.span.range().start).is_some_and(|before| !before.ends_with(['"', '\n'])) {
            cell.origin = origin_unquoted(cell.span.of(&batch.text));
        }
    }
    batch
}

fn origin_unquoted(value: &str) -> Origin {
    match value.parse::<f64>() {
        Ok(number) if number.is_finite() => Origin::Plain,
        _ if value.starts_with('#') => Origin::Error,
        _ => Origin::Written,
    }
}
