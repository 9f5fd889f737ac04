//! A flat record that holds its own fields: an item's values, or what a `map` has made.

use super::{Cell, Record};
use crate::value::{FieldType, Value, write_json_string};

#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    pub members: Vec<Member<'a>>,
    /// The members that hold a file's text, each with the name that the text has within it.
    pub written: &'a [(String, String)],
}

#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub declared: Option<FieldType>,
    pub cell: Cell<'a>,
}

impl<'a> From<&'a serde_json::Value> for Cell<'a> {
    fn from(json: &'a serde_json::Value) -> Self {
        Self::Lent(match json {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::Bool(truth) => Value::Boolean(*truth),
            serde_json::Value::String(text) => Value::Text(text),
            _ => match json.as_i64() {
                Some(integer) => Value::Integer(integer),
                None => return Self::Json(json.to_string()),
            },
        })
    }
}

impl<'a> From<&'a serde_json::Map<String, serde_json::Value>> for Object<'a> {
    fn from(values: &'a serde_json::Map<String, serde_json::Value>) -> Self {
        let members = values.iter().map(|(name, json)| Member { name, declared: None, cell: json.into() });
        Self { members: members.collect(), written: &[] }
    }
}

impl<'a> Record<'a> for &'a Object<'a> {
    fn name(self) -> &'a str {
        "record"
    }

    fn width(self) -> usize {
        self.members.len()
    }

    fn field_name(self, position: usize) -> &'a str {
        self.members[position].name
    }

    fn field_type(self, position: usize) -> Option<FieldType> {
        self.members[position].declared
    }

    fn field(self, position: usize) -> Value<'a> {
        self.members[position].cell.get()
    }

    fn parent(self) -> Option<Self> {
        None
    }

    fn children(self) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    fn is_written(self, is_read: impl Fn(&str) -> bool) -> bool {
        self.written.iter().any(|(_, name)| is_read(name))
    }

    fn write_json(self, out: &mut Vec<u8>) {
        out.push(b'{');
        for member in &self.members {
            write_json_string(member.name, out);
            out.push(b':');
            member.cell.get().write_json(out);
            out.push(b',');
        }
        out.pop_if(|last| *last == b',');
        out.push(b'}');
    }
}
