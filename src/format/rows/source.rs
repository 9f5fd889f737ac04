//! An open file of any type, which can be scanned for its rows again and again.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use super::workbook::Workbook;
use super::{Batch, LineEnds, Progress, Splitter, Take, Text};
use crate::format::encoding::Encoding;
use crate::format::fault::{Code, FileFault, ReadError};

/// A batch of this size stays in a core's own cache.
const BLOCK: usize = 96 << 10;

/// Where a file's rows are, and how they are split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Container {
    Text(Splitter),
    Sheet(String),
}

/// A batch, or what the other thread has already made of it.
pub enum Share<B, T> {
    Raw(B),
    Prepared(T),
}

pub struct Source {
    file: File,
    size: u64,
    /// The declared one, unless a byte-order mark says otherwise.
    pub encoding: Encoding,
    pub mark_length: usize,
    pub first_line: u64,
    ends: LineEnds,
    pub block: usize,
    pub is_growing: bool,
    pub is_printed: bool,
    workbook: Option<Workbook>,
}

impl Source {
    pub fn text(file: File, declared: Encoding, ends: LineEnds) -> Result<Self, ReadError> {
        let mut start = [0; 8];
        let length = file.read_at(&mut start, 0)?;
        let (encoding, mark_length) = Encoding::of_mark(&start[..length]).unwrap_or((declared, 0));
        let other_type = match &start[..length] {
            [b'P', b'K', 3, 4, ..] => "a workbook or a ZIP archive; name a workbook `.xlsx`, or set `type: XLSX`",
            [0xD0, 0xCF, 0x11, 0xE0, ..] => "an old or encrypted workbook; save it as `.xlsx`, without a password",
            [0x1F, 0x8B, 8, ..] => "compressed with gzip; unpack it, for example in a `preScript`",
            _ => {
                let size = file.metadata()?.len();
                let block = (size as usize + 1).min(BLOCK);
                return Ok(Self {
                    file,
                    size,
                    encoding,
                    mark_length,
                    first_line: 1,
                    ends,
                    block,
                    is_growing: false,
                    is_printed: false,
                    workbook: None,
                });
            }
        };
        Err(Code::WrongFileType.in_file(format!("the file is not text, but {other_type}")).into())
    }

    pub fn workbook(file: File, progress: &Progress) -> Result<Self, ReadError> {
        let size = file.metadata()?.len();
        let workbook = Some(Workbook::open(&file, size, progress)?);
        let (encoding, ends) = (Encoding::UTF_8, LineEnds::SYSTEM);
        Ok(Self {
            file,
            size,
            encoding,
            mark_length: 0,
            first_line: 1,
            ends,
            block: BLOCK,
            is_growing: false,
            is_printed: false,
            workbook,
        })
    }

    /// The worksheets' names, each with whether it is visible.
    pub fn sheets(&self) -> Vec<(String, bool)> {
        self.workbook.as_ref().map(Workbook::sheets).unwrap_or_default()
    }

    pub fn refuse_unsaved_formulas(&self, sheet: &str) -> Result<(), FileFault> {
        self.workbook.as_ref().map_or(Ok(()), |workbook| workbook.refuse_unsaved_formulas(sheet))
    }

    pub fn as_text(&self) -> Text<'_> {
        Text {
            file: &self.file,
            encoding: self.encoding,
            ends: &self.ends,
            start: self.mark_length as u64,
            first_line: self.first_line,
            block: self.block,
            is_growing: self.is_growing,
            is_printed: self.is_printed,
        }
    }

    /// Scans in small steps, for a caller that wants only the first rows.
    pub fn peek(&self, container: &Container, take: &mut Take) -> Result<(), ReadError> {
        self.scan(container, self.block.min(8 << 10), &Progress::default(), take)
    }

    /// Hands each batch to `consume`, while another thread splits the next.
    pub fn each_batch<E: From<ReadError>>(
        &self,
        container: &Container,
        progress: &Progress,
        mut consume: impl FnMut(&Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        self.share_batches(
            container,
            progress,
            |_| None::<()>,
            |share| match share {
                Share::Raw(batch) => consume(batch),
                Share::Prepared(()) => Ok(()),
            },
        )
    }

    /// As `each_batch`. When `consume` falls behind, the other thread does not wait, but tries to `prepare` a batch.
    pub fn share_batches<T: Send, E: From<ReadError>>(
        &self,
        container: &Container,
        progress: &Progress,
        mut prepare: impl FnMut(&Batch) -> Option<T> + Send,
        mut consume: impl FnMut(Share<&Batch, T>) -> Result<(), E>,
    ) -> Result<(), E> {
        // A small file is not worth a thread.
        if self.size < 64 << 10 {
            let mut outcome = Ok(());
            self.scan(container, self.block, progress, &mut |batch| {
                outcome = consume(Share::Raw(batch));
                outcome.is_ok()
            })?;
            return outcome;
        }
        let unprepared = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (send_full, full) = mpsc::sync_channel(6);
            let (send_spent, spent) = mpsc::channel::<Batch>();
            let scanner = scope.spawn(move || {
                self.scan(container, self.block, progress, &mut |batch| {
                    let is_behind = unprepared.load(Ordering::Relaxed) > 2;
                    if let Some(prepared) = (is_behind && !batch.is_huge()).then(|| prepare(batch)).flatten() {
                        return send_full.send(Share::Prepared(prepared)).is_ok();
                    }
                    unprepared.fetch_add(1, Ordering::Relaxed);
                    if batch.is_huge() {
                        // Huge records must not pile up, so this one comes back before the next is read.
                        return send_full.send(Share::Raw(std::mem::take(batch))).is_ok()
                            && spent.iter().any(|spent| spent.is_huge());
                    }
                    // One copy in bulk costs less than splitting into memory that the other core has cached.
                    let mut copy = spent.try_recv().unwrap_or_default();
                    copy.copy_from(batch);
                    send_full.send(Share::Raw(copy)).is_ok()
                })
            });
            for share in full {
                match share {
                    Share::Prepared(prepared) => consume(Share::Prepared(prepared))?,
                    Share::Raw(batch) => {
                        consume(Share::Raw(&batch))?;
                        unprepared.fetch_sub(1, Ordering::Relaxed);
                        // The scanner may have finished.
                        let _ = send_spent.send(batch);
                    }
                }
            }
            Ok(scanner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }

    fn scan(&self, container: &Container, block: usize, progress: &Progress, take: &mut Take) -> Result<(), ReadError> {
        match (container, &self.workbook) {
            (Container::Text(splitter), _) => Text { block, ..self.as_text() }.scan(splitter, progress, take),
            (Container::Sheet(name), Some(workbook)) => workbook.scan(name, block, progress, take),
            (Container::Sheet(_), None) => Ok(()),
        }
    }
}
