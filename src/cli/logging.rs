//! The program's own log, on stderr.

use std::io::IsTerminal;

use clap::{ArgAction, Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::load::AboveBars;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
#[group(id = "logging")]
pub struct Options {
    /// Log more: -v for each item and task, -vv for everything
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    /// How log lines are written
    #[arg(long, global = true, value_enum, default_value_t = LogFormat::Text, value_name = "FORMAT")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Options {
    /// With `only_if_asked`, nothing is logged without `-v`.
    pub fn install(&self, only_if_asked: bool) {
        let level = match self.verbose {
            0 if only_if_asked => return,
            0 => Level::INFO,
            1 => Level::DEBUG,
            _ => Level::TRACE,
        };
        let lines =
            tracing_subscriber::fmt::layer().with_writer(|| AboveBars).with_target(false).log_internal_errors(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("nightdesk", level)).init();
    }
}
