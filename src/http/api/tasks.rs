//! The runs of automations.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::page::{Page, Paging};
use crate::http::{App, Json, Operator, Path, Query, Result, Viewer};
use crate::rules::{Cause, TaskState};
use crate::store::{LogEntry, NewTask, Task, TaskDetail, TaskFilter};

/// A task comes with this many posts, and as many artifacts. Their own routes page through the rest.
const MOST_POSTS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    automation: Option<String>,
    datapool: Option<String>,
    state: Option<TaskState>,
    #[serde(default)]
    newest_first: bool,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Start {
    automation: String,
    /// The pool to work off. By default, those whose `defaultAutomation` it is.
    datapool: Option<String>,
    /// Laid over the automation's own.
    #[serde(default)]
    parameters: Map<String, Value>,
    #[serde(default)]
    #[schemars(range(max = 10))]
    priority: u8,
    /// A time such as 2027-03-01T08:00, or a duration from now such as 2h.
    not_before: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Started {
    /// One task or, in ITEM and STREAM mode, one for each pool.
    items: Vec<Task>,
}

pub async fn list(State(app): State<App>, _: Viewer, Query(listing): Query<Listing>) -> Result<Json<Page<Task>>> {
    let Listing { automation, datapool: pool, state, newest_first, paging } = listing;
    let filter = TaskFilter { automation, pool, state, newest_first };
    app.read(move |db| paging.page(|task: &Task| task.id, |after, size| db.tasks(&filter, after, size))).await.map(Json)
}

pub async fn show(State(app): State<App>, _: Viewer, Path(id): Path<i64>) -> Result<Json<TaskDetail>> {
    app.read(move |db| db.task_detail(id, MOST_POSTS)).await.map(Json)
}

pub async fn logs(
    State(app): State<App>,
    _: Viewer,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LogEntry>>> {
    let page = app.read(move |db| {
        db.task(id)?;
        paging.page(|entry: &LogEntry| entry.id, |after, size| db.task_log(id, after.unwrap_or(0), size))
    });
    page.await.map(Json)
}

pub async fn start(
    State(app): State<App>,
    Operator(actor): Operator,
    Json(start): Json<Start>,
) -> Result<Json<Started>> {
    let Start { automation, datapool: pool, parameters, priority, not_before } = start;
    let not_before = app.read(move |db| not_before.map(|text| db.time_from(&text)).transpose()).await?;
    let new = NewTask { automation, pool, parameters, priority, not_before };
    let items = app.write(actor, move |tx, actor| tx.start_task(&new, Cause::Manual, Some(actor))).await?;
    Ok(Json(Started { items }))
}

pub async fn stop(State(app): State<App>, Operator(actor): Operator, Path(id): Path<i64>) -> Result<Json<Task>> {
    app.write(actor, move |tx, actor| tx.stop_task(id, actor)).await.map(Json)
}
