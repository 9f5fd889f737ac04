//! The elements of a job's XML, made one at a time as a path reaches them.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::atom::Atom;
use super::syntax::Move;
use super::{Cell, HEADER, Record};
use crate::value::{JsonValue, Value, write_json_string};

#[derive(Clone)]
pub(super) enum Element<'a, R> {
    Root,
    FileParser,
    Header,
    HeaderField(usize),
    Body,
    Record(R),
    Field(R, usize),
    /// A name and its JSON text. A list stands for one such element for each of its entries.
    Json(Cow<'a, str>, &'a str),
}

/// The whole of one job.
#[derive(Clone, Copy)]
pub(super) struct Document<'a, R> {
    pub record: R,
    pub header: &'a [Value<'a>],
}

impl<'a, R: Record<'a>> Element<'a, R> {
    pub fn field(record: R, position: usize) -> Self {
        match record.field(position) {
            Value::Json(json) => Self::Json(record.field_name(position).into(), json.trim_ascii()),
            _ => Self::Field(record, position),
        }
    }

    pub fn name(&self) -> Cow<'a, str> {
        Cow::Borrowed(match self {
            Self::Root => "",
            Self::FileParser => "FileParser",
            Self::Header => "header",
            Self::HeaderField(position) => HEADER[*position].0,
            Self::Body => "body",
            Self::Record(record) => record.name(),
            Self::Field(record, position) => record.field_name(*position),
            Self::Json(name, _) => return name.clone(),
        })
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::Json(_, json) if json.starts_with('['))
    }

    /// The parent of an element that no path has led down to.
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Record(record) => Some(record.parent().map_or(Self::Body, Self::Record)),
            Self::Body | Self::Header => Some(Self::FileParser),
            Self::FileParser => Some(Self::Root),
            _ => None,
        }
    }

    /// Calls `visit` with the element, or with each entry if it is a list, until that returns true.
    pub fn any_entry<E>(self, visit: &mut dyn FnMut(Self) -> Result<bool, E>) -> Result<bool, E> {
        let Self::Json(name, json) = &self else { return visit(self) };
        if !self.is_list() {
            return visit(self);
        }
        let entries: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        any(entries, |entry| visit(Self::Json(name.clone(), entry.get())))
    }
}

impl<'a, R: Record<'a>> Document<'a, R> {
    pub fn context(self) -> Element<'a, R> {
        if self.record.is_group() { Element::Body } else { Element::Record(self.record) }
    }

    /// Calls `visit` with the children that `to` names, lists unopened, until that returns true.
    pub fn any_child<E>(
        self,
        parent: &Element<'a, R>,
        to: &Move,
        visit: &mut dyn FnMut(Element<'a, R>) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let wanted = match (parent, to) {
            (Element::Record(record), Move::Field(position)) => return visit(Element::field(*record, *position)),
            (Element::Body, Move::Child(name)) if name == "records" && self.record.is_group() => None,
            (_, Move::Child(name)) => Some(name.as_str()),
            _ => None,
        };
        let mut offer = |child: Element<'a, R>| match wanted {
            Some(name) if name != child.name() => Ok(false),
            _ => visit(child),
        };
        match parent {
            Element::Root => offer(Element::FileParser),
            Element::FileParser => any([Element::Header, Element::Body], offer),
            Element::Header => any((0..HEADER.len()).map(Element::HeaderField), offer),
            Element::Body if self.record.is_group() => any(self.record.children().map(Element::Record), offer),
            Element::Body => offer(Element::Record(self.record)),
            &Element::Record(record) => {
                let fields = (0..record.width())
                    .filter(|&position| wanted.is_none_or(|name| name == record.field_name(position)))
                    .map(|position| Element::field(record, position));
                any(fields.chain(record.children().map(Element::Record)), offer)
            }
            Element::Json(name, json) if parent.is_list() => Element::Json(name.clone(), json).any_entry(&mut offer),
            Element::Json(_, json) if json.starts_with('{') => {
                let members: IndexMap<Cow<str>, &RawValue> = serde_json::from_str(json).unwrap_or_default();
                any(members, |(name, value)| offer(Element::Json(name, value.get())))
            }
            Element::HeaderField(_) | Element::Field(..) | Element::Json(..) => Ok(false),
        }
    }

    /// The value of an element that has no children.
    fn leaf(self, element: &Element<'a, R>) -> Option<Cell<'a>> {
        Some(Cell::Lent(match *element {
            Element::HeaderField(position) => self.header.get(position).copied().unwrap_or_default(),
            Element::Field(record, position) => record.field(position),
            Element::Json(_, json) if !json.starts_with(['[', '{']) => {
                match JsonValue::new(serde_json::from_str(json).ok()?).ok()? {
                    JsonValue::Text(Cow::Borrowed(text)) => Value::Text(text),
                    JsonValue::Text(Cow::Owned(text)) => return Some(Cell::Text(text)),
                    other @ JsonValue::Other(_) => match other.untyped() {
                        Value::Json(_) => Value::Json(json),
                        plain => return Some(Cell::Lent(plain).into_owned()),
                    },
                }
            }
            _ => return None,
        }))
    }

    pub fn atom(self, element: &Element<'a, R>) -> Atom<'a> {
        match self.leaf(element) {
            Some(Cell::Lent(value)) => value.into(),
            Some(Cell::Text(text) | Cell::Json(text)) => Atom::Text(text.into()),
            None => {
                let mut text = String::new();
                self.each_child(element, |child| text.push_str(&self.atom(&child).into_text()));
                Atom::Text(text.into())
            }
        }
    }

    pub fn is_leaf(self, element: &Element<'a, R>) -> bool {
        self.leaf(element).is_some()
    }

    pub fn cell(self, element: &Element<'a, R>) -> Cell<'a> {
        self.leaf(element).unwrap_or_else(|| Cell::written(|out| self.write_json(element, out)))
    }

    pub fn list(self, elements: impl IntoIterator<Item = Element<'a, R>>) -> Cell<'a> {
        Cell::list(elements, |element, out| self.write_json(&element, out))
    }

    fn write_json(self, element: &Element<'a, R>, out: &mut Vec<u8>) {
        match (element, self.leaf(element)) {
            (_, Some(cell)) => cell.get().write_json(out),
            (Element::Json(_, json), _) => Value::Json(json).write_json(out),
            (Element::Record(record), _) => record.write_json(out),
            (Element::Body, _) => self.record.write_json(out),
            _ => {
                out.push(b'{');
                self.each_child(element, |child| {
                    write_json_string(&child.name(), out);
                    out.push(b':');
                    self.write_json(&child, out);
                    out.push(b',');
                });
                out.pop_if(|last| *last == b',');
                out.push(b'}');
            }
        }
    }

    fn each_child(self, parent: &Element<'a, R>, mut visit: impl FnMut(Element<'a, R>)) {
        let Ok(_) = self.any_child::<std::convert::Infallible>(parent, &Move::AnyChild, &mut |child| {
            visit(child);
            Ok(false)
        });
    }
}

/// `Iterator::any` for a test that can fail.
pub(super) fn any<T, E>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, E>,
) -> Result<bool, E> {
    for item in items {
        if test(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}
