//! What the forms do.

use serde_json::json;

use super::running;
use super::visitor::{Seen, Visitor};
use crate::support::{Desk, wait_until};

#[test]
fn a_refused_entry_comes_back_with_its_values_and_the_reason() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    let add = |amount, extra| {
        let fields = [
            ("value:invoice", "007"),
            ("value:amount", amount),
            ("value:due", ""),
            ("priority", "4"),
            ("new-name", extra),
            ("new-value", "kept"),
        ];
        operator.post("/datapools/invoices/add", &fields)
    };
    add("ten", "note")
        .shows(400, "<code>ten</code> is not")
        .shows(400, "value=\"007\"")
        .shows(400, "value=\"kept\"")
        .shows(400, "aria-invalid");
    add("1.50", "").shows(400, "needs a name");
    add("1.50", "amount").shows(400, "is given twice");
    add("1.50", "note").leads_to("/datapools/invoices");
    add("1.50", "note").shows(400, "duplicate of item 1");
    let item = desk.row("items list invoices");
    assert_eq!(item["values"], json!({"invoice": "007", "amount": "1.50", "due": null, "note": "kept"}));
    assert_eq!((&item["priority"], &item["user"]), (&json!(4), &json!("operator")));
}

#[test]
fn an_edit_changes_only_what_was_changed_in_the_form() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    desk.client(&runner, "BOT")
        .post("datapools/by%20hand/items", &json!([{"values": {"n": 1, "list": [1], "text": "a\nb", "other": "old"}}]));
    assert!(operator.page("/items/1/edit").contains("name=\"json:list\" value=\"[1]\""));
    desk.run("items set 1 other=meanwhile").ok();
    let edit = |n| {
        let shown = [("json:n", "1"), ("json:list", "[1]"), ("was:text", "a\r\nb"), ("was:other", "old")];
        let sent = [("value:n", n), ("value:list", "[1]"), ("value:text", "a\r\nb"), ("value:other", "old")];
        operator.post("/items/1/edit", &[shown, sent].concat())
    };
    edit("two").shows(400, "holds JSON");
    edit("2").leads_to("/items/1");
    assert_eq!(desk.row("items show 1")["values"], json!({"n": 2, "list": [1], "text": "a\nb", "other": "meanwhile"}));
}

#[test]
fn a_bulk_change_says_how_many_it_touches_and_touches_no_later_item() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    let add = |invoice| desk.run(&format!("items add invoices invoice={invoice} amount=1")).ok();
    let path = "/datapools/invoices/change";
    let _ = ["a", "b", "c", "d"].map(add);
    let ask = |query: &str, says: &str| operator.get(&format!("{path}?{query}")).shows(200, says).text;
    ask("do=delete", "No item was selected");
    operator.confirm(&ask("do=cancel&id=1", "Cancel 1 item?"), path).leads_to("/datapools/invoices");
    assert!(ask("do=delete&id=1&id=2", "Delete 1 item?").contains("1 other item will be left alone"));

    let question = ask("do=delete&all=yes", "Delete 3 items?");
    add("late");
    assert!(operator.confirm(&question, path).header("set-cookie").contains("deleted+3+items"));
    assert_eq!(desk.column("items list invoices", "/values/invoice"), json!(["a", "late"]));
    ask("do=restart&all=yes", "Nothing to restart");
    operator.confirm(&ask("do=restart&all=yes&state=CANCELED", "Restart 1 item?"), path);
    assert_eq!(desk.column("items list invoices", "/parent"), json!([null, null, 1]));
}

#[test]
fn a_timeout_is_settled_and_an_unknown_outcome_is_restarted_only_on_purpose() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    for _ in 0..3 {
        desk.run_args(&["items", "add", "by hand", "a=1"]).ok();
        desk.run_args(&["items", "next", "by hand"]).ok();
    }
    let settle = |id: i64, outcome| {
        operator.post(&format!("/items/{id}/settle"), &[("outcome", outcome), ("message", "checked")])
    };
    settle(1, "done").shows(409, "is PROCESSING by now");
    desk.advance("2h");
    settle(1, "").shows(400, "value=\"checked\"");
    settle(1, "done").leads_to("/items/1");
    settle(2, "business").leads_to("/items/2");
    desk.advance("25h");
    let operator =
        Visitor::signed_in(&runner, ("token", &desk.run("tokens create next-day --role OPERATOR").ok().stdout));
    operator.post("/items/3/restart", &[]).shows(409, "is unknown");
    operator.post("/items/3/restart", &[("again", "yes")]).leads_to("/items/4");
    let ends: Vec<_> = (1..=3).map(|id| desk.row(&format!("items show {id}"))["errorType"].clone()).collect();
    assert_eq!(ends, [json!(null), json!("BUSINESS"), json!("SYSTEM")]);
}

#[test]
fn a_task_is_started_with_parameters_and_stopped() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    operator.post("/automations/wait/start", &[("not-before", "soon")]).shows(400, "is not a time");
    operator.post("/automations/wait/start", &[("new-name", "period"), ("new-value", "01")]).leads_to("/tasks/1");
    wait_until("its log shows", || operator.page("/tasks/1").contains("waiting&lt;"));
    operator.confirm(&operator.page("/tasks/1/stop"), "/tasks/1/stop").leads_to("/tasks/1");
    wait_until("it has ended", || desk.row("tasks show 1")["state"] == "CANCELED");
    assert_eq!(desk.row("tasks show 1")["parameters"], json!({"period": "01"}));
    assert_eq!(operator.get("/tasks/1/log").text, "<i>waiting</i>\n");
}

#[test]
fn a_failed_load_needs_attention_until_its_retry_works() {
    let (desk, runner) = running();
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    desk.write("manifests/inbox/a.csv", "invoice\n1\n");
    wait_until("the file is put away", || {
        desk.path("manifests/inbox/error/a.csv").exists()
            && desk.row("loads list")["path"].as_str().is_some_and(|path| path.contains("error"))
    });
    operator.get("/").shows(200, "a.csv failed to load").shows(200, "action=\"/loads/1/retry\"");
    desk.write("manifests/inbox/error/a.csv", "invoice,amount\n1,2\n");
    operator.post("/loads/1/retry", &[]).leads_to("/loads/1");
    wait_until("it is loaded", || desk.row("loads list")["state"] == "LOADED");
    assert!(!operator.page("/").contains("failed to load"));
    operator.upload("/datapools/invoices/import", "", "").shows(400, "Choose a file");
}

#[test]
fn a_datasource_is_reloaded_and_a_missing_file_needs_attention_until_it_comes() {
    let desk = Desk::with_manifest(
        "{kind: Datapool, name: orders}
---
{kind: FileParser, name: bank, inputDirectory: bank, settle: 10ms, expectBy: 'CRON_TZ=UTC 0 7 * * *', outputs: [{datapool: orders}]}
---
kind: Datasource
name: erp
scriptType: sh
scriptText: echo '<i>asking' >&2; echo order; echo 1
inputData: ''
schedule: 0 0 1 1 *
outputs: [{datapool: orders}]",
    );
    desk.set_time("2027-03-01T06:00:00Z");
    let runner = desk.start("manifests");
    let operator = Visitor::with_role(&desk, &runner, "OPERATOR");
    operator.get("/datasources/erp").shows(200, "Next run").shows(200, "/datasources/erp/reload");
    operator.post("/datasources/erp/reload", &[]).leads_to("/loads/1");
    wait_until("it has run", || desk.row("loads list")["added"] == 1);
    operator.get("/loads/1").shows(200, "&lt;i&gt;asking");

    assert!(!operator.page("/").contains("overdue"));
    desk.advance("2h");
    wait_until("the file is missed", || operator.page("/").contains("A file for bank is overdue"));
    desk.write("manifests/bank/a.csv", "order\n2\n");
    wait_until("the file has come", || !operator.page("/").contains("overdue"));
}
