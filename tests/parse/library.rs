//! What loads ask of a reader, beyond what `parse` shows.

use std::fs::File;
use std::io::{Cursor, Write};

use nightdesk::format::{
    Checked, Code, Entry, FileHeader, JobSize, Position, Progress, ReadError, Reader, Records, RejectsWriter, Settings,
    Writer, spreadsheet_safe,
};
use nightdesk::manifest::{Format, OutputFormat};
use nightdesk::xpath::Record;
use serde_json::json;
use strum::IntoEnumIterator;

fn file(content: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(content.as_ref()).unwrap();
    file
}

fn reader_of(format: serde_json::Value, encoding: &str) -> Reader {
    let format: Format = serde_json::from_value(format).unwrap();
    Reader::new(&Settings { format: Some(&format), encoding: Some(encoding), ..Settings::default() }).unwrap()
}

fn check(reader: &Reader, content: impl AsRef<[u8]>) -> Checked<'_> {
    reader.check(file(content), &FileHeader::default(), &Progress::default()).unwrap()
}

fn each(checked: &Checked, mut visit: impl FnMut(Entry)) {
    let read = checked.read(&Progress::default(), |entry| {
        visit(entry);
        Ok::<_, ReadError>(())
    });
    read.unwrap();
}

fn json_of<'a>(record: impl Record<'a>) -> String {
    let mut json = Vec::new();
    record.write_json(&mut json);
    String::from_utf8(json).unwrap()
}

/// Each record's line and values, and each reject's line and text.
fn entries(checked: &Checked) -> Vec<String> {
    let mut entries = Vec::new();
    each(checked, |entry| {
        entries.push(match entry {
            Entry::Record(record, _) => format!("{} {}", record.line(), json_of(record)),
            Entry::Rejected(reject) => format!("{} {}", reject.line, reject.text),
        });
    });
    entries
}

#[test]
fn jobs_gather_their_records_and_the_last_says_so() {
    let jobs = |job_size| {
        let reader = Reader::new(&Settings { job_size, ..Settings::default() }).unwrap();
        let checked = check(&reader, "a\n1\n2\n3\n");
        let (mut jobs, mut records) = (Vec::new(), Records::default());
        each(&checked, |entry| {
            let Entry::Record(record, place) = entry else { panic!("{entry:?}") };
            if place.is_first {
                records.clear();
            }
            records.push(record);
            if place.is_last {
                jobs.push((place.number, place.eof, json_of(records.as_job())));
            }
        });
        assert_eq!(checked.jobs(), jobs.len() as u64);
        jobs
    };
    let job = |number, eof, records: &str| (number, eof, format!(r#"{{"records":[{records}]}}"#));
    assert_eq!(jobs(JobSize::Records(2)), [job(1, false, r#"{"a":"1"},{"a":"2"}"#), job(2, true, r#"{"a":"3"}"#)]);
    assert_eq!(jobs(JobSize::File), [job(1, true, r#"{"a":"1"},{"a":"2"},{"a":"3"}"#)]);
    assert_eq!(jobs(JobSize::Record).iter().map(|job| job.1).collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn a_copy_of_a_record_is_written_like_the_record() {
    let reader = reader_of(json!({"fields": [{"name": "n", "type": "INTEGER"}]}), "UTF-8");
    let mut writer = Writer::new(OutputFormat::Csv, Vec::new(), &FileHeader::default(), true).unwrap();
    each(&check(&reader, "n,t\n01,x\n02,y\n"), |entry| {
        let Entry::Record(record, _) = entry else { panic!("{entry:?}") };
        writer.write(Records::copy_of(record).as_job()).unwrap();
    });
    assert_eq!(writer.finish().unwrap(), b"n,t\n1,x\n2,y\n");
}

fn rejects_file(checked: &Checked) -> Vec<u8> {
    let mut writer = RejectsWriter::new(checked, Cursor::new(Vec::new())).unwrap();
    each(checked, |entry| {
        if let Entry::Rejected(reject) = entry {
            writer.write(reject.text).unwrap();
        }
    });
    writer.finish().unwrap().into_inner()
}

#[test]
fn a_rejects_file_has_the_header_and_the_bytes_of_its_source() {
    let reader = reader_of(json!({"fields": [{"name": "n", "type": "INTEGER"}]}), "Shift_JIS");
    let checked = check(&reader, b"Title\r\nn;t\r\n1;a\r\nx;\"\x83\x7c\nb\"\r\n2;c\r\n");
    assert_eq!(rejects_file(&checked), b"n;t\r\nx;\"\x83\x7c\nb\"\r\n");
    assert_eq!(rejects_file(&check(&reader, b"\xff\xfen\0\n\x001\0\n\0x\0")), b"\xff\xfen\0\n\0x\0");
}

#[test]
fn a_workbooks_rejects_are_a_workbook() {
    let strict = reader_of(json!({"type": "XLSX", "fields": [{"name": "n", "type": "INTEGER"}]}), "UTF-8");
    let book = super::workbooks::workbook(&[("In & out", &[&["n", "t"], &["1", "a"], &["1.5", "<007>"]])]);
    let lenient = reader_of(json!({"type": "XLSX", "sheet": "In & out"}), "UTF-8");
    assert_eq!(entries(&check(&lenient, rejects_file(&check(&strict, book)))), [r#"2 {"n":"1.5","t":"<007>"}"#]);
}

#[test]
fn a_read_can_be_watched_and_stopped() {
    let (reader, progress) = (Reader::new(&Settings::default()).unwrap(), Progress::default());
    let checked = reader.check(file("a\n1\n"), &FileHeader::default(), &progress).unwrap();
    assert_eq!(progress.bytes_read(), 4);
    progress.stop();
    assert!(matches!(checked.read(&progress, |_| Ok(())), Err(ReadError::Stopped)));
}

#[test]
fn a_file_that_grows_between_the_passes_is_noticed() {
    let (reader, mut growing) = (Reader::new(&Settings::default()).unwrap(), file("a\n1\n"));
    let checked = reader.check(growing.try_clone().unwrap(), &FileHeader::default(), &Progress::default()).unwrap();
    growing.write_all(b"2\n").unwrap();
    let outcome = checked.read(&Progress::default(), |_| Ok(()));
    assert!(matches!(outcome, Err(ReadError::Fault(fault)) if fault.code == Code::FileChanged));
}

struct Follower {
    reader: Reader,
    content: Vec<u8>,
    position: Position,
}

impl Follower {
    fn new(encoding: &str) -> Self {
        Self { reader: reader_of(json!({}), encoding), content: Vec::new(), position: Position::default() }
    }

    fn after(&mut self, appended: &[u8], flush: bool) -> Vec<String> {
        self.content.extend(appended);
        let (growing, progress) = (file(&self.content), Progress::default());
        let Some(increment) = self.reader.increment(&growing, "a", self.position, flush, &progress).unwrap() else {
            return Vec::new();
        };
        self.position = increment.to;
        let copy = file("");
        increment.copy(&growing, &copy).unwrap();
        entries(&self.reader.check_increment(copy, &increment, &FileHeader::default(), &progress).unwrap())
    }
}

#[test]
fn an_unfinished_last_record_is_held_back_until_it_ends_or_is_flushed() {
    let mut follower = Follower::new("UTF-8");
    assert!(follower.after(b"a,", true).is_empty());
    assert!(follower.after(b"b\n1,10", false).is_empty());
    assert_eq!(follower.after(b"0\n2,\"x\n", false), [r#"2 {"a":"1","b":"100"}"#]);
    assert_eq!(follower.after(b"y\"\nbad\n3,z", false), [r#"3 {"a":"2","b":"x\ny"}"#, "5 bad\n"]);
    assert_eq!(follower.after(b"", true), [r#"6 {"a":"3","b":"z"}"#]);
    assert_eq!(follower.after(b"\n4,w\n", false), [r#"7 {"a":"4","b":"w"}"#]);
    assert!(follower.after(b"", true).is_empty());
}

#[test]
fn a_file_that_grows_byte_by_byte_gives_each_record_once() {
    let text = "a|b\r\nポ|\"x\r\ny\"\r\n表|ｱ\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (encoding, bytes) in [("UTF-8", utf16), ("Shift_JIS", encoding_rs::SHIFT_JIS.encode(text).0.into_owned())] {
        let mut follower = Follower::new(encoding);
        let found: Vec<_> = bytes.iter().flat_map(|byte| follower.after(&[*byte], false)).collect();
        assert_eq!(found, [r#"2 {"a":"ポ","b":"x\r\ny"}"#, r#"4 {"a":"表","b":"ｱ"}"#]);
        assert_eq!(follower.position.offset, bytes.len() as u64);
    }
}

#[test]
fn a_spreadsheet_runs_no_cell_as_a_formula() {
    for cell in ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\tx"] {
        assert_eq!(spreadsheet_safe(cell), format!("'{cell}"));
    }
    for cell in ["-12.50", "a=b", ""] {
        assert_eq!(spreadsheet_safe(cell), cell);
    }
}

#[test]
fn the_manual_lists_every_fault_code() {
    let manual = include_str!("../../docs/formats.md");
    for code in Code::iter() {
        assert!(manual.contains(&format!("| `{code}` |")), "{code}");
    }
}
