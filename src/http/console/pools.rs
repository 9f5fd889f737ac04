//! The list of datapools.

use axum::response::Response;
use maud::{Markup, html};

use super::layout::{POOLS, Page};
use super::paths;
use super::visit::Visit;
use super::widgets::{badge, count_cell, empty, link, or_dash, table};
use crate::http::Result;
use crate::store::{PoolStatus, Status};

/// The halted first, then those with timeouts, with work and with errors. Otherwise by name.
pub fn by_urgency(status: &Status) -> Vec<&PoolStatus> {
    let mut pools: Vec<_> = status.datapools.iter().collect();
    pools.sort_by_key(|pool| {
        let counts = pool.state.counts;
        (!pool.stalled && !pool.aborted, counts.timeout == 0, counts.unfinished() == 0, counts.error == 0)
    });
    pools
}

pub fn list(pools: &[&PoolStatus]) -> Markup {
    let headings = [
        "Datapool",
        "State",
        "Automation.minor",
        "Pending.number",
        "Processing.number",
        "Done.number",
        "Error.number",
        "Timeout.number",
    ];
    let rows = html! { @for pool in pools {
        @let (path, counts) = (paths::pool(&pool.name), pool.state.counts);
        tr id=(path) {
            td { (link(&path, &pool.name)) }
            td { (badge(pool.condition())) }
            td.minor { (or_dash(pool.automation.as_ref().map(|name| link(&paths::automation(name), name)))) }
            @for count in [counts.pending(), counts.processing, counts.done, counts.error, counts.timeout] { (count_cell(count)) }
        }
    } };
    table("Datapools", &headings, rows)
}

pub async fn show(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let status = db.status()?;
        let none = empty("No datapools yet", "declare one in a manifest, then run `nightdesk apply`.");
        let body = visit.directory(by_urgency(&status), |pool| &pool.name, |pools| Ok(list(pools)), &none)?;
        Ok(Page::new(POOLS, "Datapools", body))
    });
    page.await
}
