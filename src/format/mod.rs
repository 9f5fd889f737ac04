//! From bytes to records, and from records to XML, JSON and CSV.
//!
//! A `Reader` reads a file twice. `check` goes through all of it and releases nothing: it finds the header, settles
//! each column's spelling and proves the file sound. `Checked::read` then lends out the records, the same ones in the
//! same order each time. Memory does not grow with the file.

mod cells;
mod check;
mod column;
mod declared;
mod delta;
mod encoding;
mod fault;
mod head;
mod inverse;
mod job;
mod layout;
mod markup;
mod nest;
mod preamble;
#[cfg(test)]
mod properties;
mod read;
mod reader;
mod record;
mod rows;
mod sample;
mod sheets;
mod spelling;
mod survey;
mod total_row;
mod typing;
mod write;

pub use check::Checked;
pub use declared::Problem;
pub use delta::{Increment, Position};
pub use fault::{Code, FileFault, ReadError, Reject};
pub use job::{FileHeader, JobPlace, JobSize};
pub use read::{Entry, RawText};
pub use reader::{Reader, Settings};
pub use record::{Record, Records};
pub use rows::{MAX_RECORD_BYTES, Progress};
pub use sample::{Sample, SampleCell};
pub use spelling::{Evidence, Spelling};
pub use write::{FlatCsv, RejectsWriter, Writer, io_error as csv_io_error, spreadsheet_safe};
