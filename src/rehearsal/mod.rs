//! Runs a Test: the real runner and store, on a workflow whose folders are scratch and whose commands are stand-ins.
//!
//! A rehearsal has its own store and a clock that only the Test moves. It runs one thing at a time, so its result
//! does not depend on the machine's speed.

mod compare;
mod cues;
mod given;
mod junit;
mod observe;
mod play;
mod stage;
pub mod stand_in;
mod workbook;

use std::time::{Duration, Instant};

use serde::Serialize;

pub use junit::junit;

use crate::clock::{Millis, millis};
use crate::workflow::{Test, Workflow};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub result: Conclusion,
    /// What did not hold in the first step that went wrong, or why the Test could not go on.
    pub findings: Vec<Finding>,
    pub elapsed_ms: Millis,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Conclusion {
    Passed,
    Failed,
    /// It could not be run to its end.
    Error,
}

#[derive(Serialize)]
pub struct Finding {
    pub line: usize,
    pub message: String,
    /// A diff from what was expected to what was found, and what may explain it.
    pub detail: String,
}

/// Why a Test cannot go on, and the key that it is about.
struct Mishap {
    pointer: String,
    message: String,
}

type Result<T, E = Mishap> = std::result::Result<T, E>;

trait At<T> {
    fn at(self, pointer: &str) -> Result<T>;
}

impl<T, E: std::fmt::Display> At<T> for Result<T, E> {
    fn at(self, pointer: &str) -> Result<T> {
        self.map_err(|error| Mishap { pointer: pointer.to_owned(), message: format!("{error:#}") })
    }
}

/// `workflow` has been read with the Test's variables. `limit` is the real time that the Test may take.
pub fn run(workflow: &Workflow, test: &Test, limit: Duration) -> Verdict {
    let started = Instant::now();
    let (result, findings) = match play::play(workflow, test, started + limit) {
        Ok(findings) if findings.is_empty() => (Conclusion::Passed, findings),
        Ok(findings) => (Conclusion::Failed, findings),
        Err(Mishap { pointer, message }) => {
            (Conclusion::Error, vec![Finding { line: test.line(&pointer), message, detail: String::new() }])
        }
    };
    Verdict {
        name: test.spec.name.clone(),
        file: test.file().display().to_string(),
        line: test.line("/name"),
        result,
        findings,
        elapsed_ms: millis(started.elapsed()),
    }
}

impl Verdict {
    /// Each finding, under its file and line.
    pub fn explanation(&self) -> String {
        let explain =
            |Finding { line, message, detail }: &Finding| format!("{}:{line}: {message}\n{detail}", self.file);
        self.findings.iter().map(explain).collect::<Vec<_>>().join("\n")
    }
}
