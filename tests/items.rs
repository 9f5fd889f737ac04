//! Items through the command line, with no runner up.

use serde_json::{Value, json};

use crate::support::Desk;

const INVOICES: &str = "schema:
  - {name: invoice, unique: true}
  - {name: amount, type: DECIMAL}
";

/// Claims all that is ready, and gives each item's `n`.
fn drain(desk: &Desk) -> Value {
    let next = || desk.run("items next work -o json").json().pop();
    std::iter::from_fn(next).map(|item| item["values"]["n"].clone()).collect()
}

fn claim_and(desk: &Desk, report: &str) {
    let id = &desk.row("items next work")["id"];
    desk.run(&format!("items {report} {id}")).ok();
}

#[test]
fn priority_goes_first_and_the_policy_breaks_ties() {
    for (policy, order) in [("FIFO", ["b", "d", "a", "c"]), ("LIFO", ["d", "b", "c", "a"])] {
        let desk = Desk::with_pool(&format!("consumptionPolicy: {policy}"));
        desk.add(&["n=a", "n=b --priority 7", "n=c", "n=d --priority 7"]);
        assert_eq!(drain(&desk), json!(order));
        desk.run("items next work").exits(4);
    }
}

#[test]
fn values_are_typed_and_extra_fields_kept() {
    let desk =
        Desk::with_pool("schema:\n  - {name: count, type: INTEGER, required: true}\n  - {name: amount, type: DECIMAL}");
    let item = desk.row("items add work count=12 amount=1249.90 code=007");
    assert_eq!(item["values"], json!({"count": 12, "amount": "1249.90", "code": "007"}));
    assert_eq!(item["user"], "tester");
    desk.run("items add work count=many").exits(1).says("`count`").says("`many`");
    desk.run("items add work amount=1").exits(1).says("`count`");
    desk.run("items add work count=1 count=2").exits(2).says("`count` is given twice");
    desk.run("items add work count=1 --priority 11").exits(2);
    desk.run("items add wrok count=1").exits(1).says("did you mean `work`?");
    assert_eq!(desk.states(), json!(["PENDING"]));
}

#[test]
fn a_delayed_item_waits_for_its_time() {
    let desk = Desk::with_pool("---\nkind: Settings\ntimeZone: Europe/Berlin");
    desk.set_time("2030-01-01T00:00:00Z");
    desk.add(&["n=a --not-before 2h", "n=b --not-before 2030-01-01T02:00"]);
    assert_eq!(drain(&desk), json!([]));
    assert!(desk.pool("work")["reason"].as_str().unwrap().starts_with("no item is due before 2030-01-01T01:00:00"));
    desk.advance("61m");
    assert_eq!(drain(&desk), json!(["b"]));
    desk.advance("1h");
    assert_eq!(drain(&desk), json!(["a"]));
    desk.run("items add work --not-before soon").exits(2).says("`soon` is not a time");
}

#[test]
fn an_equal_repeat_is_a_duplicate_and_a_changed_one_follows_on_change() {
    for (on_change, exit, items) in [("REJECT", 1, 1), ("IGNORE", 0, 1), ("ADD", 0, 2)] {
        let desk = Desk::with_pool(&format!("{INVOICES}onChange: {on_change}"));
        desk.add(&["invoice=A amount=1.50"]);
        desk.run("items add work invoice=A amount=1.5 note=other").ok().says("duplicate of item 1");
        desk.run("items add work invoice=A amount=2").exits(exit);
        desk.run("items add work invoice=A amount=2").exits(exit);
        assert_eq!(desk.rows("items list work").len(), items, "{on_change}");
    }
}

#[test]
fn a_key_lasts_for_its_scope_and_cancel_and_delete_free_it() {
    for (scope, items) in [("FOREVER", 1), ("UNFINISHED", 2)] {
        let desk = Desk::with_pool(&format!("{INVOICES}uniqueScope: {scope}"));
        desk.add(&["invoice=A"]);
        claim_and(&desk, "done");
        assert_eq!(desk.add(&["invoice=A", "invoice=A"]).rows("items list work").len(), items);
    }
    let desk = Desk::with_pool(INVOICES);
    desk.add(&["invoice=A"]).run("items cancel 1").ok();
    desk.add(&["invoice=A"]).run("items delete 2").ok();
    assert_eq!(desk.add(&["invoice=A"]).states(), json!(["CANCELED", "PENDING"]));
    desk.run("items restart 1").exits(1).says("its key `A` belongs to item 3");
}

#[test]
fn withdrawing_a_second_run_of_paid_work_keeps_its_key() {
    let desk = Desk::with_pool(INVOICES);
    claim_and(desk.add(&["invoice=A"]), "done");
    desk.run("items restart 1").ok();
    desk.run("items delete 2").ok();
    assert_eq!(desk.add(&["invoice=A"]).states(), json!(["DONE"]));
}

#[test]
fn no_way_round_frees_the_key_of_paid_work() {
    let ways: [&[&str]; 3] = [
        &["items add work invoice=A amount=2", "items add work invoice=A amount=3", "items cancel 3", "items delete 2"],
        &["items restart 1", "items next work", "items error 2", "items restart 2 --set invoice=B"],
        &["items restart 1", "run --once", "items cancel 2"],
    ];
    for commands in ways {
        let desk = Desk::with_pool(&format!("{INVOICES}onChange: ADD\nretention: 1h"));
        claim_and(desk.add(&["invoice=A amount=1"]), "done");
        desk.advance("2h");
        for command in commands {
            desk.run(command).ok();
        }
        desk.run("items add work invoice=A amount=1").ok().says("duplicate of item 1");
    }
}

#[test]
fn an_error_cannot_be_cancelled_into_a_second_try() {
    let desk = Desk::with_pool(INVOICES);
    desk.write("a.csv", "invoice\nA\n").run("items import work a.csv").ok();
    desk.run("items next work").ok();
    desk.advance("28h");
    desk.run("items cancel 1").exits(1).says("only a PENDING item");
}

#[test]
fn a_withdrawn_item_is_not_waited_for() {
    let desk = Desk::with_pool("");
    desk.add(&["--not-before 30s", "--not-before 2099-01-01"]).run("items cancel 1").ok();
    desk.run("status").ok().prints("no item is due before 209");
}

#[test]
fn an_unreported_item_times_out_and_is_given_up_after_a_day() {
    let desk = Desk::with_pool("itemMaxProcessingTime: 10m\nautoRetry: {maxAttempts: 3}");
    drain(desk.add(&["n=a", "n=b"]));
    desk.advance("9m");
    assert_eq!(desk.states(), json!(["PROCESSING", "PROCESSING"]));
    desk.advance("2m");
    assert_eq!(desk.states(), json!(["TIMEOUT", "TIMEOUT"]));
    desk.run("items restart 2").exits(1).says("settle it");
    desk.run("items done 1").ok();
    desk.advance("24h");
    assert_eq!(desk.states(), json!(["DONE", "ERROR"]));
    let item = desk.row("items show 2");
    assert_eq!((&item["errorType"], &item["outcomeUnknown"]), (&json!("SYSTEM"), &json!(true)));

    desk.run("items restart --pool work").ok().says("restarted 0 items").says("`--unknown`");
    desk.run("items restart --pool work --unknown").ok().says("restarted 1 item");
}

#[test]
fn a_repeated_report_is_harmless_and_a_conflicting_one_changes_nothing() {
    let desk = Desk::with_pool("");
    desk.add(&["n=a"]).run("items done 1").exits(1).says("claim it");
    claim_and(&desk, "done --message posted");
    desk.run("items done 1").ok().says("already");
    desk.run("items error 1").exits(1).says("item 1 is DONE already; nothing changed");
    desk.run("items done 9").exits(1).says("there is no item 9");
    assert_eq!(desk.row("items show 1")["message"], "posted");
}

#[test]
fn system_errors_retry_with_doubling_backoff_in_their_old_place() {
    let desk = Desk::with_pool("autoRetry: {maxAttempts: 3, backoff: 1m}");
    desk.add(&["n=a", "n=b"]);
    claim_and(&desk, "error");
    desk.advance("61s");
    claim_and(&desk, "error");
    claim_and(&desk, "error --business");
    desk.advance("90s");
    desk.run("items next work").exits(4);
    desk.advance("31s");
    claim_and(&desk, "error --message last");
    assert_eq!(desk.column("items list work", "/values/n"), json!(["a", "b", "a", "a"]));
    assert_eq!(desk.column("items list work", "/child"), json!([3, null, 4, null]));
    let shown = desk.row("items show 3");
    assert_eq!((&shown["parent"], &shown["attempt"]), (&json!(1), &json!(2)));
    assert_eq!(shown["attempts"][2]["message"], "last");
}

#[test]
fn system_errors_in_a_row_abort_the_pool_until_it_is_activated() {
    let desk = Desk::with_pool("abortOnError: {afterErrors: 2}");
    desk.add(&["n=1", "n=2", "n=3", "n=4", "n=5"]);
    for report in ["error", "error --business", "error", "error"] {
        claim_and(&desk, report);
    }
    desk.run("items next work").exits(4);
    desk.add(&["n=6"]).run("apply").ok();
    desk.run("status").ok().prints("aborted after 2 SYSTEM errors").prints("nightdesk pools activate work");
    desk.run("pools activate work").ok();
    assert_eq!(drain(&desk), json!(["5", "6"]));
}

#[test]
fn one_sequence_key_runs_one_at_a_time_oldest_first() {
    let desk =
        Desk::with_pool("sequenceKey: account\nconsumptionPolicy: LIFO\nautoRetry: {maxAttempts: 2, backoff: 1m}");
    desk.add(&["n=a1 account=a", "n=a2 account=a --priority 10", "n=b1 account=b"]);
    assert_eq!(drain(&desk), json!(["b1", "a1"]));
    desk.run("items error 1").ok();
    assert_eq!(drain(&desk), json!([]));
    desk.advance("1m");
    assert_eq!(drain(&desk), json!(["a1"]));
    desk.advance("2h");
    assert!(desk.pool("work")["reason"].as_str().unwrap().starts_with("1 item held back"));
    desk.run("items done 4").ok();
    assert_eq!(drain(&desk), json!(["a2"]));
}

#[test]
fn an_edit_moves_the_keys_with_the_values() {
    let desk = Desk::with_pool(&format!("{INVOICES}sequenceKey: account"));
    desk.add(&["n=1 invoice=A account=x", "n=2 invoice=B account=x"]);
    desk.run("items set 2 invoice=A").exits(1).says("belongs to item 1");
    desk.run("items set 2 amount=much").exits(1).says("`amount`");
    desk.run("items set 2 invoice=C account=y --priority 3").ok();
    desk.add(&["n=3 invoice=B", "n=4 invoice=C"]);
    assert_eq!(drain(&desk), json!(["2", "1", "3"]));
    desk.run("items set 1 n=9").exits(1).says("only a PENDING item");
    assert_eq!(desk.row("items show 2")["actions"][0]["user"], "tester");
}

#[test]
fn a_restart_takes_corrected_values_once() {
    let desk = Desk::with_pool(INVOICES);
    claim_and(desk.add(&["invoice=A amount=1"]), "error --business");
    assert_eq!(desk.row("items restart 1 --set amount=2.00")["values"], json!({"invoice": "A", "amount": "2.00"}));
    desk.run("items restart 1").exits(1).says("as item 2");
    desk.run("items restart 2").exits(1).says("only a finished item");
}

#[test]
fn named_items_change_together_or_not_at_all() {
    let desk = Desk::with_pool("");
    claim_and(desk.add(&["n=a", "n=b"]), "done");
    desk.run("items cancel 2 1").exits(1).says("item 1 is DONE");
    desk.run("items delete 2 7").exits(1).says("there is no item 7");
    desk.run("items cancel 2 --state PENDING").exits(2);
    assert_eq!(desk.states(), json!(["DONE", "PENDING"]));
}

#[test]
fn filters_pick_what_is_listed_and_changed() {
    let desk = Desk::with_pool(INVOICES);
    desk.add(&[
        "invoice=A amount=1.50",
        "invoice=B amount=2",
        "invoice=C amount=1.5 note=Müller",
        "invoice=D amount=1.5",
    ]);
    claim_and(&desk, "done");
    let ids = |filters: &str| desk.column(&format!("items list work {filters}"), "/id");
    assert_eq!(ids("--where amount=1.5"), json!([1, 3, 4]));
    assert_eq!(ids("--where amount=1.5 --state pending --limit 1"), json!([3]));
    assert_eq!(ids("--search MÜLL"), json!([3]));
    desk.run("items cancel --pool work --where amount=1.5").ok().says("canceled 2 items");
    desk.run("items delete --pool work").ok().says("deleted 1 item");
    assert_eq!(desk.states(), json!(["DONE", "CANCELED", "CANCELED"]));
}

#[test]
fn text_stays_text_in_tables_and_spreadsheets() {
    let desk = Desk::with_pool("");
    desk.run_args(&["items", "add", "work", "note==1+1", "colour=\u{1b}[31m"]).ok();
    desk.run("items list work -o csv").ok().prints("values.note").prints("'=1+1");
    assert!(!desk.run("items show 1").ok().stdout.contains('\u{1b}'));
}

#[test]
fn the_template_has_the_schemas_fields() {
    assert_eq!(Desk::with_pool(INVOICES).run("pools template work").ok().stdout, "invoice,amount\ntext,12.50\n");
}

#[test]
fn a_whole_number_that_may_be_a_thousand_is_refused() {
    let desk = Desk::with_pool("schema: [{name: n, type: INTEGER}, {name: rate, type: DECIMAL}]");
    desk.run("items add work n=1.000").exits(1).says("write it without the point");
    assert_eq!(desk.row("items add work n=1.0 rate=1.125")["values"], json!({"n": 1, "rate": "1.125"}));
    desk.run("items set 1 n=2.000").exits(1).says("`2.000`");
}

#[test]
fn an_item_that_is_canceled_as_done_keeps_its_key() {
    let desk = Desk::with_pool("schema: [{name: n, unique: true}]");
    desk.add(&["n=paid", "n=wrong"]).run("items cancel 1 --keep-key").ok();
    desk.run("items cancel 2").ok();
    assert_eq!(desk.add(&["n=paid", "n=wrong"]).states(), json!(["CANCELED", "CANCELED", "PENDING"]));
    // Also when the keys are made anew.
    desk.write(
        "manifests/main.yaml",
        "{kind: Datapool, name: work, schema: [{name: n, unique: true}], uniqueScope: UNFINISHED}",
    );
    desk.run("apply").ok();
    desk.write("manifests/main.yaml", "{kind: Datapool, name: work, schema: [{name: n, unique: true}]}");
    desk.run("apply").ok();
    desk.run("items add work n=paid").ok().says("duplicate of item 1");
}

#[test]
fn retention_keeps_an_item_whose_output_was_refused_until_it_is_restarted() {
    let next = "---\nkind: Datapool\nname: next\nschema: [{name: n, type: INTEGER}]";
    let bot = format!("mode: ITEM\noutputs: [{{datapool: next}}]\n{next}");
    let desk = Desk::with_bot("trigger: ALWAYS\nretention: 1d", &bot, "true");
    desk.add(&["n=1", "n=two"]).run("run --once").exits(3);
    desk.run("items restart 2").ok();
    let child = &desk.row("items show 2")["child"];
    desk.run(&format!("items delete {child}")).ok();
    desk.advance("2d");
    desk.run("run --once").ok();
    assert_eq!(desk.column("items list work", "/id"), json!([2]));
    assert_eq!(desk.pool("work")["outputsRefused"], 1);
    desk.run("status").ok().prints("the output of 1 DONE item was refused");

    desk.run("items restart 2 --set n=2").ok();
    desk.run("run --once").ok();
    desk.advance("2d");
    desk.run("run --once").ok();
    assert_eq!((desk.states(), &desk.pool("work")["outputsRefused"]), (json!([]), &json!(0)));
}
