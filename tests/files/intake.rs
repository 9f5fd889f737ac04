//! Which files are taken, and when.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{EVENTS, TYPED, desk, manifest};
use crate::support::wait_until;

#[test]
fn each_way_of_recognition_takes_its_files_only() {
    let names =
        ["a.csv", "a.txt", "old_text1.txt.bak", "pay_1.CSV", "text1.txt", ".hidden.csv", "~$a.csv", "b.csv.part"];
    for (recognition, taken) in [
        ("{}", json!(["a.csv", "a.txt", "old_text1.txt.bak", "pay_1.CSV", "text1.txt"])),
        ("{fileName: a.txt}", json!(["a.txt"])),
        (r"{regex: 'text\d\.txt'}", json!(["text1.txt"])),
        ("{extension: csv}", json!(["a.csv", "pay_1.CSV"])),
        ("{prefix: pay_, extension: csv}", json!(["pay_1.CSV"])),
    ] {
        let desk = desk(&format!("recognition: {recognition}"), "");
        for name in names.into_iter().chain(["below/c.csv"]) {
            desk.write(&format!("manifests/in/{name}"), "id\n1\n");
        }
        desk.once().ok();
        assert_eq!(desk.column("loads list", "/fileName"), taken, "{recognition}");
    }
}

#[test]
fn files_go_in_the_byte_order_of_their_names() {
    let desk = desk("settle: 50ms", "");
    for name in ["22b", "a", "11b", "22", "B", "11a", "111a", "11", "1"] {
        desk.deliver(&format!("{name}.csv"), format!("id\n{name}\n"));
    }
    desk.once().ok();
    assert_eq!(desk.ids(), json!(["1", "11", "111a", "11a", "11b", "22", "22b", "B", "a"]));
}

#[test]
fn a_file_is_taken_once_it_has_settled_and_after_those_that_came_with_it() {
    let desk = desk("settle: 1h", "");
    let runner = desk.start("manifests");
    desk.deliver("b.csv", "id\nb\n").wait_for_reason("`b.csv` may still be being written");
    desk.advance("40m");
    desk.deliver("a.csv", "id\na\n").wait_for_reason("`a.csv` may still be being written");
    desk.advance("40m");
    desk.wait_for_reason("`b.csv` waits for a file whose name comes before it");
    assert_eq!(desk.ids(), json!([]));
    desk.advance("40m");
    desk.wait_for_ids(&["a", "b"]);
    runner.stop();
}

#[test]
fn a_half_written_file_makes_one_load_of_the_whole() {
    let desk = desk("pollingInterval: 1h", "");
    let mut file = File::create(desk.path("manifests/in/a.csv")).unwrap();
    file.write_all(b"id\n1\n").unwrap();
    let runner = desk.start("manifests");
    desk.wait_for_reason("`a.csv` is still being written");
    file.write_all(b"2\n").unwrap();
    drop(file);
    // Only the event of its closing can bring this about, as the next poll is an hour away.
    desk.wait_for_ids(&["1", "2"]);
    assert_eq!(desk.column("loads list", "/records"), json!([2]));
    runner.stop();
}

#[test]
fn polling_finds_what_no_event_tells_of() {
    let desk = desk("pollingInterval: 1h", "");
    desk.write("elsewhere/a.csv", "");
    std::os::unix::fs::symlink("../../elsewhere/a.csv", desk.path("manifests/in/a.csv")).unwrap();
    let runner = desk.start("manifests");
    desk.wait_for_reason("`a.csv` is empty");
    desk.write("elsewhere/a.csv", "id\n1\n").advance("1h");
    desk.wait_for_ids(&["1"]);
    wait_until("it is put away", || desk.files_in("in") == ["done/a.csv"]);
    assert_eq!([desk.read("manifests/in/done/a.csv"), desk.read("elsewhere/a.csv")], ["id\n1\n"; 2]);
    runner.stop();
}

#[test]
fn an_empty_file_waits_until_it_is_filled() {
    let desk = desk("", "");
    desk.deliver("a.csv", "").once().ok().prints("inbox: `a.csv` is empty");
    assert_eq!(desk.parser()["waiting"], json!([{"file": "a.csv", "reason": "is empty"}]));
    desk.append("a.csv", "id\n1\n");
    desk.once().ok();
    assert_eq!((desk.ids(), desk.parser()["waiting"].clone()), (json!(["1"]), json!([])));
}

#[test]
fn a_known_name_or_an_old_date_is_loaded_all_the_same() {
    let desk = desk("", "");
    desk.deliver("a.csv", "id\n1\n").once().ok();
    desk.deliver("a.csv", "id\n2\n");
    let last_year = SystemTime::now() - Duration::from_hours(24 * 400);
    File::open(desk.path("manifests/in/a.csv")).unwrap().set_modified(last_year).unwrap();
    desk.once().ok();
    desk.once().ok();
    assert_eq!(desk.ids(), json!(["1", "2"]));
    assert_eq!([desk.read("manifests/in/done/a.csv"), desk.read("manifests/in/done/a.2.csv")], ["id\n1\n", "id\n2\n"]);
}

#[test]
fn a_trigger_file_releases_its_files_at_once_and_goes_with_the_last() {
    let desk = desk("settle: 1h\nrecognition: {triggerExtension: trg}", "");
    for name in ["a.csv", "b.csv", "b.txt", "c.csv"] {
        desk.deliver(name, format!("id\n{name}\n"));
    }
    desk.deliver("a.csv.trg", "").deliver("b.TRG", "go").deliver("d.trg", "");
    desk.once().ok().prints("`c.csv` waits for its trigger file `c.trg`");
    assert_eq!(desk.files_in("in"), ["c.csv", "d.trg", "done/a.csv", "done/b.csv", "done/b.txt"]);
}

#[test]
fn parsers_share_a_folder_and_a_file_that_both_recognise_waits() {
    let other = "---\nkind: FileParser\nname: other\ninputDirectory: in\nsettle: 0s\n\
                 recognition: {prefix: x}\noutputs: [{datapool: work}]";
    let desk = desk("recognition: {extension: csv}", other);
    desk.deliver("a.csv", "id\n1\n")
        .deliver("x.csv", "id\n2\n")
        .deliver("x.txt", "id\n3\n")
        .deliver("y.txt", "id\n4\n");
    desk.once()
        .ok()
        .prints("`x.csv` is recognised by the parser `other` too")
        .prints("`y.txt` does not fit `recognition`");
    assert_eq!(desk.files_in("in"), ["done/a.csv", "done/x.txt", "x.csv", "y.txt"]);
}

#[test]
fn a_left_file_is_read_again_only_when_its_content_changes() {
    let desk = desk("postProcessing: LEAVE", "");
    desk.deliver("a.csv", "id\n1\n").once().ok();
    desk.once().ok();
    desk.deliver("a.csv", "id\n1\n").once().ok();
    assert_eq!(desk.ids(), json!(["1"]));

    let path = desk.path("manifests/in/a.csv");
    let modified = path.metadata().unwrap().modified().unwrap();
    desk.write("manifests/in/a.csv", "id\n2\n");
    File::open(&path).unwrap().set_modified(modified).unwrap();
    desk.once().ok();
    assert_eq!((desk.ids(), desk.files_in("in")), (json!(["1", "2"]), vec!["a.csv".into()]));
}

#[test]
fn a_left_file_that_fails_stays_and_is_not_read_again_until_it_is_retried() {
    let desk = desk("postProcessing: LEAVE", TYPED);
    desk.deliver("a.csv", "number\n1\n").once().exits(3);
    desk.once().ok();
    assert_eq!(desk.files_in("in"), ["a.csv", "error/a.csv.error.json"]);
    desk.write("manifests/main.yaml", manifest("postProcessing: LEAVE", "")).run("apply").ok();
    desk.run("loads retry 1").ok();
    desk.once().ok();
    assert_eq!(desk.column("loads list", "/added"), json!([1]));
}

#[test]
fn known_content_is_skipped_if_the_parser_says_so_and_loaded_by_a_retry() {
    let desk = desk("duplicateFiles: SKIP\npostProcessing: DELETE", "");
    desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "id\n1\n").deliver("c.csv", "id\n2\n").once().ok();
    assert_eq!(desk.column("loads list", "/state"), json!(["LOADED", "SKIPPED", "LOADED"]));
    assert_eq!(desk.files_in("in"), ["error/b.csv", "error/b.csv.error.json"]);
    assert!(desk.read("manifests/in/error/b.csv.error.json").contains("the same content as load 1"));
    desk.run("loads retry 2").ok();
    desk.once().ok();
    assert_eq!((desk.ids(), desk.files_in("in")), (json!(["1", "2", "1"]), vec![]));
}

#[test]
fn stop_takes_no_further_file_until_the_failed_one_is_retried() {
    let desk = desk("onFileError: STOP", &format!("{TYPED}\n{EVENTS}"));
    desk.deliver("a.csv", "number\n1\n").deliver("b.csv", "id\n2\n").once().exits(3);
    desk.once()
        .exits(3)
        .prints("it is stopped, as load 1 failed; correct its file in the error folder")
        .prints("`b.csv` waits for load 1");
    assert_eq!((desk.ids(), desk.event_types()), (json!([]), json!(["LOAD_FAILED"])));
    desk.write("manifests/in/error/a.csv", "id\n1\n").run("loads retry 1").ok().prints("queued for a runner");
    desk.once().ok();
    assert_eq!(desk.ids(), json!(["1", "2"]));
    assert_eq!(desk.files_in("in"), ["done/a.csv", "done/b.csv"]);
}

#[test]
fn stop_ends_with_apply_or_a_changed_parser() {
    let desk = desk("onFileError: STOP\npollingInterval: 1h", TYPED);
    desk.deliver("a.csv", "number\n1\n").deliver("b.csv", "id\n2\n");
    let runner = desk.start("manifests");
    desk.wait_for_reason("`b.csv` waits for load 1");
    desk.run("apply").ok();
    desk.wait_for_ids(&["2"]);
    runner.stop();

    desk.deliver("c.csv", "number\n3\n").deliver("d.csv", "id\n4\n").once().exits(3);
    desk.write("manifests/main.yaml", manifest("onFileError: STOP", TYPED)).once().ok();
    assert_eq!(desk.ids(), json!(["2", "4"]));
}

#[test]
fn only_a_runner_with_the_labels_watches_the_folder() {
    let desk = desk("runsOn: [bank]", "");
    desk.deliver("a.csv", "id\n1\n");
    let runner = desk.start("manifests");
    assert_eq!(desk.parser()["reason"], "no runner has the labels bank");
    runner.stop();
    assert_eq!(desk.ids(), json!([]));
    desk.run("run --once --label bank").ok();
    assert_eq!(desk.ids(), json!(["1"]));
}

#[test]
fn one_run_follows_files_from_folder_to_folder() {
    let second =
        "---\nkind: FileParser\nname: second\ninputDirectory: between\nsettle: 0s\noutputs: [{datapool: work}]";
    let desk = desk("settle: 50ms\noutputs: [{directory: between, format: CSV}]", second);
    desk.deliver("a.csv", "id\n1\n2\n").once().ok();
    assert_eq!(desk.ids(), json!(["1", "2"]));
}

#[test]
fn a_running_runner_takes_up_a_new_folder() {
    let desk = desk("pollingInterval: 1h", "");
    let runner = desk.start("manifests");
    desk.write("manifests/main.yaml", manifest("pollingInterval: 1h\ninputDirectory: new", "")).run("apply").ok();
    desk.write("manifests/new/.a", "id\n1\n");
    fs::rename(desk.path("manifests/new/.a"), desk.path("manifests/new/a.csv")).unwrap();
    desk.wait_for_ids(&["1"]);
    runner.stop();
}
