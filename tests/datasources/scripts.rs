//! One script: how it is started, what it is given, and what becomes of what it says.

use rustix::process::Signal;
use serde_json::json;

use super::{gate, stage};
use crate::support::{Desk, wait_until};

fn with_source(keys: &str) -> Desk {
    let source = format!("kind: Datasource\nname: feed\noutputs: [{{datapool: feed-out}}]\n{keys}");
    Desk::with_manifest(&format!("kind: Datapool\nname: feed-out\n---\n{source}"))
}

#[test]
fn blanks_around_quotes_and_a_repeated_row_give_ten_items() {
    let rows = [1, 2, 3, 4, 5, 6, 7, 7, 8, 9].map(|n| format!("\"2200{n}\"; \"{n}50\"\n")).concat();
    let desk = Desk::with_feed("", "cat rows.txt");
    desk.write("manifests/rows.txt", format!("\"Case_ID\"; \"Amount\"\n{rows}"));
    desk.run("run --once manifests").ok();
    let values = desk.column("items list feed-out", "/values");
    assert_eq!(values.as_array().unwrap().len(), 10);
    assert_eq!(values[6], json!({"Case_ID": "22007", "Amount": "750"}));
    assert_eq!(values[6], values[7]);
    let load = desk.row("loads list");
    assert_eq!([&load["source"], &load["state"], &load["added"]], [&json!("feed"), &json!("LOADED"), &json!(10)]);
}

#[track_caller]
fn echoes_its_input(keys: &str, file: &str, script: &str) {
    let desk = with_source(&format!("scriptFile: {file}\ninputData: hello\n{keys}"));
    desk.write_executable(&format!("manifests/{file}"), script).run("run --once manifests").ok();
    assert_eq!(desk.numbers("feed"), json!(["hello"]), "{file}");
}

#[test]
fn python_perl_shell_and_a_plain_executable_run() {
    let python = "import sys\nassert sys.flags.isolated\nprint('n', open(sys.argv[1]).read(), sep='\\n')";
    echoes_its_input("args: [-I, <SCRIPT>, <INPUT>]", "a b.PY", python);
    echoes_its_input("", "echo.pl", "print \"n\\n\", <>;");
    echoes_its_input("scriptType: pl", "echo.txt", "print \"n\\n\", <>;");
    echoes_its_input("args: [<SCRIPT>, --in=<INPUT>]", "echo.sh", "echo n; cat \"${1#--in=}\"");
    echoes_its_input("", "echo", "#!/bin/sh\n[ $# = 1 ] && echo n && cat \"$1\"");
}

#[test]
#[ignore = "needs node; scripts/test runs it"]
fn node_runs() {
    echoes_its_input("", "echo.js", "console.log('n\\n' + require('fs').readFileSync(process.argv[2], 'utf8'))");
}

#[test]
fn a_script_may_stand_in_the_manifest_or_on_the_server() {
    let desk = with_source("scope: NONE\nscriptType: py\nscriptText: print('n\\n1')\ninputData: ''");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.numbers("feed"), json!(["1"]));

    let settings = "kind: Settings\nscriptRoot: ../server\nscriptHandlers: {shell: /bin/sh}";
    let desk =
        with_source(&format!("scope: SERVER\nscriptFile: a.shell\ninputData: {{file: in.txt}}\n---\n{settings}"));
    desk.write("server/a.shell", "cat \"$1\"; echo spoiled > \"$1\"").write("manifests/in.txt", "n\n2\n");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.numbers("feed"), json!(["2"]));
    assert_eq!(desk.read("manifests/in.txt"), "n\n2\n");
}

#[test]
fn a_script_that_fails_loads_nothing_and_is_quoted() {
    let endings = [
        ("", "echo 'the ERP is down' >&2; exit 1", "the script exited with code 1: the ERP is down"),
        ("timeout: 300ms", "echo slow >&2; sleep 100", "the script ran past its `timeout` and was ended"),
        ("", "kill -9 $$", "the script was ended by signal 9"),
        ("", "(sleep 100; echo late) &", "its output may be cut short"),
        ("env: {KEY: {fromEnv: NO_SUCH_VARIABLE}}", "", "`NO_SUCH_VARIABLE` is not set"),
    ];
    for (keys, ending, message) in endings {
        let desk = Desk::with_feed(keys, &format!("echo n; seq 30000; {ending}"));
        desk.run("run --once manifests").exits(3).says(message);
        let load = desk.row("loads list");
        assert_eq!([&load["state"], &load["records"]], [&json!("FAILED"), &json!(0)]);
        assert_eq!(load["fault"]["msgCode"], "SCRIPT_FAILED");
        assert_eq!(desk.numbers("feed"), json!([]));
        assert_eq!(desk.datasource("feed")["reason"], "its last run failed; see `nightdesk loads show 1`");
    }
}

#[test]
fn a_missing_script_or_input_file_is_named() {
    with_source("scriptFile: gone.py\ninputData: ''")
        .run("run --once manifests")
        .exits(3)
        .says("gone.py`: it does not");
    let desk = with_source("scriptType: sh\nscriptText: 'true'\ninputData: {file: gone.csv}");
    desk.run("run --once manifests").exits(3).says("gone.csv`: it does not exist");
}

#[test]
fn no_output_is_a_load_of_no_records() {
    for script in ["", "echo n"] {
        let desk = Desk::with_feed("", script);
        desk.run("run --once manifests").ok();
        assert_eq!(desk.load_states("feed"), json!(["LOADED"]));
    }
}

#[test]
fn another_delimiter_is_named_and_not_read_as_one_column() {
    for rows in ["n,m\n1,2\n", "\"n\",\"m\"\n\"1\",\"2\"\n", "n\tm\n1\t2\n"] {
        let desk = Desk::with_feed("", "cat rows");
        desk.write("manifests/rows", rows).run("run --once manifests").exits(3).says("or set `format: {delimiter: ");
    }
    let desk = Desk::with_feed("", "echo '\"name, given\"'; echo 'Li, Bo'");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.row("items list feed-out")["values"], json!({"name, given": "Li, Bo"}));
}

#[test]
fn writing_to_dev_stdout_loses_nothing() {
    let desk = Desk::with_feed("", "echo n > /dev/stdout; echo 1 > /dev/stdout; echo 2 > /dev/stdout");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.numbers("feed"), json!(["1", "2"]));
}

#[test]
fn format_and_max_rejected_apply_to_the_output() {
    let format = "format: {delimiter: ',', fields: [{name: n, type: INTEGER}, {name: m}]}";
    let desk = Desk::with_feed(format, "printf 'n,m\\n1,a\\nx,b\\n'");
    desk.run("run --once manifests").exits(3);
    assert_eq!(desk.numbers("feed"), json!([1]));
    desk.write("manifests/main.yaml", stage("feed", "''", &format!("{format}\nmaxRejected: 0")));
    desk.run("run --once manifests").exits(3).says("maxRejected");
    assert_eq!(desk.load_states("feed"), json!(["LOADED", "FAILED"]));
}

#[test]
fn a_megabyte_of_stderr_holds_nothing_up() {
    let desk = Desk::with_feed("", "head -c 1048576 /dev/zero | tr '\\0' x >&2; echo end >&2; echo n; echo 1");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.numbers("feed"), json!(["1"]));
    let log = desk.row("loads show 1")["log"].as_str().unwrap().to_owned();
    assert!(log.starts_with("[983044 bytes left out]\n") && log.ends_with("xend\n"));
}

#[test]
fn stderr_is_logged_while_the_script_runs_and_kept_with_the_load() {
    let desk = Desk::with_feed("", &format!("echo halfway >&2; {}", gate("go")));
    let runner = desk.start("manifests");
    wait_until("the line is logged", || runner.log().contains("feed: halfway"));
    assert_eq!(desk.datasource("feed")["running"], 1);
    desk.write("manifests/go", "");
    wait_until("the load ends", || desk.load_states("feed") == json!(["LOADED"]));
    desk.run("loads show 1").ok().prints("stderr:\nhalfway");
}

#[test]
fn secrets_are_masked_everywhere_and_reach_only_who_declares_them() {
    let keys = "env: {KEY: {fromEnv: ERP_KEY}}\ndebugPath: debug\nformat: {fields: [{name: n, type: INTEGER}]}";
    let manifest = stage("feed", "pass hunter22 in", keys) + &stage("other", "''", "");
    let desk = Desk::with_manifest(&manifest).with_env("ERP_KEY", "hunter22");
    desk.script("feed", "printf hunt >&2; sleep 0.05; printf 'er22 and %s\\n' \"$KEY\" >&2; echo n; echo \"$KEY\"");
    desk.script("other", "echo n; echo \"${KEY-none}-${ERP_KEY-none}-${NIGHTDESK_STORE-none}-$NIGHTDESK_LOAD_ID\"");
    let run = desk.run("run --once manifests").exits(3).says("feed: *** and ***");
    let shown = desk.run("loads show 1 -o json").ok().prints("*** and ***").stdout;
    assert!(![run.stdout, run.stderr, shown].concat().contains("hunter22"));
    assert_eq!(desk.read("manifests/debug/feed-1-input.txt"), "pass *** in");
    assert_eq!(desk.read("manifests/debug/feed-1-output.txt"), "n\n***\n");
    assert_eq!(desk.numbers("other"), json!(["none-none-none-2"]));
}

const TELL_OF_INPUT: &str = "stat -c %a \"$1\" \"${1%/*}\" > modes; echo \"$1\" > told; mv told path";

#[test]
fn the_input_is_private_and_goes_with_the_run() {
    for ending in ["exit 0", "exit 1"] {
        let desk = Desk::with_feed("", &format!("{TELL_OF_INPUT}; {ending}"));
        let _runner = desk.start("manifests");
        wait_until("the load ends", || desk.load_states("feed") != json!(["LOADING"]));
        assert_eq!(desk.read("manifests/modes"), "600\n700\n");
        assert!(!desk.path(desk.read("manifests/path").trim()).exists());
    }
}

#[test]
fn the_input_goes_when_the_runner_is_killed() {
    let desk = Desk::with_feed("", &format!("{TELL_OF_INPUT}; sleep 100"));
    let temporary = desk.write("tmp/other", "").path("tmp");
    let desk = desk.with_env("TMPDIR", temporary.to_str().unwrap());
    let runner = desk.start("manifests");
    wait_until("the script runs", || desk.has("path"));
    assert!(desk.path(desk.read("manifests/path").trim()).exists());
    runner.signal(Signal::KILL);
    wait_until("the input is gone", || temporary.read_dir().unwrap().count() == 1);
}

#[test]
fn the_next_runner_removes_an_input_that_a_power_cut_left() {
    let desk = Desk::with_feed("", "");
    let temporary =
        desk.write("tmp/nightdesk-tree-1-a-b/run-c/input.csv", "").write("tmp/nightdesk-x/a", "").path("tmp");
    let desk = desk.with_env("TMPDIR", temporary.to_str().unwrap());
    desk.run("run --once manifests").ok();
    let left: Vec<_> = temporary.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["nightdesk-x"]);
}

#[test]
fn a_row_of_quoted_empty_values_is_a_record() {
    let desk = Desk::with_feed("format: {fields: [{name: n}, {name: m}]}", r#"printf '"n";"m"\n"";""\n\n"1";""\n'"#);
    desk.run("run --once manifests").ok();
    assert_eq!(desk.numbers("feed"), json!(["", "1"]));
}

#[test]
fn a_script_is_told_to_print_utf_8() {
    Desk::with_feed("", r"printf 'n\n\351\n'").run("run --once manifests").exits(3).says("have the script print UTF-8");
}

#[test]
fn a_secret_in_a_rejected_row_is_not_stored() {
    let desk =
        Desk::with_manifest(&stage("feed", "''", "env: {KEY: {fromEnv: ERP_KEY}}")).with_env("ERP_KEY", "hunter22");
    desk.script("feed", "echo 'n;m'; echo '1;2'; echo \"3;$KEY;surplus\"");
    desk.run("run --once manifests").exits(3);
    desk.run("loads export 1").ok().prints("3;***;surplus");
}
