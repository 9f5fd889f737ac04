//! From a file's records to its jobs, which hold one record or several.

use super::{Halt, Loader};
use crate::format::{Checked, Code, Entry, FileFault, JobPlace, MAX_RECORD_BYTES, RawText, Record, Records, Reject};

pub(super) enum Piece<'a> {
    Job(Whole<'a>),
    /// A record of a job that no expression or pool needs to see whole, so that it may be of any size.
    Part(Record<'a>, JobPlace),
    Rejected(Reject<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Whole<'a> {
    pub record: Record<'a>,
    pub place: JobPlace,
    pub records: i64,
    pub raw: RawText<'a>,
}

/// Whether the jobs hold several records, and only go to folders as they are.
pub(super) fn come_in_parts(loader: &Loader, checked: &Checked) -> bool {
    let mut outputs = loader.recipe.outputs.iter();
    checked.shape().grouped
        && outputs.all(|output| output.pool().is_none() && output.when.is_none() && output.map.is_none())
}

pub(super) fn each(
    loader: &Loader,
    checked: &Checked,
    mut take: impl FnMut(Piece) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let (is_grouped, is_in_parts) = (checked.shape().grouped, come_in_parts(loader, checked));
    let (mut gathered, mut records) = (Records::default(), 0);
    checked.read_with_text(loader.progress, |entry, raw| match entry {
        Entry::Rejected(reject) => take(Piece::Rejected(reject)),
        Entry::Record(record, place) if !is_grouped => take(Piece::Job(Whole { record, place, records: 1, raw })),
        Entry::Record(record, place) if is_in_parts => take(Piece::Part(record, place)),
        Entry::Record(record, place) => {
            if place.is_first {
                gathered.clear();
                records = 0;
            }
            gathered.push(record);
            records += 1;
            if gathered.size() > MAX_RECORD_BYTES {
                let message = "the job is past the limit of 16 MiB for an item; \
                               set `processFileMode: NUMBER_OF_RECORDS` with a lower `numberOfRecords`";
                return Err(FileFault {
                    code: Code::LimitExceeded,
                    line: Some(record.line()),
                    message: message.into(),
                }
                .into());
            }
            let whole = Whole { record: gathered.as_job(), place, records, raw: RawText::default() };
            if place.is_last { take(Piece::Job(whole)) } else { Ok(()) }
        }
    })
}
