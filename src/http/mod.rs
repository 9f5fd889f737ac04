//! The HTTP server. Each handler reads its request, calls one store operation and answers.
//!
//! Handlers run on tokio's workers, so they reach the store only through [`App`], never by a blocking call.

mod access;
mod api;
mod app;
mod console;
mod download;
mod json;
mod maestro;
mod openapi;
mod pace;
mod problem;
mod request;
mod server;
mod table;
mod upload;

use axum::Router;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;

pub use access::{Bot, Operator, Viewer, Worker};
pub use api::work::{AddReceipt, Claimed, Placed, Settled};
pub use app::App;
pub use download::Csv;
pub use json::Json;
pub use problem::{Problem, Result};
pub use request::{Body, Path, Query};
pub use server::{Endpoint, Limits, Server, Transport};
pub use upload::Upload;

/// The native API comes from its table. Whatever else is served is merged in here.
fn router(app: App) -> Router {
    api::table()
        .into_router()
        .merge(maestro::router())
        .merge(console::routes(&app))
        .fallback(async |headers: HeaderMap| {
            console::refuse_stray(&headers, StatusCode::NOT_FOUND, "there is no such route; see `/api/v1/openapi.json`")
        })
        .method_not_allowed_fallback(async |headers: HeaderMap| {
            console::refuse_stray(
                &headers,
                StatusCode::METHOD_NOT_ALLOWED,
                "this route takes another method; see `/api/v1/openapi.json`",
            )
        })
        .with_state(app)
}

/// Answers hold users' data, which no cache may keep and no browser may take for a page.
fn protect(response: &mut Response) {
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
}
