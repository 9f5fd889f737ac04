//! How the whole installation stands.

use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::page::{Page, Paging};
use crate::http::{App, Json, Problem, Query, Result, Viewer, openapi};
use crate::store::{Revision, Status};

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

pub async fn status(State(app): State<App>, _: Viewer) -> Result<Json<Status>> {
    app.read(|db| db.status()).await.map(Json)
}

pub async fn revisions(
    State(app): State<App>,
    _: Viewer,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Revision>>> {
    let all = app.read(|db| db.revisions()).await?.into_iter();
    let past = |after: Option<i64>, size| Ok(all.filter(|revision| Some(revision.id) > after).take(size).collect());
    Ok(Json(paging.page(|revision: &Revision| revision.id, past)?))
}

pub async fn document(State(app): State<App>, _: Viewer) -> Result<Json<Value>> {
    app.blocking(|_| Ok(Json(openapi::document(&super::table())))).await
}

/// Anyone may ask, so the answer tells nothing of the store.
pub async fn health(State(app): State<App>) -> Result<Json<Health>> {
    let unwell = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be read");
    app.read(|_| Ok(Json(Health { status: "ok" }))).await.map_err(unwell)
}
