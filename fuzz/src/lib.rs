//! What must hold for any file, whichever reader takes it.

use std::fs::File;
use std::io::{Cursor, Write};

use nightdesk::format::{Checked, Entry, FileHeader, Progress, ReadError, Reader, RejectsWriter, Settings, Writer};
use nightdesk::manifest::{Format, OutputFormat};
use rustix::fs::{MemfdFlags, memfd_create};

pub fn file_of(bytes: &[u8]) -> File {
    let mut file = File::from(memfd_create("input", MemfdFlags::empty()).unwrap());
    file.write_all(bytes).unwrap();
    file
}

/// A reader for each format of a JSON list that goes with these settings. Jobs are the first record type's.
pub fn readers(formats: &serde_json::Value, settings: Settings) -> Vec<Reader> {
    let formats: Vec<Format> = serde_json::from_value(formats.clone()).unwrap();
    let reader = |format: &Format| {
        let record = format.records.first().map(|record| record.name.as_str());
        Reader::new(&Settings { format: Some(format), record, ..settings }).unwrap()
    };
    formats.iter().map(reader).collect()
}

/// A file is refused with a fault, or it can be read to its end.
pub fn read(reader: &Reader, bytes: &[u8]) {
    examine(reader.check(file_of(bytes), &FileHeader::default(), &Progress::default()));
}

/// The second pass gives what the first one counted, and all that is written of it is well-formed.
pub fn examine(outcome: Result<Checked, ReadError>) {
    let checked = match outcome {
        Ok(checked) => checked,
        Err(ReadError::Fault(_)) => return,
        Err(other) => panic!("neither read nor refused: {other}"),
    };
    let mut writers = [OutputFormat::Json, OutputFormat::Xml, OutputFormat::Csv]
        .map(|format| Writer::new(format, Vec::new(), &FileHeader::default(), true).unwrap());
    let (mut rejects, mut rejected) = (None, 0);
    let read = checked.read(&Progress::default(), |entry| {
        match entry {
            Entry::Record(record, _) => writers.iter_mut().try_for_each(|writer| writer.write(record))?,
            Entry::Rejected(reject) => {
                rejected += 1;
                let new = || RejectsWriter::new(&checked, Cursor::new(Vec::new())).unwrap();
                rejects.get_or_insert_with(new).write(reject.text).unwrap();
            }
        }
        Ok::<_, ReadError>(())
    });
    read.expect("a checked file can be read");
    if let Some(rejects) = rejects {
        rejects.finish().unwrap();
    }
    let [json, xml, _] = writers.map(|writer| String::from_utf8(writer.finish().unwrap()).unwrap());
    assert_eq!((json.lines().count() as u64, rejected), (checked.records(), checked.rejected()));
    json.lines().for_each(assert_json);
    assert_eq!(sxd_document::parser::parse(&xml).err(), None, "{xml}");
}

pub fn assert_json(text: &str) {
    assert!(serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok(), "not JSON: {text}");
}
