//! `nightdesk init`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::output::printable;
use super::{Exit, say};
use crate::rules::shell_word;
use crate::scaffold::{self, Hints};

/// Write a workspace that runs: manifests, a bot, Tests and a CI workflow. It overwrites nothing
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk init demo
  nightdesk init payables --from invoices.csv --encoding windows-1252")]
pub struct Init {
    /// The folder to write into, which is made if need be
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// A CSV file or a workbook, from which the columns, their types and their spellings are worked out
    #[arg(long = "from", value_name = "SAMPLE")]
    sample: Option<PathBuf>,
    /// The sample's encoding, unless it is UTF-8 or starts with a byte-order mark
    #[arg(long, requires = "sample")]
    encoding: Option<String>,
    /// The sample's delimiter, unless it is a comma, a semicolon, a tab or a bar
    #[arg(long, requires = "sample")]
    delimiter: Option<String>,
    /// The sheet to read, unless it is the workbook's first
    #[arg(long, requires = "sample", value_name = "NAME")]
    sheet: Option<String>,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let hints = Hints { encoding: self.encoding, delimiter: self.delimiter, sheet: self.sheet };
        let written = scaffold::init(&self.folder, self.sample.as_deref(), &hints)?;
        let is_schema = |file: &Path| file.parent().is_some_and(|folder| folder.ends_with("schemas"));
        let shown =
            written.files.iter().map(|file| if is_schema(file) { file.with_file_name("") } else { file.clone() });
        for file in shown.collect::<indexmap::IndexSet<_>>() {
            say!("wrote {}", printable(&file.to_string_lossy()));
        }
        for note in &written.notes {
            say!("note: {}", printable(note));
        }
        say!("\nNext:");
        if self.folder != Path::new(".") {
            say!("  cd {}", shell_word(&self.folder.to_string_lossy()));
        }
        say!("  nightdesk validate\n  nightdesk test\n  nightdesk run --once manifests");
        say!("  nightdesk items list {}", written.pool);
        Ok(Exit::Fine)
    }
}
