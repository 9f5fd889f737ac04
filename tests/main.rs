//! The integration tests: one binary, with a file for each feature.

mod expressions;
mod graph;
mod mistakes;
mod process;
mod route;
mod schema;
mod support;
mod validate;
mod workflow;
