//! The first pass over a file, which proves it sound and releases nothing.

use std::fs::File;

use super::fault::{Code, FileFault, Flaw, ReadError};
use super::head::Head;
use super::job::{FileHeader, JobSize};
use super::layout::Layout;
use super::nest::Auditor;
use super::reader::Reader;
use super::rows::{Batch, Progress, Share, Source};
use super::survey::Survey;
use super::total_row;
use super::typing::Typist;
use crate::manifest::Unit;
use crate::xpath::{RecordShape, Shape};

/// A file that has been read to its end without a fault.
pub struct Checked<'a> {
    pub(super) reader: &'a Reader,
    pub(super) source: Source,
    pub(super) layout: Layout,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    good: u64,
    rejected: u64,
    first_reject: Option<FileFault>,
    fault: Option<FileFault>,
    /// A good record is labelled as a total.
    has_total_label: bool,
}

/// Why a pass ended early.
enum Interruption {
    Failed(ReadError),
    /// The first rows already speak against the spelling that was assumed.
    WrongGuess,
}

impl From<ReadError> for Interruption {
    fn from(error: ReadError) -> Self {
        Self::Failed(error)
    }
}

impl Reader {
    /// Reads the whole file, from its start, and releases nothing. The header's file name may tell its type.
    pub fn check(&self, file: File, header: &FileHeader, progress: &Progress) -> Result<Checked<'_>, ReadError> {
        self.check_source(self.open(file, &header.file_name, progress)?, header, progress)
    }

    pub(super) fn check_source(
        &self,
        source: Source,
        header: &FileHeader,
        progress: &Progress,
    ) -> Result<Checked<'_>, ReadError> {
        let checked = self.survey(source, header, true, progress)?;
        match &checked.tally.first_reject {
            Some(first) if checked.tally.good == 0 => {
                Err(Code::NoReadableRecord.in_file(format!("no record can be read; the first is on {first}")).into())
            }
            _ => checked.within_max_rejected(),
        }
    }

    /// Runs the first pass under a guess at each spelling, and again if the file settles on another.
    pub(super) fn survey(
        &self,
        source: Source,
        header: &FileHeader,
        settles: bool,
        progress: &Progress,
    ) -> Result<Checked<'_>, ReadError> {
        let mut layout = Layout::new(self, &Head::find(self, &source, &header.file_name)?, settles)?;
        if self.format.unit == Unit::Bytes && source.encoding.has_uneven_twins() {
            source.as_text().refuse_miscount(progress)?;
        }
        for attempt in 1..=3 {
            let (mut tally, survey) = self.pass(&source, &layout, header, attempt == 1, progress)?;
            if layout.adopt(&survey) {
                continue;
            }
            if tally.has_total_label {
                layout.total_lines = total_row::lines(self, &layout, &source, progress)?;
                for &line in &layout.total_lines {
                    tally.good = tally.good.checked_sub(1).ok_or_else(changed)?;
                    tally.reject(&total_row::flaw(), line, self.is_strict());
                }
            }
            if let Some(fault) = layout.unsettled(&survey).or(tally.fault.clone()) {
                return Err(fault.into());
            }
            layout.add_keys(self, survey.new_keys);
            return Ok(Checked { reader: self, source, layout, tally });
        }
        // Two passes over the same bytes find the same evidence.
        Err(changed())
    }

    fn pass(
        &self,
        source: &Source,
        layout: &Layout,
        header: &FileHeader,
        mut is_trial: bool,
        progress: &Progress,
    ) -> Result<(Tally, Survey), ReadError> {
        let header = header.values(true);
        let mut typist = Typist::for_check(self, layout);
        let mut auditor = self.has_structure().then(|| Auditor::new(&self.types, self.job_type, &header));
        let may_respell = layout.rows.iter().flat_map(|row| &row.columns).any(|column| column.is_open);
        // Structure, and the order of JSON keys, can only be followed by one thread.
        let mut second = (auditor.is_none() && !layout.is_json()).then(|| Typist::for_check(self, layout));
        let prepare = |batch: &Batch| Some(self.tally(batch, second.as_mut()?, None));
        let mut tally = Tally::default();
        let outcome = source.share_batches(&layout.container, progress, prepare, |share| {
            let later = match share {
                Share::Raw(batch) => self.tally(batch, &mut typist, auditor.as_mut().filter(|_| tally.fault.is_none())),
                Share::Prepared(later) => later,
            };
            tally.add(later.map_err(ReadError::from)?);
            // A fault may be the wrong spelling's doing, which only the rest of the file can tell.
            if let Some(fault) = tally.fault.take_if(|_| !may_respell) {
                return Err(ReadError::from(fault).into());
            }
            if std::mem::take(&mut is_trial) && layout.is_contradicted(&typist.survey) {
                return Err(Interruption::WrongGuess);
            }
            Ok(())
        });
        match outcome {
            Err(Interruption::Failed(error)) => return Err(error),
            Err(Interruption::WrongGuess) => {}
            Ok(()) => {
                let more = second.into_iter().flat_map(|second| second.survey.evidence).flatten();
                for (evidence, more) in typist.survey.evidence.iter_mut().flatten().zip(more) {
                    evidence.merge(more);
                }
                tally.fault = tally.fault.or_else(|| auditor?.finish().err());
            }
        }
        Ok((tally, typist.survey))
    }

    /// Fails only for a fault that no other spelling could mend.
    fn tally(&self, batch: &Batch, typist: &mut Typist, mut auditor: Option<&mut Auditor>) -> Result<Tally, FileFault> {
        let (mut tally, is_strict) = (Tally::default(), self.is_strict());
        let may_have_totals = total_row::may_occur(typist.layout);
        for row in &batch.rows {
            match typist.record(batch, row) {
                Ok(None) => {}
                Ok(Some(ref record)) => {
                    tally.has_total_label |= may_have_totals && total_row::label(batch, row).is_some();
                    tally.good += u64::from(record.kind_index() == Some(self.job_type));
                    if let Some(auditor) = auditor.as_mut().filter(|_| tally.fault.is_none()) {
                        tally.fault = auditor.add(*record).err();
                    }
                }
                Err(flaw) if flaw.code().fails_file() => return Err(flaw.at(row.line)),
                Err(flaw) => tally.reject(&flaw, row.line, is_strict),
            }
        }
        Ok(tally)
    }
}

impl Tally {
    fn reject(&mut self, flaw: &Flaw, line: u64, is_strict: bool) {
        self.rejected += 1;
        let first = if is_strict { &mut self.fault } else { &mut self.first_reject };
        first.get_or_insert_with(|| flaw.at(line));
    }

    fn add(&mut self, later: Self) {
        self.good += later.good;
        self.rejected += later.rejected;
        self.first_reject = self.first_reject.take().or(later.first_reject);
        self.fault = self.fault.take().or(later.fault);
        self.has_total_label |= later.has_total_label;
    }
}

impl Checked<'_> {
    /// The records that make jobs. Those that are rejected are not among them.
    pub fn records(&self) -> u64 {
        self.tally.good
    }

    pub fn rejected(&self) -> u64 {
        self.tally.rejected
    }

    pub fn jobs(&self) -> u64 {
        self.tally.good.checked_sub(1).map_or(0, |last| self.reader.job_size.place(last, self.tally.good).number)
    }

    /// The jobs' record types, with the fields that they have in this file.
    pub fn shape(&self) -> Shape {
        let records = self.layout.kinds.iter().zip(&self.reader.types).map(|(kind, declared)| RecordShape {
            name: kind.name.clone(),
            parent: declared.parent.filter(|_| !declared.skip),
            fields: kind.fields.iter().map(|field| (field.name.clone(), field.holds)).collect(),
            // A file with no rows at all lacks no column.
            open: self.tally.good == 0 && self.layout.header_line == 0,
        });
        Shape {
            records: records.collect(),
            context: self.reader.job_type,
            grouped: self.reader.job_size != JobSize::Record,
        }
    }

    /// The header as it stands in the file, with its line end.
    pub fn header_text(&self) -> &str {
        &self.layout.header_text
    }

    pub(super) fn within_max_rejected(self) -> Result<Self, ReadError> {
        let Tally { good, rejected, ref first_reject, .. } = self.tally;
        match (self.reader.max_rejected, first_reject) {
            (Some(most), Some(first)) if most.is_exceeded(rejected, good + rejected) => {
                let records = good + rejected;
                let message = format!(
                    "{rejected} of {records} records are rejected, past the `maxRejected` of {most}; the first is on {first}"
                );
                Err(Code::TooManyRejected.in_file(message).into())
            }
            _ => Ok(self),
        }
    }
}

pub(super) fn changed() -> ReadError {
    Code::FileChanged.in_file("the file changed while it was read; drop it again once it is complete").into()
}
