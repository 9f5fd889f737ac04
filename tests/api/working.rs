use std::net::{Shutdown, TcpStream};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{begin_post, column, desk, fill, rest_of, serve};
use crate::support::{Client, Desk, Outcome, wait_until};

const CLAIM: &str = "datapools/payments/claim";
const ADD: &str = "datapools/payments/items";

/// Starts a long poll on an empty pool. It carries a report, whose effect shows that the poll has begun.
fn long_poll(client: &Client) -> TcpStream {
    fill(client, 1);
    client.post(CLAIM, &json!({}));
    let body = json!({"wait": "10m", "reports": [{"id": 1, "state": "DONE"}]}).to_string();
    let stream = begin_post(client, CLAIM, body.len(), &body);
    wait_until("the poll's report is in", || client.get("items/1")["state"] == "DONE");
    stream
}

#[test]
fn items_are_added_claimed_and_reported() {
    let (desk, _runner, client) = serve("");
    let added = client.post(
        ADD,
        &json!([{"values": {"ref": "a"}}, {"values": {"ref": "b"}, "priority": 5}, {"values": {"ref": "a"}},
                {"values": {"ref": "c"}, "notBefore": "2h"}]),
    );
    assert_eq!(
        (&added["added"], &added["duplicates"], column(&added, "id")),
        (&json!(3), &json!(1), json!([1, 2, 1, 3]))
    );
    client.send("POST", ADD, r#"[{"values": {"ref": "d"}}, {"values": {}}]"#).refused(400, "item 2 of 2");
    client.send("POST", ADD, r#"[{"values": {"ref": "a", "amount": 1}}]"#).refused(409, "other values");
    client.send("POST", ADD, r#"[{"values": {"ref": "d"}, "priority": "high"}]"#).refused(400, "[0].priority");
    let repeated = r#"{"values": {"ref": "d", "amount": 1, "amount": 2}}"#;
    client.send("POST", ADD, format!("[{repeated}]")).refused(400, "the key `amount` comes twice");
    client.send("POST", "/api/v2/datapool/payments/push", repeated).refused(400, "the key `amount` comes twice");
    client.send("POST", "datapools/paymnts/claim", "").refused(404, "did you mean `payments`");

    assert_eq!(column(&client.send("POST", CLAIM, "").ok(), "id"), json!([2]));
    let next = client.post(CLAIM, &json!({"max": 5, "reports": [{"id": 2, "state": "DONE", "output": {"doc": 7}}]}));
    assert_eq!((column(&next, "id"), &next["reports"][0]["result"]), (json!([1]), &json!("RECORDED")));
    let reports = json!([{"id": 2, "state": "DONE"}, {"id": 2, "state": "ERROR"}, {"id": 9, "state": "DONE"},
                         {"id": 1, "state": "ERROR", "errorType": "BUSINESS", "message": "no such account"}]);
    let settled = client.post("reports", &reports);
    let results: Value = settled["reports"].as_array().unwrap().iter().map(|one| one["result"].clone()).collect();
    assert_eq!(results, json!(["REPEATED", "CONFLICT", "NOT_FOUND", "RECORDED"]));
    assert_eq!(desk.column("items list payments", "/state"), json!(["ERROR", "DONE", "PENDING"]));
    assert_eq!(desk.row("items show 2")["user"], "operator");
    assert_eq!(client.post(CLAIM, &json!({"wait": "20ms"}))["items"], json!([]));
}

#[test]
fn thirty_two_consumers_claim_each_item_exactly_once() {
    let (desk, _runner, client) = serve("");
    fill(&client, 3000);
    let consume = |max: usize| {
        let (own, mut seen, mut reports) = (Client::new(&client.url, &client.token), Vec::new(), Vec::new());
        loop {
            let answer = own.post(CLAIM, &json!({"max": max, "reports": reports}));
            assert!(answer["reports"].as_array().unwrap().iter().all(|one| one["result"] == "RECORDED"));
            let ids: Vec<i64> = serde_json::from_value(column(&answer, "id")).unwrap();
            if ids.is_empty() {
                return seen;
            }
            reports = ids.iter().map(|id| json!({"id": id, "state": "DONE"})).collect();
            seen.extend(ids);
        }
    };
    let mut seen: Vec<_> = std::thread::scope(|scope| {
        let consumers: Vec<_> = (0..32).map(|number| scope.spawn(move || consume(1 + number % 3))).collect();
        consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()).collect()
    });
    seen.sort_unstable();
    assert_eq!(seen, (1..=3000).collect::<Vec<_>>());
    assert_eq!(desk.pool("payments")["counts"]["DONE"], 3000);
}

#[test]
fn a_long_poll_gets_an_item_that_another_process_adds() {
    let (desk, _runner, client) = serve("");
    let poll = long_poll(&client);
    desk.run("items add payments ref=late").ok();
    assert!(rest_of(poll).contains(r#""ref":"late""#));
}

#[test]
fn a_long_poll_gets_an_item_when_it_falls_due() {
    let (desk, _runner, client) = serve("");
    let poll = long_poll(&client);
    desk.run("items add payments ref=later --not-before 2h").ok();
    desk.advance("3h");
    assert!(rest_of(poll).contains(r#""ref":"later""#));
}

#[test]
fn a_long_poll_whose_client_has_gone_claims_nothing() {
    let (_desk, runner, client) = serve("");
    let poll = long_poll(&client);
    poll.shutdown(Shutdown::Write).unwrap();
    assert_eq!(rest_of(poll), "");
    client.post(ADD, &json!([{"values": {"ref": "late"}}]));
    assert_eq!(column(&client.post(CLAIM, &json!({})), "id"), json!([2]));
    runner.stop();
}

#[test]
fn a_long_poll_ends_when_its_token_is_revoked() {
    let (desk, _runner, client) = serve("");
    let poll = long_poll(&client);
    desk.run("tokens revoke operator").ok();
    assert!(rest_of(poll).starts_with("HTTP/1.1 401"));
}

#[test]
fn a_long_poll_is_answered_at_shutdown() {
    let (_desk, runner, client) = serve("");
    let poll = long_poll(&client);
    runner.stop();
    assert!(rest_of(poll).ends_with(r#"{"items":[],"reports":[{"id":1,"result":"RECORDED"}]}"#));
}

#[test]
fn a_bot_reports_while_the_runner_drains_and_gets_no_more() {
    let (desk, mut runner, client) = serve("");
    desk.write(
        "manifests/script.sh",
        "nightdesk items next payments; until [ -e go ]; do sleep 0.02; done
         nightdesk items done 1; nightdesk items next payments; test $? = 4",
    );
    fill(&client, 2);
    client.post("tasks", &json!({"automation": "script"}));
    wait_until("the bot has its item", || client.get("items/1")["state"] == "PROCESSING");
    runner.signal(Signal::TERM);
    wait_until("the runner drains", || runner.log().contains("stopping"));
    desk.write("manifests/go", "");
    assert_eq!(runner.wait(), Some(0));
    assert_eq!(desk.column("items list payments", "/state"), json!(["DONE", "PENDING"]));
    assert_eq!(desk.row("tasks show 1")["state"], "SUCCEEDED");
}

#[test]
fn a_task_reports_without_its_secrets_and_makes_no_store() {
    let desk = desk();
    desk.write(
        "manifests/script.sh",
        r#"set -e; export ALL_PROXY=http://127.0.0.1:1 NO_PROXY= no_proxy=
           nightdesk items add payments ref=a; nightdesk items next payments
           nightdesk items done 1 --message "as $PASSWORD" --set "key=$NIGHTDESK_TOKEN"
           if nightdesk tokens create mine --role OPERATOR; then exit 1; fi"#,
    );
    desk.run("apply").ok();
    desk.run("tasks start script").ok();
    desk.run("run --once").ok();
    let item = desk.row("items show 1");
    assert_eq!((&item["message"], &item["output"]), (&json!("as ***"), &json!({"key": "***"})));
    assert_eq!((&item["task"], &item["user"]), (&json!(1), &json!("script (task 1)")));
    desk.run("tasks logs 1").ok().prints("inside a task");
    assert!(!desk.path("manifests/.nightdesk").exists());
}

#[test]
fn commands_answer_over_http_as_they_do_locally() {
    let (_desk, runner, client) = serve("");
    let (local, elsewhere) = (desk().with_env("NIGHTDESK_USER", "operator"), crate::support::Desk::on_sqlite());
    local.run("apply").ok();
    let remote = elsewhere.with_env("NIGHTDESK_URL", &runner.url).with_env("NIGHTDESK_TOKEN", &client.token);
    let times = regex::Regex::new(r"\d{4}-\d\d-\d\d[T ][\d:.]+").unwrap();
    let timeless =
        |outcome: Outcome| (outcome.code, times.replace_all(&outcome.stdout, "").into_owned(), outcome.stderr);
    for (line, code) in [
        ("items add payments ref=a amount=1.50 --priority 3", 0),
        ("items add payments ref=a amount=1.50 -o json", 0),
        ("items add payments ref=a amount=2", 1),
        ("items add payments ref=b --not-before 2h -o csv", 0),
        ("items add payments ref=c --not-before soon", 2),
        ("items add nowhere ref=a", 1),
        ("items done 1", 1),
        ("items next payments -o json", 0),
        ("items next payments", 4),
        ("items error 1 --business --message no", 0),
        ("items error 1 --business", 0),
        ("items done 1", 1),
        ("items done 9", 1),
    ] {
        assert_eq!(timeless(remote.run(line).exits(code)), timeless(local.run(line)), "{line}");
    }
    assert!(!remote.path(".nightdesk").exists());
    runner.stop();
    remote.run("items next payments").exits(1).says("no answer from the runner");
}

#[test]
fn numbers_are_kept_exactly_or_refused() {
    let (_desk, _runner, client) = serve("");
    let add = |values: &str| client.send("POST", &format!("{ADD}?full=true"), format!(r#"[{{"values": {values}}}]"#));
    let kept = add(r#"{"ref": 12345678901234567890123, "amount": 12345678901234567.890, "rate": 0.10000000000000001,
                       "id": 18446744073709551615, "note": "\" 1.00000000000000000001"}"#);
    let expected = json!({"ref": "12345678901234567890123", "amount": "12345678901234567.890", "rate": 0.1,
                          "id": u64::MAX, "note": "\" 1.00000000000000000001"});
    assert_eq!(kept.ok()["items"][0]["item"]["values"], expected);
    for number in ["98765432109876543210", "100000000000000000000", "0.12345678901234567891", "1e-999", "1e999"] {
        add(&format!(r#"{{"ref": "b", "extra": [{number}]}}"#)).refused(400, "send it as a string");
        let report = format!(r#"[{{"id": 1, "state": "DONE", "output": {{"account": {number}}}}}]"#);
        client.send("POST", "reports", report).refused(400, "send it as a string");
    }
    assert_eq!(client.send("PATCH", "items/1", r#"{"values": {"amount": 5.10}}"#).ok()["values"]["amount"], "5.10");
}

const CHAIN: &str = "
kind: Datapool
name: first
---
kind: Datapool
name: next
uniqueScope: UNFINISHED
schema: [{name: ref, unique: true}]
---
kind: Automation
name: script
command: [sh, -c, 'printf %s $NIGHTDESK_TOKEN > told; mv told token; sleep 100']
outputs: [{datapool: next}]
";

#[test]
fn outputs_go_in_the_order_of_their_reports_and_after_every_key_is_freed() {
    let desk = Desk::with_manifest(CHAIN);
    let runner = desk.start("manifests");
    desk.run("tasks start script").ok();
    wait_until("the task runs", || desk.path("manifests/token").exists());
    let task = Client::new(&runner.url, &desk.read("manifests/token"));
    let outsider = desk.client(&runner, "BOT");
    for (pool, key) in [("first", "a"), ("first", "b"), ("first", "c"), ("next", "a")] {
        let claimer = if pool == "first" { &task } else { &outsider };
        claimer.post(&format!("datapools/{pool}/items"), &json!([{"values": {"ref": key}}]));
        claimer.post(&format!("datapools/{pool}/claim"), &json!({}));
    }
    task.post("reports", &[3, 2, 1, 4].map(|id| json!({"id": id, "state": "DONE"})).into_iter().collect());
    assert_eq!(desk.column("items list next --state PENDING", "/values/ref"), json!(["c", "b", "a"]));
}

#[test]
fn a_claim_that_waits_for_the_store_holds_up_no_other_request() {
    let desk = Desk::on_sqlite();
    desk.write("manifests/pool.yaml", "kind: Datapool\nname: payments");
    let runner = desk.start("manifests");
    let client = desk.client(&runner, "BOT");
    fill(&client, 50);
    for _ in 1..50 {
        client.post(CLAIM, &json!({}));
    }
    let other = rusqlite::Connection::open(desk.path(".nightdesk/nightdesk.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let claim = begin_post(&client, CLAIM, 2, "{}");
    for _ in 0..20 {
        assert_eq!(client.get("items/50")["state"], "PENDING");
    }
    other.execute_batch("ROLLBACK").unwrap();
    assert!(rest_of(claim).contains(r#""id":50"#));
}
