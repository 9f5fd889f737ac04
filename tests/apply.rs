//! `plan`, `apply` and `revisions`, against a store that holds items.

use std::process::Command;

use serde_json::json;

use crate::support::{Desk, Outcome};

fn redeclare<'d>(desk: &'d Desk, keys: &str) -> &'d Desk {
    desk.write("manifests/main.yaml", format!("kind: Datapool\nname: work\n{keys}"))
}

fn finish_next(desk: &Desk) {
    desk.run(&format!("items done {}", desk.row("items next work")["id"])).ok();
}

#[test]
fn plan_shows_each_changed_key_and_changes_nothing() {
    let desk = Desk::with_manifest("kind: Datapool\nname: work");
    desk.run("plan --check").exits(3).prints("+ Datapool work");
    assert!(!desk.path(".nightdesk").exists());
    desk.run("apply").ok();
    desk.run("plan --check").ok().says("no changes");
    redeclare(&desk, "consumptionPolicy: LIFO").run("plan").ok().prints("consumptionPolicy").prints("LIFO");
    assert_eq!(desk.row("plan")["keys"], json!([{"path": "consumptionPolicy", "old": "FIFO", "new": "LIFO"}]));
    assert_eq!(desk.rows("revisions").len(), 1);
}

#[test]
fn each_command_that_reads_manifests_shows_their_warnings() {
    let desk = Desk::with_manifest("{kind: Automation, name: bot, command: [./missing.sh]}");
    for command in ["validate", "plan", "apply", "run --once manifests"] {
        desk.run(command).ok().says("warning");
    }
}

#[test]
fn a_revision_records_who_applied_which_commit() {
    let desk = Desk::with_manifest("kind: Datapool\nname: work");
    let git =
        |line: &str| Outcome::of(Command::new("git").args(line.split(' ')).current_dir(desk.path(""))).ok().stdout;
    git("init -q");
    git("add manifests");
    git("-c user.name=tester -c user.email=tester@example.com commit -qm first");
    desk.run("apply").ok();
    desk.run("apply").ok().says("no changes");
    redeclare(&desk, "active: false").run("apply").ok();
    let head = git("rev-parse HEAD").trim().to_owned();
    assert_eq!(desk.column("revisions", "/gitCommit"), json!([head, format!("{head}-dirty")]));
    assert_eq!(desk.column("revisions", "/appliedBy"), json!(["tester", "tester"]));
}

#[test]
fn dropping_needs_prune_and_deletes_no_item() {
    let desk = Desk::with_pool("");
    desk.add(&["n=1", "n=2"]).write("manifests/main.yaml", "kind: Datapool\nname: other");
    desk.run("apply").exits(1).says("drops a pool with 2 unfinished items").says("`--prune`");
    desk.run("items list other").exits(1);
    desk.run("apply --prune").ok();
    desk.run("items add work n=3").exits(1).says("was dropped");
    desk.run("items next work").exits(4);
    redeclare(&desk, "").run("apply --prune").ok();
    assert_eq!(desk.row("items next work")["values"]["n"], "1");
}

#[test]
fn a_pause_outlasts_every_apply_that_does_not_change_active() {
    let desk = Desk::with_pool("");
    desk.run("pools deactivate work").ok();
    redeclare(&desk, "retention: 9d").run("apply").ok();
    assert!(desk.pool("work")["reason"].as_str().unwrap().starts_with("paused by tester"));
    redeclare(&desk, "active: false").run("apply").ok();
    redeclare(&desk, "active: true").run("apply").ok();
    assert_eq!(desk.pool("work")["active"], true);
}

#[test]
fn pending_items_must_fit_a_new_schema_and_are_typed_by_it() {
    let desk = Desk::with_pool("");
    finish_next(desk.add(&["n=old", "n=7", "n=seven"]));
    redeclare(&desk, "schema: [{name: n, type: INTEGER}]")
        .run("plan")
        .ok()
        .prints("1 pending item would not fit the new schema");
    desk.run("apply").exits(1).says("item 3").says("nightdesk items set");
    desk.run("items set 3 n=8").ok();
    desk.run("apply").ok();
    assert_eq!(desk.column("items list work", "/values/n"), json!(["old", 7, 8]));
}

#[test]
fn a_new_unique_key_must_not_repeat_and_then_covers_finished_items() {
    let desk = Desk::with_pool("");
    finish_next(desk.add(&["n=paid", "n=b", "n=b"]));
    redeclare(&desk, "schema: [{name: n, unique: true}]")
        .run("apply")
        .exits(1)
        .says("the new unique key repeats in 1 item");
    desk.run("items cancel 3").ok();
    desk.run("apply").ok();
    assert_eq!(desk.add(&["n=paid", "n=b"]).states(), json!(["DONE", "PENDING", "CANCELED"]));
}

#[test]
fn changing_other_fields_turns_no_duplicate_into_a_change() {
    let desk = Desk::with_pool("onChange: ADD\nschema: [{name: n, unique: true}, {name: note}]");
    finish_next(desk.add(&["n=a note=x"]));
    redeclare(&desk, "onChange: ADD\nschema: [{name: n, unique: true}]").run("apply").ok();
    assert_eq!(desk.add(&["n=a note=x"]).states(), json!(["DONE"]));
}

#[test]
fn keys_that_outlived_their_items_are_not_forgotten_unasked() {
    let desk = Desk::with_pool("retention: 1d\nschema: [{name: n, unique: true}, {name: year}]");
    finish_next(desk.add(&["n=a year=2027"]));
    desk.advance("2d");
    desk.run("run --once").ok();
    let schemas = ["[{name: n}]", "[{name: n, unique: true}]\nuniqueScope: UNFINISHED", "[{name: year, unique: true}]"];
    for schema in schemas {
        redeclare(&desk, &format!("schema: {schema}"));
        desk.run("apply").exits(1).says("1 unique key of finished items cannot be made anew");
    }
    desk.run("apply --prune").ok();
}

/// Has retention, which must be a day, remove the next item.
fn finish_and_remove_next(desk: &Desk) {
    finish_next(desk);
    desk.advance("2d");
    desk.run("run --once").ok();
    assert_eq!(desk.states(), json!([]));
}

#[test]
fn a_key_that_becomes_text_has_lost_its_spelling() {
    for (from, value) in [("INTEGER", "n=007"), ("DECIMAL", "n=1.50"), ("BOOLEAN", "n=yes")] {
        let desk = Desk::with_pool(&format!("schema: [{{name: n, type: {from}, unique: true}}]"));
        finish_next(desk.add(&[value]));
        redeclare(&desk, "schema: [{name: n, unique: true}]");
        desk.run("apply").exits(1).says("1 unique key cannot be made anew, because `n` becomes TEXT");
        desk.run("apply --prune").ok();
    }
}

#[test]
fn a_correction_is_still_told_from_a_repeat_until_the_compared_fields_change() {
    let keys = |field: &str| format!("retention: 1d\nschema: [{{name: n, unique: true}}, {{name: amount{field}}}]");
    let desk = Desk::with_pool(&keys(""));
    finish_and_remove_next(desk.add(&["n=a amount=1"]));
    redeclare(&desk, &keys(", required: true")).run("apply").ok();
    desk.run("items add work n=a amount=2").exits(1).says("with other values");
    redeclare(&desk, &keys(", type: DECIMAL")).run("plan").ok().prints("will count as a duplicate");
}

#[test]
fn the_order_of_unique_fields_does_not_count() {
    let keys = |a, b| format!("retention: 1d\nschema: [{{name: {a}, unique: true}}, {{name: {b}, unique: true}}]");
    let desk = Desk::with_pool(&keys("n", "year"));
    finish_and_remove_next(desk.add(&["n=a year=2027"]));
    redeclare(&desk, &keys("year", "n")).run("apply").ok();
    desk.run("items add work n=a year=2027").ok().says("duplicate of item 1");
}

#[test]
fn items_at_work_must_fit_a_new_schema_and_so_do_their_retries() {
    for wait in ["1s", "2h"] {
        let desk = Desk::with_pool("autoRetry: {maxAttempts: 2}");
        desk.add(&["n=07"]).run("items next work").ok();
        desk.advance(wait);
        redeclare(&desk, "autoRetry: {maxAttempts: 2}\nschema: [{name: iban, required: true}]");
        desk.run("apply").exits(1).says("1 unfinished item would not fit");
        redeclare(&desk, "autoRetry: {maxAttempts: 2}\nschema: [{name: n, type: INTEGER}]").run("apply").ok();
        desk.run("items error 1").ok();
        assert_eq!(desk.row("items show 2")["values"], json!({"n": 7}));
    }
}

#[test]
fn a_field_that_makes_sequence_keys_is_retyped_only_between_sequences() {
    let parser = "---\n{kind: FileParser, name: in, inputDirectory: in, settle: 0s, outputs: [{datapool: work}]";
    for keys in [format!("sequenceKey: n\n{parser}}}"), format!("{parser}, sequenceKey: n}}")] {
        let desk = Desk::with_pool(&format!("schema: [{{name: n}}]\n{keys}"));
        desk.write("manifests/in/a.csv", "n\n007\n").run("run --once").ok();
        redeclare(&desk, &format!("schema: [{{name: n, type: INTEGER}}]\n{keys}"));
        desk.run("apply").exits(1).says("sequence keys are made of `n`").says("1 unfinished item");
        finish_next(&desk);
        desk.run("apply").ok();
    }
}

#[test]
fn a_killed_apply_leaves_the_old_revision_whole() {
    let desk = Desk::with_pool("");
    redeclare(&desk, "active: false\n---\nkind: Datapool\nname: other");
    assert_eq!(Outcome::of(desk.command(&["apply"]).env("NIGHTDESK_CRASH_AT", "apply.written")).code, None);
    let status = desk.row("status");
    assert_eq!((&status["revision"], status["datapools"].as_array().unwrap().len()), (&json!(1), 1));
    assert_eq!(desk.pool("work")["active"], true);
}
