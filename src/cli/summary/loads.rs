//! The part of the summary that is about files and loads.

use std::fmt::Write;

use serde::Serialize;

use crate::cli::output::{grid, optional};
use crate::clock::Millis;
use crate::manifest::counted;
use crate::store::{DatasourceStatus, Db, Load, LoadState, ParserStatus, Result, RunTotals, Status};

const LOADS_NAMED: usize = 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// For each parser and datasource that has loaded anything.
    sources: Vec<RunTotals>,
    /// The first that failed, rejected a record, or whose post script failed.
    troubled_loads: Vec<Load>,
    /// Those that leave a file behind, or cannot go on.
    parsers: Vec<ParserStatus>,
    /// Those that leave a load in their queue.
    datasources: Vec<DatasourceStatus>,
    /// Why records of DONE items could not be written to their folders.
    unwritten: Vec<String>,
}

impl Summary {
    pub fn since(db: &Db, start: Millis, status: &Status) -> Result<Self> {
        let is_left = |parser: &&ParserStatus| {
            parser.blocked || parser.stopped || parser.waiting_files + parser.unacknowledged > 0
        };
        let unwritten = status.automations.iter().filter(|bot| bot.unwritten > 0).filter_map(|bot| {
            Some(format!(
                "{}: {} to write; {}",
                bot.name,
                counted(bot.unwritten as usize, "record"),
                bot.reason.as_ref()?
            ))
        });
        Ok(Self {
            sources: db.load_totals_since(start)?,
            troubled_loads: db.troubled_loads_since(start, LOADS_NAMED)?,
            parsers: status.parsers.iter().filter(is_left).cloned().collect(),
            datasources: status.datasources.iter().filter(|it| it.queued + it.failed > 0).cloned().collect(),
            unwritten: unwritten.collect(),
        })
    }

    pub fn needs_attention(&self) -> bool {
        !self.troubled_loads.is_empty() || self.parsers.iter().any(|parser| parser.stopped)
    }

    /// Whether a file or folder could not be used.
    pub fn is_blocked(&self) -> bool {
        self.parsers.iter().any(|parser| parser.blocked) || !self.unwritten.is_empty()
    }

    pub fn table(&self) -> String {
        if self.sources.is_empty() {
            return String::new();
        }
        let row = |totals: &RunTotals| {
            let RunTotals { source, loads, failed, skipped, records, added, duplicates, filtered, rejected } = totals;
            let figures = [loads, failed, skipped, records, added, duplicates, filtered, rejected];
            [source.clone()].into_iter().chain(figures.map(ToString::to_string)).collect()
        };
        let headings =
            ["SOURCE", "LOADS", "FAILED", "SKIPPED", "RECORDS", "ADDED", "DUPLICATES", "FILTERED", "REJECTED"];
        grid(&headings, self.sources.iter().map(row)) + "\n"
    }

    pub fn remarks(&self) -> String {
        let mut text = String::new();
        for load in &self.troubled_loads {
            let what = match (load.state, &load.message) {
                (LoadState::Failed, message) => format!(" failed: {}", optional(message.as_ref())),
                (_, Some(message)) => format!(": {message}"),
                (_, None) => format!(" rejected {}", counted(load.rejected as usize, "record")),
            };
            let _ = writeln!(text, "{}{what}; see `nightdesk loads show {}`", load.title(), load.id);
        }
        for parser in &self.parsers {
            let _ = writeln!(text, "{}: {}", parser.name, parser.hindrances.join("; "));
        }
        for DatasourceStatus { name, queued, failed, .. } in &self.datasources {
            let _ = writeln!(text, "{name}: {queued} queued, {failed} waiting for a retry; see `nightdesk status`");
        }
        self.unwritten.iter().fold(text, |text, line| text + line + "\n")
    }
}
