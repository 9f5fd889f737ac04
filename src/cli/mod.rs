//! The command line. Each command reads its arguments, calls one operation and prints.
//!
//! Data goes to stdout and everything else to stderr.

mod graph;
mod logging;
mod schema;
mod validate;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Turns dropped files and script output into durable work items, and starts the bots that work them off.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Options,
}

#[derive(Subcommand)]
enum Command {
    Validate(validate::Validate),
    Schema(schema::Schema),
    Graph(graph::Graph),
}

/// How a command ended. Usage errors exit with 2, through clap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    CouldNot = 1,
    /// The command did its work, and found something that needs a person.
    NeedsAttention = 3,
    NothingFound = 4,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logging.install();
    let exit = dispatch(cli).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return Exit::Fine;
        }
        say!("error: {error:#}");
        Exit::CouldNot
    });
    ExitCode::from(exit as u8)
}

fn dispatch(cli: Cli) -> anyhow::Result<Exit> {
    match cli.command {
        Command::Validate(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Graph(command) => command.run(),
    }
}

/// A reader such as `head` has seen enough, which is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|io| io.kind() == ErrorKind::BrokenPipe)
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when nobody is reading.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}
use say;
