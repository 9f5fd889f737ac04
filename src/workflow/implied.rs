//! The fields that a file is read with when its format declares none: those of the pools that its columns go to.
//!
//! Only a declared column has its spelling settled by the whole file, so no output may leave an amount as text.

use indexmap::IndexMap;

use super::Output;
use super::report::Report;
use crate::manifest::{Field, Format};
use crate::value::FieldType;

#[derive(Default)]
pub(super) struct Implied {
    pub fields: Vec<Field>,
    /// The columns that a `map` names. A file must have them, though their cells may be empty.
    pub named: Vec<String>,
}

impl Implied {
    pub fn by(outputs: &[Output], format: Option<&Format>, report: &mut Report) -> Self {
        if format.is_some_and(|format| !(format.fields.is_empty() && format.records.is_empty())) {
            return Self::default();
        }
        if format.is_some_and(|format| !format.header) {
            return Self::in_order(outputs);
        }
        let (mut columns, mut named) = (IndexMap::<&str, Field>::new(), Vec::new());
        let mut disputed = Vec::new();
        for output in outputs {
            for field in schema_of(output) {
                let Some(column) = column_for(output, &field.name) else { continue };
                if output.map.iter().flatten().any(|(name, _)| *name == field.name) {
                    named.push(column.to_owned());
                }
                let first = || Field { name: column.to_owned(), field_type: field.field_type, ..Field::default() };
                let known = columns.entry(column).or_insert_with(first);
                // A record that `when` leaves out need not have it.
                known.required |= field.is_required() && output.when.is_none();
                if known.field_type != field.field_type && !disputed.contains(&column) {
                    disputed.push(column);
                    let (one, other) = (known.field_type, field.field_type);
                    let message = format!("the column `{column}` goes into fields of two types, {one} and {other}");
                    let help = "say how to read it: declare the columns, with their types, in `format.fields`";
                    report.error(&output.pointer("datapool"), message).help(help);
                    // Text fits every field, so the mistake is reported once.
                    known.field_type = FieldType::Text;
                }
            }
        }
        Self { fields: columns.into_values().collect(), named }
    }

    /// Columns without titles go by their order, which only the pools that get whole records can tell.
    fn in_order(outputs: &[Output]) -> Self {
        let mut schemas =
            outputs.iter().filter(|output| output.map.is_none()).map(schema_of).filter(|it| !it.is_empty());
        let only = schemas.next().filter(|first| schemas.all(|other| other == *first));
        Self { fields: only.unwrap_or_default().to_vec(), named: Vec::new() }
    }
}

fn schema_of(output: &Output) -> &[Field] {
    output.pool().map_or(&[], |pool| &pool.spec.schema)
}

/// The column that goes, as it is, into this field of the output's pool.
fn column_for<'a>(output: &'a Output, field: &'a str) -> Option<&'a str> {
    let Some(map) = &output.map else { return Some(field) };
    match map.iter().find(|(name, _)| name == field) {
        Some((_, expression)) => expression.as_name(),
        None => map.iter().any(|(name, _)| name == "*").then_some(field),
    }
}
