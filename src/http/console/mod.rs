//! The console: pages that are rendered here, for operators. They call the same store operations as the API does.
//!
//! A GET changes nothing, and every POST but the sign-in takes a [`form::Form`] or checks its proof itself. Users' text
//! reaches a page only through maud, which escapes it; nothing here is `PreEscaped`.

mod assets;
mod attention;
mod automations;
mod change;
mod chart;
mod cookies;
mod definition;
mod entry;
mod form;
mod gate;
mod graph;
mod icons;
mod import;
mod item;
mod item_list;
mod layout;
mod load;
mod loads;
mod overview;
mod paging;
mod paths;
mod pool;
mod pools;
mod posts;
mod runners;
mod settle;
mod sign_in;
mod sources;
mod task;
mod tasks;
mod text;
mod value_form;
mod values;
mod visit;
mod widgets;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};

pub use gate::refuse_stray;

use super::App;
use crate::store::Role;

pub fn routes(app: &App) -> Router<App> {
    let reading = Router::new()
        .route("/", get(overview::show))
        .route("/datapools", get(pools::show))
        .route("/datapools/{name}", get(pool::show))
        .route("/datapools/{name}/settings", get(pool::settings))
        .route("/datapools/{name}/example", get(import::example))
        .route("/datapools/{name}/export", get(item_list::export))
        .route("/items/{id}", get(item::show))
        .route("/sources", get(sources::list))
        .route("/parsers/{name}", get(sources::parser))
        .route("/datasources/{name}", get(sources::datasource))
        .route("/loads", get(loads::show))
        .route("/loads/{id}", get(load::show))
        .route("/loads/{id}/export", get(load::export))
        .route("/automations", get(automations::list))
        .route("/automations/{name}", get(automations::show))
        .route("/tasks", get(tasks::show))
        .route("/tasks/{id}", get(task::show))
        .route("/tasks/{id}/log", get(task::log))
        .route("/posts", get(posts::show))
        .route("/posts/logs", get(posts::logs))
        .route("/artifacts/{id}", get(posts::download))
        .route("/runners", get(runners::show))
        .route("/sign-out", post(sign_in::leave));
    let adding = Router::new().route("/datapools/{name}/add", get(entry::ask_to_add).post(entry::add));
    let operating = Router::new()
        .route("/datapools/{name}/activate", post(pool::activate))
        .route("/datapools/{name}/deactivate", post(pool::deactivate))
        .route("/datapools/{name}/change", get(change::ask).post(change::make))
        .route("/datapools/{name}/import", get(import::ask).post(import::run).layer(DefaultBodyLimit::disable()))
        .route("/items/{id}/edit", get(entry::ask_to_edit).post(entry::edit))
        .route("/items/{id}/restart", get(entry::ask_to_restart).post(entry::restart))
        .route("/items/{id}/settle", get(settle::ask).post(settle::report))
        .route("/datasources/{name}/reload", post(sources::reload))
        .route("/loads/{id}/retry", post(load::retry))
        .route("/automations/{name}/start", get(automations::ask_to_start).post(automations::start))
        .route("/tasks/{id}/stop", get(task::ask_to_stop).post(task::stop));
    let open = assets::routes().route("/sign-in", get(sign_in::show).post(sign_in::enter));
    [(Role::Viewer, reading), (Role::Bot, adding), (Role::Operator, operating)]
        .into_iter()
        .map(|(role, routes)| routes.route_layer(from_fn_with_state((app.clone(), role), gate::admit)))
        .fold(open, Router::merge)
        .route_layer(from_fn(gate::shield))
}
