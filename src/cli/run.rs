//! `nightdesk run`

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::connect::Connect;
use super::output::Output;
use super::summary::Baseline;
use super::{Exit, apply};
use crate::manifest::Span;
use crate::runner::{self, Shutdown};
use crate::store::Store;

const DEFAULT_PORT: u16 = 7420;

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
    /// The address of the API and the console [default: 127.0.0.1:7420, or a free port with --once]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A label that `runsOn` can ask for. May be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// The most bots that this runner has running at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    max_processes: u16,
    /// On PostgreSQL, how long other runners wait for a sign of life before they take over this one's work
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    lease: Span,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        ensure!(self.lease.millis() >= 1000, "`--lease` must be at least 1s");
        let workflow = if self.paths.is_empty() { None } else { Some(apply::load(&self.paths)?) };
        let store = match &workflow {
            Some(workflow) => connect.create(Some(workflow.root().into()))?,
            None => connect.open()?,
        };
        let _lock = store.lock_for_runner()?;
        let listener = self.bind()?;
        let revision = match workflow {
            Some(workflow) => apply::apply(&store, workflow, false)?.revision,
            None => store.read(|db| Ok(db.revision))?,
        };
        ensure!(revision > 0, "nothing has been applied yet; name the manifests, as in `nightdesk run manifests`");

        let url = own_url(&listener)?;
        let shutdown = Shutdown::default();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        listen_for_signals(&runtime, &shutdown, &store)?;
        if !self.once {
            tracing::info!("running revision {revision} of `{}`, at {url}", store.location());
        }
        let baseline = Baseline::take(&store)?;
        let options = runner::Options {
            once: self.once,
            labels: self.labels,
            max_processes: self.max_processes.into(),
            url,
            lease: self.lease.duration(),
        };
        let outcome = runner::run(&store, &options, &shutdown);
        runtime.shutdown_background();
        outcome?;
        if self.once { baseline.summarize(&store, self.output) } else { Ok(Exit::Fine) }
    }

    fn bind(&self) -> Result<TcpListener> {
        let default = format!("{}:{}", Ipv4Addr::LOCALHOST, if self.once { 0 } else { DEFAULT_PORT });
        let address = self.listen.as_ref().unwrap_or(&default);
        TcpListener::bind(address)
            .with_context(|| format!("cannot listen on `{address}` (choose another with `--listen`)"))
    }
}

/// Where this runner's own bots reach it.
fn own_url(listener: &TcpListener) -> Result<String> {
    let address = listener.local_addr()?;
    let address =
        if address.ip().is_unspecified() { SocketAddr::from((Ipv4Addr::LOCALHOST, address.port())) } else { address };
    Ok(format!("http://{address}"))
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
