//! The store itself: opening it, sharing it, and what it keeps.

use std::process::Stdio;

use nightdesk::clock::Clock;
use nightdesk::store::{Actor, Addition, Claim, Exchange, Report, Store};
use serde_json::json;

use crate::support::Desk;

fn on_sqlite(keys: &str) -> Desk {
    let desk = Desk::on_sqlite();
    desk.write("manifests/main.yaml", format!("kind: Datapool\nname: work\n{keys}")).run("apply").ok();
    desk
}

fn fill(store: &Store, count: usize) {
    let addition =
        Addition { values: serde_json::from_value(json!({"note": "x".repeat(100)})).unwrap(), ..Addition::default() };
    store
        .write(move |tx| tx.add_items("work", &vec![addition.clone(); count], &Actor::local("tester")))
        .wait()
        .unwrap();
}

#[test]
fn looking_creates_no_store() {
    let desk = Desk::on_sqlite();
    desk.run("status").exits(1).says("there is no store at `.nightdesk`").says("nightdesk apply");
    assert!(!desk.path(".nightdesk").exists());
}

#[test]
fn a_store_or_a_lock_that_is_closed_to_the_user_is_named() {
    use std::os::unix::fs::PermissionsExt;
    let desk = on_sqlite("");
    let set_mode = |path, mode| std::fs::set_permissions(desk.path(path), PermissionsExt::from_mode(mode)).unwrap();
    let run = |arguments: &[&str]| crate::support::Outcome::of(&mut desk.unprivileged(arguments));
    set_mode(".nightdesk", 0o000);
    run(&["plan", "--check"]).exits(1).says("cannot look into `.nightdesk`: Permission denied");
    run(&["status"]).exits(1).says("cannot look into `.nightdesk`");
    set_mode(".nightdesk", 0o700);
    desk.write(".nightdesk/runner.lock", "");
    set_mode(".nightdesk/runner.lock", 0o444);
    run(&["run", "--once"]).exits(1).says("cannot lock `.nightdesk/runner.lock`");
}

#[test]
fn a_store_from_a_newer_version_is_refused() {
    let desk = on_sqlite("");
    let database = rusqlite::Connection::open(desk.path(".nightdesk/nightdesk.db")).unwrap();
    database.execute("UPDATE counters SET value = 999 WHERE name = 'version'", []).unwrap();
    desk.run("status").exits(1).says("written by a newer nightdesk").says("upgrade");
}

#[test]
fn a_second_runner_on_sqlite_is_refused() {
    let desk = on_sqlite("");
    let runner = desk.start("");
    desk.run("run --once").exits(1).says("another runner").says("PostgreSQL");
    runner.stop();
    desk.run("run --once").ok();
}

#[test]
fn commands_that_race_to_create_the_store_all_succeed() {
    let desk = Desk::with_manifest("kind: Datapool\nname: work");
    let racers = [(); 6].map(|()| desk.command(&["apply"]).stderr(Stdio::piped()).spawn().unwrap());
    for racer in racers {
        let output = racer.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(desk.rows("revisions").len(), 1);
}

#[test]
fn one_callers_failure_undoes_no_others_change() {
    let desk = Desk::with_pool("");
    let store = Store::open(desk.store().parse().unwrap(), Clock::System, None).unwrap();
    let add_then = |pool: &'static str| {
        store.write(move |tx| {
            tx.add_items("work", &[Addition::default()], &Actor::local("tester"))?;
            tx.open_pool(pool).map(drop)
        })
    };
    let pending: Vec<_> = ["work", "missing"].into_iter().cycle().take(40).map(add_then).collect();
    let outcomes: Vec<_> = pending.into_iter().map(|answer| answer.wait().is_ok()).collect();
    assert_eq!(outcomes, [true, false].repeat(20));
    assert_eq!(desk.column("items list work", "/id"), json!((1..=20).collect::<Vec<_>>()));
    assert_eq!(desk.pool("work")["counts"]["PENDING"], 20);
}

#[test]
fn retention_removes_finished_items_with_their_tasks_and_keeps_their_keys() {
    let desk = Desk::with_bot(
        "trigger: ALWAYS\nretention: 30d\nschema: [{name: n, unique: true}]",
        "mode: ITEM",
        "echo posted",
    );
    desk.add(&["n=old"]).run("run --once").ok();
    desk.advance("20d");
    desk.add(&["n=young", "n=waiting --not-before 90d"]).run("run --once").ok();
    desk.advance("11d");
    desk.add(&["n=old"]).run("run --once").ok();
    assert_eq!(desk.column("items list work", "/values/n"), json!(["young", "waiting"]));
    assert_eq!(desk.column("tasks list", "/id"), json!([2, 3]));
    assert_eq!(desk.pool("work")["counts"]["DONE"], 1);
}

#[test]
fn the_space_of_expired_items_is_used_again() {
    const ITEMS: usize = 10_000;
    let desk = on_sqlite("retention: 1d");
    let store = Store::open(desk.store().parse().unwrap(), Clock::manual(0), None).unwrap();
    let exchange = |reports, claim| {
        let exchange = Exchange { actor: Actor::local("tester"), reports, claim };
        store.write(move |tx| tx.exchange(&exchange)).wait().unwrap()
    };
    let pages = || {
        let database = rusqlite::Connection::open(desk.path(".nightdesk/nightdesk.db")).unwrap();
        database.query_row("PRAGMA page_count", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    let sizes = [(); 6].map(|()| {
        fill(&store, ITEMS);
        let items = exchange(Vec::new(), Some(Claim { pool: "work".into(), max: ITEMS, unless_stalled: false })).items;
        exchange(items.iter().map(|item| Report::done(item.id)).collect(), None);
        store.clock().advance(2 * 86_400_000);
        store.expire(|| true).unwrap();
        pages()
    });
    assert!(sizes[5] < sizes[1] * 11 / 10, "{sizes:?}");
}

#[test]
fn a_closed_pipe_ends_a_listing_quietly() {
    let desk = Desk::with_pool("");
    fill(&Store::open(desk.store().parse().unwrap(), Clock::System, None).unwrap(), 3000);
    for format in ["json", "csv", "table"] {
        let mut command = desk.command(&["items", "list", "work", "--limit", "3000", "-o", format]);
        let mut lister = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(lister.stdout.take());
        let output = lister.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{format}");
    }
}

#[test]
fn a_password_is_never_printed() {
    let desk = Desk::on_sqlite();
    // The port is ours, and nothing answers on it once the listener is gone.
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let urls = [
        format!("postgres://me:tangerine@127.0.0.1:{port}/db"),
        format!("postgres://me@127.0.0.1:{port}/db?password=tangerine"),
        "postgres://me:tangerine@127.0.0.1:port/db".into(),
        "mysql://me:tangerine@127.0.0.1/db".into(),
    ];
    for url in urls {
        let outcome = desk.run(&format!("status --store {url}")).exits(1);
        assert!(!outcome.stderr.contains("tangerine"), "{}", outcome.stderr);
    }
    let help = desk.with_env("NIGHTDESK_STORE", "postgres://me:tangerine@127.0.0.1/db").run("status --help").ok();
    assert!(!help.stdout.contains("tangerine"));
}

#[test]
fn every_command_has_an_example_and_completions_know_them() {
    fn check(desk: &Desk, command: &str) {
        let help = desk.run(&format!("{command} --help")).ok().stdout;
        assert!(command.is_empty() || help.contains("Example"), "`{command} --help` has no example");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        names.filter(|name| *name != "help").for_each(|name| check(desk, &format!("{command} {name}")));
    }
    let desk = Desk::on_sqlite();
    check(&desk, "");
    desk.run("completions bash").ok().prints("--max-processes");
}
