//! The bots in `tests/sdk`, on the real Python SDK: its latest release, and 0.4.2.

use std::process::Command;

use serde_json::{Value, json};

use super::{KEY, PASSWORD, Service, assert_holds};
use crate::support::{Desk, Outcome};

const LATEST: &str = "NIGHTDESK_TEST_SDK_LATEST";
const OLDEST: &str = "NIGHTDESK_TEST_SDK_OLDEST";

fn command(sdk: &str, bot: &str) -> [String; 2] {
    let python = std::env::var(sdk).unwrap_or_else(|_| panic!("{sdk} must name a Python that has botcity-maestro-sdk"));
    [python, format!("{}/tests/sdk/{bot}.py", env!("CARGO_MANIFEST_DIR"))]
}

fn desk_with(sdk: &str, bot: &str, pool_keys: &str, rest: &str) -> Desk {
    let command = json!(command(sdk, bot));
    let desk = Desk::with_pool(&format!(
        "defaultAutomation: bot\n{pool_keys}\n---\nkind: Automation\nname: bot\nmode: MAESTRO\ncommand: {command}\n{rest}"
    ));
    desk.with_env("ERP_PASSWORD", PASSWORD).with_env("NIGHTDESK_CREDENTIAL_KEY", KEY)
}

#[test]
#[ignore = "needs the BotCity SDK; scripts/test runs it"]
fn the_usual_loop_works_a_pool_off_under_either_trigger() {
    for sdk in [LATEST, OLDEST] {
        for (trigger, tasks) in
            [("ALWAYS", json!(["SUCCEEDED", "SKIPPED", "SKIPPED"])), ("NO_TASK_ACTIVE", json!(["SUCCEEDED"]))]
        {
            let desk = desk_with(sdk, "consumer", &format!("trigger: {trigger}"), "");
            desk.add(&["amount=1", "amount=many", "amount=3"]).run("run --once").exits(3);
            let item = |state: &str| json!({"state": state, "task": 1, "output": null});
            assert_holds(&desk.rows("items list work").into(), &json!([item("DONE"), item("ERROR"), item("DONE")]));
            assert_eq!(desk.column("tasks list", "/state"), tasks);
            assert_eq!(desk.run("tasks logs 1").ok().stdout, "paid 1\npaid 3\n");
        }
    }
}

#[test]
#[ignore = "needs the BotCity SDK; scripts/test runs it"]
fn four_bots_race_on_one_pool_and_each_item_is_done_once() {
    for sdk in [LATEST, OLDEST] {
        let desk = desk_with(sdk, "consumer", "", "concurrency: 4\nparameters: {racers: 4}");
        let amounts: Vec<_> = (0..200).map(|amount| amount.to_string()).collect();
        desk.write("items.csv", format!("amount\n{}\n", amounts.join("\n"))).run("items import work items.csv").ok();
        for _ in 0..4 {
            desk.run("tasks start bot").ok();
        }
        desk.run("run --once --max-processes 4").ok();

        let items = desk.rows("items list work --state DONE");
        assert_eq!(items.len(), amounts.len());
        for task in 1..=4 {
            let own = items.iter().filter(|item| item["task"] == task);
            let paid: Vec<_> = own.map(|item| format!("paid {}", item["values"]["amount"].as_str().unwrap())).collect();
            assert!(!paid.is_empty());
            assert_eq!(desk.run(&format!("tasks logs {task}")).ok().stdout.lines().collect::<Vec<_>>(), paid);
        }
    }
}

#[test]
#[ignore = "needs the BotCity SDK; scripts/test runs it"]
fn every_call_of_a_task_is_read_back() {
    let rest = "parameters: {region: north}\ncredentials: [erp, session]
---\nkind: Automation\nname: elsewhere\ncommand: ['true']\nrunsOn: [no-such-runner]
---\nkind: Credential\nname: erp\nsecrets: {password: {fromEnv: ERP_PASSWORD}}
---\nkind: Credential\nname: session\nunmanaged: true";
    for sdk in [LATEST, OLDEST] {
        let desk = desk_with(sdk, "task_calls", "schema: [{name: amount, type: DOUBLE}]", rest);
        desk.run("tasks start bot batch=7").ok();
        desk.run("run --once").exits(3);
        desk.run("tasks logs 1").ok().prints("read *** and ***\n").prints("all calls made");

        let counted = |count: i64| if sdk == LATEST { count.into() } else { Value::Null };
        let expected = json!({
            "state": "FAILED", "exitCode": 0, "message": "one was left",
            "finish": {"totalItems": counted(3), "processedItems": counted(2), "failedItems": counted(1)},
            "posts": [
                {"kind": "LOG", "message": "steps", "details": {"step": "login"}},
                {"kind": "ALERT", "message": "the ERP is slow", "details": {"title": "Slow", "level": "WARN"}},
                {"kind": "MESSAGE", "message": "Done", "details": {"body": "<b>ok</b>", "emails": ["ops@example.com"]}},
                {"kind": "ERROR", "message": "refused ***", "details": {"exception": "ValueError", "tags": {"step": "login"}}},
            ],
            "artifacts": [
                {"kind": "RESULT", "fileName": "report.csv", "size": 4},
                {"kind": "SCREENSHOT", "fileName": "screen.png", "post": 4},
                {"kind": "ATTACHMENT", "fileName": "piplist.txt", "post": 4},
                {"kind": "ATTACHMENT", "fileName": "report.csv", "post": 4},
            ],
        });
        assert_holds(&desk.row("tasks show 1"), &expected);
        desk.run("tasks download 3 --to -").ok().prints("maestro");
        let child =
            json!({"automation": "elsewhere", "state": "PENDING", "parameters": {"n": 1}, "user": "bot (task 1)"});
        assert_holds(&desk.row("tasks show 2"), &child);
        let mut items = vec![
            json!({"state": "DONE", "values": {"amount": 2000.0, "gap": null}, "output": {"gap": "filled"}}),
            json!({"state": "ERROR", "errorType": if sdk == LATEST { "BUSINESS" } else { "SYSTEM" }}),
        ];
        items.extend((sdk == LATEST).then(|| json!({"state": "CANCELED", "message": "not needed"})));
        assert_holds(&desk.rows("items list work").into(), &items.into());
    }
}

#[test]
#[ignore = "needs the BotCity SDK; scripts/test runs it"]
fn every_call_of_an_operator_who_logs_in_is_read_back() {
    for sdk in [LATEST, OLDEST] {
        let service = Service::start();
        let [python, script] = command(sdk, "operator_calls");
        let mut command = Command::new(python);
        command.args([&script, &service.runner.url, &service.operator.token]).current_dir(service.desk.path(""));
        Outcome::of(command.env("no_proxy", "127.0.0.1")).ok().prints("all calls made");

        assert_holds(&service.desk.pool("made here"), &json!({"standing": "UNMANAGED", "counts": {"PENDING": 1}}));
        let order = json!({"state": "PENDING", "priority": if sdk == LATEST { 7 } else { 0 }, "test": true});
        assert_holds(&service.show(1), &order);
        assert_eq!(service.operator.ask("GET /credential/mail/key/user").text(), "desk");
    }
}
