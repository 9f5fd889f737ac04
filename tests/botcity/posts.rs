use serde_json::json;

use super::{PASSWORD, Service, assert_holds};

#[test]
fn alerts_messages_and_errors_are_kept_and_raise_events() {
    let service = Service::start();
    let (task, bot) = service.task();
    let alert =
        bot.post("/alerts", json!({"taskId": task.to_string(), "title": "Slow", "message": PASSWORD, "type": 1}));
    assert_holds(&alert, &json!({"taskId": task, "type": "WARN"}));
    assert!(alert["date"].is_string());
    bot.post(
        "/message",
        json!({"emails": ["a@example.com"], "subject": "Done", "body": bot.token, "type": 1, "groups": ["ops"]}),
    );
    let error =
        json!({"taskId": null, "type": "KeyError", "message": "x\0y", "stackTrace": "at 1", "tags": {"pin": "4711"}});
    assert_eq!(bot.send("POST /error", error).is(201).json()["id"], 3);

    let details = [
        json!({"title": "Slow", "level": "WARN"}),
        json!({"emails": ["a@example.com"], "body": "***", "format": "HTML", "group": ["ops"]}),
        json!({"exception": "KeyError", "stackTrace": "at 1", "tags": {"pin": "***"}}),
    ];
    let posts = json!([
        {"kind": "ALERT", "message": "***", "details": details[0]},
        {"kind": "MESSAGE", "message": "Done", "details": details[1]},
        {"kind": "ERROR", "details": details[2]},
    ]);
    assert_holds(&service.show(task)["posts"], &posts);
    assert_holds(&service.operator.get(&format!("/api/v1/posts?task={task}"))["items"], &posts);
    service.desk.run(&format!("tasks show {task}")).ok().prints("title: Slow").prints("exception: KeyError");

    let events = service.desk.column("items list events", "/values");
    assert_holds(&events, &json!(details));
    let about = |kind: &str| json!({"type": kind, "task": task, "datapool": "work"});
    assert_holds(&events, &json!([about("BOT_ALERT"), about("BOT_MESSAGE"), about("BOT_ERROR")]));
}

#[test]
fn what_comes_from_outside_a_task_is_kept_too() {
    let service = Service::start();
    for task in [json!(null), json!(0), json!("None"), json!("123")] {
        assert_eq!(service.operator.post("/alerts", json!({"taskId": task, "message": 5}))["taskId"], 0);
    }
    let post = json!({"task": null, "user": "boss", "message": "5"});
    assert_holds(&service.desk.rows("tasks posts").into(), &json!([post, post, post, post]));
}

#[test]
fn a_log_grows_from_its_entries_and_javascript_lists_and_exports_it() {
    let service = Service::start();
    let bot = &service.operator;
    service.desk.set_time("2030-01-01T00:00:00Z");
    bot.post("/log/runs/entry", json!({"step": "old"}));
    service.desk.advance("10d");
    bot.post("/log", json!({"label": "runs", "columns": [{"name": "Step", "label": "step", "width": 40}]}));
    bot.post("/log/runs/entry", json!({"count": 2, "step": "=1+1, \"two\""}));

    let columns =
        json!([{"label": "step", "name": "Step", "width": 40}, {"label": "count", "name": "count", "width": 100}]);
    assert_holds(&bot.get("/log"), &json!([{"id": "nightdesk-runs", "activityLabel": "runs", "columns": columns}]));
    assert!(bot.get("/log/runs")["dateCreation"].is_string());
    let rows = json!([{"columns": {"step": "old", "count": ""}}, {"columns": {"count": 2}}]);
    assert_holds(&bot.get("/log/runs/entry-list"), &rows);
    assert_holds(&bot.get("/log/runs/entry-list?days=7"), &json!([rows[1]]));
    let csv = bot.ask("GET /log/runs/export?days=7&format=csv").is(200).text();
    snapbox::assert_data_eq!(csv, "date,Step,count\n2030-01-11T[..]Z,\"'=1+1, \"\"two\"\"\",2\n");

    bot.ask("DELETE /log/runs").is(200);
    bot.ask("GET /log/runs/entry-list").refuses(404, "no log `runs`");
    assert_eq!(service.desk.column("tasks posts", "/id"), json!([]));
}

#[test]
fn a_long_log_comes_whole_and_in_order() {
    let service = Service::start();
    for number in 0..510 {
        service.operator.post("/log/long/entry", json!({"n": number}));
    }
    let rows: Vec<_> = (0..510).map(|number| json!({"columns": {"n": number}})).collect();
    assert_holds(&service.operator.get("/log/long/entry-list"), &rows.into());
}
