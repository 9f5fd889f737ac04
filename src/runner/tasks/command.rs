//! The command line and environment of a task's processes.

use std::ffi::OsString;

use crate::manifest::Mode;
use crate::process::{Command, Environment, SecretError, Stop};
use crate::runner::{ORGANIZATION, Shift, secrets};
use crate::store::Assignment;

pub(super) fn for_task(shift: &Shift, assignment: &Assignment, stop: &Stop) -> Result<Command, SecretError> {
    let Assignment { workflow, automation, holder, token, .. } = assignment;
    let (url, task) = (&shift.options.url, holder.task.to_string());
    let mut environment = secrets::environment(workflow, &automation.env)?;
    environment
        .set("NIGHTDESK_TASK_ID", &task)
        .set("NIGHTDESK_DATAPOOL", assignment.pool.as_deref().unwrap_or_default())
        .set("NIGHTDESK_PARAMETERS", serde_json::Value::from(assignment.parameters.clone()).to_string())
        .set("NIGHTDESK_URL", url)
        .set("NIGHTDESK_TOKEN", token);
    if let Some(host) = url::Url::parse(url).ok().as_ref().and_then(url::Url::host_str) {
        // Clients differ in which spelling they read first, so both hold everything.
        let others = environment.get("no_proxy").or(environment.get("NO_PROXY")).map(ToOwned::to_owned);
        for name in ["NO_PROXY", "no_proxy"] {
            let known = environment.get(name).or(others.as_deref()).map(ToOwned::to_owned);
            environment.set(name, appended(known, ",", host.trim_matches(['[', ']'])));
        }
    }
    add_own_folder_to_path(&mut environment);

    let mut arguments: Vec<OsString> = automation.spec.command.iter().map(Into::into).collect();
    if automation.spec.mode == Mode::Maestro {
        arguments.extend([url, &task, token, ORGANIZATION].map(Into::into));
    }
    let mut command = Command::new(arguments, &automation.folder, environment);
    command.mask = secrets::mask(workflow, &[token]);
    command.timeout = automation.spec.timeout.map(crate::manifest::Span::duration);
    command.stops = vec![stop.clone(), shift.abort.clone()];
    Ok(command)
}

/// So that a bot can call `nightdesk`, wherever it is installed.
fn add_own_folder_to_path(environment: &mut Environment) {
    if let Some(folder) = std::env::current_exe().ok().as_deref().and_then(std::path::Path::parent) {
        let path = appended(environment.get("PATH").map(ToOwned::to_owned), ":", folder);
        environment.set("PATH", path);
    }
}

fn appended(list: Option<OsString>, separator: &str, entry: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut list = list.unwrap_or_default();
    if !list.is_empty() {
        list.push(separator);
    }
    list.push(entry);
    list
}
