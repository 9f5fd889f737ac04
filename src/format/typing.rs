//! From a row of cells to a record of typed values.

use indexmap::IndexSet;

use super::cells::Cells;
use super::fault::{Code, Flaw};
use super::layout::{Column, Layout};
use super::reader::Reader;
use super::record::{Node, Record, Slot, Tree};
use super::rows::{Batch, Container, MAX_KEYS, Measure, Row, Splitter};
use super::spelling::Evidence;
use super::survey::Survey;
use super::total_row;
use crate::value::excerpt;

pub(super) struct Typist<'a> {
    reader: &'a Reader,
    pub layout: &'a Layout,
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
        if self.layout.total_lines.binary_search(&row.line).is_ok() {
            return Err(total_row::flaw());
        }
        if let Some(flaw) = &row.flaw {
            return Err(flaw.clone());
        }
        let cells = Cells::new(self.layout, batch, row, self.reach, &mut self.indices);
        if cells.are_empty(self.layout, row) {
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
            let (slot, evidence) = (&mut self.slots[position], evidence.get_mut(position));
            let outcome = match cells.written(column, position) {
                Ok(span) => column.fill(slot, span, &batch.text, self.layout.trims, row.line, evidence),
                Err(other) => column.fill_from_other(slot, other, &batch.text),
            };
            if let Err(flaw) = outcome {
                first_flaw.get_or_insert(flaw);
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
pub(super) fn identify(reader: &Reader, layout: &Layout, cells: &Cells) -> Result<usize, Flaw> {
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
    for (position, key) in found.enumerate() {
        // Rows mostly have their keys in one order, which spares hashing.
        if keys.get_index(position).is_some_and(|known| known == key) {
            continue;
        }
        if !keys.contains(key) && keys.insert(key.to_owned()) && (keys.len() > MAX_KEYS || key.len() > MAX_KEYS) {
            let message = "the file has more than the limit of 1,024 different keys, or a key of over 1,024 bytes";
            return Err(Code::LimitExceeded.because(message));
        }
    }
    Ok(())
}
