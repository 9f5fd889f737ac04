//! ITEM mode: a process for each item, whose exit code is its report.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::worker::{Next, Step, Worker, runner_stopped};
use crate::process::{Command, Finished, Stdout};
use crate::rules::ErrorType;
use crate::store::{Assignment, Ending, Item, Outcome, Report, Result};
use crate::value::keeping_digits;

/// `EX_DATAERR`: the input was at fault.
const BUSINESS_EXIT: i32 = 65;
const LARGEST_RESULT: u64 = 16 << 20;

/// A report in the file at `NIGHTDESK_RESULT`. What it leaves out, the exit code and stderr say.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    id: Option<i64>,
    state: Option<Outcome>,
    error_type: Option<ErrorType>,
    message: Option<String>,
    output: Option<Map<String, Value>>,
}

pub(super) fn work_off(worker: &Worker, mut command: Command, mut items: Vec<Item>) -> Result<Option<Box<Assignment>>> {
    while let Some(item) = items.pop() {
        if worker.shift.is_aborted() {
            return worker.retire(runner_stopped());
        }
        let result = worker.shift.scratch().join(format!("result-{}.json", worker.assignment.holder.worker));
        command.environment.set("NIGHTDESK_RESULT", &result);
        worker.log.turn_to(Some(item.id));
        let mut line = serde_json::to_vec(&item)?;
        line.push(b'\n');
        let finished = match command.run(&line, Stdout::Log, &mut |bytes| worker.log.write(bytes)) {
            Ok(finished) => finished,
            Err(error) => return worker.retire(Ending::Unstartable(error.to_string())),
        };
        worker.log.turn_to(None);
        let exit_code = finished.end.exit_code();
        let mut step = Step { room: 1, unless_fed: Some(Ending::Finished(exit_code)), ..Step::default() };
        match report(item.id, &finished, take_written(&result, item.id)) {
            Ok(Some(report)) => step.reports.push(Worker::hide_secrets(&command, report)),
            Ok(None) => step.loss = Some(worker.ending(&finished)),
            Err(why) => step.loss = Some(Ending::Failed(command.mask.hide(&why).into_owned(), exit_code)),
        }
        match worker.step(step)? {
            Next::Items(more) => items = more,
            Next::Retired(successor) => return Ok(successor),
        }
    }
    Ok(None)
}

/// `None` if the process ended without saying how its item went.
fn report(id: i64, finished: &Finished, written: Result<Written, String>) -> Result<Option<Report>, String> {
    let exit_code = finished.end.exit_code().filter(|_| finished.end.relayed_signal().is_none());
    // It may have meant to say DONE, so its exit code cannot decide, and the item must not be retried.
    let written = written.map_err(|why| format!("its `NIGHTDESK_RESULT` is not a report: {why}"))?;
    let by_exit_code = exit_code.map(|code| if code == 0 { Outcome::Done } else { Outcome::Error });
    let Some(state) = written.state.or(written.error_type.map(|_| Outcome::Error)).or(by_exit_code) else {
        return Ok(None);
    };
    let failed = state == Outcome::Error;
    let implied_type = if exit_code == Some(BUSINESS_EXIT) { ErrorType::Business } else { ErrorType::System };
    let implied_message = || match finished.last_line() {
        Some(line) => line.to_owned(),
        None if finished.end.is_success() => "the bot reported an error, and gave no message".to_owned(),
        None => format!("the bot {}", finished.end),
    };
    Ok(Some(Report {
        id,
        state,
        error_type: failed.then(|| written.error_type.unwrap_or(implied_type)),
        message: written.message.or_else(|| failed.then(implied_message)),
        output: written.output,
    }))
}

/// Reads the file and removes it, so that the next item cannot be given this one's report.
fn take_written(path: &Path, item: i64) -> Result<Written, String> {
    let mut text = String::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST_RESULT + 1).read_to_string(&mut text));
    if read.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(Written::default());
    }
    std::fs::remove_file(path).and(read).map_err(|error| error.to_string())?;
    if text.len() as u64 > LARGEST_RESULT {
        return Err("it is over the limit of 16 MiB".into());
    }
    if text.trim().is_empty() {
        return Ok(Written::default());
    }
    let written: Written = serde_json::from_str(&keeping_digits(text.trim_start_matches('\u{feff}')))
        .map_err(|error| error.to_string())?;
    match written.id {
        Some(other) if other != item => Err(format!("it is about item {other}, not {item}")),
        _ => Ok(written),
    }
}
