//! `backup` and `copy` keep a store's whole history.

use crate::support::{Desk, Outcome, Server};

const WORKFLOW: &str = r#"
kind: FileParser
name: inbox
inputDirectory: inbox
settle: 0s
outputs: [{datapool: work}]
---
kind: Datapool
name: work
trigger: ALWAYS
defaultAutomation: bot
autoRetry: {maxAttempts: 2, backoff: 1ms}
schema: [{name: invoice, unique: true}, {name: amount, type: DECIMAL}]
---
kind: Automation
name: bot
mode: ITEM
command: [sh, -c, 'echo "größe ok"; ! grep -q invoice.:.B']
"#;

/// A store with a load, a reject, a retry, logs, a token and a pending item.
fn used_desk() -> Desk {
    let desk = Desk::on_sqlite();
    desk.write("manifests/main.yaml", WORKFLOW).write("manifests/inbox/a.csv", "invoice,amount\nA,1.50\nB,2\nC,much\n");
    desk.run("run --once manifests").exits(3);
    desk.add(&["invoice=D"]).run("tokens create reader --role VIEWER").ok();
    desk
}

fn history(desk: &Desk, store: &str) -> Vec<String> {
    let commands = [
        "items list work",
        "items show 2",
        "tasks list",
        "tasks logs 1",
        "loads list",
        "loads show 1",
        "revisions",
        "tokens list",
    ];
    commands.iter().map(|command| desk.run(&format!("{command} -o json --store {store}")).ok().stdout).collect()
}

/// Its keys still hold, and its ids go on where they were.
fn goes_on(desk: &Desk, store: &str) {
    desk.run(&format!("items add work invoice=A amount=1.5 --store {store}")).ok().says("duplicate of item 1");
    assert_eq!(desk.row(&format!("items add work invoice=E --store {store}"))["id"], 5);
    desk.run(&format!("run --once --store {store}")).ok();
    assert_eq!(desk.rows(&format!("items list work --state DONE --store {store}")).len(), 3);
}

#[test]
fn a_backup_of_a_live_store_can_be_restored() {
    let desk = used_desk();
    desk.run("pools deactivate work").ok();
    let runner = desk.start("");
    desk.write("restored/.keep", "").run("backup restored/nightdesk.db").ok();
    desk.run("backup restored/nightdesk.db").exits(1).says("overwrites nothing");
    desk.run("backup missing/folder.db").exits(1).says("cannot write `missing/folder.db`");
    assert_eq!(history(&desk, "restored"), history(&desk, ".nightdesk"));
    runner.stop();
    desk.run("pools activate work --store restored").ok();
    goes_on(&desk, "restored");
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_store_moves_to_postgres_whole_and_only_once() {
    let (desk, server) = (used_desk(), Server::start());
    let copy = format!("copy {}", server.url);
    desk.run("pools deactivate work").ok();
    let runner = desk.start("");
    desk.run(&copy).exits(1).says("another runner");
    runner.stop();
    desk.run("pools activate work").ok();

    desk.run(&copy).ok();
    assert_eq!(history(&desk, &server.url), history(&desk, ".nightdesk"));
    for change in ["run --once", "items next work", "items add work invoice=F", "items cancel 4", "apply", &copy] {
        desk.run(change).exits(1).says(&format!("this store was copied to `{}`", server.url));
    }
    used_desk().run(&copy).exits(1).says("in use already");
    goes_on(&desk, &server.url);
    desk.run("copy --undo").ok();
    goes_on(&desk, ".nightdesk");
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_copy_whose_commit_is_refused_leaves_the_old_store_open() {
    let (desk, server) = (used_desk(), Server::start());
    desk.run(&format!("status --store {}", server.url)).ok();
    let refuse = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not today''; END';
                  CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON counters INITIALLY DEFERRED
                  FOR EACH ROW EXECUTE FUNCTION refuse()";
    postgres::Client::connect(&server.url, postgres::NoTls).unwrap().batch_execute(refuse).unwrap();
    desk.run(&format!("copy {}", server.url)).exits(1).says("not today");
    goes_on(&desk, ".nightdesk");
}

#[test]
#[ignore = "needs PostgreSQL; scripts/test runs it"]
fn a_half_loaded_datasource_is_finished_before_a_copy() {
    let (desk, server) = (Desk::on_sqlite(), Server::start());
    let feed = "kind: Datasource\nname: feed\nscriptType: sh\nscriptText: echo n; seq 3\ninputData: ''\n\
                schedule: '@yearly'\noutputs: [{datapool: work}]\n---\nkind: Datapool\nname: work";
    desk.write("manifests/main.yaml", feed).run("apply").ok();
    desk.run("reload feed --no-wait").ok();
    assert_eq!(Outcome::of(desk.command(&["run", "--once"]).env("NIGHTDESK_CRASH_AT", "load.proven")).code, None);
    let copy = format!("copy {}", server.url);
    desk.run(&copy).exits(1).says("load 1 of `feed`").says("`nightdesk run --once`");
    desk.run("run --once").ok();
    desk.run(&copy).ok();
    assert_eq!(desk.rows(&format!("items list work --store {}", server.url)).len(), 3);
}
