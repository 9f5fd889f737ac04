//! A rejects file says what its source said.

use std::fs;

use rust_xlsxwriter::{Format, Workbook};
use serde_json::json;

use super::{TYPED, desk};

#[test]
fn a_rejects_file_has_the_bytes_of_its_source() {
    let cases: [(&str, &[u8]); 4] = [
        ("Shift_JIS", b"\xf0\x40"),
        ("GBK", b"\x95\x32\x82\x36"),
        ("EUC-JP", b"\x8f\xb0\xa1"),
        ("Big5", b"\x88\x62\x88\x66"),
    ];
    for (name, id) in cases {
        let desk = desk(&format!("encoding: {name}"), TYPED);
        let bad = [b"id,amount\n", id, b",x\n"].concat();
        desk.deliver("a.csv", [&bad[..], b"B,1\n"].concat()).once().exits(3);
        assert_eq!(fs::read(desk.path("manifests/in/error/a.rejected-1.csv")).unwrap(), bad, "{name}");
    }
}

const PAYMENTS: &str = "schema: [{name: id, required: true}, {name: n, type: DECIMAL}, {name: due, type: DATE}]";

#[test]
fn a_corrected_rejects_file_means_what_its_source_meant() {
    let desk = desk("", PAYMENTS);
    let source = "id;n;due\nA;1.249,90;25/01/2027\n;2.000;03/01/2027\n;\"-1,250\";\n";
    desk.deliver("a.csv", source).once().exits(3);
    let rejects = desk.read("manifests/in/error/a.rejected-1.csv");
    assert_eq!(rejects, "id;n;due\n;2000;2027-01-03\n;\"-01,250\";\n");
    // A row in the other spelling of dates must not turn the first of March out of it.
    desk.deliver("b.csv", rejects.replace("\n;", "\nB;") + "C;1;01/26/2027\n").once().ok();
    assert_eq!(desk.column("items list work", "/values/n"), json!(["1249.90", "2000", "-1.250", "1"]));
    assert_eq!(desk.column("items list work", "/values/due"), json!(["2027-01-25", "2027-01-03", null, "2027-01-26"]));
}

#[test]
fn a_rejected_cell_stays_a_number_or_text() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row_matrix(0, 0, [["id", "n"], ["A", "1.249,90"], ["", "2.125"]]).unwrap();
    sheet.write_with_format(3, 1, 1.25, &Format::new().set_num_format("0.000")).unwrap();
    let source = book.save_to_buffer().unwrap();
    for mark in ["", "decimalMark: ',', "] {
        let format = |id| format!("format: {{type: XLSX, {mark}fields: [{id}, {{name: n, type: DECIMAL}}]}}");
        let first = desk(&format("{name: id, required: true}"), "");
        first.deliver("a.xlsx", &source).once().exits(3);
        let second = desk(&format("{name: id}"), "");
        second.deliver("a.xlsx", fs::read(first.path("manifests/in/error/a.rejected-1.xlsx")).unwrap()).once().ok();
        assert_eq!(second.column("items list work", "/values/n"), json!(["2125", "1.250"]), "{mark}");
    }
}
