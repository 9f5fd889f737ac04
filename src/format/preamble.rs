//! Makes sure that the rows above a header are titles, as no receipt counts them.

use super::fault::{Code, FileFault};
use super::head::{Head, HeadRow};
use super::layout::{Column, Place, RowLayout};
use super::reader::Reader;
use super::rows::Container;
use super::spelling::Spelling;

pub(super) fn refuse_records(reader: &Reader, head: &Head, table: &RowLayout) -> Result<(), FileFault> {
    let Some(header) = &head.header else { return Ok(()) };
    for (index, row) in head.preamble.iter().enumerate() {
        if let Some(flaw) = row.flaw.as_ref().filter(|flaw| flaw.code().fails_file()) {
            return Err(flaw.at(row.line));
        }
        let has_rows_below = index + 1 < head.preamble.len();
        let (what, fix) = if has_rows_below && row.could_be_header(reader) && !row.holds_values() {
            ("another header", "give each table a file of its own")
        } else if reads_as_record(row, table, &head.container) {
            ("a record", "move it below the header")
        } else {
            continue;
        };
        let message = format!(
            "this row reads as {what}, but stands above the header on line {}; {fix}. \
             If it is a title, remove it, or make a field that it lacks `required`",
            header.line
        );
        return Err(Code::AmbiguousLayout.because(message).at(row.line));
    }
    Ok(())
}

/// A title can be padded to the table's width, so it takes a value of a column's type, or a row that is mostly filled.
fn reads_as_record(row: &HeadRow, table: &RowLayout, container: &Container) -> bool {
    let fits = row.width() <= table.size && (matches!(container, Container::Sheet(_)) || row.cells.len() >= table.size);
    let text = |column: &Column| match column.place {
        Place::Cell(index) => row.cells.get(index).map_or("", String::as_str),
        _ => "",
    };
    let filled: Vec<_> = row.cells.iter().filter(|cell| !cell.is_empty()).collect();
    let is_labelled = filled.first().is_some_and(|first| first.ends_with(':'));
    if !fits || is_labelled || table.columns.iter().any(|column| column.required && text(column).is_empty()) {
        return false;
    }
    let typed = table.columns.iter().filter_map(|column| Some((column, column.typed()?, text(column))));
    let mut typed = typed.filter(|(.., text)| !text.is_empty()).peekable();
    if typed.peek().is_none() {
        return filled.len() > 1 && filled.len() * 2 > table.size;
    }
    typed.any(|(column, kind, text)| column.spelling.read(kind, text).is_some() || Spelling::any_reads(kind, text))
}
