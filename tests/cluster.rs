//! Several runners on one PostgreSQL.

use std::collections::HashMap;
use std::fmt::Write;

use nightdesk::clock::Clock;
use nightdesk::store::Store;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Desk, Runner, Server, wait_until};

const FILES: usize = 200;
const ROWS: usize = 500;
const IN_FLIGHT: usize = 2 * 40;

const SHARED_INBOX: &str = "
kind: FileParser
name: inbox
inputDirectory: inbox
settle: 10ms
pollingInterval: 200ms
outputs: [{datapool: work}]
---
kind: Datapool
name: work
trigger: NO_TASK_ACTIVE
defaultAutomation: bot
---
kind: Automation
name: bot
mode: STREAM
concurrency: 6
prefetch: 40
command: [python3, bot.py]
";

/// Notes each row that reaches it before it answers.
const WITNESS: &str = "
import json, os, sys
seen = open(f'../seen/{os.getpid()}', 'a', buffering=1)
for line in sys.stdin:
    item = json.loads(line)
    seen.write(item['values']['row'] + '\\n')
    print(json.dumps({'id': item['id'], 'state': 'DONE'}))
";

fn drop_files(desk: &Desk, files: std::ops::Range<usize>) {
    for file in files {
        let mut rows = String::from("row\n");
        (0..ROWS).for_each(|row| writeln!(rows, "{file}-{row}").unwrap());
        desk.write("staging.csv", rows);
        std::fs::rename(desk.path("staging.csv"), desk.path(&format!("manifests/inbox/{file:03}.csv"))).unwrap();
    }
}

fn count_of_each<'t>(texts: impl Iterator<Item = &'t str>) -> HashMap<&'t str, usize> {
    let mut counts = HashMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn nothing_is_lost_or_doubled_through_a_kill_a_freeze_and_a_database_crash() {
    let server = Server::start();
    let desk = Desk::on(&server);
    desk.write("manifests/main.yaml", SHARED_INBOX).write("manifests/bot.py", WITNESS);
    desk.write("manifests/inbox/.keep", "").write("seen/.keep", "");
    let start = || desk.start("--max-processes 2 --lease 12s manifests");
    let (killed, frozen, steady) = (start(), start(), start());
    let store = Store::open(desk.store().parse().unwrap(), Clock::System, None).unwrap();
    let counts = || store.read(|db| db.pool_status("work")).unwrap().state.counts;
    let wave = |number: usize| {
        let done = counts().done;
        drop_files(&desk, number * FILES / 4..(number + 1) * FILES / 4);
        wait_until("the runners are at work", || counts().done > done + 200);
    };

    wave(0);
    drop(killed);
    let successor = start();
    wave(1);
    frozen.signal(Signal::STOP);
    wait_until("both are given up for dead", || store.read(|db| db.runners()).unwrap().len() == 2);
    wave(2);
    frozen.signal(Signal::CONT);
    wait_until("the frozen one signs on again", || store.read(|db| db.runners()).unwrap().len() == 3);
    wave(3);
    server.crash();
    server.recover();

    let total = (FILES * ROWS) as i64;
    for quarter in 1..=4 {
        wait_until("the work is done", || counts().done + counts().timeout >= total * quarter / 4);
    }
    wait_until("every file is put away", || {
        std::fs::read_dir(desk.path("manifests/inbox/done")).unwrap().count() == FILES
    });
    [frozen, steady, successor].into_iter().for_each(Runner::stop);

    assert_eq!(desk.column("loads list", "/added"), json!(vec![ROWS; FILES]));
    let items = desk.rows("items list work");
    let row = |item| Value::pointer(item, "/values/row").and_then(Value::as_str).unwrap();
    assert_eq!((items.len(), count_of_each(items.iter().map(row)).len()), (FILES * ROWS, FILES * ROWS));
    let witnesses = std::fs::read_dir(desk.path("seen")).unwrap();
    let seen: String = witnesses.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let seen = count_of_each(seen.lines());
    assert!(seen.values().all(|times| *times == 1), "a row reached a bot twice");
    let (done, unknown): (Vec<_>, Vec<_>) = items.iter().partition(|item| item["state"] == "DONE");
    assert!(done.into_iter().all(|item| seen.contains_key(row(item))));
    assert!(unknown.iter().all(|item| item["state"] == "TIMEOUT"));
    // One runner's worth at the kill and at the freeze, and at most one for the commit that the crash cut off.
    assert!(unknown.len() <= 3 * IN_FLIGHT, "{} items are TIMEOUT", unknown.len());
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn runners_in_their_own_checkouts_share_one_task_within_its_concurrency() {
    let server = Server::start();
    let desk = Desk::on(&server);
    let manifest = "kind: Datapool\nname: work\ntrigger: NO_TASK_ACTIVE\ndefaultAutomation: bot\n---
kind: Automation\nname: bot\nmode: ITEM\nconcurrency: 5\ncommand: [sh, -c, 'pwd; until [ -e ../go ]; do sleep 0.02; done']";
    let _runners = ["a", "b", "c"].map(|checkout| {
        desk.write(&format!("{checkout}/main.yaml"), manifest)
            .start(&format!("--max-processes 2 --label {checkout} {checkout}"))
    });
    assert_eq!(desk.rows("revisions").len(), 1);
    desk.add(&["n=1"; 8]);
    wait_until("five are at work", || desk.pool("work")["counts"]["PROCESSING"] == 5);
    let status = desk.row("status");
    let mut processes: Vec<_> =
        status["runners"].as_array().unwrap().iter().map(|runner| runner["processes"].as_i64()).collect();
    processes.sort_unstable();
    assert_eq!(processes, [1, 2, 2].map(Some));

    desk.write("go", "");
    wait_until("all are done", || desk.pool("work")["counts"]["DONE"] == 8);
    assert_eq!(desk.column("tasks list", "/items"), json!([8]));
    desk.run("tasks logs 1").ok().prints("/a\n").prints("/b\n").prints("/c\n");
}
