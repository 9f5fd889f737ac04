//! `nightdesk items`

mod change;
mod import;
mod view;
mod work;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::Exit;
use super::arguments::{Pair, item_state};
use super::connect::Connect;
use super::output::Output;
use crate::manifest::ItemState;
use crate::store::ItemFilter;

/// Add, list, claim, report and correct the items of a pool
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items list invoices --state ERROR")]
pub struct Items {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    Add(work::Add),
    Import(import::Import),
    List(view::List),
    Show(view::Show),
    Next(work::Next),
    Done(work::Done),
    Error(work::Failed),
    Set(change::Set),
    Restart(change::Restart),
    Cancel(change::Cancel),
    Delete(change::Delete),
}

#[derive(Args)]
#[group(id = "filters", multiple = true)]
struct Filters {
    /// Only items in this state. May be repeated
    #[arg(long = "state", value_name = "STATE", value_parser = item_state, value_delimiter = ',')]
    states: Vec<ItemState>,
    /// Only items with this value. May be repeated
    #[arg(long = "where", value_name = "KEY=VALUE")]
    equal: Vec<Pair>,
    /// Only items with this text in one of their values
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only items that came from this load
    #[arg(long, value_name = "ID")]
    load: Option<i64>,
    /// Only items that this task claimed
    #[arg(long, value_name = "ID")]
    task: Option<i64>,
    /// At most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Filters {
    fn on(&self, pool: String) -> ItemFilter {
        ItemFilter {
            pool,
            states: self.states.clone(),
            equal: self.equal.iter().map(|Pair(key, value)| (key.clone(), value.clone())).collect(),
            search: self.search.clone(),
            load: self.load,
            task: self.task,
            ..ItemFilter::default()
        }
    }
}

impl Items {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let output = self.output;
        match self.command {
            Command::Add(command) => command.run(connect, output),
            Command::Import(command) => command.run(connect, output),
            Command::List(command) => command.run(connect, output),
            Command::Show(command) => command.run(connect, output),
            Command::Next(command) => command.run(connect, output),
            Command::Done(command) => command.run(connect),
            Command::Error(command) => command.run(connect),
            Command::Set(command) => command.run(connect, output),
            Command::Restart(command) => command.run(connect, output),
            Command::Cancel(command) => command.run(connect, output),
            Command::Delete(command) => command.run(connect, output),
        }
    }
}
