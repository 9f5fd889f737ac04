//! SIGKILL at random moments, and at each crash point.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::office::Office;
use super::{passed, seed, size};
use crate::support::Outcome;

const KILLS_IN_A_CASE: usize = 10;

/// Makes work for a command, and gives it.
type Victim = fn(&mut Office) -> String;

fn fed(office: &mut Office, line: &str) -> String {
    office.feed();
    // The schedule comes due.
    office.desk.advance("1m");
    line.into()
}

const ONCE: Victim = |office| fed(office, "run --once");
const SERVICE: Victim = |office| fed(office, "run --listen 127.0.0.1:0");
const APPLY: Victim = |office| office.plan_revision();
const IMPORT: Victim = |office| office.plan_import(11_000);

fn command(office: &Office, line: &str) -> Command {
    office.desk.command(&line.split(' ').collect::<Vec<_>>())
}

/// Says whether it was still running after `delay`.
fn kill(office: &Office, line: &str, delay: Duration) -> bool {
    let log = std::fs::File::create(office.desk.path("log")).unwrap();
    let mut child = command(office, line).stdout(Stdio::null()).stderr(log).spawn().unwrap();
    std::thread::sleep(delay);
    child.kill().unwrap();
    let (code, log) = (child.wait().unwrap().code(), office.desk.read("log"));
    assert!(matches!(code, None | Some(0 | 3)) && !log.contains("panicked at"), "`{line}`: {log}");
    office.desk.expire_leases();
    code.is_none()
}

#[test]
fn kills_at_random_moments() {
    // Each span follows how long its command takes here and now, so that kills fall all through its work.
    let (mut spans, mut kills) = ([0.3, 0.02, 0.05], [0; 3]);
    for case in 0..size(1, 100) {
        let mut office = Office::new(case);
        if case % 4 == 0 {
            office.feed_much();
        }
        while kills.iter().sum::<usize>() < (case + 1) * KILLS_IN_A_CASE {
            let choice = office.random.usize(..20);
            let (victim, kind) = match choice {
                0 => (APPLY, 1),
                1 => (IMPORT, 2),
                2..6 => (SERVICE, 0),
                _ => (ONCE, 0),
            };
            let (line, delay) = (victim(&mut office), Duration::from_secs_f64(spans[kind] * office.random.f64()));
            let was_running = kill(&office, &line, delay);
            kills[kind] += usize::from(was_running);
            if !line.contains("--listen") {
                spans[kind] = (spans[kind] * if was_running { 1.05 } else { 0.7 }).min(2.0);
            }
            // Any command buries a dead runner, so sometimes the next runner must be the first to find it.
            if office.random.bool() {
                office.audit_status();
                office.settle();
            }
        }
        office.audit();
    }
    for (count, victim) in kills.into_iter().zip(["a runner", "`apply`", "`items import`"]) {
        passed(count, &format!("kills of {victim} at a random moment"));
    }
}

fn crash_points() -> BTreeSet<String> {
    let call = regex::Regex::new(r#"crash::point\(\s*(?:"([^"]+)")?"#).unwrap();
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter().flatten();
    let mut points = BTreeSet::new();
    for file in files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs")) {
        for found in call.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
            points.insert(found.get(1).expect("a crash point is named in place").as_str().to_owned());
        }
    }
    points
}

/// Says whether any command came to the point that often.
fn crash_at(office: &mut Office, point: &str, visit: usize) -> bool {
    // Under CLIENT, the first run's file is only acknowledged by the second.
    [ONCE, ONCE, APPLY, IMPORT].into_iter().any(|victim| {
        let line = victim(office);
        let outcome = Outcome::of(command(office, &line).env("NIGHTDESK_CRASH_AT", format!("{point}:{visit}")));
        assert!(matches!(outcome.code, None | Some(0 | 3)), "{outcome:#?}");
        office.desk.expire_leases();
        outcome.code.is_none()
    })
}

#[test]
fn a_kill_at_each_crash_point() {
    let (mut points, mut kills) = (Vec::from_iter(crash_points()), 0);
    fastrand::Rng::with_seed(seed()).shuffle(&mut points);
    points.truncate(size(3, usize::MAX));
    assert!(!points.is_empty());
    for (case, point) in points.iter().enumerate() {
        for visit in size(&[1][..], &[1, 2, 5]) {
            eprintln!("{point}:{visit}");
            let mut office = Office::new(case);
            let was_reached = crash_at(&mut office, point, *visit);
            assert!(was_reached || *visit > 1, "nothing in the office comes to `{point}`; give it work that does");
            kills += usize::from(was_reached);
            office.audit_status();
            office.audit();
        }
    }
    passed(kills, &format!("kills at {} crash points", points.len()));
}
