//! How the whole installation stands.

use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::http::{App, Json, Problem, Result, Viewer, openapi};
use crate::store::Status;

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

pub async fn status(State(app): State<App>, _: Viewer) -> Result<Json<Status>> {
    app.read(|db| db.status()).await.map(Json)
}

pub async fn document(State(app): State<App>, _: Viewer) -> Result<Json<Value>> {
    app.blocking(|_| Ok(Json(openapi::document(&super::table())))).await
}

/// Anyone may ask, so the answer tells nothing of the store.
pub async fn health(State(app): State<App>) -> Result<Json<Health>> {
    let unwell = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the store cannot be read");
    app.read(|_| Ok(Json(Health { status: "ok" }))).await.map_err(unwell)
}
