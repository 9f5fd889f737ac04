//! A manifest as it was applied, with its defaults. It cannot be changed here, since git owns it.

use maud::{Markup, html};
use serde::Serialize;
use serde_json::Value;

use super::values::verbatim;
use super::widgets::card;

fn is_unset(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.is_empty(),
        Value::Object(keys) => keys.values().all(is_unset),
        other => other.is_null() || other == "",
    }
}

fn show(value: &Value) -> Markup {
    html! { @match value {
        Value::Object(keys) => dl.facts { @for (key, value) in keys.iter().filter(|(_, value)| !is_unset(value)) {
            div { dt { (key) } dd { (show(value)) } }
        } },
        Value::Array(list) => @for value in list { @match value {
            Value::String(word) => { code { (word) } " " },
            other => div.entry { (show(other)) },
        } },
        Value::String(text) => (verbatim(text)),
        other => (other),
    } }
}

/// The keys of `spec`, but for those that the page shows elsewhere.
pub fn settings(spec: &impl Serialize, shown_elsewhere: &[&str]) -> Markup {
    let mut spec = serde_json::to_value(spec).unwrap_or_default();
    if let Some(keys) = spec.as_object_mut() {
        keys.retain(|key, _| !["name", "description"].iter().chain(shown_elsewhere).any(|shown| shown == key));
    }
    card("Settings", html! { span.quiet { "Changed by " code { "nightdesk apply" } } }, show(&spec))
}
