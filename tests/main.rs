//! The integration tests: one binary, with a file for each feature.

mod api;
mod apply;
mod automations;
mod botcity;
mod cluster;
mod console;
mod copies;
mod datasources;
mod events;
mod examples;
mod expressions;
mod graph;
mod items;
mod mistakes;
mod model;
mod parse;
mod postgres;
mod process;
mod route;
mod schedules;
mod schema;
mod store;
mod support;
mod triggers;
mod validate;
mod workflow;
