//! When a datasource runs, and on which runner.

use serde_json::json;

use super::{gate, stage};
use crate::support::{Desk, wait_until};

const ONE_ROW: &str = "echo n; echo 1";

#[test]
fn it_runs_once_in_every_run_once() {
    let desk = Desk::with_feed("", ONE_ROW);
    desk.run("run --once manifests").ok();
    desk.run("reload feed --no-wait").ok().prints("load 2 of `feed` is queued");
    desk.run("reload feed --no-wait").ok().prints("load 2 of `feed` is queued");
    assert_eq!(desk.datasource("feed")["reason"], "no runner is up; start one with `nightdesk run`");
    desk.run("run --once").ok();
    desk.run("run --once manifests").ok();
    assert_eq!(desk.load_states("feed"), json!(["LOADED", "LOADED", "LOADED"]));
}

#[test]
fn a_runner_that_stays_up_runs_it_when_it_is_new_or_changed() {
    let desk = Desk::with_feed("", ONE_ROW);
    let runner = desk.start("manifests");
    wait_until("it has run", || desk.load_states("feed") == json!(["LOADED"]));
    runner.stop();
    let _runner = desk.start("manifests");
    desk.write("manifests/more.yaml", "kind: Datapool\nname: more").run("apply").ok();
    assert_eq!(desk.load_states("feed"), json!(["LOADED"]));
    desk.write("manifests/main.yaml", stage("feed", "other", "")).run("apply").ok();
    wait_until("it has run again", || desk.load_states("feed") == json!(["LOADED", "LOADED"]));
}

#[test]
fn a_queued_run_of_a_dropped_datasource_is_skipped() {
    let desk = Desk::with_feed("", ONE_ROW);
    desk.run("apply").ok();
    desk.write("manifests/main.yaml", "kind: Datapool\nname: feed-out").run("apply --prune").ok();
    desk.run("run --once");
    assert_eq!(desk.load_states("feed"), json!(["SKIPPED"]));
}

#[test]
fn reload_runs_the_chain_itself_when_no_runner_is_up_and_nothing_else() {
    let chain = stage("a", "''", "schedule: '@yearly'") + &stage("b", "{datasource: a, fields: [n]}", "");
    let desk = Desk::with_manifest(&(chain + &stage("other", "''", "")));
    desk.script("a", ONE_ROW).script("b", "cat \"$1\"").script("other", ONE_ROW).run("apply").ok();
    desk.run("reload a").ok().says("no runner is up, so `a` runs here").prints("load 3 of `b`: 1 row: 1 added");
    assert_eq!([desk.numbers("a"), desk.numbers("b"), desk.numbers("other")], [json!(["1"]), json!(["1"]), json!([])]);
    assert_eq!(desk.row("status")["runners"], json!([]));

    desk.script("b", "echo broken >&2; exit 1").run("reload a").exits(3).says("exited with code 1: broken");
    desk.run("reload b").exits(1).says("runs on each load of the datasource `a`");
    desk.run("reload othr").exits(1).says("did you mean `other`?");
}

#[test]
fn reload_waits_for_a_runner_that_is_up() {
    let desk = Desk::with_feed("schedule: '@yearly'", "echo n; echo \"${WHO-command}\"");
    let mut command = desk.command(&["run", "manifests", "--listen", "127.0.0.1:0"]);
    let _runner = crate::support::Runner::start(&desk, command.env("WHO", "runner"));
    let load = desk.row("reload feed");
    assert_eq!([&load["state"], &load["user"]], ["LOADED", "tester"]);
    assert_eq!(desk.numbers("feed"), json!(["runner"]));
}

#[test]
fn an_operator_reloads_over_http() {
    let desk = Desk::with_feed("schedule: '@yearly'", ONE_ROW);
    let runner = desk.start("manifests");
    desk.client(&runner, "VIEWER").send("POST", "datasources/feed/reload", "").refused(403, "OPERATOR");
    let client = desk.client(&runner, "OPERATOR");
    client.send("POST", "datasources/other/reload", "").refused(404, "there is no datasource `other`");
    assert_eq!(client.send("POST", "datasources/feed/reload", "").ok()["user"], "operator");
    wait_until("it has run", || client.get("status")["datasources"][0]["lastLoad"]["added"] == 1);
}

#[test]
fn it_waits_for_a_runner_with_its_labels() {
    let desk = Desk::with_feed("runsOn: [sap]", ONE_ROW);
    desk.run("run --once manifests").ok().prints("feed: 1 queued");
    desk.run("reload feed").ok().says("no runner with the labels sap").prints("is queued");
    let runner = desk.start("--label other");
    assert_eq!(desk.datasource("feed")["reason"], "no runner has the labels sap");
    runner.stop();
    desk.run("reload feed --label sap").ok();
    assert_eq!(desk.load_states("feed"), json!(["LOADED"]));
}

#[test]
fn it_never_overlaps_itself() {
    let desk = Desk::with_feed("", &format!("mkdir busy || exit 1; {}; rmdir busy", gate("go")));
    let _runner = desk.start("manifests");
    wait_until("it runs", || desk.has("busy"));
    desk.run("reload feed --no-wait").ok();
    desk.run("reload feed --no-wait").ok();
    let status = desk.datasource("feed");
    assert_eq!([&status["running"], &status["queued"]], [1, 1]);
    desk.write("manifests/go", "");
    wait_until("both have run", || desk.load_states("feed")[1] != "LOADING");
    assert_eq!(desk.load_states("feed"), json!(["LOADED", "LOADED"]));
}

#[test]
fn independent_branches_run_side_by_side() {
    let slow = stage("slow", "''", "timeout: 30s");
    let desk = Desk::with_manifest(&(slow + &stage("a", "''", "") + &stage("b", "{datapool: a-out, fields: [n]}", "")));
    desk.script("slow", &gate("b-ran")).script("a", ONE_ROW).script("b", "cat \"$1\"; touch b-ran");
    desk.run("run --once manifests").ok();
    assert_eq!(desk.numbers("b"), json!(["1"]));
}

#[test]
fn scripts_and_bots_share_max_processes() {
    let bot = "kind: Automation\nname: bot\nmode: ITEM\ncommand: [sh, a.sh]\n---\n\
               kind: Datapool\nname: work\ntrigger: ALWAYS\ndefaultAutomation: bot\n";
    let desk = Desk::with_manifest(&[bot, &stage("a", "''", ""), &stage("b", "''", "")].concat());
    let alone = "mkdir busy || exit 1; sleep 0.1; rmdir busy";
    desk.script("a", alone).script("b", alone).run("apply").ok();
    desk.add(&["n=1"]).run("run --once --max-processes 1").ok();
    assert_eq!(desk.column("loads list", "/state"), json!(["LOADED", "LOADED"]));
    assert_eq!(desk.states(), json!(["DONE"]));
}

#[test]
fn a_stopped_runner_leaves_the_run_to_the_next() {
    let desk = Desk::with_feed("", &format!("{ONE_ROW}; touch began; {}", gate("go")));
    let mut runner = desk.start("manifests");
    wait_until("it runs", || desk.has("began"));
    runner.signal(rustix::process::Signal::TERM);
    wait_until("it is stopping", || runner.log().contains("stopping"));
    runner.signal(rustix::process::Signal::TERM);
    runner.wait();
    desk.write("manifests/go", "").run("run --once").ok();
    assert_eq!([desk.load_states("feed"), desk.numbers("feed")], [json!(["LOADED"]), json!(["1"])]);
}

#[test]
fn a_schedule_that_could_not_work_is_refused() {
    let fed = stage("a", "''", "") + &stage("b", "{datasource: a, fields: [n]}", "schedule: '@daily'");
    Desk::with_manifest(&fed).run("validate").exits(1).says("so it can have no `schedule`");
    let idle = "kind: Automation\nname: bot\nmode: ITEM\ncommand: [cat]\nschedule: '@daily'";
    Desk::with_manifest(idle).run("validate").exits(1).says("no pool gives it any");
}
