//! One item: its values, where it came from and what became of it.

use axum::response::Response;
use maud::{Markup, html};

use super::form::Fields;
use super::layout::{POOLS, Page};
use super::paths;
use super::text::span;
use super::values::{self, verbatim};
use super::visit::Visit;
use super::widgets::{badge, button, callout, card, empty, fact, history, link, link_by_id, log, or_dash, table};
use crate::http::{Path, Result};
use crate::manifest::ItemState;
use crate::store::{Item, ItemDetail};

pub fn path(id: i64) -> String {
    format!("/items/{id}")
}

fn actions(item: &Item) -> Markup {
    let own = path(item.id);
    let change = |verb: &str| {
        Fields::default().with("do", verb).with("id", item.id).on(&format!("{}/change", paths::pool(&item.datapool)))
    };
    html! { @match item.state {
        ItemState::Pending => {
            a.button.risky href=(change("delete")) { "Delete…" }
            (button(&change("cancel"), "Cancel…"))
            a.button.primary href={ (own) "/edit" } { "Edit" }
        },
        ItemState::Timeout => a.button.primary href={ (own) "/settle" } { "Settle…" },
        ItemState::Processing => {},
        _ if item.child.is_some() => {},
        ItemState::Error => {
            @if item.source.is_some() && item.origin.is_none() { (button(&change("cancel"), "Give up…")) }
            a.button.primary href={ (own) "/restart" } { "Correct and restart" }
        },
        ItemState::Done | ItemState::Canceled => (button(&format!("{own}/restart"), "Restart…")),
    } }
}

/// What its bot said, and what that means for whoever reads it.
pub fn verdict(item: &Item) -> Markup {
    let heading = match (item.state, item.error_type) {
        _ if item.outcome_unknown => "The outcome is unknown: its work may have been done.".into(),
        (_, Some(kind)) => format!("{} error", super::text::capitalized(&kind.to_string().to_lowercase())),
        _ => String::new(),
    };
    let said = html! {
        @if !heading.is_empty() { p { strong { (heading) } } }
        @if let Some(message) = &item.message { p { (verbatim(message)) } }
        @if let Some(child) = item.child { p { "It was tried again as " (link(&path(child), format!("item {child}"))) "." } }
    };
    html! {
        @if !said.0.is_empty() { (callout(item.state.into(), said)) }
        @if let Some(why) = &item.output_refused { (callout("warn", html! { strong { "Its output was refused. " } (verbatim(why)) })) }
    }
}

fn details(visit: &Visit, item: &Item) -> Markup {
    let time = |time: Option<_>| Some(or_dash(time.map(|time| visit.full_time(time))));
    let linked = |kind, id: Option<i64>| id.map(|id| link_by_id(kind, id));
    let source = item.source.as_ref().map(|source| {
        let file = source.header.get("fileName").and_then(|name| name.as_str());
        let place = html! {
            @match file { Some(file) => (file), None => { "Load " (source.load) } }
            @if let Some(line) = source.line { ", line " (line) }
        };
        link(&format!("/loads/{}", source.load), place)
    });
    html! { dl.facts {
        (fact("Datapool", Some(link(&paths::pool(&item.datapool), &*item.datapool))))
        (fact("Priority", Some(item.priority)))
        (fact("Attempt", Some(item.attempt)))
        (fact("Added by", Some(or_dash(item.user.as_deref()))))
        (fact("Source", source))
        (fact("Output of", linked("item", item.origin)))
        (fact("Task", Some(or_dash(linked("task", item.task)))))
        (fact("Parent", Some(or_dash(linked("item", item.parent)))))
        (fact("Child", Some(or_dash(linked("item", item.child)))))
        (fact("Created", time(Some(item.created_at))))
        (fact("Not before", item.not_before.map(|time| visit.full_time(time))))
        (fact("Started", time(item.started_at)))
        (fact("Finished", time(item.finished_at)))
        (fact("Processing time", Some(or_dash(span(item.processing_ms)))))
        (fact("Lifecycle", Some(or_dash(span(item.lifecycle_ms)))))
        (fact("Reference", item.reference.as_deref().map(verbatim)))
        (fact("Unique key", item.unique_key.as_deref().map(verbatim)))
        (fact("Sequence key", item.sequence_key.as_deref().map(verbatim)))
    } }
}

fn attempts(visit: &Visit, own: &Item, attempts: &[Item]) -> Markup {
    let rows = html! { @for item in attempts { tr id={ "item-" (item.id) } aria-current=[(item.id == own.id).then_some("true")] {
        td.id { (item.attempt) }
        td.id { (link(&path(item.id), item.id)) }
        td.id { (badge(item.state)) }
        (values::cell("fill quiet", item.message.as_deref().unwrap_or_default()))
        td.number.quiet.id { (visit.time(item.created_at)) }
    } } };
    card("Attempts", "", table("Attempts", &["Try", "Item", "State", "Message", "Created.number"], rows))
}

pub async fn show(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let ItemDetail { item, attempts: all, actions: by_hand, log: said } = db.item_detail(id)?;
        let own = values::read(&item.values);
        let body = html! {
            (verdict(&item))
            div.split {
                div.column {
                    (card("Values", "", if own.is_empty() { empty("No values", "this item has no field.") } else { values::list(&own) }))
                    @if let Some(output) = &item.output { (card("Output", "", values::list(&values::read(output)))) }
                    @if all.len() > 1 { (attempts(visit, &item, &all)) }
                    @if !said.is_empty() { (card("Log", "", log(&said))) }
                    (history(visit, &by_hand))
                }
                div.column { (card("Details", "", details(visit, &item))) }
            }
        };
        let actions = html! { @if visit.operates() { (actions(&item)) } };
        let page = Page { badge: badge(item.state), actions, ..Page::new(POOLS, format!("Item {id}"), body) };
        Ok(page.under(&*item.datapool, paths::pool(&item.datapool)))
    });
    page.await
}
