//! `nightdesk graph`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::Exit;
use crate::workflow::{Drawing, Workflow};

/// Draw how data flows through the manifests, with each trigger on its edge
#[derive(Args)]
#[command(after_help = "Examples:
  nightdesk graph
  nightdesk graph --format dot | dot -Tsvg > flow.svg")]
pub struct Graph {
    /// Manifest files, or folders to search for them
    #[arg(value_name = "PATH", default_value = "manifests")]
    paths: Vec<PathBuf>,
    /// The notation
    #[arg(long, short_alias = 'o', value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Mermaid,
    Dot,
    Json,
}

impl Graph {
    pub fn run(self) -> anyhow::Result<Exit> {
        let workflow = Workflow::validate(&self.paths)?;
        let graph = workflow.graph();
        let text = match self.format {
            Format::Text => Drawing::Text(graph).to_string(),
            Format::Mermaid => Drawing::Mermaid(graph).to_string(),
            Format::Dot => Drawing::Dot(graph).to_string(),
            Format::Json => serde_json::to_string(graph)? + "\n",
        };
        std::io::stdout().write_all(text.as_bytes())?;
        Ok(Exit::Fine)
    }
}
