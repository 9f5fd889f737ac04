//! The parts of a workflow: each a spec, with what has been resolved and compiled from it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{NodeKind, Output, Recognition};
use crate::manifest::{self, EnvValue, Secret, Span, normalized};
use crate::xpath::Expression;

#[derive(Debug)]
pub struct Pool {
    pub name: String,
    pub spec: manifest::Datapool,
    pub folder: PathBuf,
    pub sequence_key: Option<Expression>,
    /// Declared in a manifest, rather than created through the API.
    pub managed: bool,
}

impl Pool {
    /// A pool that was created through the API. A `sequence_key` that does not parse is left out.
    pub fn unmanaged(spec: manifest::Datapool) -> Self {
        let sequence_key = spec.sequence_key.as_deref().and_then(|text| Expression::parse(text).ok());
        Self { name: spec.name.clone(), spec, folder: PathBuf::new(), sequence_key, managed: false }
    }

    /// How a file is read that goes into this pool as it is.
    pub fn layout(&self) -> Layout {
        Layout::new(None, None, Some(&self.spec))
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
    pub layout: Layout,
    pub pre_script: Option<Hook>,
    pub post_script: Option<Hook>,
    pub sequence_key: Option<Expression>,
    pub custom_job_id: Option<Expression>,
    pub outputs: Vec<Output>,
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
    pub layout: Layout,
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
}

#[derive(Debug)]
pub struct Credential {
    pub name: String,
    pub spec: manifest::Credential,
    pub folder: PathBuf,
    /// `spec.secrets`, with absolute paths.
    pub secrets: IndexMap<String, Secret>,
}

/// How a parser's files, or a datasource's output, are read.
#[derive(Clone, Debug)]
pub struct Layout {
    pub format: manifest::Format,
    /// The type of record that makes jobs, if it is named.
    pub record: Option<String>,
    /// No format was given, so a file's extension says whether it is a workbook or text.
    pub by_extension: bool,
    /// The fields are those of a pool's schema, so a file may well have others.
    pub implied: bool,
}

impl Layout {
    /// A format that declares no fields, or none at all, takes those of `pool`.
    pub(super) fn new(
        format: Option<manifest::Format>,
        record: Option<String>,
        pool: Option<&manifest::Datapool>,
    ) -> Self {
        let by_extension = format.is_none();
        let mut format = format.unwrap_or_default();
        let implied = format.fields.is_empty() && format.records.is_empty();
        if let Some(pool) = pool.filter(|_| implied && format.format_type != manifest::FormatType::Positional) {
            format.fields.extend(pool.schema.iter().map(|field| manifest::FormatField {
                name: field.name.clone(),
                field_type: field.field_type,
                required: field.is_required(),
                ..manifest::FormatField::default()
            }));
        }
        Self { format, record, by_extension, implied }
    }

    /// What is known of one record before any is read.
    pub(super) fn shape(&self) -> crate::xpath::Shape {
        let fields = self.format.fields.iter().map(|field| (field.name.clone(), Some(field.field_type)));
        crate::xpath::Shape::flat(fields.collect(), self.implied || !self.format.records.is_empty())
    }
}

/// A program as a shell would find it: by `PATH` when it is a bare name.
pub(super) fn program(folder: &Path, name: &str) -> PathBuf {
    if name.contains('/') { normalized(&folder.join(name)) } else { name.into() }
}
