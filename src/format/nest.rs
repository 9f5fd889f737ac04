//! Follows the nesting of record types: to check a file's structure, and to put each job's records together.

use super::declared::Declared;
use super::fault::{Code, FileFault, ReadError};
use super::record::{Record, Records};
use super::rows::MAX_RECORD_BYTES;
use crate::value::Value;
use crate::xpath::{EvalError, Record as _, Totals};

/// A record that may still get children.
#[derive(Clone, Copy)]
struct Open {
    kind: usize,
    /// Its place among the `Records`.
    index: usize,
}

/// The records that are open, outermost first, and the descendants of the job that is open.
struct Family<'a> {
    types: &'a [Declared],
    job_type: usize,
    records: Records,
    open: Vec<Open>,
}

impl<'a> Family<'a> {
    fn new(types: &'a [Declared], job_type: usize) -> Self {
        Self { types, job_type, records: Records::default(), open: Vec::new() }
    }

    /// How many records stay open when this one comes.
    fn depth_of(&self, record: Record) -> Result<usize, FileFault> {
        let declared = &self.types[record.kind_index().unwrap_or(0)];
        let Some(parent) = declared.parent else { return Ok(0) };
        self.open.iter().position(|open| open.kind == parent).map(|depth| depth + 1).ok_or_else(|| {
            let message = format!("this `{}` is not inside a `{}`", declared.name, self.types[parent].name);
            Code::BadStructure.because(message).at(record.line())
        })
    }

    fn open(&mut self, record: Record) -> Result<Open, FileFault> {
        let index = self.records.push_alone(record, self.open.last().map(|parent| parent.index));
        let open = Open { kind: record.kind_index().unwrap_or(0), index };
        self.open.push(open);
        if self.records.size() > MAX_RECORD_BYTES {
            let message = "a record and those under it are past the limit of 16 MiB; set `record` to a deeper type";
            return Err(Code::LimitExceeded.because(message).at(record.line()));
        }
        Ok(open)
    }

    /// The innermost record, if more than `depth` are open.
    fn innermost(&self, depth: usize) -> Option<(usize, Record<'_>)> {
        self.open[depth..].last().map(|open| (open.kind, self.records.at(Some(open.index))))
    }

    fn close_innermost(&mut self) {
        if let Some(closed) = self.open.pop()
            && !self.open.iter().any(|open| open.kind == self.job_type)
        {
            self.records.truncate(closed.index);
        }
    }
}

/// Gives each job's record once its last descendant has been read.
pub(super) struct Assembler<'a>(Family<'a>);

impl<'a> Assembler<'a> {
    pub fn new(types: &'a [Declared], job_type: usize) -> Self {
        Self(Family::new(types, job_type))
    }

    /// Takes the next record, or none at the end of the file.
    pub fn add<E: From<ReadError>>(
        &mut self,
        record: Option<Record>,
        mut give: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let depth = record.map_or(Ok(0), |record| self.0.depth_of(record)).map_err(ReadError::from)?;
        while let Some((kind, closed)) = self.0.innermost(depth) {
            if kind == self.0.job_type {
                give(closed)?;
            }
            self.0.close_innermost();
        }
        if let Some(record) = record {
            self.0.open(record).map_err(ReadError::from)?;
        }
        Ok(())
    }
}

/// Checks `parent`, `required` and `equals`.
pub(super) struct Auditor<'a> {
    family: Family<'a>,
    header: &'a [Value<'a>],
    /// For each record type, whether it has come in its present parent.
    has_come: Vec<bool>,
    figures: Vec<Figure>,
}

/// One field's `equals`.
struct Figure {
    kind: usize,
    field: usize,
    totals: Totals,
    /// The records that state the figure, each after its ancestors, kept until their totals are complete.
    waiting: Records,
    statements: Vec<usize>,
}

impl<'a> Auditor<'a> {
    pub fn new(types: &'a [Declared], job_type: usize, header: &'a [Value<'a>]) -> Self {
        let figures = types.iter().enumerate().flat_map(|(kind, declared)| {
            declared.controls.iter().map(move |control| Figure {
                kind,
                field: control.field,
                totals: control.totals.clone(),
                waiting: Records::default(),
                statements: Vec::new(),
            })
        });
        Self {
            family: Family::new(types, job_type),
            header,
            has_come: vec![false; types.len()],
            figures: figures.collect(),
        }
    }

    pub fn add(&mut self, record: Record) -> Result<(), FileFault> {
        self.close_to(self.family.depth_of(record)?)?;
        let Open { kind, index } = self.family.open(record)?;
        let declared = &self.family.types[kind];
        if std::mem::replace(&mut self.has_come[kind], true) && declared.required {
            let within =
                declared.parent.map_or("file".to_owned(), |parent| format!("`{}`", self.family.types[parent].name));
            let message = format!("this is a second `{}` in one {within}, which must have just one", declared.name);
            return Err(Code::BadStructure.because(message).at(record.line()));
        }
        let record = self.family.records.at(Some(index));
        for figure in &mut self.figures {
            figure.totals.feed(kind, record, self.header).map_err(|error| uncomputable(&error, record))?;
            if figure.kind == kind && figure.totals.scope() != Some(kind) {
                figure.state(record, self.header)?;
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<(), FileFault> {
        self.close_to(0)?;
        Self::close(self.family.types, &mut self.has_come, &mut self.figures, self.header, None)
    }

    fn close_to(&mut self, depth: usize) -> Result<(), FileFault> {
        while let Some((_, record)) = self.family.innermost(depth) {
            Self::close(self.family.types, &mut self.has_come, &mut self.figures, self.header, Some(record))?;
            self.family.close_innermost();
        }
        Ok(())
    }

    /// Checks what can be known only when a record, or with none the file, has ended.
    fn close(
        types: &[Declared],
        has_come: &mut [bool],
        figures: &mut [Figure],
        header: &[Value],
        closed: Option<Record>,
    ) -> Result<(), FileFault> {
        let scope = closed.and_then(Record::kind_index);
        for (child, has_come) in types.iter().zip(has_come).filter(|(child, _)| child.parent == scope) {
            if !std::mem::take(has_come) && child.required {
                let within = closed.map_or("the file".to_owned(), |record| format!("this `{}`", record.name()));
                let message = format!("{within} has no `{}`; it may be cut short", child.name);
                return Err(FileFault { code: Code::BadStructure, line: closed.map(Record::line), message });
            }
        }
        for figure in figures.iter_mut().filter(|figure| figure.totals.scope() == scope) {
            let waiting = figure.statements.iter().map(|index| figure.waiting.at(Some(*index)));
            for record in waiting.chain(closed.filter(|_| scope == Some(figure.kind))) {
                figure.verify(record, header)?;
            }
            figure.statements.clear();
            figure.waiting.clear();
            figure.totals.reset();
        }
        Ok(())
    }
}

impl Figure {
    fn state(&mut self, record: Record, header: &[Value]) -> Result<(), FileFault> {
        if self.totals.is_final() {
            return self.verify(record, header);
        }
        self.statements.push(push_lineage(&mut self.waiting, record));
        if self.waiting.size() > MAX_RECORD_BYTES {
            let message = "the records whose `equals` waits for a later one are past the limit of 16 MiB";
            return Err(Code::LimitExceeded.because(message).at(record.line()));
        }
        Ok(())
    }

    fn verify(&self, record: Record, header: &[Value]) -> Result<(), FileFault> {
        let found = record.field(self.field);
        match self.totals.mismatch(found, record, header).map_err(|error| uncomputable(&error, record))? {
            None => Ok(()),
            Some(expected) => {
                let (field, kind) = (record.field_name(self.field), record.name());
                let message = format!("`{field}` of this `{kind}` says `{found}`, but the file gives `{expected}`");
                Err(Code::ControlMismatch.because(message).at(record.line()))
            }
        }
    }
}

fn push_lineage(records: &mut Records, record: Record) -> usize {
    let parent = record.parent().map(|parent| push_lineage(records, parent));
    records.push_alone(record, parent)
}

fn uncomputable(error: &EvalError, record: Record) -> FileFault {
    Code::ControlMismatch.because(format!("an `equals` cannot be computed: {error}")).at(record.line())
}
