//! `nightdesk validate`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Exit, say};
use crate::manifest::{Diagnostics, counted};
use crate::workflow::Workflow;

/// Check manifests, and show every mistake with its place. Needs no store, secret or network
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk validate
  nightdesk validate --strict --format github manifests")]
pub struct Validate {
    /// Manifest files, or folders to search for them
    #[arg(value_name = "PATH", default_value = "manifests")]
    paths: Vec<PathBuf>,
    /// How mistakes are written
    #[arg(long, short_alias = 'o', value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// With the lines concerned, on stderr
    Text,
    /// One object a line, on stdout
    Json,
    /// Annotations for GitHub Actions, on stdout
    Github,
}

impl Validate {
    pub fn run(self) -> anyhow::Result<Exit> {
        let outcome = Workflow::validate(&self.paths);
        let found = outcome.as_ref().map_or_else(|found| found, Workflow::warnings);
        // A reader that leaves early must not turn a failure into a success.
        let printed = self.print(found);
        match &outcome {
            Ok(workflow) if found.is_empty() || !self.strict => {
                let warnings = if found.is_empty() { String::new() } else { format!(", with {}", found.tally()) };
                let count = workflow.specs().len() + workflow.tests().len();
                say!("{} {} valid{warnings}", counted(count, "manifest"), if count == 1 { "is" } else { "are" });
                printed?;
                Ok(Exit::Fine)
            }
            _ => {
                say!("the manifests have {}", found.tally());
                Ok(Exit::CouldNot)
            }
        }
    }

    fn print(&self, found: &Diagnostics) -> std::io::Result<()> {
        let mut out = std::io::stdout().lock();
        match self.format {
            Format::Text => show(found),
            Format::Json => found.shown().try_for_each(|one| writeln!(out, "{}", one.to_json()))?,
            Format::Github => found.shown().try_for_each(|one| writeln!(out, "{}", one.to_github()))?,
        }
        Ok(())
    }
}

/// Writes errors and warnings to stderr, in colour on a terminal.
pub fn show(found: &Diagnostics) {
    if !found.is_empty() {
        let colored = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
        say!("{}\n", found.render(colored));
    }
}
