//! The pieces that pages are made of.

use std::fmt::Display;

use maud::{Markup, Render, html};
use strum::VariantArray;

use super::icons::{self, Icon};
use super::paging::CURSORS;
use super::text::{capitalized, number, prose, without_escapes};
use super::visit::Visit;
use crate::store::Action;

/// The colour and the shape that go with a state's name, whatever it is the state of.
pub fn look(state: &str) -> (&'static str, Icon) {
    match state.to_ascii_uppercase().as_str() {
        "PROCESSING" | "RUNNING" | "LOADING" => ("busy", icons::WORKING),
        "DONE" | "SUCCEEDED" | "LOADED" | "ACTIVE" | "ADDED" => ("good", icons::FINE),
        "ERROR" | "FAILED" | "ABORTED" | "REJECTED" | "STOPPED" => ("bad", icons::FAILED),
        "TIMEOUT" | "OVERDUE" => ("warn", icons::LATE),
        "STALLED" | "WARN" | "BLOCKED" => ("warn", icons::WARNING),
        "INACTIVE" => ("warn", icons::PAUSED),
        "CANCELED" | "SKIPPED" | "DROPPED" | "FILTERED" | "DUPLICATES" => ("plain", icons::DROPPED),
        "INFO" | "MESSAGE" | "ALERT" | "ROWS" => ("plain", icons::NOTE),
        _ => ("plain", icons::WAITING),
    }
}

pub fn badge(state: impl Display) -> Markup {
    let state = state.to_string().to_lowercase();
    let (tone, icon) = look(&state);
    html! { span.badge.(tone) { (icon) (capitalized(&state)) } }
}

/// A large count of what is in some state. With `link`, it leads to those.
pub fn tile(state: impl Display, count: i64, link: Option<&str>, is_current: bool) -> Markup {
    let state = state.to_string().to_lowercase();
    let (tone, icon) = look(&state);
    let content =
        html! { span.name { (icon) (capitalized(&state)) } " " span.figure.zero[count == 0] { (number(count)) } };
    html! { @match link {
        Some(link) => a.tile.(tone) href=(link) aria-current=[is_current.then_some("true")] { (content) },
        None => div.tile.(tone) { (content) },
    } }
}

/// A table's cell for a count. A zero recedes.
pub fn count_cell(count: i64) -> Markup {
    html! { td.number.zero[count == 0] { (number(count)) } }
}

/// A value, or a dash for none.
pub fn or_dash(value: Option<impl Render>) -> Markup {
    html! { @match value { Some(value) => (value), None => span.zero { "–" } } }
}

pub fn link(path: &str, text: impl Render) -> Markup {
    html! { a href=(path) { (text) } }
}

/// A link to the item, task or load with this id.
pub fn link_by_id(kind: &str, id: i64) -> Markup {
    html! { a href={ "/" (kind) "s/" (id) } { (capitalized(kind)) " " (id) } }
}

pub fn button(path: &str, label: &str) -> Markup {
    html! { a.button href=(path) { (label) } }
}

pub fn download(path: &str, label: &str) -> Markup {
    html! { a.button href=(path) download { (icons::DOWNLOAD) (label) } }
}

/// One entry of a `dl.facts`, if there is a value.
pub fn fact(name: &str, value: Option<impl Render>) -> Markup {
    html! { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } }
}

/// A titled part of a page. Its id keeps it apart from its neighbours when the page is updated.
pub fn card(title: &str, tools: impl Render, body: impl Render) -> Markup {
    let id = title.to_lowercase().replace(' ', "-");
    html! { section.card id=(id) aria-label=(title) { header { h2 { (title) } div.tools { (tools) } } (body) } }
}

/// A table that scrolls sideways where it must. A heading may end in its cells' classes: `Items.number.minor`.
pub fn table(label: &str, headings: &[&str], rows: impl Render) -> Markup {
    html! { div.scroll tabindex="0" role="group" aria-label=(label) { table {
        thead { tr { @for heading in headings {
            @let (name, classes) = heading.split_once('.').unwrap_or((heading, ""));
            th scope="col" class=(classes.replace('.', " ")) { (name) }
        } } }
        tbody { (rows) }
    } } }
}

/// What stands in for nothing: what is missing, and what to do next.
pub fn empty(title: &str, advice: &str) -> Markup {
    html! { div.empty { p.title { (title) } p { (prose(advice)) } } }
}

/// A message that stands out, in the look of `state`.
pub fn callout(state: &str, message: impl Render) -> Markup {
    let (tone, icon) = look(state);
    html! { div.callout.(tone) { (icon) div { (message) } } }
}

/// Who did what by hand. Nothing, if nobody did.
pub fn history(visit: &Visit, actions: &[Action]) -> Markup {
    let list = html! { ul.rows { @for action in actions { li {
        span.grow {
            strong { (action.user) } " " (action.action) " it"
            @if let Some(detail) = action.detail.as_ref().filter(|detail| !detail.is_empty()) { ": " (detail) }
        }
        span.quiet { (visit.time(action.at)) }
    } } } };
    html! { @if !actions.is_empty() { (card("History", "", list)) } }
}

/// What a process wrote. The script keeps its end in view, unless the reader has scrolled up.
pub fn log(text: &str) -> Markup {
    html! { pre.follow tabindex="0" role="group" aria-label="Log" { (without_escapes(text)) } }
}

impl Visit {
    /// Tabs that narrow this page's list to one state.
    pub fn state_tabs<State: VariantArray + Display>(&self) -> Markup {
        let (path, current, others) =
            (self.uri.path(), self.query.filled("state"), self.query.without(CURSORS).without(&["state"]));
        html! { nav.tabs aria-label="State" {
            a href=(others.on(path)) aria-current=[current.is_none().then_some("page")] { "All" }
            @for state in State::VARIANTS.iter().map(ToString::to_string) {
                a href=(others.clone().with("state", &state).on(path)) aria-current=[(current == Some(&state)).then_some("page")] {
                    (capitalized(&state.to_lowercase()))
                }
            }
        } }
    }
}
