//! The table of a pool's items, with its filters and what can be done to many at once.

use maud::{Markup, html};

use super::form::Fields;
use super::paging::{CURSORS, Paged};
use super::text::{counted, shortened, span};
use super::visit::Visit;
use super::widgets::{badge, card, download, empty, or_dash};
use super::{icons, paths, values};
use crate::http::{Csv, Path, Result, api};
use crate::manifest::{Field, ItemState};
use crate::store::{self, Db, Item, ItemFilter, Pool, PoolStatus};

/// The parameters that narrow the list.
pub const FILTERS: [&str; 5] = ["state", "message", "load", "task", "search"];

pub fn filter(pool: &str, query: &Fields) -> store::Result<ItemFilter> {
    let state = query.read_with("state", |word| serde_json::from_value::<ItemState>(word.into()).ok())?;
    Ok(ItemFilter {
        pool: pool.into(),
        states: state.into_iter().collect(),
        search: query.get("search").map(str::trim).filter(|text| !text.is_empty()).map(Into::into),
        load: query.read("load")?,
        task: query.read("task")?,
        message: query.get("message").map(Into::into),
        ..ItemFilter::default()
    })
}

/// The filters that `query` holds.
pub fn filters_in(query: &Fields) -> Fields {
    let narrows = |(name, value): &&(String, String)| {
        FILTERS.contains(&name.as_str()) && (!value.is_empty() || name == "message")
    };
    Fields(query.0.iter().filter(narrows).cloned().collect())
}

fn row(visit: &Visit, item: &Item, fields: &[&Field], is_picked_from: bool) -> Markup {
    let values = values::read(&item.values);
    html! { tr id={ "item-" (item.id) } {
        @if is_picked_from { td.pick { input type="checkbox" name="id" value=(item.id) aria-label={ "Select item " (item.id) }; } }
        td.id { a href={ "/items/" (item.id) } { (item.id) } }
        td.id {
            (badge(item.state))
            @if item.child.is_some() { " " span.tag { "retried" } }
            @else if item.attempt > 1 { " " span.tag { "try " (item.attempt) } }
        }
        @for field in fields {
            (values::cell(class_of(field), values.get(&field.name).map_or("", |value| &value.text)))
        }
        @if fields.is_empty() { td.fill { (values::summary(&values)) } }
        (values::cell("fill quiet", item.message.as_deref().unwrap_or_default()))
        td.number.minor.zero[item.priority == 0] { (item.priority) }
        td.number.quiet { (visit.time(item.created_at)) }
        td.number.minor { (or_dash(span(item.processing_ms))) }
        td.number.minor { (or_dash(span(item.lifecycle_ms))) }
    } }
}

fn class_of(field: &Field) -> &'static str {
    if field.field_type.is_number() { "number" } else { "" }
}

pub fn table(visit: &Visit, pool: &Pool, items: &[Item], is_picked_from: bool) -> Markup {
    let fields: Vec<_> = pool.spec().display_fields().collect();
    html! { div.scroll tabindex="0" role="group" aria-label="Items" { table {
        thead { tr {
            @if is_picked_from { th.pick {
                input #pick-all type="checkbox" hidden aria-label="Select all on this page";
                span.unseen { "Select" }
            } }
            th scope="col" { "ID" }
            th scope="col" { "State" }
            @for field in &fields { th scope="col" class=(class_of(field)) { (shortened(&field.name, 40)) } }
            @if fields.is_empty() { th scope="col" { "Values" } }
            th scope="col" { "Message" }
            th.number.minor scope="col" { "Priority" }
            th.number scope="col" { "Created" }
            th.number.minor scope="col" title="From its claim to its end" { "Processing" }
            th.number.minor scope="col" title="From its creation to its end" { "Lifecycle" }
        } }
        tbody { @for item in items { (row(visit, item, &fields, is_picked_from)) } }
    } } }
}

/// Each filter that is on, as a link that takes it off.
fn chips(visit: &Visit, filters: &Fields) -> Markup {
    html! { div.toolbar #filters { @for (name, value) in &filters.0 {
        a.chip href={ (visit.query.without(CURSORS).without(&[name]).on(visit.uri.path())) "#items" } {
            span.unseen { "Remove the filter " }
            span.clipped { span.quiet { (name) } " " (shortened(value, 80)) }
            (icons::CLOSE)
        }
    } } }
}

fn bulk_tools(filters: &Fields, total: Option<i64>) -> Markup {
    html! { div.toolbar {
        span.quiet #picked data-script {}
        @for (verb, label) in [("restart", "Restart"), ("cancel", "Cancel"), ("delete", "Delete")] {
            button.button.risky[verb == "delete"] name="do" value=(verb) { (label) "…" }
        }
        span.grow {}
        label {
            input type="checkbox" name="all" value="yes";
            @match total {
                Some(total) => { "All " (counted(total, "item")) @if !filters.0.is_empty() { " that match" } },
                None => "All that match",
            }
            span.quiet.minor { "on every page" }
        }
        (filters.hidden())
    } }
}

pub fn show(db: &Db, visit: &Visit, pool: &Pool, status: &PoolStatus, filter: &ItemFilter) -> store::Result<Markup> {
    let Paged { rows, pager, has_others } = visit.paged(
        |item: &Item| item.id,
        |window| {
            db.glance_at_items(
                &ItemFilter { newest_first: window.newest_first, ..filter.clone() },
                window.after,
                window.limit,
            )
        },
    )?;
    let (path, filters) = (paths::pool(pool.name()), filters_in(&visit.query));
    let counts = status.counts.iter().filter(|(state, _)| filter.states.is_empty() || filter.states.contains(state));
    let total = filter.is_by_state_alone().then(|| counts.map(|(_, count)| count).sum());
    let tools = html! {
        form.tools role="search" action={ (path) "#items" } {
            (visit.query.without(CURSORS).without(&["search"]).hidden())
            input type="search" name="search" value=[&filter.search] placeholder="In any value" aria-label="Search in values";
            button.button { "Search" }
            (download(&filters.on(&format!("{path}/export")), "Export"))
        }
    };
    let body = html! {
        @if !filters.0.is_empty() { (chips(visit, &filters)) }
        @if rows.is_empty() && filters.0.is_empty() && !has_others {
            (empty("No items yet", "they arrive from this datapool’s sources. An operator can also add an entry, or import a CSV file."))
        } @else if rows.is_empty() {
            (empty("No item matches", "take a filter off, or look on another page."))
        } @else if visit.operates() {
            form.bulk action={ (path) "/change" } { (bulk_tools(&filters, total)) (table(visit, pool, &rows, true)) }
        } @else { (table(visit, pool, &rows, false)) }
        (pager)
    };
    Ok(card("Items", tools, body))
}

pub async fn export(visit: Visit, Path(name): Path<String>) -> Result<Csv> {
    api::items::as_csv(visit.app.clone(), filter(&name, &visit.query)?).await
}
