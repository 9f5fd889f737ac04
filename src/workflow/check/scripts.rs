//! The rules for whatever is run: its file, its handler, its arguments and its environment.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use indexmap::IndexMap;

use super::Checker;
use crate::manifest::{EnvValue, Severity, has_variable, listed, pointer_step};
use crate::workflow::report::Report;

const SET_BY_THE_RUNNER: [&str; 7] = ["TASK_ID", "DATAPOOL", "PARAMETERS", "URL", "TOKEN", "RESULT", "STORE"];

impl Checker<'_> {
    /// A file that has no handler must be one that runs by itself. `is_here` is false for a file on the server.
    pub(super) fn runs_directly(&self, file: &Path, is_here: bool, pointer: &str, report: &mut Report) {
        let executable = file.metadata().map(|metadata| metadata.permissions().mode() & 0o111 != 0).ok();
        let message = match (executable, file.extension()) {
            _ if !self.whole || has_variable(&file.to_string_lossy()) => return,
            (Some(true), _) | (None, None) => return,
            (_, Some(extension)) => format!("there is no handler for `.{}` scripts", extension.display()),
            (Some(false), None) => "this script has no extension to choose a handler by".to_owned(),
        };
        let severity = if is_here { Severity::Error } else { Severity::Warning };
        report.add(severity, pointer, message).help(format!("{}, or make the file executable", self.handlers()));
    }

    pub(super) fn handlers(&self) -> String {
        let known = self.workflow.settings.script_handlers.keys();
        let known = if known.len() == 0 { "none".to_owned() } else { listed(known, "and") };
        format!("the handlers are {known}; add one to `scriptHandlers` in Settings")
    }
}

/// Only a warning, because the file may be put there when the workspace is deployed.
pub(super) fn exists(file: &Path, pointer: &str, report: &mut Report) {
    if !file.exists() && !has_variable(&file.to_string_lossy()) {
        let written = report.document.and_then(|document| document.text(pointer)).unwrap_or_default();
        report
            .warning(pointer, format!("the script `{written}` does not exist"))
            .help("a relative path starts at the folder of this manifest");
    }
}

/// Warns of a variable in the arguments from position `first` on, where it is not replaced.
pub(super) fn arguments(args: &[String], first: usize, pointer: &str, report: &mut Report) {
    for (index, _) in args.iter().enumerate().skip(first).filter(|(_, argument)| has_variable(argument)) {
        report
            .warning(&format!("{pointer}/{index}"), "`${env:…}` is not replaced in an argument")
            .help("pass the value under `env`, and read it in the script");
    }
}

pub(super) fn environment(env: &IndexMap<String, EnvValue>, report: &mut Report) {
    for name in env.keys() {
        let pointer = format!("/env/{}", pointer_step(name));
        if name.is_empty() || name.contains(['=', '\0']) {
            let message = format!("`{name}` cannot be the name of an environment variable");
            report.error(&pointer, message).help("write each as `NAME: value`");
        } else if name.strip_prefix("NIGHTDESK_").is_some_and(|rest| SET_BY_THE_RUNNER.contains(&rest)) {
            report.error(&pointer, format!("`{name}` is for the runner to set")).help("remove it, or use another name");
        }
    }
}
