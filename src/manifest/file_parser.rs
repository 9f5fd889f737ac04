//! The spec of `kind: FileParser`.

use std::borrow::Cow;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::choice::choice;
use super::text::{self, Text};
use super::{FormatRef, Output, Schedule, Span, defaults};

/// Watches a folder, and turns each file that arrives into jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileParser {
    pub name: String,
    pub description: Option<String>,
    /// The folder to watch. Its subfolders are not searched, and files are taken in the byte order of their names.
    #[schemars(length(min = 1), example = &"inbox")]
    pub input_directory: PathBuf,
    /// Which files to take: by `fileName`, by `regex`, or by any of `prefix`, `extension` and `triggerExtension`.
    /// Every file when left out.
    #[serde(default)]
    pub recognition: Recognition,
    /// The name of a Format, or one written in place. When left out, a file is a workbook or delimited text with a
    /// header, and its fields are those of the pools that its columns go to.
    pub format: Option<FormatRef>,
    /// The type of record that makes jobs, when the format has several.
    pub record: Option<String>,
    /// Where the jobs go. A job reaches all of its outputs or none.
    #[serde(default)]
    pub outputs: Vec<Output>,
    /// The longest time between two scans of the folder. File-system events bring a scan forward.
    #[serde(default = "defaults::seconds::<5>")]
    pub polling_interval: Span,
    /// How long a file must stay unchanged before it is taken. A trigger file takes the place of this wait.
    #[serde(default = "defaults::seconds::<1>")]
    pub settle: Span,
    /// What makes one job: a record, the whole file, or `numberOfRecords` records.
    #[serde(default)]
    pub process_file_mode: ProcessFileMode,
    /// The records in one job, under NUMBER_OF_RECORDS.
    #[schemars(range(min = 1))]
    pub number_of_records: Option<u32>,
    /// When a file is finished with: once it is loaded (AUTO), or once its items are worked off (CLIENT).
    #[serde(default)]
    pub acknowledge_mode: AcknowledgeMode,
    /// Follows the growing file `recognition.fileName`, and loads what is appended to it. `{}` turns it on.
    pub delta_publishing: Option<DeltaPublishing>,
    /// An expression that gives each item's sequence key. Items with equal keys run one at a time, oldest first.
    pub sequence_key: Option<String>,
    /// An expression that gives each item's `reference`.
    pub custom_job_id: Option<String>,
    /// What becomes of a loaded file: MOVE it to the completion folder, DELETE it, or LEAVE it until it changes.
    #[serde(default)]
    pub post_processing: PostProcessing,
    /// Appends the date and time to a file's name in the completion folder.
    #[serde(default)]
    pub add_timestamp: bool,
    /// Where a file is while it is read. `.working` in the input folder when left out.
    #[schemars(length(min = 1))]
    pub working_directory: Option<PathBuf>,
    /// Where loaded files go. `done` in the input folder when left out.
    #[schemars(length(min = 1))]
    pub completion_directory: Option<PathBuf>,
    /// Where failed files and rejected records go. `error` in the input folder when left out.
    #[schemars(length(min = 1))]
    pub error_directory: Option<PathBuf>,
    /// A folder that gets a readable progress file for each load.
    #[schemars(length(min = 1))]
    pub progress_directory: Option<PathBuf>,
    /// Runs on each file before it is read. It may rewrite the file, and fails the load by a non-zero exit.
    pub pre_script: Option<Script>,
    /// Runs after each load, with `SUCCESS` or `FAILURE` as its last argument.
    pub post_script: Option<Script>,
    /// The files' character encoding, such as `windows-1252` or `Shift_JIS`. A byte-order mark overrides it.
    #[serde(default = "utf8")]
    pub encoding: String,
    /// What ends a line: LF, CRLF or CR (SYSTEM), the text in `userDefinedEol`, or either.
    #[serde(default)]
    pub end_of_line: EndOfLine,
    /// The text that ends a line, unless `endOfLine` is SYSTEM.
    #[schemars(length(min = 1))]
    pub user_defined_eol: Option<String>,
    /// Fails a file that has more rejected records than this: a count, or a share such as `5%`.
    pub max_rejected: Option<MaxRejected>,
    /// Whether to LOAD or SKIP a file whose content this parser has loaded before.
    #[serde(default)]
    pub duplicate_files: DuplicateFiles,
    /// After a failed file: CONTINUE with the next, or STOP until that load is retried or the parser is applied anew.
    #[serde(default)]
    pub on_file_error: OnFileError,
    /// The times by which a file should have come. A miss raises FILE_OVERDUE.
    pub expect_by: Option<Schedule>,
    /// The labels that a runner must have to watch the folder.
    #[serde(default)]
    pub runs_on: Vec<String>,
}

fn utf8() -> String {
    "UTF-8".to_owned()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Recognition {
    /// The file's exact name.
    #[schemars(length(min = 1))]
    pub file_name: Option<String>,
    /// A regular expression that the whole name must match, such as `pay_\d+\.txt`.
    #[schemars(length(min = 1))]
    pub regex: Option<String>,
    /// What the name starts with.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Text>")]
    pub prefix: Option<String>,
    /// The name's extension, in any case.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Text>")]
    pub extension: Option<String>,
    /// Waits for a marker with this extension: with `trg`, either `x.trg` or `x.csv.trg` releases `x.csv`.
    #[schemars(length(min = 1))]
    pub trigger_extension: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeltaPublishing {
    /// After this many polls with nothing new, a last line that has no line end counts as complete.
    #[serde(default = "defaults::count::<3>")]
    #[schemars(range(min = 1))]
    pub flush_interval: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "script")]
pub struct Script {
    /// A file, run by the handler for its extension or else directly; or `command::program,file`.
    #[schemars(length(min = 1))]
    pub script: String,
    /// Arguments that follow the input file's path. In a pre script, a last `%ScriptStatusFile%` becomes the path of
    /// a file to which it may write `Skip the input file`.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Vec<Text>")]
    pub args: Vec<String>,
    /// How long the script may run.
    #[serde(default = "defaults::hours::<1>")]
    pub timeout: Span,
}

impl Script {
    /// The program that `command::program,file` names, if that form is used, and the file.
    pub fn parts(&self) -> (Option<&str>, &str) {
        match self.script.strip_prefix("command::").and_then(|rest| rest.split_once(',')) {
            Some((program, file)) => (Some(program.trim()), file.trim()),
            None => (None, &self.script),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MaxRejected {
    Count(u64),
    Percent(#[serde(with = "percent")] f64),
}

impl MaxRejected {
    pub fn is_exceeded(self, rejected: u64, records: u64) -> bool {
        match self {
            Self::Count(most) => rejected > most,
            Self::Percent(most) => rejected as f64 * 100.0 > most * records as f64,
        }
    }
}

impl std::fmt::Display for MaxRejected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Count(most) => write!(f, "{most}"),
            Self::Percent(most) => write!(f, "{most}%"),
        }
    }
}

impl JsonSchema for MaxRejected {
    fn schema_name() -> Cow<'static, str> {
        "MaxRejected".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "title": "count or percentage",
            "type": ["integer", "string"],
            "minimum": 0,
            "pattern": "^(100|[0-9]{1,2}(\\.[0-9]+)?)%$",
            "patternErrorMessage": "write a count such as `10`, or a share up to `100%`",
        })
    }
}

mod percent {
    use serde::de::{Deserialize, Deserializer, Error};

    pub fn serialize<S: serde::Serializer>(share: &impl std::fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{share}%"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        String::deserialize(deserializer)?.trim_end_matches('%').parse().map_err(D::Error::custom)
    }
}

choice! {
    #[derive(Default)]
    ProcessFileMode { #[default] RecordByRecord, FileBased, NumberOfRecords }
}

choice! {
    #[derive(Default)]
    AcknowledgeMode { #[default] Auto, Client }
}

choice! {
    #[derive(Default)]
    PostProcessing { #[default] Move, Delete, Leave }
}

choice! {
    #[derive(Default)]
    EndOfLine { #[default] System, UserDefined, SystemAndUserDefined }
}

choice! {
    #[derive(Default)]
    DuplicateFiles { #[default] Load, Skip }
}

choice! {
    #[derive(Default)]
    OnFileError { #[default] Continue, Stop }
}
