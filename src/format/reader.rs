//! A checked set of reading rules, made once and used for many files.

use std::fs::File;

use super::declared::{self, Declared, Problem};
use super::encoding::Encoding;
use super::fault::ReadError;
use super::job::JobSize;
use super::rows::{LineEnds, Progress, Source};
use crate::manifest::{
    self, Datasource, EndOfLine, FileParser, Format, FormatField, FormatType, MaxRejected, ProcessFileMode, Unit,
};
use crate::xpath::Shape;

/// All that decides how a file is read. The default reads a workbook or delimited text with a header, as text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings<'a> {
    pub format: Option<&'a Format>,
    /// A pool's fields, which stand in when the format declares none.
    pub schema: &'a [manifest::Field],
    /// Those of `schema` whose columns a file must have, even if they are not required.
    pub needed: &'a [String],
    /// The record type that makes jobs.
    pub record: Option<&'a str>,
    /// UTF-8 when none.
    pub encoding: Option<&'a str>,
    pub end_of_line: EndOfLine,
    pub user_defined_eol: Option<&'a str>,
    /// The delimiter, when the format names none. Without either, the header decides.
    pub delimiter: Option<&'a str>,
    /// A script printed it. Nobody chose `delimiter` or `encoding`, and no row is there for looks.
    pub is_printed: bool,
    pub job_size: JobSize,
    pub max_rejected: Option<MaxRejected>,
}

impl<'a> Settings<'a> {
    pub fn of_parser(parser: &'a FileParser, format: Option<&'a Format>) -> Self {
        let job_size = match parser.process_file_mode {
            ProcessFileMode::RecordByRecord => JobSize::Record,
            ProcessFileMode::FileBased => JobSize::File,
            ProcessFileMode::NumberOfRecords => JobSize::Records(parser.number_of_records.unwrap_or(1).max(1).into()),
        };
        Self {
            format,
            record: parser.record.as_deref(),
            encoding: Some(&parser.encoding),
            end_of_line: parser.end_of_line,
            user_defined_eol: parser.user_defined_eol.as_deref(),
            job_size,
            max_rejected: parser.max_rejected,
            ..Self::default()
        }
    }

    pub fn of_datasource(source: &'a Datasource, format: Option<&'a Format>) -> Self {
        let (record, max_rejected) = (source.record.as_deref(), source.max_rejected);
        Self { format, record, delimiter: Some(";"), is_printed: true, max_rejected, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Reader {
    pub(super) format: Format,
    /// No format is declared, so a file's extension tells its type.
    goes_by_extension: bool,
    pub(super) delimiter_is_assumed: bool,
    pub(super) is_printed: bool,
    needed: Vec<String>,
    pub(super) types: Vec<Declared>,
    /// The record type that makes jobs.
    pub(super) job_type: usize,
    encoding: Encoding,
    ends: LineEnds,
    pub(super) job_size: JobSize,
    pub(super) max_rejected: Option<MaxRejected>,
}

impl Reader {
    /// Gives every mistake in the settings at once.
    pub fn new(settings: &Settings) -> Result<Self, Vec<Problem>> {
        let mut format = settings.format.cloned().unwrap_or_default();
        let delimiter_is_assumed = settings.is_printed && format.delimiter.is_none();
        if format.format_type == FormatType::Delimited {
            format.delimiter = format.delimiter.or(settings.delimiter.map(str::to_owned));
        }
        let mut problems = Vec::new();
        let types = declared::compile(&format, settings.schema, &mut problems);
        let job_type = job_type(&types, settings.record).map_err(|problem| problems.push(problem));
        let encoding = encoding(settings.encoding, format.unit).map_err(|problem| problems.push(problem));
        let ends = line_ends(settings, &format).map_err(|problem| problems.push(problem));
        match (job_type, encoding, ends) {
            (Ok(job_type), Ok(encoding), Ok(ends)) if problems.is_empty() => Ok(Self {
                format,
                goes_by_extension: settings.format.is_none(),
                delimiter_is_assumed,
                is_printed: settings.is_printed,
                needed: settings.needed.to_vec(),
                types,
                job_type,
                encoding,
                ends,
                job_size: settings.job_size,
                max_rejected: settings.max_rejected,
            }),
            _ => Err(problems),
        }
    }

    /// The mistakes in a format, whoever uses it.
    pub fn problems_of(format: &Format) -> Vec<Problem> {
        let mut problems = Vec::new();
        declared::compile(format, &[], &mut problems);
        problems
    }

    /// What is known of the jobs before a file is read.
    pub fn shape(&self) -> Shape {
        let is_open = self.format.fields.is_empty() && self.format.records.is_empty();
        declared::shape(&self.types, self.job_type, self.job_size != JobSize::Record, is_open)
    }

    /// Whether a file must have the field's column.
    pub(super) fn needs(&self, field: &FormatField) -> bool {
        field.required || self.needed.contains(&field.name)
    }

    pub(super) fn is_nested(&self) -> bool {
        self.types.iter().any(|declared| declared.parent.is_some())
    }

    pub(super) fn has_structure(&self) -> bool {
        self.is_nested() || self.types.iter().any(|declared| declared.required || !declared.controls.is_empty())
    }

    /// Whether one bad record fails the whole file.
    pub fn is_strict(&self) -> bool {
        self.has_structure() || self.job_size != JobSize::Record
    }

    /// The bytes that it reads as `text`, unless its encoding lacks one of the characters.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let (bytes, mut read) = (self.encoding.encode(text), String::new());
        (self.encoding.decoder().decode(&bytes, true, &mut read).is_ok() && read == text).then_some(bytes)
    }

    pub fn type_of(&self, file_name: &str) -> FormatType {
        match extension(file_name).as_str() {
            "xlsx" | "xlsm" if self.goes_by_extension => FormatType::Xlsx,
            "jsonl" | "ndjson" if self.goes_by_extension => FormatType::Jsonl,
            _ => self.format.format_type,
        }
    }

    pub(super) fn open(&self, file: File, file_name: &str, progress: &Progress) -> Result<Source, ReadError> {
        let format_type = self.type_of(file_name);
        if format_type == FormatType::Xlsx {
            return Source::workbook(file, progress);
        }
        let mut source = Source::text(file, self.encoding, self.ends.clone())?;
        source.is_printed = self.is_printed;
        if self.goes_by_extension && format_type == FormatType::Delimited {
            super::markup::refuse(&source)?;
        }
        Ok(source)
    }
}

pub(super) fn extension(file_name: &str) -> String {
    file_name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
}

fn job_type(types: &[Declared], name: Option<&str>) -> Result<usize, Problem> {
    let kept = || types.iter().enumerate().filter(|(_, declared)| !declared.skip);
    let names = || kept().map(|(_, declared)| format!("`{}`", declared.name)).collect::<Vec<_>>().join(", ");
    let mut fitting = kept().filter(|(_, declared)| name.is_none_or(|name| name == declared.name));
    let message = match (fitting.next(), fitting.next(), name) {
        (Some((index, _)), None, _) | (Some((index, _)), _, Some(_)) => return Ok(index),
        (_, _, Some(name)) => format!("the format has no record type `{name}` that makes jobs"),
        _ => "`record` must say which of the format's record types makes jobs".to_owned(),
    };
    Err(Problem::in_settings("/record", message, format!("set `record` to one of {}", names())))
}

fn encoding(name: Option<&str>, unit: Unit) -> Result<Encoding, Problem> {
    let Some(name) = name else { return Ok(Encoding::UTF_8) };
    let help = "use a name such as `UTF-8`, `windows-1252`, `ISO8859-1`, `UTF16_LittleEndian` or `Shift_JIS`";
    match Encoding::named(name) {
        None => Err(Problem::in_settings("/encoding", format!("unknown encoding `{name}`"), help)),
        Some(encoding) if encoding.has_escapes() && unit == Unit::Bytes => {
            let message = format!("`unit: BYTES` cannot count `{name}`, which has escape sequences between characters");
            Err(Problem::in_settings("/encoding", message, "count characters, or convert the file in a `preScript`"))
        }
        Some(encoding) => Ok(encoding),
    }
}

fn line_ends(settings: &Settings, format: &Format) -> Result<LineEnds, Problem> {
    let custom = settings.user_defined_eol.filter(|text| !text.is_empty());
    let system = settings.end_of_line != EndOfLine::UserDefined;
    let refuse = |key, message: &str, help| Err(Problem::in_settings(key, message, help));
    let delimiter = format.delimiter.as_deref().unwrap_or_default();
    match (settings.end_of_line, custom) {
        (EndOfLine::System, Some(_)) => {
            refuse("/userDefinedEol", "`userDefinedEol` is not used", "set `endOfLine: USER_DEFINED`, or remove it")
        }
        (EndOfLine::UserDefined | EndOfLine::SystemAndUserDefined, None) => {
            refuse("/endOfLine", "this `endOfLine` needs `userDefinedEol`", "set it to the text that ends a line")
        }
        (_, Some(custom)) if delimiter.contains(custom) || custom == format.quote => {
            refuse("/userDefinedEol", "the line end cannot be told from the delimiter or the quote", "change one")
        }
        _ if system && delimiter.contains(['\r', '\n']) => {
            refuse("/format", "the delimiter cannot be told from a line end", "change it, or set `endOfLine`")
        }
        _ => Ok(LineEnds { system, custom: custom.map(str::to_owned) }),
    }
}
