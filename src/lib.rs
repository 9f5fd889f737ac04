//! nightdesk turns dropped files and script output into durable work items, and starts the bots that work them off.
//!
//! `docs/architecture.md` says what each module is for, and which others it may use.

pub mod cli;
pub mod clock;
pub mod crash;
pub mod format;
pub mod http;
pub mod load;
pub mod manifest;
pub mod process;
pub mod rehearsal;
pub mod route;
pub mod rules;
pub mod runner;
pub mod scaffold;
pub mod store;
mod tls;
pub mod value;
pub mod workflow;
pub mod xpath;
