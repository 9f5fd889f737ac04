//! An item's values as they are stored, with the names apart so that a load stores them once.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Written;
use crate::value::{keeping_digits, write_json_string};

/// Both are lists of JSON texts joined by tabs, which JSON has no need to hold. The names may end in a list
/// that has no cell, which is the item's [`Written`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed {
    pub names: Arc<str>,
    pub cells: String,
}

impl Packed {
    pub fn to_map(&self) -> serde_json::Result<Map<String, Value>> {
        Self::read_map(&self.names, &self.cells)
    }

    pub fn read_map(names: &str, cells: &str) -> serde_json::Result<Map<String, Value>> {
        pairs(names, cells)
            .map(|(name, cell)| Ok((serde_json::from_str(name)?, serde_json::from_str(&keeping_digits(cell))?)))
            .collect()
    }

    pub fn read_written(names: &str) -> serde_json::Result<Written> {
        Self::split_names(names).1.map_or_else(|| Ok(Written::default()), serde_json::from_str)
    }

    /// The names alone, and the list after them.
    pub(super) fn split_names(names: &str) -> (&str, Option<&str>) {
        let parts = names.rsplit_once('\t').filter(|(_, last)| last.starts_with('['));
        parts.map_or((names, None), |(names, list)| (names, Some(list)))
    }

    pub fn to_json(&self) -> String {
        let mut json = String::new();
        Self::write_json(&self.names, &self.cells, &mut json);
        json
    }

    /// Appends the JSON object, without parsing anything.
    pub fn write_json(names: &str, cells: &str, out: &mut String) {
        out.reserve(names.len() + cells.len() + 3);
        out.push('{');
        for (index, (name, cell)) in pairs(names, cells).enumerate() {
            if index > 0 {
                out.push(',');
            }
            out.push_str(name);
            out.push(':');
            out.push_str(cell);
        }
        out.push('}');
    }
}

fn pairs<'t>(names: &'t str, cells: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    names.split_terminator('\t').zip(cells.split('\t'))
}

pub(super) fn join_names<'n>(names: impl Iterator<Item = &'n str>, written: &Written) -> Arc<str> {
    let mut joined = Vec::new();
    for name in names {
        write_json_string(name, &mut joined);
        joined.push(b'\t');
    }
    if written.0.is_empty() {
        joined.pop();
    } else {
        serde_json::to_writer(&mut joined, written).expect("writing to memory cannot fail");
    }
    as_text(&joined).into()
}

pub(super) fn as_text(written: &[u8]) -> &str {
    simdutf8::basic::from_utf8(written).expect("values are written as UTF-8")
}
