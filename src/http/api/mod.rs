//! The native API: what the command line can read or do, as JSON.

pub mod datapools;
pub mod items;
pub mod loads;
mod metrics;
mod page;
pub mod posts;
mod system;
mod tasks;
pub mod work;

use axum::http::Method;

use super::table::Table;

#[rustfmt::skip]
pub fn table() -> Table {
    let mut table = Table::default();
    table.add(Method::POST, "/api/v1/datapools/{name}/items", work::add, "Add items: all of them, duplicates aside, or none");
    table.add(Method::POST, "/api/v1/datapools/{name}/claim", work::claim, "Report finished items and claim more, in one commit");
    table.add(Method::POST, "/api/v1/reports", work::report, "Report how items ended");

    table.add(Method::GET, "/api/v1/datapools", datapools::list, "List the pools, with their counts");
    table.add(Method::POST, "/api/v1/datapools", datapools::create, "Create an unmanaged pool");
    table.add(Method::GET, "/api/v1/datapools/{name}", datapools::show, "Show a pool with its definition");
    table.add(Method::PUT, "/api/v1/datapools/{name}", datapools::redefine, "Replace the definition of an unmanaged pool");
    table.add(Method::DELETE, "/api/v1/datapools/{name}", datapools::remove, "Drop an unmanaged pool, keeping its items");
    table.add(Method::POST, "/api/v1/datapools/{name}/activate", datapools::activate, "End a pool's pause, abort or stall");
    table.add(Method::POST, "/api/v1/datapools/{name}/deactivate", datapools::deactivate, "Pause a pool");
    table.add(Method::GET, "/api/v1/datapools/{name}/template", datapools::template, "Download an example file to import");

    table.add(Method::GET, "/api/v1/datapools/{name}/items", items::list, "List a pool's items, oldest first");
    table.add(Method::GET, "/api/v1/datapools/{name}/export", items::export, "Download a pool's items as CSV");
    table.add(Method::GET, "/api/v1/items/{id}", items::show, "Show an item with its attempts, history and log");
    table.add(Method::PATCH, "/api/v1/items/{id}", items::edit, "Change the values or the priority of a PENDING item");
    table.add(Method::POST, "/api/v1/items/restart", items::restart, "Try finished items again, each as a new item");
    table.add(Method::POST, "/api/v1/items/cancel", items::cancel, "Cancel PENDING items, which stay on record");
    table.add(Method::POST, "/api/v1/items/delete", items::delete, "Delete PENDING items");

    table.add(Method::GET, "/api/v1/tasks", tasks::list, "List tasks, oldest first");
    table.add(Method::POST, "/api/v1/tasks", tasks::start, "Queue a task for a runner to start");
    table.add(Method::GET, "/api/v1/tasks/{id}", tasks::show, "Show a task");
    table.add(Method::GET, "/api/v1/tasks/{id}/logs", tasks::logs, "Read what a task's processes wrote");
    table.add(Method::POST, "/api/v1/tasks/{id}/stop", tasks::stop, "Cancel a pending task, or end a running one's processes");

    table.add(Method::POST, "/api/v1/datapools/{name}/import", loads::import, "Load a CSV, XLSX or JSONL file into a pool, and get its receipt");
    table.add(Method::GET, "/api/v1/loads", loads::list, "List loads, oldest first");
    table.add(Method::GET, "/api/v1/loads/{id}", loads::show, "Show a load's receipt, and what has become of its rows");
    table.add(Method::GET, "/api/v1/loads/{id}/rejects", loads::rejects, "List a load's rejected records");
    table.add(Method::GET, "/api/v1/loads/{id}/export", loads::export, "Download a load's rows with their outcomes, as CSV");
    table.add(Method::POST, "/api/v1/loads/{id}/retry", loads::retry, "Take a failed or skipped load again");
    table.add(Method::POST, "/api/v1/datasources/{name}/reload", loads::reload, "Queue a run of a datasource, and get its load");
    table.add(Method::GET, "/api/v1/posts", posts::list, "The alerts, messages, errors and log entries that bots posted");
    table.add(Method::GET, "/api/v1/artifacts", posts::artifacts, "The files that bots uploaded");
    table.add(Method::GET, "/api/v1/artifacts/{id}/file", posts::download, "Download an artifact");

    table.add(Method::GET, "/api/v1/status", system::status, "How everything stands, and why whatever is not moving is not");
    table.add(Method::GET, "/api/v1/revisions", system::revisions, "List what has been applied, oldest first");
    table.add(Method::GET, "/api/v1/openapi.json", system::document, "This document");
    table.add(Method::GET, "/metrics", metrics::scrape, "Figures for Prometheus");
    table.add(Method::GET, "/healthz", system::health, "Whether the runner is up and can read its store");
    table
}
