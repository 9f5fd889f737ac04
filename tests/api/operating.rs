use serde_json::json;

use super::{begin_post, column, fill, rest_of, serve};
use crate::support::wait_until;

#[test]
fn items_are_listed_in_pages_and_by_filters() {
    let (_desk, _runner, client) = serve("");
    fill(&client, 5);
    client.post("datapools/payments/claim", &json!({}));
    let list = |query: &str| {
        let page = client.get(&format!("datapools/payments/items?{query}"));
        json!([column(&page, "id"), page["next"]])
    };
    assert_eq!(list("limit=3"), json!([[1, 2, 3], 3]));
    assert_eq!(list("limit=2&after=3"), json!([[4, 5], null]));
    assert_eq!(list("limit=2&newestFirst=true"), json!([[5, 4], 4]));
    assert_eq!(list("state=PROCESSING&state=DONE"), json!([[1], null]));
    assert_eq!(list("where=ref%3Dr4"), json!([[4], null]));
    assert_eq!(list("search=2"), json!([[2], null]));
    for (query, why) in [("limit=0", "from 1"), ("stat=DONE", "`state`"), ("where=x", "KEY=VALUE"), ("load=a", "whole")]
    {
        client.send("GET", &format!("datapools/payments/items?{query}"), "").refused(400, why);
    }
}

#[test]
fn items_are_changed_by_id_and_in_bulk_on_the_record() {
    let (desk, _runner, client) = serve("");
    fill(&client, 8);
    client.post("datapools/payments/claim", &json!({"max": 3}));
    client.post("reports", &(1..=3).map(|id| json!({"id": id, "state": "ERROR"})).collect());

    let restarted = client.send("POST", "items/restart", r#"{"ids": [1], "values": {"amount": 2.50}}"#).ok();
    assert_eq!(restarted["items"][0]["values"]["amount"], "2.50");
    let tally = client.post("items/restart", &json!({"datapool": "payments"}));
    assert_eq!((&tally["changed"], &tally["passedOver"]), (&json!(2), &json!(1)));
    client.send("POST", "items/cancel", r#"{"ids": [4, 1]}"#).refused(409, "only a PENDING item");
    assert_eq!(
        column(&client.post("items/cancel", &json!({"ids": [4], "message": "twice"})), "message"),
        json!(["twice"])
    );
    assert_eq!(client.send("PATCH", "items/5", r#"{"priority": 9}"#).ok()["priority"], 9);
    assert_eq!(
        client.post("items/delete", &json!({"datapool": "payments", "filter": {"where": ["ref=r6"]}}))["changed"],
        1
    );
    assert_eq!(client.post("items/cancel", &json!({"datapool": "payments", "limit": 2}))["changed"], 2);
    for body in ["{}", r#"{"ids": [8], "datapool": "payments"}"#, r#"{"datapool": "payments", "filter": {"stat": []}}"#]
    {
        client.send("POST", "items/delete", body).refused(400, "");
    }
    assert_eq!(desk.column("items list payments --state PENDING", "/id"), json!([8, 9, 10, 11]));
    for (id, action) in [(1, "restarted"), (2, "restarted"), (4, "canceled"), (5, "edited")] {
        let first = &client.get(&format!("items/{id}"))["actions"][0];
        assert_eq!((&first["user"], &first["action"]), (&json!("operator"), &json!(action)));
    }
}

#[test]
fn an_export_is_whole_and_safe_to_open() {
    let (desk, _runner, client) = serve("");
    fill(&client, 4500);
    client.post("datapools/payments/items", &json!([{"values": {"ref": "=cmd()"}}]));
    let export = client.send("GET", "datapools/payments/export", "");
    assert_eq!(export.headers["content-disposition"], "attachment; filename=\"payments.csv\"");
    assert_eq!(export.text, desk.run("items list payments -o csv").ok().stdout);
    assert!(export.text.lines().count() == 4502 && export.text.contains(",'=cmd(),"));
    client.send("GET", "datapools/nowhere/export", "").refused(404, "no datapool");
    assert_eq!(client.send("GET", "datapools/payments/template", "").text, desk.run("pools template payments").stdout);
}

#[test]
fn a_declared_pool_can_only_be_paused_and_resumed() {
    let (_desk, _runner, client) = serve("");
    let paused = client.post("datapools/payments/deactivate", &json!({}));
    assert_eq!((&paused["active"], &paused["actions"][0]["user"]), (&json!(false), &json!("operator")));
    assert_eq!(client.post("datapools/payments/activate", &json!({}))["active"], true);
    client.send("POST", "datapools", r#"{"name": "payments"}"#).refused(409, "already");
    client.send("PUT", "datapools/payments", r#"{"name": "payments"}"#).refused(409, "declared");
    client.send("DELETE", "datapools/payments", "").refused(409, "declared");
    assert_eq!(column(&client.get("revisions"), "id"), json!([1]));
}

#[test]
fn an_unmanaged_pool_is_checked_and_outlasts_apply() {
    let (desk, _runner, client) = serve("");
    for (spec, status, why) in [
        (json!({"name": "a/b"}), 400, "a name holds"),
        (json!({"name": ".."}), 400, "cannot be a name"),
        (json!({"name": "p", "schema": [{"name": "a"}, {"name": "a"}]}), 400, "two fields"),
        (json!({"name": "p", "sequenceKey": "concat("}), 400, ""),
        (json!({"name": "p", "trigger": "ALWAYS"}), 400, "no automation"),
        (json!({"name": "p", "defaultAutomation": "scrpt"}), 404, "did you mean"),
        (json!({"name": "p", "command": ["sh"]}), 400, "unknown field"),
    ] {
        client.send("POST", "datapools", spec.to_string()).refused(status, why);
    }
    desk.write("manifests/script.sh", "nightdesk items next && nightdesk items done 1");
    let mut spec = json!({"name": "ad hoc", "schema": [{"name": "n", "unique": true}], "retention": "1d"});
    assert_eq!(client.post("datapools", &spec)["standing"], "UNMANAGED");
    client.post("datapools/ad%20hoc/items", &json!([{"values": {"n": "x"}}]));
    desk.run("apply --prune").ok();
    let misfit = json!({"name": "ad hoc", "schema": [{"name": "n", "type": "INTEGER"}]});
    client.send("PUT", "datapools/ad%20hoc", misfit.to_string()).refused(409, "would not fit");

    assert_eq!(client.send("DELETE", "datapools/ad%20hoc", "").ok()["standing"], "DROPPED");
    client.send("POST", "datapools/ad%20hoc/items", r#"[{"values": {"n": "y"}}]"#).refused(409, "dropped");
    assert_eq!(client.post("datapools", &spec)["ready"], 1);
    (spec["trigger"], spec["defaultAutomation"]) = (json!("ALWAYS"), json!("script"));
    client.send("PUT", "datapools/ad%20hoc", spec.to_string()).ok();
    wait_until("its item is done", || client.get("items/1")["state"] == "DONE");
    desk.advance("2d");
    wait_until("retention removes it", || client.send("GET", "items/1", "").status == 404);
}

#[test]
fn tasks_are_started_read_and_stopped() {
    let (desk, _runner, client) = serve("");
    desk.write("manifests/script.sh", "echo \"$NIGHTDESK_PARAMETERS\"; sleep 600");
    let started = client.post("tasks", &json!({"automation": "script", "parameters": {"month": 3}}));
    assert_eq!(column(&started, "user"), json!(["operator"]));
    client.post("tasks", &json!({"automation": "script", "notBefore": "2h"}));
    wait_until("it logs", || column(&client.get("tasks/1/logs"), "text") == json!(["{\"month\":3}\n"]));
    assert_eq!(column(&client.get("tasks?state=PENDING"), "id"), json!([2]));
    client.post("tasks/1/stop", &json!({}));
    wait_until("it has stopped", || client.get("tasks/1")["state"] == "CANCELED");
    assert_eq!(client.get("tasks/1")["actions"][0]["user"], "operator");
    client.send("POST", "tasks/1/stop", "").refused(409, "already");
    client.send("POST", "tasks", r#"{"automation": "script", "command": ["id"]}"#).refused(400, "unknown field");
}

#[test]
fn status_and_metrics_follow_the_items() {
    let (desk, _runner, client) = serve("");
    fill(&client, 3);
    client.post("datapools/payments/claim", &json!({}));
    desk.advance("30m");
    client.post("reports", &json!([{"id": 1, "state": "DONE"}]));
    assert_eq!(client.get("status")["datapools"], desk.row("status")["datapools"]);
    let text = client.send("GET", "/metrics", "").text;
    let figure = |name: &str, more: &str| -> f64 {
        let series = format!("nightdesk_{name}{{datapool=\"payments\"{more}}} ");
        text.lines().find_map(|line| line.strip_prefix(&series)).expect(name).parse().unwrap()
    };
    let counts =
        [figure("items", ",state=\"PENDING\""), figure("items_added_total", ""), figure("items_done_total", "")];
    assert_eq!(counts.map(|count| count as i64), [2, 3, 1]);
    for name in ["oldest_waiting_item_seconds", "item_processing_seconds_total"] {
        assert!((1800.0..2400.0).contains(&figure(name, "")), "{text}");
    }
}

#[test]
fn an_upload_is_a_load_with_a_receipt() {
    let (desk, _runner, client) = serve("");
    let import = |query: &str, file: &[u8]| client.send("POST", &format!("datapools/payments/import?{query}"), file);
    let load =
        import("fileName=march.csv&encoding=windows-1252", b"ref;amount\nM\xfcller;1.50\nb;lots\nM\xfcller;1.50\n")
            .ok();
    let receipt = ["state", "fileName", "user", "added", "duplicates", "rejected"].map(|key| load[key].clone());
    assert_eq!(json!(receipt), json!(["LOADED", "march.csv", "operator", 1, 1, 1]));
    assert_eq!(client.get("items/1")["values"], json!({"ref": "Müller", "amount": "1.50", "rate": null}));
    assert_eq!(column(&client.get("loads/1/rejects"), "line"), json!([3]));
    assert_eq!(client.get("loads/1"), desk.row("loads show 1"));
    assert_eq!(client.send("GET", "loads/1/export", "").text, desk.run("loads export 1").ok().stdout);

    assert_eq!(import("", b"other\n1\n").ok()["state"], "FAILED");
    assert_eq!(column(&client.get("loads?state=FAILED"), "id"), json!([2]));
    client.send("POST", "loads/2/retry", "").refused(409, "import the same file again");
    import("fileName=../a.csv", b"ref\na\n").refused(400, "no folder");
    import("format=nothing", b"ref\na\n").refused(404, "no Format");
    desk.write("late.csv", "other\n2\n").run("items import payments late.csv").exits(3);
    desk.write("late.csv", "ref\nlate\n");
    assert_eq!(client.post("loads/3/retry", &json!({}))["added"], 1);

    let (metrics, source) = (client.send("GET", "/metrics", "").text, r#"kind="IMPORT",source="payments""#);
    assert!(metrics.contains(&format!("nightdesk_loads_total{{{source},state=\"FAILED\"}} 2")), "{metrics}");
    assert!(metrics.contains(&format!("nightdesk_load_records_total{{{source},outcome=\"added\"}} 2")), "{metrics}");
}

#[test]
fn an_upload_that_is_cut_short_or_too_large_loads_nothing() {
    let (_desk, _runner, client) = serve("");
    let cut = begin_post(&client, "datapools/payments/import", 100, "ref,amount\na,12");
    cut.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(!rest_of(cut).starts_with("HTTP/1.1 200"));
    assert!(rest_of(begin_post(&client, "datapools/payments/import", 2 << 30, "")).contains("1024 MiB"));
    assert_eq!(client.get("loads")["items"], json!([]));
}

#[test]
fn a_cancellation_can_keep_the_key() {
    let (desk, _runner, client) = serve("");
    fill(&client, 1);
    client.send("POST", "items/delete", r#"{"ids": [1], "keepKey": true}"#).refused(400, "`keepKey`");
    client.post("items/cancel", &json!({"ids": [1], "keepKey": true}));
    desk.run("items add payments ref=r1").ok().says("duplicate of item 1");
}
