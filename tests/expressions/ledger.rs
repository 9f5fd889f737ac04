//! A small file of nested records, as the evaluator sees it and as XML.

use std::fmt::Write;

use nightdesk::value::{FieldType, Value};
use nightdesk::xpath::{Record, RecordShape, Shape};

type Fields = &'static [(&'static str, FieldType)];

pub const BATCH: usize = 0;
pub const ENTRY: usize = 1;
pub const ADDENDA: usize = 2;
pub const CONTROL: usize = 3;
pub const TRAILER: usize = 4;

const TYPES: [(&str, Option<usize>, Fields); 5] = [
    ("batch", None, &[("company", FieldType::Text), ("number", FieldType::Integer)]),
    ("entry", Some(BATCH), &[("code", FieldType::Integer), ("amount", FieldType::Decimal), ("memo", FieldType::Text)]),
    ("addenda", Some(ENTRY), &[("memo", FieldType::Text)]),
    ("control", Some(BATCH), &[("total", FieldType::Decimal)]),
    ("trailer", None, &[("total", FieldType::Decimal)]),
];

pub fn shape(context: usize) -> Shape {
    let records = TYPES.map(|(name, parent, fields)| RecordShape {
        name: name.to_owned(),
        parent,
        fields: fields.iter().map(|(name, kind)| ((*name).to_owned(), Some(*kind))).collect(),
        open: false,
    });
    Shape { records: records.into(), context, grouped: false }
}

/// Each line is a record type and its values, separated by commas.
pub struct Ledger(pub Vec<(usize, String)>);

#[derive(Clone, Copy)]
pub struct Line<'a> {
    ledger: &'a Ledger,
    /// None for the group of all records at the top.
    index: Option<usize>,
}

impl Ledger {
    pub fn of(lines: &[(usize, &str)]) -> Self {
        Self(lines.iter().map(|(kind, values)| (*kind, (*values).to_owned())).collect())
    }

    pub fn line(&self, index: usize) -> Line<'_> {
        Line { ledger: self, index: Some(index) }
    }

    pub fn group(&self) -> Line<'_> {
        Line { ledger: self, index: None }
    }
}

impl Line<'_> {
    pub fn kind(self) -> usize {
        self.ledger.0[self.index.unwrap()].0
    }

    pub fn xml(self) -> String {
        let mut inside = String::new();
        for at in 0..self.width() {
            write!(inside, "<{0}>{1}</{0}>", self.field_name(at), self.field(at)).unwrap();
        }
        format!("<{0}>{inside}{1}</{0}>", self.name(), self.children().map(Self::xml).collect::<String>())
    }
}

impl<'a> Record<'a> for Line<'a> {
    fn name(self) -> &'a str {
        TYPES[self.kind()].0
    }

    fn width(self) -> usize {
        TYPES[self.kind()].2.len()
    }

    fn field_name(self, position: usize) -> &'a str {
        TYPES[self.kind()].2[position].0
    }

    fn field_type(self, position: usize) -> Option<FieldType> {
        Some(TYPES[self.kind()].2[position].1)
    }

    fn field(self, position: usize) -> Value<'a> {
        let text = self.ledger.0[self.index.unwrap()].1.split(',').nth(position).unwrap();
        self.field_type(position).unwrap().parse(text).unwrap()
    }

    fn parent(self) -> Option<Self> {
        let parent = TYPES[self.kind()].1?;
        self.ledger.0[..self.index?].iter().rposition(|(kind, _)| *kind == parent).map(|index| self.ledger.line(index))
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let lines = (0..self.ledger.0.len()).map(|index| self.ledger.line(index));
        lines.filter(move |line| line.parent().and_then(|parent| parent.index) == self.index)
    }

    fn write_json(self, out: &mut Vec<u8>) {
        out.extend(format!(r#"{{"line":{}}}"#, self.index.unwrap()).as_bytes());
    }

    fn is_group(self) -> bool {
        self.index.is_none()
    }
}
