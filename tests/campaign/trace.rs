//! Reads what `strace -f -y` wrote.

use std::collections::HashMap;
use std::path::PathBuf;

/// A system call that succeeded. `began` and `ended` are lines of the trace.
#[derive(Debug)]
pub struct Call {
    pub name: String,
    pub arguments: String,
    pub result: u64,
    pub began: usize,
    pub ended: usize,
}

/// In the order in which they ended.
pub fn calls(trace: &str) -> Vec<Call> {
    let (mut calls, mut unfinished) = (Vec::new(), HashMap::new());
    for (number, line) in trace.lines().enumerate() {
        let (thread, text) = line.split_once(' ').unwrap();
        if let Some(start) = text.strip_suffix(" <unfinished ...>") {
            unfinished.insert(thread, (number, start));
            continue;
        }
        let resumed = text.trim_start().strip_prefix("<... ").and_then(|rest| rest.split_once(" resumed>"));
        let ((began, start), end) = resumed.map_or(((number, text), ""), |(_, end)| (unfinished[thread], end));
        calls.extend(Call::read(&format!("{start}{end}"), began, number));
    }
    calls
}

impl Call {
    fn read(text: &str, began: usize, ended: usize) -> Option<Self> {
        let (call, result) = text.rsplit_once(" = ")?;
        let (name, arguments) = call.trim().strip_suffix(')')?.split_once('(')?;
        Some(Self { name: name.into(), arguments: arguments.into(), result: result.parse().ok()?, began, ended })
    }

    /// What the descriptor stands for that is its argument number `position`.
    pub fn file(&self, position: usize) -> Option<PathBuf> {
        Some(self.arguments.split(", ").nth(position)?.split_once('<')?.1.strip_suffix('>')?.into())
    }

    /// The paths among its arguments, with their folders' links followed.
    pub fn paths(&self, real: impl Fn(PathBuf) -> PathBuf) -> Vec<PathBuf> {
        let folder = self.file(0).unwrap_or_default();
        self.arguments.split('"').skip(1).step_by(2).map(|path| real(folder.join(path))).collect()
    }
}
