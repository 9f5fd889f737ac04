//! From a row of cells to a record of typed values.

use indexmap::IndexSet;

use super::cells::Cells;
use super::fault::{Code, Flaw};
use super::layout::{Column, Layout, Place};
use super::reader::Reader;
use super::record::{Node, Record, Slot, Tree};
use super::rows::{Batch, Cell, Container, MAX_KEYS, Measure, Origin, Row, Splitter};
use super::spelling::{Evidence, Spelling};
use super::survey::Survey;
use crate::value::{FieldType, JsonValue, Value, excerpt};

pub(super) struct Typist<'a> {
    reader: &'a Reader,
    layout: &'a Layout,
    /// Stays empty except in a check.
    pub survey: Survey,
    /// For each record type, the columns to read and their positions.
    wanted: Vec<Vec<(usize, &'a Column)>>,
    slots: Vec<Slot>,
    node: [Node; 1],
    indices: Vec<u32>,
    /// How far the longest positional record type goes.
    reach: usize,
}

impl<'a> Typist<'a> {
    pub fn new(reader: &'a Reader, layout: &'a Layout) -> Self {
        Self {
            reader,
            layout,
            survey: Survey::default(),
            wanted: layout.rows.iter().map(|row| row.columns.iter().enumerate().collect()).collect(),
            slots: vec![Slot::Absent; layout.rows.iter().map(|row| row.columns.len()).max().unwrap_or(0)],
            node: [Node { kind: 0, line: 0, parent: None, slots: 0, text: 0 }],
            indices: Vec::new(),
            reach: layout.rows.iter().map(|row| row.size).max().unwrap_or(0),
        }
    }

    /// Also surveys the values. Where no control figure needs them, it leaves out the columns that cannot be wrong.
    pub fn for_check(reader: &'a Reader, layout: &'a Layout) -> Self {
        let mut typist = Self::new(reader, layout);
        typist.survey = Survey {
            evidence: layout.rows.iter().map(|row| vec![Evidence::default(); row.columns.len()]).collect(),
            new_keys: vec![IndexSet::new(); layout.rows.len()],
        };
        let text_is_always_sound = matches!(
            layout.container,
            Container::Text(Splitter::Delimited(_) | Splitter::Positional { measure: Measure::Characters, .. })
        );
        if text_is_always_sound && !reader.has_structure() {
            for columns in &mut typist.wanted {
                columns.retain(|(_, column)| column.required || column.typed().is_some());
            }
        }
        typist
    }

    /// The row's record, unless it is part of the header, empty or of a skipped type.
    #[inline]
    pub fn record<'b>(&'b mut self, batch: &'b Batch, row: &Row) -> Result<Option<Record<'b>>, Flaw> {
        if row.line <= self.layout.header_line {
            return Ok(None);
        }
        if let Some(flaw) = &row.flaw {
            return Err(flaw.clone());
        }
        let cells = Cells::new(self.layout, batch, row, self.reach, &mut self.indices);
        if cells.are_empty(self.layout) {
            return Ok(None);
        }
        let kind = identify(self.reader, self.layout, &cells)?;
        if self.reader.types[kind].skip {
            return Ok(None);
        }
        cells.check_count(self.layout, self.layout.rows[kind].size)?;

        let evidence = self.survey.evidence.get_mut(kind).map_or(&mut [][..], Vec::as_mut_slice);
        let mut first_flaw = None;
        // A bad value does not end the row, so that the survey sees the same values under any spelling.
        for &(position, column) in &self.wanted[kind] {
            let slot = cells.find(column, position).and_then(|cell| {
                column.slot(cell, &batch.text, self.reader.format.trim, row.line, evidence.get_mut(position))
            });
            match slot {
                Ok(slot) => self.slots[position] = slot,
                Err(flaw) => drop(first_flaw.get_or_insert(flaw)),
            }
        }
        if let Some(flaw) = first_flaw {
            return Err(flaw);
        }
        if let Some(keys) = self.survey.new_keys.get_mut(kind).filter(|_| self.layout.is_json()) {
            note_keys(keys, cells.keys_besides(&self.layout.rows[kind].columns))?;
        }
        (self.node[0].kind, self.node[0].line) = (kind, row.line);
        let tree = Tree { kinds: &self.layout.kinds, text: &batch.text, slots: &self.slots, nodes: &self.node };
        Ok(Some(Record { tree, index: Some(0) }))
    }
}

/// The first record type that fits.
#[inline]
fn identify(reader: &Reader, layout: &Layout, cells: &Cells) -> Result<usize, Flaw> {
    let fits = reader.types.iter().zip(&layout.rows).position(|(declared, row)| match &declared.marks[..] {
        [] => reader.types.len() == 1 || cells.has_size(row.size),
        marks => marks.iter().all(|(position, constants)| {
            let found = cells.mark(&row.columns[*position], *position);
            constants.iter().any(|constant| Some(constant.as_str()) == found)
        }),
    });
    fits.ok_or_else(|| {
        let start = excerpt(cells.first_text());
        Code::UnknownRecordType.because(format!("no record type fits `{start}`; see each type's `match` and fields"))
    })
}

fn note_keys<'a>(keys: &mut IndexSet<String>, found: impl Iterator<Item = &'a str>) -> Result<(), Flaw> {
    for key in found {
        if !keys.contains(key) && keys.insert(key.to_owned()) && (keys.len() > MAX_KEYS || key.len() > MAX_KEYS) {
            let message = "the file has more than the limit of 1,024 different keys, or a key of over 1,024 bytes";
            return Err(Code::LimitExceeded.because(message));
        }
    }
    Ok(())
}

impl Column {
    /// Its type, unless that is text.
    #[inline]
    pub fn typed(&self) -> Option<FieldType> {
        self.field_type.filter(|field_type| *field_type != FieldType::Text)
    }

    #[inline]
    fn slot(
        &self,
        cell: Option<Cell>,
        text: &str,
        trim: bool,
        line: u64,
        evidence: Option<&mut Evidence>,
    ) -> Result<Slot, Flaw> {
        let slot = match (cell, self.typed()) {
            (Some(Cell { span, origin: Origin::Written }), None) => {
                Slot::Text(if trim { span.trimmed(text) } else { span })
            }
            (Some(Cell { span, origin: Origin::Written }), Some(field_type)) => {
                Slot::Other(self.value(field_type, span.trimmed(text).of(text), line, evidence)?)
            }
            (Some(cell), _) => self.slot_of_native(cell, text)?,
            (None, _) if self.field_type.is_none() => Slot::Absent,
            (None, _) => Slot::Other(Value::Null),
        };
        let is_missing = || match slot {
            Slot::Text(span) => span.is_empty(),
            _ => matches!(slot, Slot::Other(Value::Null)),
        };
        if self.required && is_missing() { Err(self.flaw(Code::MissingValue, "a value is required")) } else { Ok(slot) }
    }

    #[inline]
    fn value(
        &self,
        field_type: FieldType,
        text: &str,
        line: u64,
        evidence: Option<&mut Evidence>,
    ) -> Result<Value<'static>, Flaw> {
        if text.is_empty() {
            return Ok(Value::Null);
        }
        let value = self.spelling.read(field_type, text);
        if value.is_none() && text.trim().len() < text.len() {
            return self.value_in_wide_blanks(field_type, text, line, evidence);
        }
        if let Some(evidence) = evidence.filter(|_| self.is_open) {
            evidence.note(field_type, text, line, value.is_some().then_some(&self.spelling));
        }
        match (value, self.scale) {
            (Some(value), None) => Ok(value),
            (Some(_), Some(scale)) => self.scaled(field_type, text, scale, &self.spelling),
            (None, _) if field_type.is_date() && is_zero_date(text) => Ok(Value::Null),
            (None, _) => Err(self.bad_value(field_type, text)),
        }
    }

    #[cold]
    fn value_in_wide_blanks(
        &self,
        field_type: FieldType,
        text: &str,
        line: u64,
        evidence: Option<&mut Evidence>,
    ) -> Result<Value<'static>, Flaw> {
        self.value(field_type, text.trim(), line, evidence)
    }

    /// A number whose decimal mark is implied. One that is written must stand where it would be implied.
    fn scaled(
        &self,
        field_type: FieldType,
        text: &str,
        scale: u32,
        spelling: &Spelling,
    ) -> Result<Value<'static>, Flaw> {
        let Some(Value::Decimal(mut number)) = spelling.read(FieldType::Decimal, text) else {
            return Err(self.bad_value(field_type, text));
        };
        if number.scale() != scale && (text.contains(['.', ',']) || number.set_scale(scale).is_err()) {
            let message = format!("`{}` has a decimal mark, but not the {scale} decimals of `scale`", excerpt(text));
            return Err(self.flaw(Code::BadValue, &message));
        }
        match field_type {
            FieldType::Decimal => Ok(Value::Decimal(number)),
            _ => field_type.read_bare(&number.to_string()).ok_or_else(|| self.bad_value(field_type, text)),
        }
    }

    /// A cell that has a type of its own, in a workbook or in JSON.
    fn slot_of_native(&self, Cell { span, origin }: Cell, text: &str) -> Result<Slot, Flaw> {
        let written = span.of(text);
        let json = JsonValue::Other(written);
        let read = match (origin, self.field_type, self.scale) {
            (Origin::Error, Some(_), _) => {
                return Err(self.flaw(Code::BadValue, &format!("the cell shows the error `{written}`")));
            }
            (Origin::Json, None, _) => Some(json.untyped()),
            (_, None, _) => return Ok(Slot::Text(span)),
            (_, Some(field_type), Some(scale)) if written != "null" => {
                return self.scaled(field_type, written, scale, &Spelling::Plain).map(Slot::Other);
            }
            (Origin::Json, Some(field_type), _) => json.typed(field_type).ok(),
            (_, Some(field_type), _) => field_type.read(written),
        };
        match (read, self.field_type.unwrap_or_default()) {
            (Some(Value::Text(_)), _) => Ok(Slot::Text(span)),
            (Some(Value::Json(_)), _) => Ok(Slot::Json(span)),
            (Some(value), _) => Ok(value.without_text().map_or(Slot::Absent, Slot::Other)),
            // A date may be kept as a number, such as 20270125.
            (None, field_type) if field_type.is_date() => self.value(field_type, written, 0, None).map(Slot::Other),
            (None, field_type) => Err(self.bad_value(field_type, written)),
        }
    }

    #[cold]
    fn bad_value(&self, field_type: FieldType, text: &str) -> Flaw {
        let refusal = field_type.refuse(text);
        let rivals = Spelling::rivals(field_type).into_iter().flatten();
        let is_spelled_otherwise = rivals.clone().any(|rival| rival.read(field_type, text).is_some());
        let message = match &self.spelling {
            Spelling::Pattern(pattern) => format!("`{}` is not a date of the `pattern` `{pattern}`", refusal.found),
            _ if is_spelled_otherwise && self.is_open => {
                format!("`{}` is not spelled like the rest of its column", refusal.found)
            }
            _ if is_spelled_otherwise && field_type.is_number() => format!("{refusal}; see the format's `decimalMark`"),
            _ if field_type.is_date() => format!("{refusal}; for another spelling, set the field's `pattern`"),
            _ => refusal.to_string(),
        };
        self.flaw(Code::BadValue, &message)
    }

    #[cold]
    pub fn flaw(&self, code: Code, message: &str) -> Flaw {
        let title = if let Place::Key(key) = &self.place { key } else { &self.name };
        code.because(format!("`{}`: {message}", excerpt(title)))
    }
}

/// How mainframes and some databases write "no date".
fn is_zero_date(text: &str) -> bool {
    text.starts_with("00") && text.bytes().all(|byte| matches!(byte, b'0' | b'-' | b'/' | b'.' | b':' | b' ' | b'T'))
}
