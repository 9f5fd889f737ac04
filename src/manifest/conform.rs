//! Checks a document against the schema of its kind, and words each fault for the person who wrote it.

use std::sync::{LazyLock, OnceLock};

use jsonschema::error::ValidationErrorKind as Fault;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::diagnostic::{Diagnostics, listed, nearest};
use super::node::pointer_step;
use super::schema::{self, choices, entries, in_words};
use super::{Document, Kind, Schedule, time_zone};
use crate::value::excerpt;

/// What a slip was surely meant to be. With it mended, the later checks can look at the rest of the document.
pub(super) enum Mend {
    Key { mapping: String, written: String, meant: &'static str },
    Choice { pointer: String, meant: &'static str },
}

pub(super) fn fits(kind: Kind, json: &Value) -> bool {
    compiled(kind).1.is_valid(json)
}

/// Reports each way in which `json`, the document's content, does not fit its schema.
pub(super) fn explain(document: &Document, json: &Value, found: &mut Diagnostics) -> Vec<Mend> {
    let (schema, validator) = compiled(document.kind);
    let mut explainer = Explainer { document, schema, found, mends: Vec::new() };
    validator.iter_errors(json).for_each(|error| explainer.explain(&error));
    explainer.mends
}

fn compiled(kind: Kind) -> &'static (Value, Validator) {
    static COMPILED: LazyLock<Vec<OnceLock<(Value, Validator)>>> =
        LazyLock::new(|| Kind::ALL.iter().map(|_| OnceLock::new()).collect());
    COMPILED[kind as usize].get_or_init(|| {
        let schema = schema::of(kind);
        let mut options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        for format in ["cron", "time-zone"] {
            options = options.with_format(format, move |text| format_fault(format, text).is_none());
        }
        let validator = options.should_validate_formats(true).build(&schema).expect("a generated schema is sound");
        (schema, validator)
    })
}

fn format_fault(format: &str, text: &str) -> Option<String> {
    if format == "cron" { text.parse::<Schedule>().err() } else { time_zone(text).err() }
}

struct Explainer<'a> {
    document: &'a Document,
    schema: &'static Value,
    found: &'a mut Diagnostics,
    mends: Vec<Mend>,
}

impl Explainer<'_> {
    fn explain(&mut self, error: &ValidationError) {
        let pointer = error.instance_path().as_str();
        let (owner, _keyword) = error.schema_path().as_str().rsplit_once('/').unwrap_or_default();
        let schema = self.schema.pointer(owner).unwrap_or(&Value::Null);
        let value: &Value = error.instance();
        let subject = self.subject(pointer);
        let place = self.document.place(pointer);
        let written = value.as_str().map(excerpt).unwrap_or_default();
        let message = match error.kind() {
            Fault::AdditionalProperties { unexpected } => return self.unknown_keys(pointer, schema, unexpected),
            Fault::Required { property } => return self.missing_key(pointer, schema, value, property),
            Fault::Type { .. } => return self.wrong_type(pointer, schema, value),
            Fault::AnyOf { context } => {
                // The branches differ in type, so the value's own type shows which one was meant.
                let misfit = |fault: &ValidationError| {
                    matches!(fault.kind(), Fault::Type { .. }) && fault.instance_path().as_str() == pointer
                };
                return match context.iter().find(|faults| !faults.iter().any(misfit)) {
                    Some(faults) => faults.iter().for_each(|fault| self.explain(fault)),
                    None => self.wrong_type(pointer, schema, value),
                };
            }
            // Its type has been reported.
            Fault::Enum { .. } if !value.is_string() => return,
            Fault::Enum { .. } => {
                let found = self.found.error(place, format!("{subject} cannot be `{written}`"));
                found.suggest(&written, "choices", choices(schema));
                self.mends.extend(
                    nearest(&written, choices(schema))
                        .map(|near| Mend::Choice { pointer: pointer.into(), meant: near }),
                );
                return;
            }
            Fault::Pattern { .. } => {
                let found = self.found.error(place, format!("{subject} cannot be `{written}`"));
                found.help(schema["patternErrorMessage"].as_str().unwrap_or_default());
                return;
            }
            Fault::Format { format } => format_fault(format, value.as_str().unwrap_or_default()).unwrap_or_default(),
            Fault::Minimum { limit } => format!("{subject} must be at least {limit}"),
            Fault::Maximum { limit } => format!("{subject} must be at most {limit}"),
            Fault::MaxLength { limit } => format!("{subject} is too long; the most characters it may have is {limit}"),
            Fault::MinProperties { .. } | Fault::MaxProperties { .. } if schema["maxProperties"] == 1 => {
                let keys = entries(&schema["properties"]).map(|(key, _)| key);
                format!("{subject} takes exactly one of {}", listed(keys, "and"))
            }
            Fault::MinLength { .. } | Fault::MinItems { .. } | Fault::MinProperties { .. } => {
                format!("{subject} must not be empty")
            }
            _ => format!("{subject}: {error}"),
        };
        self.found.error(place, message);
    }

    fn unknown_keys(&mut self, pointer: &str, schema: &'static Value, unknown: &[String]) {
        for key in unknown {
            let place = self.document.key_place(&format!("{pointer}/{}", pointer_step(key)));
            let found = self.found.error(place, format!("unknown key `{}`", excerpt(key)));
            let near = nearest(key, keys(schema));
            self.mends.extend(near.map(|meant| Mend::Key { mapping: pointer.into(), written: key.clone(), meant }));
            match owner_of(key, schema).filter(|_| near.is_none()) {
                Some(owner) => found.help(format!("`{key}` belongs under `{owner}`")),
                None if near.is_none() && self.schema["properties"].get(key).is_some() && !pointer.is_empty() => {
                    found.help(format!("`{key}` is a key of the {} itself: indent it less", self.document.kind))
                }
                None => found.suggest(key, "keys here", keys(schema)),
            };
        }
    }

    fn missing_key(&mut self, pointer: &str, schema: &Value, mapping: &Value, key: &Value) {
        let key = key.as_str().unwrap_or_default();
        let mut unknown = entries(mapping).filter(|(given, _)| schema["properties"].get(given).is_none());
        if unknown.any(|(given, _)| nearest(given, keys(schema)) == Some(key)) {
            return;
        }
        let property = &schema["properties"][key];
        let help = match property["examples"].get(0) {
            Some(example) => format!("add it, as in `{key}: {example}`"),
            None => format!("add `{key}`, which is {}", in_words(property)),
        };
        let message = format!("{} needs the key `{key}`", self.subject(pointer));
        self.found.error(self.document.place(pointer), message).help(help);
    }

    fn wrong_type(&mut self, pointer: &str, schema: &Value, value: &Value) {
        let (subject, wanted) = (self.subject(pointer), in_words(schema));
        let given = match value {
            Value::Null => {
                let found = self.found.error(self.document.key_place(pointer), format!("{subject} has no value"));
                found.help(format!("give it {wanted}, or remove it"));
                return;
            }
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "a mapping".to_owned(),
            Value::String(text) if text.parse::<i64>().is_ok() => format!("the text \"{text}\""),
            Value::String(text) => format!("`{}`", excerpt(text)),
            scalar => format!("`{scalar}`"),
        };
        let found = self.found.error(self.document.place(pointer), format!("{subject} must be {wanted}, not {given}"));
        let mapping = schema::branches(schema).iter().find(|branch| branch["properties"].is_object());
        if wanted == "text" {
            found.help("put it in quotes");
        } else if let Some(advice) = schema["patternErrorMessage"].as_str() {
            found.help(advice);
        } else if let (Some(line), "/command") = (value.as_str(), pointer) {
            let words: Vec<&str> = line.split_whitespace().take(12).collect();
            found.help(format!("no shell reads it, so give each argument apart: `command: [{}]`", words.join(", ")));
        } else if schema["type"] == "array" {
            found.help("start each entry with `- `, or put them between `[` and `]`");
        } else if let Some(mapping) = mapping {
            found.help(format!("its keys are {}", listed(keys(mapping), "and")));
        }
    }

    fn subject(&self, pointer: &str) -> String {
        let mut steps = pointer.rsplit('/');
        match (steps.next(), steps.next()) {
            (Some(index), Some(list)) if index.parse::<usize>().is_ok() => format!("this entry of `{list}`"),
            (Some(key), Some(_)) => format!("`{key}`"),
            _ => format!("this {}", self.document.kind),
        }
    }
}

fn keys(schema: &Value) -> impl Iterator<Item = &str> {
    entries(&schema["properties"]).map(|(key, _)| key.as_str())
}

/// The key one level down under which `key` is known.
fn owner_of<'a>(key: &str, schema: &'a Value) -> Option<&'a String> {
    let knows = |branch: &Value| branch.get("items").unwrap_or(branch)["properties"].get(key).is_some();
    entries(&schema["properties"]).find(|(_, inner)| schema::branches(inner).iter().any(knows)).map(|(owner, _)| owner)
}
