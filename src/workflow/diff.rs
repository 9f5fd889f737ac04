//! What differs between two revisions, key by key.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::{Resource, Workflow};
use crate::manifest::Kind;

/// The manifests that differ, in the order of kinds and names. The roots are not compared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub action: Action,
    pub kind: Kind,
    pub name: String,
    /// Empty unless it is changed.
    pub keys: Vec<KeyChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Change,
    Drop,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KeyChange {
    /// Such as `autoRetry.maxAttempts`, `schema[amount].type` or `outputs[0].when`.
    pub path: String,
    /// Null where the key is not set.
    pub old: Value,
    pub new: Value,
}

pub fn diff(old: &Workflow, new: &Workflow) -> Difference {
    let mut pairs = BTreeMap::<_, [Option<&Resource>; 2]>::new();
    for (side, workflow) in [old, new].into_iter().enumerate() {
        for resource in &workflow.resources {
            pairs.entry((resource.spec.kind(), resource.spec.name())).or_default()[side] = Some(resource);
        }
    }
    let changes = pairs.into_iter().filter_map(|((kind, name), pair)| {
        let mut keys = Vec::new();
        let action = match pair {
            [Some(old), Some(new)] => {
                compare("", &keys_of(old), &keys_of(new), &mut keys);
                (!keys.is_empty()).then_some(Action::Change)?
            }
            [None, _] => Action::Add,
            [_, None] => Action::Drop,
        };
        Some(Change { action, kind, name: name.to_owned(), keys })
    });
    Difference { changes: changes.collect() }
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn with(&self, action: Action) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.action == action)
    }
}

/// Its keys, and its folder, on which its relative paths depend.
fn keys_of(resource: &Resource) -> Value {
    let mut keys = serde_json::json!(resource.spec)[resource.spec.kind().to_string()].take();
    keys["(folder)"] = format!("./{}", resource.folder.display()).into();
    keys
}

fn compare(path: &str, old: &Value, new: &Value, changes: &mut Vec<KeyChange>) {
    let mut differ = |path: String, old, new| changes.push(KeyChange { path, old, new });
    let (Some(before), Some(after)) = (members(path, old), members(path, new)) else {
        if old != new {
            differ(path.to_owned(), without_nulls(old), without_nulls(new));
        }
        return;
    };
    let kept = |side: &IndexMap<String, _>, other: &IndexMap<String, _>| -> Value {
        side.keys().filter(|key| other.contains_key(*key)).map(|key| &key[path.len()..]).collect()
    };
    // The order of fields is that of columns. The parts of a key go by their names.
    if kept(&before, &after) != kept(&after, &before) {
        differ(format!("{path} (order)"), kept(&before, &after), kept(&after, &before));
    }
    for key in before.keys().chain(after.keys()).collect::<IndexSet<_>>() {
        let [old, new] = [&before, &after].map(|side| side.get(key).copied().unwrap_or(&Value::Null));
        compare(key, old, new, changes);
    }
}

/// The parts of a mapping, or of a list of mappings, by their paths. Entries that have names go by them.
fn members<'a>(path: &str, value: &'a Value) -> Option<IndexMap<String, &'a Value>> {
    let dot = if path.is_empty() { "" } else { "." };
    match value {
        Value::Object(keys) => Some(keys.iter().map(|(key, inner)| (format!("{path}{dot}{key}"), inner)).collect()),
        Value::Array(items) if items.iter().all(Value::is_object) => {
            let step = |index: usize, item: &Value| item["name"].as_str().map_or(index.to_string(), str::to_owned);
            let entries =
                items.iter().enumerate().map(|(index, item)| (format!("{path}[{}]", step(index, item)), item));
            Some(entries.collect::<IndexMap<_, _>>()).filter(|entries| entries.len() == items.len())
        }
        _ => None,
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(keys) => {
            let set = keys.iter().filter(|(_, inner)| !inner.is_null());
            set.map(|(key, inner)| (key.clone(), without_nulls(inner))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}

/// A line for each manifest, and under it one for each key.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changes.iter().try_for_each(|change| change.fmt(f))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.action {
            Action::Add => '+',
            Action::Change => '~',
            Action::Drop => '-',
        };
        writeln!(f, "{sign} {} {}", self.kind, self.name)?;
        self.keys.iter().try_for_each(|KeyChange { path, old, new }| match (old, new) {
            (Value::Null, _) => writeln!(f, "    + {path}: {new}"),
            (_, Value::Null) => writeln!(f, "    - {path}: {old}"),
            _ => writeln!(f, "    ~ {path}: {old} -> {new}"),
        })
    }
}
