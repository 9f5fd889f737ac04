//! Where each field stands in one file, and how it is spelled there.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::declared::Declared;
use super::fault::{Code, FileFault};
use super::head::{Head, HeadRow, listed, title};
use super::preamble;
use super::reader::Reader;
use super::record::Kind;
use super::rows::{Container, Splitter};
use super::spelling::Spelling;
use crate::manifest::FormatField;
use crate::value::FieldType;

pub(super) struct Layout {
    pub container: Container,
    /// Rows up to this line are no records.
    pub header_line: u64,
    pub header_text: String,
    /// The lines, in order, of the rows that add up others.
    pub total_lines: Vec<u64>,
    /// One for each of the reader's types.
    pub rows: Vec<RowLayout>,
    pub kinds: Arc<[Kind]>,
    /// A row of delimiters alone is a record.
    pub keeps_empty_rows: bool,
    /// So is a row that starts with a quoted empty value.
    pub keeps_quoted_rows: bool,
    /// Text loses the blanks around it.
    pub trims: bool,
}

pub(super) struct RowLayout {
    pub columns: Vec<Column>,
    /// How many values, or positions, a row has.
    pub size: usize,
}

pub(super) struct Column {
    pub name: String,
    pub place: Place,
    /// None for one that is not declared.
    pub field_type: Option<FieldType>,
    pub required: bool,
    pub scale: Option<u32>,
    pub spelling: Spelling,
    /// The file's values decide the spelling.
    pub is_open: bool,
}

pub(super) enum Place {
    Cell(usize),
    /// A column with no title, which counts only where it holds something.
    Untitled(usize),
    /// From 0, and up to but not including.
    Positions(usize, usize),
    Key(String),
    Missing,
}

impl Layout {
    /// `settles` says whether the file may decide the spellings that are not declared. If not, they are plain.
    pub fn new(reader: &Reader, head: &Head, settles: bool) -> Result<Self, FileFault> {
        let rows = reader.types.iter().map(|declared| {
            let (places, size) = places(reader, declared, head)?;
            let is_json = head.container == Container::Text(Splitter::Json);
            let column = |(field, place)| Column::declared(field, place, reader.format.decimal_mark, settles, is_json);
            let mut row = RowLayout { columns: declared.fields.iter().zip(places).map(column).collect(), size };
            if reader.types.len() == 1 && !is_json {
                row.add_undeclared(head.header.as_ref());
            }
            Ok(row)
        });
        let rows: Vec<_> = rows.collect::<Result<_, FileFault>>()?;
        preamble::refuse_records(reader, head, &rows[0])?;
        let has_fields = !reader.types[0].fields.is_empty();
        let mut layout = Self {
            container: head.container.clone(),
            header_line: head.last_row().map_or(0, |row| row.line),
            header_text: head.text(),
            total_lines: Vec::new(),
            keeps_quoted_rows: !has_fields || reader.is_printed || rows[0].size == 1,
            rows,
            kinds: Arc::default(),
            keeps_empty_rows: !has_fields,
            trims: reader.format.trim || (has_fields && head.header.as_ref().is_some_and(|header| header.is_spaced)),
        };
        layout.name_kinds(reader);
        Ok(layout)
    }

    /// Adds the JSON keys that each record type turned out to have.
    pub fn add_keys(&mut self, reader: &Reader, keys: Vec<IndexSet<String>>) {
        for (row, keys) in self.rows.iter_mut().zip(keys) {
            let mut names = Names::of(&row.columns);
            row.columns.extend(keys.into_iter().map(|key| Column::undeclared(names.take(&key), Place::Key(key))));
        }
        self.name_kinds(reader);
    }

    pub fn is_json(&self) -> bool {
        self.container == Container::Text(Splitter::Json)
    }

    fn name_kinds(&mut self, reader: &Reader) {
        let untyped = (!self.is_json()).then_some(FieldType::Text);
        let kinds = reader.types.iter().zip(&self.rows).enumerate().map(|(index, (declared, row))| {
            let is_child = |other: &usize| reader.types[*other].parent == Some(index) && !reader.types[*other].skip;
            let fields = row.columns.iter().map(|column| (column.name.as_str(), column.field_type.or(untyped)));
            Kind::new(&declared.name, fields, (0..reader.types.len()).filter(is_child).collect())
        });
        self.kinds = kinds.collect();
    }
}

/// The place of each declared field, and the size of a row.
fn places(reader: &Reader, declared: &Declared, head: &Head) -> Result<(Vec<Place>, usize), FileFault> {
    let fields = &declared.fields;
    Ok(match (&head.container, &head.header) {
        (Container::Text(Splitter::Json), _) => {
            (fields.iter().map(|field| Place::Key(title(field).to_owned())).collect(), fields.len())
        }
        (Container::Text(Splitter::Positional { .. }), _) => {
            let bounds = fields.iter().map(|field| {
                let start = field.start.unwrap_or(1) as usize - 1;
                (start, start + field.length.unwrap_or(0) as usize)
            });
            let size = bounds.clone().map(|(_, end)| end).max().unwrap_or(0);
            (bounds.map(|(start, end)| Place::Positions(start, end)).collect(), size)
        }
        (_, Some(header)) if reader.types.len() == 1 || fields.iter().all(|f| !header.columns_of(f).is_empty()) => {
            (by_title(reader, fields, header)?, header.width())
        }
        _ if fields.is_empty() => (Vec::new(), head.rows.first().map_or(0, |row| row.cells.len())),
        _ => ((0..fields.len()).map(Place::Cell).collect(), fields.len()),
    })
}

fn by_title(reader: &Reader, fields: &[FormatField], header: &HeadRow) -> Result<Vec<Place>, FileFault> {
    let found: Vec<_> = fields.iter().map(|field| header.columns_of(field)).collect();
    if let Some((field, _)) = fields.iter().zip(&found).find(|(_, columns)| columns.len() > 1) {
        let message = format!("the header has the column `{}` twice; rename one of them", title(field));
        return Err(Code::AmbiguousLayout.because(message).at(header.line));
    }
    let lacking = |is_wanted: &dyn Fn(&FormatField) -> bool| -> Vec<_> {
        let absent = fields.iter().zip(&found).filter(|(field, columns)| columns.is_empty() && is_wanted(field));
        absent.map(|(field, _)| title(field)).collect()
    };
    let mut missing = lacking(&|field| reader.needs(field));
    if missing.is_empty() && found.iter().all(Vec::is_empty) {
        missing = lacking(&|_| true);
    }
    if !missing.is_empty() {
        let (missing, titles) = (listed(missing.iter()), listed(header.cells[..header.width()].iter()));
        let advice = "correct the file, or set the field's `column` or the format's `delimiter` or `header`";
        let message = format!("the header lacks the column {missing}: it has {titles}; {advice}");
        return Err(Code::MissingColumn.because(message).at(header.line));
    }
    Ok(found.iter().map(|columns| columns.first().map_or(Place::Missing, |column| Place::Cell(*column))).collect())
}

impl RowLayout {
    /// Keeps each column that no field takes.
    fn add_undeclared(&mut self, header: Option<&HeadRow>) {
        if matches!(self.columns.first(), Some(Column { place: Place::Positions(..), .. })) {
            return;
        }
        let mut names = Names::of(&self.columns);
        let mut is_taken = vec![false; self.size];
        for column in &self.columns {
            if let Place::Cell(index) = column.place {
                is_taken[index] = true;
            }
        }
        for index in (0..self.size).filter(|index| !is_taken[*index]) {
            let numbered = format!("column{}", index + 1);
            let (wanted, place) = match header.map(|header| &header.cells[index]) {
                None => (&numbered, Place::Cell(index)),
                Some(title) if title.is_empty() => (&numbered, Place::Untitled(index)),
                Some(title) => (title, Place::Cell(index)),
            };
            self.columns.push(Column::undeclared(names.take(wanted), place));
        }
    }
}

/// The names that a record type's fields have taken, each with the last number that was put after it.
struct Names(HashMap<String, usize>);

impl Names {
    fn of(columns: &[Column]) -> Self {
        Self(columns.iter().map(|column| (column.name.clone(), 1)).collect())
    }

    /// `wanted`, or else the first of `wanted_2`, `wanted_3` … that is free.
    fn take(&mut self, wanted: &str) -> String {
        let (mut name, mut number) = (wanted.to_owned(), self.0.get(wanted).copied().unwrap_or(1));
        while self.0.contains_key(&name) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        self.0.extend([(wanted.to_owned(), number), (name.clone(), 1)]);
        name
    }
}

impl Column {
    fn declared(field: &FormatField, place: Place, decimal_mark: Option<char>, settles: bool, is_json: bool) -> Self {
        let is_number = field.field_type.is_number();
        let fixed = match (&field.pattern, decimal_mark) {
            (Some(pattern), _) => Some(Spelling::Pattern(pattern.clone())),
            (_, Some(',')) if is_number => Some(Spelling::Comma),
            (_, Some(_)) if is_number => Some(Spelling::Point),
            // Programs write JSON, and a string is how they keep a decimal exact.
            _ if !settles || (is_json && is_number) => Some(Spelling::Plain),
            _ => None,
        };
        let first_guess = Spelling::rivals(field.field_type).map(|[first, _]| first.clone());
        Self {
            name: field.name.clone(),
            place,
            field_type: Some(field.field_type),
            required: field.required,
            scale: field.scale,
            is_open: fixed.is_none() && first_guess.is_some(),
            spelling: fixed.or(first_guess).unwrap_or(Spelling::Plain),
        }
    }

    fn undeclared(name: String, place: Place) -> Self {
        Self { name, place, field_type: None, required: false, scale: None, spelling: Spelling::Plain, is_open: false }
    }
}
