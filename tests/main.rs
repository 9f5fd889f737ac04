//! The integration tests: one binary, with a file for each feature.

mod support;
