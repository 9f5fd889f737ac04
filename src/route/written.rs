//! Which of an item's text is still spelled as a file's author chose, so that its `2.000` may be two thousand.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::value::FieldType;
use crate::xpath::{Expression, Shape, Yields};

/// Pairs of a field and the name under which it holds such text: its own, or that of a field of its records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Written(pub(super) Vec<(String, String)>);

impl Written {
    /// The TEXT fields of a file. Only JSON has fields of no type, and there a point is a decimal point.
    pub(super) fn of_file(shape: &Shape) -> Self {
        let mut written = Self::default();
        for (position, record) in shape.records.iter().enumerate() {
            let mut line = std::iter::successors(Some(record), |record| Some(&shape.records[record.parent?]));
            let list = line.find(|record| record.parent == Some(shape.context)).unwrap_or(record);
            for (name, known) in &record.fields {
                match known {
                    None => return Self::default(),
                    Some(FieldType::Text) if shape.grouped => written.add("records", name),
                    Some(FieldType::Text) if position == shape.context => written.add(name, name),
                    Some(FieldType::Text) => written.add(&list.name, name),
                    Some(_) => {}
                }
            }
        }
        written
    }

    /// What is left once a bot or a person has laid `set` over the values.
    pub fn without(mut self, set: &Map<String, Value>) -> Self {
        self.0.retain(|(field, _)| !set.contains_key(field));
        self
    }

    /// What passes into `column` when it is a copy of `field`.
    pub(super) fn copied(&self, field: &str, column: &str) -> Self {
        let own = self.0.iter().filter(|(holder, _)| holder == field);
        Self(own.map(|(_, name)| (column.into(), if name == field { column } else { name }.into())).collect())
    }

    /// What passes into `column` when `expression` makes it.
    pub(super) fn mapped(&self, expression: &Expression, column: &str) -> Self {
        let mut written = Self::default();
        let is_whole = expression.is_context() || matches!(expression.yields(), Yields::Record | Yields::List);
        for (field, name) in self.0.iter().filter(|_| expression.may_hold_text()) {
            if expression.may_give(name) {
                written.add(column, column);
            }
            if is_whole || (field != name && expression.yields() == Yields::Unknown && expression.may_read(field)) {
                written.add(column, name);
            }
        }
        written
    }

    fn add(&mut self, field: &str, name: &str) {
        let pair = (field.into(), name.into());
        if self.0.last() != Some(&pair) {
            self.0.push(pair);
        }
    }
}
