//! The protocol that BotCity's SDKs speak, translated to the store's own operations.
//!
//! Requests are read leniently, as the SDKs differ and echo whatever they were sent. Answers hold every key that any
//! SDK needs, and no null where C# cannot take one.

mod artifacts;
mod credentials;
mod entries;
mod journals;
mod pools;
mod posts;
mod tasks;
mod wire;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use serde::Deserialize;
use serde_json::json;

use super::{App, Json, Problem};
use crate::store::Role;
use wire::{Answer, ORGANIZATION, Sent};

/// The Python SDK refuses datapool calls to anything older than 3.0.2.
const VERSION: &str = "3.2.1+nightdesk";

pub fn router() -> Router<App> {
    let uploads = Router::new()
        .route("/artifact/log/{id}", post(artifacts::upload))
        .route("/error/{id}/screenshot", post(artifacts::screenshot))
        .route("/error/{id}/attachments", post(artifacts::attachment))
        .layer(DefaultBodyLimit::max(artifacts::LARGEST_UPLOAD));
    let routes = uploads
        .route("/maestro/version", get(async || axum::Json(json!({"version": VERSION}))))
        .route("/workspace/login", post(login))
        .route("/datapool", get(pools::list).post(pools::create))
        .route("/datapool/{label}", get(pools::read).post(pools::update).delete(pools::delete))
        .route("/datapool/{label}/summary", get(pools::summary))
        .route("/datapool/{label}/push", post(entries::push))
        // HEAD would claim an item and tell nobody.
        .route("/datapool/{label}/pull", get(entries::pull).head(StatusCode::METHOD_NOT_ALLOWED))
        .route("/datapool/{label}/entry/{id}", get(entries::read).post(entries::update).delete(entries::delete))
        .route("/datapool/{label}/entry/{id}/cancel", put(entries::cancel))
        .route("/task", post(tasks::create))
        .route("/task/{id}", get(tasks::read).post(tasks::update))
        .route("/alerts", post(posts::alert))
        .route("/message", post(posts::message))
        .route("/error", post(posts::error))
        .route("/log", get(journals::list).post(journals::create))
        .route("/log/{label}", get(journals::read).delete(journals::delete))
        .route("/log/{label}/entry", post(journals::append))
        .route("/log/{label}/entry-list", get(journals::entries))
        .route("/log/{label}/export", get(journals::export))
        .route("/artifact", get(artifacts::list).post(artifacts::announce))
        .route("/artifact/{id}", get(artifacts::read))
        .route("/artifact/{id}/file", get(super::api::posts::download))
        .route("/credential", post(credentials::create))
        .route("/credential/{label}", get(credentials::keys).post(credentials::replace))
        .route("/credential/{label}/key", post(credentials::set))
        .route("/credential/{label}/key/{key}", get(credentials::reveal));
    Router::new().nest("/api/v2", routes)
}

#[derive(Deserialize)]
struct Login {
    login: String,
    key: String,
}

/// There is no session: the key is a token, and serves as the access token too.
async fn login(State(app): State<App>, Sent(Login { login, key }): Sent<Login>) -> Answer {
    if app.authenticate(&key, Role::Viewer).await?.name != login {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "the login is not this token's name"));
    }
    Ok(Json(json!({"accessToken": key, "organizationLabel": ORGANIZATION})))
}
