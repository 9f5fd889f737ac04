//! Which tasks a pool starts: none too few, and none in a loop.

use nightdesk::clock::Clock;
use nightdesk::rules::TaskState;
use nightdesk::store::{Actor, Addition, Store, TaskFilter};
use serde_json::json;

use crate::support::{Desk, wait_until};

const DRAINS: &str = "trigger: NO_TASK_ACTIVE";

fn task_states(desk: &Desk) -> serde_json::Value {
    desk.column("tasks list", "/state")
}

fn store(desk: &Desk) -> Store {
    Store::open(desk.store().parse().unwrap(), Clock::System, None).unwrap()
}

fn add_many(store: &Store, count: usize) {
    let additions = vec![Addition::default(); count];
    store.write(move |tx| tx.add_items("work", &additions, &Actor::local("tester"))).wait().unwrap();
}

#[test]
fn never_starts_nothing_and_says_how_to() {
    let desk = Desk::with_bot("", "mode: ITEM", "true");
    desk.add(&["n=1"]).run("run --once").ok().prints("nightdesk tasks start bot");
    assert_eq!(task_states(&desk), json!([]));
    desk.run("tasks start bot").ok();
    desk.run("run --once").ok();
    assert_eq!(desk.states(), json!(["DONE"]));
}

#[test]
fn always_makes_one_task_for_each_item_and_each_retry() {
    let desk =
        Desk::with_bot("trigger: ALWAYS\nautoRetry: {maxAttempts: 2, backoff: 10ms}", "mode: ITEM", "! grep -q flaky");
    desk.add(&["n=1", "n=flaky", "n=3"]).run("items cancel 3").ok();
    desk.run("run --once").exits(3);
    assert_eq!(desk.states(), json!(["DONE", "ERROR", "CANCELED", "ERROR"]));
    assert_eq!(task_states(&desk), json!(["SUCCEEDED", "SUCCEEDED", "SUCCEEDED", "SKIPPED"]));
}

#[test]
fn a_burst_under_always_is_rows_and_never_exceeds_concurrency() {
    let script = "mkdir slot1 2>/dev/null && mine=slot1 || { mkdir slot2 && mine=slot2; } || exit 1; rmdir $mine";
    let desk = Desk::with_bot("trigger: ALWAYS", "mode: ITEM\nconcurrency: 2", script);
    let store = store(&desk);
    add_many(&store, 80_000);
    let runner = desk.start("");
    wait_until("some are done", || {
        let status = store.read(|db| db.status()).unwrap();
        assert!(status.automations[0].running <= 2);
        status.datapools[0].state.counts.done >= 100
    });
    runner.stop();
    assert_eq!(desk.pool("work")["counts"]["ERROR"], 0);
    assert_eq!(store.read(|db| db.tasks(&TaskFilter::default(), None, usize::MAX)).unwrap().len(), 80_000);
}

#[test]
fn waiting_always_tasks_hold_up_no_other_pool() {
    let other = "trigger: ALWAYS\n---\nkind: Datapool\nname: other\ntrigger: NO_TASK_ACTIVE\ndefaultAutomation: bot";
    let desk = Desk::with_bot(other, "mode: ITEM", "true");
    desk.add(&["n=1 --not-before 1h"]).run("items add other n=2").ok();
    desk.run("run --once").ok().prints("no item is due");
    assert_eq!(task_states(&desk), json!(["PENDING", "SUCCEEDED"]));
    desk.advance("1h");
    desk.run("run --once").ok();
    assert_eq!(desk.states(), json!(["DONE"]));
}

#[test]
fn pools_that_share_an_automation_are_all_worked_off() {
    let other = format!("{DRAINS}\n---\nkind: Datapool\nname: other\n{DRAINS}\ndefaultAutomation: bot");
    let desk = Desk::with_bot(&other, "mode: ITEM", "true");
    desk.add(&["n=1"]).run("items add other n=2").ok();
    assert_eq!(task_states(&desk), json!(["PENDING"]));
    desk.run("run --once").ok();
    assert_eq!(desk.column("tasks list", "/datapool"), json!(["work", "other"]));
}

#[test]
fn racing_adds_never_give_two_active_tasks_and_strand_nothing() {
    let bot = r#"while read -r item; do id=${item#*:}; echo "{\"id\": ${id%%,*}, \"state\": \"DONE\"}"; done"#;
    let desk = Desk::with_bot(DRAINS, "mode: STREAM\nconcurrency: 2\nprefetch: 8", bot);
    let runner = desk.start("");
    std::thread::scope(|scope| {
        for store in [(); 8].map(|()| store(&desk)) {
            scope.spawn(move || {
                for _ in 0..125 {
                    add_many(&store, 1);
                    let count = |db: &nightdesk::store::Db, state| {
                        db.tasks(&TaskFilter { state: Some(state), ..TaskFilter::default() }, None, 9)
                            .map(|tasks| tasks.len())
                    };
                    assert!(
                        store.read(|db| Ok(count(db, TaskState::Pending)? + count(db, TaskState::Running)?)).unwrap()
                            <= 1
                    );
                }
            });
        }
    });
    wait_until("all are done", || desk.pool("work")["counts"]["DONE"] == 1000);
    runner.stop();
}

#[test]
fn an_item_added_as_the_only_task_exits_gets_another_task() {
    let script = r#"
        id=$(nightdesk items next -o json | sed 's/{"id":\([0-9]*\).*/\1/')
        nightdesk items done "$id"
        [ "$id" = 2 ] || nightdesk items add work n=late"#;
    let desk = Desk::with_bot(DRAINS, "", script);
    desk.add(&["n=1"]).run("run --once").ok();
    assert_eq!(desk.states(), json!(["DONE", "DONE"]));
    assert_eq!(desk.column("items list work", "/task"), json!([1, 2]));
}

#[test]
fn a_bot_that_claims_nothing_stalls_the_pool_until_something_changes() {
    let desk = Desk::with_bot(DRAINS, "", "echo no password >&2; exit 1");
    let _runner = desk.start("");
    let nudges = ["items add work n=1", "items add work n=2", "pools activate work", "apply"];
    for (earlier, nudge) in nudges.into_iter().enumerate() {
        desk.run(nudge).ok();
        wait_until("the pool stalls", || desk.pool("work")["stalled"] == true);
        assert_eq!(task_states(&desk), json!(vec!["FAILED"; earlier + 1]), "after {nudge}");
    }
    desk.run("status").ok().prints("no password").prints("pools activate work");
}

#[test]
fn a_missing_command_uses_no_attempt_and_loses_no_item() {
    for trigger in ["ALWAYS", "NO_TASK_ACTIVE"] {
        let bot = "kind: Automation\nname: bot\nmode: ITEM\ncommand: [./bot]";
        let desk = Desk::with_pool(&format!("trigger: {trigger}\ndefaultAutomation: bot\n---\n{bot}"));
        desk.add(&["n=1", "n=2"]).run("run --once").exits(3).prints("stalled: cannot start");
        assert_eq!(desk.states(), json!(["PENDING", "PENDING"]));
        desk.write_executable("manifests/bot", "#!/bin/sh\n").run("run --once").ok();
        assert_eq!(desk.column("items list work", "/attempt"), json!([1, 1]));
        assert_eq!(desk.states(), json!(["DONE", "DONE"]));
    }
}

#[test]
fn a_bot_that_keeps_dying_does_not_burn_the_pool() {
    for trigger in ["ALWAYS", "NO_TASK_ACTIVE"] {
        let desk = Desk::with_bot(&format!("trigger: {trigger}"), "mode: ITEM", "kill -9 $$");
        desk.add(&["n=1", "n=2", "n=3", "n=4", "n=5"]).run("run --once").exits(3).prints("3 items in a row");
        assert_eq!(desk.states(), json!(["TIMEOUT", "TIMEOUT", "TIMEOUT", "PENDING", "PENDING"]));
    }
}

#[test]
fn a_poison_item_stops_at_max_attempts_and_the_rest_go_on() {
    let pool = format!("{DRAINS}\nautoRetry: {{maxAttempts: 2, backoff: 10ms, afterTimeout: true}}");
    let desk = Desk::with_bot(&pool, "mode: ITEM", "! grep -q poison || kill -SEGV $$");
    desk.add(&["n=1", "n=poison", "n=3"]).run("run --once").exits(3);
    assert_eq!(desk.states(), json!(["DONE", "TIMEOUT", "DONE"]));
    desk.advance("25h");
    desk.run("run --once").exits(3);
    desk.advance("25h");
    assert_eq!(desk.states(), json!(["DONE", "ERROR", "DONE", "ERROR"]));
}

#[test]
fn a_new_trigger_takes_up_the_items_that_were_waiting() {
    let desk = Desk::with_bot("trigger: NEVER", "mode: ITEM", "true");
    desk.add(&["n=1", "n=2"]).write("manifests/main.yaml", desk.read("manifests/main.yaml").replace("NEVER", "ALWAYS"));
    desk.run("run --once manifests").ok();
    assert_eq!(desk.column("items list work", "/task"), json!([1, 2]));
}

#[test]
fn a_withdrawn_trigger_feeds_neither_its_waiting_task_nor_its_running_one() {
    for (script, first) in [("", "PENDING"), ("touch started; until [ -e go ]; do sleep 0.02; done", "DONE")] {
        let desk = Desk::with_bot(DRAINS, "mode: ITEM", script);
        desk.add(&["n=1", "n=2"]);
        let runner = (!script.is_empty()).then(|| desk.start(""));
        wait_until("the bot starts", || runner.is_none() || desk.path("manifests/started").exists());
        let manifest = desk.read("manifests/main.yaml").replace("NO_TASK_ACTIVE", "NEVER");
        desk.write("manifests/main.yaml", manifest).run("apply").ok();
        desk.write("manifests/go", "");
        wait_until("the task ends", || desk.row("tasks list")["finishedAt"].is_string());
        assert_eq!(desk.states(), json!([first, "PENDING"]));
    }
}

#[test]
fn a_stream_bot_that_exits_after_each_item_does_not_burn_the_pool() {
    let bot = r#"read -r item; id=${item#*:}; echo "{\"id\": ${id%%,*}, \"state\": \"DONE\"}""#;
    let desk = Desk::with_bot(DRAINS, "mode: STREAM", bot);
    desk.add(&["n=1"; 12]).run("run --once").exits(3).prints("keeps exiting");
    assert_eq!(desk.pool("work")["counts"]["PENDING"], 6);
}

#[test]
fn a_task_waits_for_a_runner_with_its_labels() {
    let desk = Desk::with_bot(DRAINS, "mode: ITEM\nrunsOn: [sap]", "true");
    let runner = desk.add(&["n=1"]).start("");
    desk.run("status").ok().prints("nightdesk run --label sap");
    runner.stop();
    desk.run("run --once --label sap").ok();
    assert_eq!(desk.states(), json!(["DONE"]));
}
