use serde_json::json;

use super::{PASSWORD, Service, assert_holds};

#[test]
fn nan_is_null_outside_strings() {
    let service = Service::start();
    let values = r#"{"invoice": "NaN \" NaN\\", "amount": NaN, "more": [Infinity, -Infinity, "é"]}"#;
    let entry = service.operator.post("/datapool/work/push", format!(r#"{{"priority": 0, "values": {values}}}"#));
    assert_eq!(entry["values"], json!({"invoice": "NaN \" NaN\\", "amount": null, "more": [null, null, "é"]}));
}

#[test]
fn a_push_is_typed_and_a_duplicate_answers_with_the_stored_entry() {
    let service = Service::start();
    let push = |amount: &str| json!({"priority": 3, "values": {"invoice": "A", "amount": amount}});
    let entry = service.operator.post("/datapool/work/push", push("2000"));
    let expected = json!({
        "id": "1", "dataPoolLabel": "work", "state": "PENDING", "priority": 3, "values": {"amount": 2000.0},
        "displayValue": "A", "retryIndex": 0, "taskId": null,
    });
    assert_holds(&entry, &expected);
    assert_eq!(service.operator.post("/datapool/work/push", push("2000")), entry);
    service.operator.send("POST /datapool/work/push", push("many")).refuses(400, "amount");
    service.operator.send("POST /datapool/work/push", push("5")).refuses(409, "other values");
    service.operator.ask("GET /datapool/events/entry/1").refuses(404, "is in `work`");
}

#[test]
fn the_token_tells_who_holds_an_item_and_edits_become_its_output() {
    let service = Service::start();
    let (task, bot) = service.task();
    bot.push("A");
    bot.ask("HEAD /datapool/work/pull").is(405);
    assert_holds(&bot.get("/datapool/work/pull"), &json!({"state": "PROCESSING", "taskId": task}));

    let saved = json!({"state": "PROCESSING", "taskId": "None", "values": {"invoice": "A", "amount": 2, "step": 1}});
    assert_holds(&bot.post("/datapool/work/entry/1", saved), &json!({"state": "PROCESSING", "values": {"step": 1}}));
    assert_eq!(service.desk.row("items show 1")["output"], json!({"step": 1}));

    let values = json!({"invoice": "A", "amount": 2, "step": 2, "note": format!("99471100 {PASSWORD}")});
    bot.post("/datapool/work/entry/1", json!({"state": "DONE", "values": values, "message": format!("as {PASSWORD}")}));
    let item = service.desk.row("items show 1");
    assert_holds(&item, &json!({"state": "DONE", "task": task, "message": "as ***"}));
    assert_eq!(item["values"], json!({"invoice": "A", "amount": 2.0}));
    assert_eq!(item["output"], json!({"step": 2, "note": "99471100 ***"}));

    let late = bot.post("/datapool/work/entry/1", json!({"state": "ERROR", "values": {"step": 3}}));
    assert_holds(&late, &json!({"state": "DONE", "values": {"step": 2}}));
    service.desk.run(&format!("tasks logs {task}")).ok().prints("item 1 is DONE already");
}

#[test]
fn the_summary_counts_only_what_can_be_pulled() {
    let service = Service::start();
    let bot = &service.operator;
    for (invoice, error_type) in [("A", json!(null)), ("B", json!("BUSINESS"))] {
        let id = bot.push(invoice)["id"].as_str().unwrap().to_owned();
        bot.get("/datapool/work/pull");
        bot.post(&format!("/datapool/work/entry/{id}"), json!({"state": "ERROR", "errorType": error_type}));
    }
    assert_holds(&bot.get("/datapool/work/entry/1"), &json!({"errorType": "SYSTEM", "child": "2"}));
    assert_holds(&bot.get("/datapool/work/entry/2"), &json!({"state": "PENDING", "parent": "1", "retryIndex": 1}));
    assert_holds(&bot.get("/datapool/work/entry/3"), &json!({"errorType": "BUSINESS", "child": null}));
    bot.push("C");
    let counts = json!({"countPending": 1, "countError": 2, "countTimeout": 0, "active": true});
    assert_holds(&bot.get("/datapool/work/summary"), &counts);

    service.desk.run("pools deactivate work").ok();
    assert_holds(&bot.get("/datapool/work/summary"), &json!({"countPending": 0, "active": false}));
    assert_eq!(bot.ask("GET /datapool/work/pull").is(204).text(), "");
}

#[test]
fn a_declared_pool_takes_only_active() {
    let service = Service::start();
    let mut pool = service.operator.get("/datapool/work");
    let settings =
        json!({"maxAutoRetry": 2, "defaultActivity": "bot", "itemMaxProcessingTime": 60, "abortOnError": false});
    assert_holds(&pool, &settings);
    let answer = service.operator.post("/datapool/work", json!({"active": false, "maxAutoRetry": 9, "schema": []}));
    pool["active"] = false.into();
    assert_eq!(answer, pool);
    service.operator.ask("DELETE /datapool/work").refuses(409, "declared");
}

#[test]
fn c_sharp_creates_and_pauses_a_pool_with_integer_enums() {
    let service = Service::start();
    let mut sent = json!({
        "label": "Itens à pagar", "defaultAutomation": "elsewhere", "consumptionPolicy": 1, "trigger": 2,
        "schema": [{"label": "n", "type": "INTEGER", "uniqueId": true}], "autoRetry": true, "maxAutoRetry": 0,
        "abortOnError": true, "maxErrorsBeforeInactive": 0, "itemMaxProcessingTime": 0, "active": true,
    });
    let mut expected = json!({
        "label": "Itens à pagar", "defaultActivity": "elsewhere", "consumptionPolicy": "LIFO", "trigger": "NO_TASK_ACTIVE",
        "schema": sent["schema"], "autoRetry": false, "maxAutoRetry": 0, "abortOnError": false,
        "maxErrorsBeforeInactive": 0, "enableProcessingTime": false, "itemMaxProcessingTime": 0, "active": true,
    });
    assert_holds(&service.operator.post("/datapool", &sent), &expected);
    assert_eq!(service.desk.pool("Itens à pagar")["standing"], "UNMANAGED");

    sent["schema"] = json!([{"label": "n", "type": "INTEGER"}]);
    for pool in [&mut sent, &mut expected] {
        (pool["active"], pool["maxErrorsBeforeInactive"], pool["abortOnError"]) = (json!(false), json!(4), json!(true));
    }
    assert_holds(&service.operator.post("/datapool/Itens%20%C3%A0%20pagar", &sent), &expected);
    sent["trigger"] = 3.into();
    service.operator.send("POST /datapool", &sent).refuses(400, "`trigger` is 3");
}

#[test]
fn a_report_keeps_the_digits_of_every_number() {
    let service = Service::start();
    let (_, bot) = service.task();
    bot.push("A");
    bot.get("/datapool/work/pull");
    let values = r#"{"a": 672.6900024414062, "b": 562949953421312.2, "c": [123456789012345678901234]}"#;
    bot.post("/datapool/work/entry/1", format!(r#"{{"state": "DONE", "values": {values}}}"#));
    let output = r#""output":{"a":672.6900024414062,"b":562949953421312.2,"c":["123456789012345678901234"]}"#;
    service.desk.run("items list work --state DONE -o json").ok().prints(output);
}
