//! Each type of event is raised once, and none by the events' own pool.

use serde_json::{Value, json};

use crate::support::{Desk, wait_until};

fn with_events(types: &str, manifests: &str) -> Desk {
    let settings = format!("{{kind: Settings, timeZone: UTC, events: {{datapool: alerts, {types}}}}}");
    let desk = Desk::with_manifest(&format!("{settings}\n---\n{{kind: Datapool, name: alerts}}\n---\n{manifests}"));
    desk.set_time("2027-01-08T12:00Z");
    desk.run("apply").ok();
    desk
}

fn worked_by(pool_keys: &str, bot_keys: &str, script: &str) -> String {
    format!(
        "{{kind: Datapool, name: work, trigger: NO_TASK_ACTIVE, defaultAutomation: bot, {pool_keys}}}\n---\n\
         {{kind: Automation, name: bot, command: [sh, -c, '{script}'], {bot_keys}}}\n"
    )
}

fn types(desk: &Desk) -> Value {
    desk.column("items list alerts", "/values/type")
}

/// The values of the one event of this type that two runs leave.
#[track_caller]
fn only(desk: &Desk, kind: &str) -> Value {
    desk.run("run --once");
    desk.run("run --once");
    desk.row(&format!("items list alerts --where type={kind}"))["values"].clone()
}

#[track_caller]
fn assert_holds(event: &Value, expected: &Value, message: &str) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&event[key], value, "`{key}` of {event}");
    }
    assert!(event["message"].as_str().unwrap().contains(message), "{event}");
}

#[test]
fn pool_aborted() {
    let desk = with_events("", &worked_by("abortOnError: {afterErrors: 2}", "mode: ITEM", "echo down >&2; exit 1"));
    desk.add(&["n=1", "n=2", "n=3"]);
    assert_holds(&only(&desk, "POOL_ABORTED"), &json!({"datapool": "work", "item": 2}), "the last was: down");
}

#[test]
fn pool_stalled() {
    let desk = with_events("", &worked_by("", "", "true"));
    let _runner = desk.start("");
    desk.add(&["n=1"]);
    wait_until("the pool stalls", || desk.pool("work")["stalled"] == true);
    assert_holds(
        &desk.row("items list alerts")["values"],
        &json!({"type": "POOL_STALLED", "datapool": "work"}),
        "task 1",
    );
}

#[test]
fn task_failed() {
    let desk = with_events("", "{kind: Automation, name: bot, command: [sh, -c, 'echo no login >&2; exit 2']}");
    desk.run("tasks start bot").ok();
    assert_holds(&only(&desk, "TASK_FAILED"), &json!({"task": 1}), "no login");
    assert_eq!(types(&desk), json!(["TASK_FAILED"]));
}

#[test]
fn item_timeout_with_no_runner_up() {
    let desk = with_events("", "{kind: Datapool, name: work}");
    desk.add(&["n=1"]).run("items next work").ok();
    desk.advance("2h");
    assert_eq!(types(&desk), json!(["ITEM_TIMEOUT"]));
    desk.advance("2d");
    assert_holds(&only(&desk, "ITEM_TIMEOUT"), &json!({"datapool": "work", "item": 1}), "no report within 1h");
}

#[test]
fn output_rejected() {
    let next = "---\n{kind: Datapool, name: next, schema: [{name: n, type: INTEGER}]}";
    let desk = with_events("", &(worked_by("", "mode: ITEM, outputs: [{datapool: next}]", "true") + next));
    desk.add(&["n=x", "n=2"]);
    assert_holds(&only(&desk, "OUTPUT_REJECTED"), &json!({"datapool": "work", "item": 1}), "its output was refused");
}

fn feed(script: &str) -> String {
    format!(
        "---\n{{kind: Datasource, name: feed, scriptType: sh, scriptText: '{script}', inputData: '', schedule: '@yearly', \
         outputs: [{{datapool: work}}]}}\n---\n{{kind: Datapool, name: work}}"
    )
}

#[test]
fn load_failed() {
    let desk = with_events("", &feed("echo offline >&2; exit 1"));
    desk.run("reload feed --no-wait").ok();
    assert_holds(&only(&desk, "LOAD_FAILED"), &json!({"load": 1, "source": "feed"}), "offline");
    assert_eq!(types(&desk), json!(["LOAD_FAILED"]));
}

#[test]
fn load_finished_comes_with_the_last_item_and_not_again() {
    let desk = with_events("", &feed("echo n; seq 2"));
    for step in ["reload feed", "items next work", "items done 1", "items next work"] {
        desk.run(step).ok();
    }
    assert_eq!(types(&desk), json!([]));
    desk.run("items error 2").ok();
    desk.run("items restart 2").ok();
    desk.run("items cancel --pool work --state PENDING").ok();
    let receipt = json!({"load": 1, "records": 2, "added": 2, "done": 1, "failed": 1});
    assert_holds(&only(&desk, "LOAD_FINISHED"), &receipt, "is finished");
}

const INBOX: &str = "kind: FileParser\nname: inbox\ninputDirectory: inbox\nsettle: 50ms\n";

#[test]
fn script_failed() {
    let desk = with_events("", &format!("{INBOX}postScript: {{script: post.sh}}"));
    desk.write("manifests/post.sh", "echo no archive >&2; exit 1").write("manifests/inbox/a.csv", "n\n1\n");
    assert_holds(&only(&desk, "SCRIPT_FAILED"), &json!({"load": 1}), "no archive");
}

#[test]
fn file_overdue_is_raised_for_each_time_without_a_file() {
    let desk = with_events("types: [FILE_OVERDUE]", &format!("{INBOX}expectBy: 0 6 * * *"));
    desk.set_time("2027-01-09T05:00Z");
    desk.write("manifests/inbox/a.csv", "n\n1\n").run("run --once").ok();
    desk.set_time("2027-01-09T06:01Z");
    desk.run("run --once").ok();
    assert_eq!(types(&desk), json!([]));
    desk.set_time("2027-01-12T06:01Z");
    assert_holds(&only(&desk, "FILE_OVERDUE"), &json!({"source": "inbox"}), "by 2027-01-12T06:00");
    desk.run("status").ok().prints("a file was expected by 2027-01-12T06:00");
}

#[test]
fn a_file_from_before_long_downtime_does_not_count_for_its_end() {
    let desk = with_events("types: [FILE_OVERDUE]", &format!("{INBOX}expectBy: 0 6 * * *"));
    desk.set_time("2027-01-09T04:00Z");
    desk.run("run --once").ok();
    desk.set_time("2027-01-09T05:00Z");
    desk.write("manifests/inbox/a.csv", "n\n1\n").run("run --once").ok();
    desk.set_time("2027-01-19T07:00Z");
    assert_holds(&only(&desk, "FILE_OVERDUE"), &json!({"source": "inbox"}), "none since 2027-01-18T06:00");
}

#[test]
fn a_file_that_came_while_no_runner_was_up_is_not_overdue_and_counts_once() {
    let desk = with_events("types: [FILE_OVERDUE]", &format!("{INBOX}expectBy: 0 6 * * *"));
    desk.set_time("2027-01-09T07:00Z");
    desk.write("manifests/inbox/a.csv", "n\n1\n").run("run --once").ok();
    desk.set_time("2027-01-10T07:00Z");
    let _runner = desk.write("manifests/inbox/b.csv", "n\n2\n").start("");
    let next_run = || desk.row("status")["schedules"][0]["nextRun"].clone();
    wait_until("the time is judged", || next_run() == "2027-01-11T06:00:00.000Z");
    assert_eq!(types(&desk), json!([]));
    desk.advance("1d");
    wait_until("the next is judged", || next_run() == "2027-01-12T06:00:00.000Z");
    assert_eq!(types(&desk), json!(["FILE_OVERDUE"]));
}

#[test]
fn types_narrows_them() {
    let manifests = worked_by("", "mode: ITEM", "kill -9 $$");
    for (wanted, raised) in
        [("", json!(["ITEM_TIMEOUT", "TASK_FAILED"])), ("types: [TASK_FAILED]", json!(["TASK_FAILED"]))]
    {
        let desk = with_events(wanted, &manifests);
        desk.add(&["n=1"]).run("run --once").exits(3);
        assert_eq!(types(&desk), raised);
    }
}

#[test]
fn an_alert_bot_is_started_for_an_event() {
    let desk = Desk::with_manifest(&format!(
        "{{kind: Settings, events: {{datapool: work}}}}\n---\n{}---\n{{kind: Automation, name: bad, command: ['false']}}",
        worked_by("", "mode: ITEM", "cat >> sent")
    ));
    desk.run("apply").ok();
    desk.run("tasks start bad").ok();
    desk.run("run --once").exits(3);
    assert_eq!(desk.read("manifests/sent").matches("TASK_FAILED").count(), 1);
}

#[test]
fn what_happens_in_the_events_pool_raises_none() {
    let next = "---\n{kind: Datapool, name: next, schema: [{name: n, type: INTEGER}]}";
    let troubles = [
        worked_by("abortOnError: {afterErrors: 1}", "mode: ITEM", "exit 1"),
        worked_by("", "mode: ITEM", "kill -9 $$"),
        worked_by("", "", "exit 1"),
        worked_by("", "mode: ITEM, outputs: [{datapool: next}]", "true") + next,
    ];
    for manifests in troubles {
        let desk = Desk::with_manifest(&format!("{{kind: Settings, events: {{datapool: work}}}}\n---\n{manifests}"));
        desk.run("apply").ok();
        desk.add(&["n=x"]).run("run --once").exits(3);
        assert_eq!(desk.column("items list work", "/values"), json!([{"n": "x"}]), "{manifests}");
    }
}
