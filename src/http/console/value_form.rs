//! The controls for a set of values: one for each field of a schema, one for each other value, and rows for new ones.
//!
//! A form for values that exist carries what it showed, and only what differs from that is read back. So a value that
//! nobody touched keeps its type and its line ends, and what someone else has changed meanwhile is not undone.

use maud::{Markup, html};
use serde_json::{Map, Value};

use super::form::{Fields, select};
use super::values::Values;
use crate::http::{Json, Problem, Result};
use crate::manifest::Field;
use crate::value::{FieldType, excerpt};

/// A control's name is one of these and then its field's.
const VALUE: &str = "value:";
const WAS: &str = "was:";
/// In place of [`WAS`], for a value that is written as JSON.
const WAS_JSON: &str = "json:";
/// The button that asks for the form again, with one more row.
const MORE: &str = "more";

pub fn asks_for_more(sent: &Fields) -> bool {
    sent.get(MORE).is_some()
}

/// A form that shows `values`.
pub fn filled_with(schema: &[Field], values: &Values) -> Fields {
    let mut form = Fields::default();
    for field in schema.iter().filter(|field| !values.contains_key(&field.name)) {
        form = form.with(&format!("{WAS}{}", field.name), "");
    }
    for (name, value) in values {
        let was = if value.is_json && schema.iter().all(|field| field.name != *name) { WAS_JSON } else { WAS };
        form = form.with(&format!("{VALUE}{name}"), &value.text).with(&format!("{was}{name}"), &value.text);
    }
    form
}

/// The values that were filled in or changed.
pub fn read(sent: &Fields) -> Result<Map<String, Value>> {
    // A browser sends every line end as CRLF.
    let text = |sent: &str| sent.replace("\r\n", "\n");
    let mut values = Map::new();
    for (name, given) in named(sent, VALUE) {
        let (was, was_json) = (sent.get(&format!("{WAS}{name}")), sent.get(&format!("{WAS_JSON}{name}")));
        if was.or(was_json).is_some_and(|was| text(was) == text(given)) {
            continue;
        }
        let value = match was_json {
            Some(_) if given.trim().is_empty() => Value::Null,
            Some(_) => Json::<Value>::parse(given.as_bytes()).map_err(|_| {
                Problem::invalid(format!(
                    "`{}` holds JSON, and `{}` cannot be read as that; put text in double quotes",
                    excerpt(name),
                    excerpt(given)
                ))
            })?,
            None => text(given).into(),
        };
        values.insert(name.into(), value);
    }
    for (name, given) in new_rows(sent).filter(|row| *row != ("", "")) {
        let name = name.trim();
        if name.is_empty() {
            return Err(Problem::invalid(format!("the value `{}` needs a name", excerpt(given))));
        }
        if sent.get(&format!("{VALUE}{name}")).is_some() || values.insert(name.into(), given.into()).is_some() {
            return Err(Problem::invalid(format!("`{}` is given twice", excerpt(name))));
        }
    }
    Ok(values)
}

fn named<'f>(sent: &'f Fields, prefix: &'f str) -> impl Iterator<Item = (&'f str, &'f str)> {
    sent.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
}

fn new_rows(sent: &Fields) -> impl Iterator<Item = (&str, &str)> {
    sent.all("new-name").zip(sent.all("new-value"))
}

fn control(field: &Field, sent: &Fields, refusal: Option<&Problem>) -> Markup {
    let (name, kind, is_required) = (format!("{VALUE}{}", field.name), field.field_type, field.is_required());
    let value = sent.get(&name).unwrap_or_default();
    let is_json = sent.get(&format!("{WAS_JSON}{}", field.name)).is_some();
    let is_blamed = refusal.is_some_and(|refusal| refusal.message.contains(&format!("`{}`", field.name)));
    let (invalid, is_long) = (is_blamed.then_some("true"), value.contains(['\r', '\n']) || value.len() > 120);
    // A date's picker, and a list, would drop a value that they cannot show.
    let is_date = kind == FieldType::Date && (value.is_empty() || value.len() == 10 && kind.read(value).is_some());
    let example = match kind {
        FieldType::Decimal | FieldType::Double => Some("0.00"),
        FieldType::DateTime => Some("2027-03-01T08:00:00"),
        _ => None,
    };
    html! { label.field.whole[is_long] {
        span.name {
            (field.name) " "
            span.hint { @if is_json { "JSON" } @else { (kind.to_string().to_lowercase()) } @if is_required { ", required" } }
        }
        @if is_long {
            // A parser drops the first line end of a text area.
            textarea name=(name) rows="4" required[is_required] aria-invalid=[invalid] { "\n" (value) }
        } @else if kind == FieldType::Boolean && ["", "true", "false"].contains(&value) {
            (select(&name, "", ["true", "false"], sent))
        } @else {
            input type=(if is_date { "date" } else { "text" }) name=(name) value=(value) placeholder=[example]
                required[is_required] aria-invalid=[invalid] autocomplete="off" spellcheck="false";
        }
        @if let Some(description) = &field.description { span.hint { (description) } }
    } }
}

/// `noun` is what one value is called.
pub fn controls(noun: &str, schema: &[Field], sent: &Fields, refusal: Option<&Problem>) -> Markup {
    let others = named(sent, VALUE).filter(|(name, _)| schema.iter().all(|field| field.name != *name));
    let others: Vec<_> = others.map(|(name, _)| Field { name: name.into(), ..Field::default() }).collect();
    let has_fields = schema.len() + others.len() > 0;
    let mut rows: Vec<_> = new_rows(sent).collect();
    rows.extend((asks_for_more(sent) || (rows.is_empty() && !has_fields)).then_some(("", "")));
    let shown = sent.0.iter().filter(|(name, _)| name.starts_with(WAS) || name.starts_with(WAS_JSON));
    html! {
        (Fields(shown.cloned().collect()).hidden())
        @if has_fields { fieldset {
            legend { @if noun == "field" { "Values" } @else { "Parameters" } }
            @for field in schema.iter().chain(&others) { (control(field, sent, refusal)) }
        } }
        @if !rows.is_empty() { fieldset {
            legend { @if has_fields { "Extra " (noun) "s" } @else { (super::text::capitalized(noun)) "s" } }
            @for (position, (name, value)) in rows.iter().enumerate() {
                @let is_newest = asks_for_more(sent) && position + 1 == rows.len();
                label.field { span.name { "Name" } input name="new-name" value=(name) autofocus[is_newest] autocomplete="off"; }
                label.field { span.name { "Value" } input name="new-value" value=(value) autocomplete="off"; }
            }
        } }
    }
}

/// It follows the form's main button, so that Enter means that one.
pub fn more_button(noun: &str) -> Markup {
    html! { button.button.aside name=(MORE) value="yes" formnovalidate { (super::icons::PLUS) "Extra " (noun) } }
}
