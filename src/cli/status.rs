//! `nightdesk status`

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::connect::Connect;
use super::output::{Format, Output, grid, local_time, printable};
use crate::manifest::ItemState;
use crate::store::{self, PoolStatus};

/// Show how everything stands, and why whatever is not moving is not
#[derive(Args)]
#[command(after_help = "Examples:\n  nightdesk status\n  nightdesk status -o json")]
pub struct Status {
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub fn run(self, connect: &Connect) -> Result<Exit> {
        let status = connect.open()?.read(|db| db.status())?;
        if self.output.format == Format::Csv {
            self.output.list(&status.datapools, &[], |_| Vec::new())?;
        } else {
            self.output.show(&status, describe)?;
        }
        Ok(Exit::Fine)
    }
}

/// A table, and under it the reasons of its rows. Nothing at all without rows.
fn section<T>(
    headings: &[&str],
    rows: &[T],
    cells: impl Fn(&T) -> Vec<String>,
    reason: impl Fn(&T) -> Option<&String>,
) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let reasons = rows.iter().filter_map(|row| Some(format!("  {}: {}\n", cells(row)[0], reason(row)?)));
    grid(headings, rows.iter().map(&cells)) + &printable(&reasons.collect::<String>()) + "\n"
}

fn datasource_cells(source: &store::DatasourceStatus) -> Vec<String> {
    let last = (source.last_load.as_ref())
        .map(|load| format!("{} {} at {}, {}", load.id, load.state, local_time(load.finished_at), load.receipt()));
    let running = source.running.map(|id| format!("load {id}"));
    vec![source.name.clone(), running.unwrap_or_default(), source.queued.to_string(), last.unwrap_or_default()]
}

fn schedule_cells(store::ScheduleStatus { timer, .. }: &store::ScheduleStatus) -> Vec<String> {
    let next = timer.next_run.map_or_else(|| "never".into(), local_time);
    vec![timer.name.clone(), timer.kind.to_string(), timer.schedule.clone(), next]
}

fn describe(status: &store::Status) -> String {
    let pool_headings: Vec<&str> =
        ["DATAPOOL", "STATE"].into_iter().chain(ItemState::ALL.iter().map(Into::into)).collect();
    let pool_cells = |pool: &PoolStatus| {
        let counts = pool.counts.values().map(ToString::to_string);
        [pool.name.clone(), pool.condition().into()].into_iter().chain(counts).collect()
    };
    let sections = [
        section(
            &["PARSER", "FOLDER", "LOADING", "WAITING"],
            &status.parsers,
            |parser| {
                let (loading, waiting) = (parser.loading.join(", "), parser.waiting_files.to_string());
                vec![parser.name.clone(), parser.input_directory.clone(), loading, waiting]
            },
            |parser| parser.reason.as_ref(),
        ),
        section(&pool_headings, &status.datapools, pool_cells, |pool| pool.reason.as_ref()),
        section(
            &["AUTOMATION", "MODE", "RUNNING", "PENDING TASKS"],
            &status.automations,
            |bot| {
                let running = format!("{} of {}", bot.running, bot.concurrency);
                vec![bot.name.clone(), bot.mode.to_string(), running, bot.pending.to_string()]
            },
            |bot| bot.reason.as_ref(),
        ),
        section(&["DATASOURCE", "RUNNING", "QUEUED", "LAST LOAD"], &status.datasources, datasource_cells, |it| {
            it.reason.as_ref()
        }),
        section(&["SCHEDULE OF", "KIND", "CRON", "NEXT RUN"], &status.schedules, schedule_cells, |it| {
            it.reason.as_ref()
        }),
        section(
            &["RUNNER", "PROCESSES", "LABELS", "SINCE", "URL"],
            &status.runners,
            |runner| {
                let processes = format!("{} of {}", runner.processes, runner.max_processes);
                vec![
                    runner.name.clone(),
                    processes,
                    runner.labels.join(", "),
                    local_time(runner.started_at),
                    runner.url.clone(),
                ]
            },
            |_| None,
        ),
    ];
    let footer = match (status.revision, status.runners.len()) {
        (0, _) => "nothing has been applied; run `nightdesk apply`".to_owned(),
        (revision, 0) => format!("revision {revision}; no runner is up, start one with `nightdesk run`"),
        (revision, _) => match &status.reason {
            Some(reason) => format!("revision {revision}; {reason}"),
            None => format!("revision {revision}"),
        },
    };
    sections.concat() + &footer + "\n"
}
