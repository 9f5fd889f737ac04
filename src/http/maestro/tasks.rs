//! Tasks. To the SDK one is FINISHED as soon as its bot says so, although its process may still run.

use axum::extract::State;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::wire::{Answer, ORGANIZATION, Sent, Trusted, choice, hidden};
use crate::clock::Millis;
use crate::http::{App, Json, Path, Problem, Result, Viewer, Worker};
use crate::manifest;
use crate::rules::{Cause, TaskState};
use crate::store::{self, Actor, Db, FinishStatus, NewTask, TaskFinish, Tx};
use crate::value::{excerpt, plain};

const STATES: [&str; 4] = ["START", "RUNNING", "FINISHED", "CANCELED"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    activity_label: String,
    parameters: Option<Map<String, Value>>,
    test: Option<bool>,
    priority: Option<u8>,
    min_execution_date: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Update {
    state: Value,
    interrupted: Option<bool>,
    finish_status: Value,
    finish_message: Value,
    total_items: Option<i64>,
    processed_items: Option<i64>,
    failed_items: Option<i64>,
}

fn shown(db: &Db, id: i64) -> store::Result<Json<Value>> {
    let task = db.task(id)?;
    let workflow = db.workflow_at(task.revision.unwrap_or(db.revision))?;
    let mut parameters =
        workflow.automation(&task.automation).map(|own| own.spec.parameters.clone()).unwrap_or_default();
    parameters.extend(task.parameters);
    let (state, status) = match task.state {
        TaskState::Pending => ("START", None),
        TaskState::Running if task.finish.is_none() => ("RUNNING", None),
        TaskState::Running | TaskState::Succeeded => ("FINISHED", Some(FinishStatus::Success)),
        TaskState::Failed => ("FINISHED", Some(FinishStatus::Failed)),
        TaskState::Canceled | TaskState::Skipped => ("CANCELED", None),
    };
    let finish = task.finish.as_ref();
    Ok(Json(json!({
        "id": id,
        "state": state,
        "parameters": parameters,
        "activityLabel": task.automation,
        "activityName": task.automation,
        "interrupted": task.interrupted_by.is_some() || task.stopped_by.is_some(),
        "killed": task.stopped_by.is_some(),
        "test": task.test,
        "priority": task.priority,
        "finishStatus": finish.map(|finish| finish.status).filter(|_| task.state != TaskState::Failed).or(status),
        "finishMessage": finish.map_or(&task.message, |finish| &finish.message),
        "totalItems": finish.and_then(|finish| finish.total_items),
        "processedItems": finish.and_then(|finish| finish.processed_items),
        "failedItems": finish.and_then(|finish| finish.failed_items),
        "dateCreation": task.created_at,
        "dateLastModified": task.finished_at.or(task.started_at).unwrap_or(task.created_at),
        "dateStartRunning": task.started_at,
        "minExecutionDate": task.not_before,
        "machineId": task.runner,
        "agentId": null,
        "userEmail": null,
        "userCreationName": task.user,
        "organizationLabel": ORGANIZATION,
        "repositoryLabel": "DEFAULT",
        "inputFile": null,
    })))
}

/// A time without an offset is UTC here, whatever the settings' zone.
fn instant(text: &str) -> Result<Millis> {
    manifest::instant(text, &TimeZone::UTC).ok_or_else(|| {
        Problem::invalid(format!("`minExecutionDate` is `{}`; write a time like 2027-03-01T08:00:00", excerpt(text)))
    })
}

pub async fn read(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Answer {
    app.read(move |db| shown(db, id)).await
}

pub async fn create(State(app): State<App>, Trusted(worker): Trusted, Sent(order): Sent<Order>) -> Answer {
    let new = NewTask {
        automation: order.activity_label,
        parameters: hidden(&worker.mask.distinctive(), order.parameters.unwrap_or_default()),
        priority: order.priority.unwrap_or(0),
        not_before: order.min_execution_date.as_deref().map(instant).transpose()?,
        ..NewTask::default()
    };
    let start = move |tx: &mut Tx, actor: &Actor| {
        let tasks = tx.start_task(&new, Cause::Manual, Some(actor))?;
        tasks.iter().filter(|_| order.test == Some(true)).try_for_each(|task| tx.mark_as_test(task.id))?;
        shown(tx, tasks[0].id)
    };
    app.write(worker.actor, start).await
}

pub async fn update(
    State(app): State<App>,
    Trusted(Worker { actor, mask }): Trusted,
    Path(id): Path<i64>,
    Sent(sent): Sent<Update>,
) -> Answer {
    let state = choice("state", &sent.state, &STATES)?;
    let finish = TaskFinish {
        status: choice("finishStatus", &sent.finish_status, FinishStatus::VARIANTS)?.unwrap_or(FinishStatus::Success),
        message: Some(mask.hide(&plain(&sent.finish_message)).into_owned()),
        total_items: sent.total_items,
        processed_items: sent.processed_items,
        failed_items: sent.failed_items,
    };
    let change = move |tx: &mut Tx, actor: &Actor| {
        match (sent.interrupted, state) {
            (Some(true), _) => tx.interrupt_task(id, actor)?,
            (_, Some("FINISHED")) => tx.finish_task(id, &finish, actor)?,
            (_, Some("START")) => tx.restart_task(id, actor)?,
            _ => return Err(store::Error::Invalid("send `state` FINISHED or START, or `interrupted` true".into())),
        }
        shown(tx, id)
    };
    app.write(actor, change).await
}
