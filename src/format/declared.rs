//! A format's record types, checked and with their names resolved.

use std::collections::HashSet;
use std::ops::Range;

use super::spelling::Spelling;
use crate::manifest::{self, Format, FormatField, FormatType, RecordType, Unit};
use crate::value::FieldType;
use crate::xpath::{Expression, RecordShape, Shape, Totals};

const MAX_DEPTH: usize = 31;

/// A mistake in a manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Whether `pointer` starts at the format, and not at the parser or datasource.
    pub is_in_format: bool,
    /// A JSON pointer to the key at fault, which may be one that is missing.
    pub pointer: String,
    /// The bytes at fault, when the key holds an expression.
    pub span: Option<Range<usize>>,
    pub message: String,
    pub help: String,
}

impl Problem {
    pub(super) fn in_settings(pointer: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { is_in_format: false, pointer: pointer.into(), span: None, message: message.into(), help: help.into() }
    }

    fn in_format(pointer: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { is_in_format: true, ..Self::in_settings(pointer, message, help) }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Declared {
    pub name: String,
    pub parent: Option<usize>,
    /// Positions in `fields`, each with the constants that mark this type.
    pub marks: Vec<(usize, Vec<String>)>,
    pub required: bool,
    pub skip: bool,
    pub fields: Vec<FormatField>,
    pub controls: Vec<Control>,
}

/// A field's `equals`.
#[derive(Clone, Debug)]
pub(super) struct Control {
    pub field: usize,
    pub totals: Totals,
}

/// Gives at least one type. It is fit for reading only if no problem was added.
pub(super) fn compile(format: &Format, schema: &[manifest::Field], problems: &mut Vec<Problem>) -> Vec<Declared> {
    check_keys(format, problems);
    let fields =
        if format.fields.is_empty() { schema.iter().map(field_of_pool).collect() } else { format.fields.clone() };
    let only = [RecordType { name: "record".to_owned(), fields, ..RecordType::default() }];
    let records = if format.records.is_empty() { &only[..] } else { &format.records };
    let pointer = |index| if format.records.is_empty() { String::new() } else { format!("/records/{index}") };

    let mut types = Vec::new();
    for (index, record) in records.iter().enumerate() {
        let mut checker = Checker { format, records, pointer: pointer(index), problems };
        checker.names(index);
        if !(format.fields.is_empty() && format.records.is_empty()) {
            record.fields.iter().enumerate().for_each(|(position, field)| checker.field(position, field));
        }
        types.push(Declared {
            name: record.name.clone(),
            parent: checker.parent(record),
            marks: checker.marks(record),
            required: record.required,
            skip: record.skip,
            fields: record.fields.clone(),
            controls: Vec::new(),
        });
    }
    for (index, record) in records.iter().enumerate() {
        for (field, text) in
            record.fields.iter().enumerate().filter_map(|(at, field)| Some((at, field.equals.as_ref()?)))
        {
            match Expression::parse(text).and_then(|equals| equals.totals(&shape(&types, index, false, false))) {
                Ok(totals) => types[index].controls.push(Control { field, totals }),
                Err(error) => {
                    let pointer = format!("{}/fields/{field}/equals", pointer(index));
                    problems.push(Problem {
                        span: Some(error.span),
                        ..Problem::in_format(&pointer, error.message, error.help)
                    });
                }
            }
        }
    }
    types
}

pub(super) fn shape(types: &[Declared], context: usize, grouped: bool, open: bool) -> Shape {
    let records = types.iter().map(|declared| RecordShape {
        name: declared.name.clone(),
        parent: declared.parent.filter(|_| !declared.skip),
        fields: declared.fields.iter().map(|field| (field.name.clone(), Some(field.field_type))).collect(),
        open,
    });
    Shape { records: records.collect(), context, grouped }
}

fn field_of_pool(field: &manifest::Field) -> FormatField {
    let (name, field_type, required) = (field.name.clone(), field.field_type, field.is_required());
    FormatField { name, field_type, required, ..FormatField::default() }
}

fn check_keys(format: &Format, problems: &mut Vec<Problem>) {
    use FormatType::{Delimited, Positional, Xlsx};
    let keys: [(_, _, &[_], _); 7] = [
        ("delimiter", format.delimiter.is_some(), &[Delimited], "DELIMITED"),
        ("repeatingDelimiter", format.repeating_delimiter, &[Delimited], "DELIMITED"),
        ("quote", format.quote != "\"", &[Delimited], "DELIMITED"),
        ("trim", format.trim, &[Delimited, Xlsx, Positional], "DELIMITED or XLSX"),
        ("sheet", format.sheet.is_some(), &[Xlsx], "XLSX"),
        ("unit", format.unit != Unit::Characters, &[Positional], "POSITIONAL"),
        ("recordLength", format.record_length.is_some(), &[Positional], "POSITIONAL"),
    ];
    for (key, is_set, types, named) in keys {
        if is_set && !types.contains(&format.format_type) {
            let message = format!("`{key}` is only for {named} formats");
            problems.push(Problem::in_format(&format!("/{key}"), message, "remove it, or change `type`"));
        }
    }
    let mut refuse = |pointer, message: &str, help| problems.push(Problem::in_format(pointer, message, help));
    if !format.fields.is_empty() && !format.records.is_empty() {
        refuse("/fields", "a format has `fields` or `records`, not both", "move these fields into a record type");
    }
    if format.format_type == Positional && format.fields.is_empty() && format.records.is_empty() {
        refuse("/type", "a POSITIONAL format needs `fields` or `records`", "give each field a `start` and a `length`");
    }
    let holds_quote = |delimiter: &String| !format.quote.is_empty() && delimiter.contains(&format.quote);
    if format.delimiter.as_ref().is_some_and(|delimiter| delimiter.is_empty() || holds_quote(delimiter)) {
        refuse("/delimiter", "the delimiter is empty, or holds the quote", "change `delimiter` or `quote`");
    }
    if format.delimiter.as_deref() == Some("\\t") {
        refuse("/delimiter", "this is a backslash and a `t`, not a tab", "write it in double quotes: \"\\t\"");
    }
    let names = ["tab", "comma", "semicolon", "pipe", "space"];
    if format.delimiter.as_ref().is_some_and(|delimiter| names.contains(&delimiter.to_lowercase().as_str())) {
        let help = "write the character itself, in double quotes: \"\\t\" for a tab, or \";\"";
        refuse("/delimiter", "this is a delimiter's name, and would be looked for letter by letter", help);
    }
    if format.quote.contains([' ', '\t', '\r', '\n']) {
        refuse("/quote", "the quote cannot be a blank or a line end", "write `\"\"` to turn quoting off");
    }
}

/// Checks one record type.
struct Checker<'a> {
    format: &'a Format,
    records: &'a [RecordType],
    pointer: String,
    problems: &'a mut Vec<Problem>,
}

impl Checker<'_> {
    fn refuse(&mut self, key: &str, message: impl Into<String>, help: &str) {
        self.problems.push(Problem::in_format(&format!("{}/{key}", self.pointer), message, help));
    }

    fn names(&mut self, index: usize) {
        let record = &self.records[index];
        if self.records[..index].iter().any(|earlier| earlier.name == record.name) {
            self.refuse("name", format!("two record types are named `{}`", record.name), "rename one");
        }
        if record.skip && (record.required || record.fields.iter().any(|field| field.equals.is_some())) {
            self.refuse("skip", "skipped records cannot be `required`, or have `equals`", "remove `skip`");
        }
        if record.fields.is_empty() && self.records.len() > 1 {
            self.refuse("name", format!("`{}` has no fields", record.name), "declare at least the one that marks it");
        }
        let children = self.records.iter().filter(|other| other.parent.as_ref() == Some(&record.name));
        let mut taken: HashSet<_> = children.map(|child| &child.name).collect();
        for (position, field) in record.fields.iter().enumerate() {
            if !taken.insert(&field.name) {
                let message = format!("`{}` already names a field or a record type here", field.name);
                self.refuse(&format!("fields/{position}/name"), message, "rename one");
            }
        }
    }

    fn parent(&mut self, record: &RecordType) -> Option<usize> {
        let records = self.records;
        let parent_of =
            |record: &RecordType| records.iter().position(|other| Some(&other.name) == record.parent.as_ref());
        let name = record.parent.as_ref()?;
        let ancestors = std::iter::successors(parent_of(record), |&ancestor| parent_of(&records[ancestor]));
        let (message, help) = match parent_of(record) {
            None => (format!("there is no record type `{name}`"), "name one of this format's `records`"),
            Some(parent) if records[parent].skip => (format!("`{name}` is skipped"), "remove its `skip`"),
            Some(_) if ancestors.take(MAX_DEPTH).count() == MAX_DEPTH => {
                (format!("the parents of `{}` go round in a circle, or too deep", record.name), "remove one `parent`")
            }
            parent => return parent,
        };
        self.refuse("parent", message, help);
        None
    }

    fn marks(&mut self, record: &RecordType) -> Vec<(usize, Vec<String>)> {
        let mut marks = Vec::new();
        for (name, constants) in &record.matches {
            if let Some(position) = record.fields.iter().position(|field| field.name == *name) {
                marks.push((position, constants.iter().map(|constant| constant.trim().to_owned()).collect()));
            } else {
                let key = format!("match/{}", name.replace('~', "~0").replace('/', "~1"));
                self.refuse(&key, format!("`{}` has no field `{name}`", record.name), "declare it under `fields`");
            }
        }
        marks
    }

    fn field(&mut self, position: usize, field: &FormatField) {
        let is_positional = self.format.format_type == FormatType::Positional;
        let has_titles = !is_positional && (self.format.header || self.format.format_type == FormatType::Jsonl);
        let mut refuse_if = |is_wrong: bool, key: &str, message: &str, help: &str| {
            if is_wrong {
                self.refuse(&format!("fields/{position}/{key}"), message, help);
            }
        };
        for (key, number) in [("start", field.start), ("length", field.length)] {
            let (needed, misplaced) =
                (format!("a POSITIONAL field needs `{key}`"), format!("`{key}` is only for POSITIONAL formats"));
            refuse_if(is_positional && number.unwrap_or(0) == 0, key, &needed, "add it; the first position is 1");
            refuse_if(!is_positional && number.is_some(), key, &misplaced, "remove it, or set `type: POSITIONAL`");
        }
        refuse_if(!has_titles && field.column.is_some(), "column", "these columns have no titles", "remove `column`");
        let has_decimals = matches!(field.field_type, FieldType::Decimal | FieldType::Double);
        refuse_if(
            field.scale.is_some() && !has_decimals,
            "scale",
            "`scale` is for numbers with decimals",
            "set `type: DECIMAL`",
        );
        if let Some(pattern) = &field.pattern {
            refuse_if(
                !field.field_type.is_date(),
                "pattern",
                "`pattern` is for dates",
                "set `type: DATE` or `DATETIME`",
            );
            let help = "write it as strftime does, with a year, a month and a day: `%d/%m/%Y`";
            refuse_if(!Spelling::is_usable_pattern(pattern), "pattern", "this pattern does not give a date", help);
        }
        let end = field.start.unwrap_or(1).saturating_add(field.length.unwrap_or(0)).saturating_sub(1);
        if self.format.record_length.is_some_and(|length| end > length) {
            let message = format!("`{}` ends at {end}, past `recordLength`", field.name);
            self.refuse(&format!("fields/{position}/length"), message, "shorten it, or raise `recordLength`");
        }
    }
}
