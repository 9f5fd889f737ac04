//! The one path from a seekable file into the store, be it a dropped file, a script's output, an import or an upload.
//!
//! A driver begins a load in the store, fetches its input, and calls [`Loader::run`]. The first pass proves the whole
//! input sound and releases nothing. The second routes its jobs and commits them in short slices, each with its
//! checkpoint, so that a load which is run again after a crash passes over what it has done.
//!
//! Whatever else a load makes of its jobs belongs in its `Slice`, which `release.rs` fills and `Tx::commit_slice`
//! stores. Whatever follows from its end belongs in `Tx::end_load`.

mod bar;
pub mod disk;
mod export;
mod folders;
mod handoff;
mod import;
mod input;
mod jobs;
mod proof;
mod rejects;
mod release;

use std::path::Path;

pub use bar::AboveBars;
pub use export::write_csv;
pub use folders::write_values;
pub use handoff::{script_input, unsaved};
pub use import::{Import, ImportOptions, retry};
pub use input::{Input, digest};
pub use rejects::is_rejects_file;

use crate::format::{Checked, Code, FileFault, Progress, ReadError, Reader};
use crate::manifest::MaxRejected;
use crate::process::Mask;
use crate::route::Router;
use crate::store::{self, Conclusion, Load, LoadState, Store};
use crate::workflow::{Datasource, Output, Parser, Workflow};
use crate::xpath::Expression;
use folders::Folders;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a load could not be brought to its end now. It is still LOADING, and can be run again.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    /// A file or folder cannot be used.
    #[error("{0}")]
    Disk(String),
    #[error("it was stopped")]
    Stopped,
}

/// Why a pass ended early.
enum Halt {
    /// The input is at fault, so the load fails.
    Fault(Conclusion),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

impl From<FileFault> for Halt {
    fn from(fault: FileFault) -> Self {
        Self::Fault(fault.into())
    }
}

impl From<ReadError> for Halt {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Fault(fault) => fault.into(),
            ReadError::Io(_) => Error::Disk(error.to_string()).into(),
            ReadError::Stopped => Error::Stopped.into(),
        }
    }
}

/// How an input becomes items and files. It must come from the load's own revision.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub reader: &'a Reader,
    pub outputs: &'a [Output],
    pub sequence_key: Option<&'a Expression>,
    pub reference: Option<&'a Expression>,
    pub max_rejected: Option<MaxRejected>,
    /// Gets the rejected records, in a file that can be corrected and dropped again.
    pub error_directory: Option<&'a Path>,
    /// Hides secrets in the messages that quote the input.
    pub mask: Option<&'a Mask>,
}

impl<'a> Recipe<'a> {
    fn new(reader: &'a Reader, outputs: &'a [Output]) -> Self {
        Self {
            reader,
            outputs,
            sequence_key: None,
            reference: None,
            max_rejected: None,
            error_directory: None,
            mask: None,
        }
    }

    pub fn of_parser(parser: &'a Parser) -> Self {
        Self {
            sequence_key: parser.sequence_key.as_ref(),
            reference: parser.custom_job_id.as_ref(),
            max_rejected: parser.spec.max_rejected,
            error_directory: Some(&parser.error_directory),
            ..Self::new(&parser.reader, &parser.outputs)
        }
    }

    pub fn of_datasource(source: &'a Datasource) -> Self {
        Self { max_rejected: source.spec.max_rejected, ..Self::new(&source.reader, &source.outputs) }
    }
}

/// One try at a load.
#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub store: &'a Store,
    /// As it stood when the caller took it.
    pub load: &'a Load,
    pub recipe: Recipe<'a>,
    pub input: &'a Input,
    /// Lets another thread stop it.
    pub progress: &'a Progress,
    /// Called after each slice is committed.
    pub on_slice: &'a (dyn Fn() + Sync),
}

impl Loader<'_> {
    /// Brings the load to its end, LOADED or FAILED, and gives it as it then stands.
    pub fn run(self) -> Result<Load> {
        let folders = Folders::of(self.load, self.recipe.outputs);
        folders.recover(self.store)?;
        let mut conclusion = match bar::showing(&self, |bar| self.read(&folders, bar)) {
            Ok(()) => Conclusion::Loaded,
            Err(Halt::Fault(conclusion)) => folders.sweep(self.store).map(|()| conclusion)?,
            Err(Halt::Error(error)) => return Err(error),
        };
        if let (Conclusion::Failed(fault), Some(mask)) = (&mut conclusion, self.recipe.mask) {
            mask.hide_in_json(&mut fault["errorMessage"]);
        }
        crate::crash::point("load.read");
        end(self.store, self.load, conclusion)
    }

    fn read(&self, folders: &Folders, bar: &bar::Bar) -> Result<(), Halt> {
        let Self { load, input, recipe, progress, .. } = self;
        if load.checkpoint > 0 && load.digest.as_ref() != Some(&input.digest) {
            return Err(input::changed(load.records).into());
        }
        let checked = input.check(recipe.reader, progress)?;
        let workflow = self.store.read(|db| db.workflow_at(load.revision))?;
        let mut router = self.router(&checked, &workflow)?;
        let handoffs = handoff::plan(self, &checked, &workflow)?;
        proof::prove(self, &checked, &mut router)?;
        if input.has_changed()? {
            return Err(input::changed(load.records).into());
        }
        crate::crash::point("load.proven");
        bar.release();
        release::release(self, &checked, &mut router, folders)?;
        handoff::save(self, &checked, &handoffs)?;
        Ok(recipe.error_directory.map_or(Ok(()), |folder| rejects::write(self, &checked, folder))?)
    }

    fn router(&self, checked: &Checked, workflow: &Workflow) -> Result<Router, Halt> {
        let Recipe { outputs, sequence_key, reference, .. } = self.recipe;
        let router =
            Router::new(outputs, sequence_key, reference, &checked.shape(), workflow.time_zone(), self.load.started_at);
        router.map_err(|error| FileFault { code: Code::MissingColumn, line: None, message: error.to_string() }.into())
    }
}

/// Ends a load, and logs how. A driver calls it for a load that fails or is skipped before it is read.
pub fn end(store: &Store, load: &Load, conclusion: Conclusion) -> Result<Load> {
    let ticket = load.ticket();
    let load = store.write(move |tx| tx.end_load(ticket, &conclusion)).wait()?;
    crate::crash::point("load.ended");
    let (title, message) = (load.title(), load.message.as_deref().unwrap_or_default());
    match load.state {
        // Whoever imports is told by the command.
        _ if load.kind == store::LoadKind::Import => {}
        LoadState::Failed => tracing::error!("{title} failed: {message}"),
        LoadState::Skipped => tracing::info!("{title} was skipped: {message}"),
        _ if load.rejected > 0 => tracing::warn!("{title}: {}", load.receipt()),
        _ => tracing::info!("{title}: {}", load.receipt()),
    }
    Ok(load)
}
