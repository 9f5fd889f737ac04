//! The parts of a workflow: each a spec, with what has been resolved and compiled from it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{NodeKind, Output, Recognition};
use crate::format::Reader;
use crate::manifest::{self, EnvValue, Secret, Span, normalized};
use crate::xpath::Expression;

#[derive(Debug)]
pub struct Pool {
    pub name: String,
    pub spec: manifest::Datapool,
    pub folder: PathBuf,
    pub sequence_key: Option<Expression>,
}

impl Pool {
    /// A pool that was created through the API. A `sequence_key` that does not parse is left out.
    pub fn unmanaged(spec: manifest::Datapool) -> Self {
        let sequence_key = spec.sequence_key.as_deref().and_then(|text| Expression::parse(text).ok());
        Self { name: spec.name.clone(), spec, folder: PathBuf::new(), sequence_key }
    }
}

#[derive(Debug)]
pub struct Automation {
    pub name: String,
    pub spec: manifest::Automation,
    pub folder: PathBuf,
    /// The first word of the command: a name to look for in `PATH`, or an absolute path.
    pub program: PathBuf,
    /// `spec.env`, with absolute paths.
    pub env: IndexMap<String, EnvValue>,
    pub outputs: Vec<Output>,
}

#[derive(Debug)]
pub struct Parser {
    pub name: String,
    pub spec: manifest::FileParser,
    pub folder: PathBuf,
    pub input_directory: PathBuf,
    pub working_directory: PathBuf,
    pub completion_directory: PathBuf,
    pub error_directory: PathBuf,
    pub progress_directory: Option<PathBuf>,
    pub recognition: Recognition,
    /// `spec.format`, looked up.
    pub format: Option<manifest::Format>,
    /// Reads its files: by its format, or by the schema of its one unmapped pool.
    pub reader: Reader,
    pub pre_script: Option<Hook>,
    pub post_script: Option<Hook>,
    pub sequence_key: Option<Expression>,
    pub custom_job_id: Option<Expression>,
    pub outputs: Vec<Output>,
}

impl Parser {
    /// Whether its files stay in the input folder.
    pub fn leaves_files(&self) -> bool {
        self.spec.post_processing == manifest::PostProcessing::Leave || self.spec.delta_publishing.is_some()
    }
}

/// A pre or post script.
#[derive(Debug)]
pub struct Hook {
    /// The program that is given `file`. Without one, the file is run directly.
    pub handler: Option<PathBuf>,
    pub file: PathBuf,
    pub args: Vec<String>,
    pub timeout: Span,
}

#[derive(Debug)]
pub struct Datasource {
    pub name: String,
    pub spec: manifest::Datasource,
    pub folder: PathBuf,
    /// The program that is given `spec.args`. Without one, `script_file` is run directly.
    pub handler: Option<PathBuf>,
    /// `None` with `spec.script_text`.
    pub script_file: Option<PathBuf>,
    /// `spec.env`, with absolute paths.
    pub env: IndexMap<String, EnvValue>,
    /// Reads the script's output.
    pub reader: Reader,
    pub outputs: Vec<Output>,
}

impl Datasource {
    /// The parser, datasource or pool that its input comes from, and the key of `inputData` that names it.
    pub fn producer(&self) -> Option<(NodeKind, &str, &'static str)> {
        let input = self.spec.input()?;
        let producers = [
            (NodeKind::Parser, &input.parser, "parser"),
            (NodeKind::Datasource, &input.datasource, "datasource"),
            (NodeKind::Datapool, &input.datapool, "datapool"),
        ];
        producers.into_iter().find_map(|(kind, name, key)| Some((kind, name.as_deref()?, key)))
    }

    /// The parser or datasource on each of whose loads it runs.
    pub fn feeder(&self) -> Option<(NodeKind, &str)> {
        self.producer().map(|(kind, name, _)| (kind, name)).filter(|(kind, _)| *kind != NodeKind::Datapool)
    }

    /// Whether it has neither a schedule nor a feeder, so that `apply` and `run --once` set it going.
    pub fn runs_unbidden(&self) -> bool {
        self.spec.schedule.is_none() && self.feeder().is_none()
    }
}

#[derive(Debug)]
pub struct Credential {
    pub name: String,
    pub spec: manifest::Credential,
    pub folder: PathBuf,
    /// `spec.secrets`, with absolute paths.
    pub secrets: IndexMap<String, Secret>,
}

#[derive(Debug)]
pub struct Test {
    pub spec: manifest::Test,
    pub(super) document: manifest::Document,
}

impl Test {
    pub fn folder(&self) -> &Path {
        &self.document.folder
    }

    /// As it was named on the command line.
    pub fn file(&self) -> PathBuf {
        self.document.place("").file.path.clone()
    }

    /// The line of the key at this JSON pointer.
    pub fn line(&self, pointer: &str) -> usize {
        self.document.key_place(pointer).line_and_column().0
    }
}

/// A program as a shell would find it: by `PATH` when it is a bare name.
pub(super) fn program(folder: &Path, name: &str) -> PathBuf {
    if name.contains('/') { normalized(&folder.join(name)) } else { name.into() }
}
