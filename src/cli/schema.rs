//! `nightdesk schema`

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::{Exit, say};
use crate::manifest::{self, counted};

/// Print the JSON schema of a manifest, for an editor
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk schema --out schemas
  nightdesk schema --reference | less")]
pub struct Schema {
    /// Write a file for each kind, and one for any manifest, into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print every key with its default and meaning, as Markdown
    #[arg(long, conflicts_with = "out")]
    reference: bool,
}

impl Schema {
    pub fn run(self) -> anyhow::Result<Exit> {
        if let Some(folder) = self.out {
            let files = manifest::schema::files();
            fs::create_dir_all(&folder)
                .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)))
                .with_context(|| format!("cannot write the schemas to `{}`", folder.display()))?;
            say!("wrote {} to `{}`", counted(files.len(), "schema"), folder.display());
        } else {
            let text = if self.reference { manifest::reference() } else { format!("{:#}\n", manifest::schema::any()) };
            std::io::stdout().write_all(text.as_bytes())?;
        }
        Ok(Exit::Fine)
    }
}
