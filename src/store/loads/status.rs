//! How each parser stands, and what the loads of a run came to.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Load, Step};
use crate::clock::{Millis, Timestamp};
use crate::manifest::counted;
use crate::store::sql::{args, record, stored_as_json};
use crate::store::{Db, Result, Runner, Tx};
use crate::workflow::{Parser, Workflow};

/// The files that a reason names. `waiting` has more.
const FILES_NAMED: usize = 3;

/// What a runner found when it last looked into a parser's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// A file or folder that cannot be used.
    pub trouble: Option<String>,
    /// The first of the files that it left there.
    pub waiting: Vec<WaitingFile>,
    pub waiting_files: usize,
}

stored_as_json!(Sighting);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WaitingFile {
    pub file: String,
    /// Completes a sentence that begins with the file's name.
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParserStatus {
    pub name: String,
    pub input_directory: String,
    /// The files that are being loaded.
    pub loading: Vec<String>,
    /// How many files are left in its folder, and the first of them.
    pub waiting_files: usize,
    pub waiting: Vec<WaitingFile>,
    /// Under CLIENT, the files whose jobs are not all worked off.
    pub unacknowledged: usize,
    /// By `onFileError: STOP`.
    pub stopped: bool,
    /// A file or folder cannot be used.
    pub blocked: bool,
    /// Why nothing is happening, and what to do.
    pub reason: Option<String>,
    /// The parts of the reason that are not about runners.
    #[serde(skip)]
    pub hindrances: Vec<String>,
}

record! {
    #[derive(Debug, Serialize)]
    pub struct RunTotals {
        pub source: String,
        pub loads: i64 = "count(*)",
        pub failed: i64 = "count(CASE state WHEN 'FAILED' THEN 1 END)",
        pub skipped: i64 = "count(CASE state WHEN 'SKIPPED' THEN 1 END)",
        pub records: i64 = "CAST(sum(added + duplicates + filtered + rejected) AS BIGINT)",
        pub added: i64 = "CAST(sum(added) AS BIGINT)",
        pub duplicates: i64 = "CAST(sum(duplicates) AS BIGINT)",
        pub filtered: i64 = "CAST(sum(filtered) AS BIGINT)",
        pub rejected: i64 = "CAST(sum(rejected) AS BIGINT)",
    }
}

record! {
    struct UnderWay {
        source: String,
        id: i64,
        step: Step,
        file_name: String = "coalesce(file_name, '')",
        has_runner: bool = "runner IS NOT NULL",
        open_items: i64 = "coalesce(open_items, 0)",
    }
}

impl UnderWay {
    fn hindrance(&self) -> Option<String> {
        let Self { id, file_name, open_items, .. } = self;
        match self.step {
            Step::Await if *open_items > 0 => Some(format!(
                "`{file_name}` (load {id}) waits for {}",
                counted(*open_items as usize, "unfinished item")
            )),
            Step::Await => Some(format!(
                "`{file_name}` (load {id}) waits for its failed jobs, which run again before the next file; \
                 `nightdesk items cancel` gives one up"
            )),
            _ if self.has_runner => None,
            _ => Some(format!("`{file_name}` (load {id}) waits for a runner that can see it")),
        }
    }
}

#[derive(Default)]
struct Facts {
    loads: Vec<UnderWay>,
    stop: Option<i64>,
    missed: Option<Timestamp>,
    sightings: Vec<Sighting>,
}

impl Facts {
    fn status(self, parser: &Parser, runners: &[Runner]) -> ParserStatus {
        let Self { loads, stop, missed, sightings } = self;
        let trouble = sightings.iter().find_map(|sighting| sighting.trouble.clone());
        let Sighting { waiting, waiting_files, .. } =
            sightings.into_iter().max_by_key(|seen| seen.waiting_files).unwrap_or_default();
        let is_at_work = |load: &&UnderWay| load.has_runner && load.step != Step::Await && trouble.is_none();
        let loading: Vec<_> = loads.iter().filter(is_at_work).map(|load| load.file_name.clone()).collect();

        let mut hindrances: Vec<_> = trouble.iter().cloned().collect();
        hindrances.extend(stop.map(|load| {
            let stays = parser.leaves_files() && parser.spec.delta_publishing.is_none();
            let folder = if stays { "input" } else { "error" };
            format!(
                "it is stopped, as load {load} failed; correct its file in the {folder} folder and run \
                 `nightdesk loads retry {load}`, or run `nightdesk apply` to go on without it"
            )
        }));
        hindrances.extend(missed.map(|due| format!("a file was expected by {due}, and none has come")));
        let is_unexplained = |load: &&UnderWay| trouble.is_none() || load.step == Step::Await;
        hindrances.extend(loads.iter().filter(is_unexplained).filter_map(UnderWay::hindrance).take(FILES_NAMED));
        hindrances
            .extend(waiting.iter().take(FILES_NAMED).map(|WaitingFile { file, reason }| format!("`{file}` {reason}")));
        hindrances.extend(
            (waiting_files > FILES_NAMED).then(|| format!("{} in all are left", counted(waiting_files, "file"))),
        );
        let absence = match runners.iter().any(|runner| runner.has_labels(&parser.spec.runs_on)) {
            true => None,
            false if runners.is_empty() => Some("no runner is up".to_owned()),
            false => Some(format!("no runner has the labels {}", parser.spec.runs_on.join(", "))),
        };
        let reason = absence.into_iter().chain(hindrances.iter().cloned()).collect::<Vec<_>>().join("; ");
        ParserStatus {
            name: parser.name.clone(),
            input_directory: parser.input_directory.display().to_string(),
            reason: loading.is_empty().then(|| if reason.is_empty() { "no file is waiting".into() } else { reason }),
            loading,
            waiting_files,
            waiting,
            unacknowledged: loads.iter().filter(|load| load.step == Step::Await).count(),
            stopped: stop.is_some(),
            blocked: trouble.is_some(),
            hindrances,
        }
    }
}

impl Db<'_> {
    pub(in crate::store) fn parser_statuses(
        &self,
        workflow: &Workflow,
        runners: &[Runner],
    ) -> Result<Vec<ParserStatus>> {
        let mut facts: HashMap<String, Facts> = HashMap::new();
        let sql = format!(
            "SELECT {} FROM loads WHERE kind = 'PARSER' AND step IS NOT NULL ORDER BY source, id",
            UnderWay::COLUMNS
        );
        for load in self.all::<UnderWay>(&sql, &[])? {
            facts.entry(load.source.clone()).or_default().loads.push(load);
        }
        for (parser, load) in
            self.all("SELECT source, id FROM loads WHERE stops_parser = 1 ORDER BY source, id", &[])?
        {
            facts.entry(parser).or_default().stop.get_or_insert(load);
        }
        for (parser, due) in self.overdue_parsers()? {
            facts.entry(parser).or_default().missed = Some(due);
        }
        // A runner that has gone speaks only while no other has looked.
        let sql = "SELECT parser, sighting FROM parser_watches AS watch WHERE sighting IS NOT NULL
                   AND (runner IN (SELECT id FROM runners) OR NOT EXISTS (
                       SELECT 1 FROM parser_watches WHERE parser = watch.parser AND runner IN (SELECT id FROM runners)))";
        for (parser, sighting) in self.all(sql, &[])? {
            facts.entry(parser).or_default().sightings.push(sighting);
        }
        Ok(workflow
            .parsers()
            .map(|parser| facts.remove(&parser.name).unwrap_or_default().status(parser, runners))
            .collect())
    }

    /// What runners have loaded since then, by source.
    pub fn load_totals_since(&self, start: Millis) -> Result<Vec<RunTotals>> {
        // The `|| ''` keeps both databases on the index of the time.
        let ended = "(SELECT source || '' AS source, state, added, duplicates, filtered, rejected FROM loads
                      WHERE finished_at >= ?1 AND kind <> 'IMPORT') AS ended";
        self.all(&format!("SELECT {} FROM {ended} GROUP BY source ORDER BY source", RunTotals::COLUMNS), args![start])
    }

    /// The first of those that need a person.
    pub fn troubled_loads_since(&self, start: Millis, limit: usize) -> Result<Vec<Load>> {
        let condition =
            "finished_at >= ?1 AND kind <> 'IMPORT' AND (rejected > 0 OR (message IS NOT NULL AND state <> 'SKIPPED'))
                         ORDER BY finished_at, id LIMIT ?2";
        self.loads_where(condition, args![start, limit])
    }
}

impl Tx<'_> {
    pub fn record_sighting(&mut self, parser: &str, runner: &Runner, sighting: &Sighting) -> Result<()> {
        self.fence(runner)?;
        self.execute(
            "DELETE FROM parser_watches WHERE parser = ?1 AND runner NOT IN (SELECT id FROM runners)",
            args![parser],
        )?;
        let sql = "INSERT INTO parser_watches (parser, runner, sighting) VALUES (?1, ?2, ?3)
                   ON CONFLICT (parser, runner) DO UPDATE SET sighting = excluded.sighting";
        self.execute(sql, args![parser, runner.id, serde_json::to_string(sighting)?]).map(drop)
    }
}
