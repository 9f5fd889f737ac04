//! Automations: the list of them, each one's page, and starting a task by hand.

use std::sync::Arc;

use axum::response::Response;
use maud::{Markup, html};

use super::form::{self, Fields, Form, select};
use super::layout::{AUTOMATIONS, Page};
use super::text::prose;
use super::visit::Visit;
use super::widgets::{badge, button, callout, card, count_cell, empty, link, table};
use super::{definition, graph, paths, tasks, value_form, values};
use crate::http::{Path, Problem, Result};
use crate::rules::Cause;
use crate::store::{self, AutomationStatus, Db, NewTask, TaskFilter};
use crate::workflow::{Automation, NodeKind};

fn condition(status: &AutomationStatus) -> Markup {
    badge(match status {
        AutomationStatus { reason: Some(_), .. } => "blocked",
        AutomationStatus { running: 1.., .. } => "running",
        _ => "idle",
    })
}

fn declared(db: &Db, name: &str) -> store::Result<Arc<Automation>> {
    let unknown = || store::Error::NotFound(format!("there is no automation `{name}` in the applied revision"));
    db.workflow()?.automation(name).cloned().ok_or_else(unknown)
}

pub async fn list(visit: Visit) -> Result<Response> {
    let page = visit.show(|db, visit| {
        let (status, workflow) = (db.status()?, db.workflow()?);
        let list = |automations: &[AutomationStatus]| {
            let rows = html! { @for automation in automations {
                @let path = paths::automation(&automation.name);
                tr id=(path) {
                    td { (link(&path, &automation.name)) }
                    td { (condition(automation)) }
                    td.minor { code { (automation.mode) } }
                    td.fill.minor { @for pool in workflow.pools_of(&automation.name).iter().take(5) { (link(&paths::pool(&pool.name), &pool.name)) "\u{2003}" } }
                    td.number.zero[automation.running == 0] { (automation.running) " of " (automation.concurrency) }
                    (count_cell(automation.pending))
                }
            } };
            Ok(table("Automations", &["Automation", "State", "Mode.minor", "Works off.minor", "Processes.number", "Waiting tasks.number"], rows))
        };
        let none = empty("No automations yet", "declare a bot as an `Automation`, then run `nightdesk apply`.");
        Ok(Page::new(AUTOMATIONS, "Automations", visit.directory(status.automations, |each| &each.name, list, &none)?))
    });
    page.await
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (automation, status) = (declared(db, &name)?, db.status()?);
        let own = status.automations.iter().find(|each| each.name == name);
        let filter = TaskFilter { automation: Some(name.clone()), ..TaskFilter::default() };
        let none = empty("No tasks yet", "a datapool’s trigger, a schedule or an operator starts one.");
        let body = html! {
            @if let Some(reason) = own.and_then(|own| own.reason.as_ref()) { (callout("blocked", prose(reason))) }
            (graph::around(db, &status, NodeKind::Automation, &name)?)
            (card("Tasks", "", tasks::list(db, visit, filter, &none)?))
            (definition::settings(&automation.spec, &[]))
        };
        let actions = html! { @if visit.operates() { a.button.primary href={ (paths::automation(&name)) "/start" } { "Start a task…" } } };
        let badge = html! { @if let Some(own) = own { (condition(own)) (visit.next_run(own.next_run)) } };
let summary = automation.spec.description.clone();
        Ok(Page { badge, summary, actions, ..Page::new(AUTOMATIONS, &name, body) })
    });
    page.await
}

async fn start_page(visit: Visit, name: String, sent: Option<Fields>, refusal: Option<Problem>) -> Result<Response> {
    let page = visit.show(move |db, visit| {
        let (automation, workflow, path) = (declared(db, &name)?, db.workflow()?, paths::automation(&name));
        let sent = sent.unwrap_or_else(|| value_form::filled_with(&[], &values::of_map(&automation.spec.parameters)));
        let usual = if workflow.pools_of(&name).is_empty() { "None" } else { "Its own" };
        let body = html! { form.card.narrow method="post" {
            (visit.proof_field())
            (value_form::controls("parameter", &[], &sent, refusal.as_ref()))
            fieldset {
                legend { "Queueing" }
                label.field.whole { span.name { "Datapool to work off" } (select("pool", usual, workflow.pools().map(|pool| &pool.name), &sent)) }
                (form::priority(&sent))
                (form::not_before(&sent))
            }
            div.submit { button.button.primary { "Start" } (button(&path, "Go back")) (value_form::more_button("parameter")) }
        } };
        Ok(Page::form(AUTOMATIONS, "Start a task", body, refusal).under(&name, path))
    });
    page.await
}

pub async fn ask_to_start(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    start_page(visit, name, None, None).await
}

async fn try_to_start(visit: &Visit, automation: String, sent: &Fields) -> Result<Response> {
    let (parameters, priority) = (value_form::read(sent)?, sent.read("priority")?.unwrap_or(0));
    let new = NewTask { automation, pool: sent.filled("pool").map(Into::into), parameters, priority, not_before: None };
    let not_before = sent.filled("not-before").map(|text| text.trim().to_owned());
    let started = visit.write(move |tx, actor| {
        let not_before = not_before.as_deref().map(|text| tx.time_from(text)).transpose()?;
        tx.start_task(&NewTask { not_before, ..new.clone() }, Cause::Manual, Some(actor))
    });
    Ok(match &started.await?[..] {
        [task] => visit.lead_to(&format!("/tasks/{}", task.id), &format!("queued task {}.", task.id)),
        tasks => visit.lead_to("/tasks", &format!("queued {} tasks, one for each datapool.", tasks.len())),
    })
}

pub async fn start(Path(name): Path<String>, Form(visit, sent): Form) -> Result<Response> {
    if value_form::asks_for_more(&sent) {
        return start_page(visit, name, Some(sent), None).await;
    }
    match try_to_start(&visit, name.clone(), &sent).await {
        Err(refusal) => start_page(visit, name, Some(sent), Some(refusal)).await,
        done => done,
    }
}
