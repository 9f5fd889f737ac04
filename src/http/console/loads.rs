//! The list of loads, each with its receipt.

use axum::response::Response;
use maud::{Markup, html};

use super::layout::{LOADS, Page};
use super::paging::Paged;
use super::visit::Visit;
use super::widgets::{badge, count_cell, empty, link, table};
use super::{load, values};
use crate::http::Result;
use crate::store::{self, Db, Load, LoadFilter, LoadState};

/// One page of the loads that match, or `none`.
pub fn list(db: &Db, visit: &Visit, filter: LoadFilter, none: &Markup) -> store::Result<Markup> {
    let Paged { rows, pager, .. } = visit.paged(
        |load: &Load| load.id,
        |window| {
            db.loads(&LoadFilter { newest_first: window.newest_first, ..filter }, window.after, window.limit)
                .map(Into::into)
        },
    )?;
    let headings = [
        "ID",
        "State",
        "File",
        "Source",
        "Rows.number",
        "Added.number",
        "Duplicates.number.minor",
        "Filtered.number.minor",
        "Rejected.number",
        "Created.number",
    ];
    let body = html! { @for load in &rows { tr id={ "load-" (load.id) } {
        td.id { (link(&format!("/loads/{}", load.id), load.id)) }
        td.id title=[load.message.as_deref().map(|message| super::text::shortened(message, 400))] { (badge(load.state)) }
        (values::cell("", load.file_name.as_deref().unwrap_or_default()))
        td { (load::source(load)) }
        (count_cell(load.records))
        (count_cell(load.added))
        @for count in [load.duplicates, load.filtered] { td.number.minor.zero[count == 0] { (super::text::number(count)) } }
        @if load.rejected > 0 { td.number.toned.bad { strong { (super::text::number(load.rejected)) } } } @else { (count_cell(0)) }
        td.number.quiet { (visit.time(load.created_at)) }
    } } };
    Ok(html! { @if rows.is_empty() { (none) } @else { (table("Loads", &headings, body)) } (pager) })
}

pub async fn show(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let filter = LoadFilter { state: visit.query.read::<LoadState>("state")?, ..LoadFilter::default() };
        let none = match filter.state {
            Some(_) => empty("No load in this state", "choose another above."),
            None => empty(
                "No loads yet",
                "drop a file into a parser’s folder, reload a datasource, or import a CSV file into a datapool.",
            ),
        };
        let body = html! { (visit.state_tabs::<LoadState>()) div.card { (list(db, visit, filter, &none)?) } };
        Ok(Page::new(LOADS, "Loads", body))
    });
    page.await
}
