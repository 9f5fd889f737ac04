//! Several runners on PostgreSQL.

use rustix::process::Signal;
use serde_json::json;

use super::delta::DELTA;
use super::manifest;
use crate::support::{Desk, Server, wait_until};

fn shared(server: &Server, parser: &str) -> Desk {
    let desk = Desk::on(server);
    desk.write("manifests/main.yaml", manifest(parser, ""));
    std::fs::create_dir(desk.path("manifests/in")).unwrap();
    desk
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn runners_that_share_a_folder_share_its_files() {
    let server = Server::start();
    let desk = shared(&server, "outputs: [{datapool: work}, {directory: out}]");
    let runners = [(); 3].map(|()| desk.start("manifests"));
    let mut names: Vec<_> = (100..160).map(|name| name.to_string()).collect();
    for name in &names {
        desk.deliver(&format!("{name}.csv"), format!("id\n{name}\n"));
    }
    wait_until("all are put away", || desk.files_in("in/done").len() == names.len());
    assert!(runners.iter().filter(|runner| runner.log().contains("1 added")).count() > 1);
    for runner in runners {
        assert!(!runner.log().contains("ERROR"), "{}", runner.log());
        runner.stop();
    }
    let mut ids: Vec<String> = serde_json::from_value(desk.ids()).unwrap();
    ids.sort();
    names.sort();
    assert_eq!(ids, names);
    assert_eq!(
        [desk.rows("loads list").len(), desk.files_in("out").len(), desk.files_in("in").len()],
        [names.len(); 3]
    );
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_followed_file_has_one_owner_and_then_another() {
    let server = Server::start();
    let desk = shared(&server, DELTA);
    let first = desk.start("manifests");
    desk.append("log.csv", "id\n1\n");
    desk.wait_for_ids(&["1"]);
    let second = desk.start("manifests");
    desk.append("log.csv", "2\n");
    desk.wait_for_ids(&["1", "2"]);
    first.stop();
    assert!(!second.log().contains("added"));
    desk.append("log.csv", "3\n");
    desk.wait_for_ids(&["1", "2", "3"]);
    second.stop();
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_frozen_runners_load_is_resumed_and_it_moves_and_commits_nothing_when_it_wakes() {
    let server = Server::start();
    let desk = shared(&server, "preScript: {script: pre.sh}");
    desk.write("manifests/pre.sh", "if mkdir first; then until [ -e go ]; do sleep 0.05; done; fi");
    let frozen = desk.deliver("a.csv", "id\n1\n").start("manifests");
    wait_until("it has the file", || desk.path("manifests/first").exists());
    frozen.signal(Signal::STOP);
    desk.expire_leases();
    desk.once().ok();
    desk.write("manifests/go", "");
    frozen.signal(Signal::CONT);
    wait_until("it finds out", || frozen.log().contains("signing on again"));
    desk.deliver("a.csv", "id\n2\n").wait_for_ids(&["1", "2"]);
    wait_until("both are put away", || desk.files_in("in") == ["done/a.2.csv", "done/a.csv"]);
    frozen.stop();
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_dead_runners_load_waits_for_a_runner_that_can_see_its_file() {
    let server = Server::start();
    let desk = shared(&server, "");
    desk.deliver("a.csv", "id\n1\n").crash_at("load.proven", "run --once manifests");
    desk.on_postgres("UPDATE loads SET host = 'another'");
    desk.write("checkout/main.yaml", manifest("", "")).run("run --once checkout").ok();
    assert!(desk.parser()["reason"].as_str().unwrap().contains("waits for a runner that can see it"));
    desk.once().ok();
    assert_eq!(desk.ids(), json!(["1"]));
}
