//! Datasources that feed each other, and the order of `run --once`.

use serde_json::json;

use super::stage;
use crate::support::Desk;

const FROM_A: &str = "{datasource: a, fields: [n]}";

#[test]
fn a_load_fans_out_with_only_the_fields_that_each_lists() {
    let desk = Desk::with_manifest(
        &(stage("a", "''", "") + &stage("b", FROM_A, "") + &stage("c", "{datasource: a, fields: [m, n]}", "")),
    );
    desk.script("a", "echo 'n;secret;m'; echo '1;x;\"y\"\"\"'").script("b", "cp \"$1\" b").script("c", "cp \"$1\" c");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.read("manifests/b"), "\"n\"\n\"1\"\n");
    assert_eq!(desk.read("manifests/c"), "\"m\";\"n\"\n\"y\"\"\";\"1\"\n");
    assert_eq!(desk.column("loads list", "/upstream"), json!([null, 1, 1]));
}

#[test]
fn rejected_records_do_not_go_downstream() {
    let schema = "name: a-out\nschema: [{name: n, type: INTEGER, unique: true}, {name: m}]\n";
    let desk =
        Desk::with_manifest(&(stage("a", "''", "").replacen("name: a-out\n", schema, 1) + &stage("b", FROM_A, "")));
    // A bad value, a key that conflicts, and a plain duplicate, with several slices between them.
    desk.script("a", "echo 'n;m'; echo 'x;a'; seq -f '%g;a' 25000; echo '7;changed'; echo '8;a'")
        .script("b", "cp \"$1\" b");
    desk.run("run --once manifests").exits(3);
    let expected: Vec<_> = (1..=25_000).chain([8]).map(|n| format!("\"{n}\"\n")).collect();
    assert!(desk.read("manifests/b") == format!("\"n\"\n{}", expected.concat()));
}

#[test]
fn a_missing_column_fails_the_load_that_lacks_it() {
    let desk = Desk::with_manifest(&(stage("a", "''", "") + &stage("b", FROM_A, "")));
    desk.script("a", "echo m; echo 1")
        .run("run --once manifests")
        .exits(3)
        .says("there is no column `n`, which `b` lists");
    assert_eq!([desk.column("loads list", "/state"), desk.numbers("a")], [json!(["FAILED"]), json!([])]);
}

#[test]
fn a_failed_downstream_load_waits_for_a_retry_with_its_own_input() {
    let desk = Desk::with_manifest(&(stage("a", "''", "schedule: '@yearly'") + &stage("b", FROM_A, "")));
    desk.script("a", "echo n; echo 1").script("b", "exit 1").run("apply").ok();
    desk.run("reload a").exits(3);
    desk.script("a", "echo n; echo 2").script("b", "cat \"$1\"").run("reload a").ok();
    desk.run("run --once").ok();
    assert_eq!([desk.numbers("a"), desk.numbers("b")], [json!(["1", "2"]), json!(["2"])]);
    assert_eq!(desk.datasource("b")["reason"], "load 2 failed, and waits for `nightdesk loads retry 2`");
    desk.run("loads retry 2").ok();
    desk.run("run --once").ok();
    assert_eq!([desk.numbers("b"), desk.datasource("b")["failed"].clone()], [json!(["2", "1"]), json!(0)]);
}

const WORKED_OFF: &str = "
---
{kind: Datapool, name: work, trigger: NO_TASK_ACTIVE, defaultAutomation: bot, autoRetry: {maxAttempts: 2, backoff: 200ms}}
---
{kind: Automation, name: bot, mode: ITEM, command: [sh, bot.sh], outputs: [{datapool: posted}]}
---
{kind: Datapool, name: posted}
---
{kind: Datasource, name: double, scriptType: py, inputData: {parser: inbox, fields: [n]}, outputs: [{datapool: work}],
 scriptText: \"import csv, sys\\nprint('n')\\nfor row in csv.DictReader(open(sys.argv[1])): print(2 * int(row['n']))\"}
---
{kind: Datasource, name: extra, scriptType: sh, scriptText: 'sleep 0.2; echo n; echo 100', inputData: '', outputs: [{datapool: work}]}
---
{kind: FileParser, name: inbox, inputDirectory: inbox, settle: 100ms}
";

#[test]
fn run_once_goes_from_a_file_through_bots_to_the_last_datasource() {
    let last =
        stage("sum", "{datapool: posted, fields: [n]}", "") + &stage("after", "{datapool: sum-out, fields: [n]}", "");
    let desk = Desk::with_manifest(&format!("{last}{WORKED_OFF}"));
    desk.write("manifests/inbox/a.csv", "n\n1\n2\n").write("manifests/inbox/b.csv", "n\n3\n");
    desk.script("bot", "[ -e failed-once ] || { touch failed-once; exit 1; }");
    desk.script("sum", "echo n; tr -d '\"' < \"$1\" | awk '{ sum += $1 } END { print sum }'")
        .script("after", "cat \"$1\"");
    desk.run("run --once manifests").ok();
    assert_eq!([desk.numbers("sum"), desk.numbers("after")], [json!(["112"]), json!(["112"])]);
    assert_eq!(desk.load_states("double"), json!(["LOADED", "LOADED"]));
}

#[test]
fn run_once_does_not_wait_for_items_that_nothing_will_take() {
    let bot =
        "trigger: ALWAYS\ndefaultAutomation: bot\n---\n{kind: Automation, name: bot, command: [cat], runsOn: [far]}\n";
    let desk = Desk::with_pool(&format!("{bot}{}", stage("feed", "{datapool: work, fields: [n]}", "")));
    desk.add(&["n=1"]).script("feed", "cat \"$1\"").run("run --once").ok();
    assert_eq!(desk.numbers("feed"), json!(["1"]));
}
