//! `nightdesk reload`

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::connect::{Connect, user};
use super::output::Output;
use super::{Exit, loads, say};
use crate::runner::{self, Shutdown};
use crate::store::{self, Load, LoadState, Store};

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Run a datasource now, and print its load and those that it feeds. With no runner up, this command runs the scripts
#[derive(Args)]
#[command(after_help = "Examples:\n  nightdesk reload open-orders\n  nightdesk reload open-orders --no-wait")]
pub struct Reload {
    datasource: String,
    /// Only queue the run for a runner
    #[arg(long)]
    no_wait: bool,
    /// A label that `runsOn` can ask for, should this command run the script itself. May be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Reload {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let (store, name) = (connect.open()?, self.datasource.clone());
        let mut chain = VecDeque::from([store.write(move |tx| tx.reload(&name, &user())).wait()?]);
        let mut exit = Exit::Fine;
        while let Some(mut load) = chain.pop_front() {
            if !self.no_wait {
                load = self.see_through(&store, load)?;
                chain.extend(store.read(|db| db.loads_fed_by(load.id))?);
            }
            if loads::report(&store, &load, self.output)? != Exit::Fine {
                exit = Exit::NeedsAttention;
            }
        }
        Ok(exit)
    }

    /// Gives the load once it has ended, or as soon as nobody can run it.
    fn see_through(&self, store: &Store, mut load: Load) -> Result<Load> {
        let mut has_tried = false;
        while load.state == LoadState::Loading {
            let (workflow, runners) = store.read(|db| Ok((db.workflow()?, db.runners()?)))?;
            let wanted = workflow.datasource(&load.source).map_or(&[][..], |datasource| &datasource.spec.runs_on);
            match store::lack_of_runners(&runners, wanted) {
                None => std::thread::sleep(LOOK_EVERY),
                Some(_) if has_tried => break,
                Some(_) if runners.is_empty() && wanted.iter().all(|label| self.labels.contains(label)) => {
                    self.run_here(store)?;
                    has_tried = true;
                }
                Some(_) => {
                    say!("no runner with the labels {} is up; `nightdesk run --label` starts one", wanted.join(", "));
                    break;
                }
            }
            store.catch_up()?;
            load = store.read(|db| db.load(load.id))?;
        }
        Ok(load)
    }

    fn run_here(&self, store: &Store) -> Result<()> {
        let _lock = store.lock_for_runner()?;
        say!("no runner is up, so `{}` runs here; no bot is started", self.datasource);
        let options = runner::Options {
            once: true,
            labels: self.labels.clone(),
            max_processes: super::run::MAX_PROCESSES.into(),
            url: String::new(),
            lease: Duration::from_secs(30),
        };
        Ok(runner::reload(store, &options, &Shutdown::default(), &self.datasource)?)
    }
}
