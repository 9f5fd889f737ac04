//! `deltaPublishing`

use std::fs;

use serde_json::json;

use super::{TYPED, desk};
use crate::support::Desk;

pub const DELTA: &str = "recognition: {fileName: log.csv}\npollingInterval: 1h\ndeltaPublishing: {flushInterval: 2}";

fn grow(desk: &Desk, text: &str) {
    desk.append("log.csv", text);
    desk.once().ok();
}

#[test]
fn each_increment_is_a_load_and_the_file_stays() {
    let desk = desk(DELTA, "");
    let runner = desk.start("manifests");
    desk.append("log.csv", "id\n1\n2\n");
    desk.wait_for_ids(&["1", "2"]);
    desk.append("log.csv", "3\n");
    desk.wait_for_ids(&["1", "2", "3"]);
    runner.stop();
    grow(&desk, "4\n");
    assert_eq!(desk.column("loads list", "/records"), json!([2, 1, 1]));
    assert_eq!(desk.column("items list work", "/source/line"), json!([2, 3, 4, 5]));
    assert_eq!(desk.files_in("in"), ["log.csv"]);
}

#[test]
fn a_broken_line_is_one_record() {
    let desk = desk(DELTA, TYPED);
    grow(&desk, "id,amo");
    grow(&desk, "unt\n1,10");
    assert!(desk.parser()["reason"].as_str().unwrap().contains("`log.csv` ends in an unfinished record"));
    grow(&desk, "0\n\"2\n");
    grow(&desk, "\",5\n");
    assert_eq!(
        desk.column("items list work", "/values"),
        json!([{"id": "1", "amount": 100}, {"id": "2\n", "amount": 5}])
    );
}

#[test]
fn a_last_line_is_taken_after_the_flush_interval_of_silence() {
    let desk = desk(DELTA, "");
    grow(&desk, "id\na\nb");
    desk.advance("90m");
    grow(&desk, "c");
    desk.advance("90m");
    grow(&desk, "");
    assert_eq!(desk.ids(), json!(["a"]));
    let runner = desk.start("");
    desk.advance("31m");
    desk.wait_for_ids(&["a", "bc"]);
    runner.stop();
    grow(&desk, "\nd\n");
    assert_eq!(desk.ids(), json!(["a", "bc", "d"]));
}

#[test]
fn a_record_is_not_flushed_inside_a_quote() {
    let desk = desk(DELTA, TYPED);
    grow(&desk, "id,amount\n1,1\n\"a\n");
    desk.advance("3h");
    grow(&desk, "");
    assert!(desk.parser()["reason"].as_str().unwrap().contains("when its quote is closed"));
    grow(&desk, "b\",4\n\"c");
    assert_eq!(desk.ids(), json!(["1", "a\nb"]));
    fs::rename(desk.path("manifests/in/log.csv"), desk.path("manifests/in/log.csv.1")).unwrap();
    desk.append("log.csv", "id,amount\n");
    desk.once().exits(3).prints("a quote opens a value and is not closed");
}

#[test]
fn a_file_that_is_rewritten_in_its_inode_is_read_from_its_start_once() {
    let desk = desk(DELTA, "");
    grow(&desk, "id\n1\n2\n");
    for content in ["id\n3\n", "id\n4\n", "id\n5\n6\n7\n", "", "id\n5\n6\n7\n"] {
        desk.write("manifests/in/log.csv", content).once().ok();
        desk.once().ok();
    }
    assert_eq!(desk.ids(), json!(["1", "2", "3", "4", "5", "6", "7", "5", "6", "7"]));
}

#[test]
fn a_new_file_is_read_from_its_start_but_a_longer_copy_is_not() {
    let desk = desk(DELTA, "");
    grow(&desk, "id\n1\n");
    fs::remove_file(desk.path("manifests/in/log.csv")).unwrap();
    grow(&desk, "id\n2\n3\n");
    desk.deliver("log.csv", "id\n2\n3\n4\n").once().ok();
    assert_eq!(desk.ids(), json!(["1", "2", "3", "4"]));
}

#[test]
fn what_was_written_just_before_a_rotation_is_not_lost() {
    let desk = desk(DELTA, "");
    grow(&desk, "id\n1\n");
    desk.append("log.csv", "2\n3");
    fs::rename(desk.path("manifests/in/log.csv"), desk.path("manifests/in/log.csv.1")).unwrap();
    grow(&desk, "id\n4\n");
    desk.once().ok();
    assert_eq!(desk.ids(), json!(["1", "2", "3", "4"]));
}

#[test]
fn a_fuller_header_further_down_skips_no_record() {
    let desk = desk(DELTA, TYPED);
    grow(&desk, "id\nA\n");
    desk.append("log.csv", "B\nid,amount\nC,1\n");
    desk.once();
    assert!(desk.parser()["reason"].as_str().unwrap().contains("line 1: this row reads as another header"));
    assert_eq!(desk.ids(), json!(["A"]));
}

#[test]
fn a_bad_record_is_rejected_and_a_failed_increment_can_be_retried() {
    let desk = desk(DELTA, TYPED);
    desk.append("log.csv", "id,amount\n1,x\n");
    desk.once().exits(3);
    desk.write("manifests/in/log.csv", b"id,amount\n1,x\n\xff,2\n").once().exits(3);
    grow(&desk, "3,3\n");
    assert_eq!(desk.column("loads list", "/state"), json!(["LOADED", "FAILED", "LOADED"]));
    desk.write("manifests/in/error/log.csv", "id,amount\n2,2\n").run("loads retry 2").ok();
    desk.once().ok();
    assert_eq!(desk.ids(), json!(["3", "2"]));
}

#[test]
fn an_increment_makes_jobs_of_several_records() {
    let desk = desk(&format!("{DELTA}\nprocessFileMode: NUMBER_OF_RECORDS\nnumberOfRecords: 2"), "");
    grow(&desk, "id\n1\n2\n3\n");
    assert_eq!(desk.column("items list work", "/values/records/0/id"), json!(["1", "3"]));
}

#[test]
fn a_whole_number_that_may_be_a_thousand_is_rejected() {
    let desk = desk(DELTA, TYPED);
    desk.append("log.csv", "id,amount\nA,1.000\nB,1.0\n");
    desk.once().exits(3);
    assert_eq!(desk.ids(), json!(["B"]));
}
