use serde_json::json;

use super::{Service, assert_holds};
use crate::support::wait_until;

#[test]
fn a_task_has_every_key_that_c_sharp_cannot_take_as_null() {
    let service = Service::start();
    let order = json!({"activityLabel": "elsewhere", "parameters": null, "priority": 0, "minExecutionDate": null});
    let task = service.operator.post("/task", order);
    let expected = json!({
        "id": 1, "state": "START", "test": false, "interrupted": false, "killed": false, "priority": 0,
        "parameters": {}, "activityName": "elsewhere", "totalItems": null, "finishStatus": null,
    });
    assert_holds(&task, &expected);
    assert!(task["dateCreation"].is_string());

    let finished = service.operator.post("/task/1", json!({"state": 2, "finishStatus": 1, "finishMessage": "no"}));
    assert_holds(&finished, &json!({"state": "FINISHED", "finishStatus": "FAILED", "finishMessage": "no"}));
    assert_eq!(service.show(1)["state"], "FAILED");
    assert_eq!(
        service.operator.post("/task/1", json!({"state": 2, "finishStatus": 2}))["finishStatus"],
        "PARTIALLY_COMPLETED"
    );
    assert_eq!(service.show(1)["state"], "SUCCEEDED");
    assert_holds(&service.operator.post("/task/1", json!({"state": 0})), &expected);
}

#[test]
fn a_delayed_start_is_in_utc_unless_it_has_an_offset() {
    let service = Service::start();
    service.desk.set_time("2030-01-01T00:00:00Z");
    for date in ["2030-01-02T08:00:00.000400", "2030-01-02T08:00:00.000Z", "2030-01-02T05:00:00-03:00"] {
        let order = json!({"activityLabel": "bot", "minExecutionDate": date, "parameters": {"batch": 2}, "test": true});
        let task = service.operator.post("/task", order);
        let parameters = json!({"region": "north", "batch": 2});
        let expected = json!({"minExecutionDate": "2030-01-02T08:00:00.000Z", "parameters": parameters, "test": true});
        assert_holds(&task, &expected);
    }
    assert_eq!(service.show(1)["state"], "PENDING");
    service.desk.advance("2d");
    assert_eq!(service.token_of(1).get("/task/1")["state"], "RUNNING");
}

#[test]
fn a_bots_failure_stands_though_its_process_exits_well_and_its_token_lasts_until_then() {
    let service = Service::start();
    let (task, bot) = service.task();
    let counters = json!({"totalItems": 3, "processedItems": 2, "failedItems": 1});
    let mut finish = counters.clone();
    (finish["state"], finish["finishStatus"], finish["finishMessage"]) =
        (json!("FINISHED"), json!("FAILED"), json!("down"));
    assert_holds(&bot.post(&format!("/task/{task}"), &finish), &finish);
    bot.push("after the finish");
    assert_eq!(service.show(task)["state"], "RUNNING");

    assert_holds(
        &service.end(task, ""),
        &json!({"state": "FAILED", "exitCode": 0, "message": "down", "finish": counters}),
    );
    assert_eq!(service.desk.column("items list events", "/values/type"), json!(["TASK_FAILED"]));
    service.desk.run(&format!("tasks show {task}")).ok().prints("FAILED, 3 in all, 2 processed, 1 failed: down");
    bot.ask("GET /datapool/work").is(401);
}

#[test]
fn a_process_that_fails_after_success_fails_its_task() {
    let service = Service::start();
    let (task, bot) = service.task();
    bot.post(&format!("/task/{task}"), json!({"state": "FINISHED", "finishStatus": "SUCCESS"}));
    assert_holds(&service.end(task, "exit 3"), &json!({"state": "FAILED", "exitCode": 3}));
    assert_eq!(service.operator.get(&format!("/task/{task}"))["finishStatus"], "FAILED");
}

#[test]
fn an_interrupt_only_asks_and_a_stop_kills() {
    let service = Service::start();
    let (task, bot) = service.task();
    let path = format!("/task/{task}");
    service.desk.run(&format!("tasks interrupt {task}")).ok();
    assert_holds(&bot.get(&path), &json!({"state": "RUNNING", "interrupted": true, "killed": false}));

    let (task, _) = service.task();
    service.desk.run(&format!("tasks stop {task}")).ok();
    wait_until("the task ends", || service.show(task)["state"] == "CANCELED");
    let stopped = json!({"state": "CANCELED", "interrupted": true, "killed": true});
    assert_holds(&service.operator.get(&format!("/task/{task}")), &stopped);
}

#[test]
fn a_running_task_that_is_restarted_runs_once_more_with_a_new_token() {
    let service = Service::start();
    let (task, bot) = service.task();
    assert_eq!(bot.post(&format!("/task/{task}"), json!({"state": "START"}))["state"], "RUNNING");
    service.release(task, "echo first");
    wait_until("the first run ends", || bot.ask("GET /datapool/work").status == 401);
    assert_ne!(service.token_of(task).token, bot.token);
    assert_holds(
        &service.end(task, "echo second"),
        &json!({"state": "SUCCEEDED", "actions": [{"action": "restarted"}]}),
    );
    service.desk.run(&format!("tasks logs {task}")).ok().prints("first\nsecond\n");
}
