//! Saves a load's records as the input of each datasource that it feeds.
//!
//! This is a pass of its own after the release, because only then is it known which jobs were rejected.

use std::io::{self, Write};

use super::{Error, Halt, Loader};
use crate::format::{Checked, Code, Entry, FileFault, Record};
use crate::store::{self, ChunkWriter};
use crate::workflow::Workflow;
use crate::xpath::Record as _;

/// A script's input: quoted values between semicolons, under a header.
pub fn script_input<W: Write>(out: W, fields: &[String]) -> io::Result<csv::Writer<W>> {
    let mut builder = csv::WriterBuilder::new();
    let mut table =
        builder.delimiter(b';').quote_style(csv::QuoteStyle::Always).buffer_capacity(64 << 10).from_writer(out);
    table.write_record(fields)?;
    Ok(table)
}

enum Column<'w> {
    Field(usize),
    /// The records of this type under it, as JSON.
    List(&'w str),
}

pub(super) struct Handoff<'w> {
    datasource: &'w str,
    fields: &'w [String],
    columns: Vec<Column<'w>>,
}

/// Fails an input that lacks a listed field, before anything is released.
pub(super) fn plan<'w>(loader: &Loader, checked: &Checked, workflow: &'w Workflow) -> Result<Vec<Handoff<'w>>, Halt> {
    let (shape, mut handoffs) = (checked.shape(), Vec::new());
    let record = &shape.records[shape.context];
    for datasource in loader.load.feeds(workflow) {
        let fields = datasource.spec.input().map_or(&[][..], |input| &input.fields);
        let column = |name: &'w String| match record.fields.iter().position(|(own, _)| own == name) {
            Some(position) => Ok(Column::Field(position)),
            None if record.open || shape.children(Some(shape.context)).any(|(_, child)| child.name == *name) => {
                Ok(Column::List(name))
            }
            None => {
                let message = format!(
                    "there is no column `{name}`, which `{}` lists in `inputData.fields`; the columns are {}",
                    datasource.name,
                    crate::manifest::listed(record.fields.iter().map(|(name, _)| name), "and")
                );
                Err(FileFault { code: Code::MissingColumn, line: None, message })
            }
        };
        let columns = fields.iter().map(column).collect::<Result<_, _>>()?;
        handoffs.push(Handoff { datasource: &datasource.name, fields, columns });
    }
    Ok(handoffs)
}

pub(super) fn save(loader: &Loader, checked: &Checked, handoffs: &[Handoff]) -> Result<(), Halt> {
    if handoffs.is_empty() {
        return Ok(());
    }
    let open = |to: &Handoff| script_input(loader.store.save_stream(loader.load.ticket(), to.datasource), to.fields);
    let mut tables = handoffs.iter().map(open).collect::<io::Result<Vec<_>>>().map_err(unsaved)?;
    let (mut rejects, mut done, mut cell) = (Rejects { loader, until: 0, numbers: Vec::new() }, 0, Vec::new());
    checked.read(loader.progress, |entry| {
        let number = done + 1;
        done += i64::from(!matches!(entry, Entry::Record(_, place) if !place.is_last));
        if let Entry::Record(record, _) = entry
            && !rejects.contains(number)?
        {
            for (handoff, table) in handoffs.iter().zip(&mut tables) {
                handoff.write(record, table, &mut cell).map_err(unsaved)?;
            }
        }
        Ok::<_, Halt>(())
    })?;
    tables.iter_mut().try_for_each(csv::Writer::flush).map_err(unsaved)?;
    crate::crash::point("load.handed-off");
    Ok(())
}

/// The store's own error, which a `ChunkWriter` has to wrap.
pub fn unsaved(error: io::Error) -> Error {
    error.downcast::<store::Error>().map_or_else(|other| Error::Disk(other.to_string()), Error::Store)
}

impl Handoff<'_> {
    fn write(&self, record: Record, table: &mut csv::Writer<ChunkWriter>, cell: &mut Vec<u8>) -> io::Result<()> {
        for column in &self.columns {
            cell.clear();
            match column {
                Column::Field(position) => record.field(*position).write_text(cell),
                Column::List(name) => {
                    cell.push(b'[');
                    for (index, child) in record.children().filter(|child| child.name() == *name).enumerate() {
                        cell.extend((index > 0).then_some(b','));
                        child.write_json(cell);
                    }
                    cell.push(b']');
                }
            }
            table.write_field(&cell).map_err(crate::format::csv_io_error)?;
        }
        table.write_record(None::<&[u8]>).map_err(crate::format::csv_io_error)
    }
}

/// The numbers of the rejected jobs, fetched a slice at a time.
struct Rejects<'a> {
    loader: &'a Loader<'a>,
    until: i64,
    numbers: Vec<i64>,
}

impl Rejects<'_> {
    fn contains(&mut self, number: i64) -> store::Result<bool> {
        if number > self.until {
            let slice = self.loader.store.read(|db| db.rejects_of_slice(self.loader.load.id, number - 1))?;
            let (until, rejects) = slice.unwrap_or((i64::MAX, Vec::new()));
            (self.until, self.numbers) = (until, rejects.iter().map(|reject| reject.number).collect());
        }
        Ok(self.numbers.binary_search(&number).is_ok())
    }
}
