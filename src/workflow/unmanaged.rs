//! Gives a pool that no file declares the checks of one that is declared.

use serde_json::Value;

use super::{Pool, check};
use crate::manifest::{Datapool, Diagnostic, Diagnostics, Kind, Severity, Workspace};

impl Pool {
    /// Fails with every mistake. Whether its automation exists is for the caller to check.
    pub fn checked(spec: &Datapool) -> Result<Self, String> {
        let mut manifest = serde_json::to_value(spec).map_err(|error| error.to_string())?;
        manifest["kind"] = Kind::Datapool.to_string().into();
        drop_unset(&mut manifest);
        let mut found = Diagnostics::default();
        check::workspace(Workspace::of_text(manifest.to_string(), &mut found), &mut found);
        let worded = |error: &Diagnostic| match &error.help {
            Some(help) => format!("{}; {help}", error.message),
            None => error.message.clone(),
        };
        let errors: Vec<_> = found.shown().filter(|found| found.severity == Severity::Error).map(worded).collect();
        if errors.is_empty() { Ok(Self::unmanaged(spec.clone())) } else { Err(errors.join("\n")) }
    }
}

/// A spec cannot tell a key that was left out from one that is null or false, and the checks can.
fn drop_unset(json: &mut Value) {
    match json {
        Value::Object(members) => {
            members.retain(|_, member| !matches!(member, Value::Null | Value::Bool(false)));
            members.values_mut().for_each(drop_unset);
        }
        Value::Array(entries) => entries.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
