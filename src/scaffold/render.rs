//! Fills the templates. All of the user's text goes through `flow`, or into a comment as an excerpt.

use std::fmt::Write;

use jiff::civil::date;
use serde_json::{Map, Value, json};

use super::column::Guess;
use super::table::{Column, Table};
use crate::manifest::flow;
use crate::value::{FieldType, excerpt};

/// Replaces each `@key@` in one pass, so that nothing in a value is taken for a key.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let value = |key| values.iter().find(|(known, _)| *known == key).map_or("", |(_, value)| value.trim_end());
    template.split('@').enumerate().map(|(index, part)| if index % 2 == 1 { value(part) } else { part }).collect()
}

fn names(table: &Table) -> Vec<(&'static str, String)> {
    let name = &table.name;
    vec![("pool", flow(&json!(name))), ("parser", format!("{name}-inbox")), ("bot", format!("{name}-bot"))]
}

pub(super) fn manifests(table: &Table) -> String {
    let mut parser = format!("recognition: {}\n", flow(&json!({ "extension": table.extension })));
    if let Some(encoding) = &table.encoding {
        let _ = writeln!(parser, "encoding: {}", flow(&json!(encoding)));
    }
    let keys = [("parserKeys", parser), ("format", format(table)), ("schema", schema(table))];
    fill(include_str!("templates/manifests.yaml.in"), &[names(table), keys.into()].concat())
}

fn format(table: &Table) -> String {
    let mut text = String::new();
    let keys = [
        ("type", Some(json!(if table.delimiter.is_some() { "DELIMITED" } else { "XLSX" }))),
        ("delimiter", table.delimiter.as_deref().map(Value::from)),
        // An only sheet is often named after the day of its export.
        ("sheet", table.sheets.first().filter(|_| table.sheets.len() > 1).map(|sheet| json!(sheet))),
        ("header", Some(json!(table.has_header))),
        ("decimalMark", table.decimal_mark().map(|mark| json!(mark))),
    ];
    for (key, value) in keys.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        let _ = writeln!(text, "  {key}: {}", flow(&value));
    }
    text += "  fields:\n";
    for (position, Column { title, name, guess, has_gaps }) in table.columns.iter().enumerate() {
        let Some(name) = name else {
            let why =
                if title.is_empty() { "has no title".into() } else { format!("shares its title `{}`", excerpt(title)) };
            let _ =
                writeln!(text, "    # Column {} {why}, so it is kept as text under a name of its own.", position + 1);
            continue;
        };
        let mut field = json!({
            "name": name,
            "column": (name != title).then_some(title),
            "type": guess.field_type,
            "pattern": guess.pattern,
            "required": (guess.field_type == FieldType::Decimal && !has_gaps).then_some(true),
        });
        if let Some(keys) = field.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
        }
        match &guess.remark {
            Some(remark) if guess.is_open => _ = writeln!(text, "    # To decide: {remark}.\n    - {}", flow(&field)),
            Some(remark) => _ = writeln!(text, "    - {}  # {remark}", flow(&field)),
            None => _ = writeln!(text, "    - {}", flow(&field)),
        }
    }
    text
}

fn schema(table: &Table) -> String {
    let mut text = String::new();
    if table.key.is_none() {
        text += "  # Add `unique: true` to the fields that identify a record, and it is taken once however often it comes.\n";
    }
    for (position, Column { name, guess, .. }) in table.columns.iter().enumerate() {
        let Some(name) = name else { continue };
        if table.key == Some(position) {
            text +=
                "  # This looks like a key. Add `unique: true`, and a record is taken once however often it comes.\n";
        }
        let _ = writeln!(text, "  - {}", flow(&json!({ "name": name, "type": guess.field_type })));
    }
    text
}

pub(super) fn tests(table: &Table) -> String {
    let (mut rows, mut items, mut first) = (String::new(), String::new(), Value::Null);
    if table.has_header {
        let titles = table.columns.iter().map(|column| column.title.as_str());
        let _ = writeln!(rows, "            - {}", flow(&titles.collect()));
    }
    for row in 0..2 {
        let examples: Vec<_> =
            table.columns.iter().map(|column| example(&column.guess, table.decimal_mark(), row)).collect();
        let named = table
            .columns
            .iter()
            .zip(&examples)
            .filter_map(|(column, (_, value))| Some((column.name.clone()?, value.clone())));
        let values: Map<_, _> = named.collect();
        let _ = writeln!(rows, "            - {}", flow(&examples.iter().map(|(cell, _)| cell.as_str()).collect()));
        let _ = writeln!(items, "          - state: DONE\n            values: {}", flow(&json!(values)));
        if row == 0 {
            first = values.into();
        }
    }
    let file = flow(&json!(format!("example.{}", table.extension)));
    let keys = [("file", file), ("rows", rows), ("items", items), ("values", flow(&first))];
    fill(include_str!("templates/tests.yaml.in"), &[names(table), keys.into()].concat())
}

/// A made-up cell in the column's spelling, and the value that it stands for.
fn example(guess: &Guess, decimal_mark: Option<char>, row: usize) -> (String, Value) {
    let moment = date(2027, 1, 25 + row as i8).at(14, 30, 0, 0);
    let plain = match guess.field_type {
        FieldType::Text => ["007", "text"][row].to_owned(),
        FieldType::Integer => ["12", "3"][row].to_owned(),
        FieldType::Decimal | FieldType::Double => ["1249.90", "-86.50"][row].to_owned(),
        FieldType::Boolean => ["true", "false"][row].to_owned(),
        FieldType::Date => moment.date().to_string(),
        FieldType::DateTime => moment.to_string(),
    };
    let cell = match (&guess.pattern, decimal_mark) {
        (Some(pattern), _) => moment.strftime(pattern).to_string(),
        (_, Some(',')) => plain.replace('.', ","),
        _ => plain.clone(),
    };
    let is_bare = matches!(guess.field_type, FieldType::Integer | FieldType::Boolean);
    (cell, serde_json::from_str(&plain).ok().filter(|_| is_bare).unwrap_or(plain.into()))
}

/// `folder` is the workspace's, from the top of its repository.
pub(super) fn ci(folder: Option<&str>) -> String {
    include_str!("templates/ci.yml.in").replace("<FOLDER>", &flow(&json!(folder.unwrap_or("."))))
}
