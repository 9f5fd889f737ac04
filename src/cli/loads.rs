//! `nightdesk loads`

use anyhow::Result;
use clap::{Args, Subcommand};

use super::arguments::one_of;
use super::connect::Connect;
use super::output::{Format, Output, facts, grid, local_time, optional, plain, printable, span};
use super::{Exit, say};
use crate::load;
use crate::store::{ErrorGroup, Load, LoadDetail, LoadFilter, LoadState, SourceRow, Store};

/// Account for every file, datasource run and import, row by row
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk loads list --state FAILED")]
pub struct Loads {
    #[command(subcommand)]
    command: Command,
    /// How to print [default: table, or csv for `export`]
    #[arg(short = 'o', long = "output", value_enum, global = true, value_name = "FORMAT")]
    format: Option<Format>,
}

#[derive(Subcommand)]
enum Command {
    List(List),
    /// Show a load's receipt, what has become of its rows, and its errors by message
    #[command(after_help = "Example:\n  nightdesk loads show 7")]
    Show {
        id: i64,
    },
    /// Print a load's source rows, each with its state, message and output
    #[command(after_help = "Example:\n  nightdesk loads export 7 > outcome.csv")]
    Export {
        id: i64,
    },
    /// Take a failed or skipped load again, under the manifests as they are applied now
    #[command(after_help = "Example:\n  nightdesk loads retry 7")]
    Retry {
        id: i64,
    },
}

/// List loads, oldest first. A table shows the latest 100
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk loads list --source inbox --state FAILED")]
struct List {
    /// Only those of this parser or datasource, or the imports into this pool
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = one_of::<LoadState>)]
    state: Option<LoadState>,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

const HEADINGS: &[&str] =
    &["ID", "SOURCE", "FILE", "STATE", "RECORDS", "ADDED", "DUPLICATES", "FILTERED", "REJECTED", "CREATED", "MESSAGE"];

fn cells(load: &Load) -> Vec<String> {
    let front = [load.id.to_string(), load.source.clone(), optional(load.file_name.as_ref()), load.state.to_string()];
    let receipt =
        [load.records, load.added, load.duplicates, load.filtered, load.rejected].map(|count| count.to_string());
    front.into_iter().chain(receipt).chain([local_time(load.created_at), optional(load.message.as_ref())]).collect()
}

impl Loads {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let (store, output) = (connect.open()?, Output { format: self.format.unwrap_or(Format::Table) });
        match self.command {
            Command::List(list) => list.print(&store, output)?,
            Command::Show { id } => output.show(&store.read(|db| db.load_detail(id))?, describe)?,
            Command::Export { id } => export(&store, id, self.format.unwrap_or(Format::Csv))?,
            Command::Retry { id } => return report(&store, &load::retry(&store, id)?, output),
        }
        Ok(Exit::Fine)
    }
}

impl List {
    fn print(self, store: &Store, output: Output) -> Result<()> {
        let filter =
            |newest_first| LoadFilter { source: self.source.clone(), state: self.state, kind: None, newest_first };
        let page = |newest_first, after, limit| store.read(|db| db.loads(&filter(newest_first), after, limit));
        output.list_history(self.limit, output.listing(HEADINGS, cells), |load| load.id, page)
    }
}

/// Prints a load that a command has just run or queued, and says what needs a person.
pub fn report(store: &Store, load: &Load, output: Output) -> Result<Exit> {
    let printed = output.show(load, |load| match load.state {
        LoadState::Loading => printable(&format!("{} is queued for a runner\n", load.title())),
        LoadState::Failed if load.records == 0 => printable(&format!("{} failed, and added nothing\n", load.title())),
        _ => printable(&format!("{}: {}\n", load.title(), load.receipt())),
    });
    if let Some(message) = &load.message {
        say!("error: {}", printable(message));
    }
    if load.rejected > 0 {
        for reject in store.read(|db| db.load_rejects(load.id, 0, 5))? {
            say!("rejected line {}: {}", reject.line, printable(&reject.message));
        }
        say!("`nightdesk loads export {}` lists every row with its outcome", load.id);
    }
    if load.needs_attention() { Ok(Exit::NeedsAttention) } else { printed.map(|()| Exit::Fine) }
}

fn describe(LoadDetail { load, summary, errors, log, .. }: &LoadDetail) -> String {
    let about = facts([
        ("load", load.id.to_string()),
        ("source", format!("{} ({})", load.source, load.kind.to_string().to_lowercase())),
        ("file", optional(load.file_name.as_ref())),
        ("state", load.state.to_string()),
        ("fault", optional(load.fault.as_ref().map(|fault| plain(&fault["msgCode"])))),
        ("message", optional(load.message.as_ref())),
        ("input from", optional(load.upstream.map(|id| format!("load {id}")))),
        ("path", optional(load.path.as_ref())),
        ("user", optional(load.user.as_ref())),
        ("revision", load.revision.to_string()),
        ("retries", optional(Some(load.retries).filter(|retries| *retries > 0))),
        ("created", local_time(load.created_at)),
        ("took", span(load.finished_at.map(|end| end.0 - load.started_at))),
    ]);
    let row = |ErrorGroup { state, message, count, first_line }: &ErrorGroup| {
        vec![count.to_string(), state.clone(), optional(*first_line), optional(message.as_ref())]
    };
    let errors =
        (!errors.is_empty()).then(|| grid(&["ROWS", "STATE", "FIRST LINE", "MESSAGE"], errors.iter().map(row)));
    let log = (!log.is_empty()).then(|| printable(&format!("stderr:\n{}\n", log.trim_end().replace("\r\n", "\n"))));
    [about, format!("{summary}\n")].into_iter().chain(errors).chain(log).collect::<Vec<_>>().join("\n")
}

fn export(store: &Store, id: i64, format: Format) -> Result<()> {
    let load = store.read(|db| db.load(id))?;
    if format == Format::Csv {
        return Ok(load::write_csv(store, &load, std::io::stdout().lock())?);
    }
    let fields = load.field_names.unwrap_or_default();
    let headings: Vec<_> =
        ["LINE", "STATE"].into_iter().chain(fields.iter().map(String::as_str)).chain(["MESSAGE"]).collect();
    let mut listing = Output { format }.listing(&headings, |row: &SourceRow| {
        let values = fields.iter().map(|name| optional(row.values.get(name).map(plain)));
        [row.line.to_string(), row.state.to_string()]
            .into_iter()
            .chain(values)
            .chain([optional(row.message.as_ref())])
            .collect()
    });
    for page in store.load_rows(id) {
        listing.page(&page?)?;
    }
    listing.finish()
}
