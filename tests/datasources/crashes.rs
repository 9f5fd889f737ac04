//! The runner is killed at each step of a chain of three.

use std::collections::BTreeSet;

use serde_json::json;

use super::stage;
use crate::support::{Desk, Outcome, wait_until};

/// More than one slice.
const ROWS: usize = 10_100;

/// Each script marks its rows with its process id, so it never prints the same twice.
fn chain() -> Desk {
    let stages = [
        stage("a", "''", "schedule: '@yearly'"),
        stage("b", "{datasource: a, fields: [n]}", ""),
        stage("c", "{datasource: b, fields: [n]}", ""),
    ];
    let desk = Desk::with_manifest(&stages.concat());
    let marked = "sed \"1s/$/;run/; 1!s/$/;$$/\"";
    desk.script("a", &format!("(echo n; seq {ROWS}) | {marked}"));
    desk.script("b", &format!("{marked} \"$1\"")).script("c", &format!("{marked} \"$1\"")).run("apply").ok();
    desk.run("reload a --no-wait").ok();
    desk
}

#[track_caller]
fn crash(desk: &Desk, point: &str) {
    let outcome = Outcome::of(desk.command(&["run", "--once", "--lease", "2s"]).env("NIGHTDESK_CRASH_AT", point));
    assert_eq!(outcome.code, None, "{point} was not reached: {}", outcome.stderr);
    desk.bury_runners();
}

impl Desk {
    fn bury_runners(&self) {
        wait_until("the runner is found dead", || self.row("status")["runners"] == json!([]));
    }

    /// The stage has each row once, and all from one run of its script.
    #[track_caller]
    fn assert_whole(&self, stage: &str, context: &str) {
        let items = self.rows(&format!("items list {stage}-out"));
        let numbers = items.iter().map(|item| item["values"]["n"].as_str().unwrap().parse::<usize>().unwrap());
        assert!(numbers.eq(1..=ROWS), "{stage}, {context}");
        let runs: BTreeSet<_> = items.iter().map(|item| item["values"]["run"].as_str()).collect();
        assert_eq!(runs.len(), 1, "{stage}, {context}");
    }
}

/// `visits` is how often each stage passes the point, and `stages` how many do.
fn survives(point: &str, visits: usize, stages: usize) {
    for stage in 0..stages {
        let (desk, point) = (chain(), format!("{point}:{}", stage * visits + 1));
        crash(&desk, &point);
        desk.run("run --once").ok();
        assert_eq!(desk.column("loads list", "/added"), json!([ROWS, ROWS, ROWS]), "{point}");
        for stage in ["a", "b", "c"] {
            desk.assert_whole(stage, &point);
        }
        assert_eq!(desk.path(".nightdesk/spool").read_dir().into_iter().flatten().count(), 0, "{point}");
    }
}

#[test]
fn a_kill_around_the_script_loses_and_doubles_nothing() {
    for step in ["begun", "input-written", "script-ended", "output-kept", "output-noted"] {
        survives(&format!("datasource.{step}"), 1, 3);
    }
}

#[test]
fn a_kill_while_loading_loses_and_doubles_nothing() {
    survives("load.proven", 1, 3);
    survives("load.slice-written", 2, 3);
    survives("load.slice-committed", 2, 3);
}

#[test]
fn a_kill_between_stages_loses_and_doubles_nothing() {
    survives("load.chunk-written", 1, 2);
    survives("load.handed-off", 1, 2);
    survives("load.read", 1, 3);
    survives("load.ended", 1, 3);
}

#[test]
fn an_interrupted_run_is_the_one_run_of_the_next_run_once_and_its_items_are_passed_once() {
    for point in ["datasource.script-ended", "load.slice-committed"] {
        let desk = Desk::with_pool(&stage("feed", "{datapool: work, fields: [n]}", ""));
        crash(desk.add(&["n=1"]).script("feed", "cat \"$1\""), point);
        desk.run("run --once").ok();
        assert_eq!(desk.load_states("feed"), json!(["LOADED"]));
        desk.run("run --once").ok();
        assert_eq!(desk.numbers("feed"), json!(["1"]));
    }
}

#[test]
fn an_output_that_is_gone_fails_the_load_rather_than_mix_two_runs() {
    let desk = Desk::on_sqlite();
    desk.write("manifests/main.yaml", stage("a", "''", ""))
        .script("a", &format!("echo n; seq {ROWS}"))
        .run("apply")
        .ok();
    crash(&desk, "load.slice-committed");
    std::fs::rename(desk.path(".nightdesk/spool/1"), desk.path("saved")).unwrap();
    desk.run("run --once").exits(3).says("only its first 10000 records were loaded");
    std::fs::rename(desk.path("saved"), desk.path(".nightdesk/spool/1")).unwrap();
    desk.run("loads retry 1").ok();
    desk.run("run --once").ok();
    desk.assert_whole("a", "after the retry");
}
