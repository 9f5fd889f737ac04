//! The integration tests: one binary, with a file for each feature.

mod expressions;
mod process;
mod route;
mod support;
