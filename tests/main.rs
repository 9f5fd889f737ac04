//! The integration tests: one binary, with a file for each feature.

mod expressions;
mod process;
mod route;
mod graph;
mod mistakes;
mod schema;
mod support;
mod validate;
mod workflow;
