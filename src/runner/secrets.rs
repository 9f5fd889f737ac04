//! Reads secrets when they are used, and keeps them from every process and text that should not have them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::manifest::{EnvValue, Secret};
use crate::process::{Environment, Mask, SecretError, secret_from_env, secret_from_file};
use crate::store::{self, Actor, Assignment, Db, KEY_VARIABLES, Report, Store};
use crate::workflow::Workflow;

/// The masks of the workers in this process, by their ids. What the server tells one of them is hidden in its log too.
static WORKERS: Mutex<BTreeMap<i64, Mask>> = Mutex::new(BTreeMap::new());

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

/// Shares a worker's mask with the server until it is dropped.
pub(super) struct SharedMask(i64);

impl SharedMask {
    /// The mask first learns the unmanaged secrets that the worker may read, as it could ask any runner for them.
    pub fn new(store: &Store, assignment: &Assignment, mask: &Mask) -> store::Result<Self> {
        if !assignment.automation.spec.credentials.is_empty() {
            mask.learn(store.read(|db| db.secrets_open_to(&assignment.actor))?);
        }
        WORKERS.lock().insert(assignment.holder.worker, mask.clone());
        Ok(Self(assignment.holder.worker))
    }
}

impl Drop for SharedMask {
    fn drop(&mut self) {
        WORKERS.lock().remove(&self.0);
    }
}

/// Hides all that a caller of the server may know, and its token.
pub fn mask_of(db: &Db, actor: &Actor, token: &str) -> store::Result<Mask> {
    if let Some(shared) = actor.holder.and_then(|own| WORKERS.lock().get(&own.worker).cloned()) {
        return Ok(shared);
    }
    let mask = mask(&*db.workflow_of(actor)?, &[token]);
    mask.learn(db.secrets_open_to(actor)?);
    Ok(mask)
}

pub fn hide_in_report(mask: &Mask, report: &mut Report) {
    report.message = report.message.as_deref().map(|message| mask.hide(message).into_owned());
    if let Some(output) = &mut report.output {
        mask.distinctive().hide_in_object(output);
    }
}

/// The runner's environment without any secret or way into the store, and then the variables that `own` declares.
pub(super) fn environment(workflow: &Workflow, own: &IndexMap<String, EnvValue>) -> Result<Environment, SecretError> {
    let variables = workflow.secrets().filter_map(|secret| match secret {
        Secret::FromEnv(name) => Some(name.as_str()),
        Secret::FromFile(_) => None,
    });
    let mut environment = Environment::inherit(variables.chain(["PGPASSWORD"]).chain(KEY_VARIABLES));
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
