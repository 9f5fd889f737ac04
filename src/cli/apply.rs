//! `nightdesk plan`, `apply` and `revisions`

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::connect::{Connect, user};
use super::output::{Output, local_time, optional, print};
use super::{Exit, say, validate};
use crate::clock::Clock;
use crate::store::{Application, Applied, Gravity, Location, Store};
use crate::workflow::Workflow;

/// Show what `apply` would add, change and drop, and what that would do to the items in the store
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk plan
  nightdesk plan --check manifests")]
pub struct Plan {
    /// Manifest files, or folders to search for them
    #[arg(value_name = "PATH", default_value = "manifests")]
    paths: Vec<PathBuf>,
    /// Exit with 3 if there are changes
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

/// Make the manifests the store's next revision, whole or not at all. Running runners take it up
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk apply
  nightdesk apply --prune manifests")]
pub struct Apply {
    /// Manifest files, or folders to search for them
    #[arg(value_name = "PATH", default_value = "manifests")]
    paths: Vec<PathBuf>,
    /// Drop what the manifests no longer declare. Items are never deleted
    #[arg(long)]
    prune: bool,
}

/// List what was applied, when, by whom, and from which git commit
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk revisions -o json")]
pub struct Revisions {
    #[command(flatten)]
    output: Output,
}

pub fn load(paths: &[PathBuf]) -> Result<Arc<Workflow>> {
    match Workflow::load(paths) {
        Ok(workflow) => {
            validate::show(workflow.warnings());
            Ok(Arc::new(workflow))
        }
        Err(found) => {
            validate::show(&found);
            bail!("the manifests have {}", found.tally())
        }
    }
}

pub fn apply(store: &Store, workflow: Arc<Workflow>, prune: bool) -> Result<Applied> {
    let is_new = store.read(|db| Ok(db.workflow()?.digest() != workflow.digest()))?;
    let git_commit = if is_new { git_commit(workflow.root()) } else { None };
    let application = Application { workflow, prune, actor: user(), git_commit };
    Ok(store.write(move |tx| tx.apply(&application)).wait()?)
}

/// The commit that is checked out, marked if the manifests' folder differs from it.
fn git_commit(folder: &Path) -> Option<String> {
    let git = |arguments: &[&str]| Command::new("git").args(arguments).current_dir(folder).output().ok();
    let head = git(&["rev-parse", "HEAD"]).filter(|head| head.status.success())?;
    let is_clean = git(&["diff", "--quiet", "HEAD", "--", "."])?.status.success();
    Some(format!("{}{}", String::from_utf8_lossy(&head.stdout).trim(), if is_clean { "" } else { "-dirty" }))
}

fn describe(plan: &crate::store::Plan) -> String {
    let impacts = plan.impacts.iter().map(|impact| {
        let label = if impact.gravity == Gravity::Refused { "refused" } else { "note" };
        format!("{label}: {impact}\n")
    });
    format!("{}{}", plan.difference, impacts.collect::<String>())
}

impl Plan {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let workflow = load(&self.paths)?;
        // Planning creates no store: without one, it compares with an empty one.
        let scratch = tempfile::tempdir()?;
        let store = if connect.location()?.exists()? {
            connect.open()?
        } else {
            Store::open(Location::Folder(scratch.path().into()), Clock::System, None)?
        };
        let plan = store.read(|db| db.plan(&workflow))?;
        if self.output.is_table() {
            print(&describe(&plan))?;
        } else {
            let rows = plan.difference.changes.iter().map(|change| {
                let impacts =
                    plan.impacts.iter().filter(|impact| (impact.kind, &impact.name) == (change.kind, &change.name));
                let mut row = json!(change);
                row["impacts"] = json!(impacts.collect::<Vec<_>>());
                row
            });
            self.output.list(&rows.collect::<Vec<_>>(), &[], |_| Vec::new())?;
        }
        if plan.difference.is_empty() {
            say!("no changes");
            return Ok(Exit::Fine);
        }
        say!("plan: {}", plan.summary());
        Ok(if self.check { Exit::NeedsAttention } else { Exit::Fine })
    }
}

impl Apply {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let workflow = load(&self.paths)?;
        let store = connect.create(Some(workflow.root().into()))?;
        let Applied { revision, mut plan } = apply(&store, workflow, self.prune)?;
        // `run PATH` applies too, but must not end a STOP each time that it is started.
        store.write(|tx| tx.resume_parsers()).wait()?;
        if plan.difference.is_empty() {
            say!("no changes; the store is at revision {revision}");
        } else {
            plan.impacts.retain(|impact| impact.gravity == Gravity::Note);
            say!("{}applied revision {revision}: {}", describe(&plan), plan.summary());
        }
        Ok(Exit::Fine)
    }
}

impl Revisions {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let revisions = connect.open()?.read(|db| db.revisions())?;
        self.output.list(&revisions, &["REVISION", "APPLIED", "BY", "COMMIT", "CHANGES"], |revision| {
            let commit = optional(revision.git_commit.as_ref());
            let (by, changes) = (revision.applied_by.clone(), revision.summary.clone());
            vec![revision.id.to_string(), local_time(revision.applied_at), by, commit, changes]
        })?;
        Ok(Exit::Fine)
    }
}
