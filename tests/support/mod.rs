//! Runs the real binary in a scratch folder.

mod client;
mod database;
mod desk;
mod outcome;
mod pool;
mod runner;

pub use client::{Answer, Client};
pub use database::Server;
pub use desk::Desk;
pub use outcome::Outcome;
pub use runner::{Runner, wait_until};
