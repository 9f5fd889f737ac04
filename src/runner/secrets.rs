//! Reads secrets when they are used, and keeps them from every process and text that should not have them.

use indexmap::IndexMap;

use crate::manifest::{EnvValue, Secret};
use crate::process::{Environment, Mask, SecretError, secret_from_env, secret_from_file};
use crate::store::Report;
use crate::workflow::Workflow;

pub fn read(secret: &Secret) -> Result<String, SecretError> {
    match secret {
        Secret::FromEnv(name) => secret_from_env(name),
        Secret::FromFile(path) => secret_from_file(path),
    }
}

/// Hides `others` and every declared secret. One that cannot be read cannot leak either.
pub fn mask(workflow: &Workflow, others: &[&str]) -> Mask {
    let declared = workflow.secrets().filter_map(|secret| read(secret).ok());
    Mask::new(declared.chain(others.iter().map(|&other| other.to_owned())))
}

pub fn hide_in_report(mask: &Mask, report: &mut Report) {
    report.message = report.message.as_deref().map(|message| mask.hide(message).into_owned());
    report.output.iter_mut().flat_map(serde_json::Map::values_mut).for_each(|value| mask.hide_in_json(value));
}

/// The runner's environment without any secret or way into the store, and then the variables that `own` declares.
pub(super) fn environment(workflow: &Workflow, own: &IndexMap<String, EnvValue>) -> Result<Environment, SecretError> {
    let variables = workflow.secrets().filter_map(|secret| match secret {
        Secret::FromEnv(name) => Some(name.as_str()),
        Secret::FromFile(_) => None,
    });
    let mut environment = Environment::inherit(variables.chain(["PGPASSWORD"]));
    // Python would hold its output back from the log, and a STREAM bot's reports from the runner.
    environment.set("PYTHONUNBUFFERED", "1");
    for (name, value) in own {
        match value {
            EnvValue::Plain(text) => environment.set(name, text),
            EnvValue::Secret(secret) => environment.set(name, read(secret)?),
        };
    }
    Ok(environment)
}
