//! The reference of every key, in Markdown, written from the schemas.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::Value;

use super::Kind;
use super::schema::{self, branches, entries, in_words};

const OPENING: &str = "# Manifest reference

Every key of every kind. [Manifests](manifests.md) has the rules that hold for all of them. This page is the output of
`nightdesk schema --reference`.
";

pub fn reference() -> String {
    let kinds: Vec<Value> = Kind::ALL.iter().map(|kind| schema::of(*kind)).collect();
    let mut page = Page { text: OPENING.to_owned(), sections: IndexMap::new() };
    page.sections.extend(kinds.iter().filter_map(|schema| Some((anchor(schema["title"].as_str()?), schema))));
    // A table may link to a shared part, which adds a section to the end.
    let mut written = 0;
    while let Some((_, schema)) = page.sections.get_index(written) {
        page.section(schema, written < kinds.len());
        written += 1;
    }
    page.text
}

struct Page<'a> {
    text: String,
    sections: IndexMap<String, &'a Value>,
}

impl<'a> Page<'a> {
    fn section(&mut self, schema: &'a Value, is_kind: bool) {
        let (initial, rest) = schema["title"].as_str().unwrap_or_default().split_at(1);
        let _ = write!(self.text, "\n## {}{rest}\n\n", initial.to_uppercase());
        if is_kind {
            let _ = write!(self.text, "{}\n\n", schema["description"].as_str().unwrap_or_default());
        }
        self.text += "| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n";
        self.rows("", schema);
    }

    fn rows(&mut self, prefix: &str, mapping: &'a Value) {
        for (key, property) in entries(&mapping["properties"]).filter(|(key, _)| *key != "kind") {
            let required = mapping["required"].as_array().is_some_and(|keys| keys.iter().any(|name| name == key));
            let default = match &property["default"] {
                _ if required => "required".to_owned(),
                Value::Null => String::new(),
                Value::String(text) => format!("`{text}`"),
                other => format!("`{other}`"),
            };
            let meaning = property["description"].as_str().unwrap_or_default().replace('|', "\\|");
            let value = self.value(property);
            let _ = writeln!(self.text, "| `{prefix}{key}` | {value} | {default} | {meaning} |");
            for branch in branches(property) {
                let (inner, mark) = branch.get("items").map_or((branch, ""), |items| (items, "[]"));
                if inner["title"].is_null() {
                    self.rows(&format!("{prefix}{key}{mark}."), inner);
                }
            }
        }
    }

    fn value(&mut self, schema: &'a Value) -> String {
        let mut one = |branch: &'a Value| match branch["title"].as_str() {
            Some(title) if branch["properties"].is_object() => {
                self.sections.entry(anchor(title)).or_insert(branch);
                format!("[{title}](#{})", anchor(title))
            }
            _ if branch["items"].is_object() => format!("a list ({})", self.value(&branch["items"])),
            _ if branch["additionalProperties"].is_object() => {
                format!("a mapping ({})", self.value(&branch["additionalProperties"]))
            }
            _ => in_words(branch),
        };
        branches(schema).iter().map(&mut one).collect::<Vec<_>>().join(" or ")
    }
}

fn anchor(title: &str) -> String {
    title.to_lowercase().replace(' ', "-")
}
