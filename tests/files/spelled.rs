//! A file's `2.000` that is stored as text may still be two or two thousand, however late it is read as a number.

use serde_json::json;

use super::{desk, manifest};
use crate::support::Desk;

const DECIMAL: &str = "schema: [{name: amount, type: DECIMAL}]";

/// A pool's keys, with a bot that reports `output` and has these `outputs`.
fn worked(bot: &str, output: &str, outputs: &str) -> String {
    let report = format!(r#"echo ''{{"state": "DONE", "output": {{{output}}}}}'' > $NIGHTDESK_RESULT"#);
    format!(
        "trigger: ALWAYS\ndefaultAutomation: {bot}\n---\nkind: Automation\nname: {bot}\nmode: ITEM\n\
         command: [sh, -c, '{report}']\noutputs: [{outputs}]\n"
    )
}

fn chain(parser: &str, output: &str, outputs: &str) -> Desk {
    let pools = format!("---\nkind: Datapool\nname: typed\n{DECIMAL}\n---\nkind: Datapool\nname: plain\n");
    desk(parser, &(worked("bot", output, outputs) + &pools))
}

#[track_caller]
fn assert_refused(desk: &Desk, pool: &str) {
    let why = desk.row(&format!("items list {pool}"))["outputRefused"].to_string();
    assert!(why.contains("`2.000`") && why.contains("between thousands"), "{why}");
}

#[test]
fn it_is_refused_in_an_automations_outputs() {
    let grouped = "processFileMode: FILE_BASED";
    for (parser, outputs) in [
        ("", "{datapool: typed}"),
        ("", "{datapool: plain, when: amount > 1000}"),
        ("", "{datapool: typed, map: {amount: normalize-space(amount)}}"),
        ("outputs: [{datapool: work, map: {sum: normalize-space(amount)}}]", "{datapool: typed, map: {amount: sum}}"),
        (grouped, "{datapool: typed, map: {amount: sum(records/amount)}}"),
    ] {
        let desk = chain(parser, r#""other": "1""#, outputs);
        desk.deliver("a.csv", "id;amount\nA;2.000\n").once().exits(3);
        assert_refused(&desk, "work");
    }
}

#[test]
fn it_is_refused_after_a_restart_and_a_further_pool() {
    let first = worked("first", "", "{datapool: middle, map: {total: amount}}");
    let second = worked("second", "", "{datapool: typed, map: {amount: total}}");
    let pools =
        format!("{first}---\nkind: Datapool\nname: middle\n{second}---\nkind: Datapool\nname: typed\n{DECIMAL}");
    let desk = desk("", &pools);
    desk.deliver("a.csv", "id;amount\nA;2.000\n").once().exits(3);
    assert_refused(&desk, "middle");
    desk.run("items restart 2").ok();
    desk.once().exits(3);
    desk.run("items restart 3 --set total=2.000").ok();
    desk.once().ok();
    assert_eq!(desk.column("items list typed", "/values/amount"), json!(["2.000"]));
}

#[test]
fn a_decimal_json_and_a_bots_own_value_pass() {
    let declared = "format: {decimalMark: '.', fields: [{name: id}, {name: amount, type: DECIMAL}]}";
    let csv = "id;amount\nA;2.000\n";
    for (parser, output, name, content) in [
        (declared, "", "a.csv", csv),
        ("", r#""amount": "2.000""#, "a.csv", csv),
        ("format: {type: JSONL}", "", "a.jsonl", "{\"id\": \"A\", \"amount\": \"2.000\"}\n"),
    ] {
        let desk = chain(parser, output, "{datapool: typed, when: amount < 1000}");
        desk.deliver(name, content).once().ok();
        assert_eq!(desk.column("items list typed", "/values/amount"), json!(["2.000"]), "{parser}{output}");
    }
}

#[test]
fn it_is_refused_when_its_field_is_retyped() {
    let desk = desk("", "");
    desk.deliver("a.csv", "id;amount\nA;2.000\n").once().ok();
    desk.add(&["amount=3.000"]).run("items set 1 id=B").ok();
    desk.write("manifests/main.yaml", manifest("", DECIMAL));
    desk.run("apply").exits(1).says("1 pending item").says("`2.000` may have a decimal point");
    desk.run("items set 1 amount=2000").ok();
    desk.run("apply").ok();
    assert_eq!(desk.column("items list work", "/values/amount"), json!(["2000", "3.000"]));
}
