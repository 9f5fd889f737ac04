//! The second pass: routes each job, and commits them in slices. The next slice is filled while the last is committed.

use std::ops::Range;
use std::sync::Arc;

use super::folders::{Draft, Folders};
use super::jobs::{self, Piece, Whole};
use super::{Halt, Loader, input};
use crate::format::{Checked, Code, JobPlace, Record};
use crate::manifest::OnChange;
use crate::route::{Routed, Router};
use crate::store::{Batch, Conclusion, Entry, Job, Pending, Reject, Slice, Staged};
use crate::value::Value;
use crate::xpath::Record as _;

/// A slice ends at whichever of these comes first. Claims wait for its commit, so it must be short.
const SLICE_BYTES: usize = 2 << 20;
const SLICE_JOBS: usize = 10_000;
const SLICE_FILES: usize = 256;

pub(super) fn release(loader: &Loader, checked: &Checked, router: &mut Router, folders: &Folders) -> Result<(), Halt> {
    let mut slicer = Slicer::new(loader, checked, folders);
    let headers = [false, true].map(|eof| loader.input.header.values(eof));
    let (mut done, mut deliveries) = (0, Vec::new());
    let outcome = jobs::each(loader, checked, |piece| {
        let is_complete = !matches!(piece, Piece::Part(_, JobPlace { is_last: false, .. }));
        let number = done + 1;
        done += i64::from(is_complete);
        if number <= loader.load.checkpoint {
            return Ok(());
        }
        match piece {
            Piece::Job(job) => {
                slicer.job(number, job, router, &headers[usize::from(job.place.eof)], &mut deliveries)?;
            }
            Piece::Part(record, place) => slicer.part(number, record, place)?,
            Piece::Rejected(bad) => {
                slicer.reject(Reject::new(number, bad.line as i64, &bad.code, bad.message, bad.text));
            }
        }
        slicer.slice.span.end = done;
        if is_complete && slicer.is_full() { slicer.commit() } else { Ok(()) }
    });
    let outcome = outcome.and_then(|()| slicer.commit());
    slicer.settle()?;
    match outcome {
        // The reader does not know how much had been released by then.
        Err(Halt::Fault(Conclusion::Failed(fault))) if fault["msgCode"] == Code::FileChanged.to_string() => {
            Err(input::changed(loader.store.read(|db| db.load(loader.load.id))?.records).into())
        }
        other => other,
    }
}

struct Slicer<'a> {
    loader: &'a Loader<'a>,
    folders: &'a Folders<'a>,
    slice: Slice,
    bytes: usize,
    /// The slice that is being committed. It is kept here so that the store's writer does not have to free it.
    in_flight: Option<(Arc<Slice>, Pending<Vec<Staged>>)>,
    /// For each output to a pool, that pool's position in the batch.
    positions: Vec<Option<usize>>,
    /// A pool may refuse a job for its key, which is only known at the commit.
    may_conflict: bool,
    /// The files, the first line and the count of records of a job that comes in parts.
    parts: (Vec<Draft>, i64, i64),
}

impl<'a> Slicer<'a> {
    fn new(loader: &'a Loader, checked: &Checked, folders: &'a Folders) -> Self {
        let (load, shape) = (loader.load, checked.shape());
        let mut batch = Batch { load: Some(load.id), ..Batch::default() };
        let positions = loader.recipe.outputs.iter().map(|output| Some(batch.position_of(output.pool()?))).collect();
        let may_conflict = (batch.pools.iter().map(|pool| &pool.spec))
            .any(|pool| pool.on_change == OnChange::Reject && pool.schema.iter().any(|field| field.unique));
        let fields = shape.records[shape.context].fields.iter().map(|(name, _)| name.clone());
        let lists = shape.children(Some(shape.context)).map(|(_, child)| child.name.clone());
        let names = if shape.grouped { vec!["records".to_owned()] } else { fields.chain(lists).collect() };
        let opening = (load.checkpoint == 0).then(|| (loader.input.digest.clone(), names));
        let slice = Slice { span: load.checkpoint..load.checkpoint, batch, opening, ..Slice::default() };
        Self { loader, folders, slice, bytes: 0, in_flight: None, positions, may_conflict, parts: Default::default() }
    }

    fn job(
        &mut self,
        number: i64,
        job: Whole,
        router: &mut Router,
        header: &[Value],
        deliveries: &mut Vec<Routed>,
    ) -> Result<(), Halt> {
        let Whole { record, place, records, raw } = job;
        let line = record.line() as i64;
        if place.eof {
            self.slice.last_line = Some(line);
        }
        if let Err(misfit) = router.route(record, header, deliveries) {
            let text = raw.get().unwrap_or_default();
            self.reject(Reject { records, ..Reject::new(number, line, &misfit.code, &misfit.message, &text) });
            return Ok(());
        }
        let (mut entries, mut files, mut is_mapped) = (0, 0, false);
        for delivery in deliveries.drain(..) {
            match delivery {
                Routed::Item { output, item } => {
                    is_mapped |= self.loader.recipe.outputs[output].map.is_some();
                    self.bytes += item.values.cells.len();
                    let (job, pool) = (self.slice.jobs.len(), self.positions[output].unwrap_or_default());
                    self.slice.batch.entries.push(Entry { job, pool, line: Some(line), item });
                    entries += 1;
                }
                Routed::File { output, mapped } => {
                    let mut draft = self.folders.draft(output, place, &self.loader.input.header)?;
                    match mapped {
                        Some(values) => draft.write_packed(&values)?,
                        None => draft.write(record)?,
                    }
                    self.slice.files.push(draft.finish()?);
                    files += 1;
                }
            }
        }
        // Without a pool there is no `retention`, so a copy of the rows would never be let go.
        let keeps_values = (entries != 1 || is_mapped) && !self.slice.batch.pools.is_empty();
        let values = self.keep(keeps_values, |text| record.write_json(text));
        let raw = self.keep(self.may_conflict, |text| text.extend(raw.get().unwrap_or_default().as_bytes()));
        self.slice.jobs.push(Job { number, line, records, entries, files, values, raw });
        Ok(())
    }

    fn keep(&mut self, is_needed: bool, write: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
        let start = self.slice.text.len();
        if is_needed {
            write(&mut self.slice.text);
        }
        start..self.slice.text.len()
    }

    fn part(&mut self, number: i64, record: Record, place: JobPlace) -> Result<(), Halt> {
        if place.is_first {
            let draft = |output| self.folders.draft(output, place, &self.loader.input.header);
            self.parts = ((0..self.positions.len()).map(draft).collect::<Result<_, _>>()?, record.line() as i64, 0);
        }
        self.parts.0.iter_mut().try_for_each(|draft| draft.write(record))?;
        self.parts.2 += 1;
        if place.is_last {
            let (drafts, line, records) = std::mem::take(&mut self.parts);
            self.slice.jobs.push(Job {
                number,
                line,
                records,
                entries: 0,
                files: drafts.len(),
                values: 0..0,
                raw: 0..0,
            });
            for draft in drafts {
                self.slice.files.push(draft.finish()?);
            }
        }
        Ok(())
    }

    fn reject(&mut self, mut reject: Reject) {
        if let Some(mask) = self.loader.recipe.mask {
            reject.message = mask.hide(&reject.message).into_owned();
            reject.text.0 = mask.hide(&reject.text.0).into_owned();
        }
        self.bytes += reject.text.0.len() + reject.message.len();
        self.slice.rejects.push(reject);
    }

    fn is_full(&self) -> bool {
        let Slice { batch, jobs, rejects, files, text, .. } = &self.slice;
        self.bytes + text.len() >= SLICE_BYTES
            || jobs.len().max(batch.entries.len()) + rejects.len() >= SLICE_JOBS
            || files.len() >= SLICE_FILES
    }

    fn commit(&mut self) -> Result<(), Halt> {
        let Slice { span, batch, jobs, .. } = &self.slice;
        if span.is_empty() {
            return Ok(());
        }
        let entries = Vec::with_capacity(batch.entries.len());
        let batch = Batch { pools: batch.pools.clone(), load: batch.load, entries, ..Batch::default() };
        let next = Slice { span: span.end..span.end, batch, jobs: Vec::with_capacity(jobs.len()), ..Slice::default() };
        let slice = Arc::new(std::mem::replace(&mut self.slice, next));
        self.bytes = 0;
        self.folders.sync(&slice.files)?;
        let spent = self.settle()?;
        if self.loader.input.has_changed()? {
            return Err(input::changed(0).into());
        }
        crate::crash::point("load.slice-ready");
        let (ticket, shared) = (self.loader.load.ticket(), slice.clone());
        let commit = self.loader.store.write(move |tx| tx.commit_slice(ticket, &shared));
        self.in_flight = Some((slice, commit.in_background()));
        // Freed only now, while the writer has work again.
        drop(spent);
        Ok(())
    }

    /// Waits for the slice in flight, and shows its files. Only then may the next one replace the store's list of them.
    fn settle(&mut self) -> Result<Option<Arc<Slice>>, Halt> {
        let Some((slice, commit)) = self.in_flight.take() else { return Ok(None) };
        let accepted = commit.wait()?;
        crate::crash::point("load.slice-committed");
        self.folders.publish(&accepted)?;
        if accepted.len() < slice.files.len() {
            self.folders.discard(&slice.files)?;
        }
        (self.loader.on_slice)();
        Ok(Some(slice))
    }
}
