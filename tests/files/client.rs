//! `acknowledgeMode: CLIENT`

use serde_json::json;

use super::{EVENTS, desk};
use crate::support::{Desk, wait_until};

const CLIENT: &str = "acknowledgeMode: CLIENT\npollingInterval: 1h";

fn waits(desk: &Desk, name: &str) -> bool {
    desk.files_in("in/.working").iter().any(|file| file.ends_with(name))
}

#[track_caller]
fn work(desk: &Desk, item: i64, report: &str) {
    assert_eq!(desk.row("items next work")["id"], item);
    desk.run(&format!("items {report} {item}")).ok();
}

#[test]
fn a_file_stays_until_each_job_is_done_canceled_or_a_business_error() {
    let desk = desk(CLIENT, "");
    let runner = desk.start("manifests");
    desk.deliver("a.csv", "id\n1\n2\n3\n4\n").wait_for_reason("`a.csv` (load 1) waits for 4 unfinished items");
    work(&desk, 1, "done");
    work(&desk, 2, "error --business");
    work(&desk, 3, "error");
    desk.run("items cancel 4").ok();
    desk.wait_for_reason("waits for its failed jobs");
    assert!(waits(&desk, "a.csv"));
    desk.run("items cancel 3").ok();
    wait_until("it is acknowledged", || desk.files_in("in") == ["done/a.csv"]);
    runner.stop();
}

#[test]
fn failed_jobs_run_again_at_each_start_and_once_before_each_new_file() {
    let bot = "trigger: NO_TASK_ACTIVE\ndefaultAutomation: bot\n---\nkind: Automation\nname: bot\nmode: ITEM\ncommand: [sh, bot.sh]";
    let desk = desk(CLIENT, bot);
    desk.write("manifests/bot.sh", r#"! grep -q '"id":"bad"'"#);
    desk.deliver("a.csv", "id\nbad\n").once().exits(3);
    desk.once().exits(3);
    assert_eq!(desk.ids(), json!(["bad", "bad"]));
    desk.deliver("b.csv", "id\nb\n").deliver("c.csv", "id\nc\n").once().exits(3);
    assert_eq!(desk.ids(), json!(["bad", "bad", "bad", "b", "bad", "c"]));
    assert_eq!((waits(&desk, "a.csv"), desk.files_in("in/done")), (true, vec!["b.csv".into(), "c.csv".into()]));
    desk.write("manifests/bot.sh", "").once().ok();
    assert_eq!(desk.files_in("in"), ["done/a.csv", "done/b.csv", "done/c.csv"]);
}

#[test]
fn a_job_of_unknown_outcome_keeps_its_file_and_is_never_run_again() {
    let desk = desk(CLIENT, "");
    desk.deliver("a.csv", "id\n1\n").once().ok();
    desk.row("items next work");
    desk.deliver("b.csv", "id\n2\n").once().ok().prints("`b.csv` waits for the jobs of load 1");
    desk.advance("26h");
    desk.run("status").ok();
    desk.once().ok();
    assert_eq!((desk.ids(), waits(&desk, "a.csv")), (json!(["1", "2"]), true));
}

#[test]
fn retention_leaves_the_items_of_a_waiting_file() {
    let desk = desk(CLIENT, "retention: 1h");
    let runner = desk.start("manifests");
    desk.deliver("a.csv", "id\n1\n").wait_for_ids(&["1"]);
    work(&desk, 1, "error");
    desk.add(&["id=other"]);
    work(&desk, 2, "done");
    desk.advance("2h");
    wait_until("the other item expires", || desk.ids() == json!(["1"]));
    runner.stop();
    desk.once().ok();
    work(&desk, 3, "done");
    desk.once().ok();
    assert_eq!(desk.files_in("in"), ["done/a.csv"]);
}

#[test]
fn a_dropped_parser_still_puts_its_waiting_file_away() {
    let desk = desk(CLIENT, "");
    desk.deliver("a.csv", "id\n1\n").once().ok();
    desk.write("manifests/main.yaml", "kind: Datapool\nname: work").run("apply --prune").ok();
    work(&desk, 1, "done");
    desk.once().ok();
    assert_eq!(desk.files_in("in"), ["done/a.csv"]);
}

#[test]
fn a_load_is_not_finished_while_a_job_is_to_run_again() {
    let desk = desk(CLIENT, EVENTS);
    desk.deliver("a.csv", "id\n1\n").once().ok();
    work(&desk, 1, "error");
    assert_eq!(desk.event_types(), json!([]));
    desk.once().ok();
    work(&desk, 2, "done");
    desk.once().ok();
    assert_eq!(desk.event_types(), json!(["LOAD_FINISHED"]));
    assert_eq!(desk.column("items list events", "/values/done"), json!([1]));
}
