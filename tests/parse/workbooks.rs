use std::io::{Cursor, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::json;

use super::parse;
use crate::support::Desk;

pub fn workbook(sheets: &[(&str, &[&[&str]])]) -> Vec<u8> {
    let mut book = Workbook::new();
    for (name, rows) in sheets {
        book.add_worksheet()
            .set_name(*name)
            .unwrap()
            .write_row_matrix(0, 0, rows.iter().map(|row| row.iter().copied()))
            .unwrap();
    }
    book.save_to_buffer().unwrap()
}

#[test]
fn cells_are_read_as_they_are_shown() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    let shown = |code: &str| Format::new().set_num_format(code);
    let day = ExcelDateTime::from_ymd(2027, 1, 3).unwrap();
    sheet.write_row(0, 0, ["zip", "plus", "amount", "sum", "rate", "day", "time", "paid"]).unwrap();
    sheet.write_with_format(1, 0, 123, &shown("00000")).unwrap();
    sheet.write_with_format(1, 1, 1_234_567, &shown("00000\\-000")).unwrap();
    sheet.write_with_format(1, 2, 1249.9, &Format::new().set_num_format_index(4)).unwrap();
    sheet.write(1, 3, 0.1 + 0.2).unwrap();
    sheet.write_with_format(1, 4, 1.125, &shown("0.00")).unwrap();
    sheet.write_with_format(1, 5, &day, &shown("dd/mm/yyyy")).unwrap();
    sheet.write_with_format(1, 6, day.and_hms(9, 30, 0).unwrap(), &Format::new().set_num_format_index(22)).unwrap();
    sheet.write(1, 7, true).unwrap();
    let bytes = book.save_to_buffer().unwrap();

    Desk::new().write("a.XLSX", &bytes).run("parse a.XLSX").ok().gives(json!([{
        "zip": "00123", "plus": "01234-567", "amount": "1249.90", "sum": "0.3", "rate": "1.125", "day": "2027-01-03",
        "time": "2027-01-03T09:30:00", "paid": "TRUE",
    }]));
    let fields = "{name: rate, type: DECIMAL}, {name: day, type: DATE}, {name: paid, type: BOOLEAN}";
    let record = &parse(&format!("format: {{type: XLSX, decimalMark: ',', fields: [{fields}]}}"), bytes).ok().json()[0];
    assert_eq!(json!([record["rate"], record["day"], record["paid"]]), json!(["1.125", "2027-01-03", true]));
}

#[test]
fn a_number_format_is_told_from_its_literal_text_and_hides_no_time() {
    let code = |code: &str| Format::new().set_num_format(code);
    let built_in = |index| Format::new().set_num_format_index(index);
    let (moment, difference) = (46_390.395_833_333_336, 5000.35 - 4990.25);
    let cases = [
        (1_234_567_890.0, code(r"000\.000\.000\-00"), "012.345.678-90"),
        (1234.0, code(r"0\.00"), "12.34"),
        (-1234.0, code(r#"#0"."00"#), "-12.34"),
        (1234.0, code(r"#\.##0"), "1234"),
        (12.5, code(r"\F\r\.\ 0.00"), "12.50"),
        (12.5, code(r#""a;b: "0.00_0"#), "12.50"),
        (moment, code("yyyymmddhhmmss"), "2027-01-03T09:30:00"),
        (moment, code(r"d\.m\.yyyy\ h\.mm"), "2027-01-03T09:30:00"),
        (moment, code(r#"d" of this "mmmm"#), "2027-01-03"),
        (0.5, code(r#"h"h"mm"#), "12:00:00"),
        (0.5, built_in(32), "12:00:00"),
        (0.5, built_in(33), "12:00:00"),
        (difference, code("0.00"), "10.10"),
        (difference, Format::new(), "10.1"),
        (10.1 - difference, code("0.00"), "0.00"),
        (1.000_000_001, code("0.00"), "1.000000001"),
        (1.0 / 3.0, code("0.00"), "0.333333333333333"),
    ];
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write(0, 0, "a").unwrap();
    for (row, (number, format, _)) in (1..).zip(&cases) {
        sheet.write_with_format(row, 0, *number, format).unwrap();
    }
    let shown = cases.map(|(.., text)| json!({"a": text}));
    parse("format: {type: XLSX}", book.save_to_buffer().unwrap()).ok().gives(shown.to_vec());
}

#[test]
fn the_sheet_is_the_one_named_or_the_one_with_the_columns() {
    let bytes = workbook(&[("Notes", &[&["read me"], &["hello"]]), ("Data", &[&["Title"], &[], &["a", "b"], &["1"]])]);
    parse("format: {type: XLSX, fields: [{name: a}, {name: b}]}", &bytes).ok().gives(json!([{"a": "1", "b": ""}]));
    parse("format: {type: XLSX, sheet: Notes}", &bytes).ok().gives(json!([{"read me": "hello"}]));
    parse("format: {type: XLSX, sheet: Other}", &bytes).fails_with("BAD_WORKBOOK").says("one of `Notes`, `Data`");
}

#[test]
fn a_second_sheet_of_records_is_not_dropped_silently() {
    let bytes = workbook(&[("May", &[&["a"], &["1"]]), ("June", &[&["a"], &["2"]])]);
    parse("format: {type: XLSX}", bytes).fails_with("AMBIGUOUS_LAYOUT").says("`sheet`");
}

const PAYMENTS: &str = "format: {type: XLSX, fields: [{name: id, required: true}, {name: n, type: DECIMAL}]}";

#[test]
fn no_sheet_that_could_be_loaded_is_left_behind() {
    let may: (&str, &[&[&str]]) = ("May", &[&["id", "n"], &["A", "1"]]);
    let empty: (&str, &[&[&str]]) = ("Template", &[&["id", "n"]]);
    for keys in [PAYMENTS, "format: {type: XLSX}"] {
        for titles in [&["id", "n"][..], &["ID", "N"], &["n", "id"], &["id", "n", "note"], &["id"]] {
            let bytes = workbook(&[may, empty, ("July", &[titles, &["2"]])]);
            parse(keys, bytes).fails_with("AMBIGUOUS_LAYOUT").says("`May`, `July`").says("`sheet`");
        }
        let bytes = workbook(&[empty, may, ("Rates", &[&["n", "rate"], &["1", "2"]])]);
        parse(keys, bytes).ok().gives(json!([{"id": "A", "n": "1"}]));
    }
    parse(PAYMENTS, workbook(&[empty, ("Data", &[&["Id"], &["A"]])])).ok().gives(json!([{"id": "A", "n": null}]));
    parse("format: {type: XLSX}", workbook(&[("Cover", &[&["Report"]]), may])).fails_with("AMBIGUOUS_LAYOUT");
    parse("format: {type: XLSX, header: false}", workbook(&[may, empty])).fails_with("AMBIGUOUS_LAYOUT");
}

#[test]
fn an_error_cell_is_a_bad_value() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_column(0, 0, ["a", "fine"]).unwrap().write(2, 0, Formula::new("=NA()").set_result("#N/A")).unwrap();
    parse("format: {type: XLSX, fields: [{name: a}]}", book.save_to_buffer().unwrap())
        .exits(3)
        .says("line 3")
        .says("#N/A");
}

/// A workbook whose second row is the one cell `xml`.
fn with_cell(xml: &str) -> Vec<u8> {
    let mut source = zip::ZipArchive::new(Cursor::new(workbook(&[("S", &[&["id"]])]))).unwrap();
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..source.len() {
        let part = source.by_index(index).unwrap();
        let name = String::from_utf8_lossy(part.name_raw()).into_owned();
        let text = std::io::read_to_string(part).unwrap().replace(r#"fullCalcOnLoad="1""#, "");
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        let row = format!(r#"<row r="2">{xml}</row></sheetData>"#);
        archive.write_all(text.replace("</sheetData>", &row).as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_formula_without_a_saved_result_fails_the_file() {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "id").unwrap().write(1, 0, Formula::new("=1+1")).unwrap();
    let placeholder = book.save_to_buffer().unwrap();
    for bytes in [with_cell("<c><f>1+1</f><v /></c>"), with_cell("<c><f>1+1</f></c>"), placeholder] {
        parse(PAYMENTS, bytes).fails_with("BAD_WORKBOOK").says("line 2").says("open the workbook and save it");
    }
    let saved = with_cell(r#"<c t="str"><f>""</f><v></v></c>"#);
    parse("format: {type: XLSX, fields: [{name: id}]}", saved).ok().gives(json!([]));
    parse("format: {type: XLSX}", with_cell("<c><f>1-1</f><v>0</v></c>")).ok().gives(json!([{"id": "0"}]));
}

#[test]
fn a_workbook_that_unpacks_to_far_too_much_is_refused() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all("<si/>".repeat(4 << 20).as_bytes()).unwrap();
    parse("format: {type: XLSX}", archive.finish().unwrap().into_inner())
        .fails_with("LIMIT_EXCEEDED")
        .says("100 times");
}

#[test]
fn what_is_no_workbook_is_refused() {
    parse("format: {type: XLSX}", "a,b\n1,2\n").fails_with("BAD_WORKBOOK");
}
