//! `nightdesk pools`

use anyhow::Result;
use clap::{Args, Subcommand};

use super::connect::{Connect, user};
use super::output::print;
use super::{Exit, say};

/// Pause and resume a pool, or print an example file for it
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk pools deactivate invoices")]
pub struct Pools {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Have a pool hand out items again, after a pause, an abort or a stall
    #[command(after_help = "Example:\n  nightdesk pools activate invoices")]
    Activate { pool: String },
    /// Pause a pool. It goes on accepting items, and hands out none
    #[command(after_help = "Example:\n  nightdesk pools deactivate invoices")]
    Deactivate { pool: String },
    /// Print an example CSV file, to fill in for `items import`
    #[command(after_help = "Example:\n  nightdesk pools template invoices > invoices.csv")]
    Template { pool: String },
}

impl Pools {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let store = connect.open()?;
        let (pool, active) = match self.command {
            Command::Activate { pool } => (pool, true),
            Command::Deactivate { pool } => (pool, false),
            Command::Template { pool } => {
                print(&store.read(|db| db.pool_named(&pool))?.0.example_csv())?;
                return Ok(Exit::Fine);
            }
        };
        let name = pool.clone();
        store.write(move |tx| tx.set_pool_active(&name, active, &user())).wait()?;
        say!("`{pool}` is {}", if active { "active" } else { "inactive" });
        Ok(Exit::Fine)
    }
}
