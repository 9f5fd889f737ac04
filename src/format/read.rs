//! The second pass over a file, which gives its records.

use std::io::{self, Write};

use super::check::{Checked, changed};
use super::fault::{ReadError, Reject};
use super::job::JobPlace;
use super::nest::Assembler;
use super::record::Record;
use super::rows::{Batch, Progress, Row, Share};
use super::typing::Typist;
use super::write::{Render, Writer};

/// What the second pass gives, in the order of the file.
#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Record(Record<'a>, JobPlace),
    /// Only when each job is one record.
    Rejected(Reject<'a>),
}

/// A record's text, which is only made when it is asked for.
#[derive(Clone, Copy, Default)]
pub struct RawText<'a>(Option<(&'a Batch, &'a Row)>);

impl<'a> RawText<'a> {
    /// As in `Reject::text`. A record of a nested format has none.
    pub fn get(self) -> Option<std::borrow::Cow<'a, str>> {
        self.0.map(|(batch, row)| batch.raw_text(row))
    }
}

enum Step<'a> {
    Entry(Entry<'a>, RawText<'a>),
    /// The output for a whole batch of good records.
    Rendered(&'a [u8]),
}

impl Checked<'_> {
    /// Gives each record and each reject to `take`, which ends the read by giving an error.
    pub fn read<E: From<ReadError>>(
        &self,
        progress: &Progress,
        mut take: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        self.read_with_text(progress, |entry, _| take(entry))
    }

    /// As `read`, for a caller that may reject a record itself.
    pub fn read_with_text<E: From<ReadError>>(
        &self,
        progress: &Progress,
        mut take: impl FnMut(Entry, RawText) -> Result<(), E>,
    ) -> Result<(), E> {
        self.walk(progress, None, |step| match step {
            Step::Entry(entry, text) => take(entry, text),
            Step::Rendered(_) => Ok(()),
        })
    }

    /// Writes every record, on two cores where it can. The rejects go to `rejected`.
    pub fn write<W: Write, E: From<ReadError> + From<io::Error>>(
        &self,
        writer: &mut Writer<W>,
        progress: &Progress,
        mut rejected: impl FnMut(Reject),
    ) -> Result<(), E> {
        writer.announce(self)?;
        self.walk(progress, writer.render().filter(|_| !self.reader.is_nested()), |step| {
            match step {
                Step::Entry(Entry::Record(record, _), _) => writer.write(record)?,
                Step::Entry(Entry::Rejected(reject), _) => rejected(reject),
                Step::Rendered(output) => writer.write_rendered(output)?,
            }
            Ok(())
        })
    }

    fn walk<E: From<ReadError>>(
        &self,
        progress: &Progress,
        render: Option<Render>,
        mut take: impl FnMut(Step) -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { reader, source, layout, .. } = self;
        let (mut typist, mut second) = (Typist::new(reader, layout), Typist::new(reader, layout));
        let mut assembler = reader.is_nested().then(|| Assembler::new(&reader.types, reader.job_type));
        let (mut good, mut rejected) = (0, 0);
        let prepare = |batch: &Batch| self.render(batch, &mut second, render?);
        source.share_batches(&layout.container, progress, prepare, |share| {
            let batch = match share {
                Share::Raw(batch) => batch,
                Share::Prepared((records, output)) => {
                    good += records;
                    return take(Step::Rendered(&output));
                }
            };
            for row in &batch.rows {
                match (typist.record(batch, row), &mut assembler) {
                    (Ok(Some(record)), None) if record.kind_index() == Some(reader.job_type) => {
                        take(Step::Entry(
                            Entry::Record(record, self.next_place(&mut good)?),
                            RawText(Some((batch, row))),
                        ))?;
                    }
                    (Ok(record @ Some(_)), Some(assembler)) => {
                        assembler.add(record, |job| take(self.nested(job, &mut good)?))?;
                    }
                    (Ok(_), _) => {}
                    (Err(_), _) if rejected == self.rejected() => return Err(changed().into()),
                    (Err(flaw), _) => {
                        rejected += 1;
                        let (code, message, text) = (flaw.code(), flaw.message(), &*batch.raw_text(row));
                        take(Step::Entry(
                            Entry::Rejected(Reject { code, line: row.line, message, text }),
                            RawText(None),
                        ))?;
                    }
                }
            }
            Ok(())
        })?;
        if let Some(assembler) = &mut assembler {
            assembler.add(None, |job| take(self.nested(job, &mut good)?))?;
        }
        if (good, rejected) == (self.records(), self.rejected()) { Ok(()) } else { Err(changed().into()) }
    }

    fn nested<'a>(&self, job: Record<'a>, good: &mut u64) -> Result<Step<'a>, ReadError> {
        Ok(Step::Entry(Entry::Record(job, self.next_place(good)?), RawText(None)))
    }

    #[inline]
    fn next_place(&self, good: &mut u64) -> Result<JobPlace, ReadError> {
        *good += 1;
        if *good > self.records() { Err(changed()) } else { Ok(self.reader.job_size.place(*good - 1, self.records())) }
    }

    /// The number of records and their output, unless one is bad or the output is too much to hold.
    fn render(&self, batch: &Batch, typist: &mut Typist, render: Render) -> Option<(u64, Vec<u8>)> {
        let (mut records, mut output) = (0, Vec::with_capacity(batch.text.len() * 3));
        for row in &batch.rows {
            if let Some(record) = typist.record(batch, row).ok().filter(|_| output.len() < 2 << 20)?
                && record.kind_index() == Some(self.reader.job_type)
            {
                records += 1;
                render(record, &mut output);
                output.push(b'\n');
            }
        }
        Some((records, output))
    }
}
