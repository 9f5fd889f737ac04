//! What an operator does to items, by their ids or in bulk.

use anyhow::Result;
use clap::Args;

use super::Filters;
use super::view::describe;
use crate::cli::arguments::{Pair, priority, values};
use crate::cli::connect::{Connect, user};
use crate::cli::output::Output;
use crate::cli::{Exit, say};
use crate::manifest::{ItemState, counted};
use crate::store::Change;

/// Change the values or the priority of a PENDING item
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items set 42 amount=12.50")]
pub struct Set {
    id: i64,
    #[arg(value_name = "KEY=VALUE", required_unless_present = "priority")]
    values: Vec<Pair>,
    /// From 0 to 10, which goes first
    #[arg(long, value_name = "N", value_parser = priority())]
    priority: Option<u8>,
}

/// Try finished items again, each as a new item. In bulk, it takes those in ERROR unless --state says otherwise
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk items restart 42 --set supplier=Acme
  nightdesk items restart --pool invoices --state ERROR")]
pub struct Restart {
    #[command(flatten)]
    selection: Selection,
    /// A corrected value. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Pair>,
    /// In bulk, also restart items whose outcome is unknown, although their work may have been done
    #[arg(long)]
    unknown: bool,
}

/// Cancel PENDING items, which stay on record. Their unique keys are freed, unless --keep-key is given
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk items cancel 42 43
  nightdesk items cancel --pool invoices --load 7")]
pub struct Cancel {
    #[command(flatten)]
    selection: Selection,
    /// Why
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Their work has been done: keep their unique keys, so that the same records are not added again
    #[arg(long)]
    keep_key: bool,
}

/// Delete PENDING items
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk items delete 42
  nightdesk items delete --pool invoices --where supplier=Test")]
pub struct Delete {
    #[command(flatten)]
    selection: Selection,
}

#[derive(Args)]
struct Selection {
    #[arg(value_name = "ID", required_unless_present = "pool", conflicts_with_all = ["pool", "filters"])]
    ids: Vec<i64>,
    /// Every item of this pool that the filters match
    #[arg(long, value_name = "POOL")]
    pool: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

impl Selection {
    /// In bulk with no `--state`, only items in `usual` are taken.
    fn change(self, connect: &Connect, output: Output, change: Change, usual: ItemState) -> Result<Exit> {
        let (store, done) = (connect.open()?, change.past_tense());
        let Some(pool) = self.pool else {
            let (count, items) = store
                .write(move |tx| {
                    let ids = tx.change_items(&self.ids, &change, &user())?;
                    Ok((ids.len(), tx.items_with_ids(&ids)?))
                })
                .wait()?;
            say!("{done} {}", counted(count, "item"));
            if !items.is_empty() {
                output.list(&items, &["ID", "STATE", "ATTEMPT"], |item| {
                    vec![item.id.to_string(), item.state.to_string(), item.attempt.to_string()]
                })?;
            }
            return Ok(Exit::Fine);
        };
        let mut filter = self.filters.on(pool);
        if filter.states.is_empty() {
            filter.states.push(usual);
        }
        let tally = store.change_matching(&filter, self.filters.limit, &change, &user())?;
        say!("{done} {}", counted(tally.changed, "item"));
        if let Some(reason) = &tally.reason {
            say!("passed over {}; the first: {reason}", tally.passed_over);
        }
        output.show(&tally, |_| String::new())?;
        Ok(Exit::Fine)
    }
}

impl Set {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        let values = values(&self.values)?;
        let item = connect.open()?.write(move |tx| tx.edit_item(self.id, &values, self.priority, &user())).wait()?;
        output.show(&item, describe)?;
        Ok(Exit::Fine)
    }
}

impl Restart {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        // Whoever names an item has looked at it.
        let change =
            Change::Restart { set: values(&self.set)?, unknown: self.unknown || self.selection.pool.is_none() };
        self.selection.change(connect, output, change, ItemState::Error)
    }
}

impl Cancel {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        self.selection.change(
            connect,
            output,
            Change::Cancel { message: self.message, keep_key: self.keep_key },
            ItemState::Pending,
        )
    }
}

impl Delete {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        self.selection.change(connect, output, Change::Delete, ItemState::Pending)
    }
}
