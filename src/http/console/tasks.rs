//! The list of tasks.

use axum::response::Response;
use maud::{Markup, html};

use super::layout::{Page, TASKS};
use super::paging::Paged;
use super::text::span;
use super::visit::Visit;
use super::widgets::{badge, button, count_cell, empty, link, or_dash, table};
use super::{paths, values};
use crate::http::Result;
use crate::rules::TaskState;
use crate::store::{self, Db, Task, TaskFilter};

/// How long it ran, or has been running.
pub fn took(visit: &Visit, task: &Task) -> Option<String> {
    span(task.started_at.map(|start| (task.finished_at.map_or(visit.now, |end| end.0) - start.0).max(0)))
}

/// One page of the tasks that match, or `none`.
pub fn list(db: &Db, visit: &Visit, filter: TaskFilter, none: &Markup) -> store::Result<Markup> {
    let Paged { rows, pager, has_others } = visit.paged(
        |task: &Task| task.id,
        |window| {
            db.glance_at_tasks(&TaskFilter { newest_first: window.newest_first, ..filter }, window.after, window.limit)
        },
    )?;
    let body = html! { @for task in &rows { tr id={ "task-" (task.id) } {
        td.id { (link(&format!("/tasks/{}", task.id), task.id)) }
        td.id { (badge(task.state)) }
        td { (link(&paths::automation(&task.automation), &task.automation)) }
        td.minor { (or_dash(task.datapool.as_ref().map(|name| link(&paths::pool(name), name)))) }
        (values::cell("fill quiet", task.message.as_deref().unwrap_or_default()))
        (count_cell(task.items))
        td.number.quiet { (visit.time(task.created_at)) }
        td.number.minor { (or_dash(took(visit, task))) }
    } } };
    let headings = [
        "ID",
        "State",
        "Automation",
        "Datapool.minor",
        "Message",
        "Items.number",
        "Created.number",
        "Took.number.minor",
    ];
    Ok(html! {
        @if !rows.is_empty() { (table("Tasks", &headings, body)) }
        @else if has_others { (empty("None on this page", "look on another.")) }
        @else { (none) }
        (pager)
    })
}

pub async fn show(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let filter = TaskFilter { state: visit.query.read::<TaskState>("state")?, ..TaskFilter::default() };
        let none = match filter.state {
            Some(_) => empty("No task in this state", "choose another above."),
            None => empty(
                "No tasks yet",
                "a datapool’s trigger or a schedule starts one. So can an operator, from an automation’s page.",
            ),
        };
        let body = html! { (visit.state_tabs::<TaskState>()) div.card { (list(db, visit, filter, &none)?) } };
        let actions = html! { (button("/posts", "Alerts and errors")) (button("/posts/logs", "SDK logs")) };
        Ok(Page { actions, ..Page::new(TASKS, "Tasks", body) })
    });
    page.await
}
