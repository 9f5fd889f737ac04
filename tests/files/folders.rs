//! Where files go, and what happens when a file or folder cannot be used.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{TYPED, desk, manifest, numbered};
use crate::support::{Desk, wait_until};

pub fn other_file_system() -> TempDir {
    let folder = TempDir::new_in("/dev/shm").unwrap();
    assert_ne!(folder.path().metadata().unwrap().dev(), std::env::temp_dir().metadata().unwrap().dev());
    folder
}

fn set_mode(desk: &Desk, path: &str, mode: u32) {
    fs::set_permissions(desk.path(path), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn each_folder_can_be_named_and_lie_on_another_file_system() {
    let far = other_file_system();
    let keys = format!(
        "workingDirectory: {0}/work\ncompletionDirectory: archive\nerrorDirectory: {0}/bad\nprogressDirectory: progress",
        far.path().display()
    );
    let desk = desk(&keys, TYPED);
    desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "number\n2\n");
    let modified = |path| desk.path(path).metadata().unwrap().modified().unwrap();
    let dropped = modified("manifests/in/a.csv");
    desk.once().exits(3);
    assert_eq!((desk.files_in("in").len(), desk.files_in("archive")), (0, vec!["a.csv".into()]));
    assert_eq!(modified("manifests/archive/a.csv"), dropped);
    assert_eq!(desk.files_in(far.path().to_str().unwrap()), ["bad/b.csv", "bad/b.csv.error.json"]);
    assert_eq!(desk.files_in("progress"), ["inbox-1.json", "inbox-2.json"]);
    let progress: Value = serde_json::from_str(&desk.read("manifests/progress/inbox-1.json")).unwrap();
    assert_eq!(
        [&progress["state"], &progress["added"], &progress["percent"]],
        [&json!("LOADED"), &json!(1), &json!(100)]
    );
}

#[test]
fn a_timestamp_is_appended_in_the_zone_of_the_settings() {
    let desk = desk("addTimestamp: true", "---\nkind: Settings\ntimeZone: Asia/Tokyo");
    desk.set_time("2027-03-01T20:00:00Z");
    desk.deliver("a.csv", "id\n1\n").once().ok();
    let [name] = desk.files_in("in/done").try_into().unwrap();
    assert!(regex::Regex::new(r"^a\.csv\.20270302050\d{5}$").unwrap().is_match(&name), "{name}");
}

#[test]
fn a_file_with_the_wrong_header_goes_to_the_error_folder_with_its_reason() {
    let desk = desk("", TYPED);
    desk.deliver("a.csv", "number,amount\n1,2\n").once().exits(3).prints("load 1 of `inbox` (a.csv) failed");
    let reason: Value = serde_json::from_str(&desk.read("manifests/in/error/a.csv.error.json")).unwrap();
    assert_eq!([&reason["type"], &reason["msgCode"]], ["FileParserException", "MISSING_COLUMN"]);
    assert!(reason["errorMessage"].as_str().unwrap().contains("`id`"));
    assert_eq!(desk.row("loads show 1")["fault"]["msg"], reason["msg"]);
    assert_eq!(desk.read("manifests/in/error/a.csv"), "number,amount\n1,2\n");
}

#[test]
fn a_binary_file_fails_and_the_next_goes_on() {
    let desk = desk("", "");
    desk.deliver("a.csv", (0..=255).cycle().take(5000).collect::<Vec<u8>>())
        .deliver("b.csv", "id\n1\n")
        .once()
        .exits(3);
    assert_eq!(desk.column("loads list", "/state"), json!(["FAILED", "LOADED"]));
    assert_eq!(desk.files_in("in"), ["done/b.csv", "error/a.csv", "error/a.csv.error.json"]);
}

#[test]
fn odd_names_are_kept_byte_for_byte() {
    let desk = desk("", TYPED);
    let long = format!("{}.csv", "ä".repeat(125));
    let names = [OsStr::from_bytes(b"caf\xe9.csv"), OsStr::new(&long), OsStr::new("-a 'b'\n$(c).csv")];
    for content in ["id,amount\n1,1\n2,x\n", "id\n3\n", "number\n4\n"] {
        for name in names {
            fs::write(desk.path("manifests/in").join(name), content).unwrap();
        }
        desk.once();
    }
    assert_eq!(desk.ids(), json!(["1", "1", "1", "3", "3", "3"]));
    assert_eq!(
        [desk.files_in("in/done").len(), desk.files_in("in/error").len(), desk.files_in("in").len()],
        [6, 12, 18]
    );
    for name in names {
        assert_eq!(fs::read(desk.path("manifests/in/done").join(name)).unwrap(), b"id,amount\n1,1\n2,x\n");
    }
}

#[test]
fn a_folder_beside_the_manifests_is_created_but_an_absolute_one_is_not() {
    let desk = Desk::with_manifest(&manifest("", ""));
    desk.once().ok().says("created the input folder");
    assert!(desk.path("manifests/in").is_dir());

    let share = desk.path("share");
    desk.write("manifests/main.yaml", manifest(&format!("inputDirectory: {}", share.display()), ""));
    desk.once().exits(1).says("does not exist; create or mount it");
    assert!(!share.exists() && desk.parser()["blocked"] == true);
}

#[test]
fn a_folder_that_vanishes_is_waited_for() {
    let desk = desk("pollingInterval: 1h", "");
    let runner = desk.start("manifests");
    desk.deliver("a.csv", "").wait_for_reason("is empty");
    fs::remove_dir_all(desk.path("manifests/in")).unwrap();
    desk.advance("2h");
    desk.wait_for_reason("does not exist");
    desk.deliver("b.csv", "id\n1\n").advance("2h");
    desk.wait_for_ids(&["1"]);
    // Events come from the new folder too.
    desk.deliver("c.csv", "id\n2\n").wait_for_ids(&["1", "2"]);
    runner.stop();
}

#[test]
fn an_unreadable_file_stays_and_the_next_goes_on() {
    let desk = desk("", "");
    desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "id\n2\n");
    set_mode(&desk, "manifests/in/a.csv", 0o000);
    desk.once_without_privileges().exits(1).says("a.csv`: permission is denied");
    set_mode(&desk, "manifests/in/a.csv", 0o444);
    desk.once_without_privileges().ok();
    assert_eq!(desk.ids(), json!(["2", "1"]));
    assert_eq!(desk.column("items list work", "/source/writeProtected"), json!([false, true]));
}

#[test]
#[ignore = "needs root or sudo, to make another user's file; scripts/test runs it"]
fn a_file_that_cannot_be_moved_stays_and_the_next_goes_on() {
    for (is_far, is_claimed) in [(false, false), (false, true), (true, true)] {
        let far = other_file_system();
        let working = if is_far { far.path().to_str().unwrap() } else { "work" };
        let desk = desk(&format!("workingDirectory: {working}"), "");
        let give = |path, owner: u32| {
            let by_sudo =
                || Command::new("sudo").args(["-n", "chown", &owner.to_string()]).arg(desk.path(path)).status();
            assert!(chown(desk.path(path), Some(owner), None).is_ok() || by_sudo().unwrap().success());
        };
        desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "id\n2\n");
        set_mode(&desk, "manifests/in", 0o1777);
        give("manifests/in", 65534);
        give("manifests/in/a.csv", 65534);
        if is_claimed {
            desk.crash_at("intake.claimed", "run --once manifests");
        }
        desk.once_without_privileges().exits(1).says("a.csv`: permission is denied");
        assert_eq!((desk.ids(), desk.files_in("in")), (json!(["2"]), vec!["a.csv".into(), "done/b.csv".into()]));
        assert_eq!((desk.column("loads list", "/fileName"), desk.files_in(working)), (json!(["b.csv"]), vec![]));
        give("manifests/in/a.csv", rustix::process::geteuid().as_raw());
        desk.once_without_privileges().ok();
        assert_eq!(desk.ids(), json!(["2", "1"]));
    }
}

#[test]
fn a_read_only_folder_holds_its_load_up_and_loses_nothing() {
    for folder in ["in", "in/.working", "in/done", "in/error", "out"] {
        let desk = desk("outputs: [{datapool: work}, {directory: out}]", TYPED);
        let path = format!("manifests/{folder}");
        fs::create_dir_all(desk.path(&path)).unwrap();
        desk.deliver("a.csv", "id,amount\n1,1\n2,x\n");
        set_mode(&desk, &path, 0o555);
        desk.once_without_privileges().exits(1).prints("permission is denied");
        set_mode(&desk, &path, 0o755);
        assert!(matches!(desk.once_without_privileges().code, Some(0 | 3)));
        assert_eq!((desk.ids(), desk.files_in("out")), (json!(["1"]), vec!["inbox-1-1.xml".into()]), "{folder}");
        assert_eq!(desk.files_in("in"), ["done/a.csv", "error/a.rejected-1.csv", "error/a.rejected-1.csv.error.json"]);
    }
}

#[test]
fn a_load_waits_for_a_working_folder_that_is_away_with_its_file() {
    for point in ["intake.source-removed", "load.ended"] {
        let desk = desk("", "");
        desk.deliver("a.csv", numbered(1..=1)).crash_at(point, "run --once manifests");
        fs::rename(desk.path("manifests/in/.working"), desk.path("away")).unwrap();
        desk.once().exits(1).says(".working` has gone");
        fs::rename(desk.path("away"), desk.path("manifests/in/.working")).unwrap();
        desk.once().ok();
        assert_eq!((desk.ids(), desk.files_in("in")), (json!(["1"]), vec!["done/a.csv".to_owned()]), "{point}");
    }
}

#[test]
fn a_file_that_is_taken_from_the_working_folder_fails_its_load_until_it_is_back() {
    let desk = desk("", "");
    desk.deliver("a.csv", "id\n1\n").crash_at("load.proven", "run --once manifests");
    fs::rename(desk.path("manifests/in/.working"), desk.path("away")).unwrap();
    desk.once().exits(3).prints("is no longer there");
    fs::rename(desk.path("away"), desk.path("manifests/in/.working")).unwrap();
    desk.run("loads retry 1").ok();
    desk.once().ok();
    assert_eq!((desk.ids(), desk.files_in("in")), (json!(["1"]), vec!["done/a.csv".into()]));
}

#[test]
fn a_bots_records_wait_for_a_folder_that_cannot_be_written() {
    let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM\noutputs: [{directory: out, format: JSON}]", "");
    desk.write("manifests/out", "in the way").add(&["id=1"]);
    desk.once().exits(1).prints("bot: 1 record to write; cannot");
    let runner = desk.start("");
    fs::remove_file(desk.path("manifests/out")).unwrap();
    wait_until("it is written", || desk.files_in("out") == ["bot-0-1.json"]);
    runner.stop();
    assert_eq!(desk.read("manifests/out/bot-0-1.json"), "{\"id\":\"1\"}\n");
}
