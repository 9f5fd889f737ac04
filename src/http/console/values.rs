//! Items' values, shown as they are stored: no digit of a number is changed, and text stays text.

use indexmap::IndexMap;
use maud::{Markup, html};
use serde_json::value::RawValue;

use super::text::shortened;

/// In characters. The rest of a longer value is for `items show`.
const LONGEST_SHOWN: usize = 20_000;

pub struct Shown {
    /// A string's content, nothing for null, and any other value's JSON.
    pub text: String,
    /// It is a number, a boolean, a list or an object.
    pub is_json: bool,
}

pub type Values = IndexMap<String, Shown>;

pub fn read(object: &RawValue) -> Values {
    let members: IndexMap<String, &RawValue> = serde_json::from_str(object.get()).unwrap_or_default();
    let shown = |json: &str| match serde_json::from_str::<Option<String>>(json) {
        Ok(text) => Shown { text: text.unwrap_or_default(), is_json: false },
        Err(_) => Shown { text: json.into(), is_json: true },
    };
    members.into_iter().map(|(name, value)| (name, shown(value.get()))).collect()
}

pub fn of_map(map: &serde_json::Map<String, serde_json::Value>) -> Values {
    serde_json::value::to_raw_value(map).map(|object| read(&object)).unwrap_or_default()
}

/// Users' text, with its line ends and spaces.
pub fn verbatim(text: &str) -> Markup {
    html! { @if text.is_empty() { span.zero { "–" } } @else { span.verbatim { (shortened(text, LONGEST_SHOWN)) } } }
}

pub fn list(values: &Values) -> Markup {
    html! { dl.facts { @for (name, value) in values { div { dt { (name) } dd { (verbatim(&value.text)) } } } } }
}

/// The first few, on one line.
pub fn summary(values: &Values) -> Markup {
    html! { @for (name, value) in values.iter().take(6) {
        span.quiet { (shortened(name, 40)) } " " bdi { (shortened(&value.text, 60)) } "\u{2003}"
    } }
}

/// A table's cell for a text that may be long. More of it shows on hover.
pub fn cell(class: &str, text: &str) -> Markup {
    html! { td class=(class) title=[(text.len() > 24).then(|| shortened(text, 400))] { (shortened(text, 160)) } }
}
