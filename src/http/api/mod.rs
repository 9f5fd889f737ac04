//! The native API: what the command line can read or do, as JSON.

mod system;
pub mod work;

use axum::http::Method;

use super::table::Table;

#[rustfmt::skip]
pub fn table() -> Table {
    let mut table = Table::default();
    table.add(Method::POST, "/api/v1/datapools/{name}/items", work::add, "Add items: all of them, duplicates aside, or none");
    table.add(Method::POST, "/api/v1/datapools/{name}/claim", work::claim, "Report finished items and claim more, in one commit");
    table.add(Method::POST, "/api/v1/reports", work::report, "Report how items ended");

    table.add(Method::GET, "/api/v1/status", system::status, "How everything stands, and why whatever is not moving is not");
    table.add(Method::GET, "/api/v1/openapi.json", system::document, "This document");
    table.add(Method::GET, "/healthz", system::health, "Whether the runner is up and can read its store");
    table
}
