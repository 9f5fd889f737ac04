//! `nightdesk backup` and `copy`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;

use super::connect::Connect;
use super::{Exit, say};
use crate::store::Location;

/// Write a consistent copy of a SQLite store to a new file, also while a runner works on it
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk backup backups/2027-01-31.db")]
pub struct Backup {
    file: PathBuf,
}

/// Move a SQLite store to PostgreSQL with its whole history. Stop its runner first
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk copy postgres://nightdesk@db/nightdesk")]
pub struct Copy {
    /// A postgres:// URL, of a database or schema that nightdesk has not used
    #[arg(required_unless_present = "undo")]
    target: Option<String>,
    /// Let the SQLite store take changes again, after a copy that failed or that you have given up
    #[arg(long, conflicts_with = "target")]
    undo: bool,
}

impl Backup {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        connect.open()?.back_up(&self.file)?;
        say!("wrote `{}`; to restore it, put it in an empty store folder as `nightdesk.db`", self.file.display());
        Ok(Exit::Fine)
    }
}

impl Copy {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let Some(target) = self.target else { return undo(connect) };
        let target: Location = target.parse().map_err(|why| anyhow!("{why}"))?;
        let rows = connect.open()?.move_to(&target)?;
        say!("copied {rows} rows to `{target}`; point `--store` or NIGHTDESK_STORE there from now on");
        Ok(Exit::Fine)
    }
}

fn undo(connect: &Connect) -> Result<Exit> {
    if connect.open_as_it_is()?.undo_move()? {
        say!("this store takes changes again; it knows nothing of what was done in its copy");
    } else {
        say!("this store has not been copied");
    }
    Ok(Exit::Fine)
}
