//! A file that a person loads into a pool, from the command line or by an upload.
//!
//! The caller's own thread does the work. An import that was cut short goes on from its checkpoint when the same
//! content is imported again, so that doing the obvious thing doubles no row.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::disk::Failing;
use super::{Error, Input, Loader, Recipe, Result, bar};
use crate::format::{Progress, Reader, Settings};
use crate::manifest::Spec;
use crate::store::{self, Actor, Db, Driver, Load, LoadKind, LoadState, NewLoad, Step, Store};
use crate::workflow::Output;

const SIGN_OF_LIFE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportOptions {
    /// The name of an applied Format. Without one, the pool's schema gives the fields.
    pub format: Option<String>,
    /// The record type that makes items, if the format has several.
    pub record: Option<String>,
    pub encoding: Option<String>,
}

pub struct Import<'a> {
    pub pool: &'a str,
    pub input: Input,
    /// Where `loads retry` finds the file again, if it stays.
    pub path: Option<&'a Path>,
    pub options: ImportOptions,
    pub actor: &'a Actor,
}

impl Import<'_> {
    /// Gives the load, LOADED or FAILED. It blocks until then.
    pub fn run(self, store: &Store) -> Result<Load> {
        let new = NewLoad {
            kind: LoadKind::Import,
            source: self.pool.to_owned(),
            user: Some(self.actor.name.clone()),
            header: Some(self.input.header.clone()),
            digest: Some(self.input.digest.clone()),
            notes: serde_json::to_value(&self.options).ok(),
        };
        let path = self.path.and_then(|path| Some(std::path::absolute(path).ok()?.display().to_string()));
        let begun = store.write(move |tx| {
            let load = match tx.unfinished_import(&new.source, new.digest.as_deref().unwrap_or_default())? {
                Some(unfinished) => tx.retry_load(unfinished.id)?,
                None => tx.begin_load(&new, Driver::Caller)?,
            };
            // Once rows are released, the rest must be read as they were.
            let is_fresh = load.checkpoint == 0;
            tx.describe_load(load.ticket(), new.header.as_ref().filter(|_| is_fresh), None)?;
            let load =
                tx.note_load(load.ticket(), Step::Read, path.as_deref(), new.notes.as_ref().filter(|_| is_fresh))?;
            reading(tx, &load).map(|_| load)
        });
        drive(store, &begun.wait()?, self.input)
    }
}

/// Takes a failed or skipped load again. An import is done here and now; any other is left LOADING for a runner.
pub fn retry(store: &Store, id: i64) -> Result<Load> {
    let load = store.read(|db| db.load(id))?;
    if load.kind != LoadKind::Import || load.state == LoadState::Loaded {
        return Ok(store.write(move |tx| tx.retry_load(id)).wait()?);
    }
    let refuse = |why: &str| store::Error::Conflict(format!("the file of load {id} {why}"));
    let path = Path::new(load.path.as_ref().ok_or_else(|| refuse("was not kept; import the same file again"))?);
    let input = Input::new(File::open(path).failing("read", path)?, path)?;
    if load.checkpoint > 0 && load.digest.as_ref() != Some(&input.digest) {
        return Err(refuse(&format!(
            "has changed since its first {} records were loaded; import only the rest",
            load.records
        ))
        .into());
    }
    let (header, digest) = (Some(input.header.clone()).filter(|_| load.checkpoint == 0), input.digest.clone());
    let retried = store.write(move |tx| {
        let ticket = tx.retry_load(id)?.ticket();
        tx.describe_load(ticket, header.as_ref(), Some(&digest))?;
        let load = tx.held_load(ticket)?;
        reading(tx, &load).map(|_| load)
    });
    drive(store, &retried.wait()?, input)
}

/// The reader and the one output of an import, under its own revision.
fn reading(db: &Db, load: &Load) -> store::Result<(Reader, [Output; 1])> {
    let options: ImportOptions = serde_json::from_value(load.notes.clone().unwrap_or_default())?;
    let (workflow, (pool, _)) = (db.workflow_at(load.revision)?, db.pool_named(&load.source)?);
    pool.refuse_if_dropped()?;
    let pool = workflow.pool(&load.source).unwrap_or(&pool.definition);
    let named = |name: &String| {
        let found = workflow.specs().find_map(|spec| match spec {
            Spec::Format(format) if spec.name() == name => Some(&**format),
            _ => None,
        });
        found.ok_or_else(|| {
            store::Error::NotFound(format!("there is no Format `{name}`; declare it, and run `nightdesk apply`"))
        })
    };
    let settings = Settings {
        format: options.format.as_ref().map(named).transpose()?,
        schema: &pool.spec.schema,
        record: options.record.as_deref(),
        encoding: options.encoding.as_deref(),
        ..Settings::default()
    };
    let reader = Reader::new(&settings).map_err(|problems| {
        let each: Vec<_> = problems.iter().map(|problem| format!("{}; {}", problem.message, problem.help)).collect();
        store::Error::Invalid(each.join("\n"))
    })?;
    Ok((reader, [Output::to_pool(pool.clone())]))
}

fn drive(store: &Store, load: &Load, mut input: Input) -> Result<Load> {
    crate::crash::point("import.begun");
    input.header = load.header.clone().unwrap_or(input.header);
    let (ticket, (reader, outputs)) = (load.ticket(), store.read(|db| reading(db, load))?);
    let (recipe, progress) = (Recipe::new(&reader, &outputs), &Progress::default());
    let loader = Loader { store, load, recipe, input: &input, progress, on_slice: &|| () };
    let renew = || drop(store.write(move |tx| tx.renew_import(ticket)));
    bar::with_every(SIGN_OF_LIFE, renew, || loader.run()).or_else(|error: Error| {
        let why = error.to_string();
        // If the store cannot take this either, it gives the import up by itself later.
        store.write(move |tx| tx.interrupt_import(ticket, &why)).wait().map_err(|_| error)
    })
}
