//! `nightdesk tasks`

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::arguments::{Pair, one_of, priority, time, values};
use super::connect::{Connect, user};
use super::output::{Output, actions, facts, local_time, optional, print, printable, span};
use super::posts::{self, Download, Scope};
use super::{Exit, say};
use crate::rules::{Cause, TaskState};
use crate::store::{NewTask, Store, Task, TaskDetail, TaskFilter};

const FOLLOW_EVERY: Duration = Duration::from_millis(100);

/// List, start and stop the runs of automations, and read their logs
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk tasks list --state FAILED")]
pub struct Tasks {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    List(List),
    /// Show a task, with all that its bot posted
    #[command(after_help = "Example:\n  nightdesk tasks show 12")]
    Show {
        id: i64,
    },
    Start(Start),
    /// Cancel a pending task, or end a running one's processes. Items that it holds become TIMEOUT
    #[command(after_help = "Example:\n  nightdesk tasks stop 12")]
    Stop {
        id: i64,
    },
    /// Ask a task's bot to stop by itself. It sees that as `interrupted`; nothing is ended
    #[command(after_help = "Example:\n  nightdesk tasks interrupt 12")]
    Interrupt {
        id: i64,
    },
    /// List the alerts, messages, errors and log entries that bots posted, oldest first
    #[command(after_help = "Example:\n  nightdesk tasks posts 12 -o json")]
    Posts(Scope),
    /// List the files that bots uploaded, oldest first
    #[command(after_help = "Example:\n  nightdesk tasks artifacts 12")]
    Artifacts(Scope),
    Download(Download),
    /// Print what a task's processes wrote
    #[command(after_help = "Example:\n  nightdesk tasks logs 12 --follow")]
    Logs {
        id: i64,
        /// Go on printing until the task ends
        #[arg(short, long)]
        follow: bool,
    },
}

/// List tasks, oldest first. A table shows the latest 100
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk tasks list --automation post-invoice --state FAILED")]
struct List {
    /// Only this automation's
    #[arg(long, value_name = "NAME")]
    automation: Option<String>,
    /// Only this pool's
    #[arg(long, value_name = "POOL")]
    pool: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = one_of::<TaskState>)]
    state: Option<TaskState>,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

/// Queue a task for a runner to start, and print it
#[derive(Args)]
#[command(after_help = "Example:\n  nightdesk tasks start month-end period=2027-01")]
struct Start {
    automation: String,
    /// Laid over the automation's own parameters
    #[arg(value_name = "KEY=VALUE")]
    parameters: Vec<Pair>,
    /// The pool to work off. By default, those whose defaultAutomation it is
    #[arg(long, value_name = "POOL")]
    pool: Option<String>,
    /// From 0 to 10, which goes first
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = priority())]
    priority: u8,
    /// A time such as 2027-03-01T08:00, or a duration from now such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    not_before: Option<String>,
}

const HEADINGS: &[&str] = &["ID", "AUTOMATION", "DATAPOOL", "STATE", "ITEMS", "CREATED", "TOOK", "MESSAGE"];

fn took(task: &Task) -> String {
    span(task.started_at.zip(task.finished_at).map(|(start, end)| end.0 - start.0))
}

fn cells(task: &Task) -> Vec<String> {
    let (pool, message) = (optional(task.datapool.as_ref()), optional(task.message.as_ref()));
    let (state, items, created) = (task.state.to_string(), task.items.to_string(), local_time(task.created_at));
    vec![task.id.to_string(), task.automation.clone(), pool, state, items, created, took(task), message]
}

impl Tasks {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let (store, output) = (connect.open()?, self.output);
        match self.command {
            Command::List(list) => list.print(&store, output)?,
            Command::Show { id } => show(&store, id, output)?,
            Command::Start(start) => output.list(&start.queue(&store)?, HEADINGS, cells)?,
            Command::Stop { id } => {
                let task = store.write(move |tx| tx.stop_task(id, &user())).wait()?;
                say!("task {id} is {}", if task.state.is_finished() { "canceled" } else { "being stopped" });
            }
            Command::Interrupt { id } => {
                store.write(move |tx| tx.interrupt_task(id, &user())).wait()?;
                say!("task {id} is marked as interrupted");
            }
            Command::Posts(scope) => scope.print_posts(&store, output)?,
            Command::Artifacts(scope) => scope.print_artifacts(&store, output)?,
            Command::Download(download) => download.run(&store)?,
            Command::Logs { id, follow } => logs(&store, id, follow, output)?,
        }
        Ok(Exit::Fine)
    }
}

impl List {
    fn print(self, store: &Store, output: Output) -> Result<()> {
        let filter = TaskFilter { automation: self.automation, pool: self.pool, state: self.state, newest_first: true };
        let page = |newest_first, after, limit| {
            store.read(|db| db.tasks(&TaskFilter { newest_first, ..filter.clone() }, after, limit))
        };
        output.list_history(self.limit, output.listing(HEADINGS, cells), |task| task.id, page)
    }
}

impl Start {
    fn queue(self, store: &Store) -> Result<Vec<Task>> {
        let (parameters, Self { automation, pool, priority, not_before, .. }) = (values(&self.parameters)?, self);
        let not_before = not_before.map(|text| store.read(|db| db.time_from(&text))).transpose()?;
        let new = NewTask { automation, pool, parameters, priority, not_before };
        Ok(store.write(move |tx| tx.start_task(&new, Cause::Manual, Some(&user()))).wait()?)
    }
}

fn show(store: &Store, id: i64, output: Output) -> Result<()> {
    let detail = store.read(|db| db.task_detail(id, usize::MAX))?;
    output.show(&detail, |TaskDetail { task, actions: history, posts, artifacts }| {
        let parameters = Some(&task.parameters).filter(|given| !given.is_empty());
        let about = facts([
            ("task", format!("{} of {}", task.id, task.automation)),
            ("state", task.state.to_string()),
            ("message", optional(task.message.as_ref())),
            ("its bot said", optional(task.finish.as_ref())),
            ("exit code", optional(task.exit_code)),
            ("datapool", optional(task.datapool.as_ref())),
            ("items", task.items.to_string()),
            ("cause", task.cause.to_string()),
            ("test", optional(task.test.then_some("yes"))),
            ("user", optional(task.user.as_ref())),
            ("parameters", optional(parameters.map(|given| serde_json::Value::from(given.clone())))),
            ("runner", optional(task.runner.as_ref())),
            ("revision", optional(task.revision)),
            ("created", local_time(task.created_at)),
            ("not before", local_time(task.not_before)),
            ("started", local_time(task.started_at)),
            ("took", took(task)),
        ]);
        let history = (!history.is_empty()).then(|| actions(history));
        let parts = [Some(about), history, posts::table(posts), posts::table(artifacts)];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    })
}

fn logs(store: &Store, id: i64, follow: bool, output: Output) -> Result<()> {
    let mut after = 0;
    loop {
        let (task, entries) = store.read(|db| Ok((db.task(id)?, db.task_log(id, after, 100)?)))?;
        match entries.last() {
            Some(last) => after = last.id,
            None if !follow || task.state.is_finished() => return Ok(()),
            None => {
                std::thread::sleep(FOLLOW_EVERY);
                store.catch_up()?;
            }
        }
        if output.is_table() {
            let text: String = entries.iter().map(|entry| entry.text.as_str()).collect();
            print(&if std::io::stdout().is_terminal() { printable(&text.replace("\r\n", "\n")) } else { text })?;
        } else {
            output.list(&entries, &[], |_| Vec::new())?;
        }
    }
}
