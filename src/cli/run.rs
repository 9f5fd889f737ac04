//! `nightdesk run`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::connect::Connect;
use super::listen::{Bound, Listen};
use super::output::Output;
use super::summary::Baseline;
use super::{Exit, Misuse, apply};
use crate::http::{App, Server};
use crate::manifest::Span;
use crate::runner::{self, Shutdown};
use crate::store::Store;

pub const MAX_PROCESSES: u16 = 32;

/// Load files, run datasources and start bots. Applies PATH first, if it is given
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk run --once manifests
  nightdesk run --store postgres://nightdesk@db/nightdesk --label sap manifests")]
pub struct Run {
    /// Manifest files, or folders to search for them. Without any, the applied revision runs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Do what there is to do, print a summary and exit
    #[arg(long)]
    once: bool,
    /// A label that `runsOn` can ask for. May be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// The most bots and datasource scripts that this runner has running at once
    #[arg(long, value_name = "N", default_value_t = MAX_PROCESSES, value_parser = clap::value_parser!(u16).range(1..))]
    max_processes: u16,
    /// On PostgreSQL, how long other runners wait for a sign of life before they take over this one's work
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    lease: Span,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    listen: Listen,
}

impl Run {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        ensure!(self.lease.millis() >= 1000, Misuse("`--lease` must be at least 1s".into()));
        let workflow = if self.paths.is_empty() { None } else { Some(apply::load(&self.paths)?) };
        let store = match &workflow {
            Some(workflow) => connect.create(Some(workflow.root().into()))?,
            None => connect.open_as_it_is()?,
        };
        // Taken first, so that what a crash or the time has done since the last run counts as this one's news.
        let baseline = Baseline::take(&store)?;
        let _lock = store.lock_for_runner()?;
        let Bound { endpoints, limits, url, own_url } = self.listen.bind(self.once)?;
        let revision = match workflow {
            Some(workflow) => apply::apply(&store, workflow, false)?.revision,
            None => store.read(|db| Ok(db.revision))?,
        };
        ensure!(revision > 0, "nothing has been applied yet; name the manifests, as in `nightdesk run manifests`");

        let shutdown = Shutdown::default();
        let server = Server::start(App::new(store.clone(), shutdown.clone()), endpoints, limits)?;
        listen_for_signals(server.runtime(), &shutdown, &store)?;
        if !self.once {
            tracing::info!("running revision {revision} of `{}`, at {url}", store.location());
        }
        let options = runner::Options {
            once: self.once,
            labels: self.labels,
            max_processes: self.max_processes.into(),
            url: own_url,
            lease: self.lease.duration(),
        };
        let outcome = runner::run(&store, &options, &shutdown);
        server.stop();
        outcome?;
        if self.once { baseline.summarize(&store, self.output) } else { Ok(Exit::Fine) }
    }
}

fn listen_for_signals(runtime: &tokio::runtime::Runtime, shutdown: &Shutdown, store: &Store) -> Result<()> {
    let _context = runtime.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, shutdown, store) = (signal(kind)?, shutdown.clone(), store.clone());
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                shutdown.request();
                store.changes().signal();
            }
        });
    }
    Ok(())
}
