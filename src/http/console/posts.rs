//! What bots post through the SDK: alerts, messages, errors, entries of their own logs, and files.
//!
//! A message's body is shown as text even if it is HTML, and a file can only be downloaded.

use axum::response::Response;
use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};
use serde_json::Value;

use super::icons;
use super::layout::{Page, TASKS};
use super::paging::{Paged, ROWS};
use super::text::{bytes, shortened};
use super::values::{self, verbatim};
use super::visit::Visit;
use super::widgets::{badge, card, empty, link, link_by_id, table};
use crate::http::api::posts::Download;
use crate::http::{Path, Result};
use crate::store::{self, Artifact, Db, Post, PostFilter, PostKind};

const MOST_COLUMNS: usize = 30;
const MOST_FILES: usize = 200;

fn notice(visit: &Visit, post: &Post, names_task: bool) -> Markup {
    let mut details = post.details.clone();
    details.retain(|_, value| !value.is_null() && value != "" && value.as_array().is_none_or(|list| !list.is_empty()));
    let mut take = |key: &str| details.shift_remove(key).as_ref().and_then(Value::as_str).map(str::to_owned);
    let (level, title, trace) = (take("level"), take("title").or_else(|| take("exception")), take("stackTrace"));
    html! { li id={ "post-" (post.id) } {
        (badge(level.unwrap_or_else(|| post.kind.to_string())))
        div.grow {
            @if let Some(title) = title { strong { (shortened(&title, 200)) } " " }
            (verbatim(&post.message))
            @if names_task { p.quiet { @match post.task { Some(task) => (link_by_id("task", task)), None => (post.user) } } }
            @if trace.is_some() || !details.is_empty() { details {
                summary { "Details" }
                @if !details.is_empty() { (values::list(&values::of_map(&details))) }
                @if let Some(trace) = trace { pre tabindex="0" { (shortened(&trace, 20_000)) } }
            } }
        }
        span.quiet { (visit.time(post.at)) }
    } }
}

fn notices(visit: &Visit, posts: &[Post], names_task: bool) -> Markup {
    html! { ul.rows.top { @for post in posts { (notice(visit, post, names_task)) } } }
}

/// A table for each log that these entries belong to.
fn journals(db: &Db, visit: &Visit, entries: &[Post]) -> store::Result<Markup> {
    let mut by_label = IndexMap::<_, Vec<_>>::new();
    for entry in entries {
        by_label.entry(&entry.message).or_default().push((entry, values::of_map(&entry.details)));
    }
    Ok(html! { @for (label, entries) in by_label {
        @let used: IndexSet<_> = entries.iter().flat_map(|(_, values)| values.keys()).collect();
        @let columns: Vec<_> = db.journal(label)?.columns.into_iter().filter(|column| used.contains(&column.label)).take(MOST_COLUMNS).collect();
        h3.toolbar { (label) }
        div.scroll tabindex="0" role="group" aria-label=(label) { table {
            thead { tr { @for column in &columns { th scope="col" { (shortened(&column.name, 60)) } } th.number scope="col" { "When" } } }
            tbody { @for (entry, values) in &entries { tr id={ "post-" (entry.id) } {
                @for column in &columns { (values::cell("", values.get(&column.label).map_or("", |value| &value.text))) }
                td.number.quiet { (visit.time(entry.at)) }
            } } }
        } }
    } })
}

fn files(artifacts: &[Artifact]) -> Markup {
    let rows = html! { @for artifact in artifacts { tr id={ "artifact-" (artifact.id) } {
        td { a.iconed href={ "/artifacts/" (artifact.id) } download { (icons::DOWNLOAD) (artifact.file_name) } }
        (values::cell("quiet minor", &artifact.name))
        td.quiet { (artifact.kind.to_string().to_lowercase()) }
        td.number { (bytes(artifact.size)) }
    } } };
    let note = html! { @if artifacts.len() == MOST_FILES { span.quiet { "The first " (MOST_FILES) } } };
    card("Artifacts", note, table("Artifacts", &["File", "Name.minor", "Kind", "Size.number"], rows))
}

/// A card for each kind of thing that a task has posted.
pub fn of_task(db: &Db, visit: &Visit, task: i64) -> store::Result<Markup> {
    let latest = |of_logs| db.posts_past(PostFilter { task: Some(task), of_logs, newest_first: true }, None, ROWS);
    let (said, entries, artifacts) = (latest(false)?, latest(true)?, db.artifacts(Some(task), 0, MOST_FILES)?);
    let all = |posts: &[Post], path: &str| html! { @if posts.len() == ROWS { (link(&format!("{path}?task={task}"), "See all")) } };
    Ok(html! {
        @if !said.is_empty() { (card("Alerts and errors", all(&said, "/posts"), notices(visit, &said, false))) }
        @if !entries.is_empty() { (card("SDK logs", all(&entries, "/posts/logs"), journals(db, visit, &entries)?)) }
        @if !artifacts.is_empty() { (files(&artifacts)) }
    })
}

fn page(db: &Db, visit: &Visit, of_logs: bool) -> store::Result<Page> {
    let task = visit.query.read("task")?;
    let Paged { rows, pager, .. } = visit.paged(
        |post: &Post| post.id,
        |window| {
            db.posts_past(PostFilter { task, of_logs, newest_first: window.newest_first }, window.after, window.limit)
                .map(Into::into)
        },
    )?;
    let body = html! { div.card {
        @if rows.is_empty() { (empty("Nothing was posted", "what a bot sends through the BotCity SDK is listed here, and on its task’s page.")) }
        @else if rows[0].kind == PostKind::Log { (journals(db, visit, &rows)?) }
        @else { (notices(visit, &rows, task.is_none())) }
        (pager)
    } };
    let page = Page::new(TASKS, if of_logs { "SDK logs" } else { "Alerts and errors" }, body);
    Ok(task.into_iter().fold(page, |page, task| page.under(format!("Task {task}"), format!("/tasks/{task}"))))
}

pub async fn show(visit: Visit) -> Result<Response> {
    visit.show(|db, visit| page(db, visit, false)).await
}

pub async fn logs(visit: Visit) -> Result<Response> {
    visit.show(|db, visit| page(db, visit, true)).await
}

pub async fn download(visit: Visit, Path(id): Path<i64>) -> Result<Download> {
    Download::of(visit.app.clone(), id).await
}
