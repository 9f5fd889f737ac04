//! A datasource that reads a pool.

use serde_json::json;

use super::{gate, stage};
use crate::support::{Desk, wait_until};

/// `feed` echoes the items of `work` that it is passed.
fn reading(input: &str, pool_keys: &str) -> Desk {
    let desk = Desk::with_pool(&format!("{pool_keys}\n{}", stage("feed", &format!("{{datapool: work, {input}}}"), "")));
    desk.script("feed", "cp \"$1\" given; cat \"$1\"");
    desk
}

/// What the next run is given.
#[track_caller]
fn next_input(desk: &Desk) -> String {
    desk.run("reload feed").ok();
    desk.read("manifests/given").replace('"', "").split_whitespace().skip(1).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_the_listed_fields_are_passed_quoted_under_a_header() {
    let schema = "schema: [{name: n}, {name: iban}, {name: amount, type: DECIMAL}, {name: due, type: DATE}]";
    let desk = reading("fields: [amount, n, due]", schema);
    desk.run_args(&["items", "add", "work", "n=a \"b\";\nc", "iban=DE02", "amount=1.50"]).ok();
    desk.run("run --once").ok();
    assert_eq!(desk.read("manifests/given"), "\"amount\";\"n\";\"due\"\n\"1.50\";\"a \"\"b\"\";\nc\";\"\"\n");
    assert_eq!(desk.numbers("feed"), json!(["a \"b\";\nc"]));
}

#[test]
fn each_item_is_passed_once_in_whatever_order_they_finish() {
    let desk = reading("state: DONE, fields: [n]", "");
    desk.add(&["n=1", "n=2", "n=3", "n=4"]);
    (0..4).for_each(|_| drop(desk.run("items next work").ok()));
    desk.run("items done 3").ok();
    assert_eq!(next_input(&desk), "3");
    assert_eq!(next_input(&desk), "");
    for report in ["done 4", "done 1", "error 2", "done 3"] {
        desk.run(&format!("items {report}")).ok();
    }
    assert_eq!(next_input(&desk), "4 1");
}

#[test]
fn every_state_can_be_read() {
    for (state, passed) in
        [("PENDING", "6"), ("PROCESSING", "4"), ("TIMEOUT", "3"), ("DONE", "1"), ("ERROR", "2"), ("CANCELED", "5")]
    {
        let desk = reading(&format!("state: {state}, fields: [n]"), "");
        desk.add(&["n=1", "n=2", "n=3", "n=4", "n=5", "n=6"]);
        for step in ["next work", "done 1", "next work", "error 2", "next work", "cancel 5"] {
            desk.run(&format!("items {step}")).ok();
        }
        desk.advance("2h");
        desk.run("items next work").ok();
        assert_eq!([next_input(&desk), next_input(&desk)], [passed, ""], "{state}");
    }
}

#[test]
fn a_failed_run_leaves_its_items_to_the_next() {
    let desk = reading("fields: [n]", "");
    desk.add(&["n=1"]).script("feed", "exit 1").run("reload feed").exits(3);
    desk.add(&["n=2"]).script("feed", "cp \"$1\" given");
    assert_eq!(next_input(&desk), "1 2");
    desk.run("loads retry 1").ok();
    assert_eq!(next_input(&desk), "");
}

#[test]
fn an_item_that_comes_during_a_run_goes_to_the_next() {
    let desk = reading("fields: [n]", "");
    desk.add(&["n=1"]).script("feed", &format!("cp \"$1\" given; {}", gate("go")));
    let _runner = desk.start("");
    wait_until("it runs", || desk.has("given"));
    desk.add(&["n=2"]).write("manifests/go", "");
    assert_eq!(next_input(&desk), "2");
}

#[test]
fn all_passes_every_item_each_time() {
    let desk = reading("all: true, fields: [n]", "");
    assert_eq!(next_input(desk.add(&["n=1"])), "1");
    assert_eq!(next_input(desk.add(&["n=2"])), "1 2");
    desk.write("manifests/main.yaml", desk.read("manifests/main.yaml").replace("all: true, ", "")).run("apply").ok();
    assert_eq!(next_input(desk.add(&["n=3"])), "3");
}

#[test]
fn a_new_datasource_starts_with_the_items_that_are_there() {
    let desk = Desk::with_pool("");
    let rows: Vec<_> = (1..=4500).map(|n| n.to_string()).collect();
    desk.write("rows.csv", format!("n\n{}", rows.join("\n"))).run("items import work rows.csv").ok();
    desk.write("manifests/feed.yaml", stage("feed", "{datapool: work, fields: [n]}", ""));
    desk.script("feed", "cp \"$1\" given").run("apply").ok();
    assert_eq!([next_input(&desk), next_input(&desk)], [rows.join(" "), String::new()]);
}

#[test]
fn retention_spares_what_has_not_been_passed() {
    let desk = reading("state: DONE, fields: [n]", "retention: 1h");
    desk.add(&["n=1"]).run("items next work").ok();
    desk.run("items done 1").ok();
    desk.advance("2h");
    desk.script("feed", "exit 1").run("run --once").exits(3);
    assert_eq!(next_input(desk.script("feed", "cp \"$1\" given")), "1");
    desk.run("run --once").ok();
    assert_eq!(desk.states(), json!([]));
}

#[test]
fn done_items_are_passed_with_their_bots_output() {
    for all in ["", ", all: true"] {
        let bot = "trigger: ALWAYS\ndefaultAutomation: bot\n---\n{kind: Automation, name: bot, mode: ITEM, command: [sh, bot.sh]}";
        let desk = reading(&format!("state: DONE, fields: [n, receipt]{all}"), bot);
        desk.script("bot", r#"echo '{"state": "DONE", "output": {"n": "2", "receipt": "R"}}' > "$NIGHTDESK_RESULT""#);
        desk.add(&["n=1"]).run("run --once").ok();
        assert_eq!(desk.read("manifests/given"), "\"n\";\"receipt\"\n\"2\";\"R\"\n");
    }
}
