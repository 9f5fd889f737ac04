//! Disks that fill up, folders that turn read-only or vanish, a file that cannot be read, and a locked store.
//!
//! The fault strikes a runner at work. `status` must name it, and the same runner must go on once it is mended.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use super::office::{Kind, Office, PARSERS};
use super::{passed, seed, size};
use crate::support::{Desk, Outcome, Runner, wait_until};

const STORE: &str = "../.nightdesk";
const FOLDERS: [&str; 10] = [STORE, "split", "delta", "work", "done", "far/done", "error", "copies", "receipts", "tmp"];

/// Runs this test again in a mount namespace of its own, where `body` is called.
fn with_own_mounts(body: impl FnOnce()) {
    const INSIDE: &str = "NIGHTDESK_TEST_OWN_MOUNTS";
    if std::env::var_os(INSIDE).is_some() {
        return body();
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    let output = again.args(["--include-ignored", "--exact", std::thread::current().name().unwrap()]).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains("ok. 1 passed"), "{said}");
}

fn run_on(folder: &Path, line: &str) {
    let mut words = line.split(' ');
    Outcome::of(Command::new(words.next().unwrap()).args(words).arg(folder)).ok();
}

/// Stops the runner somewhere in one lot of files, with a second lot waiting, for as long as `strike` takes.
fn interrupt(office: &mut Office, strike: impl FnOnce(&Office)) -> Runner {
    let runner = office.desk.start("");
    office.feed();
    std::thread::sleep(Duration::from_millis(office.random.u64(..150)));
    runner.signal(Signal::STOP);
    office.feed();
    strike(office);
    runner.signal(Signal::CONT);
    runner
}

/// Whether `status` says this, or a failed load does.
fn is_told(office: &Office, reason: &str) -> bool {
    let said = ["status -o json", "loads list --state FAILED -o json"].map(|line| office.desk.run(line));
    said.iter().any(|said| said.stdout.contains(reason) || said.stderr.contains(reason))
}

#[track_caller]
fn await_reason(office: &Office, reason: &str) {
    wait_until(reason, || is_told(office, reason));
}

fn fill(ballast: &Path) {
    let mut file = File::options().create(true).append(true).open(ballast).unwrap();
    assert_eq!(io::copy(&mut io::repeat(1), &mut file).unwrap_err().kind(), io::ErrorKind::StorageFull);
}

/// A load that failed for the fault, and not for its file, is retried, as its message says.
fn recover(mut office: Office, runner: Runner) {
    wait_until("the runner has caught up", || {
        let failed = office.desk.rows("loads list --state FAILED");
        let mut unlucky = failed.iter().filter(|load| load["fault"]["msgCode"] != "MISSING_COLUMN").peekable();
        let is_mended = unlucky.peek().is_none();
        unlucky.for_each(|load| _ = office.desk.run(&format!("loads retry {}", load["id"])));
        is_mended && office.has_caught_up()
    });
    wait_until("`status` has no more to say of it", || office.desk.row("status")["reason"].is_null());
    runner.stop();
    office.audit();
    assert!(office.settled.is_empty(), "reports were lost: {:?}", office.settled);
}

/// Each of `folders` several times, or two of them.
fn for_each(folders: &[&str], what: &str, case: impl Fn(usize, &str)) {
    let mut folders = folders.repeat(size(1, 3));
    fastrand::Rng::with_seed(seed()).shuffle(&mut folders);
    folders.truncate(size(2, usize::MAX));
    for (number, folder) in folders.iter().enumerate() {
        eprintln!("{folder}, case {number}");
        case(number, folder);
    }
    passed(folders.len(), what);
}

fn office_with_disk(case: usize, folder: &str) -> Office {
    Office::at(if folder == STORE { Desk::on_sqlite() } else { Desk::new() }, case, |desk| {
        run_on(&desk.path("manifests").join(folder), "mount --mkdir -t tmpfs -o size=32m small");
    })
}

#[test]
#[ignore = "needs a mount namespace; scripts/test runs it"]
fn a_disk_fills_up() {
    with_own_mounts(|| {
        for_each(&FOLDERS, "full disks, under the store and each folder", |case, folder| {
            let mut office = office_with_disk(case, folder);
            let ballast = office.path(folder).join(".ballast");
            let runner = interrupt(&mut office, |_| fill(&ballast));
            // The runner may free enough for the work in hand. Then it gets more, unless that cannot be dropped.
            wait_until("the full disk is noticed", || {
                fill(&ballast);
                let got_by = folder != STORE && office.has_caught_up();
                if got_by && !PARSERS.contains(&folder) {
                    office.feed();
                }
                is_told(&office, "disk is full") || (got_by && PARSERS.contains(&folder))
            });
            fs::remove_file(ballast).unwrap();
            recover(office, runner);
        });
    });
}

#[test]
#[ignore = "needs a mount namespace; scripts/test runs it"]
fn a_folder_turns_read_only() {
    with_own_mounts(|| {
        for_each(&FOLDERS[1..], "folders that turn read-only", |case, folder| {
            let mut office = Office::new(case);
            let path = office.path(folder);
            let runner = interrupt(&mut office, |_| {
                fs::create_dir_all(&path).unwrap();
                run_on(&path, &format!("mount --bind -o ro {}", path.display()));
            });
            await_reason(&office, "read-only");
            run_on(&path, "umount --lazy");
            recover(office, runner);
        });
    });
}

#[test]
#[ignore = "needs a mount namespace; scripts/test runs it"]
fn a_bare_mount_point_is_not_taken_for_its_share() {
    with_own_mounts(|| {
        let parser =
            "{kind: FileParser, name: inbox, inputDirectory: in, workingDirectory: work, completionDirectory: done,
                      settle: 0s, outputs: [{datapool: rows}]}";
        for (share, point) in [("in", "intake.fetched"), ("work", "intake.source-removed"), ("work", "load.ended")] {
            let desk = Desk::with_manifest(&format!("{parser}\n---\n{{kind: Datapool, name: rows}}"));
            run_on(&desk.path("manifests/share"), "mount --mkdir -t tmpfs share");
            let mount = format!("mount --mkdir --bind {}", desk.path("manifests/share").display());
            run_on(&desk.path("manifests").join(share), &mount);
            desk.write("manifests/in/a.csv", "id\n1\n");
            let crashed = Outcome::of(desk.command(&["run", "--once", "manifests"]).env("NIGHTDESK_CRASH_AT", point));
            assert_eq!(crashed.code, None);
            desk.expire_leases();
            run_on(&desk.path("manifests").join(share), "umount");
            desk.run("run --once").exits(1).says("is no longer mounted");
            run_on(&desk.path("manifests").join(share), &mount);
            desk.run("run --once").ok();
            assert_eq!((desk.rows("items list rows").len(), desk.read("manifests/done/a.csv")), (1, "id\n1\n".into()));
        }
    });
}

/// As when a share goes away: the path leads nowhere, and later everything is back as it was.
#[test]
fn a_folder_vanishes() {
    for_each(&FOLDERS[1..], "folders that vanish", |case, folder| {
        let mut office = Office::new(case);
        let (path, share) = (office.path(folder), office.path(&format!("{folder}.share")));
        let runner = interrupt(&mut office, |_| {
            fs::create_dir_all(&path).and_then(|()| fs::rename(&path, &share)).unwrap();
            std::os::unix::fs::symlink("nowhere", &path).unwrap();
        });
        await_reason(&office, &format!("manifests/{folder}"));
        runner.signal(Signal::STOP);
        fs::remove_file(&path).and_then(|()| fs::rename(&share, &path)).unwrap();
        runner.signal(Signal::CONT);
        recover(office, runner);
    });
}

#[test]
fn a_file_cannot_be_read() {
    let mut office = Office::new(0);
    let name = office.deliver("bank", &[Kind::Good, Kind::Bad], 0);
    let set_mode =
        |office: &Office, mode| fs::set_permissions(office.path("bank").join(&name), fs::Permissions::from_mode(mode));
    set_mode(&office, 0).unwrap();
    office.feed();
    let runner = Runner::start(&office.desk, &mut office.desk.unprivileged(&["run", "--listen", "127.0.0.1:0"]));
    await_reason(&office, "permission is denied");
    wait_until("a later file is loaded", || office.desk.pool("payments")["counts"]["DONE"] != 0);
    set_mode(&office, 0o644).unwrap();
    recover(office, runner);
    passed(1, "unreadable file");
}

#[test]
fn the_store_is_locked() {
    let mut office = Office::at(Desk::on_sqlite(), 0, |_| ());
    let runner = office.desk.start("");
    office.feed();
    let other = rusqlite::Connection::open(office.path(STORE).join("nightdesk.db")).unwrap();
    other.busy_timeout(Duration::from_mins(1)).and_then(|()| other.execute_batch("BEGIN IMMEDIATE")).unwrap();
    office.feed();
    office.desk.run("items add bulk key=unwanted").exits(1).says("another process keeps it locked");
    await_reason(&office, "another process keeps it locked");
    drop(other);
    recover(office, runner);
    passed(1, "store locked by another process");
}
