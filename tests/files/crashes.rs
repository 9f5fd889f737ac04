//! A kill at each step, and then another run: every row and every file is there exactly once.

use serde_json::{Value, json};

use super::delta::DELTA;
use super::folders::other_file_system;
use super::{EVENTS, TYPED, desk, manifest, numbered};
use crate::support::Desk;

const ONCE: &str = "run --once manifests";
const OUTPUTS: &str = "outputs: [{datapool: work}, {directory: out, format: JSON}]";
/// A header, a record of two lines, and a bad record.
const FILE: &str = "id,amount\n\"1\n1\",1\n2,x\n3,3\n";
const FETCHING: [&str; 4] = ["intake.claimed", "intake.fetched", "intake.source-removed", "intake.prepared"];
const LOADING: [&str; 8] = [
    "load.proven",
    "load.slice-ready",
    "load.slice-written",
    "load.slice-committed",
    "load.file-shown",
    "load.rejects-written",
    "load.read",
    "load.ended",
];
const CLOSING: [&str; 3] = ["intake.moved", "intake.post-script-ran", "intake.closed"];
const REJECTS: [&str; 2] = ["error/log.rejected-1.csv", "error/log.rejected-1.csv.error.json"];

/// Drops `FILE`, kills a run at `point`, and finds that the next run makes up for it.
fn survives(desk: &Desk, point: &str, in_the_end: &[&str]) {
    desk.deliver("log.csv", FILE).crash_at(point, ONCE);
    assert!(matches!(desk.once().code, Some(0 | 3)), "{point}");
    assert_eq!(desk.ids(), json!(["1\n1", "3"]), "{point}");
    let load = desk.row("loads list");
    assert_eq!(json!([load["state"], load["added"], load["rejected"]]), json!(["LOADED", 2, 1]), "{point}");
    let id = format!("-{}", load["id"]);
    let files = |folder| desk.files_in(folder).iter().map(|name| name.replacen(&id, "-1", 1)).collect::<Vec<_>>();
    assert_eq!(files("out"), ["inbox-1-1.json", "inbox-1-2.json"], "{point}");
    assert_eq!(files("in"), in_the_end, "{point}");
}

#[test]
fn a_moved_file_with_its_trigger() {
    for point in [&FETCHING[..], &LOADING, &["intake.planned"], &CLOSING].concat() {
        let desk = desk(&format!("{OUTPUTS}\nrecognition: {{triggerExtension: trg}}"), TYPED);
        survives(desk.deliver("log.trg", ""), point, &[&["done/log.csv"][..], &REJECTS].concat());
        assert_eq!(desk.path("manifests/in/.working").read_dir().unwrap().count(), 0, "{point}");
    }
}

#[test]
fn a_file_that_crosses_file_systems() {
    for point in ["disk.written", "intake.fetched", "intake.source-removed", "disk.written:2", "intake.copied-away"] {
        let far = other_file_system();
        let desk = desk(&format!("{OUTPUTS}\nworkingDirectory: {}", far.path().display()), TYPED);
        survives(&desk, point, &[&["done/log.csv"][..], &REJECTS].concat());
        assert_eq!(
            (desk.read("manifests/in/done/log.csv").as_str(), far.path().read_dir().unwrap().count()),
            (FILE, 0)
        );
    }
}

#[test]
fn a_deleted_file_with_both_scripts() {
    for point in [&["intake.pre-script-ran", "intake.prepared", "load.slice-committed"][..], &CLOSING].concat() {
        let desk = desk(
            &format!(
                "{OUTPUTS}\npostProcessing: DELETE\npreScript: {{script: pre.sh}}\npostScript: {{script: post.sh}}"
            ),
            TYPED,
        );
        // Run twice on one copy, it would take a record away.
        desk.write(
            "manifests/pre.sh",
            r#"if grep -q 3,3 "$1"; then sed -i s/3,3/3,4/ "$1"; else sed -i /3,4/d "$1"; fi"#,
        );
        survives(desk.write("manifests/post.sh", r#"cp "$1" seen"#), point, &REJECTS);
        assert_eq!(desk.read("manifests/seen"), FILE);
    }
}

#[test]
fn a_left_or_followed_file() {
    for keys in ["postProcessing: LEAVE", DELTA] {
        for point in [&FETCHING[..], &["disk.written", "load.slice-committed", "load.ended"], &CLOSING].concat() {
            survives(&desk(&format!("{OUTPUTS}\n{keys}"), TYPED), point, &[&REJECTS[..], &["log.csv"]].concat());
        }
    }
}

#[test]
fn a_failed_file_and_its_retry() {
    for point in [&["load.read", "load.ended", "intake.planned", "intake.reason-written"][..], &CLOSING].concat() {
        let desk = desk("", &format!("{TYPED}\n{EVENTS}"));
        desk.deliver("a.csv", "number\n1\n").crash_at(point, ONCE);
        desk.once();
        assert_eq!(desk.files_in("in"), ["error/a.csv", "error/a.csv.error.json"], "{point}");
        assert_eq!(desk.event_types(), json!(["LOAD_FAILED"]), "{point}");
    }
    for point in &FETCHING[1..] {
        let desk = desk("", TYPED);
        desk.deliver("a.csv", "number\n1\n").once().exits(3);
        desk.write("manifests/in/error/a.csv", "id\n1\n").run("loads retry 1").ok();
        desk.crash_at(point, ONCE);
        desk.once().ok();
        assert_eq!((desk.ids(), desk.files_in("in")), (json!(["1"]), vec!["done/a.csv".into()]), "{point}");
    }
}

#[test]
fn an_acknowledged_file() {
    for point in ["load.ended", "intake.acknowledged"] {
        let desk = desk("acknowledgeMode: CLIENT\noutputs: [{datapool: work, when: id = 0}]", EVENTS);
        desk.deliver("a.csv", "id\n1\n").crash_at(point, ONCE);
        desk.once().ok();
        assert_eq!((desk.files_in("in"), desk.event_types()), (vec!["done/a.csv".into()], json!(["LOAD_FINISHED"])));
    }
}

#[test]
fn a_namesake_that_comes_after_the_crash_is_a_load_of_its_own() {
    for point in &FETCHING[1..] {
        let desk = desk("", "");
        desk.deliver("a.csv", "id\n1\n").crash_at(point, ONCE);
        desk.deliver("a.csv", "id\n2\n").once().ok();
        assert_eq!(desk.ids(), json!(["1", "2"]), "{point}");
    }
}

#[test]
fn a_long_file_goes_on_from_its_checkpoint_under_its_own_revision_and_time() {
    let outputs = |priority| {
        format!(
            "outputs: [{{datapool: work, priority: {priority}, notBefore: 9h}}, {{directory: out, when: id mod 5000 = 0}}]"
        )
    };
    let desk = desk(&outputs(1), "");
    desk.deliver("a.csv", numbered(1..=21_000)).crash_at("load.file-shown", ONCE);
    desk.write("manifests/main.yaml", manifest(&outputs(2), "")).advance("1h");
    desk.crash_at("load.slice-written:2", ONCE);
    // Whoever takes the files away must not be given them again.
    let mut taken = desk.files_in("out");
    for file in &taken {
        std::fs::remove_file(desk.path("manifests/out").join(file)).unwrap();
    }
    desk.once().ok();
    taken.extend(desk.files_in("out"));
    assert_eq!(taken, ["inbox-1-10000.xml", "inbox-1-15000.xml", "inbox-1-20000.xml", "inbox-1-5000.xml"]);
    let items = desk.rows("items list work");
    assert!(
        items.iter().map(|item| item["values"]["id"].clone()).eq((1..=21_000).map(|id| Value::from(id.to_string())))
    );
    assert!(items.iter().all(|item| item["priority"] == 1 && item["notBefore"] == items[0]["notBefore"]));
}

#[test]
fn a_file_that_is_changed_after_the_crash_is_not_resumed() {
    let desk = desk("", "");
    desk.deliver("a.csv", numbered(1..=10_500)).crash_at("load.slice-committed", ONCE);
    desk.write(&format!("manifests/in/{}", desk.files_in("in")[0]), numbered(2..=10_500));
    desk.once().exits(3).prints("the file changed after its first 10000 records were loaded");
    assert_eq!(desk.pool("work")["counts"]["PENDING"], 10_000);
}

#[test]
fn a_bots_output_files() {
    for point in ["outbox.written", "outbox.staged", "outbox.shown"] {
        let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM\noutputs: [{directory: out, format: CSV}]", "");
        desk.add(&["id=1"]).crash_at(point, ONCE);
        assert!(desk.row("status")["automations"][0]["reason"].as_str().unwrap().contains("no runner"), "{point}");
        desk.once().ok();
        assert_eq!(desk.files_in("out"), ["bot-0-1.csv"], "{point}");
        assert_eq!(desk.read("manifests/out/bot-0-1.csv"), "id\n1\n");
    }
}

#[test]
fn a_bots_output_file_after_two_crashes_in_a_row() {
    let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM\noutputs: [{directory: out, format: CSV}]", "");
    desk.add(&["id=1"]).crash_at("outbox.file-written", ONCE);
    desk.crash_at("outbox.file-written", ONCE);
    desk.once().ok();
    assert_eq!(desk.files_in("out"), ["bot-0-1.csv"]);
}
