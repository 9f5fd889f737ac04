//! `items import`

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{EVENTS, TYPED, numbered};
use crate::support::Desk;

const ROWS: usize = 10_500;

#[track_caller]
fn assert_each_row_once(desk: &Desk) {
    assert!(desk.ids() == (1..=ROWS).map(|id| id.to_string()).collect::<Value>());
    assert_eq!(desk.column("loads list", "/added"), json!([ROWS]));
}

#[test]
fn an_import_is_typed_by_the_pool_and_leaves_its_file() {
    let desk = Desk::with_pool(TYPED);
    desk.write("a.csv", "Report\n\nAmount;ID\n5;007\nx;8\n");
    desk.run("items import work a.csv").exits(3).prints("2 rows: 1 added, 1 rejected").says("rejected line 5");
    let item = desk.row("items list work");
    assert_eq!(
        json!([item["values"], item["user"], item["source"]["fileName"]]),
        json!([{"id": "007", "amount": 5}, "tester", "a.csv"])
    );
    assert!(desk.path("a.csv").exists());
    desk.run("items import work b.csv").exits(1).says("cannot read `b.csv`: it does not exist");
    desk.run("items import wrok a.csv").exits(1).says("did you mean `work`");
}

#[test]
fn an_import_takes_an_encoding_a_format_a_workbook_or_a_pipe() {
    let desk =
        Desk::with_pool("---\nkind: Format\nname: fixed\ntype: POSITIONAL\nfields: [{name: id, start: 2, length: 1}]");
    desk.write("a.csv", b"id\n\xe9\n").run("items import work a.csv").exits(3).says("`encoding`");
    desk.run("items import work a.csv --encoding klingon").exits(1).says("unknown encoding");
    desk.run("items import work a.csv --encoding windows-1252").ok();
    desk.write("b.txt", "abc\n").run("items import work b.txt --format fixed").ok();
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_column(0, 0, ["id", "sheet"]).unwrap();
    desk.write("c.xlsx", workbook.save_to_buffer().unwrap()).run("items import work c.xlsx").ok();
    let mut piped =
        desk.command(&["items", "import", "work", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(b"id\npipe\n").unwrap();
    assert!(piped.wait().unwrap().success());
    assert_eq!(desk.ids(), json!(["é", "b", "sheet", "pipe"]));
}

#[test]
fn a_killed_import_goes_on_when_it_is_repeated() {
    for point in ["import.begun", "load.slice-written:2", "load.slice-committed", "load.read"] {
        let desk = Desk::with_pool("");
        desk.write("a.csv", numbered(1..=ROWS)).crash_at(point, "items import work a.csv");
        desk.run("items import work a.csv").ok();
        assert_each_row_once(&desk);
    }
}

#[test]
fn a_killed_import_ends_failed_says_how_far_it_got_and_is_retried_from_there() {
    let desk = Desk::with_pool(EVENTS);
    desk.write("a.csv", numbered(1..=ROWS)).crash_at("load.slice-committed", "items import work a.csv");
    desk.advance("1m");
    let load = desk.row("loads list");
    assert_eq!(
        json!([load["state"], load["fault"]["msgCode"], desk.event_types()]),
        json!(["FAILED", "INTERRUPTED", ["LOAD_FAILED"]])
    );
    assert_eq!(load["added"], desk.pool("work")["counts"]["PENDING"]);
    desk.write("a.csv", numbered(2..=ROWS))
        .run("loads retry 1")
        .exits(1)
        .says("has changed since its first 10000 records");
    desk.write("a.csv", numbered(1..=ROWS)).run("loads retry 1").ok();
    assert_each_row_once(&desk);
}
