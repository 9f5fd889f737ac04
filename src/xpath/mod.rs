//! The expression language: XPath 1.0 over a job's XML, evaluated on its records without building that XML.
//!
//! An expression is parsed once, bound to a `Shape` to check its names and turn them into positions, and then
//! evaluated on each `Record`. `docs/expressions.md` lists where typed fields make it differ from plain XPath.

mod atom;
mod bind;
mod doubt;
mod evaluate;
mod functions;
mod node;
mod number;
mod object;
mod parse;
mod shape;
mod syntax;
mod totals;

use std::fmt;
use std::ops::Range;

pub use object::{Member, Object};
pub use shape::{RecordShape, Shape};
pub use totals::Totals;

use crate::value::{FieldType, Value};
use evaluate::Evaluator;
use syntax::Term;

const MAX_DEPTH: usize = 64;

/// The fields under `/FileParser/header`, in the order in which evaluation takes their values.
pub const HEADER: [(&str, FieldType); 8] = [
    ("fullName", FieldType::Text),
    ("fileName", FieldType::Text),
    ("location", FieldType::Text),
    ("readProtected", FieldType::Boolean),
    ("writeProtected", FieldType::Boolean),
    ("size", FieldType::Integer),
    ("lastModified", FieldType::Text),
    ("eof", FieldType::Boolean),
];

/// A handle on one record, such as a reference or an index. Fields stand where the `Shape` says that they do.
pub trait Record<'a>: Copy + 'a {
    /// The name of its record type.
    fn name(self) -> &'a str;
    /// How many fields it has.
    fn width(self) -> usize;
    fn field_name(self, position: usize) -> &'a str;
    /// The declared type, if there is one.
    fn field_type(self, position: usize) -> Option<FieldType>;
    fn field(self, position: usize) -> Value<'a>;
    fn parent(self) -> Option<Self>;
    /// The records directly under it, of every type.
    fn children(self) -> impl Iterator<Item = Self>;
    /// Appends its values as a JSON object, with its descendants.
    fn write_json(self, out: &mut Vec<u8>);
    /// A job of several records is a handle with no fields, whose children are those records.
    fn is_group(self) -> bool {
        false
    }
    /// Whether text under a name that `is_read` accepts is spelled as a file's author chose. In JSON, a point is always
    /// a decimal point.
    fn is_written(self, _is_read: impl Fn(&str) -> bool) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    term: Term,
    yields: Yields,
}

/// What an expression gives, as far as its shape tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    Value(FieldType),
    /// A number whose type depends on the values.
    Number,
    /// A whole record, as an object.
    Record,
    List,
    Unknown,
}

impl Yields {
    pub fn is_number(self) -> bool {
        self == Self::Number || matches!(self, Self::Value(kind) if kind.is_number())
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self { text: text.to_owned(), term: parse::parse(text)?, yields: Yields::Unknown })
    }

    /// Refuses paths that lead nowhere in `shape`, and comparisons that could never hold.
    pub fn check(&self, shape: &Shape) -> Result<Yields, Error> {
        self.bind(shape).map(|bound| bound.yields)
    }

    /// Checks it, and gives a copy for records of this shape alone. An unbound expression looks fields up by name.
    pub fn bind(&self, shape: &Shape) -> Result<Self, Error> {
        let mut term = self.term.clone();
        let yields = bind::Binder::for_job(shape).bind(&mut term)?;
        Ok(Self { text: self.text.clone(), term, yields })
    }

    /// What a bound expression gives.
    pub fn yields(&self) -> Yields {
        self.yields
    }

    /// Whether it is `.`, the job's own record.
    pub fn is_context(&self) -> bool {
        self.term.as_path().is_some_and(|path| !path.absolute && path.steps.is_empty())
    }

    /// The position of the job's own field, if a bound expression is nothing more than that.
    pub fn as_field(&self) -> Option<usize> {
        self.term.as_own_field()
    }

    /// The name of the job's own field, if an unbound expression is nothing more than that.
    pub fn as_name(&self) -> Option<&str> {
        self.term.as_own_name()
    }

    /// False only if an unbound expression gives the same result whether or not the record has this field.
    pub fn may_read(&self, field: &str) -> bool {
        self.term.may_read(field)
    }

    /// False only if its value is made of no field of this name, at any depth.
    pub fn may_give(&self, field: &str) -> bool {
        self.term.may_give(field)
    }

    /// False only if its value is neither text nor made of records.
    pub fn may_hold_text(&self) -> bool {
        !self.term.is_number() && !matches!(self.yields, Yields::Value(kind) if kind != FieldType::Text)
    }

    /// Its truth. `header` holds the values of `HEADER`, or nothing for a job that came from no file.
    pub fn test<'a>(&'a self, record: impl Record<'a>, header: &'a [Value<'a>]) -> Result<bool, EvalError> {
        let evaluator = Evaluator::new(record, header, Vec::new());
        evaluator.truth(&self.term, evaluator.start())
    }

    /// Its value: a field keeps its type, a path to a record type gives its list, and a path to nothing is null.
    pub fn value<'a>(&'a self, record: impl Record<'a>, header: &'a [Value<'a>]) -> Result<Cell<'a>, EvalError> {
        Evaluator::new(record, header, Vec::new()).cell(&self.term, self.yields == Yields::List)
    }

    /// Its value where only one makes sense, such as a key: a path stands for its first node.
    pub fn first<'a>(&'a self, record: impl Record<'a>, header: &'a [Value<'a>]) -> Result<Cell<'a>, EvalError> {
        let evaluator = Evaluator::new(record, header, Vec::new());
        evaluator.atom(&self.term, evaluator.start())?.into_cell()
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A value that may own its text.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Lent(Value<'a>),
    Text(String),
    Json(String),
}

impl Cell<'_> {
    /// A JSON list, of which `write` appends each entry.
    pub fn list<T>(entries: impl IntoIterator<Item = T>, write: impl Fn(T, &mut Vec<u8>)) -> Self {
        Self::written(|out| {
            out.push(b'[');
            for entry in entries {
                write(entry, out);
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.push(b']');
        })
    }

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut json = Vec::new();
        write(&mut json);
        Self::Json(String::from_utf8(json).expect("values are written as UTF-8"))
    }

    pub fn get(&self) -> Value<'_> {
        match self {
            Self::Lent(value) => *value,
            Self::Text(text) => Value::Text(text),
            Self::Json(json) => Value::Json(json),
        }
    }

    pub fn into_owned(self) -> Cell<'static> {
        Cell::Lent(match self {
            Self::Text(text) => return Cell::Text(text),
            Self::Json(json) => return Cell::Json(json),
            Self::Lent(Value::Text(text)) => return Cell::Text(text.to_owned()),
            Self::Lent(Value::Json(json)) => return Cell::Json(json.to_owned()),
            Self::Lent(Value::Null) => Value::Null,
            Self::Lent(Value::Integer(number)) => Value::Integer(number),
            Self::Lent(Value::Double(number)) => Value::Double(number),
            Self::Lent(Value::Decimal(number)) => Value::Decimal(number),
            Self::Lent(Value::Boolean(truth)) => Value::Boolean(truth),
            Self::Lent(Value::Date(date)) => Value::Date(date),
            Self::Lent(Value::DateTime(moment)) => Value::DateTime(moment),
        })
    }
}

/// A mistake in an expression's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct Error {
    /// Bytes of the expression's text.
    pub span: Range<usize>,
    pub message: String,
    pub help: String,
}

impl Error {
    fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into() }
    }
}

/// Why an expression has no value for one job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    #[error("a number needs more than 28 digits, so it cannot be exact")]
    TooManyDigits,
    #[error("the result is not a number, because it divides by zero or reads text that spells no number")]
    NotANumber,
    #[error("the path leads to {0} values; choose one, as in `entry[1]/amount`, or take the list of records")]
    SeveralValues(usize),
    #[error("one of its values is empty; fill it in, or pass over blanks, as in `sum(entry/amount[. != ''])`")]
    EmptyOperand,
    #[error("{0}; correct it, or declare the field's `type`, in a `format` or a `schema`")]
    Doubtful(Box<str>),
}
