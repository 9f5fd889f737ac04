//! Loads: one file, one run of a datasource or one import each, with a receipt that always balances.
//!
//! Whoever works on a load holds its [`Ticket`]. Every change asks for it, and it is void once the load has changed
//! hands, so a runner that was given up for dead commits nothing.

mod acknowledge;
mod items;
mod life;
mod parsers;
mod retention;
mod rows;
mod slices;
mod status;
mod totals;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

pub(super) use items::Provenance;
pub use items::{ErrorGroup, LoadDetail};
pub use life::{Conclusion, Driver, NewLoad};
pub use parsers::Admission;
pub use rows::{RowState, SourceRow};
pub use slices::{Job, Reject, Slice, Staged};
pub use status::{ParserStatus, RunTotals, Sighting, WaitingFile};
pub use totals::LoadTotals;

use super::sql::{args, record, stored_as_json, stored_as_text};
use super::{Db, Error, Result};
use crate::clock::{Millis, Timestamp};
use crate::format::FileHeader;

macro_rules! words {
    ($($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "UPPERCASE")]
        #[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        stored_as_text!($name);
    )+};
}

words! {
    LoadKind { Parser, Datasource, Import }
    LoadState { Loading, Loaded, Failed, Skipped }
    /// What remains to be done. Only a parser's load has steps after it has ended.
    Step {
        /// Its input has to be fetched or made.
        Fetch,
        /// Its input is safe, and has to be read.
        Read,
        /// Under CLIENT, its jobs have to be worked off.
        Await,
        /// Its file has to be put away.
        File,
    }
}

stored_as_json!(FileHeader);

record! {
    #[derive(Clone, Debug, Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    pub struct Load {
        pub id: i64,
        pub kind: LoadKind,
        /// The parser, the datasource, or the pool of an import.
        pub source: String,
        pub file_name: Option<String>,
        pub state: LoadState,
        /// The sum of the next four.
        pub records: i64 = "added + duplicates + filtered + rejected",
        pub added: i64,
        pub duplicates: i64,
        pub filtered: i64,
        pub rejected: i64,
        /// The items that it added. A record may make several, and several records one.
        pub items: i64,
        /// Why it failed: `msg`, `msgCode` and `errorMessage`.
        pub fault: Option<Value>,
        /// Why it failed or was skipped, or how its post script failed.
        pub message: Option<String>,
        /// Where its file was last put.
        pub path: Option<String>,
        pub user: Option<String> = "created_by",
        pub revision: i64,
        pub retries: i64,
        /// The load whose records are its script's input.
        pub upstream: Option<i64>,
        pub created_at: Timestamp,
        pub finished_at: Option<Timestamp>,
        /// What a `notBefore` counts from, however often the load is resumed.
        #[serde(skip)]
        pub started_at: Millis,
        #[serde(skip)]
        pub step: Option<Step>,
        #[serde(skip)]
        pub turn: i64,
        #[serde(skip)]
        pub runner: Option<i64>,
        /// The machine that had it last.
        #[serde(skip)]
        pub host: Option<String>,
        #[serde(skip)]
        pub checkpoint: i64,
        /// Of the content that was read.
        #[serde(skip)]
        pub digest: Option<String>,
        #[serde(skip)]
        pub header: Option<FileHeader>,
        /// The fields of its records, in the order of the file.
        #[serde(skip)]
        pub field_names: Option<Vec<String>>,
        /// The output files of its last slice, which may still be hidden.
        #[serde(skip)]
        pub staged: Option<Vec<Staged>>,
        /// What its driver must remember across a crash. The store does not look into it.
        #[serde(skip)]
        pub notes: Option<Value>,
    }
}

/// The right to change a load, until it changes hands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub load: i64,
    pub turn: i64,
}

impl Load {
    pub fn ticket(&self) -> Ticket {
        Ticket { load: self.id, turn: self.turn }
    }

    /// Whether nobody has had it before.
    pub fn is_first_try(&self) -> bool {
        self.turn == 1
    }

    /// Such as "load 7 of `inbox` (a.csv)".
    pub fn title(&self) -> String {
        let file = self.file_name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        format!(
            "load {} {} `{}`{file}",
            self.id,
            if self.kind == LoadKind::Import { "into" } else { "of" },
            self.source
        )
    }

    pub fn needs_attention(&self) -> bool {
        self.rejected > 0 || (self.message.is_some() && self.state != LoadState::Skipped)
    }
}

#[derive(Clone, Debug, Default)]
pub struct LoadFilter {
    pub source: Option<String>,
    pub kind: Option<LoadKind>,
    pub state: Option<LoadState>,
    pub newest_first: bool,
}

impl Db<'_> {
    pub fn load(&self, id: i64) -> Result<Load> {
        let found = self.loads_where("id = ?1", args![id])?.pop();
        found.ok_or_else(|| Error::NotFound(format!("there is no load {id}; `nightdesk loads list` shows them")))
    }

    /// Up to `limit` matching loads past the id `after`.
    pub fn loads(&self, filter: &LoadFilter, after: Option<i64>, limit: usize) -> Result<Vec<Load>> {
        let (past, order, start) = if filter.newest_first { ("<", "DESC", i64::MAX) } else { (">", "", 0) };
        let source = if filter.source.is_some() { "source = ?1" } else { "CAST(?1 AS TEXT) IS NULL" };
        let condition = format!(
            "{source} AND kind = coalesce(?2, kind) AND state = coalesce(?3, state) AND id {past} ?4
             ORDER BY id {order} LIMIT ?5"
        );
        let loads = self
            .loads_where(&condition, args![filter.source, filter.kind, filter.state, after.unwrap_or(start), limit])?;
        if let (Some(source), []) = (&filter.source, &loads[..]) {
            self.check_source(source)?;
        }
        Ok(loads)
    }

    /// One that is no longer declared is still known by its loads.
    fn check_source(&self, name: &str) -> Result<()> {
        let (workflow, pools) = (self.workflow()?, self.all::<String>("SELECT name FROM pools", &[])?);
        let declared = workflow.parsers().map(|it| &it.name).chain(workflow.datasources().map(|it| &it.name));
        let known: Vec<_> = declared.chain(&pools).map(String::as_str).collect();
        if known.contains(&name) || !self.loads_where("source = ?1 LIMIT 1", args![name])?.is_empty() {
            return Ok(());
        }
        Err(super::pools::unknown("parser, datasource or datapool", name, known.into_iter()))
    }

    /// The latest loads that ended in `state` at or after `since`, and that failed or rejected a row.
    pub fn troubled_loads(&self, state: LoadState, since: Millis, limit: usize) -> Result<Vec<Load>> {
        let condition = "(state = 'FAILED' OR rejected > 0) AND state = ?1 AND finished_at >= ?2 ORDER BY finished_at DESC LIMIT ?3";
        self.loads_where(condition, args![state, since, limit])
    }

    /// The loads that nobody has and a runner should take, with the name of each one's source.
    pub fn due_loads(&self, kind: LoadKind) -> Result<Vec<(String, Ticket)>> {
        let sql = "SELECT source, id, turn FROM loads WHERE kind = ?1 AND step IS NOT NULL AND is_due = 1
                   AND runner IS NULL ORDER BY source, id";
        let due = self.all(sql, args![kind])?;
        Ok(due.into_iter().map(|(source, load, turn)| (source, Ticket { load, turn })).collect())
    }

    /// The import of this content into `pool` that has yet to succeed.
    pub fn unfinished_import(&self, pool: &str, digest: &str) -> Result<Option<Load>> {
        self.first_of_content(LoadKind::Import, pool, digest, "digest = ?3 AND state <> 'LOADED'")
    }

    /// The first load in which `parser` has taken this content, or is reading it. `dropped` is the content before a pre script.
    pub fn earlier_load(&self, parser: &str, digest: &str, dropped: Option<&str>) -> Result<Option<Load>> {
        let by = |column: &str, digest: &str| {
            let condition = format!("{column} = ?3 AND (state = 'LOADED' OR step = 'READ')");
            self.first_of_content(LoadKind::Parser, parser, digest, &condition)
        };
        match (by("digest", digest)?, dropped) {
            (None, Some(dropped)) => by("dropped_digest", dropped),
            (found, _) => Ok(found),
        }
    }

    fn first_of_content(&self, kind: LoadKind, source: &str, digest: &str, condition: &str) -> Result<Option<Load>> {
        // The `|| ''` keeps both databases on the digest's index.
        let condition = format!("{condition} AND kind || '' = ?1 AND source || '' = ?2 ORDER BY id LIMIT 1");
        Ok(self.loads_where(&condition, args![kind, source, digest])?.pop())
    }

    /// The load, unless it has changed hands.
    pub fn held_load(&self, ticket: Ticket) -> Result<Load> {
        let id = ticket.load;
        match self.loads_where("id = ?1", args![id])?.pop() {
            Some(load) if load.turn == ticket.turn => Ok(load),
            Some(Load { kind: LoadKind::Import, .. }) => Err(Error::Conflict(format!(
                "load {id} was given up or taken over by another import; see `nightdesk loads show {id}`"
            ))),
            _ => Err(Error::Expired(format!("load {id} has passed to another runner"))),
        }
    }

    /// The loads that were queued when this one ended.
    pub fn loads_fed_by(&self, load: i64) -> Result<Vec<Load>> {
        self.loads_where("id > ?1 AND upstream = ?1 ORDER BY id", args![load])
    }

    fn loads_where(&self, condition: &str, args: &[super::sql::Cell]) -> Result<Vec<Load>> {
        self.all(&format!("SELECT {} FROM loads WHERE {condition}", Load::COLUMNS), args)
    }
}
