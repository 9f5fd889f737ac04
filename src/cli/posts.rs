//! What bots posted and uploaded, for `nightdesk tasks`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use super::output::{Output, grid, local_time, optional, plain};
use super::say;
use crate::store::{self, Artifact, Db, Post, Store};

const PAGE: usize = 1000;

#[derive(Args)]
pub struct Scope {
    /// Only this task's. Without it, also those that came from outside any task
    task: Option<i64>,
}

/// Save a file that a bot uploaded, under its own name in this folder
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk tasks download 3 --to report.xlsx")]
pub struct Download {
    /// Its id, as `tasks show` lists it
    artifact: i64,
    /// The file to write or replace, or - for stdout
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
}

pub trait Row: Serialize {
    const HEADINGS: &[&str];
    fn id(&self) -> i64;
    fn cells(&self) -> Vec<String>;
}

impl Row for Post {
    const HEADINGS: &[&str] = &["POST", "TASK", "WHEN", "KIND", "MESSAGE", "DETAILS"];

    fn id(&self) -> i64 {
        self.id
    }

    fn cells(&self) -> Vec<String> {
        let details: Vec<_> = self.details.iter().map(|(key, value)| format!("{key}: {}", plain(value))).collect();
        let (task, kind) = (optional(self.task), self.kind.to_string());
        vec![self.id.to_string(), task, local_time(self.at), kind, self.message.clone(), details.join("\n")]
    }
}

impl Row for Artifact {
    const HEADINGS: &[&str] = &["ARTIFACT", "TASK", "WHEN", "KIND", "NAME", "FILE", "BYTES"];

    fn id(&self) -> i64 {
        self.id
    }

    fn cells(&self) -> Vec<String> {
        let kind = format!("{}{}", self.kind, optional(self.post.map(|post| format!(" of post {post}"))));
        let (id, task, when) = (self.id.to_string(), optional(self.task), local_time(self.created_at));
        vec![id, task, when, kind, self.name.clone(), self.file_name.clone(), self.size.to_string()]
    }
}

/// A table inside a longer text, unless there is nothing to show.
pub fn table<T: Row>(rows: &[T]) -> Option<String> {
    (!rows.is_empty()).then(|| grid(T::HEADINGS, rows.iter().map(T::cells)))
}

impl Scope {
    pub fn print_posts(&self, store: &Store, output: Output) -> Result<()> {
        self.print(store, output, |db, after| db.posts(self.task, after, PAGE))
    }

    pub fn print_artifacts(&self, store: &Store, output: Output) -> Result<()> {
        self.print(store, output, |db, after| db.artifacts(self.task, after, PAGE))
    }

    fn print<T: Row>(
        &self,
        store: &Store,
        output: Output,
        page_past: impl Fn(&Db, i64) -> store::Result<Vec<T>>,
    ) -> Result<()> {
        self.task.map(|id| store.read(|db| db.task(id))).transpose()?;
        let (mut listing, mut after) = (output.listing(T::HEADINGS, T::cells), 0);
        loop {
            let page = store.read(|db| page_past(db, after))?;
            let Some(last) = page.last() else { return listing.finish() };
            after = last.id();
            listing.page(&page)?;
        }
    }
}

impl Download {
    pub fn run(self, store: &Store) -> Result<()> {
        let artifact = store.read(|db| db.artifact(self.artifact))?;
        let own_name = Path::new(&artifact.file_name);
        let path = match self.to.as_deref() {
            Some(path) if path == Path::new("-") => return copy(store, &artifact, &mut std::io::stdout().lock()),
            Some(path) => path,
            // The bot chose this name, so it replaces nothing.
            None if own_name.symlink_metadata().is_ok() => {
                bail!("there is a file `{}` already; name the one to write with `--to`", artifact.file_name)
            }
            None => own_name,
        };
        let mut file = std::fs::File::create(path).with_context(|| format!("cannot write `{}`", path.display()))?;
        copy(store, &artifact, &mut file).with_context(|| format!("`{}` is incomplete", path.display()))?;
        say!("wrote {} bytes to `{}`", artifact.size, path.display());
        Ok(())
    }
}

fn copy(store: &Store, artifact: &Artifact, out: &mut impl Write) -> Result<()> {
    let mut offset = 0;
    while offset < artifact.size {
        let chunk = store.read(|db| db.artifact_chunk(artifact.id, offset))?;
        out.write_all(&chunk)?;
        offset += chunk.len() as i64;
    }
    Ok(out.flush()?)
}
