//! The runners that are up, and the revisions that they have been given.

use axum::response::Response;
use maud::html;

use super::layout::{Page, RUNNERS};
use super::text::shortened;
use super::values;
use super::visit::Visit;
use super::widgets::{badge, card, empty, or_dash, table};
use crate::http::Result;

const REVISIONS_LISTED: usize = 20;

pub async fn show(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let runners = db.runners()?;
        let rows = html! { @for runner in &runners { tr id={ "runner-" (runner.id) } {
            td { strong { (runner.name) } }
            td { (badge(if runner.processes > 0 { "running" } else { "idle" })) }
            td { @for label in &runner.labels { span.tag { (label) } " " } @if runner.labels.is_empty() { span.zero { "–" } } }
            td.quiet.minor { (runner.url) }
            td.number { (runner.processes) " of " (runner.max_processes) }
            td.number.quiet { (visit.time(runner.started_at)) }
        } } };
        let revisions = html! { @for revision in db.revisions()?.iter().rev().take(REVISIONS_LISTED) { tr id={ "revision-" (revision.id) } {
            td.id { (revision.id) @if revision.id == db.revision { " " span.tag { "applied" } } }
            (values::cell("fill", &revision.summary))
            td.id.minor { (or_dash(revision.git_commit.as_ref().map(|commit| html! { code title=(commit) { (shortened(commit, 13)) } }))) }
            td.id { (revision.applied_by) }
            td.id.number.quiet { (visit.time(revision.applied_at)) }
        } } };
        let body = html! {
            div.card {
                @if runners.is_empty() { (empty("No runner is up", "start one with `nightdesk run`.")) }
                @else { (table("Runners", &["Runner", "State", "Labels", "Address.minor", "Processes.number", "Started.number"], rows)) }
            }
            (card("Revisions", "", table("Revisions", &["Revision", "Changes", "Commit.minor", "By", "When.number"], revisions)))
        };
        Ok(Page::new(RUNNERS, "Runners", body))
    });
    page.await
}
