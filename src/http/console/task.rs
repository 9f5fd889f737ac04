//! One task: its log as it grows and all that its bot posted, and stopping it.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::form::Form;
use super::layout::{Page, TASKS};
use super::text::{counted, prose, without_escapes};
use super::visit::Visit;
use super::widgets::{badge, button, callout, card, download, empty, fact, history, link, or_dash};
use super::{paths, posts, tasks, values};
use crate::http::{Path, Result, download};
use crate::rules::{Cause, TaskState};
use crate::store::{self, Db, Task};

/// How much of a log's end is shown, in bytes.
const TAIL: usize = 100_000;

fn details(visit: &Visit, task: &Task) -> Markup {
    let time = |time: Option<_>| time.map(|time| visit.full_time(time));
    let cause = match task.cause {
        Cause::Manual => html! { (task.user.as_deref().unwrap_or("hand")) },
        Cause::Schedule => html! { "its schedule" },
        trigger => html! { "the trigger " code { (trigger) } },
    };
    let items = counted(task.items, "item");
    let items = if let Some(pool) = task.datapool.as_ref().filter(|_| task.items > 0) {
        link(&format!("{}#items", paths::pool_items(pool, "task", task.id)), items)
    } else {
        html! { (items) }
    };
    html! { dl.facts {
        (fact("Automation", Some(link(&paths::automation(&task.automation), &task.automation))))
        (fact("Datapool", task.datapool.as_ref().map(|name| link(&paths::pool(name), name))))
        (fact("Claimed", Some(items)))
        (fact("Started by", Some(cause)))
        (fact("Priority", Some(task.priority).filter(|priority| *priority > 0)))
        (fact("Runner", task.runner.as_ref()))
        (fact("Created", time(Some(task.created_at))))
        (fact("Not before", time(task.not_before)))
        (fact("Started", Some(or_dash(time(task.started_at)))))
        (fact("Finished", Some(or_dash(time(task.finished_at)))))
        (fact("Took", tasks::took(visit, task)))
        (fact("Its bot said", task.finish.as_ref().map(|finish| values::verbatim(&finish.to_string()))))
        (fact("Interrupted by", task.interrupted_by.as_ref()))
        (fact("Exit code", task.exit_code))
        (fact("Revision", task.revision))
    } }
}

fn log_card(db: &Db, task: &Task) -> store::Result<Markup> {
    let (entries, is_cut) = db.task_log_tail(task.id, TAIL)?;
    let tools = html! {
        @if is_cut { span.quiet { "Only its end is shown" } }
        @if !entries.is_empty() { (download(&format!("/tasks/{}/log", task.id), "Download")) }
    };
    let body = match task.state {
        _ if !entries.is_empty() => html! { pre.follow tabindex="0" role="group" aria-label="Log" {
            @for entry in &entries { span id={ "log-" (entry.id) } { (without_escapes(&entry.text)) } }
        } },
        TaskState::Pending | TaskState::Running => {
            empty("Nothing yet", "what the bot prints appears here as it comes.")
        }
        _ => empty("No log", "the bot printed nothing."),
    };
    Ok(card("Log", tools, body))
}

pub async fn show(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let task = db.task(id)?;
        let stopper = task.stopped_by.as_ref().filter(|_| !task.state.is_finished());
        let body = html! {
            @if let Some(message) = &task.message { (callout(task.state.into(), prose(message))) }
            @if let Some(user) = stopper { (callout("warn", html! { (user) " has stopped it. Its processes are being ended." })) }
            div.split {
                div.column { (log_card(db, &task)?) (posts::of_task(db, visit, id)?) }
                div.column {
                    (card("Details", "", details(visit, &task)))
                    @if !task.parameters.is_empty() { (card("Parameters", "", values::list(&values::of_map(&task.parameters)))) }
                    (history(visit, &db.task_actions(id)?))
                }
            }
        };
        let actions = html! { @if visit.operates() {
            @if task.state.is_finished() { (button(&format!("{}/start", paths::automation(&task.automation)), "Start another…")) }
            @else if stopper.is_none() { a.button.risky href={ "/tasks/" (id) "/stop" } { "Stop…" } }
        } };
        Ok(Page { badge: badge(task.state), summary: Some(task.automation), actions, ..Page::new(TASKS, format!("Task {id}"), body) })
    });
    page.await
}

pub async fn log(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    let body = download::body(visit.app.clone(), move |store, out| {
        let mut after = store.read(|db| db.task(id)).map(|_| 0)?;
        loop {
            let entries = store.read(|db| db.task_log(id, after, 100))?;
            let Some(last) = entries.last() else { return Ok(()) };
            after = last.id;
            entries.iter().try_for_each(|entry| out.write_all(entry.text.as_bytes()))?;
        }
    });
    let disposition = format!("attachment; filename=\"task-{id}.log\"");
    Ok((
        [(header::CONTENT_TYPE, "text/plain; charset=utf-8")],
        [(header::CONTENT_DISPOSITION, disposition)],
        body.await?,
    )
        .into_response())
}

pub async fn ask_to_stop(visit: Visit, Path(id): Path<i64>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (task, path) = (db.task(id)?, format!("/tasks/{id}"));
        let held = db.items_held_by(id)?;
        let body = html! { form.card.narrow method="post" {
            (visit.proof_field())
            div.padded.stack {
                p { @if task.state == TaskState::Pending { "It has not started, and is canceled." } @else { "Its processes are ended at once, with all that they started." } }
                @if held > 0 {
                    (callout("warn", html! { "It holds " strong { (counted(held, "item")) } " now. What it holds when it ends becomes a timeout, for someone to settle." }))
                } @else { p { "It holds no item now." } }
                @if matches!(task.cause, Cause::Always | Cause::NoTaskActive) {
                    p.quiet { "While items are waiting, the trigger may start another task. To prevent that, deactivate the datapool first." }
                }
            }
            div.submit { button.button.primary.risky { "Stop task " (id) } (button(&path, "Go back")) }
        } };
        Ok(Page::form(TASKS, format!("Stop task {id}?"), body, None).under(format!("Task {id}"), path))
    });
    page.await
}

pub async fn stop(Path(id): Path<i64>, Form(visit, _): Form) -> Result<Response> {
    let task = visit.write(move |tx, actor| tx.stop_task(id, actor)).await?;
    let notice = format!("task {id} is {}.", if task.state.is_finished() { "canceled" } else { "being stopped" });
    Ok(visit.lead_to(&format!("/tasks/{id}"), &notice))
}
