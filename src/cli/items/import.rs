//! `nightdesk items import`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::cli::connect::{Connect, user};
use crate::cli::output::Output;
use crate::cli::{Exit, loads};
use crate::load::disk::Failing;
use crate::load::{self, ImportOptions, Input};

/// Load a CSV, XLSX or JSONL file into a pool, and print the receipt. An interrupted import goes on when it is repeated
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk items import invoices march.xlsx
  nightdesk items import invoices old.csv --encoding windows-1252")]
pub struct Import {
    pool: String,
    /// Its extension tells its type. `-` is delimited text on stdin
    file: PathBuf,
    /// The file's encoding [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// An applied Format to read it by, in place of the pool's schema
    #[arg(long = "format", value_name = "NAME")]
    format_name: Option<String>,
    /// The record type that makes items, if the Format has several
    #[arg(long, value_name = "NAME", requires = "format_name")]
    record: Option<String>,
}

impl Import {
    pub fn run(self, connect: &Connect, output: Output) -> Result<Exit> {
        let store = connect.open()?;
        store.read(|db| db.pool_named(&self.pool))?;
        let (file, is_kept) = open(&self.file)?;
        let import = load::Import {
            pool: &self.pool,
            input: Input::new(file, &self.file)?,
            path: is_kept.then_some(&self.file),
            options: ImportOptions { format: self.format_name, record: self.record, encoding: self.encoding },
            actor: &user(),
        };
        loads::report(&store, &import.run(&store)?, output)
    }
}

/// The file, and whether it can be read again by its path. A pipe cannot, so it is saved first.
fn open(path: &Path) -> Result<(File, bool)> {
    let mut pipe: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        ensure!(!path.is_dir(), "`{}` is a folder; name a file in it", path.display());
        let file = File::open(path).failing("read", path)?;
        if file.metadata()?.is_file() {
            return Ok((file, true));
        }
        Box::new(file)
    };
    let saved = tempfile::tempfile().and_then(|mut file| std::io::copy(&mut pipe, &mut file).map(|_| file));
    Ok((saved.context("cannot save the input to a temporary file")?, false))
}
