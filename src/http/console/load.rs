//! One load: its receipt, what has become of its items, and its rejected rows.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::form::{Fields, Form};
use super::layout::{LOADS, Page};
use super::paging::{ROWS, pager};
use super::paths;
use super::text::{number, prose, shortened, span};
use super::values::{self, verbatim};
use super::visit::Visit;
use super::widgets::{
    badge, button, callout, card, download, empty, fact, link, link_by_id, log, or_dash, table, tile,
};
use crate::http::{Csv, Operator, Path, Result, Viewer, api};
use crate::store::{self, Db, Load, LoadDetail, LoadKind, LoadState};

/// Outcomes are counted item by item, so those of a load with more rows wait until someone asks.
const COUNTED_AT_ONCE: i64 = 40_000;

/// Its file's name, or else its datasource's.
pub fn name(load: &Load) -> String {
    shortened(load.file_name.as_ref().unwrap_or(&load.source), 120).into()
}

pub fn source(load: &Load) -> Markup {
    let name = &load.source;
    html! { @match load.kind {
        LoadKind::Parser => (link(&paths::parser(name), name)),
        LoadKind::Datasource => (link(&paths::datasource(name), name)),
        LoadKind::Import => { span.quiet { "import into " } (link(&paths::pool(name), name)) },
    } }
}

/// An upload is not kept, so it can only be sent again.
pub fn retry_button(visit: &Visit, load: &Load) -> Markup {
    match load.state {
        LoadState::Failed if load.kind == LoadKind::Import && load.path.is_none() && visit.operates() => {
            button(&format!("{}/import", paths::pool(&load.source)), "Import again")
        }
        LoadState::Failed | LoadState::Skipped => visit.action(&format!("/loads/{}/retry", load.id), "Retry"),
        LoadState::Loading | LoadState::Loaded => Markup::default(),
    }
}

/// Answers a form that began a load. The page of one that failed says so itself.
pub fn lead_to(visit: &Visit, load: &Load) -> Response {
    let path = format!("/loads/{}", load.id);
    match load.state {
        LoadState::Loading => visit.lead_to(&path, &format!("queued load {}.", load.id)),
        LoadState::Loaded => visit.lead_to(&path, &format!("loaded {}.", load.receipt())),
        LoadState::Failed | LoadState::Skipped => Redirect::to(&path).into_response(),
    }
}

/// The pools that its items may have gone to.
fn pools(db: &Db, load: &Load) -> store::Result<Vec<String>> {
    let workflow = db.workflow_at(load.revision)?;
    let outputs = match load.kind {
        LoadKind::Import => return Ok(vec![load.source.clone()]),
        LoadKind::Parser => workflow.parser(&load.source).map(|parser| &parser.outputs),
        LoadKind::Datasource => workflow.datasource(&load.source).map(|datasource| &datasource.outputs),
    };
    let names: indexmap::IndexSet<_> =
        outputs.into_iter().flatten().filter_map(|output| Some(output.pool()?.name.clone())).collect();
    Ok(names.into_iter().collect())
}

fn outcomes(LoadDetail { counts, errors, .. }: &LoadDetail) -> Markup {
    let errors: Vec<_> = errors.iter().filter(|group| group.state != "REJECTED").collect();
    let rows = html! { @for group in &errors { tr {
        td.id { (badge(&group.state)) }
        (values::cell("fill", group.message.as_deref().unwrap_or("No message")))
        td.number.id { (or_dash(group.first_line)) }
        td.number.id { strong { (number(group.count)) } }
    } } };
    html! {
        ul.rows { @for (state, count) in counts.iter().filter(|(_, count)| **count > 0) {
            li { span.grow { (badge(state)) } strong.number { (number(*count)) } }
        } }
        @if !errors.is_empty() { (table("Errors by message", &["State", "Message", "First line.number", "Items.number"], rows)) }
    }
}

fn rejects(db: &Db, visit: &Visit, load: &Load) -> store::Result<Markup> {
    let after = visit.query.read("after")?.unwrap_or(0);
    let mut rejects = db.load_rejects(load.id, after, ROWS + 1)?;
    let next =
        rejects.get(ROWS).map(|_| Fields::default().with("after", rejects[ROWS - 1].number).on(visit.uri.path()));
    rejects.truncate(ROWS);
    let rows = html! { @for reject in &rejects { tr id={ "line-" (reject.line) } {
        td.id.number { (reject.line) }
        td.wrap { (prose(&reject.message)) }
        td.wrap { code { (shortened(reject.text.0.trim_end_matches(['\r', '\n']), 1000)) } }
    } } };
    let body = html! {
        @if rejects.is_empty() { (empty("These rows are no longer kept", "they are past their `retention`.")) }
        @else { (table("Rejected rows", &["Line.number", "Reason", "Row"], rows)) }
        (pager("", &[("First", (after > 0).then(|| visit.uri.path().into())), ("Next", next)]))
    };
    Ok(card("Rejected rows", html! { span.quiet { "Correct them, and load them again" } }, body))
}

fn details(visit: &Visit, load: &Load) -> Markup {
    html! { dl.facts {
        (fact("Source", Some(source(load))))
        (fact("Input from", load.upstream.map(|id| link_by_id("load", id))))
        (fact("File", load.file_name.as_deref().map(verbatim)))
        (fact("Now at", load.path.as_deref().map(verbatim)))
        (fact("Started by", load.user.as_ref()))
        (fact("Created", Some(visit.full_time(load.created_at))))
        (fact("Took", span(load.finished_at.map(|end| end.0 - load.started_at))))
        (fact("Retries", Some(load.retries).filter(|retries| *retries > 0)))
        (fact("Fault", load.fault.as_ref().and_then(|fault| fault["msgCode"].as_str())))
        (fact("Revision", Some(load.revision)))
    } }
}

pub async fn show(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (load, said) = (db.load(id)?, db.load_log(id)?);
        let is_large = load.items + load.rejected > COUNTED_AT_ONCE;
        let is_counted = !is_large || visit.query.get("outcomes").is_some();
        let items = if load.items == 0 {
            empty("No items", if load.state == LoadState::Loading { "none is released until all of the input is known to be sound." } else { "this load added none." })
        } else if is_counted {
            outcomes(&db.load_detail(id)?)
        } else {
            html! { div.empty { p { "Counting the outcomes of " (number(load.items)) " items takes a moment." } p { (button("?outcomes", "Count them")) } } }
        };
        let pools = html! { @if load.items > 0 { @for pool in pools(db, &load)? {
            (link(&format!("{}#items", paths::pool_items(&pool, "load", id)), format!("Show in {pool}")))
        } } };
        let receipt = [("rows", load.records), ("added", load.added), ("duplicates", load.duplicates), ("filtered", load.filtered), ("rejected", load.rejected)];
        let body = html! {
            @if let Some(message) = &load.message { (callout(load.state.into(), prose(message))) }
            section.tiles aria-label="Receipt" { @for (name, count) in receipt { (tile(name, count, None, false)) } }
            @if load.rejected > 0 { (rejects(db, visit, &load)?) }
            @if !said.is_empty() { (card("Script log", "", log(&said))) }
            div.split { (card("Its items", pools, items)) (card("Details", "", details(visit, &load))) }
        };
        let actions = html! {
            @if load.records > 0 { (download(&format!("/loads/{id}/export"), "Export rows with outcomes")) }
            (retry_button(visit, &load))
        };
        let page = Page::new(LOADS, format!("Load {id}"), body);
        Ok(Page { badge: badge(load.state), summary: Some(name(&load)), actions, is_still: is_large && is_counted, ..page })
    });
    page.await
}

pub async fn export(visit: Visit, id: Path<i64>) -> Result<Csv> {
    api::loads::export(State(visit.app.clone()), Viewer(visit.actor.clone()), id).await
}

pub async fn retry(id: Path<i64>, Form(visit, _): Form) -> Result<Response> {
    Ok(lead_to(&visit, &api::loads::retry(State(visit.app.clone()), Operator(visit.actor.clone()), id).await?.0))
}
