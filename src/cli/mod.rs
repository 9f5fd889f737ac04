//! The command line. Each command reads its arguments, calls one operation and prints.
//!
//! Data goes to stdout and everything else to stderr.

mod apply;
mod arguments;
mod connect;
mod console;
mod copy;
mod graph;
mod init;
mod items;
mod listen;
mod loads;
mod logging;
mod output;
mod parse;
mod pools;
mod posts;
mod reload;
mod remote;
mod run;
mod schema;
mod stand_in;
mod status;
mod summary;
mod tasks;
mod test;
mod tokens;
mod validate;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Turns dropped files and script output into durable work items, and starts the bots that work them off.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connect: connect::Connect,
    #[command(flatten)]
    logging: logging::Options,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Validate(validate::Validate),
    Test(test::Test),
    Plan(apply::Plan),
    Apply(apply::Apply),
    Run(run::Run),
    Status(status::Status),
    Items(items::Items),
    Pools(pools::Pools),
    Tasks(tasks::Tasks),
    Loads(loads::Loads),
    Reload(reload::Reload),
    Tokens(tokens::Tokens),
    Console(console::Console),
    Revisions(apply::Revisions),
    Backup(copy::Backup),
    Copy(copy::Copy),
    Schema(schema::Schema),
    Graph(graph::Graph),
    Parse(parse::Parse),
    #[command(hide = true)]
    StandIn(stand_in::StandIn),
    /// Print the completions for a shell
    #[command(
        after_help = "Example:\n  nightdesk completions bash > ~/.local/share/bash-completion/completions/nightdesk"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// A mistake in the command line that clap cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    CouldNot = 1,
    /// As for the mistakes that clap finds.
    Usage = 2,
    /// The command did its work, and found something that needs a person.
    NeedsAttention = 3,
    NothingFound = 4,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logging.install(matches!(cli.command, Command::Test(_)));
    let exit = dispatch(cli).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return Exit::Fine;
        }
        say!("error: {error:#}");
        if error.is::<Misuse>() { Exit::Usage } else { Exit::CouldNot }
    });
    ExitCode::from(exit as u8)
}

fn dispatch(cli: Cli) -> anyhow::Result<Exit> {
    let connect = &cli.connect;
    match cli.command {
        Command::Init(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::StandIn(command) => command.run(),
        Command::Validate(command) => command.run(),
        Command::Plan(command) => command.run(connect),
        Command::Apply(command) => command.run(connect),
        Command::Run(command) => command.run(connect),
        Command::Status(command) => command.run(connect),
        Command::Items(command) => command.run(connect),
        Command::Pools(command) => command.run(connect),
        Command::Tasks(command) => command.run(connect),
        Command::Loads(command) => command.run(connect),
        Command::Reload(command) => command.run(connect),
        Command::Tokens(command) => command.run(connect),
        Command::Console(command) => command.run(connect),
        Command::Revisions(command) => command.run(connect),
        Command::Backup(command) => command.run(connect),
        Command::Copy(command) => command.run(connect),
        Command::Schema(command) => command.run(),
        Command::Graph(command) => command.run(),
        Command::Parse(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "nightdesk", &mut script);
            output::print(&String::from_utf8(script)?).map(|()| Exit::Fine)
        }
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
