//! Shows from a trace of system calls that nothing is acted on before it is synced.
//!
//! A reader keeps SQLite from folding its log into the database, so the log only grows. The trace tells how much of it
//! had been synced at any moment, and that much of it is the store as a power cut would have left it then.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use rusqlite::Connection;

use super::office::Office;
use super::passed;
use super::trace::{self, Call};
use crate::support::{Desk, Outcome};

const CALLS: &str = "trace=write,writev,pwrite64,sendto,sendfile,copy_file_range,fsync,fdatasync,?rename,renameat,renameat2,?unlink,unlinkat";

struct Trace<'a> {
    office: &'a Office,
    calls: Vec<Call>,
    /// For each file, the calls that wrote to it and those that synced it.
    writes: HashMap<PathBuf, Vec<usize>>,
    syncs: HashMap<PathBuf, Vec<usize>>,
    log: PathBuf,
}

impl<'a> Trace<'a> {
    fn of(office: &'a Office, calls: Vec<Call>) -> Self {
        let (mut writes, mut syncs) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, call) in calls.iter().enumerate() {
            let (list, position) = match call.name.as_str() {
                "fsync" | "fdatasync" => (&mut syncs, 0),
                "write" | "writev" | "pwrite64" | "sendfile" => (&mut writes, 0),
                "copy_file_range" => (&mut writes, 2),
                _ => continue,
            };
            list.entry(call.file(position).unwrap_or_default()).or_default().push(index);
        }
        Self { office, calls, writes, syncs, log: office.desk.path(".nightdesk/nightdesk.db-wal") }
    }

    fn before(&self, calls: &HashMap<PathBuf, Vec<usize>>, file: &Path, moment: usize) -> Vec<&Call> {
        calls
            .get(file)
            .into_iter()
            .flatten()
            .map(|index| &self.calls[*index])
            .filter(|call| call.ended < moment)
            .collect()
    }

    /// The first sync of a file or folder that began after `since`.
    fn sync_after(&self, file: &Path, since: usize) -> Option<&Call> {
        self.before(&self.syncs, file, usize::MAX).into_iter().find(|sync| sync.began > since)
    }

    /// When all that had been written to a file by `moment` was on disk.
    fn safe_at(&self, file: &Path, moment: usize) -> usize {
        let written = self.before(&self.writes, file, moment).last().map_or(0, |write| write.ended);
        self.sync_after(file, written).unwrap_or_else(|| panic!("{} is never synced", file.display())).ended
    }

    /// Whether a query finds a row in the store as it had been written, synced or not, at `moment`.
    fn was_written(&self, moment: usize, query: &str) -> bool {
        let end = |write: &Call| write.arguments.rsplit(' ').next().unwrap().parse::<u64>().unwrap() + write.result;
        let length = self.before(&self.writes, &self.log, moment).into_iter().map(end).max().unwrap_or(0);
        let copy = tempfile::tempdir_in("/dev/shm").unwrap();
        fs::copy(self.office.desk.path("before.db"), copy.path().join("db")).unwrap();
        fs::copy(self.office.desk.path("after.wal"), copy.path().join("db-wal")).unwrap();
        fs::File::options().write(true).open(copy.path().join("db-wal")).unwrap().set_len(length).unwrap();
        Connection::open(copy.path().join("db")).unwrap().prepare(query).unwrap().exists([]).unwrap()
    }

    #[track_caller]
    fn assert_committed_before(&self, call: &Call, query: &str) {
        let synced = self.before(&self.syncs, &self.log, call.began).iter().map(|sync| sync.began).max().unwrap_or(0);
        assert!(self.was_written(synced, query), "a power cut would undo `{query}` after {call:?}");
    }

    /// An item that is printed, sent or handed to a bot, or a report that is acknowledged.
    fn check_answer(&self, call: &Call, answer: &Regex) -> Option<&'static str> {
        let found = answer.captures(&call.arguments).filter(|_| call.name != "pwrite64")?;
        let (what, condition) = match found.get(2).map(|state| state.as_str()) {
            Some("PENDING") => ("new items that were printed", "TRUE"),
            Some(_) => ("claims that were passed on", "started_at IS NOT NULL"),
            None => ("reports that were acknowledged", "finished_at IS NOT NULL"),
        };
        let holds_it = format!("{} BETWEEN last - size + 1 AND last", &found[1]);
        self.assert_committed_before(call, &format!("SELECT 1 FROM cohorts WHERE {holds_it} AND {condition}"));
        Some(what)
    }

    fn check_rename(&self, call: &Call, from: &Path, to: &Path) -> &'static str {
        let safe_at = self.safe_at(from, call.began);
        assert!(safe_at < call.began, "the file was not synced before {call:?}");
        for folder in [from, to].map(|path| path.parent().unwrap()) {
            assert!(self.sync_after(folder, call.ended).is_some(), "{} is not synced after {call:?}", folder.display());
        }
        let name = to.file_name().unwrap().to_str().unwrap();
        let query = match (folder_name(to), name.split(['-', '.']).collect::<Vec<_>>().as_slice()) {
            ("copies" | "pieces", [_, load, job, _]) => {
                format!("SELECT 1 FROM loads WHERE id = {load} AND checkpoint >= {job}")
            }
            ("receipts", [_, _, item, _]) => {
                format!("SELECT 1 FROM outbox WHERE item = {item} AND staged_by IS NOT NULL")
            }
            (folder, [_, _, "csv"]) => {
                let condition = if matches!(folder, "done" | "error") { "state <> 'LOADING'" } else { "TRUE" };
                self.assert_committed_before(
                    call,
                    &format!("SELECT 1 FROM loads WHERE file_name = '{name}' AND {condition}"),
                );
                return "input files that were moved";
            }
            _ => return "other files that were written",
        };
        let named = self.sync_after(from.parent().unwrap(), safe_at).unwrap().ended;
        assert!(!self.was_written(named, &query), "`{query}` was committed before its file was safe");
        self.assert_committed_before(call, &query);
        "output files that were shown"
    }

    /// An input goes only when a copy is safe under its name, or its load is over and no copy is wanted.
    fn check_removal(&self, call: &Call, path: &Path) -> Option<&'static str> {
        let name = &self.office.deliveries.iter().find(|delivery| path.ends_with(&delivery.name))?.name;
        let renames = self.calls.iter().filter(|other| other.name.starts_with("rename") && other.ended < call.began);
        let last = renames.map(|rename| (rename, self.paths(rename).remove(1))).rfind(|(_, to)| to.ends_with(name));
        match last.filter(|(_, copy)| copy != path) {
            Some((rename, copy)) => {
                let sync = self.sync_after(copy.parent()?, rename.ended).unwrap();
                assert!(sync.ended < call.began, "the copy was not safe before {call:?}");
            }
            None => self.assert_committed_before(
                call,
                &format!("SELECT 1 FROM loads WHERE file_name = '{name}' AND state = 'LOADED'"),
            ),
        }
        Some("input files that were removed")
    }

    fn paths(&self, call: &Call) -> Vec<PathBuf> {
        let far = self.office.path("far");
        call.paths(|path| path.strip_prefix(&far).map_or(path.clone(), |rest| far.read_link().unwrap().join(rest)))
    }
}

fn folder_name(path: &Path) -> &str {
    path.parent().and_then(Path::file_name).and_then(|name| name.to_str()).unwrap()
}

#[test]
#[ignore = "needs strace; scripts/test runs it"]
fn everything_is_synced_before_it_is_acted_on() {
    let mut office = Office::at(Desk::on_sqlite(), 0, |_| ());
    office.feed();
    office.feed();
    office.desk.write("manifests/by-hand.yaml", "{kind: Datapool, name: by-hand}").run("apply").ok();
    let (desk, database) = (&office.desk, office.desk.path(".nightdesk/nightdesk.db"));
    Connection::open(&database).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    fs::copy(&database, desk.path("before.db")).unwrap();
    let reader = Connection::open(&database).unwrap();
    reader.execute_batch("BEGIN; SELECT 1 FROM counters").unwrap();

    let script = r#""$0" items add by-hand key=a -o json && "$0" items next by-hand -o json && "$0" run --once"#;
    let strace =
        ["strace", "-f", "-y", "-qq", "-s", "400", "-e", CALLS, "-e", "signal=none", "-o", "trace", "sh", "-c", script];
    Outcome::of(&mut desk.command_under(&strace, &[])).exits(3);
    fs::copy(desk.path(".nightdesk/nightdesk.db-wal"), desk.path("after.wal")).unwrap();
    drop(reader);

    desk.run("items done 1").ok();

    let trace = Trace::of(&office, trace::calls(&desk.read("trace")));
    let answer =
        Regex::new(r#"\{\\"id\\":(\d+),(?:\\"datapool\\":\\"[\w-]+\\",\\"state\\":\\"(\w+)|\\"result\\")"#).unwrap();
    let mut counts = BTreeMap::new();
    for call in &trace.calls {
        let checked = match (call.name.as_str(), trace.paths(call).as_slice()) {
            ("rename" | "renameat" | "renameat2", [from, to]) => Some(trace.check_rename(call, from, to)),
            ("unlink" | "unlinkat", [path]) => trace.check_removal(call, path),
            _ => trace.check_answer(call, &answer),
        };
        checked.inspect(|what| *counts.entry(*what).or_default() += 1);
    }
    assert_eq!(counts.len(), 7, "the trace lacks some kind of event: {counts:?}");
    drop(trace);
    office.audit();
    for (what, count) in counts {
        passed(count, &format!("synced first: {what}"));
    }
}
