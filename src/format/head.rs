//! Finds a file's delimiter or worksheet, and its header, by trying each on the first rows.

use std::cmp::Reverse;

use super::fault::{Code, FileFault, Flaw, ReadError};
use super::reader::{Reader, extension};
use super::rows::{Container, Delimited, Measure, Source, Splitter};
use super::sheets;
use super::spelling::Spelling;
use crate::manifest::{FormatField, FormatType, Unit};
use crate::value::{FieldType, excerpt};

const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];
/// How far down the header may stand.
const MAX_ROWS: usize = 50;
const MAX_BYTES: usize = 1 << 20;

/// The top of a file, as one container shows it.
pub(super) struct Head {
    pub container: Container,
    /// A `sep=` line.
    announcement: Option<HeadRow>,
    /// The rows above the header, which are passed over.
    pub preamble: Vec<HeadRow>,
    pub header: Option<HeadRow>,
    /// The first rows below those that are not empty.
    pub rows: Vec<HeadRow>,
    /// Why there are no more.
    failure: Option<ReadError>,
}

pub(super) struct HeadRow {
    pub line: u64,
    pub last_line: u64,
    /// Without the blanks around them.
    pub cells: Vec<String>,
    /// A blank follows each delimiter.
    pub is_spaced: bool,
    raw: String,
    /// How much decoded text the file has up to the row's end.
    pub end: usize,
    pub flaw: Option<Flaw>,
}

impl Head {
    pub fn find(reader: &Reader, source: &Source, file_name: &str) -> Result<Self, ReadError> {
        Self::find_by(reader, source, file_name, |head| head.take_header(reader))
    }

    /// As `find`, with another way to tell the header among the first rows.
    pub fn find_by(
        reader: &Reader,
        source: &Source,
        file_name: &str,
        take_header: impl Fn(&mut Self),
    ) -> Result<Self, ReadError> {
        let format = &reader.format;
        let unread = |splitter| Self::unread(Container::Text(splitter));
        let mut heads = match reader.type_of(file_name) {
            FormatType::Jsonl => return Ok(unread(Splitter::Json)),
            FormatType::Positional => {
                let measure =
                    if format.unit == Unit::Bytes { Measure::Bytes(source.encoding) } else { Measure::Characters };
                let record_length = format.record_length.map(|length| length as usize);
                return Ok(unread(Splitter::Positional { record_length, measure }));
            }
            FormatType::Xlsx => Self::of_sheets(format.sheet.as_deref(), source)?,
            FormatType::Delimited => Self::of_delimiters(reader, source),
        };
        if format.header {
            heads.iter_mut().for_each(take_header);
        }
        let favourite = matches!(extension(file_name).as_str(), "tsv" | "tab").then_some("\t");
        heads.sort_by_cached_key(|head| Reverse(head.fit(reader, favourite)));
        if reader.type_of(file_name) == FormatType::Xlsx {
            return sheets::choose(reader, source, heads)?.sound(reader);
        }
        if let [best, second, ..] = &heads[..] {
            best.refuse_tie(second, best.fit(reader, favourite) == second.fit(reader, favourite))?;
        }
        heads[0].refuse_other_delimiter(reader)?;
        heads.swap_remove(0).sound(reader)
    }

    /// Rows that are separated by commas must not pass for one column of text.
    fn refuse_other_delimiter(&self, reader: &Reader) -> Result<(), FileFault> {
        let (Some(header), Some(assumed)) = (&self.header, &reader.format.delimiter) else { return Ok(()) };
        let is_one_title = header.flaw.is_none()
            && (header.raw.trim_start().starts_with(&reader.format.quote) || header.titles_found(reader) > 0);
        let is_suspect = reader.delimiter_is_assumed && !is_one_title && !header.raw.contains(assumed);
        let Some(other) = DELIMITERS.iter().find(|other| is_suspect && header.raw.trim().contains(**other)) else {
            return Ok(());
        };
        let message = format!(
            "the header is separated by {other:?}, not by {assumed:?}; print that, or set `format: {{delimiter: {other:?}}}`"
        );
        Err(Code::AmbiguousLayout.because(message).at(header.line))
    }

    /// The last row that is no record.
    pub fn last_row(&self) -> Option<&HeadRow> {
        self.header.as_ref().or(self.announcement.as_ref())
    }

    /// What must stand above records that are to be read like this file's.
    pub fn text(&self) -> String {
        self.announcement.iter().chain(&self.header).map(|row| row.raw.as_str()).collect()
    }

    fn unread(container: Container) -> Self {
        Self { container, announcement: None, preamble: Vec::new(), header: None, rows: Vec::new(), failure: None }
    }

    fn read(container: Container, source: &Source) -> Self {
        let (mut rows, mut end, mut kept) = (Vec::new(), 0, 0);
        let scanned = source.peek(&container, &mut |batch| {
            batch.rows.iter().enumerate().all(|(index, row)| {
                end += row.raw.len();
                let written = batch.cells_of(row).iter().map(|cell| cell.span.of(&batch.text));
                let is_spaced = written.len() > 1 && written.clone().skip(1).all(|cell| cell.starts_with(' '));
                let cells = written.map(str::trim);
                if row.flaw.is_some() || cells.clone().any(|cell| !cell.is_empty()) {
                    let (cells, raw) = (cells.map(str::to_owned).collect(), batch.raw_text(row).into_owned());
                    kept += raw.len();
                    let last_line =
                        batch.rows.get(index + 1).map_or(batch.next_line, |next| next.line).saturating_sub(1);
                    rows.push(HeadRow {
                        line: row.line,
                        last_line,
                        cells,
                        is_spaced,
                        raw,
                        end,
                        flaw: row.flaw.clone(),
                    });
                }
                rows.len() < MAX_ROWS && kept < MAX_BYTES
            })
        });
        let announcement = rows.first().is_some_and(|row| row.announced().is_some()).then(|| rows.remove(0));
        Self { announcement, rows, failure: scanned.err(), ..Self::unread(container) }
    }

    fn of_delimiters(reader: &Reader, source: &Source) -> Vec<Self> {
        let format = &reader.format;
        let read = |delimiter: &str| {
            let (repeating, quote) = (format.repeating_delimiter, format.quote.clone());
            let delimited = Delimited { delimiter: delimiter.to_owned(), repeating, quote };
            Self::read(Container::Text(Splitter::Delimited(delimited)), source)
        };
        if let Some(delimiter) = &format.delimiter {
            return vec![read(delimiter)];
        }
        let first = read(DELIMITERS[0]);
        if let Some(announced) = first.announcement.as_ref().and_then(HeadRow::announced) {
            return vec![read(announced)];
        }
        let occurs = |delimiter: &&&str| first.rows.iter().any(|row| row.raw.contains(**delimiter));
        let others: Vec<_> = DELIMITERS[1..].iter().filter(occurs).map(|delimiter| read(delimiter)).collect();
        std::iter::once(first).chain(others).collect()
    }

    fn of_sheets(wanted: Option<&str>, source: &Source) -> Result<Vec<Self>, FileFault> {
        let sheets = source.sheets();
        let is_candidate =
            |(name, is_visible): &&(String, bool)| wanted.map_or(*is_visible, |wanted| folded(wanted) == folded(name));
        let read = |(name, _): &(String, bool)| Self::read(Container::Sheet(name.clone()), source);
        let heads: Vec<_> = sheets.iter().filter(is_candidate).map(read).collect();
        if heads.is_empty() {
            let missing = wanted.map_or("visible sheet".to_owned(), |name| format!("sheet `{name}`"));
            let names = listed(sheets.iter().map(|(name, _)| name));
            return Err(
                Code::BadWorkbook.in_file(format!("the workbook has no {missing}; set `sheet` to one of {names}"))
            );
        }
        Ok(heads)
    }

    /// Takes the first of the rows that hold the most declared titles.
    fn take_header(&mut self, reader: &Reader) {
        let best = self.rows.iter().enumerate().min_by_key(|(_, row)| Reverse(row.titles_found(reader)));
        let index = match best {
            Some((index, _)) if reader.types.len() == 1 => index,
            // Files with several record types seldom have a header, and a record must not be taken for one.
            Some((0, row)) if row.titles_found(reader) * 2 > row.width() => 0,
            _ => return,
        };
        self.preamble = self.rows.drain(..=index).collect();
        self.header = self.preamble.pop();
    }

    /// How well the container suits the file. More is better, and the earlier figures decide.
    fn fit(&self, reader: &Reader, favourite: Option<&str>) -> [usize; 5] {
        let sound = || self.rows.iter().filter(|row| row.flaw.is_none());
        let is_declared = |row: &&HeadRow| reader.types.iter().any(|declared| declared.fields.len() == row.width());
        let declared = self.header.as_ref().map_or(sound().filter(is_declared).count(), |row| row.titles_found(reader));
        let Some(top) = self.header.as_ref().or(self.rows.first()) else { return [0; 5] };
        let Container::Text(Splitter::Delimited(Delimited { delimiter, .. })) = &self.container else {
            return [declared, 1, 0, 0, 0];
        };
        if top.flaw.is_some() {
            return [declared, 0, 0, 0, 0];
        }
        if top.cells.len() == 1 {
            // A title above a table must not turn each of the table's lines into one value.
            let is_table = self.rows.len() > 1 && self.rows.iter().all(|row| row.cells.len() > 1);
            return [declared, 1, 0, usize::from(is_table), 0];
        }
        let alike = sound().filter(|row| (top.width()..=top.cells.len()).contains(&row.cells.len())).count();
        [declared, 2, usize::from(favourite == Some(delimiter)), alike, top.width()]
    }

    fn refuse_tie(&self, other: &Self, fit_alike: bool) -> Result<(), FileFault> {
        let (Some(header), Some(_)) = (&self.header, &other.header) else { return Ok(()) };
        match (&self.container, &other.container) {
            (Container::Text(Splitter::Delimited(one)), Container::Text(Splitter::Delimited(two)))
                if fit_alike && header.cells.len() > 1 =>
            {
                let (one, two) = (excerpt(&one.delimiter), excerpt(&two.delimiter));
                let message = format!("both `{one}` and `{two}` could be the delimiter; set `delimiter` in a `format`");
                Err(Code::AmbiguousLayout.in_file(message))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a header that cannot be trusted. Faults further down are met when the rows are read.
    fn sound(mut self, reader: &Reader) -> Result<Self, ReadError> {
        let Some(header) = &self.header else {
            return match self.failure.take() {
                Some(failure) if self.rows.is_empty() => Err(failure),
                _ => Ok(self),
            };
        };
        if header.raw.contains('\0') {
            let message = if reader.is_printed {
                "the header holds NUL bytes; have the script print UTF-8"
            } else {
                "the header holds NUL bytes; if the file is UTF-16, set `encoding: UTF16_LittleEndian`"
            };
            return Err(Code::BadEncoding.because(message).at(header.line).into());
        }
        match (&header.flaw, self.failure.take()) {
            (Some(flaw), _) => Err(flaw.at(header.line).into()),
            (_, Some(failure)) => Err(failure),
            _ => Ok(self),
        }
    }
}

impl HeadRow {
    /// How many cells it has, up to the last that is not empty.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The columns that have the field's title, by the strictest comparison that finds any.
    pub fn columns_of(&self, field: &FormatField) -> Vec<usize> {
        let title = title(field).trim();
        let by = |key: fn(&str) -> String| {
            let wanted = key(title);
            let found = self.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty() && key(cell) == wanted);
            Some(found.map(|(column, _)| column).collect::<Vec<_>>()).filter(|columns| !columns.is_empty())
        };
        by(str::to_owned).or_else(|| by(str::to_lowercase)).or_else(|| by(folded)).unwrap_or_default()
    }

    /// Whether it has none of the declared titles.
    pub fn is_title(&self, reader: &Reader) -> bool {
        !reader.types[0].fields.is_empty() && self.titles_found(reader) == 0
    }

    /// Whether a table under it could be loaded: it has a declared title, and all that a file must have.
    pub fn could_be_header(&self, reader: &Reader) -> bool {
        let is_lacking = |field| reader.needs(field) && self.columns_of(field).is_empty();
        self.titles_found(reader) > 0 && !reader.types[0].fields.iter().any(is_lacking)
    }

    /// Whether it has a date or a number, other than a year, which is a common title.
    pub fn holds_values(&self) -> bool {
        let is_value = |cell: &String| {
            let reads = |kind| Spelling::any_reads(kind, cell);
            !matches!(cell.parse(), Ok(1900..2100)) && (reads(FieldType::Decimal) || reads(FieldType::DateTime))
        };
        self.cells.iter().filter(|cell| !cell.is_empty()).any(is_value)
    }

    fn titles_found(&self, reader: &Reader) -> usize {
        let fields = reader.types.iter().flat_map(|declared| &declared.fields);
        let titles: std::collections::HashSet<_> = fields.map(|field| folded(title(field))).collect();
        if titles.is_empty() || self.flaw.is_some() {
            return 0;
        }
        titles.intersection(&self.cells.iter().map(|cell| folded(cell)).collect()).count()
    }

    /// The delimiter that a spreadsheet's `sep=` line names.
    fn announced(&self) -> Option<&str> {
        let line = self.raw.trim_end_matches(['\r', '\n']).trim_matches('"');
        let (word, delimiter) = line.split_at_checked(4)?;
        (word.eq_ignore_ascii_case("sep=") && delimiter.chars().count() == 1).then_some(delimiter)
    }
}

pub(super) fn title(field: &FormatField) -> &str {
    field.column.as_ref().unwrap_or(&field.name)
}

/// Makes `Order No`, `order_no` and `orderNo` the same.
pub(super) fn folded(title: &str) -> String {
    title.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

pub(super) fn listed(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 20;
    let shown = names.take(MOST + 1).enumerate();
    let shown =
        shown.map(|(index, name)| if index < MOST { format!("`{}`", excerpt(name.as_ref())) } else { "…".into() });
    shown.collect::<Vec<_>>().join(", ")
}
