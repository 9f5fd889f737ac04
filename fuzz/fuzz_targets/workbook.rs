//! The workbook reader. Changed bytes of an archive only fail its checksums, so the input is its parts, split at NUL.

#![no_main]

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use nightdesk::format::{Reader, Settings};
use serde_json::json;
use zip::write::SimpleFileOptions;

const PARTS: [&str; 6] = [
    "xl/worksheets/sheet1.xml",
    "xl/sharedStrings.xml",
    "xl/styles.xml",
    "xl/workbook.xml",
    "xl/_rels/workbook.xml.rels",
    "_rels/.rels",
];

static READERS: LazyLock<Vec<Reader>> = LazyLock::new(|| {
    let typed = json!([{"name": "a", "type": "DECIMAL"}, {"name": "b", "type": "DATE"}]);
    nightdesk_fuzz::readers(&json!([{"type": "XLSX"}, {"type": "XLSX", "fields": typed}]), Settings::default())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, part) in PARTS.into_iter().zip(input.split(|byte| *byte == 0)) {
        archive
            .start_file(name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored))
            .unwrap();
        archive.write_all(part).unwrap();
    }
    nightdesk_fuzz::read(&READERS[input.len() % READERS.len()], archive.finish().unwrap().get_ref());
});
