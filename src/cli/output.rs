//! Prints data as a table, as JSON lines or as CSV.

use std::io::{BufWriter, StdoutLock, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use comfy_table::{ContentArrangement, Table, presets};
use serde::Serialize;

use crate::clock::{Millis, Timestamp};
use crate::format::FlatCsv;
use crate::store::Action;
pub use crate::value::plain;

/// A table is for looking at, so it stops here unless `--limit` says otherwise.
pub const TABLE_ROWS: usize = 100;
const PAGE: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    /// One object a line
    Json,
    Csv,
}

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// How to print
    #[arg(short = 'o', long = "output", value_enum, default_value_t = Format::Table, global = true, value_name = "FORMAT")]
    pub format: Format,
}

/// How a row stands in a table.
type Cells<'c, T> = Box<dyn Fn(&T) -> Vec<String> + 'c>;

/// Prints rows that come in pages. Only a table waits for them all.
pub struct Listing<'c, T> {
    out: BufWriter<StdoutLock<'static>>,
    format: Format,
    table: Table,
    cells: Cells<'c, T>,
    csv: FlatCsv,
}

impl Output {
    pub fn is_table(self) -> bool {
        self.format == Format::Table
    }

    pub fn listing<'c, T: Serialize>(
        self,
        headings: &[impl AsRef<str>],
        cells: impl Fn(&T) -> Vec<String> + 'c,
    ) -> Listing<'c, T> {
        let mut table = table();
        table.set_header(headings.iter().map(|heading| printable(heading.as_ref())));
        let out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
        Listing { out, format: self.format, table, cells: Box::new(cells), csv: FlatCsv::default() }
    }

    pub fn list<T: Serialize>(self, rows: &[T], headings: &[&str], cells: impl Fn(&T) -> Vec<String>) -> Result<()> {
        let mut listing = self.listing(headings, cells);
        listing.page(rows)?;
        listing.finish()
    }

    /// Lists a history, oldest first: its latest `limit` rows, or all of it unless this is a table.
    /// `page` is given the direction, the id to go on from and how many it is to read.
    pub fn list_history<T: Serialize>(
        self,
        limit: Option<usize>,
        mut listing: Listing<T>,
        id_of: fn(&T) -> i64,
        page: impl Fn(bool, Option<i64>, usize) -> crate::store::Result<Vec<T>>,
    ) -> Result<()> {
        if let Some(limit) = limit.or(self.is_table().then_some(TABLE_ROWS)) {
            let mut latest = page(true, None, limit)?;
            latest.reverse();
            listing.page(&latest)?;
            return listing.finish();
        }
        let mut after = None;
        loop {
            let rows = page(false, after, PAGE)?;
            let Some(last) = rows.last() else { return listing.finish() };
            after = Some(id_of(last));
            listing.page(&rows)?;
        }
    }

    /// Prints one thing: for people, as `describe` words it.
    pub fn show<T: Serialize>(self, thing: &T, describe: impl FnOnce(&T) -> String) -> Result<()> {
        if self.is_table() {
            print(&describe(thing))
        } else {
            self.list(std::slice::from_ref(thing), &[], |_| Vec::new())
        }
    }
}

impl<T: Serialize> Listing<'_, T> {
    pub fn page(&mut self, rows: &[T]) -> Result<()> {
        match self.format {
            Format::Table => {
                self.table.add_rows(rows.iter().map(|row| (self.cells)(row).into_iter().map(|cell| printable(&cell))));
            }
            Format::Json => {
                for row in rows {
                    serde_json::to_writer(&mut self.out, row).map_err(std::io::Error::from)?;
                    self.out.write_all(b"\n")?;
                }
            }
            Format::Csv => self.csv.write(rows, &mut self.out)?,
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.format == Format::Table {
            writeln!(self.out, "{}", rendered(&mut self.table))?;
        }
        Ok(self.out.flush()?)
    }
}

fn table() -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table
}

fn rendered(table: &mut Table) -> String {
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// A table for people, inside a longer text.
pub fn grid(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = table();
    if !headings.is_empty() {
        table.set_header(headings);
    }
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
    rendered(&mut table) + "\n"
}

/// Labelled facts, without those that are empty.
pub fn facts<'f>(facts: impl IntoIterator<Item = (&'f str, String)>) -> String {
    grid(&[], facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| vec![label.to_owned(), fact]))
}

pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes())?;
    Ok(out.flush()?)
}

/// Users' text, without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "\u{fffd}")
}

pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// In this machine's time zone, to the second.
pub fn local_time(time: impl Into<Option<Timestamp>>) -> String {
    let time = time.into().and_then(|time| jiff::Timestamp::from_millisecond(time.0).ok());
    optional(time.map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T")))
}

pub fn span(millis: Option<Millis>) -> String {
    optional(millis.map(crate::clock::spelled))
}

pub fn actions(actions: &[Action]) -> String {
    let row = |action: &Action| {
        vec![local_time(action.at), action.user.clone(), action.action.clone(), optional(action.detail.as_ref())]
    };
    grid(&["WHEN", "WHO", "DID", ""], actions.iter().map(row))
}
