//! Seeded property tests. They are here because only this module can choose the size of a read.

use std::io::Write;

use proptest::collection::vec;
use proptest::prelude::{Strategy, any, prop_assert_eq, proptest};
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::{Entry, FileHeader, Progress, ReadError, Reader, Settings, Writer};
use crate::manifest::{EndOfLine, Format, OutputFormat};

/// The records as JSON lines, and the rejects; or the fault.
fn read(
    settings: &Settings,
    bytes: &[u8],
    block: usize,
    output: OutputFormat,
) -> Result<(String, Vec<String>), String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let (reader, header, progress) = (Reader::new(settings).unwrap(), FileHeader::default(), Progress::default());
    let checked = reader.open(file, "", &progress).and_then(|mut source| {
        source.block = block;
        reader.check_source(source, &header, &progress)
    });
    let checked = checked.map_err(|error| error.to_string())?;
    let (mut writer, mut rest) = (Writer::new(output, Vec::new(), &header, true).unwrap(), Vec::new());
    let read = checked.read(&progress, |entry| {
        rest.push(match entry {
            Entry::Record(record, _) => writer.write(record).map(|()| record.line().to_string())?,
            Entry::Rejected(reject) => format!("{reject:?}"),
        });
        Ok::<_, ReadError>(())
    });
    read.expect("a checked file can be read");
    Ok((String::from_utf8(writer.finish().unwrap()).unwrap(), rest))
}

fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn formats() -> Vec<Format> {
    let typed = json!([{"name": "a", "type": "DECIMAL"}, {"name": "b", "type": "DATETIME"}]);
    let placed = json!([
        {"name": "a", "start": 1, "length": 2}, {"name": "b", "start": 2, "length": 3, "type": "DOUBLE", "scale": 1},
    ]);
    let formats = json!([
        {}, {"header": false}, {"fields": typed}, {"header": false, "fields": typed},
        {"delimiter": ";;", "quote": "é"}, {"delimiter": " ", "repeatingDelimiter": true, "trim": true},
        {"type": "POSITIONAL", "fields": placed},
        {"type": "POSITIONAL", "fields": placed, "unit": "BYTES", "recordLength": 4},
        {"type": "JSONL"}, {"type": "JSONL", "fields": typed},
    ]);
    serde_json::from_value(formats).unwrap()
}

const PLAIN: &[&str] = &["a", "é", "😀", " ", ",", "\"", "\n", "\r\n", "\r", "\\", "\t", "<", "0123456789abcdefghij"];
const WILD: &[&str] = &[
    "a",
    "b",
    "é",
    "ポ",
    "1",
    "25",
    "249",
    "2027",
    ".",
    ",",
    ",",
    ";",
    "/",
    "-",
    ":",
    " ",
    "\"",
    "\"",
    "\n",
    "\n",
    "\r",
    "~",
    "\x1a",
    "{\"a\":",
    "\"\\u00e9\"",
    "}\n",
    "a,b\n",
    "<",
    "\u{ffff}",
];

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn well_formed_text_reads_as_the_csv_crate_reads_it(
        rows in vec(vec(text_of(PLAIN, 6), 3), 0..6),
        terminator in select(vec![csv::Terminator::CRLF, csv::Terminator::Any(b'\n'), csv::Terminator::Any(b'\r')]),
        block in 1..200_usize,
    ) {
        let mut writer = csv::WriterBuilder::new().terminator(terminator).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        for row in &rows {
            writer.write_record(row).unwrap();
        }
        let bytes = writer.into_inner().unwrap();
        let expected = csv::Reader::from_reader(&bytes[..]).into_records().map(|row| {
            let row = row.unwrap();
            json!({"a": row[0], "b": row[1], "c": row[2]}).to_string() + "\n"
        });
        let (found, _) = read(&Settings::default(), &bytes, block, OutputFormat::Json).unwrap();
        prop_assert_eq!(found, expected.collect::<String>());
    }

    #[test]
    fn any_bytes_give_one_outcome_whatever_the_size_of_a_read(
        text in text_of(WILD, 40),
        noise in vec((any::<usize>(), any::<u8>()), 0..2),
        format in select(formats()),
        encoding in select(vec!["UTF-8", "UTF-8", "Shift_JIS", "UTF-16LE", "ISO8859-1"]),
        end_of_line in select(vec![EndOfLine::System, EndOfLine::UserDefined, EndOfLine::SystemAndUserDefined]),
        block in 1..8_usize,
    ) {
        let mut bytes = super::encoding::Encoding::named(encoding).unwrap().encode(&text);
        for (at, byte) in noise {
            bytes.insert(at % (bytes.len() + 1), byte);
        }
        let user_defined_eol = (end_of_line != EndOfLine::System).then_some("\n~");
        let (format, encoding) = (Some(&format), Some(encoding));
        let settings = Settings { format, encoding, end_of_line, user_defined_eol, ..Settings::default() };
        let whole = read(&settings, &bytes, 4096, OutputFormat::Xml);
        prop_assert_eq!(&read(&settings, &bytes, block, OutputFormat::Xml), &whole);
        if let Ok((xml, _)) = whole {
            prop_assert_eq!(sxd_document::parser::parse(&xml).err(), None);
        }
    }
}
