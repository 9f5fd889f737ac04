//! Typed records. Their values are lent from buffers that are reused, and their names are kept once for a file.

use std::sync::Arc;

use super::rows::Span;
use super::write::{self, Labels};
use crate::value::{FieldType, Value};
use crate::xpath::{self, Record as _};

/// A record type, with the fields that it has in one file.
#[derive(Debug)]
pub(super) struct Kind {
    pub name: String,
    pub labels: Labels,
    pub fields: Vec<Field>,
    /// The record types directly under it.
    pub children: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    pub labels: Labels,
    pub holds: Option<FieldType>,
}

impl Kind {
    pub fn new<'a>(
        name: &str,
        fields: impl Iterator<Item = (&'a str, Option<FieldType>)>,
        children: Vec<usize>,
    ) -> Self {
        let fields = fields.map(|(name, holds)| Field { name: name.into(), labels: Labels::new(name), holds });
        Self { name: name.into(), labels: Labels::new(name), fields: fields.collect(), children }
    }
}

/// A value whose text is kept elsewhere.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slot {
    Text(Span),
    Json(Span),
    Other(Value<'static>),
    /// An undeclared field that this record does not have. It reads as null, and is not written.
    Absent,
}

impl Slot {
    /// Becomes null, and lends that value to be filled in.
    #[inline]
    pub fn make_other(&mut self) -> &mut Value<'static> {
        *self = Self::Other(Value::Null);
        let Self::Other(value) = self else { unreachable!("it has just been set") };
        value
    }

    #[inline]
    pub fn value(self, text: &str) -> Value<'_> {
        match self {
            Self::Text(span) => Value::Text(span.of(text)),
            Self::Json(span) => Value::Json(span.of(text)),
            Self::Other(value) => value,
            Self::Absent => Value::Null,
        }
    }
}

/// A record's place in a tree that is laid out parents first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub kind: usize,
    pub line: u64,
    pub parent: Option<usize>,
    /// Where its slots and its text begin.
    pub slots: usize,
    pub text: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tree<'a> {
    pub kinds: &'a Arc<[Kind]>,
    pub text: &'a str,
    pub slots: &'a [Slot],
    pub nodes: &'a [Node],
}

/// One record, with its ancestors and descendants at hand; or a job of several. Read it through `xpath::Record`.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub(super) tree: Tree<'a>,
    /// None for the job that holds all the tree's top records.
    pub(super) index: Option<usize>,
}

impl<'a> Record<'a> {
    /// The line on which it starts.
    pub fn line(self) -> u64 {
        self.tree.nodes.get(self.index.unwrap_or(0)).map_or(0, |node| node.line)
    }

    #[inline]
    pub(super) fn kind_index(self) -> Option<usize> {
        self.index.map(|index| self.tree.nodes[index].kind)
    }

    #[inline]
    pub(super) fn kind(self) -> Option<&'a Kind> {
        self.kind_index().map(|kind| &self.tree.kinds[kind])
    }

    #[inline]
    pub(super) fn fields(self) -> &'a [Field] {
        self.kind().map_or(&[], |kind| &kind.fields)
    }

    #[inline]
    pub(super) fn slots(self) -> &'a [Slot] {
        self.index.map_or(&[], |index| &self.tree.slots[self.tree.nodes[index].slots..][..self.fields().len()])
    }
}

impl<'a> xpath::Record<'a> for Record<'a> {
    fn name(self) -> &'a str {
        self.kind().map_or("body", |kind| &kind.name)
    }

    #[inline]
    fn width(self) -> usize {
        self.fields().len()
    }

    #[inline]
    fn field_name(self, position: usize) -> &'a str {
        &self.fields()[position].name
    }

    #[inline]
    fn field_type(self, position: usize) -> Option<FieldType> {
        self.fields()[position].holds
    }

    #[inline]
    fn field(self, position: usize) -> Value<'a> {
        self.slots()[position].value(self.tree.text)
    }

    fn parent(self) -> Option<Self> {
        self.tree.nodes[self.index?].parent.map(|parent| Self { index: Some(parent), ..self })
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let later = self.tree.nodes.iter().enumerate().skip(self.index.map_or(0, |index| index + 1));
        // Its descendants end at the first record whose parent comes before it.
        later
            .take_while(move |(_, node)| node.parent >= self.index)
            .filter(move |(_, node)| node.parent == self.index)
            .map(move |(index, _)| Self { index: Some(index), ..self })
    }

    #[inline]
    fn write_json(self, out: &mut Vec<u8>) {
        write::json(self, out);
    }

    fn is_written(self, _: impl Fn(&str) -> bool) -> bool {
        // Only JSON has fields of no type.
        self.tree.kinds.iter().flat_map(|kind| &kind.fields).all(|field| field.holds.is_some())
    }

    fn is_group(self) -> bool {
        self.index.is_none()
    }
}

/// Records that own their values. It gathers a job of several records.
#[derive(Clone, Debug, Default)]
pub struct Records {
    kinds: Arc<[Kind]>,
    text: String,
    slots: Vec<Slot>,
    nodes: Vec<Node>,
}

impl Records {
    /// A copy of any record's own fields, so that a `Writer` can take it.
    pub fn copy_of<'a>(record: impl xpath::Record<'a>) -> Self {
        let fields = (0..record.width()).map(|position| (record.field_name(position), record.field_type(position)));
        let mut copy = Self { kinds: Arc::new([Kind::new(record.name(), fields, Vec::new())]), ..Self::default() };
        copy.nodes.push(Node { kind: 0, line: 0, parent: None, slots: 0, text: 0 });
        for position in 0..record.width() {
            copy.slots.push(match record.field(position) {
                Value::Text(text) => Slot::Text(Span::append(&mut copy.text, text)),
                Value::Json(json) => Slot::Json(Span::append(&mut copy.text, json)),
                other => Slot::Other(other.without_text().unwrap_or_default()),
            });
        }
        copy
    }

    /// Adds a record and its descendants. All must come from one file.
    pub fn push(&mut self, record: Record) {
        self.push_tree(record, None);
    }

    /// The job that holds them all.
    pub fn as_job(&self) -> Record<'_> {
        self.at(None)
    }

    /// About the memory in use. A caller that gathers without bound must stop at `MAX_RECORD_BYTES`.
    pub fn size(&self) -> usize {
        self.text.len() + self.slots.len() * 4 + self.nodes.len() * 8
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    fn push_tree(&mut self, record: Record, parent: Option<usize>) {
        let own = if record.is_group() { parent } else { Some(self.push_alone(record, parent)) };
        for child in record.children() {
            self.push_tree(child, own);
        }
    }

    /// Adds a record without its descendants, and gives its index.
    pub(super) fn push_alone(&mut self, record: Record, parent: Option<usize>) -> usize {
        if self.nodes.is_empty() {
            self.kinds = Arc::clone(record.tree.kinds);
        }
        let kind = record.kind_index().unwrap_or(0);
        self.nodes.push(Node { kind, line: record.line(), parent, slots: self.slots.len(), text: self.text.len() });
        self.slots.extend(record.slots().iter().map(|slot| match *slot {
            Slot::Text(span) => Slot::Text(Span::append(&mut self.text, span.of(record.tree.text))),
            Slot::Json(span) => Slot::Json(Span::append(&mut self.text, span.of(record.tree.text))),
            other => other,
        }));
        self.nodes.len() - 1
    }

    pub(super) fn at(&self, index: Option<usize>) -> Record<'_> {
        Record { tree: Tree { kinds: &self.kinds, text: &self.text, slots: &self.slots, nodes: &self.nodes }, index }
    }

    /// Drops the record at `index`, and all after it.
    pub(super) fn truncate(&mut self, index: usize) {
        if let Some(node) = self.nodes.get(index) {
            self.text.truncate(node.text);
            self.slots.truncate(node.slots);
            self.nodes.truncate(index);
        }
    }
}
