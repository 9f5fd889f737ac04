//! What can be wrong with a file, or with one record in it.

use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Serialize};

/// A fault's `msgCode`. Users' scripts depend on these names, which `docs/formats.md` lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    BadEncoding,
    BadWorkbook,
    WrongFileType,
    LimitExceeded,
    UnclosedQuote,
    MissingColumn,
    AmbiguousLayout,
    AmbiguousSpelling,
    BadStructure,
    ControlMismatch,
    NoReadableRecord,
    TooManyRejected,
    FileChanged,
    BadQuote,
    BadJson,
    WrongFieldCount,
    UnknownRecordType,
    CutField,
    MissingValue,
    BadValue,
    TotalRow,
}

impl Code {
    /// The fault's `msg`.
    pub fn summary(self) -> &'static str {
        match self {
            Self::BadEncoding => "the text is not in the expected encoding",
            Self::BadWorkbook => "the workbook cannot be read",
            Self::WrongFileType => "the file is of another type",
            Self::LimitExceeded => "the file is past a limit",
            Self::UnclosedQuote => "a quote is not closed",
            Self::MissingColumn => "a column is missing",
            Self::AmbiguousLayout => "the columns can be read in two ways",
            Self::AmbiguousSpelling => "a column's values can be read in two ways",
            Self::BadStructure => "a record is missing or out of place",
            Self::ControlMismatch => "a control figure does not agree",
            Self::NoReadableRecord => "no record can be read",
            Self::TooManyRejected => "too many records are rejected",
            Self::FileChanged => "the file changed while it was read",
            Self::BadQuote => "text follows a closing quote",
            Self::BadJson => "the line is not a JSON object",
            Self::WrongFieldCount => "the record has the wrong number of values",
            Self::UnknownRecordType => "the record is of no declared type",
            Self::CutField => "a field is cut short",
            Self::MissingValue => "a required value is missing",
            Self::TotalRow => "the row is a total of the others",
            Self::BadValue => "a value is not of its field's type",
        }
    }

    /// Whether the records around one with this flaw are in doubt too.
    pub(super) fn fails_file(self) -> bool {
        matches!(self, Self::UnclosedQuote | Self::LimitExceeded)
    }

    pub(super) fn because(self, message: impl Into<Cow<'static, str>>) -> Flaw {
        Flaw(Box::new((self, message.into())))
    }

    pub(super) fn in_file(self, message: impl Into<String>) -> FileFault {
        FileFault { code: self, line: None, message: message.into() }
    }
}

/// What is wrong with one row. It is boxed to keep the results of good rows small.
#[derive(Clone, Debug)]
pub(super) struct Flaw(Box<(Code, Cow<'static, str>)>);

impl Flaw {
    pub fn code(&self) -> Code {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }

    pub fn at(&self, line: u64) -> FileFault {
        FileFault { code: self.code(), line: Some(line), message: self.message().to_owned() }
    }
}

/// A FileParserException: nothing of the file may be released.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct FileFault {
    pub code: Code,
    pub line: Option<u64>,
    pub message: String,
}

impl FileFault {
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "type": "FileParserException",
            "msg": self.code.summary(),
            "msgCode": self.code,
            "errorMessage": self.to_string(),
            "line": self.line,
        })
    }
}

/// A RecordParserException: this record is left out, and the rest go on.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Reject<'a> {
    pub code: Code,
    pub line: u64,
    pub message: &'a str,
    /// The record as it stands in the file, with its line end. A workbook's row is given as a line of CSV.
    pub text: &'a str,
}

impl Reject<'_> {
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "type": "RecordParserException",
            "msg": self.message,
            "msgCode": self.code,
            "errorRecords": self.text.trim_end_matches(['\r', '\n']),
            "line": self.line,
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Fault(#[from] FileFault),
    /// The machine failed, not the file, so another try may succeed.
    #[error("cannot read the file: {0}")]
    Io(#[from] io::Error),
    #[error("the read was stopped")]
    Stopped,
}
