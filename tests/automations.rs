//! Bots in each mode, as real processes.

use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Desk, wait_until};

const DRAINS: &str = "trigger: NO_TASK_ACTIVE";
/// Tells its process id, and waits until the test lets it go.
const WAITS: &str = "echo $$ > started.new; mv started.new started; until [ -e go ]; do sleep 0.02; done";

fn python_bot(keys: &str, program: &str) -> Desk {
    let desk = Desk::with_bot(DRAINS, keys, "exec python3 bot.py");
    desk.write("manifests/bot.py", format!("import json, os, sys\n{program}"));
    desk
}

/// The process id that a bot wrote to `file`, once it has.
fn started(desk: &Desk, file: &str) -> String {
    let file = format!("manifests/{file}");
    wait_until("the bot starts", || desk.path(&file).exists());
    desk.read(&file).trim().into()
}

fn is_gone(pid: &str) -> bool {
    let stat = std::fs::read_to_string(Path::new("/proc").join(pid).join("stat"));
    stat.map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn in_item_mode_the_exit_code_is_the_report() {
    let desk = python_bot(
        "mode: ITEM",
        "
code = json.load(sys.stdin)['values']['code']
print('working on', code)
print('first\\nbecause of', code, file=sys.stderr)
sys.exit(int(code))",
    );
    desk.add(&["code=0", "code=65", "code=2"]).run("run --once").exits(3).prints("2 items failed");
    assert_eq!(desk.column("items list work", "/errorType"), json!([null, "BUSINESS", "SYSTEM"]));
    assert_eq!(desk.column("items list work", "/message"), json!([null, "because of 65", "because of 2"]));
    let log = desk.row("items show 2")["log"].to_string();
    assert!(log.contains("working on 65") && !log.contains("working on 0"), "{log}");
    desk.run("tasks logs 1").ok().prints("working on 0").prints("working on 2");
    desk.run("run --once").ok().prints("nothing to do");
}

#[test]
fn a_task_without_items_is_in_the_summary_and_stays_listed() {
    let desk = Desk::with_manifest("{kind: Automation, name: report, command: [cat]}");
    desk.run("apply").ok();
    desk.run("tasks list --automation reprot").exits(1).says("did you mean `report`");
    desk.run("loads list --source inbox").exits(1).says("there is no parser, datasource or datapool `inbox`");
    desk.run("tasks start report a=1 a=2").exits(2).says("`a` is given twice");
    desk.run("tasks start report --not-before soon").exits(2).says("`soon` is not a time");
    desk.run("tasks start report").ok();
    desk.run("run --once").ok().prints("1 task succeeded");
    desk.run("run --once").ok().prints("nothing to do");
    desk.write("manifests/main.yaml", "{kind: Datapool, name: work}").run("apply --prune").ok();
    assert_eq!(desk.rows("tasks list --automation report").len(), 1);
    assert!(desk.rows("tasks list --automation report --state FAILED").is_empty());
}

#[test]
fn a_result_file_says_more_than_the_exit_code() {
    let desk = python_bot(
        "mode: ITEM",
        "
values = json.load(sys.stdin)['values']
if 'result' in values:
    open(os.environ['NIGHTDESK_RESULT'], 'w').write(values['result'])
sys.exit(int(values.get('code', 0)))",
    );
    desk.add(&[
        r#"result={"output":{"document":7}}"#,
        "n=plain",
        r#"result={"state":"ERROR","errorType":"BUSINESS","message":"closed"}"#,
        r#"result={"state":"DONE"} code=1"#,
        r#"result={"stat":"ERROR"}"#,
    ]);
    desk.run("run --once").exits(3);
    assert_eq!(desk.states(), json!(["DONE", "DONE", "ERROR", "DONE", "TIMEOUT"]));
    assert_eq!(desk.column("items list work --limit 2", "/output"), json!([{"document": 7}, null]));
    desk.run("items show 5").ok().prints("unknown field `stat`");
}

#[test]
fn a_bot_that_is_killed_behind_a_shell_is_not_run_again() {
    let pool = format!("{DRAINS}\nautoRetry: {{maxAttempts: 3, backoff: 1ms}}");
    for signal in ["KILL", "TERM", "ABRT"] {
        let desk = Desk::with_bot(&pool, "mode: ITEM", &format!("ulimit -c 0; sh -c 'kill -{signal} $$'; exit $?"));
        desk.add(&["n=1"]).run("run --once").exits(3);
        assert_eq!(desk.states(), json!(["TIMEOUT"]));
        desk.run("items show 1").ok().prints("an end by signal");
    }
}

#[test]
fn a_written_error_stands_whatever_the_exit_code() {
    for (code, message) in [(0, "the bot reported an error, and gave no message"), (137, "exited with code 137")] {
        let script = format!(r#"echo '{{"state": "ERROR"}}' > "$NIGHTDESK_RESULT"; exit {code}"#);
        let desk = Desk::with_bot(DRAINS, "mode: ITEM", &script);
        desk.add(&["n=1"]).run("run --once").exits(3);
        assert_eq!(desk.states(), json!(["ERROR"]));
        desk.run("items show 1 -o json").ok().prints(message);
    }
}

#[test]
fn a_bot_gets_its_variables_and_no_way_into_the_store() {
    let keys = "mode: ITEM\nparameters: {company: DE01, dry: true}\nenv: {REGION: north}";
    let desk = Desk::with_bot("", keys, "env > env.txt").with_env("NO_PROXY", "intranet");
    desk.add(&["n=1"]).run("tasks start bot company=AT02").ok();
    desk.run("run --once").ok();
    let environment = desk.read("manifests/env.txt");
    let expected = [
        "NIGHTDESK_TASK_ID=1\n",
        "NIGHTDESK_DATAPOOL=work\n",
        r#"NIGHTDESK_PARAMETERS={"company":"AT02","dry":true}"#,
        "NIGHTDESK_URL=http://127.0.0.1:",
        "NIGHTDESK_TOKEN=nd_",
        "NO_PROXY=intranet,127.0.0.1\n",
        "REGION=north\n",
    ];
    assert!(expected.iter().all(|line| environment.contains(line)), "{environment}");
    assert!(!environment.contains("NIGHTDESK_STORE"));
}

#[test]
fn a_secret_reaches_only_its_bot_and_is_never_stored() {
    let other = "mode: ITEM\nenv: {PASSWORD: {fromEnv: ERP_PASSWORD}}\n---\nkind: Automation\nname: other\ncommand: [sh, -c, 'env > env.txt']";
    let script = r#"
        echo "$PASSWORD" > seen.txt
        printf %s "${PASSWORD%????}"; sleep 0.05; echo "${PASSWORD#????????} $NIGHTDESK_TOKEN"
        echo "{\"output\": {\"echo\": \"$PASSWORD\"}}" > "$NIGHTDESK_RESULT"
        echo "login as admin:$PASSWORD failed" >&2; exit 1"#;
    let desk = Desk::with_bot(DRAINS, other, script).with_env("ERP_PASSWORD", "tangerine-42");
    desk.add(&["n=1"]).run("tasks start other").ok();
    let outcome = desk.run("run --once -vv").exits(3);
    assert_eq!(desk.read("manifests/seen.txt"), "tangerine-42\n");
    let shown = desk.run("items show 1 -o json").ok().prints("login as admin:*** failed").prints("*** ***").stdout;
    for text in [outcome.stdout, outcome.stderr, shown, desk.read("manifests/env.txt")] {
        assert!(!text.contains("tangerin"), "{text}");
    }
}

#[test]
fn a_secret_is_hidden_in_urls_and_as_a_key() {
    let program = "
from urllib.parse import quote, quote_plus
secret = os.environ['PASSWORD']
print(quote(secret), quote(secret, safe=''), quote_plus(secret), quote_plus(secret, safe='/'))
json.dump({'output': {secret: 1, quote(secret): 2, 'deep': [{secret: 3}]}}, open(os.environ['NIGHTDESK_RESULT'], 'w'))";
    let desk = python_bot("mode: ITEM\nenv: {PASSWORD: {fromEnv: ERP}}", program).with_env("ERP", "a*b~c/d e+ä");
    desk.add(&["n=1"]).run("run --once").ok();
    let item = desk.row("items show 1");
    assert_eq!(item["log"], "*** *** *** ***\n");
    assert_eq!(item["output"], json!({"***": 1, "****": 2, "deep": [{"***": 3}]}));
}

#[test]
fn a_pin_is_hidden_in_the_log_and_alters_no_output() {
    let script = r#"echo "pin $PIN"; echo '{"output": {"account": "00471199"}}' > "$NIGHTDESK_RESULT""#;
    let desk =
        Desk::with_bot(DRAINS, "mode: ITEM\nenv: {PIN: {fromEnv: BANK_PIN}}", script).with_env("BANK_PIN", "4711");
    desk.add(&["n=1"]).run("run --once").ok();
    let item = desk.row("items show 1");
    assert_eq!((&item["log"], &item["output"]["account"]), (&json!("pin ***\n"), &json!("00471199")));
}

#[test]
fn a_missing_secret_fails_the_task_and_not_the_item() {
    let desk = Desk::with_bot(DRAINS, "mode: ITEM\nenv: {PASSWORD: {fromFile: password.txt}}", "true");
    desk.add(&["n=1"]).run("run --once").exits(3).prints("password.txt");
    assert_eq!(desk.states(), json!(["PENDING"]));
}

#[test]
fn one_task_drains_a_pool_with_as_many_processes_as_concurrency_allows() {
    let script = "touch running.$$; until [ $(ls running.* | wc -l) -ge 3 ]; do sleep 0.02; done";
    let desk = Desk::with_bot(DRAINS, "mode: ITEM\nconcurrency: 3\ntimeout: 30s", script);
    desk.add(&["n=1", "n=2", "n=3", "n=4"]).run("run --once").ok();
    assert_eq!(desk.column("tasks list", "/items"), json!([4]));
}

#[test]
fn a_stream_bot_is_given_its_prefetch_and_answers_in_any_order() {
    let desk = python_bot(
        "mode: STREAM\nprefetch: 2",
        "
def answer(batch):
    for item in reversed(batch):
        print('a line that is no report')
        print(json.dumps({'id': item['id'], 'state': 'DONE', 'output': {'batch': len(batch)}}))
batch = []
for line in sys.stdin:
    batch.append(json.loads(line))
    if len(batch) == 2:
        answer(batch)
        batch = []
answer(batch)",
    );
    desk.add(&["n=1", "n=2", "n=3"]).run("run --once").ok();
    assert_eq!(desk.column("items list work", "/output/batch"), json!([2, 2, 1]));
    desk.run("tasks logs 1").ok().prints("a line that is no report");
}

#[test]
fn a_stream_bots_log_is_told_apart_by_item() {
    let desk = python_bot(
        "mode: STREAM",
        "
for line in sys.stdin:
    item = json.loads(line)
    print('posting', item['values']['n'], file=sys.stderr)
    print(json.dumps({'id': item['id'], 'state': 'DONE'}))",
    );
    desk.add(&["n=a", "n=b"]).run("run --once").ok();
    assert_eq!(desk.row("items show 2")["log"], "posting b\n");
}

#[test]
fn a_stream_bot_may_repeat_a_report_and_log_json() {
    let desk = python_bot(
        "mode: STREAM\nprefetch: 2",
        "
for line in sys.stdin:
    print(json.dumps({'level': 'info', 'state': 'CA'}))
    for _ in range(2):
        print(json.dumps({'id': json.loads(line)['id'], 'state': 'DONE'}))",
    );
    desk.add(&["n=1"; 4]).run("run --once").ok();
    assert_eq!(desk.states(), json!(vec!["DONE"; 4]));
}

#[test]
fn a_secret_is_hidden_in_the_items_that_a_bot_adds() {
    let desk = Desk::with_bot("", "env: {PASSWORD: {fromEnv: ERP}}", r#"nightdesk items add work "note=$PASSWORD""#);
    let desk = desk.with_env("ERP", "tangerine-42");
    desk.run("tasks start bot").ok();
    desk.run("run --once").ok();
    assert_eq!(desk.column("items list work", "/values/note"), json!(["***"]));
}

#[test]
fn the_next_run_tells_of_an_item_given_up_since_the_last() {
    let desk = Desk::with_bot(DRAINS, "mode: ITEM", "kill -9 $$");
    desk.add(&["n=1"]).run("run --once").exits(3);
    desk.advance("25h");
    desk.run("run --once").exits(3).prints("1 item failed");
    desk.run("run --once").ok();
}

#[test]
fn a_settled_item_goes_through_the_outputs_however_old_its_task_is() {
    let keys = "mode: ITEM\noutputs: [{datapool: next}]\n---\nkind: Datapool\nname: next";
    let desk = Desk::with_bot("trigger: ALWAYS\nretention: 1h", keys, "kill -9 $$");
    desk.add(&["n=1"]).run("run --once").exits(3);
    desk.advance("2h");
    desk.run("run --once").ok();
    desk.run("items done 1").ok();
    assert_eq!(desk.column("items list next", "/values/n"), json!(["1"]));
}

#[test]
fn a_stream_bot_that_breaks_the_protocol_is_stopped() {
    let cases =
        [(r#"{"id": 1, "state": "OK"}"#, "is not a report"), (r#"{"id": 2, "state": "DONE"}"#, "does not hold")];
    for (line, complaint) in cases {
        let desk = Desk::with_bot(DRAINS, "mode: STREAM", &format!("read -r item; echo '{line}'; sleep 60"));
        desk.add(&["n=1"]).run("run --once").exits(3).prints(complaint);
        assert_eq!(desk.states(), json!(["TIMEOUT"]));
    }
}

#[test]
fn a_plain_bot_that_ends_without_reporting_leaves_a_timeout_at_once() {
    let desk = Desk::with_bot(DRAINS, "", "nightdesk items next");
    desk.add(&["n=1"]).run("run --once").exits(3);
    assert_eq!(desk.states(), json!(["TIMEOUT"]));
    assert_eq!(desk.row("tasks list")["message"], "it ended without reporting every item");
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let desk = Desk::with_bot(DRAINS, "mode: ITEM\ntimeout: 500ms", "sleep 60 & echo $! > child; wait");
    desk.add(&["n=1"]).run("run --once").exits(3).prints("`timeout`");
    assert_eq!(desk.states(), json!(["TIMEOUT"]));
    assert!(is_gone(&started(&desk, "child")));
}

#[test]
fn an_item_is_not_given_up_while_its_process_lives() {
    let desk = Desk::with_bot(DRAINS, "mode: ITEM", WAITS);
    let runner = desk.add(&["n=1"]).start("");
    started(&desk, "started");
    desk.advance("30h");
    assert_eq!(desk.states(), json!(["TIMEOUT"]));
    desk.run("status").ok().prints("1 item overdue").prints("tasks stop");
    desk.write("manifests/go", "");
    runner.stop();
    assert_eq!(desk.states(), json!(["DONE"]));
}

#[test]
fn the_first_signal_lets_bots_finish_and_the_second_ends_them() {
    for (signals, first_item) in [(1, "DONE"), (2, "TIMEOUT")] {
        let desk = Desk::with_bot(DRAINS, "mode: ITEM", WAITS);
        let mut runner = desk.add(&["n=1", "n=2"]).start("");
        let bot = started(&desk, "started");
        runner.signal(Signal::INT);
        wait_until("the runner is stopping", || runner.log().contains("stopping"));
        if signals == 2 {
            runner.signal(Signal::TERM);
        } else {
            desk.write("manifests/go", "");
        }
        assert_eq!(runner.wait(), Some(0));
        assert!(is_gone(&bot));
        assert_eq!(desk.states(), json!([first_item, "PENDING"]));
    }
}

#[test]
fn no_bot_outlives_a_killed_runner_and_its_item_is_not_run_again() {
    let desk = Desk::with_bot(DRAINS, "mode: ITEM", WAITS);
    let runner = desk.add(&["n=1", "n=2"]).start("--lease 3s");
    let bot = started(&desk, "started");
    drop(runner);
    wait_until("the bot is gone", || is_gone(&bot));
    wait_until("its item is settled", || desk.states() == json!(["TIMEOUT", "PENDING"]));
    desk.write("manifests/go", "").run("run --once").ok();
    assert_eq!(desk.states(), json!(["TIMEOUT", "DONE"]));
}

#[test]
fn a_task_lost_before_it_claimed_anything_is_queued_again() {
    let desk = Desk::with_bot("", "", WAITS);
    desk.run("tasks start bot").ok();
    let runner = desk.start("--lease 3s");
    started(&desk, "started");
    drop(runner);
    wait_until("it is queued again", || desk.row("tasks list")["state"] == "PENDING");
    desk.write("manifests/go", "").run("run --once").ok();
    assert_eq!(desk.row("tasks list")["state"], "SUCCEEDED");
}

#[test]
fn a_running_task_can_be_followed_and_stopped() {
    let desk = Desk::with_bot("", "", &format!("echo hello; {WAITS}"));
    let _runner = desk.start("");
    desk.run("tasks start bot").ok();
    wait_until("the log shows", || desk.run("tasks logs 1").stdout == "hello\n");
    let follower =
        desk.command(&["tasks", "logs", "1", "--follow"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    desk.run("tasks stop 1").ok();
    assert_eq!(follower.wait_with_output().unwrap().stdout, b"hello\n");
    assert_eq!(desk.row("tasks list")["state"], "CANCELED");
    assert!(is_gone(&started(&desk, "started")));
    desk.run("tasks stop 1").exits(1).says("CANCELED already");
}

#[test]
fn a_long_log_keeps_its_start_and_its_end() {
    let desk = Desk::with_bot("", "", "echo start; yes | head -c 5000000; echo end");
    desk.run("tasks start bot").ok();
    desk.run("run --once").ok();
    let log = desk.run("tasks logs 1").ok().prints("bytes left out").stdout;
    assert!(log.starts_with("start\n") && log.ends_with("end\n") && log.len() < 1_200_000);
}

const CHAIN: &str = "mode: ITEM
outputs:
  - datapool: next
    when: amount > 0
    map: {ref: \"concat(n, '-', document)\", amount: amount}
    priority: 4
---
kind: Datapool
name: next
schema: [{name: ref, unique: true}, {name: amount, type: DECIMAL}]";

#[test]
fn done_items_go_through_the_outputs_and_a_refused_output_leaves_done_standing() {
    let desk = Desk::with_bot(DRAINS, CHAIN, r#"echo '{"output": {"document": "D7"}}' > "$NIGHTDESK_RESULT""#);
    desk.add(&["n=a amount=1.50", "n=b amount=0", "n=a amount=2"]).run("run --once").exits(3).prints("was refused");
    assert_eq!(desk.states(), json!(["DONE", "DONE", "DONE"]));
    let next = desk.row("items list next");
    assert_eq!(next["values"], json!({"ref": "a-D7", "amount": "1.50"}));
    assert_eq!((&next["priority"], &next["origin"]), (&json!(4), &json!(1)));
    assert!(desk.row("items show 3")["outputRefused"].as_str().unwrap().contains("other values"));
}

#[test]
fn no_digit_of_a_long_number_is_lost_on_its_way_to_the_next_pool() {
    let report = r#"{"id": 1, "state": "DONE", "output": {"sum": 1234567890123456.789}}"#;
    for (mode, target) in [("ITEM", r#""$NIGHTDESK_RESULT""#), ("STREAM", "/dev/stdout")] {
        let keys = format!("mode: {mode}\noutputs: [{{datapool: next}}]\n---\nkind: Datapool\nname: next");
        let desk = Desk::with_bot(DRAINS, &keys, &format!("read -r item; echo '{report}' > {target}"));
        desk.write("a.jsonl", "{\"account\": 123456789012345678901}\n").run("items import work a.jsonl").ok();
        desk.run("run --once").ok();
        let values = json!({"account": "123456789012345678901", "sum": "1234567890123456.789"});
        assert_eq!(desk.row("items list next")["values"], values, "{mode}");
    }
}

#[test]
fn a_runner_takes_up_a_new_revision_and_a_running_task_keeps_its_own() {
    let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM\nenv: {VERSION: one}", &format!("{WAITS}; echo $VERSION"));
    let _runner = desk.add(&["n=1"]).start("");
    started(&desk, "started");
    desk.write("manifests/main.yaml", desk.read("manifests/main.yaml").replace("one", "two")).run("apply").ok();
    desk.add(&["n=2"]).write("manifests/go", "");
    wait_until("both are done", || desk.states() == json!(["DONE", "DONE"]));
    assert_eq!([1, 2].map(|id| desk.row(&format!("items show {id}"))["log"].clone()), ["one\n", "two\n"]);
}

#[test]
fn temporary_folders_are_cleared_after_a_kill_and_made_anew_after_a_cleaning() {
    let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM", "echo '{}' >\"$NIGHTDESK_RESULT\"");
    let temporary = desk.path("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let desk = desk.with_env("TMPDIR", temporary.to_str().unwrap());
    let folders = || temporary.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let killed = desk.start("");
    wait_until("the first runner has a folder", || folders().len() == 1);
    let abandoned = folders();
    drop(killed);
    desk.expire_leases();

    let _runner = desk.start("");
    wait_until("only the second has one", || folders().len() == 1 && folders() != abandoned);
    std::fs::remove_dir(&folders()[0]).unwrap();
    desk.add(&["a=1"]);
    wait_until("the item is finished", || !desk.row("items list work")["finishedAt"].is_null());
    assert_eq!(desk.states(), json!(["DONE"]));
}

#[test]
fn a_secret_is_masked_as_python_spells_it() {
    let script =
        r#"python3 -c 'import json, os; s = os.environ["KEY"]; print(repr(s), ascii(s), s.encode(), [json.dumps(s)])'"#;
    for secret in [r#"open"se\same"#, "open\"se\\sa'mé\u{a0}\u{1}!"] {
        let desk = Desk::with_bot("", "env: {KEY: {fromEnv: SECRET}}", script).with_env("SECRET", secret);
        desk.run("tasks start bot").ok();
        desk.run("run --once").ok();
        desk.run("tasks logs 1").ok().prints(r#"'***' '***' b'***' ['"***"']"#);
    }
}
