//! What a bot does with items: add, claim and report.

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::view::describe;
use crate::cli::arguments::{Pair, priority, time, values};
use crate::cli::connect::{Connect, user};
use crate::cli::output::Output;
use crate::cli::{Exit, say};
use crate::http::{AddReceipt, Claimed, Placed, Settled};
use crate::rules::{ErrorType, Verdict};
use crate::store::{Addition, Claim, Exchange, Report};

/// Add one item, and print it
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items add invoices invoice=A-1001 amount=12.50 --priority 5")]
pub struct Add {
    pool: String,
    #[arg(value_name = "KEY=VALUE")]
    values: Vec<Pair>,
    /// From 0 to 10, which goes first
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = priority())]
    priority: u8,
    /// A time such as 2027-03-01T08:00, or a duration from now such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    not_before: Option<String>,
}

/// Claim the next ready item, and print it. Exits with 4 if there is none
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items next invoices -o json")]
pub struct Next {
    /// In a task, its own pool by default
    #[arg(env = "NIGHTDESK_DATAPOOL")]
    pool: String,
}

/// Report an item as DONE
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items done 42 --set document=5100023")]
pub struct Done {
    id: i64,
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// A value of the item's output. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Pair>,
}

/// Report an item as an ERROR
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk items error 42 --business --message 'unknown supplier'")]
pub struct Failed {
    id: i64,
    /// The item itself is at fault, so that trying again is no use
    #[arg(long)]
    business: bool,
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
}

impl Add {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        let values = values(&self.values)?;
        let placed = if let Some(remote) = connect.remote()? {
            let body = json!([{"values": values, "priority": self.priority, "notBefore": self.not_before}]);
            let mut receipt: AddReceipt = remote.post(&["datapools", &self.pool, "items"], Some("full=true"), &body)?;
            receipt.items.pop().context("the item was not answered")?
        } else {
            let written = connect.open()?.write(move |tx| {
                let not_before = self.not_before.as_deref().map(|text| tx.time_from(text)).transpose()?;
                let addition = Addition { values: values.clone(), priority: self.priority, not_before };
                let added = tx.add_items(&self.pool, &[addition], &user())?.swap_remove(0);
                Ok(Placed { item: added.item(tx)?, id: added.id, duplicate: added.duplicate })
            });
            written.wait()?
        };
        if placed.duplicate {
            say!("nothing was added: it is a duplicate of item {}", placed.id);
        }
        placed.item.map_or(Ok(()), |item| output.show(&item, describe))?;
        Ok(Exit::Fine)
    }
}

impl Next {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        ensure!(!self.pool.is_empty(), "this task has no pool of its own; name one, as in `items next invoices`");
        let items = if let Some(remote) = connect.remote()? {
            remote.post::<Claimed>(&["datapools", &self.pool, "claim"], None, &json!({}))?.items
        } else {
            let claim = Some(Claim { pool: self.pool, max: 1, unless_stalled: false });
            let exchange = Exchange { actor: user(), reports: Vec::new(), claim };
            connect.open()?.write(move |tx| tx.exchange(&exchange)).wait()?.items
        };
        let Some(item) = items.first() else { return Ok(Exit::NothingFound) };
        output.show(item, describe)?;
        Ok(Exit::Fine)
    }
}

impl Done {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let output = Some(values(&self.set)?).filter(|output| !output.is_empty());
        report(connect, Report { message: self.message, output, ..Report::done(self.id) })
    }
}

impl Failed {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let error_type = if self.business { ErrorType::Business } else { ErrorType::System };
        report(connect, Report::error(self.id, error_type, self.message))
    }
}

fn report(connect: &Connect, report: Report) -> Result<Exit> {
    let id = report.id;
    let mut answers = if let Some(remote) = connect.remote()? {
        remote.post::<Settled>(&["reports"], None, &[report])?.reports
    } else {
        let exchange = Exchange { actor: user(), reports: vec![report], claim: None };
        connect.open()?.write(move |tx| tx.exchange(&exchange)).wait()?.reports
    };
    if answers.pop().context("the report was not answered")?.into_result()? == Verdict::Repeated {
        say!("item {id} had been reported so already");
    }
    Ok(Exit::Fine)
}
