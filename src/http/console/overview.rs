//! The first page: what needs attention, then the workflow and its pools.

use axum::response::Response;
use maud::html;

use super::layout::{OVERVIEW, Page};
use super::text::counted;
use super::visit::Visit;
use super::widgets::{card, empty, link};
use super::{attention, graph, pools};
use crate::http::Result;

const POOLS_LISTED: usize = 10;

pub async fn show(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let status = db.status()?;
        let pools = pools::by_urgency(&status);
        let all = link("/datapools", format!("All {}", counted(pools.len() as i64, "datapool")));
        let body = html! {
            (attention::show(db, visit, &status)?)
            @if db.workflow()?.graph().nodes.is_empty() {
                div.card { (empty("No workflow yet", "declare a datapool and what feeds it, then run `nightdesk apply`.")) }
            } @else { (graph::whole(db, &status)?) }
            @if !pools.is_empty() {
                (card("Datapools", html! { @if pools.len() > POOLS_LISTED { (all) } }, pools::list(&pools[..pools.len().min(POOLS_LISTED)])))
            }
        };
        Ok(Page::new(OVERVIEW, "Overview", body))
    });
    page.await
}
