//! Revisions, compiled once in each process. Old ones are kept for the tasks and loads that began under them.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::sql::args;
use super::{Db, Error, Result};
use crate::workflow::Workflow;

const REVISIONS_KEPT: usize = 8;

pub(super) struct Catalog {
    root: Option<PathBuf>,
    compiled: Mutex<IndexMap<i64, Arc<Workflow>>>,
}

impl Catalog {
    pub fn new(root: Option<PathBuf>) -> Self {
        Self { root, compiled: Mutex::default() }
    }

    /// Has a revision compiled again, as its root may have moved.
    pub fn forget(&self, revision: i64) {
        self.compiled.lock().shift_remove(&revision);
    }
}

impl Db<'_> {
    pub fn workflow_at(&self, revision: i64) -> Result<Arc<Workflow>> {
        let catalog = &self.shared.catalog;
        if let Some(workflow) = catalog.compiled.lock().get(&revision) {
            return Ok(workflow.clone());
        }
        let stored =
            self.one::<(String, String)>("SELECT root, workflow FROM revisions WHERE id = ?1", args![revision])?;
        let workflow = Arc::new(match stored {
            None => Workflow::empty(),
            Some((root, json)) => Workflow::from_json(&json, catalog.root.clone().unwrap_or_else(|| root.into()))
                .map_err(|error| Error::Broken(format!("revision {revision} cannot be read: {error}")))?,
        });
        let mut compiled = catalog.compiled.lock();
        if compiled.len() == REVISIONS_KEPT {
            compiled.shift_remove_index(0);
        }
        compiled.insert(revision, workflow.clone());
        Ok(workflow)
    }
}
