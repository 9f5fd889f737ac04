//! `loads list`, `show`, `export` and `retry`, and the events of loads.

use serde_json::json;

use super::{EVENTS, TYPED, desk, manifest};
use crate::support::Desk;

const KEYED: &str = "schema: [{name: id, unique: true}, {name: amount, type: INTEGER}]";
const BOT: &str = "trigger: NO_TASK_ACTIVE\ndefaultAutomation: bot\nautoRetry: {maxAttempts: 2, backoff: 1ms}
---\nkind: Automation\nname: bot\nmode: ITEM\ncommand: [sh, bot.sh]";

fn worked_off() -> Desk {
    let desk = desk("outputs: [{datapool: work, when: amount != 0}]", &format!("{KEYED}\n{BOT}\n{EVENTS}"));
    let script = r#"if grep -q '"amount":9'; then echo "=closed" >&2; exit 1; fi
                    echo '{"state": "DONE", "output": {"paid": true}}' > "$NIGHTDESK_RESULT""#;
    desk.write("manifests/bot.sh", script);
    desk.deliver("a.csv", "amount,id\n1,=a\n9,b\n9,c\n1,=a\n2,=a\n0,d\nx,e\n").once().exits(3);
    desk
}

#[test]
fn show_accounts_for_every_row_and_groups_the_errors() {
    let desk = worked_off();
    assert_eq!(desk.receipt(1), [7, 3, 1, 1, 2]);
    desk.run("loads show 1").ok().prints("7 rows: 1 done, 2 failed, 2 rejected, 1 duplicate, 1 filtered\n");
    let load = desk.row("loads show 1");
    assert_eq!(load["errors"][0], json!({"state": "ERROR", "message": "=closed", "count": 2, "firstLine": 3}));
    let rejects = load["rejects"].as_array().unwrap().iter();
    let rejects: Vec<_> =
        rejects.map(|reject| json!([reject["line"], reject["msgCode"], reject["errorRecords"]])).collect();
    assert_eq!(rejects, [json!([6, "KEY_CONFLICT", "2,=a\n"]), json!([8, "BAD_VALUE", "x,e\n"])]);
    desk.run("loads show 2").exits(1).says("there is no load 2");
}

#[test]
fn export_gives_the_source_rows_with_their_outcomes_safe_for_a_spreadsheet() {
    let desk = worked_off();
    let export = desk.run("loads export 1").ok().stdout;
    let mut table = csv::Reader::from_reader(export.as_bytes());
    let titles = table.headers().unwrap().clone();
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    let column =
        |title| rows.iter().map(|row| &row[titles.iter().position(|own| own == title).unwrap()]).collect::<Vec<_>>();
    assert_eq!(column("id"), ["'=a", "b", "c", "'=a", "'=a", "d", ""]);
    assert_eq!(column("state"), ["DONE", "ERROR", "ERROR", "DUPLICATE", "REJECTED", "FILTERED", "REJECTED"]);
    assert_eq!([column("output")[0], column("message")[1], column("text")[6]], ["{\"paid\":true}", "'=closed", "x,e"]);
    assert_eq!(desk.column("loads export 1", "/line"), json!([2, 3, 4, 5, 6, 7, 8]));
}

#[test]
fn export_gives_a_mapped_row_as_it_was_read_once_for_each_pool() {
    let outputs = "outputs: [{datapool: work, map: {key: id}}, {datapool: other}]";
    let desk = desk(outputs, "---\nkind: Datapool\nname: other");
    desk.deliver("a.csv", "id,state\n1,NY\n").once().ok();
    desk.run("loads export 1")
        .ok()
        .prints("id,state,line,_state,")
        .prints("1,NY,2,PENDING,,,,work,1,\n1,NY,2,PENDING,,,,other,2,");
    desk.run("loads show 1").ok().prints("1 row: 1 added; 2 items: 2 pending");
}

#[test]
fn a_load_is_announced_once_when_its_last_item_is_final() {
    let desk = desk("", EVENTS);
    desk.deliver("a.csv", "id\n1\n2\n").once().ok();
    desk.run("items cancel 2").ok();
    assert_eq!(desk.event_types(), json!([]));
    desk.row("items next work");
    desk.run("items error 1").ok();
    desk.run("items restart 1").ok();
    let again = desk.row("items next work")["id"].clone();
    desk.run(&format!("items done {again}")).ok();
    let event = &desk.row("items list events")["values"];
    let keys = ["type", "load", "fileName", "records", "added", "done", "failed", "canceled"];
    assert_eq!(json!(keys.map(|key| &event[key])), json!(["LOAD_FINISHED", 1, "a.csv", 2, 2, 0, 1, 1]));
}

#[test]
fn a_retry_is_no_final_item_and_a_load_without_items_is_finished_at_once() {
    let desk = worked_off();
    desk.deliver("b.csv", "amount,id\n0,f\n").once().ok();
    let finished = desk.rows("items list events --where type=LOAD_FINISHED");
    assert_eq!(
        finished.iter().map(|event| json!([event["values"]["load"], event["values"]["failed"]])).collect::<Vec<_>>(),
        [json!([1, 2]), json!([2, 0])]
    );
}

#[test]
fn a_failed_file_is_retried_under_the_manifests_as_they_are_now() {
    let desk = desk("", TYPED);
    desk.deliver("a.csv", b"id\n\xe9\n").once().exits(3).prints("`encoding`");
    desk.run("loads retry 1").ok();
    desk.run("loads retry 1").exits(1).says("load 1 is LOADING already");
    desk.once().exits(3);
    desk.write("manifests/main.yaml", manifest("encoding: ISO8859-1\nerrorDirectory: bad", TYPED)).run("apply").ok();
    desk.run("loads retry 1").ok();
    desk.once().ok();
    desk.run("loads retry 1").exits(1).says("only a FAILED or SKIPPED load can be retried");
    assert_eq!((desk.ids(), desk.files_in("in")), (json!(["é"]), vec!["done/a.csv".into()]));
}

#[test]
fn a_retry_skips_a_file_that_has_been_dropped_again_since() {
    let desk = desk("", TYPED);
    desk.deliver("a.csv", "number\n1\n").once().exits(3);
    desk.write("manifests/main.yaml", manifest("", "")).deliver("a.csv", "number\n1\n").once().ok();
    desk.run("loads retry 1").ok();
    desk.once().ok();
    assert_eq!(desk.column("loads list", "/state"), json!(["SKIPPED", "LOADED"]));
}

#[test]
fn list_is_narrowed_by_source_state_and_limit() {
    let desk = desk("", TYPED);
    desk.deliver("a.csv", "id\n1\n").deliver("b.csv", "number\n2\n").once().exits(3);
    desk.write("c.csv", "id\n3\n").run("items import work c.csv").ok();
    for (filter, loads) in
        [("--source inbox", json!([1, 2])), ("--state loaded", json!([1, 3])), ("--limit 2", json!([2, 3]))]
    {
        assert_eq!(desk.column(&format!("loads list {filter}"), "/id"), loads);
    }
}

#[test]
fn retention_lets_go_of_a_loads_rows_once_its_items_are_gone_and_keeps_its_receipt() {
    let desk = desk("", &format!("{TYPED}\nretention: 1h"));
    desk.deliver("a.csv", "id,amount\n1,1\n2,x\n").once().exits(3);
    desk.advance("2h");
    desk.once().ok();
    assert_eq!(desk.column("loads export 1", "/state"), json!(["PENDING", "REJECTED"]));
    desk.run("items cancel 1").ok();
    desk.advance("2h");
    desk.once().ok();
    desk.run("loads export 1").exits(1).says("past their `retention`");
    desk.run("loads show 1").ok().prints("2 rows: 1 removed, 1 rejected");
    assert_eq!(desk.row("loads show 1")["rejects"], json!([]));
}
