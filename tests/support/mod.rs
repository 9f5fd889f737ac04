//! Runs the real binary in a scratch folder.

mod desk;
mod outcome;

pub use desk::Desk;
pub use outcome::Outcome;
